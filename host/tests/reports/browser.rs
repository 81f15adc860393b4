//! The HTML page in headless Chromium.

use std::process::Command;

use serde_json::{Value, json};

use super::{assert_holds, project_with, render, saved_report, tool};
use crate::support::{Project, Run, repo};

/// Opens the page light and dark, wide and narrow. Checks what must hold for any report, and gives
/// what was seen each time.
pub fn views_of(project: &Project, page: &str) -> Vec<Value> {
    let mut node = Command::new("node");
    node.arg(repo("host/tests/reports/fixtures/look.cjs")).arg(project.path(page));
    let run = Run::from(node.env("NODE_PATH", tool("node_modules")).output().unwrap());
    let views = run.report().as_array().unwrap().clone();
    assert_eq!(views.len(), 4);
    for view in &views {
        for fault in ["requests", "errors", "activeElements", "deadLinks", "faintText"] {
            assert_eq!(view[fault], json!([]), "{fault} in {}", view["name"]);
        }
        assert_eq!(view["overflow"], 0, "in {}", view["name"]);
    }
    views
}

#[test]
#[ignore = "needs Chromium, node and .ci/setup/reports.sh"]
fn the_page_shows_score_grid_capabilities_and_timelines() {
    let project = project_with(&saved_report());
    render(&project, &["--html", "page.html"]);
    for view in views_of(&project, "page.html") {
        let is_dark = view["name"].as_str().unwrap().starts_with("dark");
        assert_eq!(view["brightness"].as_f64().unwrap() < 0.5, is_dark);
        assert_holds(
            view["text"].as_str().unwrap(),
            &["0.5", "−6.0", "Proven command-injection in search_notes", "fetches urls"],
        );
        assert_eq!(view["timelines"][0], "call effect effect reply proof");
        assert_eq!(view["grid"]["read_note path-traversal"], "✕");
        assert_eq!(view["grid"]["list_notes path-traversal"], "✓");
        assert_eq!(view["grid"]["share_note command-injection"], "?");
        assert_eq!(view["grid"]["list_notes ssrf"], "·");
    }
}
