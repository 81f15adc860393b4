//! Shell scripts, and the quotes in them.

use crate::words::{self, is_one_of};

pub(crate) const SHELLS: &str = "sh|bash|dash|zsh|ash|ksh";

/// The quotes around a place in a shell script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quote {
    /// There are none.
    None,
    /// `'...'`
    Single,
    /// `"..."`
    Double,
}

/// The quotes that are open at the end of a piece of shell script.
pub fn quote_after(script: &str) -> Quote {
    let (mut quote, mut letters) = (Quote::None, script.chars());
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (Quote::None, '\'') => quote = Quote::Single,
            (Quote::None, '"') => quote = Quote::Double,
            (Quote::Single, '\'') | (Quote::Double, '"') => quote = Quote::None,
            (Quote::None | Quote::Double, '\\') => drop(letters.next()),
            _ => {}
        }
    }
    quote
}

/// Whether a script that ends in `$(PROGRAM ` or `` `PROGRAM `` would have a shell run that program.
pub fn ends_in_substitution(script: &str) -> bool {
    let opened = [script.rfind("$("), script.rfind('`')].into_iter().flatten().max();
    let Some((before, command)) = opened.map(|at| script.split_at(at)) else { return false };
    let is_escaped = (before.len() - before.trim_end_matches('\\').len()) % 2 == 1;
    let is_comment = before.lines().last().is_some_and(|line| line.trim_start().starts_with('#'));
    command.strip_suffix(' ').is_some_and(|program| !program.contains([' ', '\'', '"', '\\', ')']))
        && quote_after(before) != Quote::Single
        && !(is_escaped || is_comment || before.contains("<<"))
}

/// The script that a program has a shell run, here or on another machine.
pub fn shell_script(program: &str, args: &[String]) -> Option<String> {
    let is_shell = |path: &str| is_one_of(words::part(path).1, SHELLS);
    let is_flag =
        |arg: &String| arg.starts_with('-') && !arg.starts_with("--") && arg.ends_with('c');
    let flag = args.iter().position(is_flag).filter(|at| *at > 0);
    if let Some(at) = flag.filter(|at| is_shell(program) || is_shell(&args[at - 1])) {
        return args.get(at + 1).cloned();
    }
    // These join their last arguments, and have a shell at the other end read them.
    let start = match program {
        "adb" => args.iter().position(|arg| is_one_of(arg, "shell|exec-out")),
        "ssh" => {
            (1..args.len()).find(|at| !args[*at].starts_with('-') && !takes_value(&args[at - 1]))
        }
        _ => None,
    };
    Some(args[start? + 1..].join(" "))
}

fn takes_value(option: &str) -> bool {
    option.starts_with('-') && option != "--"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_live_substitution_counts() {
        for script in ["ls $(run ", "ls \"a`run ", r"ls '\'$(run ", "X=$(cat $(run "] {
            assert!(ends_in_substitution(script), "{script}");
        }
        for script in ["ls '$(run ", r#"ls "\$(run "#, "X=$(cat run ", "# $(run ", "ls run "] {
            assert!(!ends_in_substitution(script), "{script}");
        }
    }

    #[test]
    fn a_shell_on_another_machine_is_a_shell() {
        let script = |line: &str| {
            let args = Vec::from_iter(line.split(' ').map(String::from));
            shell_script(&args[0], &args)
        };
        assert_eq!(script("ssh -p 22 host ls x").as_deref(), Some("ls x"));
        assert_eq!(script("adb -s 1 shell ls x").as_deref(), Some("ls x"));
        assert_eq!(script("docker exec box sh -c ls x").as_deref(), Some("ls"));
        assert_eq!(script("wc -c x"), None);
    }
}
