//! Reads the command lines of uvx, `uv tool run`, `uv run` and `pipx run`.

use anyhow::{Context, Result, bail, ensure};

use super::options;
use crate::{
    command::program_name,
    flags::{Flag, Table},
};

pub const REFRESHING: [&str; 7] = [
    "--refresh",
    "--refresh-package",
    "--reinstall",
    "--reinstall-package",
    "--upgrade",
    "--upgrade-package",
    "--no-cache",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    Uvx,
    Pipx,
    UvRun,
}

#[derive(Debug)]
pub struct Run {
    pub launcher: Launcher,
    pub flags: Vec<Flag>,
    /// The position of the command.
    pub at: usize,
}

/// `None` if the command is not of this kind.
pub fn parse(words: &[String]) -> Result<Option<Run>> {
    let program = program_name(&words[0]);
    if !["uvx", "uv", "pipx"].contains(&program) {
        return Ok(None);
    }
    let table = |launcher| -> &'static Table {
        match launcher {
            Launcher::Uvx => &options::UVX,
            Launcher::UvRun => &options::UV_RUN,
            Launcher::Pipx => &options::PIPX,
        }
    };
    // In front of its verb uv takes its global options, which every table has.
    let (mut flags, at) = match program {
        "uvx" => (Vec::new(), 1),
        "pipx" => options::PIPX.read(words, 1)?,
        _ => options::UV_RUN.read(words, 1)?,
    };
    let verbs: Vec<&str> = words[at..].iter().map(String::as_str).collect();
    let (launcher, verbs) = match (program, &verbs[..]) {
        ("uvx", _) => (Launcher::Uvx, 0),
        ("uv", ["tool", "run", ..]) => (Launcher::Uvx, 2),
        ("uv", ["run", ..]) => (Launcher::UvRun, 1),
        ("pipx", ["run", ..]) => (Launcher::Pipx, 1),
        _ => bail!(
            "this command starts no server; give `uvx PACKAGE`, `uv run SCRIPT` or `pipx run PACKAGE`"
        ),
    };
    let (own, at) = table(launcher).read(words, at + verbs)?;
    flags.extend(own);
    if let Some(flag) = flags.iter().rfind(|flag| flag.is(&["--pip-args"])) {
        let line = format!("pip {}", flag.text());
        let words = shell_words::split(&line).context("a quote in --pip-args is not closed")?;
        let (own, end) = options::PIP.read(&words, 1)?;
        ensure!(end == words.len(), "--pip-args may hold only options; add packages with --with");
        flags.extend(own);
    }
    if at == words.len() {
        bail!("{program} needs the name of a package or a script");
    }
    Ok(Some(Run { launcher, flags, at }))
}

impl Run {
    pub fn all<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Flag> {
        self.flags.iter().filter(|flag| flag.is(names))
    }

    pub fn get(&self, names: &[&str]) -> Option<&Flag> {
        self.flags.iter().rfind(|flag| flag.is(names))
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.get(names).is_some()
    }

    /// Whether it runs a package's command, rather than a project's or a script.
    pub fn is_tool(&self, words: &[String]) -> bool {
        match self.launcher {
            Launcher::Uvx => true,
            Launcher::Pipx => !words[self.at].ends_with(".py"),
            Launcher::UvRun => false,
        }
    }

    /// A tool's package, and the position of its word.
    pub fn package<'a>(&'a self, words: &'a [String]) -> (&'a str, usize) {
        let named = self.get(&["--from", "--spec"]);
        named.map_or((&words[self.at], self.at), |flag| (flag.text(), flag.at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_found_behind_the_options() {
        for (line, launcher) in [
            ("uvx -q --from a --python=3.12 serve --from x", Launcher::Uvx),
            ("uv tool run --with b serve", Launcher::Uvx),
            ("uv --directory app run --frozen serve run", Launcher::UvRun),
            ("pipx run --spec a serve", Launcher::Pipx),
        ] {
            let words = shell_words::split(line).unwrap();
            let run = parse(&words).unwrap().unwrap();
            assert_eq!((run.launcher, &*words[run.at]), (launcher, "serve"));
        }
    }

    /// Every option of `uv run` and `uvx` 0.13 that takes a value.
    const VALUED: &str = "--extra --no-extra --group --no-group --only-group --no-editable-package \
        --env-file -w --with --with-editable --with-requirements --index --default-index -i \
        --index-url --extra-index-url -f --find-links -P --upgrade-package --upgrade-group \
        --reinstall-package --index-strategy --keyring-provider --resolution --prerelease \
        --prerelease-package --fork-strategy -C --config-setting --config-settings \
        --config-settings-package --no-build-isolation-package --exclude-newer \
        --exclude-newer-package --link-mode --no-sources-package --no-build-package \
        --no-binary-package --refresh-package --package -p --python --max-recursion-depth \
        --python-platform --cache-dir --python-preference --python-fetch --color \
        --allow-insecure-host --trusted-host --preview-features --directory --project --config-file \
        --from -c --constraints --constraint -b --build-constraints --build-constraint --overrides \
        --override --torch-backend --novel";

    #[test]
    fn the_value_of_an_option_is_never_the_command() {
        for (launcher, option) in VALUED.split(' ').flat_map(|it| [("uvx", it), ("uv run", it)]) {
            let words = shell_words::split(&format!("{launcher} {option} value serve")).unwrap();
            match parse(&words) {
                Ok(run) => assert_eq!(words[run.unwrap().at], "serve", "{option}"),
                Err(error) => assert!(error.to_string().contains("does not know"), "{error}"),
            }
        }
    }
}
