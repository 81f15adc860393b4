//! Lists a package that lies in a folder. Links are never followed.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use cap_std::{ambient_authority, fs::Dir};
use walkdir::WalkDir;

use crate::{
    Identity,
    tree::{
        Aside, Content, MAX_ENTRIES, Part, Skip, Tree, bytecode_cache, holds_dependencies,
        is_source, part_of,
    },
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
            if kind.is_dir() {
                if holds_dependencies(&base) {
                    tree.set_aside(&name, Aside::Dependencies);
                    self.list_installed(path, 0, tree);
                } else if is_environment(path) && !holds_entry(path) {
                    tree.set_aside(&name, Aside::Dependencies);
                    site_packages(path).for_each(|site| self.list_installed(&site, 0, tree));
                } else if is_cache(path) && !holds_entry(path) {
                    tree.set_aside(&name, Aside::Cache);
                } else if entry.depth() >= MAX_DEPTH {
                    tree.skip(Skip::TooMany, name);
                } else {
                    continue;
                }
                entries.skip_current_dir();
            } else if let Part::Aside(folder, why) = part_of(&name) {
                tree.set_aside(folder, why);
            } else if kind.is_symlink() && holds_dependencies(&base) {
                tree.set_aside(&name, Aside::Dependencies);
            } else if kind.is_symlink() {
                self.add_link(path, name, tree);
            } else if kind.is_file() {
                self.add_file(self.relative(path), name, tree);
            }
        }
    }

    /// Adds one of the package's own files. `path` starts at this folder.
    pub fn add_file(&self, path: &Path, name: String, tree: &mut Tree) {
        match (bytecode_cache(&name), self.file(path)) {
            (Some(cache), _) if self.follows_its_source(path) => {
                tree.set_aside(cache, Aside::Cache)
            }
            // Two names that are not UTF-8 can read alike.
            (_, Some(content)) if !tree.own.contains_key(&name) => {
                _ = tree.own.insert(name, content)
            }
            _ => tree.skip(Skip::Unreadable, name),
        }
    }

    /// Whether bytecode is tied to its source's date, as Python's own is. The other kind (PEP 552)
    /// survives copying, and is run in place of the source.
    fn follows_its_source(&self, path: &Path) -> bool {
        let mut header = [0; 8];
        let read = self.handle.open(path).and_then(|mut file| file.read_exact(&mut header));
        read.is_err() || header[4] & 1 == 0
    }

    /// A link that loops or leads out is a gap. What any other leads to is listed anyway.
    fn add_link(&self, link: &Path, name: String, tree: &mut Tree) {
        match link.canonicalize() {
            Ok(target) if target.starts_with(&self.root) && !link.starts_with(&target) => {
                tree.links.insert(name, self.name_of(&target));
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            _ => tree.skip(Skip::Link, name),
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
        for (count, child) in subfolders(folder).enumerate() {
            if depth > MAX_DEPTH || count.max(tree.installed.len()) >= MAX_ENTRIES {
                return tree.skip(Skip::TooMany, self.name_of(&child));
            }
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
    (base == "target" || base.ends_with("_cache"))
        && folder.join("CACHEDIR.TAG").is_file()
        && !holds_source(folder)
}

/// A virtual environment. As with a cache, the marker alone is not enough.
fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
        && site_packages(folder).any(|site| site.is_dir())
        && !holds_source(folder)
}

/// No cache or environment has source at its top.
fn holds_source(folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| is_source(&entry.file_name().to_string_lossy()))
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|e| e.path())
}

/// Where a virtual environment keeps its packages, on Unix and on Windows.
fn site_packages(environment: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    subfolders(&environment.join("lib"))
        .chain([environment.join("Lib")])
        .map(|folder| folder.join("site-packages"))
}
