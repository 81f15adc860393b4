//! Reads the command lines of npx, npm, pnpm, yarn and bunx.

use anyhow::{Context, Result, bail};

use crate::{
    command::program_name,
    flags::{self, Flag},
    layout::Layout,
    local::project,
    paths,
};

const WITH_VALUE: [&str; 16] = [
    "-p",
    "--package",
    "-c",
    "--call",
    "--registry",
    "--cache",
    "--userconfig",
    "--loglevel",
    "--prefix",
    "-C",
    "--dir",
    "--cwd",
    "--node-options",
    "--before",
    "-w",
    "--workspace",
];

/// A request to run a command of a package.
#[derive(Debug)]
pub struct Run {
    /// Never empty. Each comes with the position of its word.
    pub packages: Vec<(String, usize)>,
    /// `None` for the first package's own.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub flags: Vec<Flag>,
}

fn read_flags(words: &[String], from: usize) -> Result<(Vec<Flag>, usize)> {
    flags::read(words, from, |name| WITH_VALUE.contains(&name))
}

/// `None` if the command is not of this kind.
pub fn parse(words: &[String]) -> Result<Option<Run>> {
    let launcher = program_name(&words[0]);
    let (mut flags, from) = match launcher {
        "npx" | "pnpx" | "bunx" => (Vec::new(), 1),
        "npm" | "pnpm" | "yarn" | "bun" => match read_flags(words, 1)? {
            (flags, at)
                if words.get(at).is_some_and(|verb| ["exec", "x", "dlx"].contains(&&**verb)) =>
            {
                (flags, at + 1)
            }
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    let (own, at) = read_flags(words, from)?;
    flags.extend(own);
    let mut rest = match flags.iter().find(|flag| flag.is(&["-c", "--call"])) {
        Some(call) => shell_words::split(call.text()).context("a quote in --call is not closed")?,
        None => words[at..].to_vec(),
    };
    if rest.is_empty() {
        bail!("{launcher} needs the name of a package, as in `npx -y PACKAGE`");
    }
    let first = rest.remove(0);
    if launcher == "npm" && rest.first().is_some_and(|word| word == "--") {
        rest.remove(0);
    }
    let named = flags.iter().filter(|flag| flag.is(&["-p", "--package"]));
    let packages: Vec<_> = named.map(|flag| (flag.text().to_owned(), flag.at)).collect();
    Ok(Some(match packages.is_empty() {
        true => Run { packages: vec![(first, at)], command: None, args: rest, flags },
        false => Run { packages, command: Some(first), args: rest, flags },
    }))
}

/// For `npm start` and `npm run NAME`, the script's own command. npm itself is left out, as it
/// would write to the server's output and read the decoy of its own credentials.
pub fn script_line(layout: &mut Layout, words: &[String]) -> Result<Option<Vec<String>>> {
    let manager = program_name(&words[0]);
    if !["npm", "pnpm", "yarn"].contains(&manager) {
        return Ok(None);
    }
    let (mut flags, mut operands, mut at) = (Vec::new(), Vec::new(), 1);
    let wanted = |operands: &[&String]| {
        1 + usize::from(
            operands.first().is_some_and(|verb| ["run", "run-script"].contains(&verb.as_str())),
        )
    };
    while operands.len() < wanted(&operands) {
        let (found, next) = read_flags(words, at)?;
        flags.extend(found);
        operands.push(words.get(next).with_context(|| {
            format!("{manager} needs the name of a script, as in `{manager} start`")
        })?);
        at = next + 1;
    }
    if manager == "npm" {
        let (found, next) = read_flags(words, at)?;
        flags.extend(found);
        at = next;
    }
    if let Some(folder) = flags.iter().find(|flag| flag.is(&["--prefix", "-C", "--dir", "--cwd"])) {
        layout.change_folder(folder.text())?;
    }
    let root = project::root_of(&layout.start, false).with_context(|| {
        format!(
            "there is no package.json in {}; run this in the server's folder",
            layout.start.display()
        )
    })?;
    let (name, manifest) = (operands[operands.len() - 1], root.join("package.json"));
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
    layout.trust_only(&root, &words[at..]);
    Ok(Some(vec![
        "sh".into(),
        "-c".into(),
        format!("{line} {}", crate::command::join(&words[at..])),
    ]))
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
    fn with_named_packages_the_operand_is_a_command() {
        let run = run("npx -y --package=a -p b serve x");
        assert_eq!(run.packages, [("a".into(), 2), ("b".into(), 4)]);
        assert_eq!((run.command.as_deref(), run.args), (Some("serve"), vec!["x".into()]));
    }
}
