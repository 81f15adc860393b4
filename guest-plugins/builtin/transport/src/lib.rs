//! Checks who can reach an HTTP server, and how. `docs/http.md` lists the rules.

mod address;
mod endpoint;
mod probes;
mod response;
mod rules;
mod session_ids;

use mcp_assay_plugin::{
    Batch, Generator, Item, Judge, Omission, Server, Stage, Verdict, audit, export,
};

use crate::endpoint::Endpoint;

const AUTHENTICATION: &str = "missing-authentication";
const ORIGIN: &str = "origin-unchecked";
const HOST: &str = "host-unchecked";
const CORS: &str = "permissive-cors";
const SESSION: &str = "guessable-session-id";
const INTERFACES: &str = "bound-to-all-interfaces";
const CLEAR_TEXT: &str = "clear-text-http";

struct Transport;

export!(Transport: Generator, Judge);

impl Generator for Transport {
    fn generate(server: &dyn Server, stage: Stage, _: Option<Item>) -> Result<(), String> {
        if stage == Stage::Finish
            && let Some(endpoint) = Endpoint::of_audit()
        {
            probes::run(server, &endpoint);
        }
        Ok(())
    }
}

impl Judge for Transport {
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String> {
        let endpoint = batch.focus.is_none().then(Endpoint::of_audit).flatten();
        Ok(endpoint.map(|endpoint| rules::apply(&batch, &endpoint)).unwrap_or_default())
    }
}

fn not_checked(check: &str, kind: &str, reason: &str) {
    audit::not_checked(&Omission { check: Some(check.into()), ..Omission::new(kind, reason) });
}
