//! Reads shell code that only prepares for one command, so that this can be started without it.

use std::path::Path;

use crate::command::{Command, assignment, program_name};

const MAX_COMMAND_BYTES: usize = 128 << 10;

/// What comes before the command.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    ChangeFolder(String),
    /// The `activate` file of a virtual environment.
    Activate(String),
    /// A file that the shell would have read.
    Skip(String),
}

/// The last command of `code`, unless a shell is needed for it or for what comes before.
pub fn read(code: &str) -> Option<Command> {
    let lines = code.lines().map(without_comment).collect::<Option<Vec<_>>>()?;
    let code = lines.join("\n").replace("\\\n", "");
    let lines = code.lines();
    let parts = lines.flat_map(|line| line.split(';')).flat_map(|part| part.split("&&"));
    let mut parts = Vec::from_iter(parts.map(str::trim).filter(|part| !part.is_empty()));
    let last = parts.pop()?;
    let (mut command, mut variables) = (Command::default(), Vec::new());
    let (mut sources_locally, mut exports_all) = (false, false);
    for part in parts {
        let part = match part.split(' ').next() {
            Some("cd" | "source" | ".") => part.replace("${HOME}/", "~/").replace("$HOME/", "~/"),
            _ => part.into(),
        };
        let words = split(&part, &variables)?;
        match Vec::from_iter(words.iter().map(String::as_str))[..] {
            ["set", option] | ["set", option, "pipefail"] => {
                let letters = option.strip_prefix(['-', '+']);
                letters.filter(|it| it.chars().all(|letter| "aeoux".contains(letter)))?;
                if option.contains('a') {
                    exports_all = option.starts_with('-');
                }
            }
            ["cd", folder] => command.steps.push(Step::ChangeFolder(folder.into())),
            ["source" | ".", file] if file.ends_with("bin/activate") => {
                command.steps.push(Step::Activate(file.into()));
            }
            ["source" | ".", file] => {
                sources_locally |= !file.starts_with('~');
                command.steps.push(Step::Skip(file.into()));
            }
            ["export", word] | [word] => {
                let variable = assignment(word).filter(|(name, _)| name != "PATH")?;
                let was_exported = command.env.iter().any(|(name, _)| *name == variable.0);
                if words.len() == 2 || exports_all || was_exported {
                    command.env.retain(|(name, _)| *name != variable.0);
                    command.env.push(variable.clone());
                }
                variables.push(variable);
            }
            _ => return None,
        }
    }
    command.words = split(last, &variables).filter(|words| !words.is_empty())?;
    (!sources_locally || launcher(&command).is_some()).then_some(command)
}

/// The command of a script in `folder` that ends in a launcher such as `npx`.
pub fn read_wrapper(script: &str, folder: &Path, args: &[String]) -> Option<Command> {
    let folder = folder.to_str().filter(|it| !it.contains(['"', '\'', '\\']))?;
    let code = (script.replace("${BASH_SOURCE[0]}", "$0").replace("\"$0\"", "$0"))
        .replace("$(dirname $0)", folder)
        .replace(&format!("$(cd \"{folder}\" && pwd)"), folder);
    let (code, args) = match code.trim_end().strip_suffix("\"$@\"") {
        Some(code) => (code, args),
        None => (&*code, &[][..]),
    };
    // A program of the project's own may have a launcher's name.
    let is_own =
        |word: &str| word.contains('/') && (!word.starts_with('/') || word.starts_with(folder));
    let mut command = read(code).filter(|it| launcher(it).is_some_and(|word| !is_own(word)))?;
    command.words.extend_from_slice(args);
    Some(command)
}

/// The program, if it is one that fetches: only our own fetching has the network.
pub fn launcher(command: &Command) -> Option<&str> {
    let is_prefix = |word: &&str| ["exec", "env"].contains(word) || assignment(word).is_some();
    let mut words = command.words.iter().map(String::as_str).skip_while(is_prefix);
    words.next().filter(|program| match program_name(program) {
        "npm" | "pnpm" | "yarn" => words.any(|word| ["exec", "x", "dlx"].contains(&word)),
        name => ["npx", "pnpx", "bunx", "uvx", "uv", "pipx"].contains(&name),
    })
}

/// `None` if the `#` may be within quotes.
fn without_comment(line: &str) -> Option<&str> {
    let starts_word =
        |at: &usize| line[..*at].chars().next_back().is_none_or(|it| " \t;&".contains(it));
    match line.match_indices('#').map(|(at, _)| at).find(starts_word) {
        Some(at) => shell_words::split(&line[..at])
            .ok()
            .map(|_| &line[..at])
            .filter(|it| !it.ends_with("\\ ")),
        None => Some(line),
    }
}

/// The words of one command, with the `variables` that were set before it filled in.
fn split(part: &str, variables: &[(String, String)]) -> Option<Vec<String>> {
    let mut part = part.to_owned();
    let is_quoted = part.contains('\'');
    for (name, value) in variables.iter().rev().filter(|_| !is_quoted) {
        part = part.replace(&format!("${{{name}}}"), value);
        for end in ['"', '/', ' '] {
            part = part.replace(&format!("${name}{end}"), &format!("{value}{end}"));
        }
        if part.len() > MAX_COMMAND_BYTES {
            return None;
        }
    }
    let needs_shell = part.contains(|c| "|&;<>()$`*?".contains(c));
    shell_words::split(&part).ok().filter(|_| !needs_shell)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_prepares_for_the_command_is_kept_in_order() {
        let code = "set -eu; cd app && . .venv/bin/activate\nsource $HOME/.zshrc; export A='b c'; exec python x.py";
        let command = read(code).unwrap();
        assert_eq!(command.words, ["exec", "python", "x.py"]);
        assert_eq!(command.env, [("A".into(), "b c".into())]);
        let expected = [
            Step::ChangeFolder("app".into()),
            Step::Activate(".venv/bin/activate".into()),
            Step::Skip("~/.zshrc".into()),
        ];
        assert_eq!(command.steps, expected);
    }

    #[test]
    fn a_local_server_keeps_the_shell_that_reads_its_settings() {
        assert_eq!(read("source .env; exec node x.js"), None);
        assert_eq!(read("source .env; exec npx -y a").unwrap().steps, [Step::Skip(".env".into())]);
        for code in ["a | b", "a; b", "a $B", "a 'b;c'", "export A=$(b); c", "set -- a; b", "# a"] {
            assert_eq!(read(code), None, "{code}");
        }
    }

    #[test]
    fn the_command_is_the_one_that_a_shell_would_run() {
        for code in [
            "# a \\\nb\nnpx c",
            "set -n; npx a",
            "PATH=bin; npx a",
            "./npx a",
            "/app/npx a",
            ". ./a; npm start",
        ] {
            assert_eq!(read_wrapper(code, Path::new("/app"), &[]), None, "{code}");
        }
        for code in ["npx a\\\nb", "npx ab # c; d", "npx ab;#c \\\n"] {
            assert_eq!(read(code).unwrap().words, ["npx", "ab"], "{code}");
        }
        let env = read("export A=1; A=2; B=3; set -a; C=4; x").unwrap().env;
        assert_eq!(env, [("A".into(), "2".into()), ("C".into(), "4".into())]);
    }

    #[test]
    fn a_wrapper_finds_its_own_folder() {
        let read = |code: &str| read_wrapper(code, Path::new("/my app"), &["a$".into()]);
        for first in [
            r#"cd "$(dirname "$0")""#,
            "HERE=\"$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\" && pwd)\"\ncd \"$HERE\"",
        ] {
            let command =
                read(&format!("#!/bin/bash\n{first}\nexec uv run \\\n x \"$@\"\n")).unwrap();
            assert_eq!(command.steps, [Step::ChangeFolder("/my app".into())]);
            assert_eq!(command.words, ["exec", "uv", "run", "x", "a$"]);
        }
        assert_eq!(read("npx -y a").unwrap().words, ["npx", "-y", "a"]);
        assert_eq!((read("exec node x.js"), read("setup\nnpx -y a")), (None, None));
    }
}
