//! Sorts everything that a server sends: replies to whoever waits, the rest into incidents.

use std::{
    collections::HashMap,
    sync::atomic::AtomicBool,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    Incident, Options, Outcome, answers,
    frame::{self, FrameError},
    limits,
};

/// Waits for a reply with an id that the client did not issue, as a raw frame may bring.
pub const STRAY: u64 = u64::MAX;
/// A request whose reply, if one ever comes, is of no interest.
pub const UNHEEDED: &str = "listen";

pub struct Inbox {
    pub options: Options,
    /// Overrides [`Options::accept_forms`] for the time being.
    pub declines_forms: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: HashMap<u64, oneshot::Sender<Outcome>>,
    last_answered: Option<u64>,
    incidents: Vec<Incident>,
    chatter: Used,
    others: Used,
    flooded: bool,
    closed: Option<String>,
}

#[derive(Default)]
struct Used {
    count: usize,
    weight: usize,
}

/// A claim on one reply.
pub struct Ticket<'a> {
    inbox: &'a Inbox,
    id: u64,
    reply: oneshot::Receiver<Outcome>,
}

impl Ticket<'_> {
    pub async fn reply(&mut self) -> Outcome {
        (&mut self.reply).await.unwrap_or_else(|_| Outcome::Closed("the client gave up".into()))
    }

    pub fn arrived(&mut self) -> Option<Outcome> {
        self.reply.try_recv().ok()
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.inbox.state().waiting.remove(&self.id);
    }
}

impl Inbox {
    pub fn new(options: Options) -> Self {
        Self { options, declines_forms: AtomicBool::new(false), state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn expect(&self, id: u64) -> Ticket<'_> {
        let (sender, reply) = oneshot::channel();
        let mut state = self.state();
        match &state.closed {
            Some(why) => drop(sender.send(Outcome::Closed(why.clone()))),
            None => drop(state.waiting.insert(id, sender)),
        }
        Ticket { inbox: self, id, reply }
    }

    /// Ends every request, now and from now on.
    pub fn close(&self, why: &str) {
        let mut state = self.state();
        state.closed.get_or_insert_with(|| why.into());
        for (_, sender) in state.waiting.drain() {
            let _ = sender.send(Outcome::Closed(why.into()));
        }
    }

    /// Records that a frame was too large to read, and returns the reason.
    pub fn oversized(&self) -> String {
        let why = format!(
            "the server sent a message of more than {} MiB, or with too many values to hold",
            limits::FRAME_BYTES >> 20
        );
        self.state().record(Incident::Overflow(why.clone()), 0);
        why
    }

    /// Records a request that came inside a result.
    pub fn note(&self, request: &Value) {
        self.state().record(Incident::Message(request.clone()), frame::weight(request));
    }

    pub fn take_incidents(&self) -> Vec<Incident> {
        let mut state = self.state();
        (state.chatter, state.others, state.flooded) = Default::default();
        std::mem::take(&mut state.incidents)
    }

    /// Takes in one frame, and returns the answers to any requests in it. An error means that a
    /// reply may have been lost.
    pub fn deliver(&self, bytes: &[u8]) -> Result<Vec<Value>, String> {
        let frame = match frame::parse(bytes) {
            Ok(frame) => frame,
            Err(FrameError::TooHeavy) => return Err(self.oversized()),
            Err(FrameError::NotJson) => {
                // A log line without its newline runs into the next message.
                let start = memchr::memmem::find(bytes, b"{\"").unwrap_or(0);
                let rest = (start > 0).then(|| frame::parse(&bytes[start..]).ok()).flatten();
                let Some(rest) = rest.filter(|rest| is_reply(&rest.value)) else {
                    self.noise(bytes);
                    return Ok(Vec::new());
                };
                self.noise(&bytes[..start]);
                rest
            }
        };
        if frame.pruned {
            let why = format!("a message was nested more than {} levels deep", limits::DEPTH);
            self.state().record(Incident::Overflow(why), 0);
        }
        if is_reply(&frame.value) && str::from_utf8(bytes).is_err() {
            self.state().record(Incident::Overflow("a reply was not UTF-8".into()), 0);
        }
        Ok(match frame.value {
            Value::Array(batch) if batch.iter().any(|item| item.get("jsonrpc").is_some()) => {
                let sort = |message: Value| self.sort(frame::weight(&message), message);
                // Every message is sorted, even if it gets no answer.
                let answers = batch.into_iter().filter_map(sort).enumerate();
                answers
                    .filter_map(|(count, it)| (count < limits::INCIDENTS).then_some(it))
                    .collect()
            }
            message => self.sort(frame.weight, message).into_iter().collect(),
        })
    }

    fn sort(&self, weight: usize, mut message: Value) -> Option<Value> {
        if message["method"].is_string() && message.get("jsonrpc").is_some() {
            let response = message.get("id").filter(|id| !id.is_null()).map(|id| {
                match answers::answer(self, &message) {
                    Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                    None => {
                        let error = json!({"code": -32601, "message": "Method not found"});
                        json!({"jsonrpc": "2.0", "id": id, "error": error})
                    }
                }
            });
            if !is_bare_progress(&message) {
                self.state().record(Incident::Message(message), weight);
            }
            return response;
        }
        let waiter = is_reply(&message).then(|| self.state().waiter(&message)).flatten();
        match waiter {
            Some(waiter) if message["error"].is_null() => {
                let _ = waiter.send(Outcome::Result(message["result"].take()));
            }
            Some(waiter) => drop(waiter.send(Outcome::Error(message["error"].take()))),
            None if message["id"] == UNHEEDED => {}
            None => self.noise(message.to_string().as_bytes()),
        }
        None
    }

    fn noise(&self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_end();
        if !text.is_empty() {
            self.state().record(Incident::Noise(text.into()), text.len());
        }
    }
}

/// Whether a message only logs something, or reports progress.
pub fn is_chatter(message: &Value) -> bool {
    matches!(message["method"].as_str(), Some("notifications/message" | "notifications/progress"))
}

/// A progress message with nothing but its numbers, of which a long call may send any amount.
fn is_bare_progress(message: &Value) -> bool {
    let is_count = |(key, value): (&String, &Value)| {
        matches!(key.as_str(), "progressToken" | "progress" | "total") && value.is_number()
    };
    message["method"] == "notifications/progress"
        && message.as_object().is_some_and(|fields| fields.len() == 3)
        && message["params"].as_object().is_some_and(|params| params.iter().all(is_count))
}

fn is_reply(message: &Value) -> bool {
    let has = |key| message.get(key).is_some();
    (has("result") || has("error")) && (has("jsonrpc") || has("id"))
}

impl State {
    fn waiter(&mut self, reply: &Value) -> Option<oneshot::Sender<Outcome>> {
        let id = &reply["id"];
        if id == UNHEEDED {
            return None;
        }
        let number = id.as_u64().or_else(|| id.as_str()?.parse().ok());
        let named = number.and_then(|number| self.waiting.remove(&number));
        if named.is_some() {
            self.last_answered = number;
        } else if number.is_some() && number == self.last_answered {
            // A client may show the second reply, which no judge takes for one.
            self.record(Incident::Overflow("a request was answered twice".into()), 0);
            return None;
        }
        named.or_else(|| self.waiting.remove(&STRAY)).or_else(|| {
            // A server that could not read a request cannot name it.
            let unnamed = id.is_null() && !reply["error"].is_null() && self.waiting.len() == 1;
            unnamed.then(|| self.waiting.drain().next())?.map(|(_, waiter)| waiter)
        })
    }

    fn record(&mut self, incident: Incident, weight: usize) {
        let is_routine = match &incident {
            Incident::Message(message) => is_chatter(message),
            Incident::Noise(_) => true,
            Incident::Overflow(_) => false,
        };
        let (used, most, heaviest) = match is_routine {
            true => (&mut self.chatter, limits::CHATTER, limits::CHATTER_WEIGHT),
            false => (&mut self.others, limits::INCIDENTS, limits::INCIDENT_WEIGHT),
        };
        if used.count < most && used.weight + weight <= heaviest {
            *used = Used { count: used.count + 1, weight: used.weight + weight };
            self.incidents.push(incident);
        } else if !std::mem::replace(&mut self.flooded, true) {
            self.incidents.push(Incident::Overflow(format!(
                "the server sent more than {most} messages or {} MiB besides its replies",
                heaviest >> 20
            )));
        }
    }
}
