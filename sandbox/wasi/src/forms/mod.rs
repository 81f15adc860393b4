//! How each form of program is entered.

mod command;
mod exports;
pub mod http;

use std::sync::Arc;

use anyhow::Context;
use mcp_assay_sandbox::Channel;
use serde_json::Value;
use wasmtime::component::InstancePre;
use wasmtime_wasi::p2::bindings::CommandPre;

use self::{exports::Library, http::Handler};
use crate::{Form, binary::EXPECTED, guest::Guest, run::Run};

pub enum Entry {
    Command(CommandPre<Guest>),
    Http(Handler),
    Exports(Arc<Library>),
}

impl Entry {
    pub fn new(form: Form, linked: InstancePre<Guest>, docs: &Value) -> anyhow::Result<Self> {
        let entry = match form {
            Form::Command | Form::Preview1 => CommandPre::new(linked).map(Self::Command),
            Form::Http => Handler::new(linked).map(Self::Http),
            Form::Exports => return Ok(Self::Exports(Arc::new(Library::new(linked, docs)?))),
        };
        let entry = entry.map_err(anyhow::Error::from);
        entry.with_context(|| format!("its exports are not those of a {form}. {EXPECTED}"))
    }

    pub fn blind_spots(&self) -> Vec<String> {
        match self {
            Self::Exports(library) => library.blind_spot().into_iter().collect(),
            _ => Vec::new(),
        }
    }

    pub fn start(&self, run: &Arc<Run>) -> (Channel, Option<Handler>) {
        match self {
            Self::Command(command) => (command::start(command.clone(), run), None),
            Self::Http(handler) => (Channel::Http, Some(handler.for_new_run())),
            Self::Exports(library) => (exports::start(library.clone(), run), None),
        }
    }
}
