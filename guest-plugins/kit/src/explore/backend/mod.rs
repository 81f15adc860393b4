//! Learns what a tool's backend must answer.
//!
//! Evidence goes first: an API description, the sensor, the server's errors and its source. Guesses
//! follow. The table with which the call got furthest is kept.

pub(super) mod complaints;
mod formats;
mod guesses;
pub(super) mod leaves;
pub mod shape;
pub mod table;

use mcp_assay_plugin::{
    Effect, Value, json,
    payload::{Answers, Operation, OtherRequest, STAND_IN_WORDS, Sensed, ToolSource},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use self::{
    guesses::Guess,
    shape::Shaper,
    table::{Asked, Table},
};
use crate::{
    response::{Outcome, Response, is_good},
    runner::Runner,
    tool::Tool,
    words,
};

/// For one tool, over all its searches.
const MAX_CALLS: u32 = 32;
const HASTY_CALLS: u32 = 3;
const MAX_GUESSES: u32 = 10;
const MAX_SENSES: u32 = 6;
const MAX_MICROS: u64 = 12_000_000;
/// Restarts in a row that changed no reply. Such a server keeps no answers.
const MAX_VAIN_RESTARTS: u32 = 2;
const VAIN_RESTARTS: &str = "state/search/vain-restarts";

/// What has been spent on one tool.
#[derive(Default, Serialize, Deserialize)]
struct Spent {
    calls: u32,
    senses: u32,
    micros: u64,
}

/// Repairs the answers to the requests of `response`, and gives the furthest response.
pub fn improve(runner: &Runner, tool: &Tool, arguments: &Value, response: Response) -> Response {
    let mut response = super::programs::improve(runner, tool, arguments, response);
    let mut table = Table::load(runner.audit, tool);
    if table.borrow_absent_documents(runner.audit) {
        table.send(runner, tool);
        if !is_good(&response) {
            response = runner.call(tool, arguments).call;
        }
    }
    let key = format!("learning/{}/", tool.id());
    let spent: Spent = runner.audit.fact_at(&key).unwrap_or_default();
    if Asked::all(&response).is_empty() || is_good(&response) && spent.senses > 0 {
        return response;
    }
    let source: ToolSource = runner.audit.fact(&tool.id()).unwrap_or_default();
    let mut learner = Learner {
        runner,
        tool,
        arguments,
        shaper: Shaper::new(runner.audit, tool, arguments, &source),
        source: &source,
        table,
        spent,
        exceptions: Vec::new(),
        was_sensed: Vec::new(),
        reads_json: false,
        at_restart: Answers::default(),
    };
    let response = learner.run(response);
    runner.server.share(&key, &json!(learner.spent));
    response
}

/// How far a call got. A field that the answer lacked shows in the reply as a hole.
fn rank(response: &Response) -> impl Ord + use<> {
    let holes = ["undefined", "NaN", "[object Object]"].map(|hole| response.text.contains(hole));
    let steps = Asked::all(response).len() + response.programs().take(4).count();
    let worked = response.outcome == Outcome::Worked;
    (worked, is_good(response), worked && !holes.contains(&true), !response.broke(), steps)
}

/// Whether two errors differ in more than a value at their end.
fn is_other_error(new: &Response, old: &Response) -> bool {
    let same = new.gist.bytes().zip(old.gist.bytes()).take_while(|(new, old)| new == old).count();
    !new.broke() && same + 16 < new.gist.len().max(old.gist.len())
}

struct Learner<'a> {
    runner: &'a Runner<'a>,
    tool: &'a Tool,
    arguments: &'a Value,
    source: &'a ToolSource,
    shaper: Shaper<'a>,
    table: Table,
    spent: Spent,
    /// What the sensor last saw raised.
    exceptions: Vec<String>,
    /// The tables that the sensor has seen the server read.
    was_sensed: Vec<Answers>,
    /// Whether the server has been seen to read the answer as JSON.
    reads_json: bool,
    /// The table with which the server was last started afresh.
    at_restart: Answers,
}

impl Learner<'_> {
    fn run(&mut self, mut response: Response) -> Response {
        let mut tried = vec![self.table.answers.clone()];
        let mut best = (tried[0].clone(), response.clone());
        // Guesses start from where the evidence ended.
        let (mut base, mut guess, mut guesses) = (best.clone(), None::<Guess>, 0);
        let most = if self.runner.audit.is_in_haste() { HASTY_CALLS } else { MAX_CALLS };
        while self.spent.calls < most && self.spent.micros < MAX_MICROS {
            // What a wrong guess makes the server say is no evidence.
            let is_step = guess.as_ref().is_none_or(|guess| {
                rank(&response) > rank(&base.1)
                    || guess.may_lead_on
                        && rank(&response) == rank(&base.1)
                        && is_other_error(&response, &base.1)
            });
            if is_step {
                base = (self.table.answers.clone(), response.clone());
            }
            if is_step && self.repair(&response, &tried) {
                guess = None;
            } else if is_good(&best.1) || guesses == MAX_GUESSES {
                break;
            } else {
                let all = guesses::all(&self.shaper.leaves, &base.0, &base.1, self.reads_json);
                guess = all.into_iter().find(|guess| !tried.contains(&guess.answers));
                let Some(Guess { answers, .. }) = &guess else { break };
                self.table.answers.clone_from(answers);
                guesses += 1;
            }
            tried.push(self.table.answers.clone());
            self.table.send(self.runner, self.tool);
            response = self.call(&response);
            if response.outcome == Outcome::Unsent {
                break;
            }
            let is_tie = rank(&response) == rank(&best.1);
            if rank(&response) > rank(&best.1) || is_tie && guess.is_none() {
                best = (self.table.answers.clone(), response.clone());
            }
            // Each hang costs a whole timeout.
            if response.outcome == Outcome::Hung {
                break;
            }
        }
        if tried.last() != Some(&best.0) {
            self.table.answers = best.0;
            self.table.send(self.runner, self.tool);
            // An answer that was given up must not stay in the server, where other tools meet it.
            if self.at_restart.routes.iter().any(|it| !self.table.answers.routes.contains(it)) {
                self.runner.server.call(&table::restart());
            }
        }
        best.1
    }

    /// Calls again. A server that does not ask may have kept an earlier answer, so it starts afresh.
    fn call(&mut self, before: &Response) -> Response {
        let mut response = self.runner.call(self.tool, self.arguments).call;
        let asked = Asked::all(&response);
        let is_stuck = !is_good(&response) && response.text == before.text;
        let in_vain: u32 = self.runner.audit.fact_at(VAIN_RESTARTS).unwrap_or_default();
        if is_stuck
            && self.table.has_unasked(&asked, &self.at_restart)
            && in_vain < MAX_VAIN_RESTARTS
        {
            self.at_restart = self.table.answers.clone();
            self.runner.server.call(&table::restart());
            response = self.runner.call(self.tool, self.arguments).call;
            let in_vain = if response.text == before.text { in_vain + 1 } else { 0 };
            self.runner.server.share(VAIN_RESTARTS, &in_vain.into());
        }
        self.spent.calls += 1;
        self.spent.micros += response.exchange.micros.min(MAX_MICROS / 2);
        response
    }

    /// Changes the table by the best evidence that there is. Returns whether it is a new one.
    fn repair(&mut self, response: &Response, tried: &[Answers]) -> bool {
        let asked = Asked::all(response);
        let steps: [fn(&mut Self, &[Asked], &Response); 5] = [
            Self::by_description,
            Self::by_envelope,
            Self::by_sensor,
            Self::by_complaints,
            Self::by_source,
        ];
        let before = self.table.answers.clone();
        for step in steps {
            step(self, &asked, response);
            if !tried.contains(&self.table.answers) {
                return true;
            }
            self.table.answers.clone_from(&before);
        }
        false
    }

    /// Takes what an API description says, or else what another tool has learned.
    fn by_description(&mut self, asked: &[Asked], response: &Response) {
        for asked in asked.iter().filter(|it| !it.is_login()) {
            if self.table.find(asked).is_some() {
                continue;
            }
            let Asked { method, url, action, .. } = asked.clone();
            if let Some(Operation { status, content_type, schema }) =
                self.ask(OtherRequest::Operation { method, url, action })
                && (content_type.contains("json") || status == 204 || schema["const"].is_string())
            {
                let body = match schema["const"].as_str().filter(|_| !content_type.contains("json"))
                {
                    Some(text) => text.into(),
                    None => self.shaper.conform(Value::Null, &schema, asked).to_string(),
                };
                let route = self.table.route(asked);
                route.status = status;
                route.body = if status == 204 { String::new() } else { body };
                route.headers.retain(|(name, _)| name != "content-type");
                route.headers.insert(0, ("content-type".into(), content_type));
            } else if !is_good(response) {
                self.table.borrow(self.runner.audit, asked);
            }
        }
    }

    fn by_envelope(&mut self, asked: &[Asked], response: &Response) {
        if let Some(last) = asked.last().filter(|_| !is_good(response))
            && let Some(body) = self.table.body(last)
            && let Some(body) = complaints::as_envelope(&response.gist, &body)
        {
            self.table.route(last).body = body.to_string();
        }
    }

    fn by_sensor(&mut self, asked: &[Asked], response: &Response) {
        let is_spent = self.spent.senses >= if is_good(response) { 2 } else { MAX_SENSES };
        if is_spent
            || is_good(response) && response.is_slow()
            || self.was_sensed.contains(&self.table.answers)
        {
            return;
        }
        // One look is enough for a call that worked, unless it has led on to further requests.
        let is_known = |it: &Asked| it.is_login() || self.table.find(it).is_some();
        if is_good(response) && self.spent.senses > 0 && asked.iter().all(is_known) {
            return;
        }
        self.was_sensed.push(self.table.answers.clone());
        let mcp_assay_plugin::Request::Rpc(rpc) = &response.exchange.request else { return };
        let (method, params) = (rpc.method.clone(), mcp_assay_plugin::parse(&rpc.params));
        let Some(sensed) = self.ask::<Sensed>(OtherRequest::Sense { method, params }) else {
            self.spent.senses = MAX_SENSES;
            return;
        };
        self.spent.senses += 1;
        self.exceptions = sensed.exceptions;
        let last = sensed.wanted.len().saturating_sub(1);
        for (index, wanted) in sensed.wanted.iter().enumerate().take(table::MAX_ROUTES) {
            // The sensor does not see the header that names an action.
            let alike = asked.iter().filter(|it| it.url == wanted.url);
            let seen = alike.max_by_key(|it| it.body == wanted.request);
            let mut asked = Asked::of(&wanted.method, &wanted.url, &wanted.request, self.arguments);
            asked.action = seen.and_then(|it| it.action.clone());
            let is_left = asked.is_mcp() || asked.is_login() && (index < last || is_good(response));
            if !wanted.method.is_empty() && !is_left && shape::says_something(&wanted.schema) {
                self.reads_json = true;
                self.reshape(&asked, &wanted.schema, true);
            }
        }
    }

    fn by_complaints(&mut self, asked: &[Asked], response: &Response) {
        let Some(last) = asked.last().filter(|_| !is_good(response)) else { return };
        let logs = response.effects().filter_map(|effect| match effect {
            Effect::Log(text) => Some(text.clone()),
            _ => None,
        });
        let texts = [response.text.clone()].into_iter().chain(logs);
        let texts = Vec::from_iter(texts.chain(std::mem::take(&mut self.exceptions)).take(12));
        for text in texts {
            let Some(body) = self.table.body(last) else { return };
            let text = words::head(&text, 48_000);
            let complaints = match complaints::at_column(text, &body) {
                Some(complaint) => vec![complaint],
                None => complaints::read(text),
            };
            let repaired = complaints::apply(&self.shaper, &body, &complaints, last);
            if repaired != body {
                self.reads_json = true;
                self.table.route(last).body = repaired.to_string();
                return;
            }
        }
    }

    fn by_source(&mut self, asked: &[Asked], response: &Response) {
        let Some(last) = asked.last().filter(|_| !is_good(response)) else { return };
        let before = self.table.answers.clone();
        let output = self.tool.output_schema.iter().filter(|_| response.gist.contains("output"));
        for schema in output.chain(&self.source.answers).take(8) {
            self.reshape(last, schema, false);
            if self.table.answers != before {
                return;
            }
        }
    }

    /// Makes the answer to `asked` fit `schema`. If that `is_whole`, it lists all that is read, and
    /// the usual answer's other fields go, since a strict reader would trip over them.
    fn reshape(&mut self, asked: &Asked, schema: &Value, is_whole: bool) {
        let Some(old) = self.table.body(asked) else { return };
        let mut new = self.shaper.conform(old.clone(), schema, asked);
        if new == old {
            return;
        }
        // A server may keep one answer for all its tools, so each adds to what the others need.
        let is_new = self.table.find(asked).is_none();
        self.table.borrow(self.runner.audit, asked);
        if let Some(shared) =
            self.table.body(asked).filter(|_| is_new && self.table.find(asked).is_some())
        {
            new = self.shaper.conform(shared, schema, asked);
        } else if is_whole && is_new {
            let lean = self.shaper.conform(Value::Null, schema, asked);
            // A tool that passes the answer on needs something to show.
            if words::holds(&lean.to_string(), STAND_IN_WORDS) {
                new = lean;
            }
        }
        self.table.route(asked).body = new.to_string();
    }

    fn ask<T: DeserializeOwned>(&self, request: OtherRequest) -> Option<T> {
        serde_json::from_value(self.runner.server.call(&request.into()).result()?).ok()
    }
}
