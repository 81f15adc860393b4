//! The SARIF 2.1.0 reporter, within the limits of GitHub code scanning.

mod invocation;

use mcp_assay_plugin::{
    Value, json,
    payload::RenderOptions,
    types::{Finding, Location, Severity},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use report_view::{
    Depth, Timeline, View,
    text::{clip, visible},
};

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";
const MAX_RESULTS: usize = 25_000;
const MAX_DESCRIPTION: usize = 1024;

pub fn render(report: &View, options: &RenderOptions) -> Vec<u8> {
    let ids = rule_ids(report);
    let has_baseline = report.findings.iter().any(|finding| finding.in_baseline);
    let results = alerts(report).take(MAX_RESULTS).map(|finding| {
        let index = ids.iter().position(|id| *id == finding.check);
        let mut result =
            result(report, finding, index, options.locations.get(&finding.fingerprint));
        if has_baseline {
            result["baselineState"] = if finding.in_baseline { "unchanged" } else { "new" }.into();
        }
        result
    });
    let name = report.target.name.clone().unwrap_or_else(|| report.target.given.join(" "));
    let mut log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "mcp-assay",
                "version": visible(&report.auditor_version),
                "rules": ids.iter().map(|id| rule(report, id)).collect::<Vec<_>>(),
            }},
            // One category for each server, so that their alerts do not close one another.
            "automationDetails": {"id": format!("mcp-assay/{}/", encode(&clip(&name, 120)))},
            "invocations": [invocation::of(report)],
            "results": [],
            "properties": properties(report),
        }],
    });
    // `json!` would copy them.
    log["runs"][0]["results"] = results.collect();
    format!("{log:#}\n").into_bytes()
}

/// Code scanning opens an alert for each result, even one with a suppression. So an ignored finding
/// is no result, and the run's properties list it.
fn alerts(report: &View) -> impl Iterator<Item = &Finding> {
    report.findings.iter().filter(|finding| finding.ignored.is_none())
}

fn properties(report: &View) -> Value {
    let ignored = report.findings.iter().filter_map(|finding| {
        Some(json!({
            "ruleId": visible(&finding.check),
            "place": visible(&report.place(finding)),
            "fingerprint": visible(&finding.fingerprint),
            "justification": visible(finding.ignored.as_ref()?),
        }))
    });
    let coverage = (report.measured_coverage())
        .map(|it| json!({"tools": it.tools, "worked": it.worked, "refused": it.refused}));
    json!({
        "score": report.score,
        "risk": visible(&report.risk),
        "complete": report.gaps.is_empty(),
        "coverage": coverage,
        "ignored": ignored.collect::<Vec<_>>(),
    })
}

fn rule_ids(report: &View) -> Vec<&str> {
    let mut ids = Vec::new();
    for finding in alerts(report) {
        if !ids.contains(&finding.check.as_str()) {
            ids.push(finding.check.as_str());
        }
    }
    ids
}

fn rule(report: &View, id: &str) -> Value {
    let findings = || alerts(report).filter(|finding| finding.check == id);
    // GitHub takes the severity from the rule, so a rule has that of its worst result.
    let severity = findings().map(|finding| finding.severity).max().unwrap_or(Severity::Info);
    let declared = report.checks.iter().find(|check| check.id == id).map(|check| &check.remedy);
    let remedy =
        declared.into_iter().chain(findings().map(|it| &it.remedy)).find(|it| !it.is_empty());
    let title = Some(report.check_title(id)).filter(|title| !title.is_empty()).unwrap_or(id);
    let help = remedy.map_or(title, String::as_str);

    let mut tags = vec!["security".to_owned()];
    if let Some(first) = findings().next() {
        tags.extend(
            first.cwe.iter().map(|cwe| format!("external/cwe/{}", cwe.to_ascii_lowercase())),
        );
        tags.extend(first.owasp.iter().map(|owasp| format!("external/owasp/{owasp}")));
    }
    let description = |text: &str| json!({"text": clip(&plain(text), MAX_DESCRIPTION)});
    json!({
        "id": visible(id),
        "shortDescription": description(title),
        "fullDescription": description(&format!("{title}. {help}")),
        "help": {"text": plain(help)},
        "defaultConfiguration": {"level": level(severity)},
        "properties": {
            "tags": tags.iter().map(|tag| visible(tag)).collect::<Vec<_>>(),
            "security-severity": match severity {
                Severity::Critical => "9.5",
                Severity::High => "8.0",
                Severity::Medium => "5.5",
                Severity::Low => "2.0",
                Severity::Info => "0.1",
            },
        },
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low | Severity::Info => "note",
    }
}

fn result(
    report: &View,
    finding: &Finding,
    rule_index: Option<usize>,
    place: Option<&Location>,
) -> Value {
    let (file, line) = match place.or(finding.location.as_ref()) {
        Some(Location { file, line }) => (file.as_str(), *line),
        None => (report.target.entry.as_deref().unwrap_or("README.md"), 1),
    };
    let line = line.max(1);
    let fingerprint = visible(&finding.fingerprint);
    json!({
        "ruleId": visible(&finding.check),
        "ruleIndex": rule_index,
        "level": level(finding.severity),
        "message": {"text": message(report, finding)},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": encode(file.trim_start_matches('/'))},
            "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2},
        }}],
        // GitHub reads only the first. Many findings share a line, so a hash of it would not do.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint, "mcpAssay/v1": fingerprint},
        "properties": {
            "severity": finding.severity.name(),
            "confidence": finding.confidence.name(),
            "tool": finding.tool.as_deref().map(visible),
            "parameter": finding.parameter.as_deref().map(visible),
        },
    })
}

fn message(report: &View, finding: &Finding) -> String {
    let mut lines = vec![match report.place(finding) {
        place if place.is_empty() => clip(&finding.message, 1000),
        place => format!("{place}: {}", clip(&finding.message, 1000)),
    }];
    let moments = finding.evidence.iter().take(1).flat_map(|it| it.timeline(Depth::Brief));
    lines.extend(moments.map(|moment| format!("{}: {}", moment.role.name(), moment.text)));
    lines.push(format!("fix: {}", clip(&finding.remedy, 1000)));
    lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n")
}

/// Even in SARIF's plain text, brackets make links and braces make placeholders.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for character in visible(text).chars() {
        match character {
            '[' | ']' => {
                // Backslashes just before a bracket would otherwise undo its escape.
                let backslashes = escaped.len() - escaped.trim_end_matches('\\').len();
                escaped.push_str(&"\\".repeat(backslashes + 1));
            }
            '{' | '}' => escaped.push(character),
            _ => {}
        }
        escaped.push(character);
    }
    escaped
}

/// A path as a relative URI.
fn encode(path: &str) -> String {
    const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~')
        .remove(b'@');
    utf8_percent_encode(path, ENCODED).to_string()
}

#[cfg(test)]
mod tests {
    use report_view::{testing::for_hostile_text, text::is_hidden};

    use super::*;

    #[test]
    fn no_text_makes_a_link_or_a_placeholder() {
        for_hostile_text(2000, |text| {
            let escaped = plain(text).replace("{{", "").replace("}}", "");
            let unescaped = escaped.replace("\\\\", "").replace("\\[", "").replace("\\]", "");
            assert!(!unescaped.contains(['[', ']', '{', '}']), "{escaped}");
        });
    }

    #[test]
    fn no_hidden_character_is_left_raw() {
        for_hostile_text(50, |text| {
            let output = crate::rendered("sarif", text, &Value::Null);
            assert!(output.chars().all(|character| character == '\n' || !is_hidden(character)));
        });
    }

    #[test]
    fn a_path_becomes_a_relative_uri() {
        assert_eq!(encode("my src/a:b#é.py"), "my%20src/a%3Ab%23%C3%A9.py");
    }
}
