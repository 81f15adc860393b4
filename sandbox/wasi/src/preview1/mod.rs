//! Wraps a preview 1 module as a component, so that one observed implementation serves both.

mod isolate;
mod wrapper;

use std::collections::HashSet;

use anyhow::{Context, bail, ensure};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as PREVIEW1,
    WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as COMMAND_ADAPTER,
    WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as REACTOR_ADAPTER,
};
use wasm_encoder::{
    CodeSection, EntityType, ExportKind, ExportSection, Function, FunctionSection, ImportSection,
    Module, NameMap, NameSection, RawSection, TypeSection,
};
use wasmparser::{FuncType, Parser, Payload, TypeRef, ValType};
use wasmtime::WasmBacktrace;
use wit_component::ComponentEncoder;

/// The module from which a rewritten program imports what preview 1 does not have.
const STUBS: &str = "unknown-imports";
/// A stub only traps. Its function's name, which starts with this, tells which one it was.
const STUB_PREFIX: &str = "unknown import ";

struct Stub {
    import: String,
    signature: FuncType,
}

/// What a module exports, and imports beside WASI.
pub enum Role<'a> {
    /// Only `_start`.
    Program,
    Library {
        /// Each function that is kept, with its name in the component.
        exports: &'a [(&'a str, String)],
        /// The name that an import has in the component, if the host provides it.
        import: &'a dyn Fn(&str, &str) -> Option<String>,
        /// Adds the WIT types of both to the module.
        declare: &'a dyn Fn(&mut Vec<u8>) -> anyhow::Result<()>,
    },
}

pub fn adapt(program: &[u8]) -> anyhow::Result<(Vec<u8>, Vec<String>)> {
    wrap(program, &Role::Program)
        .context("this module is not a valid WASI preview 1 program; rebuild it for wasip1")
}

/// Returns the component, and the imports that were replaced by traps.
pub fn wrap(module: &[u8], role: &Role) -> anyhow::Result<(Vec<u8>, Vec<String>)> {
    let (module, stubs) = redirect_unknown_imports(module, role)?;
    let (module, adapter) = match role {
        Role::Program => {
            (isolate::rewrite(&module, &[("_start", "_start".into())])?, COMMAND_ADAPTER)
        }
        Role::Library { exports, declare, .. } => {
            let mut module = isolate::rewrite(&module, exports)?;
            declare(&mut module)?;
            (module, REACTOR_ADAPTER)
        }
    };
    let mut encoder = ComponentEncoder::default().module(&module)?.adapter(PREVIEW1, adapter)?;
    if !stubs.is_empty() {
        encoder = encoder.adapter(STUBS, &stub_module(&stubs)?)?;
    }
    Ok((encoder.encode()?, stubs.into_iter().map(|stub| stub.import).collect()))
}

/// The import whose stub raised this trap.
pub fn stub_called(trap: &wasmtime::Error) -> Option<&str> {
    let frame = trap.downcast_ref::<WasmBacktrace>()?.frames().first()?;
    frame.func_name()?.strip_prefix(STUB_PREFIX)
}

fn redirect_unknown_imports(module: &[u8], role: &Role) -> anyhow::Result<(Vec<u8>, Vec<Stub>)> {
    let provided = adapter_exports()?;
    let mut rewritten = Module::new();
    let mut signatures: Vec<FuncType> = Vec::new();
    let mut stubs = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        if let Payload::TypeSection(types) = &payload {
            signatures = (types.clone().into_iter_err_on_gc_types().collect::<Result<_, _>>())
                .context("this module uses Wasm GC, which is not supported; rebuild it without")?;
        }
        if let Payload::ImportSection(imports) = payload {
            let mut section = ImportSection::new();
            for import in imports.into_imports() {
                let import = import?;
                let full_name = format!("{}.{}", import.module, import.name);
                let full_name = full_name.escape_debug().to_string();
                let TypeRef::Func(index) = import.ty else {
                    bail!(
                        "this module imports `{full_name}`, which is not a function; rebuild it \
                         for plain wasip1, without threads or dynamic linking"
                    );
                };
                let signature = signatures.get(index as usize).cloned();
                let signature = signature.context("an import has no type; the file is damaged")?;
                // The component encoder panics on any other.
                let is_number = |kind: &ValType| !matches!(kind, ValType::V128 | ValType::Ref(_));
                ensure!(
                    signature.params().iter().chain(signature.results()).all(is_number),
                    "this module imports `{full_name}`, which takes or gives more than numbers; \
                     rebuild it for plain wasip1"
                );
                let entity = EntityType::Function(index);
                if import.module == PREVIEW1 && provided.contains(import.name) {
                    section.import(PREVIEW1, import.name, entity);
                    continue;
                }
                if let Role::Library { import: name_of, .. } = role
                    && let Some(name) = name_of(import.module, import.name)
                {
                    section.import(import.module, &name, entity);
                    continue;
                }
                section.import(STUBS, &stub_name(stubs.len()), entity);
                stubs.push(Stub { import: full_name, signature });
            }
            rewritten.section(&section);
        } else if let Some((id, range)) = payload.as_section() {
            let data = module.get(range).context("the file is cut short")?;
            rewritten.section(&RawSection { id, data });
        }
    }
    Ok((rewritten.finish(), stubs))
}

fn adapter_exports() -> anyhow::Result<HashSet<&'static str>> {
    for payload in Parser::new(0).parse_all(COMMAND_ADAPTER) {
        if let Payload::ExportSection(exports) = payload? {
            return exports.into_iter().map(|export| Ok(export?.name)).collect();
        }
    }
    bail!("the preview 1 adapter has no exports")
}

fn stub_name(index: usize) -> String {
    format!("stub{index}")
}

fn stub_module(stubs: &[Stub]) -> anyhow::Result<Vec<u8>> {
    let mut types = TypeSection::new();
    let mut functions = FunctionSection::new();
    let mut exports = ExportSection::new();
    let mut code = CodeSection::new();
    let mut function_names = NameMap::new();
    for (index, stub) in (0..).zip(stubs) {
        types.ty().func_type(&stub.signature.clone().try_into()?);
        functions.function(index);
        exports.export(&stub_name(index as usize), ExportKind::Func, index);
        let mut body = Function::new([]);
        body.instructions().unreachable().end();
        code.function(&body);
        function_names.append(index, &format!("{STUB_PREFIX}{}", stub.import));
    }
    let mut names = NameSection::new();
    names.functions(&function_names);
    let mut module = Module::new();
    module.section(&types).section(&functions).section(&exports).section(&code).section(&names);
    Ok(module.finish())
}
