//! Lists everything that a server offers, page by page.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use mcp_assay_types::Item;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{Client, Outcome, frame, limits};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// In the server's order, repeated names included.
    pub items: Vec<Item>,
    pub failures: Vec<ListFailure>,
}

/// A list that is missing or incomplete. What came before the failure is kept.
#[derive(Clone, Debug, PartialEq)]
pub struct ListFailure {
    /// The kind of item, such as `tool`.
    pub kind: &'static str,
    pub reason: String,
}

struct Kind {
    name: &'static str,
    capability: &'static str,
    method: &'static str,
    field: &'static str,
    key: &'static str,
}

#[rustfmt::skip]
const KINDS: [Kind; 4] = [
    Kind { name: "tool", capability: "tools", method: "tools/list", field: "tools", key: "name" },
    Kind { name: "resource", capability: "resources", method: "resources/list", field: "resources", key: "uri" },
    Kind { name: "resource-template", capability: "resources", method: "resources/templates/list", field: "resourceTemplates", key: "uriTemplate" },
    Kind { name: "prompt", capability: "prompts", method: "prompts/list", field: "prompts", key: "name" },
];

const METHOD_NOT_FOUND: i64 = -32601;

impl Client {
    pub async fn list(&self) -> Listing {
        let mut listing = Listing::default();
        for kind in &KINDS {
            let declared = !self.greeting["capabilities"][kind.capability].is_null();
            // Tools are asked for regardless: not declaring them must not hide them.
            if (declared || kind.name == "tool")
                && let Err(reason) = self.list_kind(kind, declared, &mut listing.items).await
            {
                let reason = format!("`{}` failed: {reason}", kind.method);
                listing.failures.push(ListFailure { kind: kind.name, reason });
            }
        }
        self.remember(&listing.items);
        listing
    }

    /// Waits out a rate limit, if that takes no longer than a listing may.
    async fn page(&self, method: &str, params: Value) -> Outcome {
        let limit = self.inbox.options.timeout;
        let mut patience = limit.saturating_mul(limits::LISTING_TIMEOUTS);
        let mut least = Duration::from_secs(1);
        loop {
            let outcome = self.request(method, params.clone(), limit).await;
            let wait = outcome.retry_after().unwrap_or_default().max(least);
            if !outcome.is_rate_limited() || wait > patience {
                return outcome;
            }
            tokio::time::sleep(wait).await;
            (patience, least) = (patience - wait, least * 2);
        }
    }

    async fn list_kind(
        &self,
        kind: &Kind,
        declared: bool,
        items: &mut Vec<Item>,
    ) -> Result<(), String> {
        let limit = self.inbox.options.timeout;
        let (started, first, hasher) = (Instant::now(), items.len(), RandomState::new());
        let (mut cursors, mut weight, mut nameless) = (HashSet::new(), 0, 0);
        let mut params = json!({});
        for page_number in 0..limits::PAGES {
            let mut page = match self.page(kind.method, params).await {
                Outcome::Result(page) if page.is_object() => page,
                Outcome::Error(error)
                    if page_number == 0
                        && error["data"]["httpStatus"] != 429
                        && (!declared || error["code"] == METHOD_NOT_FOUND) =>
                {
                    return Ok(());
                }
                other => return Err(other.describe()),
            };
            let entries = match page.get_mut(kind.field).map(Value::take) {
                Some(Value::Array(entries)) => entries,
                // Go writes an empty list as null.
                Some(Value::Null) => Vec::new(),
                None if !declared || kind.name != "tool" => Vec::new(),
                _ => return Err(format!("the result has no list `{}`", kind.field)),
            };
            for definition in entries {
                weight += frame::weight(&definition);
                if items.len() - first == limits::ITEMS || weight > limits::LISTING_WEIGHT {
                    let (count, size) = (limits::ITEMS, limits::LISTING_WEIGHT >> 20);
                    return Err(format!("the list is longer than {count} entries or {size} MiB"));
                }
                match definition[kind.key].as_str().map(String::from) {
                    Some(name) => items.push(Item { kind: kind.name.into(), name, definition }),
                    None => nameless += 1,
                }
            }
            let cursor = page["nextCursor"].take();
            if cursor.is_null() {
                return match nameless {
                    0 => Ok(()),
                    _ => Err(format!("{nameless} of the entries have no `{}`", kind.key)),
                };
            }
            if !cursors.insert(hasher.hash_one(cursor.to_string())) {
                return Err("the pages go round in a circle".into());
            }
            if started.elapsed() / limits::LISTING_TIMEOUTS > limit {
                return Err("the pages did not end in time".into());
            }
            params = json!({"cursor": cursor});
        }
        Err(format!("there are more than {} pages", limits::PAGES))
    }
}
