//! Reads the command lines of npx, npm, pnpm, yarn and bunx.

use anyhow::{Context, Result, bail};

use super::options;
use crate::{
    command::program_name,
    flags::{self, Flag, Table},
    layout::Layout,
    local::project,
    paths,
};

/// A request to run a command of a package.
#[derive(Debug)]
pub struct Run {
    /// Never empty. Each comes with the position of its word.
    pub packages: Vec<(String, usize)>,
    /// `None` for the first package's own.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub flags: Vec<Flag>,
    /// Whether the package is fetched even if the current project has it.
    pub always_fetches: bool,
}

fn table_of(launcher: &str) -> Option<&'static Table> {
    Some(match launcher {
        "npx" => &options::NPX,
        "npm" => &options::NPM,
        "pnpm" | "pnpx" => &options::PNPM,
        "yarn" => &options::YARN,
        "bun" | "bunx" => &options::BUNX,
        _ => return None,
    })
}

/// The positions of the operands in `words[from..]`. npm takes options among them, up to a `--`.
fn operands(words: &[String], from: usize, flags: &mut Vec<Flag>) -> Result<Vec<usize>> {
    let (mut found, mut from) = (Vec::new(), from);
    while from < words.len() && program_name(&words[0]) == "npm" {
        let (own, at) =
            options::NPM.read(words, from).context("put the server's options after `--`")?;
        flags.extend(own);
        let is_last = at == words.len() || at > from && words[at - 1] == "--";
        if is_last {
            from = at;
            break;
        }
        found.push(at);
        from = at + 1;
    }
    found.extend(from..words.len());
    Ok(found)
}

/// Carries out the options that concern the server's process, and reports the dropped ones.
pub fn adopt(layout: &mut Layout, launcher: &str, flags: &[Flag]) -> Result<()> {
    for flag in flags {
        match flag.name.as_str() {
            "--dir" | "--cwd" => layout.change_folder(flag.text())?,
            "--node-options" => layout.set_env("NODE_OPTIONS", flag.text()),
            _ => {}
        }
    }
    layout.launch.notices.extend(flags::dropped_notice(launcher, flags));
    Ok(())
}

/// `None` if the command is not of this kind.
pub fn parse(words: &[String]) -> Result<Option<Run>> {
    let launcher = program_name(&words[0]);
    let Some(table) = table_of(launcher) else { return Ok(None) };
    let (mut flags, from) = match launcher {
        "npx" | "pnpx" | "bunx" => (Vec::new(), 1),
        // Otherwise Bun is an interpreter, with other options.
        "bun" if !words.iter().any(|word| word == "x") => return Ok(None),
        _ => match table.read(words, 1)? {
            (flags, at)
                if words.get(at).is_some_and(|verb| ["exec", "x", "dlx"].contains(&&**verb)) =>
            {
                (flags, at + 1)
            }
            _ => return Ok(None),
        },
    };
    let always_fetches = launcher == "pnpx" || words[from - 1] == "dlx";
    let (own, from) =
        if launcher == "npm" { (Vec::new(), from) } else { table.read(words, from)? };
    flags.extend(own);
    let operands = operands(words, from, &mut flags)?;
    let at = operands.first().copied().unwrap_or(from);
    let mut rest = match flags.iter().find(|flag| flag.is(&["--call"])) {
        Some(call) => shell_words::split(call.text()).context("a quote in --call is not closed")?,
        None => operands.iter().map(|at| words[*at].clone()).collect(),
    };
    if rest.is_empty() {
        bail!("{launcher} needs the name of a package, as in `npx -y PACKAGE`");
    }
    let first = rest.remove(0);
    let named = flags.iter().filter(|flag| flag.is(&["--package"]));
    let packages: Vec<_> = named.map(|flag| (flag.text().to_owned(), flag.at)).collect();
    let (packages, command) = match packages.is_empty() {
        true => (vec![(first, at)], None),
        false => (packages, Some(first)),
    };
    Ok(Some(Run { packages, command, args: rest, flags, always_fetches }))
}

/// For `npm start` and `npm run NAME`, the script's own command. npm itself is left out, as it
/// would write to the server's output and read the decoy of its own credentials.
pub fn script_line(layout: &mut Layout, words: &[String]) -> Result<Option<Vec<String>>> {
    let manager = program_name(&words[0]);
    let Some(table) = table_of(manager).filter(|_| manager != "bun") else { return Ok(None) };
    let is_verb = |at: usize| words.get(at).is_some_and(|it| it == "run" || it == "run-script");
    let (mut flags, mut at) = table.read(words, 1)?;
    if is_verb(at) {
        let (own, next) = table.read(words, at + 1)?;
        flags.extend(own);
        at = next;
    }
    let name = words.get(at).with_context(|| {
        format!("{manager} needs the name of a script, as in `{manager} start`")
    })?;
    let args: Vec<_> =
        operands(words, at + 1, &mut flags)?.iter().map(|at| words[*at].clone()).collect();
    adopt(layout, manager, &flags)?;
    if let Some(folder) = flags.iter().rfind(|flag| flag.is(&["--prefix"])) {
        layout.change_folder(folder.text())?;
    }
    let root = project::root_of(&layout.start, false).with_context(|| {
        format!(
            "there is no package.json in {}; run this in the server's folder",
            layout.start.display()
        )
    })?;
    let manifest = root.join("package.json");
    let scripts = &paths::read_json(&manifest)["scripts"];
    let line = scripts[name]
        .as_str()
        .with_context(|| format!("{} has no script named {name}", manifest.display()))?;
    if !scripts[format!("pre{name}")].is_null() {
        layout.notice(format!("The script pre{name} was not run."));
    }
    layout.change_folder(&root.to_string_lossy())?;
    project::show(layout, &root, true);
    layout.add_to_path(&root.join("node_modules/.bin"));
    layout.trust_only(&root, &args)?;
    Ok(Some(vec!["sh".into(), "-c".into(), format!("{line} {}", crate::command::join(&args))]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(line: &str) -> Run {
        parse(&shell_words::split(line).unwrap()).unwrap().unwrap()
    }

    #[test]
    fn options_after_the_package_are_the_servers() {
        for launcher in [
            "npx -y",
            "npx --yes --registry https://r.example --",
            "pnpm dlx",
            "bunx",
            "/usr/bin/npx.cmd",
        ] {
            let run = run(&format!("{launcher} a@1 -p 80"));
            assert_eq!(
                (&*run.packages[0].0, run.command, run.args.join(" ")),
                ("a@1", None, "-p 80".into())
            );
        }
        assert_eq!(run("npm exec -y a -- --stdio").args, ["--stdio"]);
    }

    #[test]
    fn the_value_of_an_option_is_never_the_package() {
        for line in [
            "npx --tag beta notes",
            "npx -y --omit dev --min-release-age 3 --loglevel error notes",
            "npx --@s:registry https://r.example --no-audit notes",
            "npm exec notes --tag beta",
            "npm --tag beta x -p notes",
            "pnpm --reporter silent dlx --allow-build other notes",
            "yarn dlx -q notes",
            "bun x --env-file other notes",
        ] {
            let run = run(line);
            assert_eq!(
                (&*run.packages[0].0, run.command, run.args.len()),
                ("notes", None, 0),
                "{line}"
            );
        }
    }

    #[test]
    fn an_option_that_is_not_carried_out_is_refused() {
        for line in [
            "npx --novel x notes",
            "npx -w app notes",
            "npx -ca x notes",
            "npx --yes=other notes",
            "npm exec notes --stdio",
            "pnpm dlx -c notes",
            "bunx --minimum-release-age 9 notes",
        ] {
            assert!(parse(&shell_words::split(line).unwrap()).is_err(), "{line}");
        }
    }

    #[test]
    fn with_named_packages_the_operand_is_a_command() {
        let run = run("npx -y --package=a -p b serve x");
        assert_eq!(run.packages, [("a".into(), 2), ("b".into(), 4)]);
        assert_eq!((run.command.as_deref(), run.args), (Some("serve"), vec!["x".into()]));
    }
}
