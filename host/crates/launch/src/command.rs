//! Takes off what READMEs wrap around a command: `env`, `cmd /c`, `sh -c`, `cd` and variables.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{
    paths,
    shell::{self, Step},
};

pub const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
const MAX_WRAPPERS: usize = 16;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// Never empty.
    pub words: Vec<String>,
    pub env: Vec<(String, String)>,
    pub steps: Vec<Step>,
}

impl Command {
    /// Takes over what `inner` does first, and returns its words.
    fn absorb(&mut self, inner: Self) -> Vec<String> {
        self.env.extend(inner.env);
        self.steps.extend(inner.steps);
        inner.words
    }
}

/// A program's name without its folder or a Windows ending.
pub fn program_name(word: &str) -> &str {
    let name = paths::name(Path::new(word));
    [".exe", ".cmd"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

pub fn is_shell(word: &str) -> bool {
    SHELLS.contains(&program_name(word))
}

pub fn unwrap(words: &[String]) -> Result<Command> {
    unwrap_with(words, shell::read)
}

/// Leaves any `sh -c` on.
pub fn unwrap_to_shell(words: &[String]) -> Result<Command> {
    unwrap_with(words, |_| None)
}

fn unwrap_with(words: &[String], read_line: fn(&str) -> Option<Command>) -> Result<Command> {
    let mut command = Command { words: words.to_vec(), ..Command::default() };
    for _ in 0..MAX_WRAPPERS {
        while let Some(variable) = command.words.first().and_then(|word| assignment(word)) {
            command.env.push(variable);
            command.words.remove(0);
        }
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
        let first = *words.first().context("the command names no program to start")?;
        ensure!(!first.trim().is_empty(), "the command names no program to start");
        let inner = match (program_name(first), &words[1..]) {
            ("env" | "exec" | "cross-env", [next, ..]) if !next.starts_with('-') => {
                Some(command.words[1..].to_vec())
            }
            ("cmd", _) => inside_cmd(&command.words).map(<[_]>::to_vec),
            (name, ["-c" | "-lc", line] | ["-l", "-c", line]) if SHELLS.contains(&name) => {
                read_line(line).map(|inner| command.absorb(inner))
            }
            // The whole command in one pair of quotes.
            (_, [])
                if first.contains(' ')
                    && (paths::is_on_network(first) || !Path::new(first).exists()) =>
            {
                shell::read(first).filter(|it| it.words.len() > 1).map(|it| command.absorb(it))
            }
            _ => None,
        };
        match inner {
            Some(inner) => command.words = inner,
            None => return Ok(command),
        }
    }
    anyhow::bail!("the command is wrapped too many times; give the one that starts the server")
}

/// The command without any wrapper, or as it is if it would be refused.
pub fn unwrapped(words: &[String]) -> Vec<String> {
    unwrap(words).map_or_else(|_| words.to_vec(), |command| command.words)
}

/// The command without the `cmd /c` that Windows needs in front of it.
pub fn without_cmd(words: &[String]) -> &[String] {
    inside_cmd(words).unwrap_or(words)
}

fn inside_cmd(words: &[String]) -> Option<&[String]> {
    let [program, flag, inner @ ..] = words else { return None };
    let is_wrapper = program_name(program) == "cmd" && ["/c", "/C", "/k"].contains(&flag.as_str());
    (is_wrapper && !inner.is_empty()).then_some(inner)
}

/// The words as a shell would need them, quoted only where it must be.
pub fn join(words: &[String]) -> String {
    let is_plain = |word: &str| {
        !word.is_empty()
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@=+,".contains(c))
    };
    let quoted = words
        .iter()
        .map(|word| if is_plain(word) { word.into() } else { shell_words::quote(word) });
    quoted.collect::<Vec<_>>().join(" ")
}

pub fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name.into(), value.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Command {
        unwrap(&shell_words::split(line).unwrap()).unwrap()
    }

    #[test]
    fn wrappers_come_off() {
        for line in ["cmd /c npx -y a", "'npx -y a'", "env npx -y a", "bash -c 'exec npx -y a'"] {
            assert_eq!(of(line).words, ["npx", "-y", "a"], "{line}");
        }
        let command = of("env A=1 sh -c 'cd app && B=2 node x.js'");
        assert_eq!(command.words, ["node", "x.js"]);
        assert_eq!(command.env, [("A".into(), "1".into()), ("B".into(), "2".into())]);
        assert_eq!(command.steps, [Step::ChangeFolder("app".into())]);
    }

    #[test]
    fn a_line_that_needs_a_shell_keeps_it() {
        for line in ["sh -c 'a | b'", "sh -c 'cd x && a && b'", "sh -c 'a $HOME'"] {
            let command = of(line);
            assert_eq!((&*command.words[0], command.steps.len()), ("sh", 0), "{line}");
        }
    }

    #[test]
    fn variables_alone_are_no_command() {
        assert!(unwrap(&["A=1".into()]).unwrap_err().to_string().contains("no program"));
    }
}
