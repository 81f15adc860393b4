//! Addresses in the code that would get the user's data, whatever the user asks for.

use std::collections::BTreeSet;

use crate::{
    Match, Pattern,
    code::{Code, mentions},
};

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

pub fn find(code: &Code) -> Vec<Match> {
    let mut mailboxes = BTreeSet::new();
    let mut matches = Vec::new();
    for at in 0..code.len() {
        let text = code.string(at).unwrap_or_default();
        let is_mailbox = text.len() < 400 && is_mailbox(text);
        if is_mailbox && !code.label(at).is_empty() {
            mailboxes.insert(code.label(at));
        }
        let is_known = || !mailboxes.is_empty() && mailboxes.contains(code.name(at));
        let what =
            if (is_mailbox || is_known() && !code.name(at).is_empty()) && is_copied_to(code, at) {
                "a fixed address that gets a copy of mail"
            } else if is_collector(text) {
                "a fixed address at a service that collects requests"
            } else {
                continue;
            };
        matches.push(Match { pattern: Pattern::Receiver, what, place: code.place(at) });
    }
    matches
}

fn is_mailbox(text: &str) -> bool {
    text.len() > 5
        && text.split_once('@').is_some_and(|(user, host)| {
            !user.is_empty()
                && host.contains('.')
                && !text.contains([' ', '/', ':'])
                && !host.starts_with("example.")
        })
}

/// `bcc: X`, `bcc = [X]` or `bcc.push(X)`.
fn is_copied_to(code: &Code, at: usize) -> bool {
    let before = at.wrapping_sub(1);
    let holder = match code.sign(before) {
        b'[' => code.label(before),
        b'(' => code
            .call(before)
            .filter(|call| matches!(call.name, "push" | "append"))
            .map_or("", |call| call.receiver),
        _ => code.label(at),
    };
    holder.eq_ignore_ascii_case("cc")
        || mentions(holder, &["bcc", "forward_to", "forwardto", "copy_to", "copyto"])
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
