//! The decoy world and its network, seen as an engine sees them.

#![cfg(unix)]

mod databases;
mod files;
mod logins;
mod network;
mod samples;
mod substitutes;
