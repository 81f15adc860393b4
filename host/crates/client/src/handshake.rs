//! Finds out which era a server speaks.
//!
//! `initialize` goes first. A modern server answers it at once with an error, whereas a legacy
//! server may meet `server/discover` with silence or by exiting, which costs a wait or a restart.
//! Over stdio that first request also carries the modern envelope. Legacy servers ignore it, and
//! some servers of both eras show their modern side only to a connection that opens with it.

use std::{pin::pin, time::Duration};

use serde_json::{Map, Value, json};

use crate::{
    Client, ConnectError, Era, Outcome, answers, client::Wire, inbox::UNHEEDED, types::excerpt,
};

pub const MODERN: &str = "2026-07-28";
/// The lowest, so that no message is held back.
pub const LOG_LEVEL: &str = "debug";
/// Newest first.
const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const UNSUPPORTED_VERSION: i64 = -32022;
const INVALID_REQUEST: i64 = -32600;
/// A server that has just answered gets this long to answer a second greeting.
const SECOND_GREETING_PATIENCE: Duration = Duration::from_secs(2);

/// The outcome of a failed attempt is kept whole, so that HTTP can tell a wrong address from a refusal.
type Attempt = Result<(Era, Value), Outcome>;

pub async fn greet(client: Client) -> Result<Client, ConnectError> {
    try_greet(client).await.map_err(refusal)
}

pub fn refusal(outcome: Outcome) -> ConnectError {
    match outcome {
        Outcome::Closed(why) => ConnectError::Closed(why),
        Outcome::Timeout => ConnectError::Timeout,
        Outcome::Error(ref error) if error["data"]["supported"].is_array() => {
            let supported = excerpt(&error["data"]["supported"].to_string());
            ConnectError::Refused(format!("{}; it supports {supported}", outcome.describe()))
        }
        _ => ConnectError::Refused(outcome.describe()),
    }
}

pub async fn try_greet(mut client: Client) -> Result<Client, Outcome> {
    let (era, greeting) = match client.inbox.options.era {
        Some(Era::Legacy) => initialize(&client, Era::Legacy).await?,
        Some(Era::Modern) => discover(&client).await?,
        None => detect(&client).await?,
    };
    client.era = era;
    client.protocol = match era {
        Era::Legacy => excerpt(greeting["protocolVersion"].as_str().unwrap_or(LEGACY[3])),
        Era::Modern => MODERN.into(),
    };
    client.greeting = greeting;
    if let Wire::Http(session) = &client.wire {
        session.agree(&client.protocol);
    }
    match era {
        Era::Legacy => client.notify("notifications/initialized", Value::Null).await,
        Era::Modern => subscribe(&client).await,
    }
    if let (Wire::Http(session), Era::Legacy) = (&client.wire, era) {
        session.listen().await;
    }
    ask_for_logs(&client).await;
    Ok(client)
}

/// A legacy server may keep its log to itself until it is given a level. A modern one gets the
/// level with each request.
async fn ask_for_logs(client: &Client) {
    if client.era == Era::Legacy && !client.greeting["capabilities"]["logging"].is_null() {
        let asking = client.call(Era::Legacy, "logging/setLevel", json!({"level": LOG_LEVEL}));
        let _ = tokio::time::timeout(SECOND_GREETING_PATIENCE, asking).await;
    }
}

async fn detect(client: &Client) -> Attempt {
    let envelope = if matches!(client.wire, Wire::Stdio(_)) { Era::Modern } else { Era::Legacy };
    let mut legacy = pin!(initialize(client, envelope));
    let refusal = match tokio::time::timeout(client.inbox.options.timeout / 2, &mut legacy).await {
        Ok(Err(refusal @ (Outcome::Error(_) | Outcome::Result(_)))) => refusal,
        Ok(settled) => return settled,
        // Either a slow starter, or a modern server that ignores what it does not know.
        Err(_) => {
            return tokio::select! {
                biased;
                Ok(agreed) = &mut legacy => Ok(agreed),
                Ok(agreed) = discover(client) => Ok(agreed),
                else => Err(Outcome::Timeout),
            };
        }
    };
    if matches!(http_status(&refusal), Some(401 | 403 | 429)) {
        return Err(refusal);
    }
    match discover(client).await {
        Ok(agreed) => Ok(agreed),
        // A strict legacy server may have objected to the envelope alone.
        Err(Outcome::Error(_)) if envelope == Era::Modern => initialize(client, Era::Legacy).await,
        Err(limited) if limited.is_rate_limited() => Err(limited),
        Err(_) => Err(refusal),
    }
}

impl Client {
    /// Introduces itself again, as `name`. Returns whether the server went along; if it did not,
    /// only a fresh connection can change the name.
    pub async fn rename(&mut self, name: &str) -> bool {
        self.name = name.into();
        let greet = async {
            match (self.era, &self.wire) {
                (Era::Modern, _) => discover(self).await.ok(),
                (Era::Legacy, Wire::Http(_)) => None,
                (Era::Legacy, Wire::Stdio(_)) => {
                    let agreed = initialize(self, Era::Legacy).await.ok()?;
                    self.notify("notifications/initialized", Value::Null).await;
                    Some(agreed)
                }
            }
        };
        let agreed = tokio::time::timeout(SECOND_GREETING_PATIENCE, greet).await.ok().flatten();
        let Some((_, greeting)) = agreed else { return false };
        self.greeting = greeting;
        ask_for_logs(self).await;
        true
    }

    /// The other era, if the server may speak it too. Only a fresh connection can tell for sure.
    /// This may send one request.
    pub async fn other_era(&self) -> Option<Era> {
        if self.era == Era::Modern {
            return Some(Era::Legacy);
        }
        // Anything older predates the modern era, and may not survive an unknown method.
        if self.protocol.as_str() < LEGACY[0] || self.transport() == "sse" {
            return None;
        }
        match tokio::time::timeout(SECOND_GREETING_PATIENCE, discover(self)).await.ok()? {
            Ok(_) => Some(Era::Modern),
            // It knows the method, but this connection is bound to the legacy era.
            Err(Outcome::Error(error)) if matches!(self.wire, Wire::Stdio(_)) => {
                (error["code"] == INVALID_REQUEST).then_some(Era::Modern)
            }
            Err(_) => None,
        }
    }
}

pub fn http_status(outcome: &Outcome) -> Option<u64> {
    match outcome {
        Outcome::Error(error) => error["data"]["httpStatus"].as_u64(),
        _ => None,
    }
}

async fn initialize(client: &Client, envelope: Era) -> Attempt {
    let offer = |version: &str| {
        let params = json!({
            "protocolVersion": version,
            "capabilities": answers::capabilities(&client.inbox.options),
            "clientInfo": client.identity(),
        });
        client.call(envelope, "initialize", params)
    };
    let mut outcome = offer(LEGACY[0]).await;
    // A server should counter with its own revision, but some list theirs in an error instead.
    if let Outcome::Error(error) = &outcome
        && let Some(older) =
            LEGACY[1..].iter().find(|older| lists(&error["data"]["supported"], older))
    {
        outcome = offer(older).await;
    }
    match outcome {
        Outcome::Result(greeting) if greeting.is_object() => Ok((Era::Legacy, greeting)),
        other => Err(other),
    }
}

async fn discover(client: &Client) -> Attempt {
    let mut outcome = client.call(Era::Modern, "server/discover", json!({})).await;
    if let Outcome::Error(error) = &outcome
        && error["code"] == UNSUPPORTED_VERSION
        && lists(&error["data"]["supported"], MODERN)
    {
        outcome = client.call(Era::Modern, "server/discover", json!({})).await;
    }
    match outcome {
        Outcome::Result(greeting) if lists(&greeting["supportedVersions"], MODERN) => {
            Ok((Era::Modern, greeting))
        }
        Outcome::Result(greeting) => Err(Outcome::Error(json!({
            "code": UNSUPPORTED_VERSION,
            "message": format!("it does not speak revision {MODERN}"),
            "data": {"supported": greeting["supportedVersions"]},
        }))),
        other => Err(other),
    }
}

fn lists(versions: &Value, version: &str) -> bool {
    versions.as_array().is_some_and(|versions| versions.iter().any(|listed| listed == version))
}

/// A modern server announces changes to its lists only to a client that asked.
async fn subscribe(client: &Client) {
    let wanted: Map<_, _> = ["tools", "prompts", "resources"]
        .into_iter()
        .filter(|kind| client.greeting["capabilities"][kind]["listChanged"] == true)
        .map(|kind| (format!("{kind}ListChanged"), Value::Bool(true)))
        .collect();
    if wanted.is_empty() {
        return;
    }
    let params = json!({"notifications": wanted});
    let message = client.envelope(Era::Modern, UNHEEDED.into(), "subscriptions/listen", params);
    match &client.wire {
        Wire::Stdio(pipes) => pipes.send(message.to_string().into_bytes()).await,
        Wire::Http(session) => session.subscribe(&message).await,
    }
}
