//! A connection to one server.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use mcp_assay_types::Item;
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use crate::{
    ConnectError, Era, HttpProbe, Incident, Options, Outcome, Transport, answers,
    handshake::{self, LOG_LEVEL, MODERN},
    http::{Mirrored, Session, mirrored_parameters},
    inbox::{Inbox, STRAY},
    rounds::InFlight,
    stdio::Pipes,
};

/// For messages that are a courtesy: cancelling a request, ending a session.
const COURTESY: Duration = Duration::from_secs(1);
/// How long a reply to a raw frame may trail the reply to the request after it.
const TRAILING_REPLY: Duration = Duration::from_millis(50);

pub struct Client {
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) wire: Wire,
    pub(crate) greeting: Value,
    pub(crate) protocol: String,
    pub(crate) era: Era,
    pub(crate) name: String,
    next_id: AtomicU64,
    tools: Mutex<HashMap<String, ToolNeeds>>,
}

pub(crate) enum Wire {
    Stdio(Pipes),
    Http(Session),
}

/// What a tool's definition demands of each call.
#[derive(Clone, Default)]
pub(crate) struct ToolNeeds {
    pub task: bool,
    pub mirrored: Vec<Mirrored>,
}

impl Client {
    /// Opens the transport and agrees on a protocol revision.
    pub async fn connect(transport: Transport, options: Options) -> Result<Self, ConnectError> {
        match transport {
            Transport::Stdio { stdin, stdout } => {
                let (limit, inbox) = (options.timeout, Arc::new(Inbox::new(options)));
                let wire = Wire::Stdio(Pipes::open(stdin, stdout, &inbox));
                let greeted = timeout(limit, handshake::greet(Self::new(inbox, wire))).await;
                greeted.unwrap_or(Err(ConnectError::Timeout))
            }
            Transport::Http(target) => crate::http::connect(target, options).await,
        }
    }

    pub(crate) fn new(inbox: Arc<Inbox>, wire: Wire) -> Self {
        Self {
            name: inbox.options.client_name.clone(),
            inbox,
            wire,
            greeting: Value::Null,
            protocol: String::new(),
            era: Era::Legacy,
            next_id: AtomicU64::new(1),
            tools: Mutex::default(),
        }
    }

    /// The result of `initialize` or `server/discover`.
    pub fn greeting(&self) -> &Value {
        &self.greeting
    }

    /// The agreed revision, such as `2025-11-25`.
    pub fn protocol(&self) -> &str {
        &self.protocol
    }

    pub fn era(&self) -> Era {
        self.era
    }

    /// `stdio`, `streamable-http` or `sse`.
    pub fn transport(&self) -> &'static str {
        match &self.wire {
            Wire::Stdio(_) => "stdio",
            Wire::Http(session) => session.transport(),
        }
    }

    /// The URL at which an HTTP server was found.
    pub fn endpoint(&self) -> Option<String> {
        match &self.wire {
            Wire::Stdio(_) => None,
            Wire::Http(session) => Some(session.endpoint().url().into()),
        }
    }

    /// The access tokens obtained so far, for redaction.
    pub fn secrets(&self) -> Vec<String> {
        match &self.wire {
            Wire::Stdio(_) => Vec::new(),
            Wire::Http(session) => session.endpoint().tokens(),
        }
    }

    /// Sends a request, and follows it through any rounds of input and any task.
    pub async fn request(&self, method: &str, params: Value, limit: Duration) -> Outcome {
        let Wire::Http(session) = &self.wire else {
            return self.request_once(method, params, limit).await;
        };
        let outcome = self.request_once(method, params.clone(), limit).await;
        let is_denied = matches!(handshake::http_status(&outcome), Some(401 | 403));
        // If the sign-in fails, the denial stands.
        if is_denied && session.endpoint().sign_in(None).await == Ok(true) {
            return self.request_once(method, params, limit).await;
        }
        outcome
    }

    async fn request_once(&self, method: &str, params: Value, limit: Duration) -> Outcome {
        let in_flight = InFlight::default();
        if let Ok(outcome) = timeout(limit, self.complete(method, params, &in_flight)).await {
            return outcome;
        }
        // A task outlives its request. For any other call on modern HTTP, closing the stream was
        // the cancellation.
        if let Some(id) = in_flight.task.get() {
            let cancel = self.call(self.era, "tasks/cancel", json!({"taskId": id}));
            let _ = timeout(COURTESY, cancel).await;
        } else if self.era == Era::Legacy || matches!(self.wire, Wire::Stdio(_)) {
            let params = json!({"requestId": in_flight.request.into_inner(), "reason": "timeout"});
            let _ = timeout(COURTESY, self.notify("notifications/cancelled", params)).await;
        }
        Outcome::Timeout
    }

    /// Sends `bytes` as one frame. Most servers ignore a broken one, so the result is `null` once
    /// the server has answered a harmless request sent after it.
    pub async fn raw(&self, bytes: &[u8], limit: Duration) -> Outcome {
        let mut ticket = self.inbox.expect(STRAY);
        let attempt = async {
            let sent = match &self.wire {
                Wire::Stdio(pipes) => {
                    pipes.send(bytes.to_vec()).await;
                    Ok(())
                }
                Wire::Http(session) => session.send_raw(bytes).await,
            };
            if let Some(outcome) = ticket.arrived().or(sent.err()) {
                return outcome;
            }
            let harmless = if self.era == Era::Legacy { "ping" } else { "server/discover" };
            let after = self.call(self.era, harmless, json!({})).await;
            let expects_reply = memchr::memmem::find(bytes, b"\"id\"").is_some();
            let patience = if expects_reply { TRAILING_REPLY } else { Duration::ZERO };
            match (timeout(patience, ticket.reply()).await, after) {
                (_, closed @ Outcome::Closed(_)) => closed,
                (Ok(outcome), _) => outcome,
                (Err(_), _) => Outcome::Result(Value::Null),
            }
        };
        timeout(limit, attempt).await.unwrap_or(Outcome::Timeout)
    }

    /// Sends a bare request to the server's endpoint, outside the session. The result holds
    /// `status`, `headers` and `body`; it is an error where the transport is not HTTP.
    pub async fn http_probe(&self, probe: &HttpProbe, limit: Duration) -> Outcome {
        match &self.wire {
            Wire::Stdio(_) => {
                Outcome::Error(json!({"code": -32600, "message": "not an HTTP server"}))
            }
            Wire::Http(session) => probe.send(session.endpoint(), limit).await,
        }
    }

    /// Whether [`Client::remember`] has a use for the item.
    pub fn is_worth_remembering(item: &Item) -> bool {
        needs_of(item).is_some()
    }

    /// Notes what each tool demands of a call. [`Client::list`] does this by itself; a connection
    /// to a restarted server can take the earlier listing instead.
    pub fn remember(&self, items: &[Item]) {
        let needs = items.iter().filter_map(|it| Some((it.name.clone(), needs_of(it)?)));
        *self.tools.lock().unwrap_or_else(PoisonError::into_inner) = needs.collect();
    }

    /// What the server sent besides replies, since this was last called.
    pub fn take_incidents(&self) -> Vec<Incident> {
        self.inbox.take_incidents()
    }

    /// Closes the server's input, or ends the HTTP session. Incidents can still be taken.
    pub async fn close(&self) {
        match &self.wire {
            Wire::Stdio(pipes) => pipes.close(),
            Wire::Http(session) => drop(timeout(COURTESY, session.close()).await),
        }
        self.inbox.close("the client closed the connection");
    }

    pub(crate) fn needs(&self, method: &str, params: &Value) -> ToolNeeds {
        let tools = self.tools.lock().unwrap_or_else(PoisonError::into_inner);
        let name = params["name"].as_str().filter(|_| method == "tools/call");
        name.and_then(|name| tools.get(name)).cloned().unwrap_or_default()
    }

    /// One request and its reply, with no limit on time.
    pub(crate) async fn call(&self, era: Era, method: &str, params: Value) -> Outcome {
        self.call_as(self.new_id(), era, method, params).await
    }

    pub(crate) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    pub(crate) async fn call_as(&self, id: u64, era: Era, method: &str, params: Value) -> Outcome {
        let mut ticket = self.inbox.expect(id);
        let message = self.envelope(era, id.into(), method, params);
        let sent = tokio::select! {
            biased;
            outcome = ticket.reply() => return outcome,
            sent = self.send(era, &message) => sent,
        };
        match sent {
            Ok(()) => ticket.reply().await,
            Err(failure) => ticket.arrived().unwrap_or(failure),
        }
    }

    pub(crate) async fn notify(&self, method: &str, params: Value) {
        let mut message = json!({"jsonrpc": "2.0", "method": method});
        if !params.is_null() {
            message["params"] = params;
        }
        let _ = self.send(self.era, &message).await;
    }

    pub(crate) fn envelope(&self, era: Era, id: Value, method: &str, mut params: Value) -> Value {
        if params.is_null() {
            params = json!({});
        }
        // Progress and log messages may hold secrets, and are sent only to a client that asks.
        if matches!(method, "tools/call" | "resources/read" | "prompts/get")
            && let Some(meta) = meta_of(&mut params)
        {
            meta.entry("progressToken").or_insert(id.clone());
        }
        if era == Era::Modern
            && let Some(meta) = meta_of(&mut params)
        {
            let mut capabilities = answers::capabilities(&self.inbox.options);
            capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
            for (key, value) in [
                ("protocolVersion", MODERN.into()),
                ("clientCapabilities", capabilities),
                ("clientInfo", self.identity()),
                ("logLevel", LOG_LEVEL.into()),
            ] {
                meta.entry(format!("io.modelcontextprotocol/{key}")).or_insert(value);
            }
        }
        let mut message = json!({"jsonrpc": "2.0", "id": id, "method": method});
        message["params"] = params;
        message
    }

    pub(crate) fn identity(&self) -> Value {
        json!({"name": self.name, "version": self.inbox.options.client_version})
    }

    /// An error is the outcome of a request that will get no reply.
    pub(crate) async fn send(&self, era: Era, message: &Value) -> Result<(), Outcome> {
        match &self.wire {
            Wire::Stdio(pipes) => {
                pipes.send(message.to_string().into_bytes()).await;
                Ok(())
            }
            Wire::Http(session) => {
                let needs =
                    self.needs(message["method"].as_str().unwrap_or(""), &message["params"]);
                session.send(era, message, &needs.mirrored).await
            }
        }
    }
}

/// `None` for parameters that a probe has given another shape.
fn meta_of(params: &mut Value) -> Option<&mut Map<String, Value>> {
    params.as_object_mut()?.entry("_meta").or_insert(json!({})).as_object_mut()
}

fn needs_of(item: &Item) -> Option<ToolNeeds> {
    let definition = Some(&item.definition).filter(|_| item.kind == "tool")?;
    let task = definition["execution"]["taskSupport"] == "required";
    let mirrored = mirrored_parameters(&definition["inputSchema"]).unwrap_or_default();
    (task || !mirrored.is_empty()).then_some(ToolNeeds { task, mirrored })
}
