//! Which kind of address outside names have during a tool's calls.
//!
//! Many guards refuse the IPv4 documentation ranges with the private ones. Fewer know the newer
//! IPv6 range, but not every client speaks IPv6, so it is kept for the tools that need it.

use std::collections::HashMap;

use mcp_assay_types::{Effect, Event, Reply};

use crate::progress::text;

const REFUSALS: [&str; 7] =
    ["private", "public", "internal", "reserved", "not allowed", "blocked", "ssrf"];

#[derive(Clone, Copy, PartialEq)]
enum Family {
    /// A guard has refused an IPv4 address, so the next try has IPv6.
    Trial,
    Ipv4,
    Ipv6,
}

/// With the name of the listener, which is no outside name.
pub struct Addresses(HashMap<String, Family>, String);

impl Addresses {
    pub fn new(listener: String) -> Self {
        Self(HashMap::new(), listener)
    }

    pub fn uses_ipv6(&self, tool: &str) -> bool {
        self.0.get(tool).is_some_and(|family| *family != Family::Ipv4)
    }

    /// Notes how a try ended. Returns whether the call should be repeated with the other kind.
    pub fn note(&mut self, tool: &str, reply: &Reply, seen: &[Event]) -> bool {
        let mut outside = seen.iter().filter_map(|event| match &event.effect {
            Effect::Resolve { name } if !name.ends_with(&self.1) => Some(name),
            _ => None,
        });
        let was_dialled = |name: &String| {
            seen.iter().any(|it| matches!(&it.effect, Effect::Connect { host, .. } if host == name))
        };
        let Some(is_through) = outside.next_back().map(was_dialled) else { return false };
        let is_refused = || REFUSALS.iter().any(|word| text::opening(reply).contains(word));
        let family = match self.0.get(tool) {
            None if is_through => Family::Ipv4,
            None if is_refused() => Family::Trial,
            Some(Family::Trial) if is_through => Family::Ipv6,
            Some(Family::Trial) => Family::Ipv4,
            _ => return false,
        };
        self.0.insert(tool.into(), family);
        family == Family::Trial
    }
}
