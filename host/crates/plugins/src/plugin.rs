//! A plugin with its grants, ready to run.

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use mcp_assay_types::{PluginUse, Surface};
use serde_json::{Value, json};
use tokio::{sync::OnceCell, time::timeout};

use crate::{
    Grant, Limits, Manifest, PluginFile, PluginOptions, Role, Services, Session,
    capabilities::storage::{self, Storage},
    grant::{DEFAULT_QUOTA, DEFAULT_TOKENS},
    printable,
    state::Ledger,
    v0_1::Linked,
};

/// An interpreter takes this long on a slow machine.
const MIN_COMPILE_TIME: Duration = Duration::from_secs(300);

/// A plugin that may take part in audits, several at a time.
pub struct Plugin {
    file: PluginFile,
    built_in: bool,
    pub(crate) grants: Vec<Grant>,
    /// JSON text.
    pub(crate) config: String,
    pub(crate) limits: Limits,
    pub(crate) storage: Option<Arc<Storage>>,
    cache_dir: Option<PathBuf>,
    linked: OnceCell<Result<Linked, String>>,
    ledgers: Mutex<Vec<(Weak<Surface>, Arc<Ledger>)>>,
}

impl Plugin {
    pub(crate) fn new(
        file: PluginFile,
        built_in: bool,
        grants: Vec<Grant>,
        options: &PluginOptions,
    ) -> Self {
        let name = &file.manifest().name;
        let config = file.rules().or(options.config.get(name)).unwrap_or(&json!({})).to_string();
        let storage = grants.iter().find_map(|grant| match (grant, &options.data_dir) {
            (Grant::Storage(quota), Some(data_dir)) => {
                Some(Storage::new(storage::folder(data_dir, name), quota.unwrap_or(DEFAULT_QUOTA)))
            }
            _ => None,
        });
        Self {
            file,
            built_in,
            grants,
            config,
            limits: options.limits,
            storage: storage.map(Arc::new),
            cache_dir: options.cache_dir.clone(),
            linked: OnceCell::new(),
            ledgers: Mutex::default(),
        }
    }

    pub fn name(&self) -> &str {
        &self.manifest().name
    }

    pub fn manifest(&self) -> &Manifest {
        self.file.manifest()
    }

    pub fn is_built_in(&self) -> bool {
        self.built_in
    }

    pub fn has(&self, role: Role) -> bool {
        self.file.roles().contains(&role)
    }

    /// Whether an audit of `surface` has work for it.
    pub fn suits(&self, surface: &Surface) -> bool {
        self.manifest().only_with.as_ref().is_none_or(|key| surface.extra.contains_key(key))
    }

    /// Whether it was granted the model.
    pub fn needs_model(&self) -> bool {
        self.token_budget().is_some()
    }

    /// A built-in plugin is held to the audit's own budget alone.
    pub(crate) fn token_budget(&self) -> Option<u64> {
        let default = if self.built_in { u64::MAX } else { DEFAULT_TOKENS };
        self.grants.iter().find_map(|grant| match grant {
            Grant::Model(tokens) => Some(tokens.unwrap_or(default)),
            _ => None,
        })
    }

    pub fn summary(&self) -> PluginUse {
        let Manifest { name, version, checks, .. } = self.manifest();
        PluginUse {
            name: name.clone(),
            version: version.clone(),
            digest: format!("sha256:{}", self.file.digest()),
            built_in: self.built_in,
            checks: checks.iter().map(|check| check.id.clone()).collect(),
        }
    }

    /// Compiles it ahead of its first call, which reports any failure.
    pub async fn warm(self: &Arc<Self>) {
        let _ = self.linked().await;
    }

    /// The sessions of one audit share one token budget and one log limit.
    pub fn session(self: &Arc<Self>, services: Services) -> Session {
        let mut ledgers = self.ledgers.lock().unwrap_or_else(PoisonError::into_inner);
        ledgers.retain(|(audit, _)| audit.strong_count() > 0);
        let audit = Arc::downgrade(&services.audit.surface());
        let known = ledgers.iter().find(|(other, _)| other.ptr_eq(&audit));
        let ledger = known.map(|(_, ledger)| ledger.clone()).unwrap_or_else(|| {
            let ledger = Arc::<Ledger>::default();
            ledgers.push((audit, ledger.clone()));
            ledger
        });
        Session::new(self.clone(), Some(services), ledger)
    }

    pub(crate) async fn render(
        self: &Arc<Self>,
        format: &str,
        report: String,
        options: &Value,
    ) -> Result<Vec<u8>, String> {
        Session::new(self.clone(), None, Arc::default()).render(format, report, options).await
    }

    pub(crate) async fn linked(self: &Arc<Self>) -> Result<&Linked, String> {
        let linked = self.linked.get_or_init(|| async {
            let plugin = self.clone();
            let compiling =
                tokio::task::spawn_blocking(move || plugin.file.link(plugin.cache_dir.as_deref()));
            let Ok(compiled) =
                timeout(self.limits.for_scan().time.max(MIN_COMPILE_TIME), compiling).await
            else {
                return Err("it took too long to compile; raise --plugin-timeout".into());
            };
            compiled.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| {
                format!("it cannot be loaded: {}", printable(&format!("{error:#}"), 500))
            })
        });
        linked.await.as_ref().map_err(String::clone)
    }
}
