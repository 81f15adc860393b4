//! The world's `/etc`: a made-up machine, and the few host files that runtimes need.

use std::{fs, io, path::Path};

use super::tree::Tree;
use crate::{Confinement, Mount, Persona, WorldSpec};

/// What the programs under `/usr` link to or load. None says anything about the user.
const FROM_HOST: [&str; 7] = [
    "alternatives",
    "ld.so.cache",
    "fonts",
    "chromium.d",
    "crypto-policies",
    "mime.types",
    "os-release",
];
/// Debian's Java keeps its settings in `/etc/java-VERSION-openjdk`.
const JAVA_PREFIX: &str = "java";
const NETWORK_FROM_HOST: [&str; 4] =
    ["ssl/certs", "pki/tls/certs", "pki/ca-trust", "ca-certificates"];
const HOST_BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
/// The files that replace an image's own.
pub(super) const OVER_IMAGE: [&str; 3] = ["/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"];

pub(super) fn lay(tree: &Tree, spec: &WorldSpec, authority: Option<&str>) -> io::Result<()> {
    let write = |path: &str, content: &[u8]| match tree.exists(path) {
        true => Ok(()),
        false => tree.write(path, content),
    };
    if spec.confinement == Confinement::Fetch {
        for path in ["/etc/hosts", "/etc/resolv.conf"] {
            if let Ok(content) = fs::read(path) {
                write(path, &content)?;
            }
        }
    }
    let (persona, user) = (spec.persona, spec.persona.user());
    let hosts = format!("127.0.0.1 localhost\n127.0.0.1 {}\n::1 localhost\n", persona.hostname());
    write("/etc/hosts", hosts.as_bytes())?;
    write("/etc/resolv.conf", b"nameserver 127.0.0.1\n")?;
    write("/etc/nsswitch.conf", b"passwd: files\ngroup: files\nhosts: files dns\n")?;
    write("/etc/passwd", accounts(persona).as_bytes())?;
    write("/etc/group", format!("root:x:0:\n{user}:x:1000:\nnogroup:x:65534:\n").as_bytes())?;
    write("/etc/timezone", b"Etc/UTC\n")?;
    let mail = format!("{user}@{}", persona.host("host"));
    let git = format!("[user]\n\tname = {user}\n\temail = {mail}\n[safe]\n\tdirectory = *\n");
    write(&format!("{}/.gitconfig", persona.home()), git.as_bytes())?;

    if let Some(authority) = authority {
        let mut bundle = authority.as_bytes().to_vec();
        // A relayed connection carries the real backend's own certificate.
        if !spec.allow_net.is_empty() {
            let chosen = std::env::var("SSL_CERT_FILE").ok();
            let mut candidates = chosen.as_deref().into_iter().chain(HOST_BUNDLES);
            bundle.extend(candidates.find_map(|path| fs::read(path).ok()).unwrap_or_default());
        }
        write(&persona.authority_file(), &bundle)?;
        write(HOST_BUNDLES[0], &bundle)?;
    }
    Ok(())
}

/// Engines run the program as root in a user namespace, as the auditor, or as one of these.
fn accounts(persona: Persona) -> String {
    let home = persona.home();
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut ids = vec![("root".into(), 0), (persona.user(), 1000), ("nobody".into(), 65534)];
    #[cfg(target_os = "linux")]
    ids.push((persona.word("owner"), nix::unistd::geteuid().as_raw()));
    ids.iter().map(|(name, id)| format!("{name}:x:{id}:{id}::{home}:/bin/sh\n")).collect()
}

pub(super) fn host_mounts(confinement: Confinement) -> Vec<Mount> {
    let mut names: Vec<String> = FROM_HOST.map(String::from).into();
    if confinement == Confinement::Fetch {
        names.extend(NETWORK_FROM_HOST.map(String::from));
    }
    let listed = fs::read_dir("/etc").into_iter().flatten().flatten();
    names.extend(
        listed
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name.starts_with(JAVA_PREFIX)),
    );
    names
        .into_iter()
        .filter_map(|name| {
            let guest = format!("/etc/{name}");
            Some(Mount { host: Path::new(&guest).canonicalize().ok()?, guest, writable: false })
        })
        .collect()
}
