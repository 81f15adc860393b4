//! How many tools worked, in every format and at the gate.

use serde_json::{Value, json};

use super::{assert_holds, browser, project_with, render, saved_report, shown};
use crate::support::Project;

const CAUSE: &str = "BACKEND is not set";
const REMEDY: &str = "Pass the variable with `--env-plain`.";
const FORMATS: [&str; 4] = ["terminal", "markdown", "html", "sarif"];

/// A report with no finding and no score. `worked` tools worked, and one failed for each cause.
pub fn mostly_failing(worked: usize, causes: &[String]) -> Value {
    let mut report = saved_report();
    for list in ["findings", "penalties", "capabilities", "tool_changes", "notices"] {
        report[list] = json!([]);
    }
    let (mut tools, mut gaps) = (Vec::new(), Vec::new());
    for number in 0..worked + causes.len() {
        let (name, cause) = (format!("tool_{number}"), causes.get(number));
        tools.push(json!({
            "kind": "tool", "name": name, "definition": {}, "calls": 3, "reached": true,
            "status": if cause.is_some() { "failed" } else { "worked" },
            "blocked_by": cause.map(|cause| json!({"cause": cause, "remedy": REMEDY})),
        }));
        gaps.extend(cause.map(|cause| {
            let reason = format!("No call worked: {cause}. {REMEDY}");
            json!({"fingerprint": format!("{number:016x}"), "tool": name, "kind": "tool-failed", "reason": reason})
        }));
    }
    report["coverage"] = json!({"tools": tools.len(), "worked": worked, "refused": 0});
    (report["tools"], report["gaps"]) = (tools.into(), gaps.into());
    (report["score"], report["risk"]) = (Value::Null, "unknown".into());
    report
}

pub fn one_cause(count: usize) -> Vec<String> {
    vec![CAUSE.into(); count]
}

fn many_causes(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("no record {number}")).collect()
}

/// The exit code and the closing line.
fn gate(report: &Value, args: &[&str]) -> (i32, String) {
    let run = render(&project_with(report), &[&["--ci"], args].concat());
    (run.code.unwrap(), run.stderr.lines().last().unwrap().into())
}

#[test]
fn the_first_lines_say_how_many_tools_worked_why_not_and_what_to_do() {
    let mut report = mostly_failing(3, &one_cause(100));
    report["findings"] = saved_report()["findings"].take();
    report["coverage"]["code"] = json!({"lines": 200, "ran": 51});
    for format in ["terminal", "markdown", "html"] {
        let text = shown(&report, format, &[]);
        let (head, _) = text.split_once("command-injection").unwrap();
        assert_holds(head, &["25% of its own code ran"]);
        assert_holds(head, &["3 of 103 tools worked", "tool_0, tool_1", CAUSE, "--env-plain"]);
    }
}

#[test]
fn a_hundred_tools_with_one_cause_are_shown_once() {
    let report = mostly_failing(3, &one_cause(100));
    // The longer formats have it in their first lines, and in one row among the gaps.
    for (format, times) in [("terminal", 1), ("markdown", 2), ("html", 2), ("sarif", 1)] {
        let text = shown(&report, format, &[]);
        assert_eq!(text.matches(CAUSE).count(), times, "{text}");
        assert_eq!(text.matches("tool-failed").count(), 1, "{text}");
    }
    assert!(render(&project_with(&report), &[]).stdout.lines().count() < 20);
    assert_holds(&shown(&report, "terminal", &["--details"]), &["0000000000000063 tool_99"]);
}

#[test]
fn a_hundred_causes_stay_short_and_the_commonest_comes_first() {
    let report = mostly_failing(0, &[many_causes(98), one_cause(2)].concat());
    for (format, lines) in [("terminal", 45), ("markdown", 70)] {
        let text = render(&project_with(&report), &["--format", format]).stdout;
        assert!(text.lines().count() < lines, "{text}");
        assert!(text.find(CAUSE).unwrap() < text.find("no record").unwrap(), "{text}");
        assert!(text.contains("more causes") && !text.contains("no record 97"), "{text}");
        assert_holds(&shown(&report, format, &["--details"]), &["no record 97"]);
    }
}

#[test]
fn a_report_without_a_score_does_not_read_as_clean() {
    let report = mostly_failing(3, &one_cause(17));
    for format in ["terminal", "markdown", "html"] {
        let text = shown(&report, format, &[]);
        assert_holds(
            &text,
            &["No score, unknown risk: 3 of 20 tools worked", "too little was tested"],
        );
    }
}

#[test]
fn a_score_from_part_of_the_tools_says_so() {
    let mut report = mostly_failing(3, &one_cause(2));
    (report["score"], report["risk"]) = (8.5.into(), "moderate".into());
    assert_holds(&shown(&report, "terminal", &[]), &["8.5/10, moderate risk; 3 of 5 tools worked"]);
    assert_holds(&shown(&report, "html", &[]), &["may be too high: 3 of 5 tools worked"]);
}

#[test]
fn a_report_that_did_not_measure_it_is_not_shown_as_none_worked() {
    for format in FORMATS {
        let text = shown(&saved_report(), format, &[]);
        assert_holds(&text, &["does not say how many tools worked"]);
        assert!(!text.contains("0 of 7"), "{text}");
    }
}

#[test]
fn a_cause_in_the_servers_words_stays_text() {
    let report = mostly_failing(0, &["<img src=x>\n::error::[a](b)\x1b[2J".into()]);
    let project = project_with(&report);
    let raw = |format| render(&project, &["--format", format]).stdout;
    for format in FORMATS {
        let text = raw(format);
        assert_holds(&text, &["img src=x"]);
        assert!(!text.contains('\x1b') && !text.lines().any(|it| it.trim().starts_with("::")));
    }
    assert!(!raw("html").contains("<img") && !raw("markdown").contains("<img"));
    assert!(!raw("markdown").contains("[a](b)") && !raw("sarif").contains("[a](b)"));
}

#[test]
fn nothing_makes_a_pass_of_an_audit_in_which_no_tool_worked() {
    let mut report = mostly_failing(0, &one_cause(2));
    let closing = "incomplete: nothing was tested; 0 of 2 tools worked; no score";
    for args in [&[][..], &["--ignore", "tool-failed=known"], &["--baseline", "saved.json"]] {
        assert_eq!(gate(&report, args), (3, closing.into()));
    }
    // Nor does a score that comes from an accepted finding alone.
    report["findings"] = json!([saved_report()["findings"][3]]);
    report["score"] = 7.0.into();
    assert_eq!(gate(&report, &["--ignore", "tool-failed=known"]).0, 3);
}

#[test]
fn without_a_score_only_accepted_gaps_pass_and_the_closing_line_says_so() {
    let mut report = mostly_failing(1, &one_cause(2));
    let rest = "1 of 3 tools worked; no score";
    assert_eq!(gate(&report, &[]), (3, format!("incomplete: 2 gaps in the audit; {rest}")));
    assert_eq!(
        gate(&report, &["--ignore", "tool-failed=they need an account"]),
        (0, format!("passed with 2 accepted gaps: no open finding at or above medium; {rest}"))
    );
    report["gaps"] = json!([]);
    assert_eq!(gate(&report, &[]), (3, format!("incomplete: too little was tested; {rest}")));
}

#[test]
fn the_tools_that_the_user_chose_can_pass() {
    let run = Project::new().run(["demo", "--tools", "read_attachment", "--ci"]);
    assert_eq!(run.code, Some(0), "{run:#?}");
    assert_holds(&run.stderr, &["passed for the selected tools"]);
}

#[test]
fn tools_that_worked_are_no_pass_until_a_case_is_ruled_on() {
    let mut report = mostly_failing(3, &one_cause(1));
    report["cases"] = json!([]);
    assert_eq!(gate(&report, &["--ignore", "tool-failed=known"]).0, 3);
    assert_holds(&shown(&report, "terminal", &[]), &["risk: too little could be tested"]);
}

#[test]
fn a_dry_run_is_no_pass() {
    let run = Project::new().run(["demo", "--dry-run", "--ci"]);
    assert_eq!(run.code, Some(3), "{run:#?}");
    assert_holds(&run.stderr, &["incomplete: a dry run calls no tool"]);
    assert!(!run.stdout.contains("tools worked"), "{}", run.stdout);
}

#[test]
#[ignore = "needs Chromium, node and .ci/setup/reports.sh"]
fn the_page_shows_causes_and_ticks_only_what_held_in_full() {
    let mut report = mostly_failing(1, &[one_cause(2), many_causes(5)].concat());
    let case = |check, verdict| {
        json!({"check": check, "tool": "tool_7", "technique": "basic", "plugin": "probes",
            "verdict": verdict, "reason": ""})
    };
    report["cases"] =
        json!([case("ssrf", "pass"), case("crash", "pass"), case("crash", "inconclusive")]);
    let project = project_with(&report);
    render(&project, &["--html", "page.html"]);
    for view in browser::views_of(&project, "page.html") {
        assert_holds(
            view["text"].as_str().unwrap(),
            &["1 of 8 tools worked", CAUSE, "no record 4"],
        );
        assert_eq!([&view["grid"]["tool_7 ssrf"], &view["grid"]["tool_7 crash"]], ["✓", "~"]);
    }
}
