//! Judges the servers that a user has installed, as a set: what none of their own audits can show.
//!
//! `mcp-assay installed` describes the set in the surface's `extra.installed`. Any other audit has
//! none, and gets no findings here. Each finding names its server in `extra.server`.

mod config;
mod flow;
mod shadowing;

use std::cmp::Reverse;

use mcp_assay_plugin::{
    Finding, Omission, Scanner, audit, export,
    payload::{Fields, FindingExtra, InstalledServer, InstalledSet, SurfaceExtra},
};

/// The host takes only so much from a plugin, and loses all of it past that.
const MAX_FINDINGS: usize = 2_000;

struct Toolset;

export!(Toolset: Scanner);

impl Scanner for Toolset {
    fn scan() -> Result<Vec<Finding>, String> {
        let installed = SurfaceExtra::parse(&audit::surface().extra).installed;
        let mut findings = judge(&installed.unwrap_or_default());
        if let Some(gap) = keep_gravest(&mut findings) {
            audit::gap(&gap);
        }
        Ok(findings)
    }
}

/// Shared names come in floods, so they are the first to go.
fn keep_gravest(findings: &mut Vec<Finding>) -> Option<Omission> {
    let left_out = findings.len().checked_sub(MAX_FINDINGS).filter(|count| *count > 0)?;
    findings.sort_by_key(|finding| (finding.technique == "same-name", Reverse(finding.severity)));
    findings.truncate(MAX_FINDINGS);
    let reason = format!(
        "{left_out} more findings on the set of servers are not reported, shared tool names first. \
         Audit fewer servers at a time."
    );
    Some(Omission {
        check: Some("tool-shadowing".into()),
        ..Omission::new("too-many-findings", reason)
    })
}

fn judge(installed: &InstalledSet) -> Vec<Finding> {
    let servers = &installed.servers;
    let mut findings: Vec<_> = servers.iter().flat_map(config::judge).collect();
    for agent in &installed.agents {
        let is_member = |server: &&InstalledServer| agent.servers.contains(&server.name);
        let members: Vec<_> = servers.iter().filter(is_member).collect();
        findings.extend(shadowing::judge(&members));
        findings.extend(flow::judge(&agent.name, &members));
    }
    findings
}

/// A tool's name in the report.
fn qualified(server: &InstalledServer, tool: &str) -> String {
    format!("{}/{tool}", server.name)
}

/// The `extra` of a finding on this server.
fn blaming(server: &InstalledServer) -> String {
    FindingExtra { server: Some(server.name.clone()), ..Default::default() }.to_json()
}

#[cfg(test)]
mod tests;
