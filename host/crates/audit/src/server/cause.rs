//! Why a server ended before it answered, and what to do about it.

use std::sync::LazyLock;

use mcp_assay_types::{Effect, Event, Limit, Receiver};
use regex::RegexSet;

const UNKNOWN: &str = "Check that the command starts an MCP server. It has no network, and sees only \
    what you name: pass variables with --env or --env-plain, and files with --mount or --workdir.";
const DOWNLOADS: [&str; 12] = [
    ".zip",
    ".gz",
    ".tgz",
    ".xz",
    ".zst",
    ".whl",
    ".jar",
    ".node",
    ".wasm",
    ".onnx",
    ".safetensors",
    "/releases/download/",
];
const MAX_URL_BYTES: usize = 200;
/// What runtimes and loaders print, with the remedy.
const SIGNS: [(&str, &str); 5] = [
    (
        r"(?i)(requires?|needs?|unsupported|upgrade)\W.{0,20}\b(node(\.?js)?|python)\W.{0,20}\d\d|ERR_UNKNOWN_BUILTIN_MODULE|ERR_REQUIRE_ESM|NODE_MODULE_VERSION|GLIBC(XX)?_[\d.]+' not found",
        "It is for another version of its runtime. Put that one first in PATH, or name an --image that has it.",
    ),
    (
        r"ImportError: cannot import name|does not provide an export named|No module named '\w+\.[\w.]+'|ERR_PACKAGE_PATH_NOT_EXPORTED|Cannot find module '[^']*/node_modules/[^']+' imported from",
        "Most likely it does not fit the version that one of its dependencies has. Install an earlier one beside it, as with `uvx --with 'NAME<VERSION'`.",
    ),
    (
        r"cannot open shared object file|ERR_DLOPEN_FAILED|Failed to load .*native (addon|binding)",
        "One of its compiled parts does not load. Install the system library that it needs, or name an --image that has it.",
    ),
    (
        r"Cannot find (module|package)|ModuleNotFoundError|Could not locate the bindings file",
        "It cannot load one of its modules. Install its dependencies or build it; if they lie outside its project, show them with --mount.",
    ),
    (
        r"(?m)spawn(Sync)? \S+ ENOENT|: (command )?not found$",
        "It starts a program that the sandbox lacks. Install that, or show its folder with --mount.",
    ),
];

/// `said` is the end of its standard error.
pub fn remedy(events: &[Event], said: &str) -> String {
    static PATTERNS: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new(SIGNS.map(|(pattern, _)| pattern)).expect("valid"));
    let of_event = |event: &Event| match &event.effect {
        Effect::Limit { limit: Limit::Fuel, .. } => Some("Raise --fuel.".into()),
        Effect::Limit { limit: Limit::Memory, .. } => Some("Raise --memory.".into()),
        Effect::Request { receiver: Receiver::StandIn, url, .. } => download(url).map(|url| {
            format!(
                "It downloads {url} when it starts, and has no network. Install the server, let it \
                 finish that, and audit that copy."
            )
        }),
        _ => None,
    };
    events.iter().rev().find_map(of_event).unwrap_or_else(|| {
        PATTERNS.matches(said).iter().next().map_or(UNKNOWN, |index| SIGNS[index].1).into()
    })
}

fn download(url: &str) -> Option<&str> {
    let url = url.split(['?', '#']).next()?;
    let is_it =
        |mark: &&str| if mark.ends_with('/') { url.contains(mark) } else { url.ends_with(mark) };
    (url.len() <= MAX_URL_BYTES && DOWNLOADS.iter().any(is_it)).then_some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_has_its_own_remedy() {
        for (said, expected) in [
            ("Error: this server requires Node.js 22 or later", "another version of its runtime"),
            ("Error [ERR_UNKNOWN_BUILTIN_MODULE]: node:sqlite", "another version of its runtime"),
            ("ModuleNotFoundError: No module named 'a'", "cannot load one of its modules"),
            ("ImportError: cannot import name 'A' from 'b'", "one of its dependencies has"),
            ("ModuleNotFoundError: No module named 'a.b'", "one of its dependencies has"),
            ("liba.so.0: cannot open shared object file", "the system library"),
            ("run.sh: 3: convert: not found\n", "a program that the sandbox lacks"),
            ("Error: it needs a token\nNode.js v20.1.0", "Check that the command"),
        ] {
            assert!(remedy(&[], said).contains(expected), "{said}");
        }
        let after = |url: &str| {
            let (method, url, body) = ("GET".into(), url.into(), String::new());
            let request = Effect::Request {
                receiver: Receiver::StandIn,
                method,
                url,
                headers: Vec::new(),
                body,
            };
            remedy(&[request.ok()], "")
        };
        assert!(
            after("https://a.example/b.tar.gz?key=c")
                .starts_with("It downloads https://a.example/b.tar.gz when")
        );
        assert_eq!(after("https://a.example/v1/me"), UNKNOWN);
    }
}
