//! Shell code that starts a server: a wrapper script, or the line after `sh -c`.

use std::path::Path;

use anyhow::Result;

use super::{python, runtime, shebang};
use crate::{
    command::{Command, is_shell, unwrapped},
    layout::Layout,
    paths, reach,
    shell::{self, Step},
};

const MAX_SCRIPT_BYTES: u64 = 16 << 10;

/// Whether `path` is a short shell script.
pub fn is_wrapper(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.len() <= MAX_SCRIPT_BYTES)
        && shebang(path).map_or(paths::has_extension(path, &["sh"]), |it| is_shell(&it[0]))
}

/// The launcher's command, if `words` start a script that only prepares for one. It can name only
/// files of the script's project.
pub fn launcher_in(layout: &mut Layout, words: &[String]) -> Result<Option<Command>> {
    let (word, args) = match words {
        [shell, script, args @ ..] if is_shell(shell) => (script, args),
        [script, args @ ..] if script.contains('/') => (script, args),
        _ => return Ok(None),
    };
    let Some(script) = layout.locate(word)?.map(|path| paths::real(&path)) else { return Ok(None) };
    let folder = script.parent().unwrap_or(&script);
    // An operand in its first line would be run in its place.
    let runs_itself =
        || shebang(&script).is_none_or(|it| it[1..].iter().all(|it| it.starts_with('-')));
    let code = (is_wrapper(&script) && runs_itself()).then(|| paths::read(&script)).flatten();
    let command = code.and_then(|code| shell::read_wrapper(&code, folder, args));
    let Some(mut command) = command else { return Ok(None) };
    if !layout.is_confined() {
        let project = reach::project_of(folder, &layout.cwd);
        let args = if command.words.ends_with(args) { args } else { &[] };
        layout.confine(if paths::is_wide(&project) { &script } else { &project }, args)?;
        // It may start in its own folder, even if that is too wide to trust.
        if command.steps.first() == Some(&Step::ChangeFolder(folder.display().to_string())) {
            layout.start_in(folder.into());
            command.steps.remove(0);
        }
    }
    layout.code.own.push(script);
    layout.code.is_wrapped = true;
    Ok(Some(command))
}

/// The command without its wrappers, where a wrapper script stands for its last line.
pub fn last_started_by(words: &[String], cwd: &Path) -> Vec<String> {
    let words = unwrapped(words);
    let last_line = || {
        let script = words.get(usize::from(is_shell(words.first()?)))?;
        let script = Some(paths::absolute(cwd, script)).filter(|path| is_wrapper(path))?;
        let code = paths::read(&script)?;
        let lines = code.lines().filter_map(|line| shell_words::split(line).ok());
        lines.rev().find(|line| !line.is_empty())
    };
    last_line().map_or_else(|| words.clone(), |line| unwrapped(&line))
}

pub fn show_named_by(layout: &mut Layout, script: &Path) -> Result<()> {
    let code = paths::head(script, MAX_SCRIPT_BYTES).unwrap_or_default();
    show_named(layout, &code, script.parent())
}

/// Shows the files that `code` reads with `source`, and the virtual environments that it names.
/// The code of a script comes with its `folder`, and reaches only its project.
pub fn show_named(layout: &mut Layout, code: &str, folder: Option<&Path>) -> Result<()> {
    let words = code.split(|c: char| c.is_whitespace() || "'\"();&|=".contains(c));
    let mut previous = "";
    for word in words.filter(|word| !word.is_empty()) {
        let is_sourced = ["source", "."].contains(&std::mem::replace(&mut previous, word));
        if !is_sourced && !word.contains("bin/") || word.starts_with('~') {
            continue;
        }
        let found = match folder {
            // What a script puts before a path is mostly its own folder.
            Some(folder) => {
                let below = word.strip_prefix('$').and_then(|rest| rest.split_once('/'));
                let below = below.map_or(word.trim_start_matches('/'), |(_, below)| below);
                let mut paths = [word, below].map(|it| paths::absolute(folder, it)).into_iter();
                paths.find(|it| {
                    it.is_file() && it.parent().is_some_and(|at| layout.may_reach(folder, at))
                })
            }
            None => layout.locate(word)?.filter(|path| path.is_file()),
        };
        let Some(path) = found else { continue };
        if let Some(environment) = python::environment_of(&path) {
            show_environment(layout, &environment)?;
        } else if is_sourced && !path.parent().is_some_and(paths::is_wide) {
            layout.show(&path);
        }
    }
    Ok(())
}

pub fn show_environment(layout: &mut Layout, environment: &Path) -> Result<()> {
    let python = environment.join("bin/python");
    runtime::ensure_own(layout, &python)?;
    runtime::show(layout, &python);
    python::show_search_path(layout, &python)
}
