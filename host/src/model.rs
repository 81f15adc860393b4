//! The optional language model.
//!
//! ```
//! use mcp_assay::{AuditOptions, Subject, model::{Environment, Settings}};
//!
//! # fn main() -> anyhow::Result<()> {
//! let mut options = AuditOptions::new(Subject::Demo);
//! let environment = Environment::from_iter([("MCP_ASSAY_BASE_URL", "http://127.0.0.1:8080/v1")]);
//! if let Some(settings) = Settings::resolve(Some("llama.cpp"), &environment)? {
//!     options.use_model(settings)?;
//! }
//! assert!(options.model.is_some());
//! # Ok(())
//! # }
//! ```

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use mcp_assay_audit::Provider;
pub use mcp_assay_model::{Environment, Settings};
use mcp_assay_model::{Failure, Model};
use mcp_assay_plugins::{ModelAnswer, ModelFailure, ModelView, Prompt};
use mcp_assay_secrets::is_distinct;
use mcp_assay_types::ModelUse;

use crate::AuditOptions;

impl AuditOptions {
    /// Turns the model pass on. A long, random provider key is redacted wherever it turns up.
    pub fn use_model(&mut self, settings: Settings) -> Result<()> {
        let model = Model::new(settings)?;
        // A project's `.env` may give an ordinary word, and redacting that would blind the audit.
        let keys = model.secrets().into_iter().filter(|key| is_distinct(key));
        self.withheld.extend(keys.map(|key| ("provider-key".into(), key)));
        self.model = Some(Arc::new(Connected(model)));
        Ok(())
    }
}

struct Connected(Model);

#[async_trait]
impl ModelView for Connected {
    async fn ask(&self, prompt: Prompt) -> ModelAnswer {
        let answer = self.0.ask(&prompt.system, &prompt.user, &prompt.schema, prompt.judging).await;
        let value = answer.value.map_err(|failure| match failure {
            Failure::Refused(why) => ModelFailure::Refused(why),
            Failure::Invalid(why) => ModelFailure::Invalid(why),
            Failure::Unavailable(why) => ModelFailure::Unavailable(why),
        });
        ModelAnswer { value, tokens: answer.tokens }
    }
}

impl Provider for Connected {
    fn usage(&self) -> ModelUse {
        self.0.usage()
    }
}
