//! The parts of the JSON report that reporters show. The published schema describes them.

use serde_json::Value;

use crate::read::{Read, Unparsed, records};

impl Report {
    pub fn parse(json: &str) -> Result<Self, String> {
        let report = Self::read(json);
        // Text that could not be read must not pass for an audit that found nothing.
        if report.schema_version == 0 { Err("the text is not a report".into()) } else { Ok(report) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    #[default]
    Info,
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    pub const WORST_FIRST: [Self; 5] =
        [Self::Critical, Self::High, Self::Medium, Self::Low, Self::Info];

    pub fn name(self) -> &'static str {
        ["info", "low", "medium", "high", "critical"][self as usize]
    }
}

impl Read for Severity {
    fn read(json: &str) -> Self {
        let named = |severity: &Self| severity.name() == json.trim_matches('"');
        Self::WORST_FIRST.into_iter().find(named).unwrap_or_default()
    }
}

records! {
    pub struct Report {
        pub schema_version: u64,
        pub auditor_version: String,
        pub started_at: String,
        pub seed: u64,
        pub dry_run: bool,
        pub target: Target,
        pub sandbox: Sandbox,
        pub coverage: Option<Coverage>,
        pub score: Option<f64>,
        pub risk: String,
        pub penalties: Vec<Penalty>,
        pub findings: Vec<Finding>,
        pub gaps: Vec<Omission>,
        pub not_checked: Vec<Omission>,
        pub capabilities: Vec<Capability>,
        pub checklist: Vec<Question>,
        pub tools: Vec<Tool>,
        pub calls: u64,
        pub blocked_calls: Vec<BlockedCall>,
        pub cases: Vec<Case>,
        pub checks: Vec<Check>,
        pub phases: Phases,
        pub model: Option<ModelUse>,
        pub notices: Vec<String>,
        pub tool_changes: Vec<ToolChange>,
        pub servers: Vec<Server>,
    }

    pub struct Coverage {
        pub tools: u64,
        pub worked: u64,
        pub refused: u64,
    }

    pub struct Phases {
        pub total: Option<u64>,
    }

    pub struct Target {
        pub kind: String,
        pub given: Vec<String>,
        pub name: Option<String>,
        pub version: Option<String>,
        pub digest: Option<String>,
        pub pinned_command: Option<String>,
        pub entry: Option<String>,
        pub protocol: Option<String>,
    }

    pub struct Sandbox {
        pub kind: String,
        pub image: Option<String>,
    }

    pub struct Penalty {
        pub points: f64,
        pub reason: String,
        pub group: Option<String>,
    }

    pub struct Finding {
        pub fingerprint: String,
        pub check: String,
        pub severity: Severity,
        pub confidence: String,
        pub tool: Option<String>,
        pub parameter: Option<String>,
        pub subject: Option<String>,
        pub owasp: Option<String>,
        pub cwe: Option<String>,
        pub message: String,
        pub remedy: String,
        pub group: String,
        pub location: Option<Location>,
        pub evidence: Vec<Evidence>,
        pub ignored: Option<String>,
        pub in_baseline: bool,
    }

    pub struct Location {
        pub file: String,
        pub line: u64,
    }

    pub struct Evidence {
        pub technique: String,
        pub message: String,
        pub steps: Vec<Value>,
        pub controls: Vec<Value>,
        pub proofs: Vec<Value>,
        pub location: Option<Location>,
        pub excerpt: Option<String>,
    }

    /// A gap, or something that was not checked; only a gap has a fingerprint.
    pub struct Omission {
        pub fingerprint: String,
        pub check: Option<String>,
        pub tool: Option<String>,
        pub kind: String,
        pub reason: String,
        pub ignored: Option<String>,
        pub in_baseline: bool,
    }

    pub struct Capability {
        pub tool: String,
        pub kind: String,
        pub observed: bool,
        pub detail: String,
    }

    pub struct Question {
        pub area: String,
        pub title: String,
        pub status: String,
    }

    pub struct Tool {
        pub kind: String,
        pub name: String,
        pub calls: u64,
        pub reached: Option<bool>,
        pub status: Option<String>,
        pub blocked_by: Option<BlockedBy>,
    }

    pub struct BlockedBy {
        pub cause: String,
        pub remedy: String,
    }

    pub struct BlockedCall {
        pub plugin: String,
        pub reason: String,
    }

    pub struct Case {
        pub check: String,
        pub tool: Option<String>,
        pub technique: String,
        pub verdict: String,
        pub request: Option<Unparsed>,
    }

    pub struct Check {
        pub id: String,
        pub title: String,
        pub remedy: String,
    }

    pub struct ModelUse {
        pub provider: String,
        pub model: String,
        pub requests: u64,
        pub input_tokens: u64,
        pub output_tokens: u64,
    }

    pub struct ToolChange {
        pub name: String,
        pub change: String,
        pub before: Option<Value>,
        pub after: Option<Value>,
    }

    pub struct Server {
        pub name: String,
        pub client: String,
        pub config: String,
        pub target: String,
        pub coverage: Option<Coverage>,
        pub score: Option<f64>,
        pub risk: String,
        pub fingerprints: Vec<String>,
    }
}
