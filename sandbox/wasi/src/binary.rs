//! Tells what kind of program a Wasm file is, before the cost of compiling it.

use std::{borrow::Cow, fmt};

use anyhow::{Context, bail};
use serde_json::Value;
use wasmparser::{Parser, Payload};

use crate::preview1;

/// The ways in which a server is published as Wasm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// A `wasi:cli/command` component.
    Command,
    /// A core module with `_start`.
    Preview1,
    /// A component that exports `wasi:http/incoming-handler`.
    Http,
    /// A component whose exported functions are its tools.
    Exports,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Command => "wasi:cli component",
            Self::Preview1 => "WASI preview 1 module",
            Self::Http => "wasi:http component",
            Self::Exports => "component with plain exports",
        })
    }
}

/// What a file must be, for the end of an error message.
pub const EXPECTED: &str = "Give a server built as a `wasi:cli/command` or `wasi:http/proxy` \
    component for WASI 0.2, as a preview 1 module with `_start`, or as a component whose exported \
    functions take and return plain values";

const DAMAGED: &str = "the WebAssembly file is damaged or cut short; build or download it again";

pub struct Binary<'a> {
    pub form: Form,
    pub component: Cow<'a, [u8]>,
    /// Those of a core module, which `component` no longer has.
    pub unknown_imports: Vec<String>,
    /// The WIT comments in the `package-docs` section, or null.
    pub docs: Value,
}

impl<'a> Binary<'a> {
    pub fn read(bytes: &'a [u8]) -> anyhow::Result<Self> {
        if !bytes.starts_with(b"\0asm") {
            bail!("this is not a WebAssembly binary: {}", what_else(bytes));
        }
        let outline = Outline::read(bytes).context(DAMAGED)?;
        if Parser::is_component(bytes) {
            let form = form_of(&outline.exports)?;
            let docs = outline.docs;
            return Ok(Self { form, component: bytes.into(), unknown_imports: Vec::new(), docs });
        }
        if !outline.exports.contains(&"_start") {
            bail!(
                "this core module has no `_start`, so it is a library and not a program (it \
                 exports {}). {EXPECTED}",
                list(&outline.exports)
            );
        }
        let (component, unknown_imports) = preview1::adapt(bytes)?;
        let component = component.into();
        Ok(Self { form: Form::Preview1, component, unknown_imports, docs: Value::Null })
    }
}

fn what_else(bytes: &[u8]) -> &'static str {
    match bytes.trim_ascii_start() {
        [] => "the file is empty",
        [b'(' | b';', ..] => "it looks like the text format; convert it with `wasm-tools parse`",
        [0x1f, 0x8b, ..] | [b'P', b'K', ..] => "it is an archive; unpack it first",
        [b'<', ..] => "it looks like a web page; download the raw file",
        text if text.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; fetch the file with `git lfs pull`"
        }
        _ => "give a compiled .wasm file, or put a native server's command after `--`",
    }
}

fn form_of(exports: &[&str]) -> anyhow::Result<Form> {
    let exports_stable = |interface: &str| {
        let versions = exports.iter().filter_map(|name| name.strip_prefix(interface));
        versions.into_iter().any(is_stable_version)
    };
    if exports_stable("wasi:http/incoming-handler@") {
        return Ok(Form::Http);
    }
    if exports_stable("wasi:cli/run@") {
        return Ok(Form::Command);
    }
    let is_entry = |name: &&&str| name.starts_with("wasi:cli/") || name.starts_with("wasi:http/");
    if let Some(name) = exports.iter().find(is_entry) {
        bail!("this component exports `{name}`, from an unsupported version of WASI. {EXPECTED}");
    }
    if exports.iter().any(|name| name.starts_with("mcp-assay:")) {
        bail!("this component is a plugin and not a server; load it with `--plugin`");
    }
    Ok(Form::Exports)
}

/// Whether `version` is a release of WASI 0.2, all of which one host can serve.
pub fn is_stable_version(version: &str) -> bool {
    version.strip_prefix("0.2.").is_some_and(|patch| patch.parse::<u32>().is_ok())
}

/// The first few names, for a message.
pub fn list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 8;
    let shown = names.iter().take(SHOWN).map(|name| format!("`{}`", name.as_ref().escape_debug()));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match names.len() {
        0 => "nothing".to_owned(),
        1..=SHOWN => shown,
        count => format!("{shown} and {} more", count - SHOWN),
    }
}

/// The outermost level of a module or component.
#[derive(Default)]
struct Outline<'a> {
    exports: Vec<&'a str>,
    docs: Value,
}

impl<'a> Outline<'a> {
    fn read(bytes: &'a [u8]) -> anyhow::Result<Self> {
        let mut outline = Self::default();
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ExportSection(exports) if depth == 1 => {
                    for export in exports {
                        outline.exports.push(export?.name);
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        outline.exports.push(export?.name.name);
                    }
                }
                Payload::CustomSection(section) if section.name() == "package-docs" => {
                    let json = section.data().get(1..).unwrap_or_default();
                    outline.docs = serde_json::from_slice(json).unwrap_or_default();
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}
