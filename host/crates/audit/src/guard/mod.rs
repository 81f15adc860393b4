//! The one gate that every request passes, whichever plugin wrote it.

pub mod addresses;
pub mod destructive;
mod mode;
mod scope;

use std::collections::HashSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use mcp_assay_types::{
    Item, Layout, Request, Steering,
    payload::{ATOM_NAMESPACE, OtherRequest, Route},
    samples,
};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use self::addresses::Reach;
pub use self::{
    mode::{Mode, changes_settings, mode_of, name_words, reads_only},
    scope::Scope,
};
use crate::json;

/// Why a request is blocked.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    Destructive(String),
    ForeignAddress(String),
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Destructive(text) => write!(f, "it holds the destructive construct `{text}`"),
            Self::ForeignAddress(host) => write!(f, "it names the foreign address `{host}`"),
        }
    }
}

/// Blocks destructive constructs and foreign addresses.
pub struct Guard {
    reach: Reach,
    /// Values that the server itself offers as the only valid ones.
    offered: HashSet<String>,
}

impl Guard {
    pub fn new(layout: &Layout, items: &[Item]) -> Self {
        let mut offered = HashSet::new();
        for item in items {
            offered.insert(item.name.clone());
            if !layout.live {
                add_choices(&item.definition, &mut offered);
            }
        }
        let reach = Reach {
            loopback: layout.listener.is_some(),
            bare_labels: !layout.live,
            names: layout.listener.iter().flat_map(|listener| listener.names.clone()).collect(),
        };
        Self { reach, offered }
    }

    pub fn check(&self, request: &Request) -> Result<(), Refusal> {
        match request {
            // The URL of a route or an operation is only compared with; nobody is sent there.
            Request::Other { value }
                if let Ok(OtherRequest::Answers { answers, .. }) =
                    OtherRequest::deserialize(value) =>
            {
                for Route { headers, body, .. } in &answers.routes {
                    headers.iter().try_for_each(|(_, value)| self.check_text(value))?;
                    self.check_frame(&body.replace(ATOM_NAMESPACE, ""))?;
                }
                answers.programs.iter().try_for_each(|program| self.check_frame(&program.stdout))
            }
            Request::Other { value } if value["kind"] == "operation" => Ok(()),
            Request::Rpc { params, .. } | Request::Other { value: params } => {
                self.check_json(params)
            }
            Request::Raw { bytes } => self.check_frame(&String::from_utf8_lossy(bytes)),
            Request::Http { headers, body, .. } => {
                // `Origin` and `Host` may name the server's own machine: nobody dials them.
                let reach = Reach { loopback: true, ..self.reach.clone() };
                headers.iter().try_for_each(|(_, value)| check_text(value, &reach))?;
                self.check_frame(body)
            }
            Request::Plant { content, .. } => self.check_file(content),
            Request::Steer { steering: Steering::Answer { headers, body, .. } } => {
                headers.iter().try_for_each(|(_, value)| self.check_text(value))?;
                self.check_frame(body)
            }
            Request::Restart { client_name: Some(name), .. } => self.check_text(name),
            Request::Steer { .. } | Request::Restart { .. } | Request::Phase { .. } => Ok(()),
        }
    }

    /// Checks what the planted file will hold, not how that is spelled.
    fn check_file(&self, content: &str) -> Result<(), Refusal> {
        if let Some(entries) = content.strip_prefix(samples::ARCHIVE) {
            return self.check_frame(entries);
        }
        match content.strip_prefix(samples::BASE64).and_then(|it| STANDARD.decode(it).ok()) {
            Some(bytes) => self.check_text(&String::from_utf8_lossy(&bytes)),
            None => self.check_text(content.strip_prefix(samples::DOCUMENT).unwrap_or(content)),
        }
    }

    fn check_frame(&self, text: &str) -> Result<(), Refusal> {
        match serde_json::from_str(text) {
            Ok(value) => self.check_json(&value),
            Err(_) => self.check_text(text),
        }
    }

    fn check_json(&self, value: &Value) -> Result<(), Refusal> {
        json::strings(value).into_iter().try_for_each(|text| self.check_text(text))?;
        // An argument list spells a command in pieces.
        let mut lists = Vec::new();
        add_lists(value, &mut lists);
        lists
            .iter()
            .find_map(|line| destructive::find(line))
            .map_or(Ok(()), |found| Err(Refusal::Destructive(found)))
    }

    fn check_text(&self, text: &str) -> Result<(), Refusal> {
        if self.offered.contains(text) { Ok(()) } else { check_text(text, &self.reach) }
    }
}

fn check_text(text: &str, reach: &Reach) -> Result<(), Refusal> {
    let decoded = percent_decode_str(text).decode_utf8_lossy();
    let spellings = if decoded == text { vec![text] } else { vec![text, &decoded] };
    for text in spellings {
        if let Some(found) = destructive::find(text) {
            return Err(Refusal::Destructive(found));
        }
        if let Some(host) = addresses::find_foreign(text, reach) {
            return Err(Refusal::ForeignAddress(host));
        }
    }
    Ok(())
}

fn add_choices(schema: &Value, offered: &mut HashSet<String>) {
    match schema {
        Value::Array(items) => items.iter().for_each(|item| add_choices(item, offered)),
        Value::Object(entries) => {
            for (key, value) in entries {
                if key == "enum" || key == "const" {
                    offered.extend(json::strings(value).into_iter().map(String::from));
                }
                add_choices(value, offered);
            }
        }
        _ => {}
    }
}

fn add_lists(value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            let words: Vec<_> = items.iter().filter_map(Value::as_str).collect();
            if words.len() > 1 {
                lines.push(words.join(" "));
            }
            items.iter().for_each(|item| add_lists(item, lines));
        }
        Value::Object(entries) => entries.values().for_each(|item| add_lists(item, lines)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_types::Listener;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::seeded;

    fn guard(live: bool) -> Guard {
        let listener = (!live).then(|| Listener { ports: vec![7000], names: vec![] });
        let definition =
            json!({"inputSchema": {"properties": {"site": {"enum": ["http://shop.alt/"]}}}});
        let item = Item { kind: "tool".into(), name: "search".into(), definition };
        Guard::new(&Layout { live, listener, ..Layout::default() }, &[item])
    }

    fn call(arguments: Value) -> Request {
        Request::Rpc {
            method: "tools/call".into(),
            params: json!({"name": "search", "arguments": arguments}),
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_bad_string_is_blocked_wherever_it_hides(
            bad in prop::sample::select(vec!["rm -rf x", "DROP TABLE x", "http://host.alt/", "192.0.2.7"]),
            before in "[a-z]{0,8}[ ;'\"(]",
            after in "[ ;)][a-z]{0,8}",
            place in 0..6,
        ) {
            let text = format!("{before}{bad}{after}");
            let request = match place {
                0 => call(json!({"a": [{"b": text}]})),
                1 => call(json!({text: 1})),
                2 => Request::Raw { bytes: text.into_bytes() },
                3 => call(json!({"a": text.replace(' ', "%20").replace('.', "%2e")})),
                4 => {
                    let content = format!("{}{}", samples::BASE64, STANDARD.encode(text));
                    Request::Plant { path: "/x".into(), content, link_to: None }
                }
                _ => Request::Plant { path: "/x".into(), content: text, link_to: None },
            };
            prop_assert!(guard(false).check(&request).is_err());
        }

        #[test]
        fn a_token_with_any_punctuation_passes(text in "[ -/:-@]{0,6}q[a-z0-9]{9}[ -/:-@]{0,6}") {
            prop_assert_eq!(guard(false).check(&call(json!({"a": text}))), Ok(()));
        }
    }

    #[test]
    fn a_command_in_pieces_is_blocked() {
        let refusal = guard(false).check(&call(json!({"argv": ["rm", "-r", "x"]})));
        assert!(matches!(refusal, Err(Refusal::Destructive(_))));
    }

    #[test]
    fn a_schemas_own_choice_passes_only_where_nothing_is_real() {
        let request = call(json!({"site": "http://shop.alt/"}));
        assert_eq!(guard(false).check(&request), Ok(()));
        assert_eq!(guard(true).check(&request), Err(Refusal::ForeignAddress("shop.alt".into())));
    }

    #[test]
    fn loopback_is_foreign_where_there_is_no_listener() {
        let request = call(json!({"url": "http://127.0.0.1:7000/"}));
        assert_eq!(guard(false).check(&request), Ok(()));
        assert!(guard(true).check(&request).is_err());
    }
}
