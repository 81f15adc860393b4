//! Finds the folder that a script belongs to, and shows it.

use std::path::{Path, PathBuf};

use super::node;
use crate::{
    PackageInfo,
    layout::{Layout, Survey},
    paths, reach,
};

pub const SOURCE: [&str; 12] =
    ["js", "mjs", "cjs", "ts", "mts", "cts", "tsx", "py", "rb", "php", "pl", "sh"];
const NODE_MANIFESTS: [&str; 2] = ["package.json", "deno.json"];
const PYTHON_MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
const MAX_SIBLINGS: usize = 200;

/// Shows the project of `script`, which may be a folder. If it `is_server`, it is what gets scanned.
pub fn show(layout: &mut Layout, script: &Path, is_server: bool) {
    show_from(layout, script, is_server, None);
}

/// Shows the project of the file that `python -m` finds in the folder where the server starts.
pub fn show_module(layout: &mut Layout, file: &Path) {
    let start = layout.start.clone();
    show_from(layout, file, true, Some(&start));
}

fn show_from(layout: &mut Layout, script: &Path, is_server: bool, search_path: Option<&Path>) {
    if !layout.admits(script) {
        return;
    }
    let folder = if script.is_dir() { script } else { script.parent().unwrap_or(script) };
    let is_python = paths::has_extension(script, &["py"])
        || folder.join("__init__.py").is_file()
        || super::shebang(script).is_some_and(|words| words[0].contains("python"));
    let project = root_of(folder, is_python);
    let base = project
        .clone()
        .unwrap_or_else(|| search_path.unwrap_or_else(|| outermost_package(folder)).into());
    let whole = !paths::is_wide(&base)
        && !paths::name(&base).ends_with("bin")
        && (project.is_some() || Survey::of(&base, true).is_small());
    if whole {
        layout.show_code(&base, &paths::guest(&base));
    } else {
        if script.is_file() {
            layout.show(script);
        }
        show_modules(layout, &base, is_python);
    }
    let dependency_dirs =
        if is_python { Vec::new() } else { node::show_dependencies(layout, folder) };
    if is_server {
        let root = if whole { base } else { script.to_owned() };
        let entry = script.strip_prefix(&root).ok().filter(|_| whole && script.is_file());
        let entry = entry.map(paths::slashed);
        layout.launch.package =
            Some(PackageInfo { root, entry, dependency_dirs, ..Default::default() });
    }
}

/// The nearest folder with a manifest.
pub fn root_of(folder: &Path, is_python: bool) -> Option<PathBuf> {
    let is_root = |folder: &&Path| match is_python {
        true => PYTHON_MANIFESTS.iter().any(|name| folder.join(name).is_file()),
        // A build folder may have a manifest that only sets the module type.
        false => NODE_MANIFESTS.iter().any(|name| {
            let manifest = folder.join(name);
            let only_type = paths::read_json(&manifest)
                .as_object()
                .is_some_and(|fields| fields.keys().eq(["type"]));
            manifest.is_file() && !(only_type && folder.join("../package.json").is_file())
        }),
    };
    reach::enclosing(folder).find(is_root).map(Into::into)
}

/// The folder above it may hold other projects, and an `__init__.py` must not bring them along.
fn outermost_package(folder: &Path) -> &Path {
    reach::enclosing(folder)
        .take_while(|at| at.join("__init__.py").is_file())
        .last()
        .unwrap_or(folder)
}

/// Shows only the code in a folder that holds other things too.
pub fn show_modules(layout: &mut Layout, folder: &Path, is_python: bool) {
    let is_module = |path: &PathBuf| match is_python {
        _ if path.is_symlink() || paths::name(path).starts_with('.') => false,
        true => paths::has_extension(path, &["py"]) || path.join("__init__.py").is_file(),
        false => paths::has_extension(path, &SOURCE[..7]) || paths::name(path) == "package.json",
    };
    for module in paths::list(folder).into_iter().filter(is_module).take(MAX_SIBLINGS) {
        layout.show(&module);
    }
}
