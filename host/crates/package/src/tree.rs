//! The files of a package, whether they lie on disk or came out of an archive.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    path::PathBuf,
    sync::Arc,
};

use cap_std::fs::Dir;
use mcp_assay_types::Omission;
use serde::Serialize;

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
        // Installers put up with a stray byte in a manifest, so one must not hide it from us.
        Ok(encoding_rs::UTF_8.decode(&self.read()?).0.into_owned())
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
pub enum Part<'a> {
    Own,
    /// The manifest of an installed dependency, and the folder of dependencies that holds it.
    Dependency(&'a str),
    /// It is not read. The folder that makes it so is named in the report.
    Aside(&'a str, Aside),
}

/// Why something is left out of the package's own files.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Aside {
    /// A `node_modules`, a `site-packages` or a virtual environment.
    Dependencies,
    /// A module that a distribution's `RECORD` lists.
    Vendored,
    /// What a tool keeps for itself, version control included.
    Cache,
}

pub fn part_of(path: &str) -> Part<'_> {
    let parts: Vec<&str> = path.split('/').collect();
    let (name, folders) = (parts[parts.len() - 1], &parts[..parts.len() - 1]);
    let first = |is_meant: &dyn Fn(&str) -> bool| {
        let count = folders.iter().position(|folder| is_meant(folder))? + 1;
        Some(&path[..folders[..count].iter().map(|folder| folder.len() + 1).sum::<usize>() - 1])
    };
    let Some(holder) = first(&holds_dependencies) else {
        // A folder's name alone hides nothing: the file must be of the kind that belongs there.
        let cache = first(&|folder| match folder {
            ".git" | ".hg" | ".svn" => !is_source(name),
            "__MACOSX" => name.starts_with("._"),
            _ => false,
        });
        return cache.map_or(Part::Own, |folder| Part::Aside(folder, Aside::Cache));
    };
    match parts[..] {
        [.., "node_modules", _, "package.json"] => Part::Dependency(holder),
        [.., "node_modules", scope, _, "package.json"] if scope.starts_with('@') => {
            Part::Dependency(holder)
        }
        _ if is_python_metadata(path) => Part::Dependency(holder),
        _ => Part::Aside(holder, Aside::Dependencies),
    }
}

/// Whether it is named like JavaScript, TypeScript or Python.
pub fn is_source(name: &str) -> bool {
    const EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "py"];
    name.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&&*end.to_lowercase()))
}

/// The `__pycache__` that holds the file, if it is bytecode in one.
pub fn bytecode_cache(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/')?;
    (name.ends_with(".pyc") && folder.rsplit('/').next() == Some("__pycache__")).then_some(folder)
}

pub fn is_python_metadata(path: &str) -> bool {
    path.ends_with(".dist-info/METADATA") || path.ends_with(".egg-info/PKG-INFO")
}

pub fn holds_dependencies(folder: &str) -> bool {
    matches!(folder, "node_modules" | "site-packages" | "dist-packages")
}

#[derive(Default)]
pub struct Tree {
    pub own: BTreeMap<String, Content>,
    /// The manifests of installed dependencies.
    pub installed: BTreeMap<String, Content>,
    /// The files and folders that are left out on purpose.
    pub aside: BTreeMap<String, Aside>,
    /// Links within the package, each with the path that it leads to.
    pub links: BTreeMap<String, String>,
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
            Part::Own => _ = self.own.insert(path, content),
            Part::Dependency(folder) => {
                self.set_aside(folder, Aside::Dependencies);
                self.installed.insert(path, content);
            }
            Part::Aside(folder, why) => self.set_aside(folder, why),
        }
    }

    pub fn set_aside(&mut self, path: &str, why: Aside) {
        self.aside.insert(path.to_owned(), why);
    }

    pub fn skip(&mut self, why: Skip, path: String) {
        self.skipped.entry(why).or_default().push(path);
    }

    pub fn take_gaps(&mut self, other: &mut Self) {
        for (why, paths) in std::mem::take(&mut other.skipped) {
            self.skipped.entry(why).or_default().extend(paths);
        }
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
            let named = listed(paths);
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

/// The first few of `names`, and how many more there are.
pub fn listed(names: &[String]) -> String {
    match names {
        [first, second, third, rest @ ..] if !rest.is_empty() => {
            format!("{first}, {second}, {third} and {} more", rest.len())
        }
        _ => names.join(", "),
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
            ("node_modules/a/package.json", Part::Dependency("node_modules")),
            ("node_modules/a/node_modules/@s/b/package.json", Part::Dependency("node_modules")),
            ("node_modules/a/esm/package.json", Part::Aside("node_modules", Aside::Dependencies)),
            ("b/node_modules/a/index.js", Part::Aside("b/node_modules", Aside::Dependencies)),
            ("lib/site-packages/a-1.dist-info/METADATA", Part::Dependency("lib/site-packages")),
            (".git/config", Part::Aside(".git", Aside::Cache)),
            (".git/objects/a.js", Part::Own),
            ("__MACOSX/a/._b.py", Part::Aside("__MACOSX", Aside::Cache)),
            ("__MACOSX/b.py", Part::Own),
        ] {
            assert_eq!(part_of(path), part, "{path}");
        }
    }
}
