//! Where Node looks for a script's dependencies.

use std::path::{Path, PathBuf};

use crate::{layout::Layout, paths};

const MAX_LINKED: usize = 200;

/// Shows every `node_modules` from `folder` upwards, and the workspace packages linked into them.
pub fn show_dependencies(layout: &mut Layout, folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut linked): (Vec<PathBuf>, Vec<PathBuf>) = (Vec::new(), Vec::new());
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        for modules in folder.ancestors().map(|folder| folder.join("node_modules")) {
            // A link of that name could lead anywhere.
            let is_genuine =
                modules.is_dir() && paths::name(&paths::real(&modules)) == "node_modules";
            if !is_genuine || found.contains(&modules) || !layout.admits(&modules) {
                continue;
            }
            layout.show(&modules);
            for package in linked_packages(&modules) {
                if !folder.starts_with(&package) && !layout.may_reach(&modules, &package) {
                    layout.leave_out("A link in node_modules", &package);
                } else if linked.len() < MAX_LINKED && !linked.contains(&package) {
                    if !folder.starts_with(&package) {
                        layout.show(&package);
                    }
                    linked.push(package.clone());
                    pending.push(package);
                }
            }
            found.push(modules);
        }
    }
    found
}

fn linked_packages(modules: &Path) -> Vec<PathBuf> {
    let scoped = |path: PathBuf| match paths::name(&path).starts_with('@') {
        true => paths::list(&path),
        false => vec![path],
    };
    let links = paths::list(modules).into_iter().flat_map(scoped).filter(|path| path.is_symlink());
    links
        .map(|link| paths::real(&link))
        .filter(|target| target.join("package.json").is_file())
        .filter(|target| !target.iter().any(|part| part == "node_modules"))
        .collect()
}
