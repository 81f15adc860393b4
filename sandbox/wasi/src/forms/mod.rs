//! How each form of program is entered.

mod command;
mod exports;
mod functions;
mod handler;
pub mod http;
mod service;

use std::sync::Arc;

use anyhow::Context;
use mcp_assay_sandbox::Channel;
use serde_json::Value;
use wasmtime::component::InstancePre;

use self::{command::Command, exports::Library, handler::Methods, http::Handler};
use crate::{Form, binary::EXPECTED, guest::Guest, run::Run};

pub enum Entry {
    Command(Command),
    Http(Handler),
    Exports(Arc<Library>),
    Methods(Arc<Methods>),
}

impl Entry {
    /// Also returns the form, which for a component with plain exports depends on their names.
    pub fn new(
        form: Form,
        linked: InstancePre<Guest>,
        docs: &Value,
    ) -> anyhow::Result<(Self, Form)> {
        let entry = match form {
            Form::Command | Form::Preview1 => Command::new(linked).map(Self::Command),
            Form::Http => Handler::new(linked).map(Self::Http),
            Form::Extism => Ok(Self::Methods(Arc::new(Methods::of_plugin(linked)))),
            Form::Exports | Form::Methods => {
                return Ok(match Methods::of_component(&linked)? {
                    Some(methods) => (Self::Methods(Arc::new(methods)), Form::Methods),
                    None => (Self::Exports(Arc::new(Library::new(linked, docs)?)), Form::Exports),
                });
            }
        };
        let entry = entry.map_err(anyhow::Error::from);
        Ok((
            entry.with_context(|| format!("its exports are not those of a {form}. {EXPECTED}"))?,
            form,
        ))
    }

    pub fn blind_spots(&self) -> Vec<String> {
        match self {
            Self::Exports(library) => library.blind_spot().into_iter().collect(),
            Self::Methods(methods) => methods.blind_spot().into_iter().collect(),
            Self::Command(_) | Self::Http(_) => Vec::new(),
        }
    }

    pub fn start(&self, run: &Arc<Run>) -> (Channel, Option<Handler>) {
        match self {
            Self::Command(command) => (command.clone().start(run), None),
            Self::Http(handler) => (Channel::Http, Some(handler.for_new_run())),
            Self::Exports(library) => (exports::start(library.clone(), run), None),
            Self::Methods(methods) => (handler::start(methods.clone(), run), None),
        }
    }
}
