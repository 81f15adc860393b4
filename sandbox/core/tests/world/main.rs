//! The decoy world and its network, seen as an engine sees them.

#![cfg(unix)]

mod files;
mod network;
mod samples;
mod substitutes;
