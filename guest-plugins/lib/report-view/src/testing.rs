//! Hostile text for the reporters' property tests.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

#[rustfmt::skip]
const PIECES: [&str; 66] = [
    "<", ">", "&", "\"", "'", "`", "```", "~~~", "~", "|", "\\", "*", "**", "_", "#", "- ", "1. ",
    "[", "]", "(", ")", "{", "}", "{0}", "!", "$", ":", "::", "=", "+", " ", "    ", "\n", "\n\n",
    "\r", "\t", "\0", "\x1b[2J", "\x1b]8;;x\x07", "\u{9b}", "\u{202e}", "\u{2028}", "\u{e0041}",
    "<script>", "</pre>", "<!--", "&amp;", "&#60;", "[a](b)", "![a](b)", "[^1]", "http://a.example",
    "www.a.example", "@someone", "#1", "::error::", "##[error]", "word", "a", "1", "é", "漢字漢字",
    "😀", "\u{301}", "\u{a0}", "averyveryveryveryveryveryveryveryverylongword",
];

/// The fields whose values are ours, or that no reporter could read otherwise.
const FIXED: [&str; 8] =
    ["severity", "confidence", "kind", "verdict", "outcome", "access", "limit", "mode"];
/// The values of `status` and `receiver` that are ours. Elsewhere those fields hold any text.
const NAMES: [&str; 8] =
    ["worked", "refused", "failed", "invalid", "not-called", "stand-in", "listener", "relay"];

/// Checks `property` on seeded mixtures of markup, escapes and awkward characters.
pub fn for_hostile_text(cases: u32, property: impl Fn(&str)) {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let texts = prop::collection::vec(prop::sample::select(&PIECES[..]), 1..24);
    let result = TestRunner::new(config).run(&texts, |pieces| {
        property(&pieces.concat());
        Ok(())
    });
    result.unwrap();
}

/// A report with every section, as JSON, in which every string holds `text`.
pub fn report_holding(text: &str) -> String {
    let fixture = include_str!("../../../../host/tests/reports/fixtures/version-1.json");
    let mut report: Value = serde_json::from_str(fixture).unwrap();
    report["dry_run"] = true.into();
    report["cases"][0]["request"] = report["blocked_calls"][0]["request"].clone();
    report["tools"][6]["status"] = "failed".into();
    report["tools"][6]["blocked_by"] = json!({"cause": "No account.", "remedy": "Add one."});
    let mut gap = report["gaps"][0].clone();
    gap["tool"] = "find_tag".into();
    report["gaps"].as_array_mut().unwrap().push(gap);
    let destructive = json!([{"tool": "delete_note", "basis": "its name says so"}]);
    report["footprint"] = json!({"hosts": ["a.example:443"], "destructive_tools": destructive});
    report["approvals"] =
        json!([{"server": "notes", "differences": ["now also contacts a.example"]}]);
    insert(&mut report, text);
    report.to_string()
}

fn insert(value: &mut Value, text: &str) {
    match value {
        Value::String(own) if !NAMES.contains(&own.as_str()) => own.insert_str(0, text),
        Value::Array(items) => items.iter_mut().for_each(|item| insert(item, text)),
        Value::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| !FIXED.contains(&key.as_str()))
            .for_each(|(_, field)| insert(field, text)),
        _ => {}
    }
}
