//! `.mcp-assay.yml`: a project's defaults for `run`.
//!
//! The project may be the one under audit. So the file has no say in what the server or a plugin can
//! reach, and what it sets is printed. Unless the user names it, it also cannot loosen the gate, what
//! it narrows is a gap, and it overwrites nothing but reports.

mod destination;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcp_assay::{
    AuditOptions,
    report::{Gap, Omission, Severity, fingerprint},
};
use mcp_assay_plugins::printable;
use serde_json::Value;

use super::{
    model_args::{MAX_AMOUNT, ModelArgs},
    output::{OutputArgs, note},
};

/// The first that exists is read.
const NAMES: [&str; 3] = [".mcp-assay.yml", ".mcp-assay.yaml", ".mcp-auditor.yml"];
const KEYS: [&str; 11] = [
    "budget",
    "chains",
    "severity_threshold",
    "tools",
    "openapi",
    "output",
    "markdown",
    "ci",
    "dry_run",
    "resume",
    "version",
];
const VERSION: u64 = 1;

#[derive(Default)]
pub struct Config {
    name: String,
    /// Whether the user named the file, and so vouches for it.
    is_trusted: bool,
    budget: Option<u32>,
    chains: Option<u32>,
    severity_threshold: Option<Severity>,
    tools: Vec<String>,
    openapi: Vec<PathBuf>,
    output: Option<PathBuf>,
    markdown: Option<PathBuf>,
    ci: bool,
    dry_run: bool,
    resume: bool,
}

impl Config {
    /// Reads the file in the working folder, if there is one.
    pub fn find() -> Result<Self> {
        let mut present =
            NAMES.into_iter().filter(|name| Path::new(name).symlink_metadata().is_ok());
        let Some(name) = present.next() else { return Ok(Self::default()) };
        present.for_each(|other| note(&format!("note: {other} is ignored, since there is {name}")));
        let config = mcp_assay_files::read_text(name).and_then(|text| Self::parse(&text, name));
        config.map_err(|error| anyhow!("{error:#}\nFix the file, or ignore it with --no-config."))
    }

    /// Reads a file that the user named.
    pub fn named(path: &Path) -> Result<Self> {
        let config = Self::parse(&mcp_assay_files::read_text(path)?, &path.to_string_lossy())?;
        Ok(Self { is_trusted: true, ..config })
    }

    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let entries: Option<BTreeMap<String, Value>> = mcp_assay_files::parse_yaml(text, name)?;
        let mut config = Self { name: name.into(), ..Self::default() };
        for (key, value) in entries.unwrap_or_default() {
            config.set(&key, &value).with_context(|| {
                let opens = |line: &str| {
                    line.split(':').next().unwrap_or_default().trim().trim_matches(['"', '\''])
                        == key
                };
                format!("{name}:{}", text.lines().position(opens).unwrap_or_default() + 1)
            })?;
        }
        Ok(config)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<()> {
        let wrong = |what: &str| format!("`{key}` must be {what}");
        let word = value.as_str().map_or(value.to_string(), |text| text.trim().to_lowercase());
        let amount = |least: u32| {
            let number = word.parse().ok().filter(|it| (least..=MAX_AMOUNT as u32).contains(it));
            number.with_context(|| wrong(&format!("a whole number from {least} to {MAX_AMOUNT}")))
        };
        let switch = || match word.as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => bail!(wrong("true or false")),
        };
        let path = || {
            let text = value.as_str().filter(|text| !text.is_empty() && !text.starts_with('~'));
            text.map(PathBuf::from).with_context(|| wrong("the name of a file in the project"))
        };
        match key {
            _ if !KEYS.contains(&key) => bail!(unknown_key(key)),
            _ if value.is_null() => {}
            "budget" => self.budget = Some(amount(1)?),
            "chains" => self.chains = Some(amount(0)?),
            "severity_threshold" => {
                let level = serde_json::from_value(word.as_str().into()).ok();
                self.severity_threshold =
                    Some(level.with_context(|| wrong("info, low, medium, high or critical"))?);
            }
            "tools" => self.tools = names(value).with_context(|| wrong("a list of tool names"))?,
            "openapi" => {
                let files = names(value).with_context(|| wrong("a list of file names"))?;
                self.openapi = files.into_iter().map(PathBuf::from).collect();
            }
            "output" => self.output = Some(path()?),
            "markdown" => self.markdown = Some(path()?),
            "ci" => self.ci = switch()?,
            "dry_run" => self.dry_run = switch()?,
            "resume" => self.resume = switch()?,
            _ => ensure!(
                word.parse() == Ok(VERSION),
                "this mcp-assay reads version {VERSION} of the file; upgrade it"
            ),
        }
        Ok(())
    }

    /// Sets what no flag has set, and says so on the terminal and in the report.
    pub fn apply(
        self,
        options: &mut AuditOptions,
        output: &mut OutputArgs,
        model: &ModelArgs,
    ) -> Result<()> {
        let (name, usual_budget) = (&self.name, options.budget);
        let trust = format!("If the file is yours, name it: --config {name}.");
        let mut taken = model.default_to(options, self.budget, self.chains);
        let mut narrowing = Vec::new();
        if options.budget < usual_budget {
            narrowing.push(format!("budget: {}", options.budget));
        }
        if options.tools.is_empty() && !self.tools.is_empty() {
            let setting = format!("tools: {}", self.tools.join(","));
            taken.push(setting.clone());
            narrowing.push(setting);
            (options.tools, options.tools_only_narrow) = (self.tools, true);
        }
        if self.dry_run && !options.dry_run {
            narrowing.push("dry_run: true".into());
        }

        // Made-up answers could steer every call away from a flaw.
        if options.openapi.is_empty() && !self.openapi.is_empty() {
            ensure!(
                self.is_trusted,
                "{name}: a project's own file cannot set `openapi`; use the flag --openapi. {trust}"
            );
            let files = Vec::from_iter(self.openapi.iter().map(|it| it.display().to_string()));
            taken.push(format!("openapi: {}", files.join(",")));
            options.openapi = self.openapi;
        }

        // These would let a gate pass on less, and leaving them out calls nothing unwanted.
        let (guards_gate, mut refused) = ((output.ci || self.ci) && !self.is_trusted, Vec::new());
        if let (None, Some(level)) = (output.severity_threshold, self.severity_threshold) {
            let setting = format!("severity_threshold: {level:?}").to_lowercase();
            if guards_gate && level > Severity::Medium {
                refused.push(setting);
            } else {
                taken.push(setting);
                output.severity_threshold = Some(level);
            }
        }
        if guards_gate && self.resume && !options.resume {
            refused.push("resume: true".into());
        }
        for (key, wanted, flag) in [
            ("dry_run", self.dry_run, &mut options.dry_run),
            ("resume", self.resume && !guards_gate, &mut options.resume),
            ("ci", self.ci, &mut output.ci),
        ] {
            if wanted && !std::mem::replace(flag, true) {
                taken.push(format!("{key}: true"));
            }
        }
        for (key, wanted, flag) in [
            ("output", self.output, &mut output.output),
            ("markdown", self.markdown, &mut output.markdown),
        ] {
            if let (None, Some(path)) = (&flag, wanted) {
                if !self.is_trusted {
                    destination::check(key, &path, &options.cwd, output.baseline.as_deref())
                        .with_context(|| name.clone())?;
                }
                taken.push(format!("{key}: {}", path.display()));
                *flag = Some(path);
            }
        }

        let listed = |settings: &[String]| printable(&settings.join("; "), 1_000);
        let undo = if self.is_trusted { "" } else { " (--no-config ignores it)" };
        let notices = [
            (!taken.is_empty()).then(|| format!("{name} sets {}{undo}.", listed(&taken))),
            (!refused.is_empty()).then(|| {
                format!(
                    "{name} cannot loosen --ci, so {} is not applied. {trust}",
                    listed(&refused)
                )
            }),
        ];
        for notice in notices.into_iter().flatten() {
            note(&format!("note: {notice}"));
            options.notices.push(notice);
        }
        if !self.is_trusted && !narrowing.is_empty() {
            let reason = format!(
                "The project's own {name} narrowed the audit with {}. {trust} --no-config ignores it.",
                listed(&narrowing)
            );
            options.gaps.push(project_gap(&narrowing.join("; "), reason));
        }
        Ok(())
    }
}

/// The gap for `settings` that the project chose. A baseline accepts it for those settings alone.
pub fn project_gap(settings: &str, reason: String) -> Gap {
    const KIND: &str = "project-settings";
    let mut gap = Gap::from(Omission::new(KIND, reason));
    gap.fingerprint = fingerprint(&[Some("gap"), Some(KIND), Some(settings)]);
    gap
}

/// A list, or one text with commas as on the command line.
fn names(value: &Value) -> Option<Vec<String>> {
    let names: Vec<&str> = match value {
        Value::Array(list) => list.iter().map(Value::as_str).collect::<Option<_>>()?,
        other => other.as_str()?.split(',').collect(),
    };
    Some(names.into_iter().map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect())
}

fn unknown_key(key: &str) -> String {
    let shown = printable(key, 80);
    let plain = shown.to_lowercase().replace('-', "_");
    let flag = match plain.trim_end_matches('s') {
        "provider" | "model" | "base_url" => "llm".into(),
        "network" => "allow-net".into(),
        stem => stem.replace('_', "-"),
    };
    let run = <super::run::Args as clap::Args>::augment_args(clap::Command::new("run"));
    let is_flag = run.get_arguments().any(|argument| argument.get_long() == Some(&flag));
    let scored = KEYS.map(|known| (strsim::jaro_winkler(&plain, known), known));
    let nearest = scored.into_iter().max_by(|one, other| one.0.total_cmp(&other.0));
    match nearest.filter(|(score, _)| *score > if is_flag { 0.99 } else { 0.8 }) {
        Some((_, known)) => format!("unknown key `{shown}`; did you mean `{known}`?"),
        None if is_flag => format!("a project's file cannot set `{shown}`; use the flag --{flag}"),
        None => format!("unknown key `{shown}`; the keys are {}", KEYS.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_write_them() {
        let text = "version: 1\nbudget:\u{A0}\"15\"\ntools: a, b\nci: Yes\nseverity_threshold: HIGH\noutput:\n";
        let config = Config::parse(text, "f").unwrap();
        assert_eq!((config.budget, config.ci, config.output), (Some(15), true, None));
        assert_eq!(config.tools, ["a", "b"]);
        assert_eq!(config.severity_threshold, Some(Severity::High));
        for empty in ["", "# nothing yet\n", "---\n"] {
            assert!(Config::parse(empty, "f").unwrap().tools.is_empty());
        }
    }

    #[test]
    fn each_mistake_has_its_line_and_its_fix() {
        for (line, expected) in [
            ("budgt: 3", "did you mean `budget`?"),
            ("dry-run: true", "did you mean `dry_run`?"),
            ("tool: a", "did you mean `tools`?"),
            ("xyz: 1", "the keys are budget"),
            ("unconfined: true", "use the flag --unconfined"),
            ("mounts: [/]", "use the flag --mount"),
            ("base_url: x", "use the flag --llm"),
            ("budget: 0", "from 1 to 100"),
            ("chains: 100000", "from 0 to 100"),
            ("resume: maybe", "true or false"),
            ("tools: {a: 1}", "list of tool names"),
            ("version: 2", "upgrade"),
        ] {
            let error = Config::parse(&format!("ci: true\n{line}\n"), "f").err().unwrap();
            let message = format!("{error:#}");
            assert!(message.starts_with("f:2: ") && message.contains(expected), "{message}");
        }
    }
}
