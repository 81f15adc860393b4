//! What an audit is asked to do.

use std::{path::PathBuf, sync::Arc, time::Duration};

use mcp_assay_client::{Era, HttpTarget};
use mcp_assay_plugins::{ModelView, PackageView};
use mcp_assay_sandbox::{Engine, Limits, Program, Secret, WorldSpec};
pub use mcp_assay_types::payload::Settings;
use mcp_assay_types::{
    CannedAnswer, CodeCoverage, Event, Gap, ModelUse, Omission, Sandbox, Surface, Target,
};
use tokio::time::Instant;

use crate::{ApiSources, Checkpoint};

/// Receives one line of plain text for each step.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// Everything that the pipeline needs, resolved and checked.
pub struct Plan {
    pub subject: Subject,
    pub settings: Settings,
    /// When the caller began to fetch and prepare the server.
    pub began: Instant,
    /// When the whole audit must be over.
    pub deadline: Instant,
    /// Secrets beside those of the decoy world.
    pub secrets: Vec<Secret>,
    pub package: Option<Arc<dyn PackageView>>,
    pub apis: ApiSources,
    pub model: Option<Arc<dyn Provider>>,
    pub checkpoint: Option<Checkpoint>,
    /// Where to save the recording.
    pub record: Option<PathBuf>,
    /// Whether to give back the calls and answers that were learned.
    pub keeps_learned: bool,
    pub progress: Progress,
    pub setup: Setup,
}

/// What is known before any tool is called. Each field starts the report's field of that name.
#[derive(Default)]
pub struct Setup {
    pub target: Target,
    pub sandbox: Sandbox,
    pub dependencies: Vec<String>,
    pub backend: Vec<CannedAnswer>,
    pub notices: Vec<String>,
    pub gaps: Vec<Gap>,
    pub not_checked: Vec<Omission>,
    /// For `coverage`; it is known once the sensed copy has ended.
    pub code: Option<CodeCoverage>,
    /// The paths and variables that the server is given.
    pub footprint: Option<mcp_assay_types::Footprint>,
    pub snapshot: Option<mcp_assay_types::Snapshot>,
    pub policy: Option<crate::policy::Applied>,
}

pub enum Subject {
    Server(Arc<Access>),
    /// Nothing is started; only scanners run.
    Static(Box<Surface>),
}

/// How to reach a server.
#[derive(Clone)]
pub struct Access {
    pub route: Route,
    /// Speak this era alone, instead of all that the server does.
    pub era: Option<Era>,
    /// Whether its SDK is known to speak both eras, but only one in each process.
    pub binds_to_one_era: bool,
    /// How long one call may take.
    pub timeout: Duration,
}

#[derive(Clone)]
pub enum Route {
    Sandboxed(Box<Sandboxed>),
    Remote(Box<HttpTarget>),
}

#[derive(Clone)]
pub struct Sandboxed {
    pub engine: Arc<dyn Engine>,
    pub program: Program,
    pub world: WorldSpec,
    pub limits: Limits,
    /// Sent along if the program turns out to serve HTTP.
    pub headers: Vec<(String, String)>,
    /// Where it then has its endpoint, if not at one of the usual paths.
    pub http_path: Option<String>,
    /// What its install scripts did.
    pub install: Vec<Event>,
}

/// A language model that counts what it is asked.
pub trait Provider: ModelView {
    fn usage(&self) -> ModelUse;
}
