//! `.mcp-assay.yml`: a project's defaults for `run`.
//!
//! The project may be the one under audit. So the file has no say in what the server or a plugin can
//! reach, it writes only inside the project, and what it sets is printed.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcp_assay::{AuditOptions, report::Severity};
use mcp_assay_plugins::printable;
use serde_json::Value;

use super::{
    model_args::{MAX_AMOUNT, ModelArgs},
    output::{OutputArgs, note},
};

/// The first that exists is read.
const NAMES: [&str; 3] = [".mcp-assay.yml", ".mcp-assay.yaml", ".mcp-auditor.yml"];
const KEYS: [&str; 10] = [
    "budget",
    "chains",
    "severity_threshold",
    "tools",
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
    name: &'static str,
    budget: Option<u32>,
    chains: Option<u32>,
    severity_threshold: Option<Severity>,
    tools: Vec<String>,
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

    pub fn parse(text: &str, name: &'static str) -> Result<Self> {
        // Text pasted from a web page has no-break spaces, and no value here needs one.
        let text = &text.replace('\u{A0}', " ");
        let entries: Option<BTreeMap<String, Value>> = mcp_assay_files::parse_yaml(text, name)?;
        let mut config = Self { name, ..Self::default() };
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
        let mut taken = model.default_to(options, self.budget, self.chains);
        if options.tools.is_empty() && !self.tools.is_empty() {
            taken.push(format!("tools: {}", self.tools.join(",")));
            (options.tools, options.tools_only_narrow) = (self.tools, true);
        }
        if let (None, Some(level)) = (output.severity_threshold, self.severity_threshold) {
            taken.push(format!("severity_threshold: {level:?}").to_lowercase());
            output.severity_threshold = Some(level);
        }
        for (key, wanted, flag) in [
            ("dry_run", self.dry_run, &mut options.dry_run),
            ("resume", self.resume, &mut options.resume),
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
                ensure!(
                    stays_inside(&options.cwd, &path),
                    "{}: `{key}` must be a file inside the project, and not a hidden or \
                     executable one; to write {}, pass it with --{key}",
                    self.name,
                    path.display()
                );
                taken.push(format!("{key}: {}", path.display()));
                *flag = Some(path);
            }
        }
        if !taken.is_empty() {
            let settings = printable(&taken.join("; "), 1_000);
            let notice = format!("{} sets {settings} (--no-config ignores it).", self.name);
            note(&format!("note: {notice}"));
            options.notices.push(notice);
        }
        Ok(())
    }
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

/// Whether writing `path` changes only an ordinary file of `project`, whatever links it holds.
/// Other programs run what they find in hidden files and folders, such as `.git`.
fn stays_inside(project: &Path, path: &Path) -> bool {
    let path = project.join(path);
    let existing = path.ancestors().skip(1).find(|folder| folder.symlink_metadata().is_ok());
    let real = existing
        .and_then(|folder| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?)));
    let inside = real.zip(project.canonicalize().ok()).is_some_and(|(real, project)| {
        let is_hidden = |part: Component| part.as_os_str().as_encoded_bytes().starts_with(b".");
        real.strip_prefix(project).is_ok_and(|rest| !rest.components().any(is_hidden))
    });
    inside
        && !path.components().any(|part| part == Component::ParentDir)
        && !path.symlink_metadata().is_ok_and(|file| !file.is_file() || is_executable(&file))
}

#[cfg(unix)]
fn is_executable(file: &std::fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o111 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &std::fs::Metadata) -> bool {
    false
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
    fn no_report_goes_into_a_hidden_folder() {
        let project = tempfile::tempdir().unwrap();
        assert!(stays_inside(project.path(), Path::new("./out/report.md")));
        assert!(!stays_inside(project.path(), Path::new(".github/workflows/ci.yml")));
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
