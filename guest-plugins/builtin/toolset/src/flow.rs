//! Private data, untrusted content and a way out, all within reach of one agent.

use mcp_assay_plugin::{Confidence, Finding, Severity, payload::InstalledServer};

use crate::{blaming, qualified};

const PRIVATE_DATA: [&str; 5] =
    ["reads-files", "runs-sql", "returns-environment", "runs-commands", "runs-code"];
const UNTRUSTED_CONTENT: [&str; 3] = ["fetches-urls", "drives-browser", "returns-outside-content"];
/// Calling a fixed backend is no way out: the attacker must be able to choose the receiver.
const WAY_OUT: [&str; 4] = ["fetches-urls", "drives-browser", "runs-commands", "runs-code"];

pub fn judge(agent: &str, servers: &[&InstalledServer]) -> Option<Finding> {
    let (_, untrusted) = observed(servers, &UNTRUSTED_CONTENT)?;
    let (_, private) = observed(servers, &PRIVATE_DATA)?;
    let (sender, way_out) = observed(servers, &WAY_OUT)?;
    let message = format!(
        "In {agent}, `{untrusted}` brings in text that a stranger may have written, `{private}` \
         reaches private data, and `{way_out}` can send it out. One planted instruction could \
         chain the three."
    );
    Some(Finding {
        confidence: Confidence::Likely,
        tool: Some(way_out),
        cause: Some(format!("{untrusted} {private}")),
        extra: blaming(sender),
        ..Finding::new("toxic-flow", "capabilities", Severity::Medium, message)
    })
}

/// The first tool that was seen to have one of `kinds`, trying them in order, and its server.
fn observed<'a>(
    servers: &[&'a InstalledServer],
    kinds: &[&str],
) -> Option<(&'a InstalledServer, String)> {
    kinds.iter().find_map(|kind| {
        servers.iter().find_map(|server| {
            let capability =
                server.capabilities.iter().find(|it| it.kind == *kind && it.observed)?;
            Some((*server, qualified(server, &capability.tool)))
        })
    })
}
