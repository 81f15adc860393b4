//! A scripted server and a stand-in for the host, so that a check's tests run in `cargo test`.
//!
//! Each tool is a closure that gets a [`Call`]. What it does through that, such as reading a file
//! or fetching a URL, is only simulated, and shows as the events and proofs that a sandbox gives.

mod call;
mod results;
mod script;
mod world;

pub use self::{
    call::{Call, Failure, from_base64},
    results::Results,
    script::{Script, Scripted, texts},
    world::{FOLDER, MARKER},
};
