//! What goes into the client and what comes out.

use std::{str::FromStr, time::Duration};

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{Challenge, HttpTarget};

pub type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// How to reach a server.
pub enum Transport {
    Stdio { stdin: Writer, stdout: Reader },
    Http(HttpTarget),
}

/// The two families of MCP revisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// Up to 2025-11-25: a handshake, then a session.
    Legacy,
    /// From 2026-07-28: every request stands alone.
    Modern,
}

impl FromStr for Era {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "legacy" => Ok(Self::Legacy),
            "modern" => Ok(Self::Modern),
            _ => Err("use `legacy` (up to 2025-11-25) or `modern` (2026-07-28)".into()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub client_name: String,
    pub client_version: String,
    /// `None` takes whichever the server answers in.
    pub era: Option<Era>,
    /// For the handshake, and for each page of a listing.
    pub timeout: Duration,
    /// Absolute folders to offer as roots. With none, the capability is not declared.
    pub roots: Vec<String>,
    /// Accepts the server's forms with their default values, instead of declining. A form may be
    /// the confirmation of something destructive, so this is for confined servers.
    pub accept_forms: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            client_name: "mcp-assay".into(),
            client_version: env!("CARGO_PKG_VERSION").into(),
            era: None,
            timeout: Duration::from_secs(30),
            roots: Vec::new(),
            accept_forms: false,
        }
    }
}

/// How a request ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Result(Value),
    /// A JSON-RPC error. A bare HTTP failure takes this form too, with `data.httpStatus`, and
    /// `data.retryAfter` in seconds if the server names a wait.
    Error(Value),
    Timeout,
    /// The connection ended or had to be given up; says why.
    Closed(String),
}

impl Outcome {
    pub(crate) fn is_rate_limited(&self) -> bool {
        matches!(self, Self::Error(error) if error["data"]["httpStatus"] == 429)
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let Self::Error(error) = self else { return None };
        error["data"]["retryAfter"].as_u64().map(Duration::from_secs)
    }

    /// Why there is no result, as a clause.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Result(_) => "the result has the wrong shape".into(),
            Self::Error(error) => match error["message"].as_str() {
                Some(message) if error["data"]["httpStatus"].is_u64() => excerpt(message),
                Some(message) => {
                    format!("{} (error {})", excerpt(message), error["code"].as_i64().unwrap_or(0))
                }
                None => excerpt(&error.to_string()),
            },
            Self::Timeout => "no reply came in time".into(),
            Self::Closed(why) => why.clone(),
        }
    }
}

/// Something that the server sent besides a reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Incident {
    /// A request or a notification.
    Message(Value),
    /// Output that is not JSON-RPC, or a reply that nothing was waiting for.
    Noise(String),
    /// Output was dropped at a limit; says which.
    Overflow(String),
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("the server ended before it answered: {0}")]
    Closed(String),
    #[error(
        "the server did not answer the MCP handshake in time; check that it is an MCP server, or \
         raise --timeout"
    )]
    Timeout,
    #[error("{0}")]
    Unauthorized(Box<Challenge>),
    #[error("the server refused the MCP handshake: {0}")]
    Refused(String),
    #[error(
        "the server's rate limit turned the handshake away ({said}); raise that limit, or try later"
    )]
    RateLimited { said: String, retry_after: Option<Duration> },
    /// The address does not lead to an MCP endpoint that may be used.
    #[error("{0}")]
    Http(String),
}

/// A short piece of a server's text that is safe on one line of a terminal.
pub(crate) fn excerpt(text: &str) -> String {
    const LENGTH: usize = 300;
    let mut characters = text.trim().chars();
    let mut short = String::new();
    for character in characters.by_ref().take(LENGTH) {
        match character {
            '"' | '\'' | '\\' => short.push(character),
            _ if character.is_whitespace() => short.push(' '),
            _ => short.extend(character.escape_debug()),
        }
    }
    if characters.next().is_some() {
        short.push('…');
    }
    short
}
