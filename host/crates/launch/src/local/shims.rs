//! Sees through the shims of version managers, which would not work inside the sandbox.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::paths;

/// Managers that keep `shims` beside `versions`: the language, and the variable that chooses.
const BY_FILE: [(&str, &str); 3] =
    [("python", "PYENV_VERSION"), ("node", "NODENV_VERSION"), ("ruby", "RBENV_VERSION")];
const BY_COMMAND: [&str; 3] = ["asdf", "mise", "volta"];

pub fn is_shim(path: &Path) -> bool {
    path.parent().is_some_and(|folder| paths::name(folder) == "shims")
        || paths::name(&paths::real(path)) == "volta-shim"
}

/// The program that a shim would start in `folder`.
pub fn resolve(shim: &Path, folder: &Path) -> Option<PathBuf> {
    let root = shim.ancestors().nth(2).filter(|_| is_shim(shim))?;
    let name = paths::name(shim);
    if root.join("versions").is_dir() {
        return chosen_versions(root, folder).iter().find_map(|version| {
            let program = installed(root, version)?.join("bin").join(name);
            program.is_file().then_some(program)
        });
    }
    // The user's own manager is asked from their home, so that it loads no file of the project.
    let manager = BY_COMMAND.iter().find(|manager| paths::name(root).contains(**manager))?;
    let mut ask = Command::new(manager);
    let answer = ask.args(["which", name]).current_dir(dirs::home_dir()?).stdin(Stdio::null());
    let program = PathBuf::from(String::from_utf8(answer.output().ok()?.stdout).ok()?.trim());
    program.is_file().then_some(program)
}

fn chosen_versions(root: &Path, folder: &Path) -> Vec<String> {
    let of_manager = |(_, variable): &&(&str, &str)| {
        variable.to_lowercase().starts_with(paths::name(root).trim_start_matches('.'))
    };
    let (language, variable) = BY_FILE.iter().find(of_manager).unwrap_or(&BY_FILE[0]);
    let local =
        || folder.ancestors().find_map(|at| paths::read(&at.join(format!(".{language}-version"))));
    let chosen = [std::env::var(variable).ok(), local(), paths::read(&root.join("version"))];
    let text = chosen.into_iter().flatten().collect::<Vec<_>>().join("\n");
    text.split([':', '\n', '\r', ' '])
        .filter(|version| !version.is_empty())
        .map(Into::into)
        .collect()
}

/// The newest installed version that is `version`, or starts with it.
fn installed(root: &Path, version: &str) -> Option<PathBuf> {
    let fits = |path: &PathBuf| {
        paths::name(path)
            .strip_prefix(version)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let versions = paths::list(&root.join("versions")).into_iter().filter(fits);
    versions.max_by_key(|path| numbers(paths::name(path)))
}

/// The numbers in a version, for ordering.
pub fn numbers(version: &str) -> Vec<u32> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}
