//! An MCP client for servers that cannot be trusted.
//!
//! SDK clients drop what they do not understand, and that is the evidence an auditor needs. This one
//! keeps unknown fields and stray output, can send broken frames, and bounds everything it reads.

mod answers;
mod client;
mod frame;
mod handshake;
mod http;
mod inbox;
mod limits;
mod listing;
mod rounds;
mod stdio;
mod types;

pub use client::Client;
pub use http::{Challenge, Dialer, Duplex, HttpProbe, HttpTarget, Login, OAuth, Stream};
pub use listing::{ListFailure, Listing};
pub use types::{ConnectError, Era, Incident, Options, Outcome, Reader, Transport, Writer};

/// The parsers that read a server's bytes, for fuzzers.
#[doc(hidden)]
pub mod fuzz {
    pub fn frame(bytes: &[u8]) {
        let _ = crate::frame::parse(bytes);
    }

    pub fn event_stream(bytes: &[u8]) {
        let mut parser = crate::http::EventParser::default();
        for chunk in bytes.chunks(7) {
            let _ = parser.feed(chunk);
        }
    }

    pub fn challenge(header: &str) {
        let _ = crate::Challenge::parse(401, header);
    }
}
