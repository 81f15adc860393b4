//! Has the scanners judge the servers as a set. They find it in the surface's `extra.installed`.

use anyhow::Result;
use mcp_assay_audit::{Plan, Settings, Setup, Subject};
use mcp_assay_types::{
    Report, Surface,
    payload::{
        Agent, ConfigEntry, Fields, InstalledServer, InstalledSet, InstalledTool, SurfaceExtra,
    },
};

use super::{
    auto_approval::risky_tools,
    config::short_path,
    entry::Entry,
    servers::{Server, agents},
};
use crate::{AuditOptions, PluginSet};

pub async fn judge(
    plugins: &PluginSet,
    servers: &[Server<'_>],
    reports: &[Report],
    shared: &AuditOptions,
) -> Result<Report> {
    let agents = agents(servers).into_iter();
    let agents = agents.map(|agent| Agent {
        name: agent.name,
        servers: agent.servers.into_iter().map(Into::into).collect(),
    });
    let servers = servers.iter().zip(reports).map(|(server, report)| describe(server, report));
    let set = InstalledSet { servers: servers.collect(), agents: agents.collect() };
    let extra = SurfaceExtra { installed: Some(set), ..Default::default() }.to_object();
    let surface = Surface { extra, ..Surface::default() };

    (shared.progress)("Judging the servers as a set");
    let began = tokio::time::Instant::now();
    let plan = Plan {
        subject: Subject::Static(Box::new(surface)),
        settings: Settings { seed: shared.seed, ..Settings::default() },
        began,
        deadline: began + shared.max_time,
        secrets: Vec::new(),
        package: None,
        apis: Default::default(),
        model: None,
        checkpoint: None,
        progress: shared.progress.clone(),
        record: None,
        keeps_learned: false,
        setup: Setup::default(),
    };
    mcp_assay_audit::audit(plan, plugins).await.map(|(report, _)| report)
}

fn describe(server: &Server, report: &Report) -> InstalledServer {
    let tools = report.tools.iter().filter(|item| item.kind == "tool").map(|tool| InstalledTool {
        name: tool.name.clone(),
        description: tool.definition["description"].as_str().map(Into::into),
    });
    let entry = |entry: &&Entry| ConfigEntry {
        config: short_path(&entry.file.path),
        line: entry.line,
        in_project: entry.is_in_project(),
        secrets: entry.written_secrets.clone(),
        unpinned: entry.unpinned().filter(|_| entry.enabled),
        grants: entry.wide_grants(),
        auto_approved: if entry.enabled {
            risky_tools(&entry.auto_approved, report)
        } else {
            Vec::new()
        },
    };
    let target = &report.target;
    InstalledServer {
        name: server.name.clone(),
        package: target.digest.clone(),
        version: target.pinned_command.as_ref().and(target.version.clone()),
        entries: server.entries.iter().map(entry).collect(),
        tools: tools.collect(),
        capabilities: report.capabilities.clone(),
    }
}
