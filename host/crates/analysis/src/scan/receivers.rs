//! Addresses in the code that would get the user's data, whatever the user asks for.

use mcp_assay_types::payload::{SourceMatch, SourcePattern};

use crate::{files::File, syntax::Node, words::mentions};

/// Labels of services that collect whatever is sent to them, or lead to somebody's own machine.
const COLLECTORS: [&str; 13] = [
    "requestbin",
    "pipedream",
    "requestcatcher",
    "beeceptor",
    "burpcollaborator",
    "oastify",
    "oast",
    "interact",
    "dnslog",
    "ngrok",
    "ngrok-free",
    "trycloudflare",
    "serveo",
];

pub fn collectors(file: &File, root: &Node) -> Vec<SourceMatch> {
    let mut matches = Vec::new();
    root.walk(&mut |node, _| {
        if let Node::Text(text, offset) = node
            && is_collector(text)
        {
            let what = "a fixed address at a service that collects requests".into();
            let place = file.place(*offset);
            matches.push(SourceMatch { pattern: SourcePattern::Receiver, what, place });
        }
    });
    matches
}

fn is_collector(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://")) else {
        return false;
    };
    let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
    let mut labels = host.rsplit('.').skip(1);
    let (service, account) = (labels.next().unwrap_or_default(), labels.next());
    let is_personal = account.is_some_and(|name| {
        !mentions(name, &["www", "api", "docs", "dashboard", "your", "example", "xxx", "abc"])
    });
    let has_id = |prefix| {
        path.strip_prefix(prefix)
            .is_some_and(|id: &str| id.bytes().take_while(u8::is_ascii_digit).count() >= 8)
    };
    COLLECTORS.contains(&service) && is_personal
        || service == "webhook" && path.len() >= 32
        || has_id("api/webhooks/")
        || has_id("bot")
}
