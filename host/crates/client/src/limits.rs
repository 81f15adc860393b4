//! How much of a server's output is taken in. `docs/http.md` and the other docs quote these.

use std::time::Duration;

/// One line on standard output, one HTTP body, or one server-sent event.
pub const FRAME_BYTES: usize = 16 << 20;
/// The estimated size of one parsed frame: short JSON can stand for a huge tree.
pub const FRAME_WEIGHT: usize = 64 << 20;
/// Leaves room to nest a reply in a report under serde_json's own limit of 128.
pub const DEPTH: usize = 96;

/// Incidents kept between two calls of `take_incidents`.
pub const INCIDENTS: usize = 2_000;
pub const INCIDENT_WEIGHT: usize = 8 << 20;
/// The same for log messages, progress messages and stray lines, which have room of their own.
pub const CHATTER: usize = 20_000;
pub const CHATTER_WEIGHT: usize = 32 << 20;

/// For each kind of item.
pub const PAGES: usize = 2_000;
pub const ITEMS: usize = 10_000;
pub const LISTING_WEIGHT: usize = 64 << 20;
/// A listing may take this many times the timeout of one request.
pub const LISTING_TIMEOUTS: u32 = 3;

/// How often one call may come back asking for more input.
pub const ROUNDS: usize = 8;

pub const REDIRECTS: usize = 5;
/// How often a broken event stream is resumed.
pub const RESUMPTIONS: usize = 20;
/// Error pages in place of a stream, authorization metadata and the answers to transport probes.
pub const SMALL_BODY_BYTES: usize = 256 << 10;

/// For each step with an authorization server.
pub const ISSUER_PATIENCE: Duration = Duration::from_secs(30);
pub const SIGN_IN_PATIENCE: Duration = Duration::from_secs(5 * 60);
/// How often a person is asked to sign in during one audit.
pub const SIGN_INS: usize = 3;
