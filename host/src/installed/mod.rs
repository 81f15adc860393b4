//! The servers that the user's MCP clients are set up to run, audited one by one and as a set.

mod audits;
mod auto_approval;
pub mod bundle;
mod clients;
mod config;
mod entry;
mod grants;
mod merge;
mod options;
mod plugins;
mod rating;
mod reader;
mod runtimes;
mod servers;
mod set;
mod snapshot;
mod tables;
mod wildcard;

use std::{sync::LazyLock, time::Instant};

use anyhow::Result;
use mcp_assay_types::{Location, Report};

pub use self::{
    clients::{all as known_clients, is_in_a_project as is_client_file},
    config::{Inventory, short_path},
    entry::{Entry, Launch},
};
use crate::{AuditOptions, Auditor, approvals::Approvals};

/// One report on all the servers, of which `jobs` are audited at a time. `shared` holds the options
/// of every audit. Servers with a URL are contacted only if `remote` is set.
pub async fn audit(
    auditor: &Auditor,
    inventory: &Inventory,
    mut shared: AuditOptions,
    approvals: Option<&Approvals>,
    remote: bool,
    jobs: usize,
) -> Result<Report> {
    let began = Instant::now();
    // A server that is given the project's folder can read the secrets of the others there.
    shared.withheld.extend(inventory.entries.iter().flat_map(|entry| entry.withheld.clone()));
    let servers = servers::distinct(&inventory.entries);
    let reports = audits::run(auditor, &servers, &shared, approvals, remote, jobs).await?;
    let of_set = set::judge(auditor.plugins(), &servers, &reports, &shared).await?;
    let mut report = merge::combine(of_set, inventory, &servers, reports, began.elapsed());
    if let Some(approvals) = approvals {
        approvals.apply(&mut report, |name| {
            let entry = servers.iter().find(|server| server.name == name)?.first();
            Some(Location { file: short_path(&entry.file.path), line: entry.line })
        });
    }
    Ok(report)
}

pub fn fuzz(text: &str) {
    static FILES: LazyLock<Vec<clients::ConfigFile>> = LazyLock::new(|| {
        let names = ["input.json", ".vscode/mcp.json", ".codex/config.toml", "opencode.json"];
        names.iter().flat_map(|name| clients::ConfigFile::named(name.as_ref())).collect()
    });
    if let Ok(manifest) = serde_json::from_str(text) {
        let plugin = plugins::Plugin::default();
        plugin.bundled_server(&plugin.fill(&manifest));
    }
    // That key names a file to read.
    for file in FILES.iter().filter(|_| !text.contains("envFile")) {
        for entry in tables::read(text, file, true).unwrap_or_default().entries {
            entry.unpinned();
            entry.dangers();
        }
    }
}
