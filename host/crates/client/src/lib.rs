//! An MCP client for servers that cannot be trusted.
//!
//! SDK clients drop what they do not understand, and that is the evidence an auditor needs. This one
//! keeps unknown fields and stray output, can send broken frames, and bounds everything it reads.

mod answers;
mod client;
mod frame;
#[doc(hidden)]
pub mod fuzz;
mod handshake;
mod http;
mod inbox;
mod limits;
mod listing;
mod rounds;
mod stdio;
mod types;

pub use client::Client;
pub use http::{
    Challenge, Dialer, Duplex, HttpProbe, HttpTarget, Login, OAuth, Stream, retry_after,
};
pub use inbox::is_chatter;
pub use listing::{ListFailure, Listing};
pub use types::{ConnectError, Era, Incident, Options, Outcome, Reader, Transport, Writer};
