//! Questions about the host's files. Any of them may have been written by the server's author.

use std::{
    fs,
    io::Read,
    path::{Component, MAIN_SEPARATOR, Path, PathBuf, is_separator},
};

use mcp_assay_sandbox::guest_path;
/// A host path as a program in the sandbox names it.
pub use mcp_assay_sandbox::guest_path::of_host as guest;

const MAX_LISTED: usize = 20_000;
/// Folders that gather unrelated files, below the root and below the home folder.
const COMMON: [&str; 8] = ["tmp", "var", "var/tmp", "opt", "srv", "mnt", "media", "etc"];
const PERSONAL: [&str; 8] =
    ["Desktop", "Documents", "Downloads", "bin", ".local", ".local/bin", ".config", ".cache"];
/// Where macOS and Windows keep every program's settings, below the home folder.
const SETTINGS: [&str; 5] =
    ["Library", "Library/Application Support", "AppData", "AppData/Local", "AppData/Roaming"];

/// A relative path with forward slashes, as a package names its files.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// Whether `word` names a folder too, and so is no bare name.
pub fn has_folder(word: &str) -> bool {
    word.contains(is_separator)
}

/// Whether only Windows can read `word` as the path that it is.
pub fn is_windows_only(word: &str) -> bool {
    cfg!(windows) && word.contains(['\\', ':'])
}

pub fn is_system(path: &Path) -> bool {
    guest_path::is_system(&guest(path))
}

/// Whether `path` is the system's own by name and in fact. `/proc` and `/dev` lead anywhere.
pub fn is_really_system(path: &Path) -> bool {
    let is_own = |at: &Path| is_system(at) && !at.starts_with("/proc") && !at.starts_with("/dev");
    // Only an administrator can put a link to a program, say in `/opt`, into a system folder.
    let is_installed = || path.is_file() && path.parent().is_some_and(|at| is_own(&real(at)));
    is_own(path) && (is_own(&real(path)) || is_installed())
}

/// Whether the sandbox has its own `path`. Data that happens to lie deep in `/usr` is still copied.
pub fn is_provided(path: &Path) -> bool {
    let is_data = ["/usr/src", "/usr/local/src", "/usr/local/var", "/usr/share"]
        .iter()
        .any(|folder| path.starts_with(folder) && path != Path::new(folder));
    is_system(path) && !is_data
}

/// Whether Windows would take `text` for a path on another machine, or for a device.
pub fn is_on_network(text: &str) -> bool {
    let rest = text.strip_prefix(is_separator).and_then(|rest| rest.strip_prefix(is_separator));
    // `\\?\C:\` is a local drive.
    cfg!(windows) && rest.is_some_and(|rest| !rest.starts_with('?') || rest.find(':') != Some(3))
}

fn root_of(path: &Path) -> &Path {
    path.ancestors().last().unwrap_or(path)
}

/// Joins as a shell would, with `~` for the home folder, and removes `.` and `..`.
pub fn absolute(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    let joined = match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(below), Some(home)) => home.join(below),
        // Windows would log in to that machine as the user.
        _ if is_on_network(&path.to_string_lossy()) && !base.starts_with(root_of(path)) => {
            guest(path).into()
        }
        // On Windows it gets no drive, since it may be meant for the sandbox.
        _ if path.has_root() => path.into(),
        _ => base.join(path),
    };
    let mut clean = PathBuf::new();
    for part in joined.components() {
        match part {
            Component::ParentDir => drop(clean.pop()),
            Component::CurDir => {}
            other => clean.push(other),
        }
    }
    clean
}

pub fn real(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.into())
}

/// Whether `path` is the root, a home folder, or a folder above one.
pub fn holds_home(path: &Path) -> bool {
    let path = real(path);
    let homes = [Path::new("/home"), Path::new("/Users")];
    let on_drive =
        PathBuf::from_iter(path.components().filter(|it| !matches!(it, Component::Prefix(_))));
    on_drive.parent().is_none_or(|parent| homes.contains(&parent))
        || homes.contains(&on_drive.as_path())
        || path == Path::new("/root")
        || dirs::home_dir().is_some_and(|home| real(&home).starts_with(&path))
}

/// Whether `path` holds too much that is unrelated to be shown without the user naming it.
pub fn is_wide(path: &Path) -> bool {
    let path = real(path);
    let among = |base: &Path, names: &[&str]| names.iter().any(|name| base.join(name) == path);
    let home = dirs::home_dir().map(|home| real(&home));
    holds_home(&path)
        || path == real(&std::env::temp_dir())
        || among(Path::new("/"), &COMMON)
        // On macOS, some of these are links into `/private`.
        || among(Path::new("/private"), &COMMON)
        || home.is_some_and(|home| among(&home, &PERSONAL) || among(&home, &SETTINGS))
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .and_then(|found| found.to_str())
        .is_some_and(|found| extensions.contains(&found))
}

/// The entries of a folder in order; none if it cannot be read.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_LISTED);
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The start of a regular file, as text.
pub fn head(path: &Path, limit: u64) -> Option<String> {
    let mut bytes = Vec::new();
    path.is_file().then(|| fs::File::open(path))?.ok()?.take(limit).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into())
}

pub fn read(path: &Path) -> Option<String> {
    path.is_file().then(|| mcp_assay_files::read_text(path))?.ok()
}

/// `null` if the file is missing or malformed.
pub fn read_json(path: &Path) -> serde_json::Value {
    read(path).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// `null` if the file is missing or malformed.
pub fn read_toml(path: &Path) -> serde_json::Value {
    read(path).and_then(|text| mcp_assay_files::parse_toml(&text, "").ok()).unwrap_or_default()
}
