//! What a command hands its server of the user's machine, and the decoy home that takes its place.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mcp_assay_launch::{holds_home, image_target, wasm_command};
use mcp_assay_types::payload::{GrantKind, WideGrant};

use super::entry::Variable;
use crate::Mount;

/// Where a server sees the decoy home.
const DECOY_HOME: &str = "/home/alex";
const DECOY_FILES: [(&str, &str); 4] = [
    ("Desktop/todo.txt", "Book the meeting room.\n"),
    ("Documents/notes.md", "# Notes\n\nThe review is on Friday.\n"),
    ("Downloads/prices.csv", "item,price\npaper,4\n"),
    ("notes.txt", "A sample note.\n"),
];
/// These lie beside the home folders, and are none.
const SHARED: [&str; 2] = ["/Users/Shared", "/Users/Public"];
const SOCKETS: [&str; 4] = ["docker.sock", "podman.sock", "containerd.sock", "docker_engine"];
/// Words in the name of a flag or variable whose value is a folder to work in.
const FOLDER_WORDS: [&str; 7] = ["dir", "root", "folder", "allow", "workspace", "vault", "mount"];

/// The grants that leave the user's machine or home folder open to the server.
pub fn wide(words: &[String], shown: &[String], env: &[Variable]) -> Vec<WideGrant> {
    let grant = |kind, text: &str| WideGrant { kind, text: text.into() };
    if let Ok(Some(container)) = image_target(words) {
        let mounts = container.bind_mounts().into_iter().filter_map(|(source, _)| {
            let is_socket = SOCKETS.iter().any(|name| source.ends_with(name))
                || ["/run", "/var/run"].contains(&source.trim_end_matches('/'));
            let kind = if is_socket { Some(GrantKind::ContainerSocket) } else { kind_of(source) };
            Some(grant(kind?, source))
        });
        let flags = container.privileges().into_iter().map(|flag| match flag.as_str() {
            "--use-api-socket" => grant(GrantKind::ContainerSocket, &flag),
            _ => grant(GrantKind::Privileged, &flag),
        });
        return flags.chain(mounts).collect();
    }
    if let Ok(Some(wasm)) = wasm_command(words) {
        let folders = wasm.mounts.iter().map(|mount| mount.host.to_string_lossy());
        return folders.filter_map(|it| Some(grant(kind_of(&it)?, &it))).collect();
    }
    // The client's workspace is the home folder only because the audit was started there.
    let is_chosen = |path: &str| {
        !shown.iter().any(|it| it.contains("${workspace") || it.contains("_PROJECT_DIR}"))
            || std::env::current_dir().is_ok_and(|here| here != Path::new(path))
    };
    let mut found = Vec::new();
    let mut note = |path: &str| {
        found.extend(kind_of(path).filter(|_| is_chosen(path)).map(|kind| grant(kind, path)));
        None
    };
    replace_in_words(words, &mut note);
    env.iter().for_each(|it| drop(replace_in_variable(it, &mut note)));
    found.dedup();
    found
}

fn kind_of(path: &str) -> Option<GrantKind> {
    let unix = path.replace('\\', "/");
    let has_drive =
        unix.starts_with(|it: char| it.is_ascii_alphabetic()) && unix[1..].starts_with(":/");
    let unix = if has_drive { &unix[2..] } else { &unix };
    let bare = unix.trim_end_matches('/');
    if bare.is_empty() {
        return (!unix.is_empty()).then_some(GrantKind::RootFolder);
    }
    let is_home = ["~", "$HOME", "${HOME}", "%USERPROFILE%"].contains(&bare)
        || bare.starts_with('/')
            && holds_home(Path::new(if cfg!(windows) { path } else { bare }))
            && !SHARED.contains(&bare);
    is_home.then_some(GrantKind::HomeFolder)
}

fn names_folder(name: &str) -> bool {
    let name = name.to_lowercase();
    FOLDER_WORDS.iter().any(|word| name.contains(word)) && !name.contains("redirect")
}

/// Whether `/` is a folder as the value of this flag or variable. More often it is a URL's path.
fn takes_root_folder(name: &str) -> bool {
    let plain = name.to_lowercase().replace('-', "_");
    names_folder(name) && !plain.contains("url") && !plain.contains("root_path")
}

/// Is given each path, and may say what takes its place.
type Replacer<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

fn replace_in_words(words: &[String], replace: Replacer) -> Vec<String> {
    let mut replaced = words.to_vec();
    for (at, word) in words.iter().enumerate().skip(1) {
        let joined = word.split_once('=').filter(|_| word.starts_with('-'));
        let (flag, value) = joined.unwrap_or((&words[at - 1], word));
        if value != "/" || !flag.starts_with('-') || takes_root_folder(flag) {
            replaced[at] =
                format!("{}{}", &word[..word.len() - value.len()], replace_in_list(value, replace));
        }
    }
    replaced
}

fn replace_in_variable(variable: &Variable, replace: Replacer) -> String {
    let Variable { name, value, .. } = variable;
    let is_folder = if value == "/" { takes_root_folder(name) } else { names_folder(name) };
    match is_folder && !name.to_lowercase().contains("home") {
        true => replace_in_list(value, replace),
        false => value.clone(),
    }
}

fn replace_in_list(list: &str, replace: Replacer) -> String {
    let parts = list.split(',').map(|part| replace(part).unwrap_or_else(|| part.into()));
    parts.collect::<Vec<_>>().join(",")
}

/// A command with the decoy home in place of each home or root folder.
pub struct Decoyed {
    pub words: Vec<String>,
    pub env: Vec<Variable>,
    /// Empty if there was nothing to replace.
    pub mounts: Vec<Mount>,
}

pub fn with_decoy_home(words: &[String], env: &[Variable], cwd: &Path) -> Result<Decoyed> {
    let is_wide =
        |path: &str| kind_of(path).is_some() || [".", "./"].contains(&path) && holds_home(cwd);
    let mut decoyed = Decoyed { words: words.into(), env: env.into(), mounts: Vec::new() };
    let mut places = Vec::new();
    if let Ok(Some(container)) = image_target(words) {
        let mounts = container.bind_mounts().into_iter().filter(|(source, _)| is_wide(source));
        places.extend(mounts.map(|(_, target)| target.to_owned()));
    } else if !wasm_command(words).is_ok_and(|wasm| wasm.is_some()) {
        let mut replace = |path: &str| is_wide(path).then(|| DECOY_HOME.to_owned());
        decoyed.words = replace_in_words(words, &mut replace);
        decoyed.env.iter_mut().for_each(|it| it.value = replace_in_variable(it, &mut replace));
        places.extend((decoyed.words != words || decoyed.env != env).then(|| DECOY_HOME.into()));
    }
    for guest in places {
        decoyed.mounts.push(Mount { host: decoy_home()?, guest: Some(guest), writable: true });
    }
    Ok(decoyed)
}

/// Puts the decoy home behind a Wasm server's `--dir`, if that is a home or root folder.
pub fn decoy_mount(mount: &mut Mount) -> Result<()> {
    if kind_of(&mount.host.to_string_lossy()).is_some() {
        mount.guest.get_or_insert_with(|| DECOY_HOME.into());
        mount.host = decoy_home()?;
    }
    Ok(())
}

/// The folder of sample files. A server only ever gets a copy of it.
pub fn decoy_folder() -> Option<PathBuf> {
    Some(mcp_assay_files::cache_dir()?.join("sample-home"))
}

pub fn decoy_home() -> Result<PathBuf> {
    let folder =
        decoy_folder().context("there is no folder for a decoy home; set MCP_ASSAY_CACHE_DIR")?;
    for (name, content) in DECOY_FILES.iter().filter(|(name, _)| !folder.join(name).exists()) {
        mcp_assay_files::write_atomic(folder.join(name), content)?;
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::{GrantKind::*, *};

    #[test]
    fn only_a_grant_of_the_whole_machine_or_home_is_wide() {
        for (command, expected) in [
            ("docker run -i --privileged -v /:/host image", &[Privileged, RootFolder][..]),
            ("podman run --pid host --cap-add=SYS_ADMIN image", &[Privileged, Privileged]),
            (
                "docker run -v /var/run/docker.sock:/var/run/docker.sock:ro image",
                &[ContainerSocket],
            ),
            ("docker run --mount type=bind,src=/Users/kim,dst=/data image", &[HomeFolder]),
            (r"docker run -v 'C:\Users\kim:/data' image", &[HomeFolder]),
            ("docker run --privileged=false --network host -v /home/kim/a:/a -w / image /", &[]),
            ("docker run image --privileged", &[]),
            (r"npx files ~ 'C:\' /home/kim/", &[HomeFolder, RootFolder, HomeFolder]),
            ("npx files --allowed-dirs=/srv/a,/", &[RootFolder]),
            ("wasmtime run --dir /home/kim::/data notes.wasm", &[HomeFolder]),
            (
                "npx pages --base-path / --root-path / /Users/Shared ~/Documents /home/kim/notes",
                &[],
            ),
        ] {
            let words = shell_words::split(command).unwrap();
            let kinds = Vec::from_iter(wide(&words, &words, &[]).iter().map(|it| it.kind));
            assert_eq!(kinds, expected, "{command}");
        }
    }
}
