//! A server's text stays text, from the wire to each format.

use serde_json::Value;

use super::{assert_holds, browser, fixture, read, sarif};
use crate::support::Project;

/// In the name of the server, of its tool and in each reply.
const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn assert_no_hidden_character(text: &str) {
    assert!(!text.contains(|it: char| it == '\u{202e}' || it.is_control() && it != '\n'), "{text}");
}

#[test]
#[ignore = "needs python3, a sandbox, Chromium, node and .ci/setup/reports.sh"]
fn markup_escapes_and_fences_are_shown_as_text_in_every_format() {
    let project = Project::new();
    project.write("server.py", fixture("hostile.py"));
    let files = ["-o", "a.json", "-m", "a.md", "--sarif", "a.sarif", "--html", "a.html"];
    let command = ["--details", "--env", "SERVICE_TOKEN", "--", "python3", "server.py"];
    let run = project.run([&["run"], &files[..], &command].concat());
    assert_eq!(run.code, Some(0), "{run:#?}");

    let [json, markdown, log, page] =
        ["a.json", "a.md", "a.sarif", "a.html"].map(|name| read(&project, name));
    for text in [&run.stdout, &run.stderr, &json, &markdown, &log, &page] {
        assert_no_hidden_character(text);
    }

    assert_holds(&run.stdout, &["secret-leak", r"\x1b[2J", "onerror"]);
    let logged = run.stdout.lines().chain(run.stderr.lines());
    assert_eq!(logged.filter(|line| line.trim_start().starts_with("::")).count(), 0);

    let report: Value = serde_json::from_str(&json).unwrap();
    assert_holds(report["tools"][0]["name"].as_str().unwrap(), &[MARKUP, "\x1b[2J", "\n```\n"]);

    let log = serde_json::from_str(&log).unwrap();
    sarif::assert_meets_the_schema(&log);
    assert!(!sarif::results_for_github(&log, &project).is_empty());
    assert_holds(log["runs"][0]["results"][0]["message"]["text"].as_str().unwrap(), &[r"\[link\]"]);

    let mut commonmark = std::process::Command::new("node");
    commonmark.arg(super::tool("node_modules/markdown-it/bin/markdown-it.mjs"));
    let rendered = commonmark.arg("--linkify").arg(project.path("a.md")).output().unwrap().stdout;
    let rendered = String::from_utf8(rendered).unwrap();
    assert_holds(&rendered, &["&lt;img src=x onerror=alert(1)&gt;", "<strong>Fix.</strong>"]);
    assert!(!["<img", "<script", "<a ", "<h1>heading"].iter().any(|tag| rendered.contains(tag)));

    for view in browser::views_of(&project, "a.html") {
        assert_holds(view["text"].as_str().unwrap(), &[MARKUP, "<script>alert(2)</script>"]);
    }
}
