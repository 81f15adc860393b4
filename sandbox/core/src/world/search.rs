//! Reads the shared files that may hold the user's secrets. Dependencies and runtimes hold none.

use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
};

use mcp_assay_secrets::FileKind;

use super::scratch;
use crate::{Share, ShareMode, guest_path::join};

const MAX_FILE_BYTES: u64 = 4 << 20;
/// Files of settings come first, so that a large project loses only its code and data.
const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 32 << 20;
const DEPENDENCY_FOLDERS: [&str; 3] = ["node_modules", "site-packages", "dist-packages"];
/// A folder with one of these is an environment or a build cache.
const DEPENDENCY_MARKS: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];
const RUNTIMES: [&str; 4] = ["node", "python3", "java", "ruby"];

pub(super) struct SharedFile<'a> {
    pub share: &'a Share,
    pub host: PathBuf,
    pub guest: String,
    pub kind: FileKind,
}

/// Each file of the shares that is not a dependency's, with the likeliest first.
pub(super) fn list(shares: &[Share]) -> Vec<SharedFile<'_>> {
    let mut files = Vec::new();
    for share in shares.iter().filter(|it| it.mode != ShareMode::Direct && !is_runtime(it)) {
        let mut add = |host, guest: String| {
            files.push(SharedFile { share, host, kind: FileKind::of(&guest), guest });
        };
        if share.host.is_file() {
            add(share.host.clone(), share.guest.clone());
            continue;
        }
        let is_installed = !share.granted && share.host.ancestors().any(has_dependency_name);
        let mut pending = VecDeque::from([(share.host.clone(), share.guest.clone())]);
        while let Some((host, guest)) = pending.pop_front() {
            let entries = fs::read_dir(&host).into_iter().flatten().flatten();
            let entries: Vec<_> =
                entries.map(|it| (it.file_name().to_string_lossy().into_owned(), it)).collect();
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
                if name.starts_with(scratch::PREFIX) || shares.iter().any(|it| it.guest == path) {
                    continue;
                } else if kind.is_file() && (!is_dependency || is_left()) {
                    add(entry.path(), path);
                } else if kind.is_dir() && !is_dependency && !is_history {
                    pending.push_back((entry.path(), path));
                }
            }
        }
    }
    files.sort_by_cached_key(|file| {
        (file.kind, file.guest.matches('/').count(), file.guest.clone())
    });
    files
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
    /// The files that were too large or too many.
    pub skipped: Vec<String>,
}

impl Reader {
    /// `None` for a file that is binary, unreadable or past the budget.
    pub fn read(&mut self, file: &SharedFile) -> Option<(String, Encoding)> {
        let size = fs::metadata(&file.host).ok()?.len();
        if size > MAX_FILE_BYTES || self.files >= MAX_FILES || self.bytes + size > MAX_BYTES {
            // A large file of no known type is a bundle or a binary.
            if size <= MAX_FILE_BYTES || file.kind != FileKind::Code {
                self.skipped.push(file.guest.clone());
            }
            return None;
        }
        (self.files, self.bytes) = (self.files + 1, self.bytes + size);
        Encoding::decode(fs::read(&file.host).ok()?)
    }
}

/// How to write a text back, so that nothing but its secrets changes.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Utf8,
    /// Stands for any encoding with one byte for each character.
    Latin1,
    Utf16 {
        is_big_endian: bool,
    },
}

impl Encoding {
    fn decode(bytes: Vec<u8>) -> Option<(String, Self)> {
        let is_big_endian = match bytes[..] {
            [0xFF, 0xFE, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] => false,
            [0xFE, 0xFF, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] => true,
            _ if bytes.iter().take(1024).any(|byte| *byte == 0) => return None,
            _ => {
                return Some(match String::from_utf8(bytes) {
                    Ok(text) => (text, Self::Utf8),
                    Err(other) => {
                        (other.as_bytes().iter().copied().map(char::from).collect(), Self::Latin1)
                    }
                });
            }
        };
        let unit = if is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        Some((String::from_utf16_lossy(&units), Self::Utf16 { is_big_endian }))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Latin1 => text.chars().map(|character| character as u8).collect(),
            Self::Utf16 { is_big_endian } => {
                let bytes = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                text.encode_utf16().flat_map(bytes).collect()
            }
        }
    }
}
