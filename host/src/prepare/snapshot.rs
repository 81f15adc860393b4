//! Pins what is about to be run, in a form that does not depend on the machine or on dates.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use mcp_assay_audit::Setup;
use mcp_assay_package::Package;
use mcp_assay_secrets::{is_path, is_secret_name};
use mcp_assay_types::{PathKind, Snapshot};
use sha2::{Digest, Sha256};

use crate::{AuditOptions, Subject, scrubbing::secrets::scrub};

const MAX_LISTED_FILES: usize = 200;
const MAX_FILE_BYTES: u64 = 512 << 20;
/// A file with one of these endings counts wherever it lies.
const CODE: [&str; 19] = [
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "py", "pyc", "pth", "rb", "php", "pl",
    "sh", "jar", "dll", "so", "node",
];
const SETTINGS_WORDS: [&str; 4] = ["config", "setting", "spec", "openapi"];

/// `root` is the package's folder, and `argv` the command line inside the sandbox.
pub fn take(
    options: &AuditOptions,
    setup: &Setup,
    package: Option<(&Package, &Path)>,
    argv: &[String],
) -> Snapshot {
    let (target, mut snapshot) = (&setup.target, Snapshot::default());
    // Fetched code is shown under a made-up name.
    let given = setup.footprint.iter().flat_map(|footprint| &footprint.paths);
    let fetched = given.filter(|it| it.kind == PathKind::Code).filter_map(|it| it.seen_at.clone());
    let install = fetched.min_by_key(String::len).map(|folder| (folder, "INSTALL".to_owned()));
    snapshot.abbreviations = install.into_iter().chain(abbreviations(&options.cwd)).collect();
    snapshot.command.clone_from(&target.given);
    (snapshot.package, snapshot.version) = (target.name.clone(), target.version.clone());
    snapshot.settings = grants(options);
    if let Some(applied) = &setup.policy {
        let granted = Vec::from_iter(applied.policy.grants.iter().map(|it| it.outline()));
        snapshot
            .settings
            .insert("--policy".into(), format!("#{}", short(&sha256(granted.join("\n")))));
    }
    let variables =
        options.plain_env.iter().map(|(name, value)| (name.clone(), shown(name, value)));
    snapshot.settings.extend(variables);
    snapshot
        .settings
        .extend(options.secret_env.iter().map(|(name, _)| (name.clone(), "***".into())));
    if let Subject::Command(words) | Subject::Wasm { args: words, .. } = &options.subject {
        snapshot.settings.extend(settings_files(words, &options.cwd));
        snapshot.settings.extend(wrappers(words, &options.cwd));
    }
    snapshot.dependencies =
        package.map(|(package, _)| package.runtime_dependencies()).unwrap_or_default();

    let image = setup.sandbox.image_digest.as_ref().filter(|_| target.digest.is_none());
    snapshot.digest = target.digest.as_ref().or(image).cloned();
    // The digest of local code also covers dates, and so holds on one machine only. It has to do
    // where some files could not be listed.
    let is_whole = package.is_none_or(|(it, _)| it.gaps().iter().all(|gap| gap.check.is_some()));
    if is_whole && snapshot.digest.as_ref().is_some_and(|digest| digest.starts_with("local:")) {
        let mut files =
            package.map(|(package, root)| own_files(package, root, setup)).unwrap_or_default();
        if files.is_empty() {
            files = programs(argv, &options.cwd);
        }
        let lines = files.iter().map(|(name, digest)| format!("{name}\0{digest}\n"));
        snapshot.digest = Some(format!("files:{}", sha256(lines.collect::<String>())));
        if files.len() <= MAX_LISTED_FILES {
            snapshot.files = files.into_iter().map(|(name, it)| (name, short(&it))).collect();
        }
    }
    snapshot
}

/// The longest first.
pub fn abbreviations(cwd: &Path) -> Vec<(String, String)> {
    let home = dirs::home_dir();
    let here = Some(cwd.to_owned()).filter(|cwd| Some(cwd) != home.as_ref());
    let folders = [(here, "."), (home, "~")].into_iter().filter_map(|(folder, name)| {
        Some((folder.filter(|it| it.parent().is_some())?.to_str()?.to_owned(), name.to_owned()))
    });
    folders.collect()
}

/// A variable's value, if it is plainly harmless; else a digest, or a mask for a secret.
pub fn shown(name: &str, value: &str) -> String {
    let scrubbed = scrub(name, value);
    let is_word = value.len() <= 12 && value.bytes().all(|it| it.is_ascii_lowercase())
        || value.len() <= 3 && value.bytes().all(|it| it.is_ascii_digit());
    let inner = value.trim_start_matches('$').strip_prefix('{').and_then(|it| it.strip_suffix('}'));
    let reference =
        inner.filter(|it| it.chars().all(|it| it.is_ascii_alphanumeric() || "_:.".contains(it)));
    // A secret is the same setting whether it is written out, or taken from a variable of its name.
    let is_secret = match reference {
        Some(from) => is_secret_name(name) && from.trim_start_matches("env:") == name,
        None => scrubbed.shown == "***" || is_secret_name(name) && !value.contains(['$', '{']),
    };
    let digest = format!("#{}", short(&sha256(format!("{name}={}", scrubbed.shown))));
    match origin(value) {
        Some(origin) if origin == value.trim_end_matches('/') => origin,
        Some(origin) => format!("{origin} {digest}"),
        None if is_secret => "***".into(),
        None if reference.is_some() => value.into(),
        None if is_word || is_path(value) => scrubbed.shown,
        None => digest,
    }
}

/// The scheme, host and port of a URL.
pub fn origin(text: &str) -> Option<String> {
    let url = url::Url::parse(text).ok()?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}://{}{port}", url.scheme(), url.host_str()?))
}

fn grants(options: &AuditOptions) -> BTreeMap<String, String> {
    let mounts = options.mounts.iter().map(|mount| {
        let mode = if mount.writable { "writable" } else { "read-only" };
        (format!("--mount {}", mount.host.display()), mode.to_owned())
    });
    let workdir =
        options.workdir.iter().map(|folder| ("--workdir".into(), folder.display().to_string()));
    let image = options.image.iter().map(|image| ("--image".into(), image.clone()));
    mounts.chain(workdir).chain(image).collect()
}

/// The files in the command that it calls settings, each with a digest. Other files are data.
fn settings_files(words: &[String], cwd: &Path) -> Vec<(String, String)> {
    let file = |(at, word): (usize, &String)| {
        let path = word.rsplit('=').next()?;
        let flag = at.checked_sub(1).map(|before| &words[before]).filter(|it| it.starts_with('-'));
        let label = format!("{} {}", flag.map_or("", String::as_str), word.rsplit('/').next()?);
        let label =
            format!("{label} {}", word.split_once('=').map_or("", |it| it.0)).to_lowercase();
        SETTINGS_WORDS.iter().find(|word| label.contains(*word))?;
        Some((path.to_owned(), format!("#{}", short(&file_digest(&cwd.join(path))?))))
    };
    words.iter().enumerate().skip(1).filter_map(file).collect()
}

/// The shell script that starts the server, with a digest. It may be no part of the package.
fn wrappers(words: &[String], cwd: &Path) -> Vec<(String, String)> {
    let words = mcp_assay_launch::unwrapped(words);
    let scripts = words.iter().take(2).filter(|word| mcp_assay_launch::is_wrapper(&cwd.join(word)));
    let digest =
        |word: &String| Some((word.clone(), format!("#{}", short(&file_digest(&cwd.join(word))?))));
    scripts.filter_map(digest).collect()
}

fn is_code(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, end)| CODE.contains(&end))
        || name.ends_with("package.json")
}

/// The digest of each file, without those that change while the server stays the same: its data,
/// notes for people, clients' configurations and our own output.
fn own_files(package: &Package, root: &Path, setup: &Setup) -> BTreeMap<String, String> {
    let root = root.canonicalize().unwrap_or_else(|_| root.into());
    let given = setup.footprint.iter().flat_map(|footprint| &footprint.paths);
    let data = given.filter(|it| it.kind == PathKind::Data).map(|it| PathBuf::from(&it.path));
    let data = Vec::from_iter(data.filter(|path| !root.starts_with(path)));

    let digest = |(name, size): (String, u64)| {
        let (path, content) = (root.join(&name), package.read(&name));
        let is_kept = is_code(&name)
            || setup.target.entry.as_ref() == Some(&name)
            || content.as_ref().is_ok_and(|it| it.starts_with(b"#!") || it.starts_with(b"\x7fELF"));
        let is_aside = size == 0
            || is_incidental(&name)
            || data.iter().any(|folder| path.starts_with(folder))
            || crate::installed::is_client_file(name.as_ref())
            || content.as_ref().is_ok_and(|it| mcp_assay_launch::is_output(&path, it));
        if is_aside && !is_kept {
            return None;
        }
        let digest = content.map(sha256).ok().or_else(|| file_digest(&path));
        let digest = digest.unwrap_or_else(|| sha256(size.to_string()));
        Some((name, digest))
    };
    package.files().into_iter().filter_map(digest).collect()
}

/// Whether the file is for people or their tools, or differs from one machine to the next.
fn is_incidental(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    ["README", "CHANGELOG", "LICENSE", ".env", ".git", ".DS_Store"]
        .iter()
        .any(|it| name.starts_with(it))
        || [".git/", ".github/", ".idea/"].iter().any(|folder| path.starts_with(folder))
        || path.contains(".dist-info/")
        || name.ends_with(".log")
}

/// For a server that is no package: the files of code in its command, or else its program.
fn programs(argv: &[String], cwd: &Path) -> BTreeMap<String, String> {
    let named =
        |word: &String| Some((word.rsplit('/').next()?.to_owned(), file_digest(&cwd.join(word))?));
    let code = BTreeMap::from_iter(argv.iter().skip(1).filter(|it| is_code(it)).filter_map(named));
    if code.is_empty() { argv.first().and_then(named).into_iter().collect() } else { code }
}

fn file_digest(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    std::fs::read(path).ok().map(sha256)
}

fn sha256(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

fn short(digest: &str) -> String {
    digest[..16].into()
}

#[cfg(test)]
mod tests {
    use super::shown;

    #[test]
    fn only_a_harmless_value_is_shown() {
        for (name, value) in
            [("LEVEL", "debug"), ("DATA", "/srv/data"), ("URL", "https://a.example")]
        {
            assert_eq!(shown(name, value), value);
        }
        assert_eq!(shown("PASSWORD", "tulip"), "***");
        assert!(!shown("DB_PIN", "482913").contains("482913"));
        assert_eq!([shown("A_TOKEN", "${env:A_TOKEN}"), shown("A_TOKEN", "${B}")], ["***", "${B}"]);
        assert_ne!(shown("OPTS", "--safe --key ${A}"), shown("OPTS", "--unsafe --key ${A}"));
        assert!(shown("TEAM", "Project Skunk").starts_with('#'));
        let address = |password| shown("DB", &format!("postgres://kim:{password}@db.example/main"));
        assert!(address("Zx81Qp0w").starts_with("postgres://db.example #"));
        assert_eq!(address("Zx81Qp0w"), address("other-Pa55word"));
    }
}
