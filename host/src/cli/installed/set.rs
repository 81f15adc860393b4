//! Has the scanners judge the servers as a set. They find it in the surface's `extra.installed`.

use anyhow::Result;
use mcp_assay::{AuditOptions, PluginSet};
use mcp_assay_audit::{Plan, Settings, Subject};
use mcp_assay_report::{Report, Surface};
use serde_json::{Value, json};

use super::{
    config::short_path,
    entry::Entry,
    pins,
    servers::{Server, agents},
};

pub async fn judge(
    plugins: &PluginSet,
    servers: &[Server<'_>],
    reports: &[Report],
    shared: &AuditOptions,
) -> Result<Report> {
    let agents = agents(servers).into_iter();
    let agents = agents.map(|agent| json!({"name": agent.name, "servers": agent.servers}));
    let servers = servers.iter().zip(reports).map(|(server, report)| describe(server, report));
    let set = json!({"servers": Vec::from_iter(servers), "agents": Vec::from_iter(agents)});
    let mut surface = Surface::default();
    surface.extra.insert("installed".into(), set);

    (shared.progress)("Judging the servers as a set");
    let plan = Plan {
        subject: Subject::Static(Box::new(surface)),
        settings: Settings { seed: shared.seed, ..Settings::default() },
        deadline: tokio::time::Instant::now() + shared.max_time,
        secrets: Vec::new(),
        package: None,
        model: None,
        checkpoint: None,
        progress: shared.progress.clone(),
        report: Report::default(),
    };
    Ok(mcp_assay_audit::audit(plan, plugins).await?.0)
}

fn describe(server: &Server, report: &Report) -> Value {
    let tools = report.tools.iter().filter(|item| item.kind == "tool");
    let tools =
        tools.map(|tool| json!({"name": tool.name, "description": tool.definition["description"]}));
    let entry = |entry: &&Entry| {
        json!({
            "config": short_path(&entry.file.path),
            "line": entry.line,
            "in_project": entry.is_in_project(),
            "secrets": entry.written_secrets,
            "unpinned": pins::unpinned(&entry.shown).filter(|_| entry.enabled),
        })
    };
    let target = &report.target;
    json!({
        "name": server.name,
        // Not its name, which an impostor could copy.
        "package": target.digest,
        "version": target.pinned_command.as_ref().and(target.version.as_ref()),
        "entries": Vec::from_iter(server.entries.iter().map(entry)),
        "tools": Vec::from_iter(tools),
        "capabilities": report.capabilities,
    })
}
