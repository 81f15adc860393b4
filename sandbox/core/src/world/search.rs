//! Reads the shared files that may hold the user's secrets. Dependencies and runtimes hold none.

use std::{
    collections::VecDeque,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use mcp_assay_secrets::{FileKind, holds_variables, is_private_text};

use super::{
    encoding::{Encoding, HEAD_BYTES},
    scratch,
};
use crate::{
    Share, ShareMode,
    guest_path::{join, name},
};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// Files of settings come first, so that a large project loses only its code and data.
const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 48 << 20;
const DEPENDENCY_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "dist-packages"];
/// A folder with one of these is an environment or a build cache.
const DEPENDENCY_MARKS: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];
const RUNTIMES: [&str; 4] = ["node", "python3", "java", "ruby"];

pub(super) struct SharedFile<'a> {
    pub share: &'a Share,
    pub host: PathBuf,
    pub guest: String,
    /// The path that tells its kind: its own, or that of a link to it, such as `.env`.
    pub known_as: String,
    pub kind: FileKind,
}

/// Each file of the shares that is not a dependency's, with the likeliest first.
pub(super) fn list(shares: &[Share]) -> Vec<SharedFile<'_>> {
    let (mut files, mut links) = (Vec::new(), Vec::new());
    for share in shares.iter().filter(|it| it.mode != ShareMode::Direct && !is_runtime(it)) {
        let mut add = |host, guest: String| {
            let (kind, known_as) = (FileKind::of(&guest), guest.clone());
            files.push(SharedFile { share, host, guest, known_as, kind });
        };
        if share.host.is_file() {
            add(share.host.clone(), share.guest.clone());
            continue;
        }
        let is_installed = !share.granted && share.host.ancestors().any(has_dependency_name);
        let mut pending = VecDeque::from([(share.host.clone(), share.guest.clone())]);
        while let Some((host, guest)) = pending.pop_front() {
            let entries = fs::read_dir(&host).into_iter().flatten().flatten();
            let entries: Vec<_> = entries.map(|it| (name(&it.file_name()), it)).collect();
            let is_project = host == share.host && (share.granted || share.mode == ShareMode::Copy);
            let is_mark =
                |name: &str| DEPENDENCY_MARKS.contains(&name) || name.ends_with(".dist-info");
            let is_dependency = is_installed
                || has_dependency_name(&host)
                || !is_project && entries.iter().any(|(name, _)| is_mark(name));
            for (name, entry) in entries {
                let (path, Ok(kind)) = (join(&guest, &name), entry.file_type()) else { continue };
                // Even there, a user may have left a `.env` or a `pip.conf` at the top.
                let is_left = || name.starts_with(".env") || FileKind::of(&path) == FileKind::Login;
                let is_history = guest.contains("/.git") && matches!(&*name, "objects" | "lfs");
                if scratch::is_scratch(&entry) || shares.iter().any(|it| it.guest == path) {
                    continue;
                } else if kind.is_file() && (!is_dependency || is_left()) {
                    add(entry.path(), path);
                } else if kind.is_symlink() && FileKind::of(&path) <= FileKind::Script {
                    links.extend(entry.path().canonicalize().map(|target| (target, path)));
                } else if kind.is_dir() && !is_dependency && !is_history {
                    pending.push_back((entry.path(), path));
                }
            }
        }
    }
    for (target, link) in links {
        let rank = |path: &str| (FileKind::of(path), !holds_variables(path));
        for file in files.iter_mut().filter(|file| file.host.file_name() == target.file_name()) {
            if file.host.canonicalize().is_ok_and(|host| host == target)
                && rank(&link) < rank(&file.known_as)
            {
                (file.kind, file.known_as) = (FileKind::of(&link), link.clone());
            }
        }
    }
    files.sort_by_cached_key(|file| {
        (file.kind, file.guest.matches('/').count(), file.guest.clone())
    });
    files
}

/// Whether `folder` holds installed packages, and nothing of the user's to work on.
pub(super) fn is_install(folder: &Path) -> bool {
    let is_npms = |entry: fs::DirEntry| {
        ["node_modules", "package.json", "package-lock.json"]
            .iter()
            .any(|it| entry.file_name() == *it)
    };
    has_dependency_name(folder)
        || ["pyvenv.cfg", "conda-meta"].iter().any(|mark| folder.join(mark).exists())
        || folder.join("node_modules").is_dir()
            && fs::read_dir(folder).into_iter().flatten().flatten().all(is_npms)
}

fn has_dependency_name(folder: &Path) -> bool {
    DEPENDENCY_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// Whether it is a part of an interpreter's installation, or a package manager's whole store.
fn is_runtime(share: &Share) -> bool {
    let has_runtime =
        |prefix: &Path| RUNTIMES.iter().any(|it| prefix.join("bin").join(it).exists());
    share.mode == ShareMode::ReadOnly
        && !share.granted
        && (share.host.starts_with("/nix/store")
            || share.host.ends_with(".linuxbrew")
            || !share.host.ends_with(".git")
                && share.host.is_dir()
                && share.host.parent().is_some_and(has_runtime))
}

/// Reads files as text, up to a budget.
#[derive(Default)]
pub(super) struct Reader {
    files: usize,
    bytes: u64,
}

pub(super) enum Content {
    Text(String, Encoding),
    /// Or unreadable.
    Binary,
    /// The file is too large, or there are too many.
    Skipped,
}

impl Reader {
    pub fn read(&mut self, file: &SharedFile) -> Content {
        self.try_read(file).unwrap_or(Content::Binary)
    }

    fn try_read(&mut self, file: &SharedFile) -> Option<Content> {
        let (mut source, mut bytes) = (fs::File::open(&file.host).ok()?, Vec::new());
        let (size, is_private) = (source.metadata().ok()?.len(), is_private_text(&file.known_as));
        (&mut source).take(HEAD_BYTES as u64).read_to_end(&mut bytes).ok()?;
        if Encoding::guess(&bytes).is_none() && !is_private {
            return None;
        }
        if size > MAX_FILE_BYTES || self.files >= MAX_FILES || self.bytes + size > MAX_BYTES {
            return Some(Content::Skipped);
        }
        (self.files, self.bytes) = (self.files + 1, self.bytes + size);
        source.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        Encoding::decode(bytes, is_private).map(|(text, encoding)| Content::Text(text, encoding))
    }
}
