//! Gives the preview 1 adapter a memory of its own.
//!
//! The adapter keeps its state in pages that it adds to the module's memory. Runtimes such as Go's
//! take all of that memory for theirs, and overwrite the state once their heap grows. So the module
//! is made to export a second memory, and each WASI call copies its data across.

use std::convert::Infallible;

use anyhow::Context;
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as PREVIEW1;
use wasm_encoder::{
    CodeSection, ExportKind, ExportSection, FunctionSection, MemorySection, MemoryType, Module,
    reencode::{self, Reencode, utils},
};
use wasmparser::{ExternalKind, Parser, Payload, TypeRef};

use super::wrapper::{self, Memories, Shape};

type Rewritten<T = ()> = Result<T, reencode::Error<Infallible>>;

/// `module` imports only functions. Of those that it exports, only `kept` stay, under new names.
pub fn rewrite(module: &[u8], kept: &[(&str, String)]) -> anyhow::Result<Vec<u8>> {
    let (mut wrapped, mut functions, mut memories, mut exported) = (Vec::new(), 0, 0, None);
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    if let (PREVIEW1, TypeRef::Func(ty)) = (import.module, import.ty)
                        && let Some(shape) = wrapper::shape_of(import.name)
                    {
                        wrapped.push(Wrapped { import: functions, ty, shape });
                    }
                    functions += 1;
                }
            }
            Payload::FunctionSection(section) => functions += section.count(),
            Payload::MemorySection(section) => memories = section.count(),
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if (export.name, export.kind) == ("memory", ExternalKind::Memory) {
                        exported = Some(export.index);
                    }
                }
            }
            _ => {}
        }
    }
    let memories = Memories { guest: exported.context("it exports no memory")?, adapter: memories };
    let mut rewritten = Module::new();
    let mut rewriter = Rewriter { wrapped, first_wrapper: functions, memories, kept };
    rewriter.parse_core_module(&mut rewritten, Parser::new(0), module)?;
    Ok(rewritten.finish())
}

/// An import that takes pointers.
struct Wrapped {
    import: u32,
    ty: u32,
    shape: Shape,
}

/// Appends the wrappers, so that no other function changes its index.
struct Rewriter<'a> {
    kept: &'a [(&'a str, String)],
    wrapped: Vec<Wrapped>,
    first_wrapper: u32,
    memories: Memories,
}

impl Reencode for Rewriter<'_> {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Rewritten<u32> {
        let position = self.wrapped.binary_search_by_key(&function, |wrapped| wrapped.import);
        Ok(position.map_or(function, |position| self.first_wrapper + position as u32))
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: wasmparser::FunctionSectionReader<'_>,
    ) -> Rewritten {
        utils::parse_function_section(self, functions, section)?;
        self.wrapped.iter().for_each(|wrapped| _ = functions.function(wrapped.ty));
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: wasmparser::CodeSectionReader<'_>,
    ) -> Rewritten {
        utils::parse_code_section(self, code, section)?;
        for (index, wrapped) in (self.first_wrapper..).zip(&self.wrapped) {
            code.function(&wrapper::write(wrapped.shape, wrapped.import, index, self.memories));
        }
        Ok(())
    }

    fn parse_memory_section(
        &mut self,
        memories: &mut MemorySection,
        section: wasmparser::MemorySectionReader<'_>,
    ) -> Rewritten {
        utils::parse_memory_section(self, memories, section)?;
        memories.memory(MemoryType {
            minimum: wrapper::PAGES,
            maximum: None,
            memory64: false,
            shared: false,
            page_size_log2: None,
        });
        Ok(())
    }

    fn parse_export(
        &mut self,
        exports: &mut ExportSection,
        export: wasmparser::Export<'_>,
    ) -> Rewritten {
        // Among the others may be an allocator, which the adapter would use for the wrong memory.
        if export.name == "memory" {
            exports.export("memory", ExportKind::Memory, self.memories.adapter);
        } else if let Some((_, name)) = self.kept.iter().find(|(old, _)| *old == export.name) {
            utils::parse_export(self, exports, wasmparser::Export { name, ..export })?;
        }
        Ok(())
    }

    /// Names and debugging data describe the code as it was.
    fn parse_custom_section(
        &mut self,
        _: &mut Module,
        _: wasmparser::CustomSectionReader<'_>,
    ) -> Rewritten {
        Ok(())
    }
}
