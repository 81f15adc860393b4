//! The checks for a hostile server: `scan`, and what the watcher sees during `run`.

mod advisories;
mod bad_input;
mod behaviours;
mod catalogue;
mod conduct;
mod hiding;
mod inputs;
mod kit;
mod provenance;
mod source;
mod surface;
