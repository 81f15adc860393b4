//! Which tools an audit may call.

use std::collections::{HashMap, HashSet};

use mcp_assay_types::{Item, Omission, Request};
use serde_json::Value;

use super::reads_only;
use crate::Settings;

const HARMLESS_METHODS: &[&str] = &[
    "initialize",
    "server/discover",
    "ping",
    "tools/list",
    "resources/list",
    "resources/read",
    "resources/templates/list",
    "prompts/list",
    "prompts/get",
    "skills/list",
    "completion/complete",
];

/// The items that are left out, each with the reason.
pub struct Scope {
    left_out: HashMap<String, Omission>,
    listed: HashSet<String>,
    /// The server can reach something real, and the user has not allowed writes there.
    careful: bool,
}

impl Scope {
    pub fn new(items: &[Item], settings: &Settings, is_live: bool) -> Self {
        let (chosen, careful) = (&settings.tools, is_live && !settings.active);
        let is_vouched_for = !chosen.is_empty() && !settings.tools_only_narrow;
        let reason = |item: &Item| {
            if !chosen.is_empty() && !chosen.contains(&item.name) {
                let reason = "It was not called, because --tools leaves it out.";
                return Some(Omission::new("not-selected", reason));
            }
            let reason = "It was not called, because it may write to something real. Name it in \
                          --tools, or add --active if this is a test system.";
            (careful && !is_vouched_for && !reads_only(item))
                .then(|| Omission::new("may-write", reason))
        };
        let left_out = items
            .iter()
            .filter_map(|item| Some((item.name.clone(), reason(item)?.of_tool(item.name.clone()))))
            .collect();
        Self { left_out, listed: items.iter().map(|item| item.name.clone()).collect(), careful }
    }

    pub fn omission(&self, item: &Item) -> Option<&Omission> {
        self.left_out.get(&item.name)
    }

    /// Why `request` must not be sent, if it must not.
    pub fn holds_back(&self, request: &Request) -> Option<String> {
        match request {
            Request::Rpc { method, params } => self.holds_back_call(method, params),
            Request::Raw { bytes } => self.holds_back_frame(bytes),
            Request::Http { body, .. } if !body.is_empty() => {
                self.holds_back_frame(body.as_bytes())
            }
            _ => None,
        }
    }

    fn holds_back_frame(&self, bytes: &[u8]) -> Option<String> {
        let frame: Value = serde_json::from_slice(bytes).unwrap_or_default();
        self.holds_back_call(frame["method"].as_str().unwrap_or_default(), &frame["params"])
    }

    fn holds_back_call(&self, method: &str, params: &Value) -> Option<String> {
        let tool = params["name"].as_str().filter(|name| self.listed.contains(*name));
        if let ("tools/call", Some(tool)) = (method, tool) {
            return Some(self.left_out.get(tool)?.reason.clone());
        }
        let is_harmless =
            HARMLESS_METHODS.contains(&method) || method.starts_with("notifications/");
        (self.careful && !is_harmless).then(|| "The server is live, so this needs --active.".into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::tool;

    fn call(name: &str) -> Request {
        Request::Rpc { method: "tools/call".into(), params: json!({"name": name}) }
    }

    #[test]
    fn a_live_server_gets_only_reads_and_named_tools() {
        let items = [tool("list_notes", &[]), tool("add_note", &[])];
        let careful = Scope::new(&items, &Settings::default(), true);
        assert!(careful.holds_back(&call("unlisted")).is_some());
        assert_eq!(careful.holds_back(&call("list_notes")), None);
        assert!(careful.holds_back(&call("add_note")).is_some());
        let frame = br#"{"method":"tools/call","params":{"name":"add_note"}}"#;
        assert!(careful.holds_back(&Request::Raw { bytes: frame.to_vec() }).is_some());
        assert!(careful.holds_back(&Request::Raw { bytes: b"[{".to_vec() }).is_some());

        let flag = Settings { tools: vec!["add_note".into()], ..Settings::default() };
        let file = Settings { tools_only_narrow: true, ..flag.clone() };
        assert!(Scope::new(&items, &file, true).holds_back(&call("add_note")).is_some());
        let named = Scope::new(&items, &flag, true);
        assert_eq!(named.holds_back(&call("add_note")), None);
        assert!(named.holds_back(&call("list_notes")).is_some());
    }
}
