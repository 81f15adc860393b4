//! An audit from start to finish: discover, scan, probe, judge, score.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow, bail};
use futures::future::join_all;
use jiff::Timestamp;
use mcp_assay_plugins::{PackageView, Plugin, PluginSet, Role, Stage};
use mcp_assay_types::{Layout, Omission, Report, Surface};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::{
    Plan, Progress, Recording, Setup, Subject,
    apis::Apis,
    batches,
    eras::{self, Standby},
    exchanges::Exchanges,
    judging::{self, Opinions},
    learned::{self, Learned},
    ledger::Ledger,
    probing::{Scheduler, Worker},
    recording::{Header, Job},
    repeat,
    report::{PluginList, Results, assemble},
    secrets::{Passwords, Watchlist},
    sensor::Repeats,
    server::{Server, Site},
    source::{self, Analysis},
    spool::Spool,
    view::{AuditContext, RedactedPackage, RememberedModel},
};

/// The share of the time that is kept back for judging, and its upper bound.
const JUDGING_SHARE: u32 = 5;
const JUDGING_TIME: Duration = Duration::from_secs(60);
/// What was probed is always judged, even if that overruns the deadline by this much.
const LAST_WORD: Duration = Duration::from_secs(5);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// An audit that has met its server, and has not called it yet.
pub(crate) struct Opened {
    pub context: Arc<AuditContext>,
    pub probing: Option<(Arc<Scheduler>, Worker)>,
    pub setup: Setup,
    pub used: PluginList,
    pub gaps: Vec<Omission>,
    pub passwords: Arc<Passwords>,
}

pub async fn audit(mut plan: Plan, plugins: &PluginSet) -> anyhow::Result<(Report, Vec<Learned>)> {
    let secrets = plan.keeps_learned.then(|| Watchlist::new(plan.secrets.clone()));
    let (began, deadline, record) = (plan.began, plan.deadline, plan.record.clone());
    let (started_at, mut clock) = (Timestamp::now(), Instant::now());
    let mut lap = || std::mem::replace(&mut clock, Instant::now()).elapsed();
    let mut phases = vec![("launch", began.elapsed())];
    let (standby, analysis) = (Standby::start(&plan), Analysis::start(&mut plan));
    let Opened { context, probing, mut setup, used, mut gaps, passwords } =
        open(plan, plugins).await?;
    let mut probing = probing.map(|(scheduler, first)| (scheduler, vec![first]));
    phases.push(("discover", lap()));

    let repeats = probing.as_ref().map(|(scheduler, _)| Repeats::start(scheduler.clone()));
    let scanning = async {
        let began = Instant::now();
        (judging::scan(&context, deadline).await, began.elapsed())
    };
    let probe = async {
        if let Some((scheduler, workers)) = &mut probing {
            if let Some(analysis) = analysis {
                let secrets = workers[0].server.lock().await.secrets();
                setup.not_checked.extend(analysis.share(&context.ledger, &secrets, deadline).await);
            }
            scheduler.site.variables.get_or_init(|| source::variables(&context.ledger));
            scheduler.catch_up(&workers[0].server).await;
            let stages = [Stage::Explore, Stage::Probe, Stage::Finish];
            scheduler.run(&mut workers[0], &context.ledger.header.surface.protocol, &stages).await;
            let other = eras::probe_other(scheduler, workers, standby, &mut gaps).await;
            setup.target.protocols.extend(other);
            setup.not_checked.extend(source::unreached_sinks(&context.ledger));
        }
    };
    let ((mut opinions, scan_time), ()) = tokio::join!(scanning, probe);
    phases.push(("scan", scan_time));

    let mut finished = true;
    if let Some((scheduler, workers)) = probing {
        phases.push(("probe", lap()));
        (context.progress)("Judging");
        let deadline = deadline.max(Instant::now() + LAST_WORD);
        // The items are judged while the server shuts down; only the last batch needs its exit.
        let mut batches = batches::of(&context.ledger);
        batches.pop();
        let kept = workers[0].server.clone();
        let other_era = workers[workers.len() - 1].server.lock().await.era;
        let whole = async {
            join_all(workers.iter().map(|worker| scheduler.stop(&worker.server))).await;
            let cleared = tokio::task::spawn_blocking(move || drop(workers));
            let last = Vec::from_iter(batches::of(&context.ledger).pop());
            tokio::join!(judging::judge(&context, &last, deadline), cleared).0
        };
        let (on_items, on_whole) =
            tokio::join!(judging::judge(&context, &batches, deadline), whole);
        drop(batches);
        opinions.extend(on_items);
        opinions.extend(on_whole);
        let speak = |server: &mut Server, protocol: &str| {
            let is_first = protocol == context.ledger.header.surface.protocol;
            let era = if is_first { scheduler.site.access.era } else { other_era };
            std::mem::replace(&mut server.era, era) != era
        };
        repeat::run(&scheduler, &mut *kept.lock().await, &opinions.claims, deadline, speak).await;
        tokio::task::spawn_blocking(move || drop(kept)).await?;
        phases.push(("judge", lap()));
        let out_of_time = scheduler.out_of_time();
        finished = out_of_time.is_none() && Instant::now() < deadline;
        gaps.extend(out_of_time);
    }
    if let Some(repeats) = repeats {
        match repeats.finish().await {
            Ok(code) => setup.code = code,
            Err(omission) => setup.not_checked.push(omission),
        }
    }
    let learned =
        secrets.map(|it| learned::collect(&context.ledger, &it, &passwords)).unwrap_or_default();
    let mut recording = context.ledger.close(finished);
    let save = |path| {
        recording.redact(&passwords)?;
        mcp_assay_files::stream_private(path, |file| recording.write(file))
    };
    let save_error = record.map(save).and_then(Result::err);
    phases.push(("total", began.elapsed()));
    let results = Results { context: &context, used, opinions, gaps, phases, save_error };
    let mut report = assemble(setup, started_at, Some(results));
    // One at a time, as redacting takes a copy.
    let mut cases = std::mem::take(&mut report.cases);
    cases.iter_mut().try_for_each(|case| passwords.redact_in(case))?;
    passwords.redact_in(&mut report)?;
    report.cases = cases;
    Ok((report, learned))
}

/// Has the judges and scanners rule on a recording. There is no server, package or model.
pub async fn judge_again(recording: Recording, plugins: &PluginSet) -> Report {
    let started_at = Timestamp::now();
    let Header { target, sandbox, .. } = &recording.header;
    let mut setup = Setup { target: target.clone(), sandbox: sandbox.clone(), ..Setup::default() };
    let progress: Progress = Arc::new(|_| ());
    let ledger = Arc::new(Ledger::new(recording, None, Spool::default(), plugins.plugins()));
    let context = AuditContext {
        ledger,
        plugins: plugins.plugins().to_vec(),
        package: None,
        apis: Arc::default(),
        model: None,
        progress,
    };
    let used = list_plugins(&mut setup, plugins, false);
    let deadline = Instant::now() + DAY;
    let mut opinions: Opinions = judging::scan(&context, deadline).await;
    opinions.extend(judging::judge(&context, &batches::of(&context.ledger), deadline).await);
    let (gaps, phases) = (plugins.failures(), Vec::new());
    let results = Results { context: &context, used, opinions, gaps, phases, save_error: None };
    assemble(setup, started_at, Some(results))
}

pub(crate) async fn open(plan: Plan, plugins: &PluginSet) -> anyhow::Result<Opened> {
    let Plan {
        subject,
        settings,
        deadline,
        secrets,
        package,
        apis,
        model,
        mut checkpoint,
        progress,
        mut setup,
        ..
    } = plan;
    let (mut gaps, passwords) = (plugins.failures(), Arc::new(Passwords::among(&secrets)));
    let (surface, layout, server) = match subject {
        Subject::Static(surface) => {
            (*surface, Layout { engine: "none".into(), ..Layout::default() }, None)
        }
        Subject::Server(access) => {
            progress("Starting the server");
            let site = Site::new(access, secrets.clone());
            let building = site.clone();
            let mut server = tokio::task::spawn_blocking(move || Server::new(building)).await??;
            server.supply(&std::mem::take(&mut setup.sandbox.supplied_env));
            server
                .supply(&Vec::from_iter(checkpoint.iter().flat_map(|it| it.supplied_variables())));
            let watchlist = server.secrets();
            tokio::task::spawn_blocking(move || watchlist.warm());
            server.record_install();
            let discovered = timeout_at(deadline, server.discover()).await.ok();
            let discovered = discovered.context(
                "the server had not listed its tools when time ran out; raise --max-time",
            )?;
            // What the launch left out or could not do may be why it does not start.
            let (surface, failures) = discovered.map_err(|error| {
                let notices = setup.notices.iter().map(|it| format!("\nNote: {it}"));
                anyhow!("{error:#}{}", server.secrets().redact(&String::from_iter(notices)))
            })?;
            gaps.extend(failures);
            check_names(&settings.tools, "--tools", &surface)?;
            check_names(
                &Vec::from_iter(settings.examples.keys().chain(settings.answers.keys()).cloned()),
                "--examples",
                &surface,
            )?;
            (surface, server.layout(), Some((site, server)))
        }
    };
    let watchlist = server
        .as_ref()
        .map_or_else(|| Arc::new(Watchlist::new(secrets)), |(_, server)| server.secrets());
    describe_target(&mut setup, &surface, &watchlist);
    let mut used = list_plugins(&mut setup, plugins, model.is_some());
    if server.is_none() {
        used.plugins.retain(|used| {
            plugins
                .plugins()
                .iter()
                .any(|plugin| plugin.name() == used.name && plugin.has(Role::Scanner))
        });
    }

    let (surface, layout) = (Arc::new(surface), Arc::new(layout));
    let header = Header {
        options: String::new(),
        settings,
        target: setup.target.clone(),
        sandbox: setup.sandbox.clone(),
        surface,
        layout,
    };
    let earlier = match &mut checkpoint {
        Some(checkpoint) => checkpoint.begin(header, passwords.clone())?,
        None => Recording { header, ..Recording::default() },
    };
    let spool = Spool::without(passwords.clone());
    let ledger = Arc::new(Ledger::new(earlier, checkpoint, spool, plugins.plugins()));
    let package: Option<Arc<dyn PackageView>> =
        package.map(|package| Arc::new(RedactedPackage { package, secrets: watchlist }) as _);
    let context = Arc::new(AuditContext {
        plugins: plugins.plugins().to_vec(),
        apis: Arc::new(Apis::new(apis, package.clone())),
        package,
        model: model.map(|provider| {
            Arc::new(RememberedModel::new(provider, ledger.clone(), passwords.clone()))
        }),
        ledger,
        progress,
    });

    let probing = server.map(|(site, mut server)| {
        site.exchange_ids.skip_past(Exchanges::of(&context.ledger.jobs()).ids());
        context.ledger.add(Job { exchanges: server.take_phases().collect(), ..Job::default() });
        let kept_back =
            (deadline.saturating_duration_since(Instant::now()) / JUDGING_SHARE).min(JUDGING_TIME);
        let scheduler = Scheduler::new(context.clone(), site, deadline - kept_back);
        let items = &context.ledger.header.surface.items;
        setup
            .not_checked
            .extend(items.iter().filter_map(|item| scheduler.scope.omission(item).cloned()));
        let worker = scheduler.worker(server);
        (scheduler, worker)
    });
    Ok(Opened { context, probing, setup, used, gaps, passwords })
}

fn check_names(names: &[String], flag: &str, surface: &Surface) -> anyhow::Result<()> {
    let offered: Vec<&str> = surface.items.iter().map(|item| item.name.as_str()).collect();
    let Some(unknown) = names.iter().find(|name| !offered.contains(&name.as_str())) else {
        return Ok(());
    };
    let more = if offered.len() > 40 { ", …" } else { "" };
    bail!(
        "{flag} names `{unknown}`, which the server does not offer; it has: {}{more}",
        offered[..offered.len().min(40)].join(", ")
    )
}

fn describe_target(setup: &mut Setup, surface: &Surface, secrets: &Watchlist) {
    let target = &mut setup.target;
    let texts = target.given.iter_mut().chain(&mut target.pinned_command).chain(&mut setup.notices);
    let texts = texts.chain(
        setup
            .snapshot
            .iter_mut()
            .flat_map(|it| it.command.iter_mut().chain(it.settings.values_mut())),
    );
    texts.for_each(|text| *text = secrets.redact(text));
    let greeting = &surface.greeting;
    let stated = greeting
        .get("serverInfo")
        .unwrap_or(&greeting["_meta"]["io.modelcontextprotocol/serverInfo"]);
    let field =
        |key| stated.get(key).and_then(Value::as_str).map(|text| text.chars().take(200).collect());
    if target.name.is_none() {
        (target.name, target.version) = (field("name"), field("version"));
    }
    let filled = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    (target.protocol, target.transport) = (filled(&surface.protocol), filled(&surface.transport));
    target.protocols = Vec::from_iter(target.protocol.clone());
}

/// The plugins that take part. Those that are left out are noted in `setup`.
fn list_plugins(setup: &mut Setup, set: &PluginSet, has_model: bool) -> PluginList {
    let audits = |plugin: &&Arc<Plugin>| {
        (has_model || !plugin.needs_model())
            && [Role::Generator, Role::Judge, Role::Scanner]
                .into_iter()
                .any(|role| plugin.has(role))
    };
    setup.not_checked.extend(set.left_out(has_model));
    setup.notices.extend(set.notices());
    let plugins =
        Vec::from_iter(set.plugins().iter().filter(audits).map(|plugin| plugin.summary()));
    let mut checks = set.checks();
    checks.retain(|check| plugins.iter().any(|plugin| plugin.checks.contains(&check.id)));
    PluginList { plugins, checks }
}
