//! The flags for reports, triage and gating, and the writing of each report.

mod sink;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, bail, ensure};
use mcp_assay_plugins::PluginSet;
use mcp_assay_types::{Confidence, Report, Severity, payload::RenderOptions};
use serde_json::{Value, json};

use sink::{Color, Sink};
pub use sink::{note, print};

use super::levels;
use crate::{
    locate,
    triage::{Gate, Triage, ignore},
};

const REPORTS: &str = "Reports";
const GATING: &str = "Gating and triage";

/// The report, gating and triage flags, shared by every command that makes a report.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct OutputArgs {
    /// Write the JSON report to FILE
    #[arg(short, long, value_name = "FILE", help_heading = REPORTS)]
    pub output: Option<PathBuf>,

    /// Write a Markdown report to FILE
    #[arg(short, long, value_name = "FILE", help_heading = REPORTS)]
    pub markdown: Option<PathBuf>,

    /// Write a SARIF report, for GitHub code scanning, to FILE
    #[arg(long, value_name = "FILE", help_heading = REPORTS)]
    pub sarif: Option<PathBuf>,

    /// Write a self-contained web page to FILE
    #[arg(long, value_name = "FILE", help_heading = REPORTS)]
    pub html: Option<PathBuf>,

    /// Write the report in any format, such as a plugin's, to FILE; repeatable
    #[arg(long, value_name = "FORMAT=FILE", value_parser = format_and_file, help_heading = REPORTS)]
    pub write: Vec<(String, PathBuf)>,

    /// What to print: terminal, json, markdown, sarif, html, cyclonedx or a plugin's format [default: terminal]
    #[arg(long, value_name = "NAME", help_heading = REPORTS)]
    pub format: Option<String>,

    /// Print every finding in full, with all its evidence, and what was not checked
    #[arg(long, help_heading = REPORTS)]
    pub details: bool,

    /// When to use colour; `auto` honours NO_COLOR [default: auto]
    #[arg(long, value_name = "WHEN", help_heading = REPORTS)]
    pub color: Option<Color>,

    /// Print plain text; exit 1 on a finding at or above the threshold, else 3 if incomplete
    #[arg(long, help_heading = GATING)]
    pub ci: bool,

    /// The lowest severity that fails --ci [default: medium]
    #[arg(long, value_name = "LEVEL", value_parser = levels::severities(), ignore_case = true)]
    #[arg(help_heading = GATING)]
    pub severity_threshold: Option<Severity>,

    /// The lowest confidence that fails --ci [default: heuristic]
    #[arg(long, value_name = "LEVEL", value_parser = levels::confidences(), ignore_case = true)]
    #[arg(help_heading = GATING)]
    pub min_confidence: Option<Confidence>,

    /// Fail only on what this earlier JSON report lacks, and show tools that changed since
    #[arg(long, value_name = "FILE", help_heading = GATING)]
    pub baseline: Option<PathBuf>,

    /// Accept a finding or gap: FINGERPRINT=REASON or CHECK[:TOOL]=REASON
    #[arg(long, value_name = "RULE", help_heading = GATING)]
    pub ignore: Vec<ignore::Rule>,

    /// Accept the findings and gaps that FILE lists; no such file is read unless it is named here
    #[arg(long, value_name = "FILE", help_heading = GATING)]
    pub ignore_file: Vec<PathBuf>,
}

fn format_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts =
        text.split_once('=').filter(|(format, file)| !format.is_empty() && !file.is_empty());
    let (format, file) = parts.ok_or("give a format and a file, as in --write junit=audit.xml")?;
    Ok((full_name(format).into(), file.into()))
}

fn full_name(format: &str) -> &str {
    match format {
        "text" => "terminal",
        "md" => "markdown",
        name => name,
    }
}

impl OutputArgs {
    /// Finds, before the audit starts, whatever would stop its report from being delivered.
    pub fn check(&self, plugins: &PluginSet) -> Result<()> {
        let known = plugins.formats();
        for (format, sink) in self.outputs()? {
            ensure!(
                known.contains(&format),
                "no plugin renders the format `{format}`; the formats are: {}",
                known.join(", ")
            );
            sink.check()?;
        }
        self.baseline.iter().try_for_each(|path| self.spare_report(path))?;
        self.ignore_file.iter().try_for_each(|path| self.spare(path))?;
        self.triage().map(drop)
    }

    /// Fails if a report would replace `input`.
    pub fn spare(&self, input: &Path) -> Result<()> {
        match self.outputs()?.iter().find(|(_, sink)| sink.is(input)) {
            Some((format, _)) => {
                bail!("the {format} report would overwrite {}; name another file", input.display())
            }
            None => Ok(()),
        }
    }

    /// The same for a saved report, which a newer JSON report may replace.
    pub fn spare_report(&self, input: &Path) -> Result<()> {
        Self { output: None, ..self.clone() }.spare(input)
    }

    /// Applies the baseline and the ignore rules, writes each report, and gives the exit code.
    pub async fn deliver(&self, mut report: Report, plugins: &PluginSet) -> Result<ExitCode> {
        let gate = self.gate();
        let triaged = self.triage().map(|triage| triage.apply(&mut report, gate.confidence));
        let mut failures = Vec::from_iter(triaged.err());
        let mut saved = false;
        for (format, sink) in self.outputs()? {
            let options = self.reporter_options(plugins, &format, &sink, &report);
            // They are the bulk of a large report, and the terminal shows them only in a dry run.
            let is_brief = format == "terminal" && !report.dry_run;
            let set_aside = is_brief.then(|| std::mem::take(&mut report.cases));
            let rendered = plugins.render(&format, &report, options).await;
            if let Some(cases) = set_aside {
                report.cases = cases;
            }
            let written = rendered
                .with_context(|| format!("cannot render the {format} report"))
                .and_then(|bytes| sink.write(&bytes));
            match written {
                Ok(()) => saved |= format == "json",
                Err(failure) => failures.push(failure),
            }
        }
        if !failures.is_empty() {
            let mut causes: Vec<_> = failures.iter().map(|error| format!("{error:#}")).collect();
            causes.extend(if saved { None } else { sink::rescue(&report) });
            bail!(causes.join("\n"));
        }
        if !self.ci {
            return Ok(ExitCode::SUCCESS);
        }
        let decision = gate.decide(&report);
        note(&decision.summary);
        Ok(ExitCode::from(decision.code))
    }

    fn triage(&self) -> Result<Triage> {
        Triage::read(self.baseline.as_deref(), &self.ignore, &self.ignore_file)
    }

    fn gate(&self) -> Gate {
        Gate {
            severity: self.severity_threshold.unwrap_or(Severity::Medium),
            confidence: self.min_confidence.unwrap_or(Confidence::Heuristic),
        }
    }

    /// Each format with where it goes. Stdout comes last, so that a slow pager holds up no file.
    fn outputs(&self) -> Result<Vec<(String, Sink)>> {
        let files = [
            ("json", &self.output),
            ("markdown", &self.markdown),
            ("sarif", &self.sarif),
            ("html", &self.html),
        ];
        let files = files.into_iter().filter_map(|(format, path)| Some((format, path.as_ref()?)));
        let others = self.write.iter().map(|(format, path)| (format.as_str(), path));
        let mut outputs: Vec<(String, Sink)> =
            files.chain(others).map(|(format, path)| (format.into(), Sink::new(path))).collect();
        if self.format.is_some() || outputs.iter().all(|(_, sink)| *sink != Sink::Stdout) {
            outputs.push((self.stdout_format(), Sink::Stdout));
        }
        outputs.sort_by_key(|(_, sink)| *sink == Sink::Stdout);
        outputs.dedup();
        for (index, (format, sink)) in outputs.iter().enumerate() {
            if let Some((other, _)) = outputs[..index].iter().find(|(_, seen)| seen.clashes(sink)) {
                bail!(
                    "the {other} and {format} reports would both go to {sink}; give each its own"
                );
            }
        }
        Ok(outputs)
    }

    /// The format that `--format` names.
    pub fn stdout_format(&self) -> String {
        full_name(self.format.as_deref().unwrap_or("terminal")).into()
    }

    fn reporter_options(
        &self,
        plugins: &PluginSet,
        format: &str,
        sink: &Sink,
        report: &Report,
    ) -> Value {
        let default = if self.ci { Color::Never } else { Color::Auto };
        let needs_locations = plugins
            .renderer(format)
            .is_some_and(|it| it.manifest().needs_locations.iter().any(|it| it == format));
        json!(RenderOptions {
            color: *sink == Sink::Stdout && self.color.unwrap_or(default).enabled(),
            width: Some(sink::width().into()),
            details: self.details,
            locations: if needs_locations {
                locate::in_repository(report)
            } else {
                Default::default()
            },
            ..Default::default()
        })
    }
}
