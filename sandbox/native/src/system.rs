//! What a sandbox shows of the host, read-only, unless it runs an image.

use std::path::{Path, PathBuf};

pub const FOLDERS: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/// One of the system's folders. Where `/usr` is merged, most are links.
pub enum SystemFolder {
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Folder(&'static str),
    Link(&'static str, PathBuf),
}

pub fn folders() -> impl Iterator<Item = SystemFolder> {
    FOLDERS.iter().filter(|path| Path::new(path).is_dir()).map(|path| {
        std::fs::read_link(path)
            .map_or(SystemFolder::Folder(path), |to| SystemFolder::Link(path, to))
    })
}
