//! What one plugin sees of the audit.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use mcp_assay_plugins::{
    AuditView, ModelAnswer, ModelView, PackageView, Plugin, Prompt, Role, Services, Session,
};
use mcp_assay_types::{Capability, Layout, ModelUse, Omission, Surface, fingerprint};
use serde_json::Value;

use crate::{
    Progress, Provider,
    apis::Apis,
    facts::Owner,
    ledger::Ledger,
    lock,
    recording::{Answer, Notes},
    secrets::{Passwords, Watchlist, disguise_credentials},
    source::without_secrets,
};

const MAX_NOTES: usize = 5_000;

/// The plugins of an audit, and what stands behind their imports.
pub struct AuditContext {
    pub ledger: Arc<Ledger>,
    pub plugins: Vec<Arc<Plugin>>,
    pub package: Option<Arc<dyn PackageView>>,
    pub apis: Arc<Apis>,
    pub model: Option<Arc<RememberedModel>>,
    pub progress: Progress,
}

/// One instance of a plugin.
pub struct Instance {
    pub plugin: Arc<Plugin>,
    pub session: Session,
    view: Arc<View>,
}

impl AuditContext {
    /// An instance of each plugin that plays `role` and has what it needs.
    pub fn instances(&self, role: Role) -> Vec<Instance> {
        let mut plugins: Vec<_> = self.taking_part(role).collect();
        // A model is told what the others have found out.
        plugins.sort_by_key(|plugin| plugin.needs_model());
        plugins.into_iter().map(|plugin| self.instance(plugin)).collect()
    }

    pub fn taking_part(&self, role: Role) -> impl Iterator<Item = &Arc<Plugin>> {
        self.plugins.iter().filter(move |plugin| {
            plugin.has(role)
                && plugin.suits(&self.ledger.header.surface)
                && (self.model.is_some() || !plugin.needs_model())
        })
    }

    pub fn instance(&self, plugin: &Arc<Plugin>) -> Instance {
        let view = Arc::new(View {
            ledger: self.ledger.clone(),
            owner: Owner::of(plugin),
            notes: Mutex::default(),
        });
        let model = self.model.clone().map(|model| model as Arc<dyn ModelView>);
        let services = Services { audit: view.clone(), package: self.package.clone(), model };
        Instance { plugin: plugin.clone(), session: plugin.session(services), view }
    }
}

impl Instance {
    /// What the plugin has noted since the last time.
    pub fn take_notes(&self) -> Notes {
        std::mem::take(&mut lock(&self.view.notes))
    }

    pub fn failure(&self, error: &str) -> Omission {
        plugin_gap(self.plugin.name(), "failed", &format!("failed: {error}"))
    }
}

/// The plugin's name is part of the kind, so that accepting one plugin's gap accepts no other's.
pub fn plugin_gap(plugin: &str, kind: &str, what: &str) -> Omission {
    Omission::new(format!("plugin-{kind}/{plugin}"), format!("The plugin {plugin} {what}"))
}

struct View {
    ledger: Arc<Ledger>,
    owner: Owner,
    notes: Mutex<Notes>,
}

fn note<T>(list: &mut Vec<T>, entry: T) {
    if list.len() < MAX_NOTES {
        list.push(entry);
    }
}

impl AuditView for View {
    fn surface(&self) -> Arc<Surface> {
        self.ledger.header.surface.clone()
    }

    fn layout(&self) -> Arc<Layout> {
        self.ledger.header.layout.clone()
    }

    fn settings(&self) -> Value {
        serde_json::to_value(&self.ledger.header.settings).unwrap_or_default()
    }

    fn facts(&self, prefix: &str) -> Vec<(String, Value)> {
        self.ledger.facts(&self.owner, prefix)
    }

    fn gap(&self, omission: Omission) {
        note(&mut lock(&self.notes).gaps, omission);
    }

    fn not_checked(&self, omission: Omission) {
        note(&mut lock(&self.notes).not_checked, omission);
    }

    fn add_capability(&self, capability: Capability) {
        note(&mut lock(&self.notes).capabilities, capability);
    }
}

/// A package whose files hold no real secret.
pub struct RedactedPackage {
    pub package: Arc<dyn PackageView>,
    pub secrets: Arc<Watchlist>,
}

impl PackageView for RedactedPackage {
    fn files(&self) -> Vec<(String, u64)> {
        self.package.files()
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let bytes = self.package.read(path)?;
        let disguise =
            |text: &str| self.secrets.disguise(&disguise_credentials(path, text)).into_owned();
        // In UTF-16, no pattern would match.
        if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] = bytes[..]
            && let Ok(text) = mcp_assay_files::decode(&bytes, path)
        {
            return Ok(disguise(&text).into());
        }
        let mut redacted = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            redacted.extend(disguise(chunk.valid()).as_bytes());
            redacted.extend(chunk.invalid());
        }
        Ok(redacted)
    }

    fn describe(&self, topic: &str) -> Result<Value, String> {
        Ok(without_secrets(self.package.describe(topic)?, &self.secrets))
    }
}

/// A model that is not asked again what it answered before the audit was resumed.
pub struct RememberedModel {
    provider: Arc<dyn Provider>,
    ledger: Arc<Ledger>,
    answers: HashMap<String, Value>,
    passwords: Arc<Passwords>,
}

impl RememberedModel {
    pub fn new(
        provider: Arc<dyn Provider>,
        ledger: Arc<Ledger>,
        passwords: Arc<Passwords>,
    ) -> Self {
        let answers = ledger
            .restored_answers
            .iter()
            .map(|answer| (answer.prompt.clone(), answer.value.clone()))
            .collect();
        Self { provider, ledger, answers, passwords }
    }

    /// The cost of the whole audit, with the part before it was resumed.
    pub fn usage(&self) -> ModelUse {
        let mut usage = self.provider.usage();
        let totals = self.ledger.restored_answers.iter().map(|answer| &answer.usage);
        if let Some(before) = totals.max_by_key(|total| total.requests) {
            usage.requests += before.requests;
            usage.input_tokens += before.input_tokens;
            usage.output_tokens += before.output_tokens;
        }
        usage
    }
}

#[async_trait]
impl ModelView for RememberedModel {
    async fn ask(&self, mut prompt: Prompt) -> ModelAnswer {
        prompt.user = self.passwords.redact(&prompt.user).into_owned();
        let key = fingerprint(&[
            Some(&prompt.system),
            Some(&prompt.user),
            Some(&prompt.schema.to_string()),
        ]);
        if let Some(value) = self.answers.get(&key) {
            return ModelAnswer { value: Ok(value.clone()), tokens: 0 };
        }
        let answer = self.provider.ask(prompt).await;
        if let Ok(value) = &answer.value {
            self.ledger.add_answer(Answer {
                prompt: key,
                value: value.clone(),
                usage: self.usage(),
            });
        }
        answer
    }
}
