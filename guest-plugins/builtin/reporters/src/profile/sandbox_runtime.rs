//! Settings for Anthropic's sandbox-runtime: `srt --settings FILE COMMAND`.

use mcp_assay_plugin::{
    json,
    types::{PathKind, UsedPath},
};
use report_view::{View, text::listed};

use super::{Needs, Profile, address, distinct};

/// What any program needs. Of `/etc`, only what holds no secret.
const SYSTEM: [&str; 19] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ca-certificates",
    "/etc/group",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/resolv.conf",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];
/// The runtime starts a helper from its own package inside the sandbox, which is in one of these
/// if it was not installed below `/usr`.
const OWN_PACKAGE: [&str; 3] = [
    "./node_modules/@anthropic-ai/sandbox-runtime",
    "~/.npm/_npx/*/node_modules/@anthropic-ai/sandbox-runtime",
    "~/.nvm/versions/node/*/lib/node_modules/@anthropic-ai/sandbox-runtime",
];
/// The runtime would take a path with one of these for a pattern.
const PATTERN_SIGNS: [char; 4] = ['*', '?', '[', ']'];

pub fn render(report: &View) -> Result<Profile, String> {
    if report.sandbox.image.is_some()
        && report
            .target
            .given
            .first()
            .is_none_or(|it| it.ends_with("docker") || it.ends_with("podman"))
    {
        return Err("the server is a container, which sandbox-runtime cannot confine; use --format toolhive".into());
    }
    let Needs { name, command, hosts, paths, variables, mut notes, .. } = Needs::of(report)?;

    let (paths, refused): (Vec<_>, Vec<_>) =
        paths.into_iter().partition(|it| !it.path.contains(PATTERN_SIGNS));
    let is_domain =
        |host: &str| host.contains('.') || host == "localhost" || address(host).is_some();
    let (hosts, bare): (Vec<_>, Vec<_>) = hosts.into_iter().partition(|(host, _)| is_domain(host));
    let unnamed =
        Vec::from_iter(refused.iter().map(|it| it.path.as_str()).chain(bare.iter().map(|it| it.0)));
    if !unnamed.is_empty() {
        notes.push(format!(
            "It also uses these, which the format cannot name: {}.",
            listed(&unnamed, 20)
        ));
    }
    // Fetched code lies in the auditor's cache, which is no place to run it from.
    let (fetched, paths): (Vec<&UsedPath>, Vec<_>) =
        paths.iter().partition(|it| it.kind == PathKind::Code && it.seen_at.is_some());
    let is_python = command
        .iter()
        .take(3)
        .any(|it| ["uv", "uvx", "pipx"].iter().any(|name| it.ends_with(name)));
    let install: &[&str] = match (fetched.is_empty(), is_python) {
        (true, _) => &[],
        (_, true) => &["./.venv", "~/.local/share/uv/python"],
        (_, false) => &["./node_modules"],
    };
    if let Some(folder) = install.first() {
        let programs = if is_python { "bin" } else { ".bin" };
        notes.push(format!(
            "A launcher must write its cache, through which the server could change other packages. \
             Install the server in {folder}, and start its program in {folder}/{programs}."
        ));
    }
    let written = Vec::from_iter(paths.iter().filter(|it| it.written));
    if paths.iter().chain(&fetched).any(|it| it.written && it.kind == PathKind::Code) {
        notes.push(
            "It writes among its own code. If a setting can move that, allow only the new place."
                .into(),
        );
    }
    if written.iter().any(|it| it.kind == PathKind::Home) {
        notes.push("Make its paths in the home folder before the first start; a missing path is not allowed.".into());
    }
    let passed: String = variables.iter().map(|name| format!(" {name}=\"${name}\"")).collect();
    notes.push(format!("The runtime passes every variable on, so start it with: env -i PATH=\"$PATH\" HOME=\"$HOME\"{passed} srt"));

    let readable = SYSTEM
        .iter()
        .chain(&OWN_PACKAGE)
        .chain(install)
        .copied()
        .chain(paths.iter().map(|it| it.path.as_str()));
    let profile = json!({
        "//": Vec::from_iter([&format!("mcp-assay profile for {name}")].into_iter().chain(&notes)),
        "network": {
            "allowedDomains": Vec::from_iter(hosts.iter().map(|(host, port)| format!("{host}:{port}"))),
            "deniedDomains": [],
        },
        "filesystem": {
            "denyRead": ["/"],
            "allowRead": distinct(readable),
            "allowWrite": distinct(written.iter().map(|it| &it.path)),
            "denyWrite": [],
        },
    });
    Ok(Profile { text: format!("{profile:#}\n"), notes })
}
