//! What the plugin runtime needs from whoever runs an audit.

use std::sync::Arc;

use async_trait::async_trait;
use mcp_assay_types::{
    Capability, Case, CaseId, Exchange, Item, Layout, Omission, Request, Surface,
};
use serde_json::Value;

/// The audit under way, as the contract's `audit` interface shows it.
pub trait AuditView: Send + Sync {
    /// Every view of one audit gives the same `Arc`, by which its budgets are told from another's.
    fn surface(&self) -> Arc<Surface>;
    fn layout(&self) -> Arc<Layout>;
    fn settings(&self) -> Value;
    fn facts(&self, prefix: &str) -> Vec<(String, Value)>;
    fn gap(&self, omission: Omission);
    fn not_checked(&self, omission: Omission);
    fn add_capability(&self, capability: Capability);
}

/// The running server, as the contract's `target` resource shows it.
#[async_trait]
pub trait Target: Send + Sync {
    /// An error stops the plugin, as when it keeps calling past its budget.
    async fn call(&self, request: Request) -> Result<Arc<Exchange>, String>;
    fn token(&self) -> String;
    fn file_case(&self, case: Case);
    fn share(&self, key: String, value: Value);
}

/// The audited package, behind the `package` capability. Calls may block.
pub trait PackageView: Send + Sync {
    /// Paths and sizes.
    fn files(&self) -> Vec<(String, u64)>;
    fn read(&self, path: &str) -> Result<Vec<u8>, String>;
    fn describe(&self, topic: &str) -> Result<Value, String>;
}

/// A language model, behind the `model` capability.
#[async_trait]
pub trait ModelView: Send + Sync {
    async fn ask(&self, prompt: Prompt) -> ModelAnswer;
}

#[derive(Clone, Debug)]
pub struct Prompt {
    pub system: String,
    pub user: String,
    pub schema: Value,
    pub judging: bool,
}

#[derive(Clone, Debug)]
pub struct ModelAnswer {
    pub value: Result<Value, ModelFailure>,
    /// Input and output together; counts against the plugin's budget.
    pub tokens: u64,
}

#[derive(Clone, Debug)]
pub enum ModelFailure {
    Refused(String),
    Invalid(String),
    Unavailable(String),
}

/// What stands behind a plugin's imports during one call.
#[derive(Clone)]
pub struct Services {
    pub audit: Arc<dyn AuditView>,
    pub package: Option<Arc<dyn PackageView>>,
    pub model: Option<Arc<dyn ModelView>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Explore,
    Probe,
    Finish,
}

/// The part of a recording that concerns one item.
pub struct Batch {
    pub focus: Option<Item>,
    /// Each is let go once the judge has its copy.
    pub exchanges: Box<dyn Iterator<Item = Arc<Exchange>> + Send>,
    pub cases: Vec<(CaseId, Case)>,
}
