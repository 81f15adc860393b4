//! Tells what kind of program a Wasm file is, before the cost of compiling it.

use std::{borrow::Cow, fmt};

use anyhow::{Context, bail};
use serde_json::Value;
use wasmparser::{Parser, Payload};

use crate::{extism, p3, preview1};

/// The ways in which a server is published as Wasm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// A `wasi:cli/command` component.
    Command,
    /// A core module with `_start`.
    Preview1,
    /// A component that exports `wasi:http/incoming-handler` or `wasi:http/handler`.
    Http,
    /// A component whose exported functions are its tools.
    Exports,
    /// A component that exports `list-tools` and `call-tool`, or their like for resources or prompts.
    Methods,
    /// A core module that imports Extism's functions.
    Extism,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Command => "wasi:cli component",
            Self::Preview1 => "WASI preview 1 module",
            Self::Http => "wasi:http component",
            Self::Exports => "component with plain exports",
            Self::Methods => "component that lists and calls its tools",
            Self::Extism => "hyper-mcp plugin",
        })
    }
}

/// What a file must be, for the end of an error message.
pub const EXPECTED: &str = "Give a server built as a command or an HTTP component for WASI 0.2 \
    or 0.3, as a preview 1 module with `_start`, as a hyper-mcp plugin, or as a component whose \
    exported functions take and return plain values";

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
            let (form, mut component) = (form_of(&outline.exports)?, Cow::from(bytes));
            for name in outline.imports.iter().chain(&outline.exports) {
                if let Some(mark) = p3::candidate_mark(name) {
                    component.to_mut()[name.as_ptr().addr() - bytes.as_ptr().addr() + mark] = b'+';
                }
            }
            for flag in p3::wakeup::flags(bytes) {
                component.to_mut()[flag] = 1;
            }
            return Ok(Self { form, component, unknown_imports: Vec::new(), docs: outline.docs });
        }
        if outline.imports.iter().any(|module| extism::provides(module)) {
            let (component, unknown_imports) = extism::adapt(bytes, &outline.exports)?;
            let component = component.into();
            return Ok(Self { form: Form::Extism, component, unknown_imports, docs: Value::Null });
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
    let has =
        |interface| exports.iter().any(|name| served(name).is_some_and(|it| it.0 == interface));
    if has("wasi:http/incoming-handler") || has("wasi:http/handler") {
        return Ok(Form::Http);
    }
    if has("wasi:cli/run") {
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

/// The interface in `name` with `0.2` or `0.3`, if its version is one that we serve. One host
/// serves all releases of each.
pub fn served(name: &str) -> Option<(&str, &str)> {
    let name = p3::candidate_mark(name).map_or(name, |mark| &name[..mark]);
    let (interface, version) = name.split('+').next()?.split_once('@')?;
    let (series, patch) = version.rsplit_once('.')?;
    (matches!(series, "0.2" | "0.3") && patch.parse::<u32>().is_ok()).then_some((interface, series))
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
    /// For a core module, the modules that it imports from.
    imports: Vec<&'a str>,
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
                Payload::ImportSection(imports) if depth == 1 => {
                    for import in imports.into_imports() {
                        outline.imports.push(import?.module);
                    }
                }
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        outline.imports.push(import?.name.name);
                    }
                }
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
