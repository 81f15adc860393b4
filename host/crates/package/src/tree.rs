//! The files of a package, whether they lie on disk or came out of an archive.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    path::PathBuf,
    sync::Arc,
};

use cap_std::fs::Dir;
use mcp_assay_report::Omission;

/// The largest file that is read.
pub const MAX_FILE: u64 = 32 << 20;
/// The most entries that a folder or an archive may have.
pub const MAX_ENTRIES: usize = 200_000;

pub enum Content {
    /// Opened through the folder's handle, so a link that appears later cannot lead out.
    Disk {
        folder: Arc<Dir>,
        path: PathBuf,
        size: u64,
    },
    Memory(Vec<u8>),
    /// An archive member that is over [`MAX_FILE`].
    TooLarge(u64),
}

impl Content {
    fn size(&self) -> u64 {
        match self {
            Self::Disk { size, .. } | Self::TooLarge(size) => *size,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        match self {
            Self::Disk { folder, path, size } if *size <= MAX_FILE => {
                read_bounded(folder.open(path)?, MAX_FILE)?.ok_or_else(too_large)
            }
            Self::Memory(bytes) => Ok(bytes.clone()),
            _ => Err(too_large()),
        }
    }

    pub fn text(&self) -> io::Result<String> {
        let bytes = self.read()?;
        // Installers put up with a stray byte in a manifest, so one must not hide it from us.
        Ok(mcp_assay_files::decode(&bytes, "")
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned()))
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("it is larger than {} MB", MAX_FILE >> 20))
}

/// All that `reader` holds, or `None` if that is more than `limit` bytes.
pub fn read_bounded(reader: impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

/// What a file is to the package, by its path.
#[derive(Debug, PartialEq)]
pub enum Part {
    Own,
    /// The manifest of an installed dependency.
    Dependency,
    Irrelevant,
}

pub fn part_of(path: &str) -> Part {
    let parts: Vec<&str> = path.split('/').collect();
    let folders = &parts[..parts.len() - 1];
    if !folders.iter().any(|folder| holds_dependencies(folder)) {
        return if folders.iter().any(|folder| is_clutter(folder)) {
            Part::Irrelevant
        } else {
            Part::Own
        };
    }
    match parts[..] {
        [.., "node_modules", _, "package.json"] => Part::Dependency,
        [.., "node_modules", scope, _, "package.json"] if scope.starts_with('@') => {
            Part::Dependency
        }
        _ if is_python_metadata(path) => Part::Dependency,
        _ => Part::Irrelevant,
    }
}

pub fn is_python_metadata(path: &str) -> bool {
    path.ends_with(".dist-info/METADATA") || path.ends_with(".egg-info/PKG-INFO")
}

pub fn holds_dependencies(folder: &str) -> bool {
    matches!(folder, "node_modules" | "site-packages" | "dist-packages")
}

pub fn is_clutter(folder: &str) -> bool {
    matches!(folder, ".git" | ".hg" | ".svn" | "__pycache__" | "__MACOSX")
}

#[derive(Default)]
pub struct Tree {
    pub own: BTreeMap<String, Content>,
    /// The manifests of installed dependencies.
    pub installed: BTreeMap<String, Content>,
    /// What was left out: a kind of gap, and the paths that it concerns.
    skipped: BTreeMap<Skip, Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    Link,
    Unreadable,
    TooMany,
}

impl Tree {
    pub fn add(&mut self, path: String, content: Content) {
        match part_of(&path) {
            Part::Own => self.own.insert(path, content),
            Part::Dependency => self.installed.insert(path, content),
            Part::Irrelevant => None,
        };
    }

    pub fn skip(&mut self, why: Skip, path: String) {
        self.skipped.entry(why).or_default().push(path);
    }

    pub fn own_files(&self) -> Vec<(String, u64)> {
        self.own.iter().map(|(path, content)| (path.clone(), content.size())).collect()
    }

    pub fn read_own(&self, path: &str) -> Result<Vec<u8>, String> {
        let content = self.own.get(path).ok_or("the package has no such file")?;
        content.read().map_err(|error| error.to_string())
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.own.get(path)?.text().ok()
    }

    /// Keeps only the own files for which `keep` holds. Python manifests among the rest are those of
    /// dependencies.
    pub fn narrow(&mut self, keep: impl Fn(&str) -> bool) {
        let others = self.own.extract_if(.., |path, _| !keep(path));
        self.installed.extend(others.filter(|(path, _)| is_python_metadata(path)));
    }

    pub fn gaps(&self) -> Vec<Omission> {
        let gap = |(why, paths): (&Skip, &Vec<String>)| {
            let named = match &paths[..] {
                [first, second, third, rest @ ..] if !rest.is_empty() => {
                    format!("{first}, {second}, {third} and {} more", rest.len())
                }
                _ => paths.join(", "),
            };
            let (kind, reason) = match why {
                Skip::Link => (
                    "link-skipped",
                    format!(
                        "Links that loop or lead out of the package were not followed: {named}. Scan what they point to by itself."
                    ),
                ),
                Skip::Unreadable => (
                    "file-unreadable",
                    format!("These could not be read: {named}. Check their permissions and names."),
                ),
                Skip::TooMany => (
                    "too-many-files",
                    format!(
                        "The listing stopped at {named}: the folder is too deep or has over {MAX_ENTRIES} entries. Scan a smaller folder."
                    ),
                ),
            };
            Omission::new(kind, reason).of_check("unsafe-code")
        };
        self.skipped.iter().map(gap).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_sorted_into_parts() {
        for (path, part) in [
            ("src/index.js", Part::Own),
            ("node_modules", Part::Own),
            ("node_modules/a/package.json", Part::Dependency),
            ("node_modules/a/node_modules/@s/b/package.json", Part::Dependency),
            ("node_modules/a/esm/package.json", Part::Irrelevant),
            ("node_modules/a/index.js", Part::Irrelevant),
            ("env/lib/site-packages/a-1.dist-info/METADATA", Part::Dependency),
            (".git/config", Part::Irrelevant),
        ] {
            assert_eq!(part_of(path), part, "{path}");
        }
    }
}
