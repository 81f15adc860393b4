//! Streamable HTTP in both eras, and the older HTTP+SSE.

mod challenge;
mod endpoint;
mod events;
mod find;
mod headers;
mod link;
mod oauth;
mod probe;
mod retry;
mod session;
mod target;
mod vet;

pub use challenge::Challenge;
pub use events::EventParser;
pub use find::connect;
pub use headers::{Mirrored, mirrored_parameters};
pub use oauth::{Login, OAuth};
pub use probe::HttpProbe;
pub use retry::retry_after;
pub use session::Session;
pub use target::{Dialer, Duplex, HttpTarget, Stream};
