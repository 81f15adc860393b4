//! The client against scripted servers, well-behaved and hostile, inside this process.

mod hostile;
mod oauth;
mod peer;
mod stdio;
mod streamable;
mod web;
