//! Reads the command lines of uvx, `uv tool run`, `uv run` and `pipx run`.

use anyhow::{Result, bail};

use crate::{
    command::program_name,
    flags::{self, Flag},
};

const WITH_VALUE: [&str; 48] = [
    "--from",
    "--spec",
    "-w",
    "--with",
    "--with-editable",
    "--with-requirements",
    "-p",
    "--python",
    "--directory",
    "--project",
    "--package",
    "--extra",
    "--no-extra",
    "--group",
    "--no-group",
    "--only-group",
    "--env-file",
    "-i",
    "--index",
    "--index-url",
    "--default-index",
    "--extra-index-url",
    "-f",
    "--find-links",
    "--index-strategy",
    "--keyring-provider",
    "-c",
    "--constraints",
    "--overrides",
    "-b",
    "--build-constraints",
    "--prerelease",
    "--resolution",
    "--exclude-newer",
    "--cache-dir",
    "--config-file",
    "--color",
    "--link-mode",
    "--python-preference",
    "--python-platform",
    "--refresh-package",
    "--reinstall-package",
    "-P",
    "--upgrade-package",
    "--allow-insecure-host",
    "--pip-args",
    "-C",
    "--torch-backend",
];
/// Options that change nothing about what is run.
const HARMLESS: [&str; 24] = [
    "-q",
    "--quiet",
    "-v",
    "--verbose",
    "--color",
    "--no-progress",
    "--cache-dir",
    "--link-mode",
    "--native-tls",
    "--frozen",
    "--locked",
    "--no-dev",
    "--offline",
    "--no-env-file",
    "--compile-bytecode",
    "-y",
    "--script",
    "-s",
    "-m",
    "--module",
    "--no-sync",
    "--active",
    "--isolated",
    "--no-project",
];
const HONOURED: [&str; 26] = [
    "--from",
    "--spec",
    "-w",
    "--with",
    "--with-editable",
    "--with-requirements",
    "-p",
    "--python",
    "--directory",
    "--project",
    "--package",
    "--extra",
    "--all-extras",
    "--group",
    "-i",
    "--index",
    "--index-url",
    "--default-index",
    "--extra-index-url",
    "-f",
    "--find-links",
    "--allow-insecure-host",
    "-c",
    "--constraints",
    "--prerelease",
    "--env-file",
];
pub const REFRESHING: [&str; 7] =
    ["--refresh", "--refresh-package", "--reinstall", "-U", "--upgrade", "-n", "--no-cache"];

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
    let read = |from| flags::read(words, from, |name| WITH_VALUE.contains(&name));
    let (mut flags, at) = read(1)?;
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
    let (own, at) = read(at + verbs)?;
    flags.extend(own);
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

    /// The options that are not carried out.
    pub fn dropped(&self) -> Vec<&str> {
        let is_known =
            |flag: &&Flag| flag.is(&HARMLESS) || flag.is(&HONOURED) || flag.is(&REFRESHING);
        self.flags.iter().filter(|flag| !is_known(flag)).map(|flag| flag.name.as_str()).collect()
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
            assert_eq!(
                (run.launcher, &*words[run.at], run.dropped().len()),
                (launcher, "serve", 0)
            );
        }
    }
}
