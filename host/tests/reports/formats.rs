//! What each format shows, and where it goes.

use super::{assert_holds, assert_valid, project_with, read, render, saved_report};
use crate::support::{Project, Run, repo};

fn published_schema() -> String {
    std::fs::read_to_string(repo("docs/report.schema.json")).unwrap()
}

#[test]
fn the_published_schema_is_current() {
    let printed = Project::new().run(["report", "--schema"]).stdout;
    assert!(printed == published_schema(), "mcp-assay report --schema > docs/report.schema.json");
}

#[test]
fn a_fresh_report_and_one_of_version_1_meet_the_schema() {
    let fresh = Project::new().run(["demo", "--format", "json"]).report();
    assert_ne!(fresh["findings"], serde_json::json!([]));
    assert_valid(&published_schema(), &fresh);
    assert_valid(&published_schema(), &saved_report());
    assert_eq!(render(&project_with(&fresh), &["--format", "json"]).report(), fresh);
}

#[test]
fn the_terminal_shows_the_worst_first_with_call_and_fix_in_80_columns() {
    let text = render(&project_with(&saved_report()), &[]).stdout;
    let position = |part| text.find(part).unwrap_or_else(|| panic!("no `{part}` in:\n{text}"));
    let order = [
        "CRITICAL  command-injection in search_notes(pattern)",
        "was run as a shell command",
        "$(/opt/marker k7d2)",
        "Start the program with an argument list",
        "HIGH      path-traversal in read_note(path)",
        "also in  export_note(path)",
        "error-leak",
        "Score 0.5/10",
        "1 ignored",
    ];
    assert!(order.map(position).is_sorted(), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 80) && !text.contains('\x1b'));
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs script, from util-linux"]
fn a_terminal_gets_colour_unless_it_asks_for_none() {
    let project = project_with(&saved_report());
    let is_coloured = |flags: &str, no_color: &str| {
        let binary = project.command([""; 0]);
        let mut script = std::process::Command::new("script");
        script.args(["-qec", &format!("\"$BINARY\" report saved.json {flags}"), "/dev/null"]);
        script.envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
        script.env("BINARY", binary.get_program()).env("TERM", "xterm").env("NO_COLOR", no_color);
        let run = Run::from(script.current_dir(project.path("")).output().unwrap());
        assert_holds(&run.stdout, &["CRITICAL"]);
        run.stdout.contains('\x1b')
    };
    assert!(is_coloured("", ""));
    assert!(!is_coloured("", "1") && !is_coloured("--ci", ""));
}

#[test]
fn files_are_written_and_stdout_carries_only_the_report() {
    let project = project_with(&saved_report());
    let files = ["-o", "a.json", "-m", "a.md", "--sarif", "a.sarif", "--html", "a.html"];
    let run = render(&project, &[&files[..], &["--ci", "--format", "json"]].concat());
    assert_eq!((run.code, &run.stdout), (Some(1), &read(&project, "a.json")));
    assert_holds(&run.stderr, &["failed: 2 findings at or above medium"]);
    assert_holds(
        &read(&project, "a.md"),
        &["# Security audit of `notes-server 1.4.0`", "**Fix.**"],
    );
    assert_holds(&read(&project, "a.sarif"), &["\"version\": \"2.1.0\""]);
    assert_holds(&read(&project, "a.html"), &["<!doctype html>"]);
}

#[test]
fn an_output_that_cannot_work_is_refused_before_anything_is_written() {
    let project = project_with(&saved_report());
    for (flags, message) in [
        (["--html", "absent/a.html"], "there is no folder absent"),
        (["--html", "a.md"], "would both go to a.md"),
        (["--html", "./saved.json"], "would overwrite saved.json"),
        (["--format", "pdf"], "the formats are"),
    ] {
        render(&project, &[&["-m", "a.md"], &flags[..]].concat()).assert_refused(&[message]);
        assert!(!project.path("a.md").exists());
    }
}

#[test]
fn a_dry_run_lists_the_tools_the_checks_and_the_cases() {
    let project = Project::new();
    let run = project.run(["demo", "--dry-run", "--details", "-m", "plan.md"]);
    for text in [run.stdout, read(&project, "plan.md")] {
        assert_holds(
            &text,
            &["server_settings", "tool-poisoning", "path-traversal", "{\"path\": "],
        );
    }
}

#[test]
fn one_finding_can_be_picked_for_the_author() {
    let project = project_with(&saved_report());
    let text = render(&project, &["--format", "markdown", "--only", "7c83ba241272af30"]).stdout;
    assert_holds(&text, &["../private/keys.txt", "2 of the audit's 7 findings"]);
    assert!(!text.contains("/opt/marker"), "{text}");
    render(&project, &["--only", "crash"]).assert_refused(&["`crash`"]);
}
