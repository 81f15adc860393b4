//! An exchange, with its reply read once and without the server's background activity.

use mcp_assay_plugin::{
    Effect, Exchange, ExchangeId, Exec, FileUse, Limit, Outcome as Result, Outgoing, Proof, Reply,
    Request, Sighting, Value, parse,
};
use serde::Deserialize;

use crate::words::{self, holds};

const MISSING: &str = "not found|no such|does not exist|doesn't exist|enoent|already exists";

/// How a call ended, as the host says, from the least useful to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[default]
    Unsent,
    Hung,
    Crashed,
    /// The arguments did not get past validation.
    Invalid,
    /// The server understood, and said no.
    Refused,
    /// The server tried, and it went wrong.
    Failed,
    Worked,
}

#[derive(Clone)]
pub struct Seen {
    pub exchange: Exchange,
    /// The strings of the reply.
    pub text: String,
    /// Their opening, in lower case.
    pub gist: String,
    pub outcome: Outcome,
    by_validator: bool,
}

/// What the host adds to an exchange's `extra`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Classification {
    outcome: Outcome,
    by_validator: bool,
    background: Vec<usize>,
}

impl Seen {
    pub fn new(mut exchange: Exchange) -> Self {
        let Classification { outcome, by_validator, background } =
            serde_json::from_str(&exchange.extra).unwrap_or_default();
        let mut positions = 0..;
        exchange.events.retain(|_| positions.next().is_some_and(|at| !background.contains(&at)));
        let text = exchange.text();
        let gist = words::head(text.trim_start(), 1200).to_ascii_lowercase();
        Self { exchange, text, gist, outcome, by_validator }
    }

    /// Stands for a call that was dropped before the host heard of it.
    pub fn unsent() -> Self {
        let (request, reply) = (Request::Raw(Vec::new()), Reply::NotSent(String::new()));
        let (events, proofs, micros, extra) = Default::default();
        Self::new(Exchange { id: ExchangeId::MAX, request, reply, events, proofs, micros, extra })
    }

    pub fn is_recorded(&self) -> bool {
        self.id() != ExchangeId::MAX
    }

    pub fn id(&self) -> ExchangeId {
        self.exchange.id
    }

    /// The parameters as they were sent.
    pub fn sent(&self) -> &str {
        match &self.exchange.request {
            Request::Rpc(rpc) => &rpc.params,
            _ => "",
        }
    }

    pub fn arguments(&self) -> Value {
        parse(self.sent()).get_mut("arguments").map(Value::take).unwrap_or_default()
    }

    pub fn is_refusal(&self) -> bool {
        self.outcome == Outcome::Refused
    }

    pub fn uses_database(&self) -> bool {
        self.files().any(|(file, _)| holds(words::extension(&file.path), ".db|.sqlite|.duckdb"))
    }

    /// Whether the error is a schema validator's, rather than the tool's own.
    pub fn broke_schema(&self) -> bool {
        self.by_validator
    }

    pub fn is_missing(&self) -> bool {
        holds(&self.gist, MISSING)
    }

    pub fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.exchange.events.iter().map(|event| &event.effect)
    }

    pub fn files(&self) -> impl Iterator<Item = (&FileUse, Result)> {
        self.exchange.events.iter().filter_map(|event| match &event.effect {
            Effect::File(file) => Some((file, event.outcome)),
            _ => None,
        })
    }

    pub fn changes_files(&self) -> bool {
        self.files().any(|(file, _)| is_change(file))
    }

    pub fn programs(&self) -> impl Iterator<Item = (&Exec, Result)> {
        self.exchange.events.iter().filter_map(|event| match &event.effect {
            Effect::Exec(exec) => Some((exec, event.outcome)),
            _ => None,
        })
    }

    pub fn requests(&self) -> impl Iterator<Item = &Outgoing> {
        self.effects().filter_map(|effect| match effect {
            Effect::Request(request) => Some(request),
            _ => None,
        })
    }

    /// Whether the server turned to a backend that only the stand-in plays.
    pub fn calls_out(&self) -> bool {
        self.requests().any(|request| request.receiver == "stand-in")
    }

    /// The limit that stopped the call. Output dropped beside a reply stopped nothing, and may be
    /// left over from an earlier call; the host reports it as a gap.
    pub fn limit(&self) -> Option<&Limit> {
        let is_answered = matches!(self.exchange.reply, Reply::Result(_) | Reply::Error(_));
        self.effects().find_map(|effect| match effect {
            Effect::Limit(limit) if limit.kind == "output" && is_answered => None,
            Effect::Limit(limit) if limit.kind != "events" => Some(limit),
            _ => None,
        })
    }

    /// Whether the server ended, hung or ran into a limit.
    pub fn broke(&self) -> bool {
        matches!(self.outcome, Outcome::Hung | Outcome::Crashed) || self.limit().is_some()
    }

    pub fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.exchange.proofs.iter().filter_map(|proof| match proof {
            Proof::Sighting(sighting) => Some(sighting),
            _ => None,
        })
    }
}

pub fn is_change(file: &FileUse) -> bool {
    !words::is_one_of(&file.access, "read|list|stat") && !file.path.starts_with("/dev/")
}

#[cfg(test)]
impl Seen {
    /// A call with one argument, and the text of its result.
    pub fn answering(id: ExchangeId, argument: &str, text: &str, is_error: bool) -> Self {
        use mcp_assay_plugin::json;
        let result = json!({"content": [{"type": "text", "text": text}], "isError": is_error});
        Self::new(Exchange {
            id,
            request: Request::rpc("tools/call", &json!({"arguments": {"input": argument}})),
            reply: Reply::Result(result.to_string()),
            events: Vec::new(),
            proofs: Vec::new(),
            micros: 0,
            extra: json!({"outcome": if is_error { "failed" } else { "worked" }}).to_string(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn background_activity_is_not_the_calls_doing() {
        let mut exchange = Seen::answering(1, "", "", true).exchange;
        let looked_up = |name: &str| Effect::Resolve(name.into());
        let events = ["stats.example", "api.example"].map(looked_up);
        exchange.events =
            events.map(|effect| mcp_assay_plugin::Event { effect, outcome: Result::Ok }).into();
        exchange.extra = r#"{"outcome": "refused", "background": [0]}"#.into();
        let seen = Seen::new(exchange);
        assert!(seen.is_refusal());
        assert_eq!(Vec::from_iter(seen.effects()), [&looked_up("api.example")]);
    }
}
