//! Absolute paths as a program sees them: text with forward slashes, whatever the host.

use std::{
    ffi::OsStr,
    path::{Component, Path, Prefix},
};

/// The folders that a native engine shows from the host or the image, and never writable.
const SYSTEM_FOLDERS: [&str; 10] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/proc", "/sys", "/dev"];

/// Whether every native sandbox already has `path`.
pub fn is_system(path: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| within(path, folder))
}

/// Whether `path` is `folder` or lies below it. Both must be normalised.
pub fn within(path: &str, folder: &str) -> bool {
    folder == "/"
        || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Removes `.`, `..` and doubled slashes, without looking at any file.
pub fn normalise(path: &str) -> String {
    let mut kept = Vec::new();
    for part in parts(path) {
        if part == ".." {
            kept.pop();
        } else {
            kept.push(part);
        }
    }
    format!("/{}", kept.join("/"))
}

/// Where a program sees the host's `path`. On Windows, `C:\work` is `/c/work`.
pub fn of_host(path: &Path) -> String {
    let parts = path.components().map(|part| match part {
        Component::RootDir => String::new(),
        Component::Prefix(prefix) => match prefix.kind() {
            Prefix::Disk(letter) | Prefix::VerbatimDisk(letter) => {
                char::from(letter.to_ascii_lowercase()).into()
            }
            _ => format!("unc/{}", part.as_os_str().display()).replace(['\\', '?', ':'], "/"),
        },
        _ => part.as_os_str().to_string_lossy().into(),
    });
    normalise(&Vec::from_iter(parts).join("/"))
}

/// Whether the host reads `path` as the program does. Windows would see folders, a drive or a
/// stream in some names, and drops the dots and spaces at their end.
pub fn fits_host(path: &str) -> bool {
    let is_plain = |name: &str| !name.contains(['\\', ':']) && !name.ends_with(['.', ' ']);
    !cfg!(windows) || parts(path).all(|name| name == ".." || is_plain(name))
}

pub(crate) fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty() && *part != ".")
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map(|(parent, _)| parent).filter(|p| !p.is_empty()).unwrap_or("/")
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    format!("{}/{name}", folder.trim_end_matches('/'))
}

/// A host file's name in the world. Bytes that are not UTF-8 become `%E9`, so names stay apart.
pub(crate) fn name(host: &OsStr) -> String {
    let mut name = String::new();
    for chunk in host.as_encoded_bytes().utf8_chunks() {
        name += chunk.valid();
        name.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    name
}

/// `target` as the content of a link at `link`. A WASI host follows only relative links.
pub(crate) fn link_text(link: &str, target: &str) -> String {
    let shared = parts(parent(link)).zip(parts(target)).take_while(|(a, b)| a == b).count();
    let up = parts(parent(link)).skip(shared).map(|_| "..");
    let text = up.chain(parts(target).skip(shared)).collect::<Vec<_>>().join("/");
    if text.is_empty() { ".".into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_name_is_not_within_its_prefix() {
        assert!(within("/data/a", "/data") && within("/data", "/data") && within("/x", "/"));
        assert!(!within("/data-private", "/data"));
    }

    #[test]
    fn dots_never_climb_above_the_root() {
        assert_eq!(normalise("/a/./b//../../../c/"), "/c");
    }

    #[test]
    fn a_host_path_has_forward_slashes_and_no_drive() {
        assert_eq!(of_host(Path::new("/a/./b/../c/")), "/a/c");
        let expected = if cfg!(windows) { "/c/work/a" } else { r"/C:\work\a" };
        assert_eq!(of_host(Path::new(r"C:\work\a")), expected);
        assert_eq!(fits_host(r"/data/..\key"), cfg!(unix));
    }

    #[test]
    fn links_are_relative() {
        assert_eq!(link_text("/a/b/link", "/a/c/file"), "../c/file");
        assert_eq!(link_text("/a/link", "/a"), ".");
        assert_eq!(link_text("/a/link", "/"), "..");
    }
}
