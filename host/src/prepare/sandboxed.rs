//! Plans for servers that we start ourselves.

use std::{borrow::Cow, sync::Arc};

use anyhow::{Context, Result, ensure};
use mcp_assay_audit::{OWN_PASSWORD, PASSWORD, Route, Sandboxed, WITHHELD};
use mcp_assay_launch::{Launch, LaunchOptions};
use mcp_assay_package::{Installed, Source};
use mcp_assay_sandbox::{
    Confinement, Engine, HAS_LINKS, Limits, Program, Share, ShareMode, Substitutes, WorldSpec,
};
use mcp_assay_types::{Footprint, MountSummary, Omission, PathKind, UsedPath};
use mcp_assay_wasi::{DEMO, DEMO_FOLDER, WasiEngine};
use tokio::task::spawn_blocking;

use super::{Prepared, secrets::secret};
use crate::{AuditOptions, Sandbox};

const NO_LINKS: &str = "On Windows the server's folders hold no symbolic links, so escapes through one were not tried.";

pub async fn native(options: &AuditOptions, command: &[String]) -> Result<Prepared> {
    ensure!(!command.is_empty(), "the command is empty; give the one that starts the server");
    let docker_run = mcp_assay_launch::image_target(command)?;
    let image =
        options.image.as_deref().or(docker_run.as_ref().map(|target| target.image.as_str()));
    if image.is_some() {
        (options.progress)("Getting the image");
    }
    let innermost = mcp_assay_launch::last_started_by(command, &options.cwd);
    let engine = mcp_assay_native::select_for(options.sandbox, image, &innermost).await?;
    let mut launch = launch(options, command.to_vec(), engine.as_ref(), false).await?;
    if options.sandbox == Sandbox::Unconfined {
        launch.world.confinement = Confinement::Unconfined;
    }

    let mut prepared = Prepared::default();
    prepared.name("command", command.to_vec());
    prepared.setup.target.digest = launch.digest.take();
    if let Some(package) = launch.package.take() {
        prepared.setup.target.pinned_command = package.pinned_command;
        prepared.source = Some(Source::Installed(Installed {
            root: package.root,
            entry: package.entry,
            name: package.name,
            version: package.version,
            ecosystem: package.ecosystem,
            digest: package.digest,
            dependency_dirs: package.dependency_dirs,
        }));
    }
    prepared.confine(options, engine, launch, Limits::default()).await
}

pub async fn demo(options: &AuditOptions) -> Result<Prepared> {
    let (engine, bytes) = compile(DEMO.into()).await?;
    let folder = tempfile::Builder::new()
        .prefix("mcp-assay-demo-")
        .tempdir()
        .context("cannot make a scratch folder; check TMPDIR")?;
    let share = Share {
        host: folder.path().into(),
        guest: DEMO_FOLDER.into(),
        mode: ShareMode::Copy,
        granted: true,
    };
    let launch = Launch {
        program: Program { argv: vec!["demo".into()] },
        world: WorldSpec {
            shares: vec![share],
            persona: options.persona(),
            ..WorldSpec::default()
        },
        ..Launch::default()
    };
    let source = Some(Source::Wasm { name: "demo.wasm".into(), bytes });
    let mut prepared = Prepared { source, scratch: Some(folder), ..Prepared::default() };
    prepared.name("wasm", vec!["demo".into()]);
    prepared.confine(options, engine, launch, mcp_assay_wasi::demo_limits()).await
}

pub async fn compile(bytes: Cow<'static, [u8]>) -> Result<(Arc<dyn Engine>, Vec<u8>)> {
    let load = move || {
        let engine = WasiEngine::load(&bytes, mcp_assay_files::cache_dir().as_deref())?;
        Ok((Arc::new(engine) as _, bytes.into_owned()))
    };
    spawn_blocking(load).await?
}

pub async fn launch(
    options: &AuditOptions,
    command: Vec<String>,
    engine: &dyn Engine,
    wasm: bool,
) -> Result<Launch> {
    let plain = options.plain_env.iter().map(|(name, value)| (name.clone(), Some(value.clone())));
    let request = LaunchOptions {
        env: plain.chain(options.secret_env.iter().cloned()).collect(),
        command,
        cwd: options.cwd.clone(),
        workdir: options.workdir.clone(),
        mounts: options.mounts.clone(),
        confine_to: options.confine_to.clone(),
        wasm,
        persona: options.persona(),
    };
    mcp_assay_launch::prepare(&request, engine, options.progress.as_ref()).await
}

/// The paths and variables that the server is given.
fn given(options: &AuditOptions, world: &WorldSpec) -> Footprint {
    let used = |path: String, guest: &String, kind| UsedPath {
        seen_at: Some(guest.clone()).filter(|guest| *guest != path),
        path,
        kind,
        written: false,
        unused: false,
    };
    let shares = world.shares.iter().map(|share| {
        let kind = if share.granted { PathKind::Data } else { PathKind::Code };
        used(share.host.display().to_string(), &share.guest, kind)
    });
    let outputs = world.outputs.iter().map(|path| used(path.clone(), path, PathKind::Data));
    let plain = options.plain_env.iter().map(|(name, _)| name);
    let mut footprint = Footprint::default();
    footprint.paths = shares.chain(outputs).collect();
    footprint.variables =
        plain.chain(world.secret_env.iter().map(|(name, _)| name)).cloned().collect();
    footprint
}

fn translate(header: &str, substitutes: &Substitutes) -> String {
    match header.split_once(':') {
        Some((name, value)) => format!("{name}:{}", substitutes.translate(value)),
        None => header.into(),
    }
}

impl Prepared {
    pub(super) async fn confine(
        mut self,
        options: &AuditOptions,
        engine: Arc<dyn Engine>,
        launch: Launch,
        defaults: Limits,
    ) -> Result<Self> {
        let Launch { mut program, mut world, install, install_secrets, notices, .. } = launch;
        world.secret_env.extend(options.secret_env.iter().cloned());
        world.allow_net.clone_from(&options.allow_net);
        let (plain, known) = (options.plain_env.clone(), options.withheld.clone());
        let swap = move || {
            let args = program.argv.get_mut(1..).unwrap_or_default();
            world.swap_secrets(args, &plain, &known).map(|made| (program, world, made))
        };
        let (program, world, substitutes) = spawn_blocking(swap).await??;

        let (info, setup) = (engine.describe(), &mut self.setup);
        let sandbox = &mut setup.sandbox;
        (sandbox.kind, sandbox.version) = (info.kind.into(), info.version);
        (sandbox.image, sandbox.image_digest) = (info.image, info.image_digest);
        sandbox.user = Some(world.persona.user());
        sandbox.allow_net =
            world.allow_net.iter().map(|(host, port)| format!("{host}:{port}")).collect();
        let summary = |share: &Share| MountSummary {
            path: share.guest.clone(),
            mode: if share.mode == ShareMode::ReadOnly { "read-only" } else { "copy" }.into(),
        };
        sandbox.mounts = world.shares.iter().map(summary).collect();
        setup.footprint = Some(given(options, &world));
        let blind_spots = info.blind_spots.into_iter().chain((!HAS_LINKS).then(|| NO_LINKS.into()));
        setup.not_checked.extend(blind_spots.map(|spot| Omission::new("not-observed", spot)));
        setup.notices = notices;
        if let Some(first) = substitutes.unsearched.first() {
            setup.notices.push(format!(
                "{} of the server's files, such as {first}, were too large or too many to search for \
                 your secrets, and it got them as they are. Show it fewer files.",
                substitutes.unsearched.len()
            ));
        }

        // A server that got a decoy for its token accepts only that.
        let headers: Vec<_> =
            options.headers.iter().map(|it| translate(it, &substitutes)).collect();
        let headers = mcp_assay_client::HttpTarget::new("http://localhost/", &headers)
            .map_err(anyhow::Error::msg)?
            .headers;
        let limits = Limits {
            fuel: options.fuel.unwrap_or(defaults.fuel),
            memory_bytes: options.memory.unwrap_or(defaults.memory_bytes),
            ..defaults
        };
        self.secrets = install_secrets;
        self.secrets
            .extend(substitutes.withheld.iter().map(|(name, value)| secret(name, WITHHELD, value)));
        self.secrets.extend(substitutes.passwords.iter().map(|(value, password)| {
            secret(
                &password.name,
                if password.proves_leak { OWN_PASSWORD } else { PASSWORD },
                value,
            )
        }));
        self.route = Some(Route::Sandboxed(Box::new(Sandboxed {
            engine,
            program,
            world,
            limits,
            headers,
            http_path: options.http_path.clone(),
            install,
        })));
        Ok(self)
    }
}
