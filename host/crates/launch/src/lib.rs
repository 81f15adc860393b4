//! Turns a command from a README into something that a sandbox can start.
//!
//! Nothing of the server's runs on the host: runtimes and projects are found by reading files, and
//! packages are fetched inside the sandbox. No other crate parses a launcher's command line.

mod arguments;
mod command;
mod digest;
mod docker;
mod fetch;
mod fetched;
mod flags;
#[doc(hidden)]
pub mod fuzz;
mod layout;
mod local;
mod mount;
mod npm;
mod paths;
mod proxy;
mod pypi;
mod reach;
mod shell;
mod wasmtime;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
pub use command::{unwrapped, without_cmd};
pub use digest::is_output;
pub use docker::{ImageTarget, image_target};
pub use fetch::settings::chooses_packages;
pub use fetched::{Fetched, fetched_by, without_versions};
pub use local::wrapper::{is_wrapper, last_started_by};
use mcp_assay_sandbox::{Engine, Event, Persona, Program, Secret, WorldSpec};
pub use mount::MountArg;
pub use paths::{holds_home, is_on_network};
pub use proxy::{Proxy, proxy_of};
pub use wasmtime::{WasmCommand, wasm_command};

use crate::{fetch::Fetcher, layout::Layout};

/// A script that calls another more often than this is going in circles.
const MAX_SCRIPT_DEPTH: usize = 8;

/// Is told of each slow step.
pub type Progress<'a> = &'a (dyn Fn(&str) + Send + Sync);

/// What the user asked to start.
#[derive(Clone, Debug, Default)]
pub struct LaunchOptions {
    pub command: Vec<String>,
    /// What relative paths start from.
    pub cwd: PathBuf,
    /// The folder in a copy of which the server starts.
    pub workdir: Option<PathBuf>,
    pub mounts: Vec<MountArg>,
    /// Whether the first word is a Wasm file that the engine has loaded already.
    pub wasm: bool,
    /// Set when a file of this folder wrote the command, which then gets no path outside it.
    pub confine_to: Option<PathBuf>,
    /// The server's other variables, which its launcher would see too. `None` is a withheld value.
    pub env: Vec<(String, Option<String>)>,
    pub persona: Persona,
}

/// A program, and the world that it needs.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub program: Program,
    pub world: WorldSpec,
    pub package: Option<PackageInfo>,
    /// Changes with the code, if that is not a published archive or an image.
    pub digest: Option<String>,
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
    request: &LaunchOptions,
    engine: &dyn Engine,
    progress: Progress<'_>,
) -> Result<Launch> {
    ensure!(!request.command.is_empty(), "the command is empty; give one that starts the server");
    let info = engine.describe();
    let mut layout = Layout::new(request, &info)?;
    let argv = if request.wasm {
        let args = arguments::grant(&mut layout, &request.command[1..])?;
        [&request.command[..1], &args].concat()
    } else if let Some(target) = image_target(&request.command)? {
        target.lay_out(&mut layout)?
    } else {
        start(&mut layout, Fetcher { engine, progress }, &request.command).await?
    };
    let code = std::mem::take(&mut layout.code);
    let mut launch = layout.finish(argv);
    launch.notices.extend(arguments::unseen_files(request, &launch.world));
    if let Some(package) = launch.package.as_mut().filter(|_| code.is_wrapped) {
        package.digest = None;
    }
    if request.wasm || launch.package.as_ref().is_some_and(|package| package.digest.is_some()) {
        return Ok(launch);
    }
    let add_digest = move || {
        launch.digest = digest::of_launch(&launch, &code, info.image_digest.as_deref());
        launch
    };
    Ok(tokio::task::spawn_blocking(add_digest).await?)
}

async fn start(layout: &mut Layout, fetcher: Fetcher<'_>, words: &[String]) -> Result<Vec<String>> {
    let mut words = words.to_vec();
    for _ in 0..MAX_SCRIPT_DEPTH {
        let mut command = command::unwrap(&words)?;
        if shell::launcher(&command).is_none() && layout.needs_shell_for(&command.steps) {
            command = command::unwrap_to_shell(&words)?;
        }
        layout.adopt(&command)?;
        words = command.words;
        if let Some(run) = npm::parse(&words)? {
            return npm::start(layout, fetcher, &words, run).await;
        } else if let Some(run) = pypi::parse(&words)? {
            layout.ensure_users_own("fetch a package")?;
            return pypi::start(layout, fetcher, &words, run).await;
        }
        if let Some(command) = local::wrapper::launcher_in(layout, &words)? {
            layout.adopt(&command)?;
            words = command.words;
            continue;
        }
        match npm::script_line(layout, &words)? {
            Some(line) => words = line,
            None => return local::start(layout, &words),
        }
    }
    bail!("the scripts in package.json call each other without end")
}
