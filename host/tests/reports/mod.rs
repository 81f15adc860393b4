//! Reports, triage and the CI gate, through the real binary.

mod browser;
mod coverage;
mod cyclonedx;
mod evidence;
mod formats;
mod hostile;
mod pull_request;
mod released;
mod sarif;
mod triage;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Project, Run, repo};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repo("host/tests/reports/fixtures").join(name)).unwrap()
}

/// A report as the first release wrote it, with every section. It must stay readable.
fn saved_report() -> Value {
    serde_json::from_str(&fixture("version-1.json")).unwrap()
}

/// A project that holds `report` as `saved.json`.
fn project_with(report: &Value) -> Project {
    let project = Project::new();
    project.write("saved.json", report.to_string());
    project
}

/// Runs `mcp-assay report saved.json`.
fn render(project: &Project, args: &[&str]) -> Run {
    project.run([&["report", "saved.json"], args].concat())
}

/// The report in one format, on one line. Of a page, it is what follows the styles.
fn shown(report: &Value, format: &str, args: &[&str]) -> String {
    let run = render(&project_with(report), &[&["--format", format], args].concat());
    assert_eq!(run.code, Some(0), "{run:#?}");
    let body = run.stdout.rsplit("</style>").next().unwrap();
    body.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn read(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.path(name)).unwrap()
}

/// Something that `.ci/setup/reports.sh` installs.
pub fn tool(path: &str) -> PathBuf {
    let folder = std::env::var_os("ASSAY_REPORT_TOOLS").expect("source .ci/setup/reports.sh");
    PathBuf::from(folder).join(path)
}

#[track_caller]
fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
fn assert_valid(schema: &str, document: &Value) {
    let schema = serde_json::from_str(schema).unwrap();
    let validator = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    let errors = validator.iter_errors(document);
    let errors: Vec<_> =
        errors.map(|error| format!("{}: {error}", error.instance_path())).collect();
    assert!(errors.is_empty(), "{errors:#?}");
    assert!(!validator.is_valid(&serde_json::json!({})));
}
