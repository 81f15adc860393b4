//! Turns the options into a plan: an engine, a world, a package.

mod grants;
mod package;
mod sandboxed;
mod secrets;
pub mod snapshot;
mod wasm;

use std::{slice, sync::Arc};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcp_assay_analysis::OpenApi;
use mcp_assay_audit::{Access, ApiSources, Plan, Route, Settings, Setup};
use mcp_assay_client::HttpTarget;
use mcp_assay_package::Source;
use mcp_assay_sandbox::Secret;
use mcp_assay_types::Omission;
use tempfile::TempDir;
use tokio::time::{Instant, timeout_at};

use self::package::OpenPackage;
use crate::{
    AuditOptions, Sandbox, Subject,
    examples::{self, Examples},
    scrubbing::words::masked,
};

/// What the kind of subject decides.
#[derive(Default)]
struct Prepared {
    route: Option<Route>,
    source: Option<Source>,
    secrets: Vec<Secret>,
    setup: Setup,
    /// The folder of the demo, or of what a policy grants.
    scratch: Option<TempDir>,
}

/// The folder, if there is one, must outlive the audit.
pub async fn prepare(options: &AuditOptions) -> Result<(Plan, Option<TempDir>)> {
    let began = Instant::now();
    let (mut options, bundle) = unpack(options).await?;
    // Progress, errors and notices may all quote the command.
    let mask = secrets::mask(&options);
    let hide = mask.clone();
    let progress = options.progress.clone();
    options.progress = Arc::new(move |line| progress(&hide.apply(line)));
    let planned = timeout_at(began + options.max_time, plan(&options, bundle, began)).await.ok();
    let (mut plan, scratch) = planned
        .context("the server was not ready to start when time ran out; raise --max-time")?
        .map_err(|error| {
            let message = format!("{error:#}");
            Some(mask.apply(&message)).filter(|it| *it != message).map_or(error, |it| anyhow!(it))
        })?;
    let Setup { target, notices, gaps, .. } = &mut plan.setup;
    let reasons = gaps.iter_mut().map(|gap| &mut gap.omission.reason);
    for text in reasons.chain(notices).chain(&mut target.pinned_command) {
        *text = mask.apply(text);
    }
    plan.setup.gaps.extend(options.gaps.iter().cloned());
    Ok((plan, scratch))
}

/// A bundle as the user named it, and its digest.
type Bundle = (Vec<String>, String);

/// The options for the command in a bundle. Those for any other subject stay as they are.
async fn unpack(options: &AuditOptions) -> Result<(AuditOptions, Option<Bundle>)> {
    let options = options.clone();
    let Subject::Bundle { path, settings } = options.subject.clone() else {
        return Ok((options, None));
    };
    let shown = path.display().to_string();
    let unpack = move || crate::installed::bundle::options(&options, &path, &settings);
    let unpacked = tokio::task::spawn_blocking(unpack).await?;
    let (options, digest) = unpacked.with_context(|| format!("cannot audit {shown}"))?;
    Ok((options, Some((vec![shown], digest))))
}

async fn plan(
    options: &AuditOptions,
    bundle: Option<Bundle>,
    began: Instant,
) -> Result<(Plan, Option<TempDir>)> {
    ensure!(
        options.policy.is_none() || matches!(options.subject, Subject::Wasm { .. }),
        "--policy is for a Wasm server, whose runtime enforces it; leave it out"
    );
    let mut examples =
        options.examples.as_deref().map(Examples::read).transpose()?.unwrap_or_default();
    let files = options.openapi.iter().map(|path| OpenApi::read(path)).collect::<Result<_>>()?;
    let mut prepared = match &options.subject {
        Subject::Command(command) => sandboxed::native(options, command).await?,
        Subject::Wasm { path, args } => wasm::plan(options, path, args).await?,
        Subject::Bundle { .. } => bail!("a bundle holds another bundle; audit that one"),
        Subject::Demo => sandboxed::demo(options).await?,
        Subject::Url(url) => remote(options, url)?,
        Subject::Files(path) => {
            let mut prepared = Prepared {
                source: Some(Source::Path(options.cwd.join(path))),
                ..Prepared::default()
            };
            prepared.name("files", vec![path.display().to_string()]);
            prepared.setup.sandbox.kind = "none".into();
            prepared
        }
    };
    if let Some(Route::Sandboxed(sandboxed)) = &mut prepared.route {
        examples.adapt_to(&sandboxed.world)?;
        prepared.setup.backend = examples.backend.iter().map(examples::for_report).collect();
        sandboxed.world.canned = examples.backend;
    }
    let Prepared { route, source, secrets: mut watched, mut setup, scratch } = prepared;
    let dependency_dirs = match &source {
        Some(Source::Installed(it)) => {
            [&it.dependency_dirs[..], slice::from_ref(&it.root)].concat()
        }
        _ => Vec::new(),
    };
    let root = match &source {
        Some(Source::Installed(installed)) => installed.root.clone(),
        _ => Default::default(),
    };
    let mut package = package::open(source, options, &mut setup).await?;
    if let Some((given, digest)) = bundle {
        (setup.target.given, setup.target.digest, setup.target.root) = (given, Some(digest), None);
    }
    if let Some(route) = &route {
        let argv =
            if let Route::Sandboxed(it) = route { it.program.argv.clone() } else { Vec::new() };
        let options = options.clone();
        let pin = move || {
            let files = package.as_ref().map(|package| (&package.0, &*root));
            setup.snapshot = Some(snapshot::take(&options, &setup, files, &argv));
            (setup, package)
        };
        (setup, package) = tokio::task::spawn_blocking(pin).await?;
    }
    watched.extend(secrets::known(options));

    let subject = match route {
        Some(route) => mcp_assay_audit::Subject::Server(Arc::new(Access {
            route,
            era: options.protocol,
            binds_to_one_era: package.as_ref().is_some_and(OpenPackage::binds_to_one_era),
            timeout: options.timeout,
        })),
        None => mcp_assay_audit::Subject::Static(
            package
                .as_ref()
                .and_then(|package| package.0.saved_surface())
                .unwrap_or_default()
                .into(),
        ),
    };
    setup.notices.extend(options.notices.iter().cloned());
    if options.dry_run {
        setup
            .not_checked
            .push(Omission::new("dry-run", "This is a dry run, so no tool was called."));
    }
    // With a real secret, an unconfined server can change the user's real accounts.
    let has_real_secret = options.secret_env.iter().any(|(_, value)| value.is_some());
    let settings = Settings {
        seed: options.seed,
        dry_run: options.dry_run,
        active: options.active || setup.sandbox.kind == "unconfined" && !has_real_secret,
        budget: options.budget,
        chains: options.chains,
        examples: examples.tools,
        answers: examples.answers,
        tools: options.tools.clone(),
        tools_only_narrow: options.tools_only_narrow,
    };
    let plan = Plan {
        subject,
        settings,
        began,
        deadline: began + options.max_time,
        secrets: watched,
        package: package.map(|package| Arc::new(package) as _),
        apis: ApiSources { files, dependency_dirs },
        model: options.model.clone(),
        checkpoint: None,
        record: options.record.clone(),
        keeps_learned: options.save_examples.is_some(),
        progress: options.progress.clone(),
        setup,
    };
    Ok((plan, scratch))
}

impl Prepared {
    fn name(&mut self, kind: &str, given: Vec<String>) {
        (self.setup.target.kind, self.setup.target.given) = (kind.into(), masked(&given));
    }
}

fn remote(options: &AuditOptions, url: &str) -> Result<Prepared> {
    for (flag, is_given) in [
        ("--sandbox", options.sandbox != Sandbox::Auto),
        ("--http-path", options.http_path.is_some()),
        ("--image", options.image.is_some()),
        ("--workdir", options.workdir.is_some()),
        ("--mount", !options.mounts.is_empty()),
        ("--env-plain", !options.plain_env.is_empty()),
        ("--openapi", !options.openapi.is_empty()),
        ("--allow-net", !options.allow_net.is_empty()),
    ] {
        ensure!(
            !is_given,
            "{flag} has no effect on a --url target, which is already running; leave it out"
        );
    }
    let target = HttpTarget::new(url, &options.headers).map_err(|why| anyhow!(why))?;
    let target = HttpTarget { oauth: options.oauth.clone(), ..target };
    let mut prepared =
        Prepared { route: Some(Route::Remote(Box::new(target))), ..Prepared::default() };
    prepared.name("url", vec![url.into()]);
    prepared.setup.sandbox.kind = "none".into();
    prepared.setup.not_checked.push(Omission::new(
        "not-observed",
        "A running server has no decoys, and its files, programs and connections cannot be seen. \
         For a full audit, give the command that starts it.",
    ));
    Ok(prepared)
}
