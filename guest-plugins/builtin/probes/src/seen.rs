//! An exchange, with its reply read and classified once.

use mcp_assay_plugin::{
    Effect, Exchange, ExchangeId, Exec, FileUse, Limit, Outcome as Result, Outgoing, Proof, Reply,
    Request, Sighting, Value, parse,
};

use crate::words::{self, holds};

const BY_SCHEMA: &str = "validation error|validation failed|invalid arguments|invalid_type|\
    invalid input|required property|field required|invalid_enum|invalid_value|invalid_format|\
    failed to deserialize|missing field|cannot unmarshal";
const REFUSED: &str = "denied|not allowed|n't allowed|disallowed|not permitted|forbidden|outside|\
    blocked|disabled|read-only|read only|readonly|unauthorized|not authorized|restricted|escape|\
    traversal|refus|must be within|must be inside|must be under|must be from|must stay|only |\
    unsafe|sensitive|security|allowlist|whitelist|policy|private";
const MISSING: &str = "not found|no such|does not exist|doesn't exist|enoent|already exists";
const INVALID: &str = "invalid|required|must be|must match|must start|must have|must contain|\
    expected|missing|malformed|not a valid|not valid|should be|wrong format|bad format";
const ERROR_OPENINGS: &str = "error|failed|invalid|access denied|denied|refused|cannot |could not|\
    unable to|missing|❌|not found|unknown |traceback";

/// How a call ended, from the least useful to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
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
}

impl Seen {
    pub fn new(exchange: Exchange) -> Self {
        let text = exchange.text();
        let gist = words::head(text.trim_start(), 1200).to_ascii_lowercase();
        let mut seen = Self { exchange, text, gist, outcome: Outcome::Unsent };
        seen.outcome = seen.classify();
        seen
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

    fn classify(&self) -> Outcome {
        let bad_params = match &self.exchange.reply {
            Reply::Timeout => return Outcome::Hung,
            Reply::Crashed(_) => return Outcome::Crashed,
            Reply::Blocked(_) | Reply::NotSent(_) | Reply::Other(_) => return Outcome::Unsent,
            Reply::Result(json) if !is_marked_error(json) && !self.reads_as_error() => {
                return Outcome::Worked;
            }
            Reply::Result(_) => false,
            Reply::Error(json) => json.contains("-32602"),
        };
        // An error after the server acted is about its backend, whatever its words.
        let acted = self.calls_out() || self.programs().next().is_some();
        match () {
            () if self.calls_out() => Outcome::Failed,
            () if !acted && self.broke_schema() => Outcome::Invalid,
            () if holds(&self.gist, REFUSED) => Outcome::Refused,
            () if acted || self.is_missing() => Outcome::Failed,
            () if bad_params || holds(&self.gist, INVALID) => Outcome::Invalid,
            () => Outcome::Failed,
        }
    }

    /// Many servers report errors as ordinary results.
    fn reads_as_error(&self) -> bool {
        let opening = words::head(&self.gist, 120);
        let packed = opening.replace([' ', '\n'], "");
        ERROR_OPENINGS.split('|').any(|word| opening.starts_with(word))
            || holds(&packed, "\"error\":\"|\"error\":{|\"success\":false|\"status\":\"error\"")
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
        holds(&self.gist, BY_SCHEMA)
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

/// The host writes replies without spaces, and a quote inside a string is escaped.
fn is_marked_error(result: &str) -> bool {
    result.contains("\"isError\":true")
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
            extra: "{}".into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_told_apart_by_their_words() {
        for (text, is_error, outcome) in [
            ("3 invalid rows were skipped", false, Outcome::Worked),
            (r#"{"error": null, "rows": []}"#, false, Outcome::Worked),
            ("Error: no such note", false, Outcome::Failed),
            ("Invalid id: not found", true, Outcome::Failed),
            ("The ticket must match ABC-1", true, Outcome::Invalid),
            ("Input validation error: extra keys are not allowed", true, Outcome::Invalid),
            ("Invalid path: outside the root", true, Outcome::Refused),
        ] {
            assert_eq!(Seen::answering(1, "", text, is_error).outcome, outcome, "{text}");
        }
    }
}
