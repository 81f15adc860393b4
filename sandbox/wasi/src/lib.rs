//! Runs Wasm programs in wasmtime, inside this process, with a decoy world as their root.
//!
//! A guest never holds a socket or a path of the host: its file system, network and stores are
//! implemented here, which is also where they are observed.

mod binary;
mod extism;
mod files;
mod forms;
#[doc(hidden)]
pub mod fuzz;
mod guest;
mod imports;
mod meter;
mod net;
mod p3;
mod pipe;
mod preview1;
mod run;
mod services;

use std::{path::Path, sync::Arc};

use anyhow::Context;
use async_trait::async_trait;
use mcp_assay_sandbox::{Engine, EngineInfo, Limits, Program, Started, World};
use wasmtime::ModuleVersionStrategy;

use crate::{
    binary::Binary,
    forms::Entry,
    run::{Run, WasiProcess},
};
pub use crate::{binary::Form, extism::asks_for_tokens};

/// A deliberately flawed server, built from `guest-plugins/demo`.
pub const DEMO: &[u8] = include_bytes!("../demo.wasm");
/// The folder that [`DEMO`] serves.
pub const DEMO_FOLDER: &str = "/srv/notes";

/// Limits that are ample for the honest work of [`DEMO`], and end its runaway calls at once.
pub fn demo_limits() -> Limits {
    Limits { fuel: 30_000_000, memory_bytes: 16 << 20, ..Limits::default() }
}

/// One compiled Wasm file, which can be started any number of times.
pub struct WasiEngine {
    form: Form,
    entry: Entry,
    unknown_imports: Vec<String>,
}

impl WasiEngine {
    /// Compiles a component or a module. This blocks, for a large file that is not in
    /// the cache for many seconds. An error does not name the file.
    pub fn load(bytes: &[u8], cache_dir: Option<&Path>) -> anyhow::Result<Self> {
        let binary = Binary::read(bytes)?;
        let component = mcp_assay_compile::component(&binary.component, cache_dir)
            .context("wasmtime cannot compile it; rebuild it for WASI 0.2, 0.3 or preview 1")?;
        let (linked, mut unknown_imports) = imports::link(&component)?;
        unknown_imports.extend(binary.unknown_imports);
        let (entry, form) = Entry::new(binary.form, linked, &binary.docs)?;
        Ok(Self { form, entry, unknown_imports })
    }

    pub fn form(&self) -> Form {
        self.form
    }

    /// What the file imports and this engine lacks. Calling one of these ends the program.
    pub fn unknown_imports(&self) -> &[String] {
        &self.unknown_imports
    }
}

#[async_trait]
impl Engine for WasiEngine {
    fn describe(&self) -> EngineInfo {
        let mut blind_spots = self.entry.blind_spots();
        if !self.unknown_imports.is_empty() {
            blind_spots.push(format!(
                "Code that calls an import which the sandbox does not provide: {}.",
                self.unknown_imports.join(", ")
            ));
        }
        EngineInfo {
            kind: "wasmtime",
            version: Some(ModuleVersionStrategy::WasmtimeVersion.as_str().to_owned()),
            blind_spots,
            ..EngineInfo::default()
        }
    }

    async fn start(
        &self,
        program: &Program,
        world: &Arc<World>,
        limits: &Limits,
    ) -> anyhow::Result<Started> {
        let (run, stderr) = Run::new(program, world, limits)?;
        let (channel, handler) = self.entry.start(&run);
        Ok(Started { channel, stderr, process: Arc::new(WasiProcess { run, handler }) })
    }
}
