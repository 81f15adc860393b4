//! What a WebAssembly file imports.

use std::collections::BTreeSet;

use serde::Serialize;
use wasmparser::{Parser, Payload};

/// The `wasm` topic.
#[derive(Serialize)]
pub struct Imports {
    /// `module` or `component`.
    form: &'static str,
    /// `MODULE/FUNCTION` for a module, and the names of interfaces for a component.
    imports: BTreeSet<String>,
}

pub fn imports(bytes: &[u8]) -> wasmparser::Result<Imports> {
    let mut imports = BTreeSet::new();
    // Nested modules import from the component around them, not from the outside.
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ImportSection(section) if depth == 1 => {
                for import in section.into_imports() {
                    let import = import?;
                    imports.insert(format!("{}/{}", import.module, import.name));
                }
            }
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.insert(import?.name.name.to_owned());
                }
            }
            _ => {}
        }
    }
    Ok(Imports { form: if Parser::is_component(bytes) { "component" } else { "module" }, imports })
}
