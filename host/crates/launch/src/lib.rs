//! Turns a command from a README into something that a sandbox can start.
//!
//! Nothing of the server's runs on the host: runtimes and projects are found by reading files, and
//! packages are fetched inside the sandbox.

mod arguments;
mod command;
mod docker;
mod flags;
mod layout;
mod local;
mod mount;
mod paths;

use std::path::PathBuf;

use anyhow::{Result, ensure};
pub use docker::{ImageTarget, image_target};
use mcp_assay_sandbox::{Engine, Event, Program, Secret, WorldSpec};
pub use mount::MountArg;

use crate::layout::Layout;

/// What the user asked to start.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub command: Vec<String>,
    /// What relative paths start from.
    pub cwd: PathBuf,
    /// The folder in a copy of which the server starts.
    pub workdir: Option<PathBuf>,
    pub mounts: Vec<MountArg>,
    /// Whether the first word is a Wasm file that the engine has loaded already.
    pub wasm: bool,
}

/// A program, and the world that it needs.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub program: Program,
    pub world: WorldSpec,
    pub package: Option<PackageInfo>,
    /// What the install scripts did.
    pub install: Vec<Event>,
    /// The secrets of the worlds that they ran in.
    pub install_secrets: Vec<Secret>,
    /// Where the launch differs from what the command would do by itself.
    pub notices: Vec<String>,
}

/// The server's own code on the host. What is `None` is left to its manifest.
#[derive(Clone, Debug, Default)]
pub struct PackageInfo {
    /// The package's folder, or the `site-packages` that holds it.
    pub root: PathBuf,
    /// The file that starts the server, relative to `root`.
    pub entry: Option<String>,
    pub name: Option<String>,
    pub version: Option<String>,
    /// `npm` or `PyPI`.
    pub ecosystem: Option<String>,
    pub digest: Option<String>,
    /// `node_modules` and `site-packages` folders.
    pub dependency_dirs: Vec<PathBuf>,
    /// The user's command, with the version that was fetched written into it.
    pub pinned_command: Option<String>,
}

/// Works out what the command needs, and fetches its packages with `engine`.
pub async fn prepare(
    request: &Request,
    engine: &dyn Engine,
    _progress: &(dyn Fn(&str) + Send + Sync),
) -> Result<Launch> {
    ensure!(!request.command.is_empty(), "the command is empty; give one that starts the server");
    let mut layout = Layout::new(request, &engine.describe())?;
    let argv = if request.wasm {
        let args = arguments::grant(&mut layout, &request.command[1..])?;
        [&request.command[..1], &args].concat()
    } else if let Some(target) = image_target(&request.command)? {
        target.lay_out(&mut layout)?
    } else {
        let command = command::unwrap(&request.command)?;
        layout.adopt(&command)?;
        local::start(&mut layout, &command.words)?
    };
    layout.finish(argv)
}
