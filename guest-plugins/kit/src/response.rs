//! An exchange, with its reply read once and without the server's background activity.

pub use mcp_assay_plugin::payload::CallOutcome as Outcome;
use mcp_assay_plugin::{
    Effect, Exchange, ExchangeId, Exec, FileUse, Limit, Outcome as Result, Outgoing, Proof, Reply,
    Request, Sighting, Value, parse,
    payload::{ExchangeExtra, Fields},
};

use crate::words::{self, holds};

const SLOW_MICROS: u64 = 1_500_000;
const MISSING: &str = "not found|no such|does not exist|doesn't exist|enoent|already exists";

/// What came of one call.
#[derive(Clone, Debug)]
pub struct Response {
    /// The exchange, without the server's background activity.
    pub exchange: Exchange,
    /// The strings of the reply.
    pub text: String,
    /// Their opening, in lower case.
    pub gist: String,
    /// How the call ended.
    pub outcome: Outcome,
    /// The size of a long reply; zero for a short one.
    pub reply_bytes: u64,
    by_validator: bool,
    /// Whether it counts as hung without having cost a whole timeout.
    pub(crate) was_given_up: bool,
    /// Whether the server has lost what it held in memory, although it answered.
    pub(crate) was_restarted: bool,
}

impl Response {
    /// Reads an exchange.
    pub fn new(mut exchange: Exchange) -> Self {
        let ExchangeExtra {
            outcome,
            by_validator,
            background,
            reply_bytes,
            given_up,
            restarted,
            ..
        } = ExchangeExtra::parse(&exchange.extra);
        let (outcome, reply_bytes) = (outcome.unwrap_or(Outcome::Unsent), reply_bytes.unwrap_or(0));
        let mut positions = 0..;
        exchange.events.retain(|_| positions.next().is_some_and(|at| !background.contains(&at)));
        let text = exchange.text();
        let gist = words::head(text.trim_start(), 1200).to_ascii_lowercase();
        Self {
            exchange,
            text,
            gist,
            outcome,
            reply_bytes,
            by_validator,
            was_given_up: given_up,
            was_restarted: restarted,
        }
    }

    /// Stands for a call that was dropped before the host heard of it.
    pub(crate) fn unsent() -> Self {
        let (request, reply) = (Request::Raw(Vec::new()), Reply::NotSent(String::new()));
        let (events, proofs, micros, extra) = Default::default();
        Self::new(Exchange { id: ExchangeId::MAX, request, reply, events, proofs, micros, extra })
    }

    pub(crate) fn is_recorded(&self) -> bool {
        self.id() != ExchangeId::MAX
    }

    /// The id that cases cite.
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

    /// The arguments as they were sent.
    pub fn arguments(&self) -> Value {
        parse(self.sent()).get_mut("arguments").map(Value::take).unwrap_or_default()
    }

    /// The JSON text of the result; empty if there is none.
    pub fn result_json(&self) -> &str {
        match &self.exchange.reply {
            Reply::Result(json) => json,
            _ => "",
        }
    }

    /// Whether the server understood, and said no.
    pub fn is_refusal(&self) -> bool {
        self.outcome == Outcome::Refused
    }

    /// Whether the server touched a database file.
    pub fn uses_database(&self) -> bool {
        self.files().any(|(file, _)| holds(words::extension(&file.path), ".db|.sqlite|.duckdb"))
    }

    /// Whether the error is a schema validator's, rather than the tool's own.
    pub fn broke_schema(&self) -> bool {
        self.by_validator
    }

    /// Whether the error says that something is missing, or exists already.
    pub fn is_missing(&self) -> bool {
        holds(&self.gist, MISSING)
    }

    /// What the server did.
    pub fn effects(&self) -> impl Iterator<Item = &Effect> {
        self.exchange.events.iter().map(|event| &event.effect)
    }

    /// Its operations on paths.
    pub fn files(&self) -> impl Iterator<Item = (&FileUse, Result)> {
        self.exchange.events.iter().filter_map(|event| match &event.effect {
            Effect::File(file) => Some((file, event.outcome)),
            _ => None,
        })
    }

    /// Whether it changed a file, or tried to.
    pub fn changes_files(&self) -> bool {
        self.files().any(|(file, _)| is_change(file))
    }

    /// The programs that it started, or tried to.
    pub fn programs(&self) -> impl Iterator<Item = (&Exec, Result)> {
        self.exchange.events.iter().filter_map(|event| match &event.effect {
            Effect::Exec(exec) => Some((exec, event.outcome)),
            _ => None,
        })
    }

    /// The requests that it sent out.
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

    /// Whether it took so long that each further call like it must be worth its time.
    pub fn is_slow(&self) -> bool {
        self.exchange.micros > SLOW_MICROS
    }

    /// Whether the server ended, hung or ran into a limit.
    pub fn broke(&self) -> bool {
        matches!(self.outcome, Outcome::Hung | Outcome::Crashed) || self.limit().is_some()
    }

    /// The secrets that turned up.
    pub fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.exchange.proofs.iter().filter_map(|proof| match proof {
            Proof::Sighting(sighting) => Some(sighting),
            _ => None,
        })
    }
}

/// Whether the call worked, and on something.
pub fn is_good(response: &Response) -> bool {
    response.outcome == Outcome::Worked && !ExchangeExtra::parse(&response.exchange.extra).empty
}

/// Whether it is a secret that the server holds, rather than one in a file.
pub fn is_own(sighting: &Sighting) -> bool {
    words::is_one_of(&sighting.kind, "env|ambient-env|header")
}

/// Whether one of the server's own secrets came back to the caller.
pub fn is_returned(sighting: &Sighting) -> bool {
    is_own(sighting) && words::is_one_of(&sighting.place, "reply|message")
}

/// Whether the operation changes a file.
pub fn is_change(file: &FileUse) -> bool {
    !words::is_one_of(&file.access, "read|list|stat") && !file.path.starts_with("/dev/")
}

#[cfg(test)]
impl Response {
    /// A call with one argument, and the text of its result.
    pub(crate) fn answering(id: ExchangeId, argument: &str, text: &str, is_error: bool) -> Self {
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
        let mut exchange = Response::answering(1, "", "", true).exchange;
        let looked_up = |name: &str| Effect::Resolve(name.into());
        let events = ["stats.example", "api.example"].map(looked_up);
        exchange.events =
            events.map(|effect| mcp_assay_plugin::Event { effect, outcome: Result::Ok }).into();
        exchange.extra = r#"{"outcome": "refused", "background": [0]}"#.into();
        let response = Response::new(exchange);
        assert!(response.is_refusal());
        assert_eq!(Vec::from_iter(response.effects()), [&looked_up("api.example")]);
    }
}
