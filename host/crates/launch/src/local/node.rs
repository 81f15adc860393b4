//! Where Node looks for a script's dependencies.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::{layout::Layout, paths};

/// Each takes a mount.
const MAX_LINKED: usize = 1_000;

/// Shows every `node_modules` from `folder` upwards, and the workspace packages linked into them.
pub fn show_dependencies(layout: &mut Layout, folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut linked) = (Vec::new(), HashSet::new());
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
                } else if linked.insert(package.clone()) && linked.len() <= MAX_LINKED {
                    if !folder.starts_with(&package) {
                        layout.show(&package);
                    }
                    pending.push(package);
                }
            }
            found.push(modules);
        }
    }
    if linked.len() > MAX_LINKED {
        layout.notice(format!(
            "The workspace has more than {MAX_LINKED} packages, and the rest were left out; add \
             `--mount` with its folder if the server needs them."
        ));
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
