//! The probe engine of mcp-assay. A plugin on it is a list of checks, each one file.
//!
//! For each item of a server, the engine finds a call that works, traces where each input lands,
//! and calls the [`Hook`]s of each [`Check`] with a [`Prober`]. A check sends payloads through it,
//! each as an [`Attempt`] with the [`Oracle`] that would show a flaw. The engine owns the order and
//! the budget, and as a judge it looks for each oracle in the recording.
//!
//! ```
//! use mcp_assay_kit::{testing::*, *};
//!
//! pub const CHECK: Check = Check {
//!     id: "include-directive",
//!     title: "Text can include any local file",
//!     remedy: "Switch includes off.",
//!     owasp: None,
//!     cwe: Some("CWE-73"),
//!     question: Question {
//!         id: "no-includes",
//!         area: "files",
//!         title: "Text cannot include files",
//!         needs_load: false,
//!     },
//!     declared_reach: |tool, _| tool.execution_reach(),
//!     rate: |evidence| evidence.severity(Severity::High),
//!     describe: |evidence| evidence.effect_or("included a file"),
//!     hooks: &[Hook::Points(|prober, points| {
//!         let Some(decoy) = prober.audit.decoy("outside-file", None) else { return };
//!         let attempt = Attempt::new("include", files::decoy_read(decoy)).reach(prober.reach());
//!         for point in points.iter().filter(|point| point.kind == Kind::Text) {
//!             let trial = prober.inject(point, format!("#include {}", decoy.path));
//!             prober.file_point(point, &attempt, &trial, None);
//!         }
//!     })],
//! };
//!
//! let results = Script::new()
//!     .tool("render", "", texts(&["page"]), |call| match call.text("page").split_once("#include ") {
//!         Some((_, path)) => call.read(path),
//!         None => Ok("A page".into()),
//!     })
//!     .run(&[CHECK]);
//! assert_eq!(results.of("render"), ["high page include"]);
//! ```
//!
//! [`export_checks!`] makes the plugin. One that needs no [`Check`] can use [`points::of`] and a
//! [`Runner`] alone.

#![warn(missing_docs)]

mod answer_fields;
mod attempt;
mod audit;
mod batch;
mod blind;
mod budget;
mod chain;
mod check;
mod choices;
mod command_line;
pub mod declared;
mod engine;
mod evidence;
mod explore;
pub mod files;
mod host;
mod kept;
pub mod load;
#[doc(hidden)]
pub mod manifest;
pub mod oracle;
pub mod points;
mod prober;
pub mod queries;
mod quoting;
pub mod response;
pub mod role;
mod runner;
pub mod samples;
pub mod schema;
mod sinks;
mod suspects;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
mod tool;
pub mod trace;
mod trial;
mod uri;
pub mod words;

pub use mcp_assay_plugin::{
    self as sdk, Severity, Value, json,
    payload::{
        Backend, Encoding, InjectionPoint, Oracle, Reach, Scenario, SetupStep, Sink, Variant,
    },
};

pub use self::{
    attempt::{Attempt, Shown},
    audit::{Audit, Catalog, listener_path},
    blind::Blind,
    check::{Check, Finish, Hook, Question, Registry},
    engine::{generate, judge},
    evidence::Evidence,
    host::Host,
    prober::Prober,
    quoting::Quote,
    response::{Outcome, Response},
    role::Role,
    runner::Runner,
    schema::{Input, Kind},
    sinks::{Argument, Place, Sinks},
    tool::{Form, Tool},
    trace::Trace,
    trial::Trial,
};
