//! How to audit.

use std::{
    hash::{BuildHasher, RandomState},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use mcp_assay_audit::Provider;
use mcp_assay_sandbox::Persona;
use mcp_assay_types::Gap;

use crate::{Era, Lookups, Mount, OAuth, Progress, Sandbox, Subject, subject::is_spin_manifest};

/// One audit. Each field matches the flag of `mcp-assay run` with a like name.
#[derive(Clone)]
#[non_exhaustive]
pub struct AuditOptions {
    pub subject: Subject,
    /// Where the relative paths of the subject, `workdir` and `mounts` start.
    pub cwd: PathBuf,
    pub sandbox: Sandbox,
    pub image: Option<String>,
    pub workdir: Option<PathBuf>,
    pub mounts: Vec<Mount>,
    /// What a Wasm server's runtime grants it: Wassette's policy, a `spin.toml`, or hyper-mcp's configuration.
    pub policy: Option<PathBuf>,
    /// Secret variables, each with its real value if there is one.
    pub secret_env: Vec<(String, Option<String>)>,
    pub plain_env: Vec<(String, String)>,
    /// Hosts and ports.
    pub allow_net: Vec<(String, u16)>,
    pub active: bool,
    /// Each is written `Name: value`.
    pub headers: Vec<String>,
    /// The endpoint of a sandboxed HTTP server, such as `/api/mcp`, if it is not a usual one.
    pub http_path: Option<String>,
    pub oauth: Option<OAuth>,
    /// Speak this era alone, instead of all that the server does.
    pub protocol: Option<Era>,
    pub examples: Option<PathBuf>,
    /// OpenAPI 3 or Swagger 2 files that describe the server's backends.
    pub openapi: Vec<PathBuf>,
    pub save_examples: Option<PathBuf>,
    pub record: Option<PathBuf>,
    pub fuel: Option<u64>,
    /// In bytes.
    pub memory: Option<u64>,
    /// For each call.
    pub timeout: Duration,
    /// For the whole audit.
    pub max_time: Duration,
    /// Empty for all.
    pub tools: Vec<String>,
    /// Set it if `tools` is not the user's own list. It then clears none to write to a live server.
    pub tools_only_narrow: bool,
    /// Set it if the command is not the user's own. Its paths are then shown only inside this folder.
    pub confine_to: Option<PathBuf>,
    pub dry_run: bool,
    /// Fixes the probes and the decoy world's names. [`AuditOptions::new`] draws one.
    pub seed: u64,
    drawn_seed: u64,
    /// For the replay of a report whose world had no made-up names.
    pub(crate) has_plain_names: bool,
    /// Keep a checkpoint in the cache while the audit runs.
    pub checkpoint: bool,
    /// Go on from the checkpoint, if there is one.
    pub resume: bool,
    pub lookups: Lookups,
    pub model: Option<Arc<dyn Provider>>,
    /// The model's cases for each tool.
    pub budget: u32,
    pub chains: u32,
    /// Names and values of other secrets, to be redacted wherever they turn up.
    pub withheld: Vec<(String, String)>,
    /// Lines for the notes of the report.
    pub notices: Vec<String>,
    /// What the caller already knows to be missing from the audit.
    pub gaps: Vec<Gap>,
    pub progress: Progress,
}

impl AuditOptions {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
    pub const DEFAULT_MAX_TIME: Duration = Duration::from_secs(15 * 60);

    pub fn new(subject: Subject) -> Self {
        // Few enough bits for any reader of JSON.
        let seed = RandomState::new().hash_one(0) >> 16;
        Self {
            subject,
            cwd: std::env::current_dir().unwrap_or_default(),
            sandbox: Sandbox::Auto,
            image: None,
            workdir: None,
            mounts: Vec::new(),
            policy: None,
            secret_env: Vec::new(),
            plain_env: Vec::new(),
            allow_net: Vec::new(),
            active: false,
            headers: Vec::new(),
            http_path: None,
            oauth: None,
            protocol: None,
            examples: None,
            openapi: Vec::new(),
            save_examples: None,
            record: None,
            fuel: None,
            memory: None,
            timeout: Self::DEFAULT_TIMEOUT,
            max_time: Self::DEFAULT_MAX_TIME,
            tools: Vec::new(),
            tools_only_narrow: false,
            confine_to: None,
            dry_run: false,
            seed,
            drawn_seed: seed,
            has_plain_names: false,
            checkpoint: false,
            resume: false,
            lookups: Lookups::default(),
            model: None,
            budget: 10,
            chains: 0,
            withheld: Vec::new(),
            notices: Vec::new(),
            gaps: Vec::new(),
            progress: Arc::new(|_| ()),
        }
    }

    /// The seed, if the caller chose it.
    pub(crate) fn given_seed(&self) -> Option<u64> {
        (self.seed != self.drawn_seed).then_some(self.seed)
    }

    pub(crate) fn persona(&self) -> Persona {
        if self.has_plain_names { Persona::Plain } else { Persona::Seeded(self.seed) }
    }

    /// The text of the file that holds the server's grants.
    fn policy_text(&self) -> Option<String> {
        let manifest = match &self.subject {
            Subject::Wasm { path, .. } if is_spin_manifest(path.to_str()?) => Some(path),
            _ => None,
        };
        mcp_assay_files::read_text(self.cwd.join(self.policy.as_ref().or(manifest)?)).ok()
    }

    /// All that shapes the probes, as text. It holds no secret, and leaves out `max_time`, so that
    /// an audit that ran out of time can be resumed with more.
    pub(crate) fn outline(&self) -> String {
        let secret_names: Vec<_> = self.secret_env.iter().map(|(name, _)| name).collect();
        let model = self
            .model
            .as_ref()
            .map(|model| model.usage())
            .map(|it| [it.provider, it.model, it.judge_model]);
        let world = (
            &self.sandbox,
            &self.image,
            &self.workdir,
            &self.mounts,
            secret_names,
            &self.plain_env,
            &self.allow_net,
            self.policy_text().map(|text| mcp_assay_types::fingerprint(&[Some(&text)])),
        );
        let examples = self.examples.as_ref().and_then(|path| std::fs::read(path).ok());
        let scope = (
            self.given_seed(),
            self.dry_run,
            self.active,
            self.budget,
            self.chains,
            (&self.tools, self.tools_only_narrow),
            examples,
        );
        format!(
            "{:?}",
            (
                world,
                scope,
                self.protocol,
                self.fuel,
                self.memory,
                self.timeout,
                model,
                &self.lookups
            )
        )
    }
}
