//! How many tools worked, on the site. The reports are written here, and not by a run.

use serde_json::{Value, json};

use super::index::{file_of, index};
use crate::support::{Project, repo};

const CAUSE: &str = "<b>No account</b>";

/// As the first release wrote it.
pub fn released() -> Value {
    let path = repo("host/tests/reports/fixtures/version-1.json");
    std::fs::read_to_string(path).unwrap().parse().unwrap()
}

/// The same, where the first `worked` of its seven tools worked and the others have `status`.
pub fn measured(worked: usize, status: &str) -> Value {
    let mut report = released();
    for (number, tool) in report["tools"].as_array_mut().unwrap().iter_mut().enumerate() {
        tool["status"] = if number < worked { "worked" } else { status }.into();
        if number >= worked {
            tool["blocked_by"] = json!({"cause": CAUSE, "remedy": "Add one."});
        }
    }
    report["coverage"] = json!({"tools": 7, "worked": worked, "refused": 0});
    report
}

fn site_of(mut report: Value, previous: Option<Value>, flags: &[&str]) -> (Project, Value) {
    let project = Project::new();
    report["target"]["version"] = "2.0.0".into();
    project.write("out/reports/notes.json", report.to_string());
    if let Some(previous) = previous {
        project.write("out/previous/notes.json", previous.to_string());
    }
    let row = index(&project, flags).remove("notes-server").unwrap();
    (project, row)
}

#[test]
fn row_page_and_badge_say_how_many_tools_worked() {
    let mut report = measured(2, "failed");
    (report["score"], report["risk"], report["findings"]) =
        (Value::Null, "unknown".into(), json!([]));
    let (project, row) = site_of(report, None, &[]);
    assert_eq!(row["coverage"], json!({"tools": 7, "worked": 2, "refused": 0}));
    assert_eq!([&row["status"], &row["cause"]], ["unknown", CAUSE]);
    assert_eq!(row["findings"], Value::Null);
    assert!(file_of(&project, &row, "svg").contains(">unknown, 2/7 tools worked<"));
    let page = file_of(&project, &row, "html");
    assert!(page.contains("2 of 7 tools worked") && page.contains("&lt;b&gt;No account"), "{page}");
}

#[test]
fn a_folder_of_the_first_release_opens_and_claims_no_count() {
    let (project, row) = site_of(released(), Some(released()), &[]);
    assert_eq!([&row["coverage"], &row["score"]], [&Value::Null, &json!(0.5)]);
    assert!(file_of(&project, &row, "svg").contains(">0.5, incomplete<"));
}

#[test]
fn a_badge_is_green_only_if_the_tools_that_worked_were_counted() {
    let is_green = |mut report: Value| {
        (report["score"], report["risk"], report["complete"]) =
            (10.into(), "low".into(), true.into());
        let (project, row) = site_of(report, None, &[]);
        file_of(&project, &row, "svg").contains("#146a38")
    };
    assert!(is_green(measured(7, "worked")) && !is_green(released()));
}

#[test]
fn withheld_evidence_keeps_the_count_and_names_no_tool() {
    let (project, row) = site_of(measured(2, "failed"), None, &["--withhold-evidence"]);
    let published = file_of(&project, &row, "html") + &row.to_string();
    assert!(published.contains("2 of 7 tools worked"), "{published}");
    assert!(!published.contains("No account") && !published.contains("find_tag"), "{published}");
}

#[test]
fn a_flaw_is_fixed_only_if_its_tool_still_works() {
    // The third tool had the command injection.
    let fixed = |worked| {
        let mut report = measured(worked, "not-called");
        report["findings"].as_array_mut().unwrap().remove(0);
        site_of(report, Some(released()), &[]).1["previous"]["fixed"].take()
    };
    assert_eq!(fixed(3), json!(["command-injection"]));
    assert_eq!(fixed(2), json!([]));
}
