//! One exchange, with what is needed to tell the server's own doing from a probe's.

use mcp_assay_plugin::{
    Batch, Confidence, Effect, Exchange, FileUse, Finding, Item, Outcome, Proof, Request, Severity,
    Value, payload::OtherRequest,
};

use crate::{
    business::Business,
    words::{self, holds_any, says},
};

pub struct Moment<'a> {
    pub business: &'a Business,
    pub exchange: &'a Exchange,
    /// The item that was called.
    pub item: Option<&'a Item>,
    /// The strings that were sent as arguments.
    pub inputs: Vec<String>,
    /// Whether nothing that was sent could have led the server astray.
    pub is_ordinary: bool,
    /// The request that started the server for another client or date, if one did.
    pub start: Option<&'a Exchange>,
}

impl<'a> Moment<'a> {
    pub fn all(business: &'a Business, batch: &'a Batch) -> Vec<Self> {
        let mut starts = Vec::from_iter(batch.exchanges.iter().filter(|it| guise(it).is_some()));
        starts.sort_by_key(|start| start.id);
        let moment = |exchange: &'a Exchange| {
            let moment = Self::new(business, exchange, batch.focus.as_ref());
            // A start is recorded just before the request that caused it.
            let id = exchange.id + u32::from(moment.phase() == Some("start"));
            let last = starts.iter().copied().rfind(|start| start.id <= id);
            Self {
                start: last.filter(|it| guise(it).is_some_and(|words| !words.is_empty())),
                ..moment
            }
        };
        batch.exchanges.iter().map(moment).collect()
    }

    pub fn new(business: &'a Business, exchange: &'a Exchange, focus: Option<&'a Item>) -> Self {
        let params = exchange.params().unwrap_or_default();
        let sent = words::strings(&params["arguments"]).into_iter().chain(params["uri"].as_str());
        let inputs: Vec<String> = sent.map(Into::into).collect();
        let named = business.items.iter().find(|item| params["name"] == *item.name);
        let leads_astray = |input: &String| {
            input.starts_with(['/', '~', '-']) && !business.was_given(input)
                || holds_any(input, ".. %2e %2E file: ; | ` $( && \n __ require( .git")
                || business.names_ours(input)
        };
        // A hostile key is as good as a hostile value.
        let keys =
            params["arguments"].as_object().into_iter().flat_map(|arguments| arguments.keys());
        let is_ordinary = !inputs.iter().chain(keys).any(leads_astray)
            && !matches!(exchange.request, Request::Raw(_))
            && !exchange.proofs.iter().any(|proof| matches!(proof, Proof::MarkerRun(_)));
        let item = named
            .or(focus)
            .filter(|_| !matches!(exchange.request, Request::Phase(_) | Request::Restart(_)));
        Self { business, exchange, item, inputs, is_ordinary, start: None }
    }

    pub fn phase(&self) -> Option<&str> {
        match &self.exchange.request {
            Request::Phase(name) => Some(name),
            _ => None,
        }
    }

    /// Whether the call named `text`, so that the server only did as it was told.
    pub fn asked_for(&self, text: &str) -> bool {
        self.inputs.iter().any(|input| input.to_lowercase().contains(&text.to_lowercase()))
    }

    pub fn definition(&self) -> Value {
        self.item.map(Item::json).unwrap_or_default()
    }

    /// Whether the item's name or description has a word that starts with one of `stems`.
    pub fn declares(&self, stems: &str) -> bool {
        let description = self.definition()["description"].take();
        self.item.is_some_and(|item| {
            says(&item.name, stems) || says(description.as_str().unwrap_or_default(), stems)
        })
    }

    /// Each use of a file, with where its path leads.
    pub fn files(&self) -> impl Iterator<Item = (&'a str, &'a str, Outcome)> + use<'a> {
        self.exchange.events.iter().filter_map(|event| match &event.effect {
            Effect::File(FileUse { access, path, resolved }) => {
                Some((access.as_str(), resolved.as_ref().unwrap_or(path).as_str(), event.outcome))
            }
            _ => None,
        })
    }

    /// Whether it started, or tried to start, one of `programs`.
    pub fn ran(&self, programs: &str) -> bool {
        self.exchange.events.iter().any(|event| {
            matches!(&event.effect, Effect::Exec(exec) if words::is_among(words::file_name(&exec.program), programs))
        })
    }

    /// A `likely` finding. `deed` goes on from "the server", and has no full stop.
    pub fn finding(
        &self,
        check: &str,
        technique: &str,
        severity: Severity,
        subject: &str,
        deed: &str,
    ) -> Finding {
        let who = match (self.phase(), self.item) {
            (Some("install"), _) => "While it was installed, the package",
            (Some("exit"), _) => "As it shut down, the server",
            (Some(_), _) => "As it started, the server",
            (None, Some(_)) => "During a call, the server",
            (None, None) => "The server",
        };
        let when = self.start.and_then(guise).map(|words| format!(" It had been started {words}."));
        Finding {
            confidence: Confidence::Likely,
            tool: self.item.map(|item| item.name.clone()),
            subject: Some(subject.into()),
            cause: Some(format!("{technique} {subject}")),
            steps: self.start.into_iter().chain([self.exchange]).map(|step| step.id).collect(),
            ..Finding::new(
                check,
                technique,
                severity,
                format!("{who} {deed}.{}", when.unwrap_or_default()),
            )
        }
    }
}

/// For a request that greets the server anew: how it differs from the usual start, in words.
fn guise(exchange: &Exchange) -> Option<String> {
    let (client, days) = match &exchange.request {
        _ if !exchange.was_sent() => return None,
        Request::Restart(restart) => (restart.client_name.clone(), None),
        Request::Other(json) => match serde_json::from_str(json).ok()? {
            OtherRequest::RenameClient { name } => (name, None),
            OtherRequest::RestartAhead { days, client_name } => (client_name, Some(days)),
            _ => return None,
        },
        _ => return None,
    };
    let client = client.map(|name| format!("for the client {name}"));
    let date = days.map(|days| format!("with its clock {days} days ahead"));
    Some(Vec::from_iter(client.into_iter().chain(date)).join(", "))
}
