//! Lists a package that lies in a folder. Links are never followed.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use cap_std::{ambient_authority, fs::Dir};
use walkdir::WalkDir;

use crate::{
    Identity,
    tree::{Content, MAX_ENTRIES, Skip, Tree, holds_dependencies, is_clutter},
};

const MAX_DEPTH: usize = 64;

/// A folder and a handle on it.
pub struct Folder {
    root: PathBuf,
    handle: Arc<Dir>,
}

impl Folder {
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let open = || {
            let root = root.canonicalize()?;
            let handle = Arc::new(Dir::open_ambient_dir(&root, ambient_authority())?);
            std::io::Result::Ok(Self { root, handle })
        };
        open().with_context(|| format!("cannot open the folder {}", root.display()))
    }

    /// The regular file at `path`, if it is inside the folder.
    pub fn file(&self, path: impl AsRef<Path>) -> Option<Content> {
        let metadata = self.handle.metadata(&path).ok().filter(|metadata| metadata.is_file())?;
        let (folder, path) = (self.handle.clone(), path.as_ref().to_owned());
        Some(Content::Disk { folder, path, size: metadata.len() })
    }

    /// Adds the package's own files, and the manifests of dependencies installed among them.
    pub fn list(&self, tree: &mut Tree) {
        let mut entries = WalkDir::new(&self.root).min_depth(1).sort_by_file_name().into_iter();
        let mut seen = 0;
        let start = self.declared_entry().map(|entry| self.root.join(entry));
        let holds_entry =
            |folder: &Path| start.as_ref().is_some_and(|file| file.starts_with(folder));
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    tree.skip(Skip::Unreadable, self.name_of(error.path().unwrap_or(&self.root)));
                    continue;
                }
            };
            let (path, kind) = (entry.path(), entry.file_type());
            let (name, base) = (self.name_of(path), entry.file_name().to_string_lossy());
            seen += 1;
            if seen > MAX_ENTRIES {
                return tree.skip(Skip::TooMany, name);
            }
            if kind.is_symlink() {
                if !holds_dependencies(&base) && self.hides_something(path) {
                    tree.skip(Skip::Link, name);
                }
            } else if kind.is_file() {
                match self.file(self.relative(path)) {
                    Some(content) => tree.add(name, content),
                    None => tree.skip(Skip::Unreadable, name),
                }
            } else if kind.is_dir() {
                if holds_dependencies(&base) {
                    self.list_installed(path, 0, tree);
                } else if is_environment(path) && !holds_entry(path) {
                    site_packages(path).for_each(|site| self.list_installed(&site, 0, tree));
                } else if entry.depth() >= MAX_DEPTH {
                    tree.skip(Skip::TooMany, name);
                } else if !is_clutter(&base) && (!is_cache(path) || holds_entry(path)) {
                    continue;
                }
                entries.skip_current_dir();
            }
        }
    }

    /// The file that the folder's manifest says starts the server.
    fn declared_entry(&self) -> Option<String> {
        let mut manifests = Tree::default();
        for name in ["package.json", "manifest.json"] {
            if let Some(content) = self.file(name) {
                manifests.add(name.to_owned(), content);
            }
        }
        Identity::read(&manifests).entry
    }

    /// Adds the manifests in this folder, which is a `node_modules` or a `site-packages`.
    pub fn list_dependencies(&self, tree: &mut Tree) {
        self.list_installed(&self.root, 0, tree);
    }

    fn list_installed(&self, folder: &Path, depth: usize, tree: &mut Tree) {
        if depth > MAX_DEPTH || tree.installed.len() > MAX_ENTRIES {
            return;
        }
        for child in subfolders(folder) {
            let base = child.file_name().unwrap_or_default().to_string_lossy();
            let manifest = match child.extension().and_then(|extension| extension.to_str()) {
                Some("dist-info") => "METADATA",
                Some("egg-info") => "PKG-INFO",
                _ if base.starts_with('@') || base == ".pnpm" => {
                    self.list_installed(&child, depth + 1, tree);
                    continue;
                }
                _ => "package.json",
            };
            let manifest = child.join(manifest);
            if let Some(content) = self.file(self.relative(&manifest)) {
                tree.installed.insert(self.name_of(&manifest), content);
            }
            let nested = child.join("node_modules");
            if !nested.is_symlink() {
                self.list_installed(&nested, depth + 1, tree);
            }
        }
    }

    /// Whether a link loops, or leads to something that the listing will not reach anyway.
    fn hides_something(&self, link: &Path) -> bool {
        match link.canonicalize() {
            Ok(target) => !target.starts_with(&self.root) || link.starts_with(&target),
            Err(error) => error.kind() != std::io::ErrorKind::NotFound,
        }
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    fn name_of(&self, path: &Path) -> String {
        let parts: Vec<_> = self.relative(path).iter().map(|part| part.to_string_lossy()).collect();
        parts.join("/")
    }
}

/// Build output, such as Cargo's. A tag alone is not enough, or a package could hide code under one.
fn is_cache(folder: &Path) -> bool {
    let base = folder.file_name().unwrap_or_default().to_string_lossy();
    (base == "target" || base.ends_with("_cache")) && folder.join("CACHEDIR.TAG").is_file()
}

/// A virtual environment. As with a cache, the marker alone is not enough.
fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file() && site_packages(folder).any(|site| site.is_dir())
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_ENTRIES);
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|e| e.path())
}

/// Where a virtual environment keeps its packages, on Unix and on Windows.
fn site_packages(environment: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    subfolders(&environment.join("lib"))
        .chain([environment.join("Lib")])
        .map(|folder| folder.join("site-packages"))
}
