//! The `RECORD` of an installed Python distribution, which lists its files.

use std::{collections::BTreeSet, path::Path};

use base64::prelude::*;
use sha2::{Digest, Sha256};

use crate::{
    Identity,
    dependencies::canonical_python_name,
    folder::Folder,
    tree::{Aside, Tree, bytecode_cache, is_python_metadata},
};

/// The files of the Python distribution `name`, if `site` is a `site-packages` that has it.
pub fn files_of(site: &Folder, name: &str) -> Option<BTreeSet<String>> {
    let mut listing = Tree::default();
    site.list_dependencies(&mut listing);
    let record = listing.installed.keys().find_map(|path| {
        let folder = path.strip_suffix("/METADATA")?;
        let (listed, _version) = folder.split_once('-')?;
        (canonical_python_name(listed) == canonical_python_name(name))
            .then(|| site.file(format!("{folder}/RECORD")))?
    })?;
    Some(rows(&record.text().ok()?).map(|(path, _)| path.to_owned()).collect())
}

/// Each path with its hash, which may be empty.
fn rows(record: &str) -> impl Iterator<Item = (&str, &str)> {
    record.lines().filter_map(|line| {
        let (path, hash) = line.rsplit_once(',')?.0.rsplit_once(',')?;
        Some((path.trim_matches('"'), hash))
    })
}

/// Bundles keep their Python dependencies in a folder of any name. Their records say which files.
/// The package wrote those records, so they have no say over its entry file or the files beside it,
/// nor over a file that is not as an installer left it.
pub fn set_aside_vendored(tree: &mut Tree, known_entry: Option<String>) {
    let entries: Vec<String> = known_entry.into_iter().chain(Identity::read(tree).entry).collect();
    let is_beside_entry = |path: &str| {
        entries.iter().any(|entry| Path::new(entry).parent() == Path::new(path).parent())
    };
    let (mut vendored, mut modules) = (BTreeSet::new(), BTreeSet::new());
    let mut seen = BTreeSet::new();
    for path in tree.own.keys().filter(|path| is_python_metadata(path)) {
        let Some(folder) = path.strip_suffix("/METADATA") else { continue };
        let Some((site, _)) = folder.rsplit_once('/') else { continue };
        vendored.insert(path.clone());
        let record = tree.text(&format!("{folder}/RECORD")).unwrap_or_default();
        if rows(&record).any(|(file, _)| entries.contains(&format!("{site}/{file}"))) {
            continue;
        }
        for (file, hash) in rows(&record) {
            let path = format!("{site}/{file}");
            // A file is hashed once, however many records list it.
            if seen.insert(path.clone())
                && !is_beside_entry(&path)
                && is_as_installed(tree, &path, hash)
            {
                let module = file.split('/').next().unwrap_or(file);
                if !module.ends_with(".dist-info") && module != "__pycache__" {
                    modules.insert(format!("{site}/{module}"));
                }
                vendored.insert(path);
            }
        }
    }
    tree.narrow(|path| !vendored.contains(path) || is_beside_entry(path));
    modules.iter().for_each(|module| tree.set_aside(module, Aside::Vendored));
}

/// Installers hash every file but the record itself and the bytecode that they compile.
fn is_as_installed(tree: &Tree, path: &str, hash: &str) -> bool {
    let Some(content) = tree.own.get(path) else { return false };
    let Some(stated) = hash.strip_prefix("sha256=") else {
        return path.ends_with(".dist-info/RECORD") || bytecode_cache(path).is_some();
    };
    match content.read() {
        Ok(bytes) => BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(bytes)) == stated,
        // A library can be too large to read, but source that large is a gap.
        Err(_) => !path.ends_with(".py"),
    }
}
