//! Each committed guest lies beside a stamp, with its digest and those of its sources.

use std::{
    fs,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use crate::support::{Project, repo};

fn files_under(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if !entry.file_type().unwrap().is_dir() {
            found.push(entry.path());
        } else if !["target", "node_modules", "kept"].iter().any(|name| entry.file_name() == *name)
        {
            files_under(&entry.path(), found);
        }
    }
}

fn files(folders: &[&str], extension: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    folders.iter().for_each(|folder| files_under(&repo(folder), &mut found));
    found.retain(|path| path.extension().is_some_and(|it| it == extension));
    found
}

/// The files of a stamp that are gone or differ.
fn changed(root: &Path, stamp: &str) -> Vec<String> {
    let lines = stamp.lines().map(|line| line.split_once("  ").unwrap());
    let differs = |(digest, path): &(&str, &str)| {
        !fs::read(root.join(path)).is_ok_and(|bytes| hex::encode(Sha256::digest(bytes)) == *digest)
    };
    lines.filter(differs).map(|(_, path)| path.into()).collect()
}

#[test]
fn every_guest_matches_its_source() {
    let (mut faults, mut stamped) = (Vec::new(), String::new());
    for stamp in files(&["host", "sandbox", "evals"], "sha256") {
        let text = fs::read_to_string(&stamp).unwrap();
        let name = stamp.file_stem().unwrap().display();
        faults
            .extend(changed(&repo(""), &text).iter().map(|path| format!("{name}: {path} changed")));
        let has_lock = text.contains("  guest-plugins/Cargo.lock\n");
        faults.extend((!has_lock).then(|| format!("{name}: the stamp lacks the lock file")));
        stamped += &text;
    }
    let mut unstamped = files(&["host/crates/plugins/builtin"], "wasm");
    unstamped.extend(
        files(&["guest-plugins"], "json").into_iter().filter(|it| it.ends_with("plugin.json")),
    );
    assert!(!unstamped.is_empty());
    for path in unstamped {
        let path = path.strip_prefix(repo("")).unwrap().display().to_string().replace('\\', "/");
        faults.extend((!stamped.contains(&path)).then(|| format!("{path} is in no stamp")));
    }
    assert!(faults.is_empty(), "run `cargo guests` and commit the result:\n{}", faults.join("\n"));
}

#[test]
fn an_edit_or_a_missing_file_is_noticed() {
    let project = Project::new();
    project.write("same", "a");
    project.write("edited", "b");
    let digest = hex::encode(Sha256::digest("a"));
    let stamp = format!("{digest}  same\n{digest}  edited\n{digest}  gone\n");
    assert_eq!(changed(&project.path(""), &stamp), ["edited", "gone"]);
}
