//! The built-in scanner: what a server declares, its source, its dependencies and its provenance.
//!
//! `docs/scanning.md` has the rules in words.

mod behaviour;
mod dependencies;
mod lookalike;
mod manifests;
mod names;
mod provenance;
mod skills;
mod skipped;
mod source;
mod surface;
mod wasm;

use mcp_assay_plugin::{
    Finding, Omission, Scanner, Value, audit, export, package, parse,
    payload::{Fields, SurfaceExtra},
};

/// The host takes only so much from a plugin, and loses all of it past that.
const MAX_FINDINGS: usize = 10_000;

struct StaticChecks;

export!(StaticChecks: Scanner);

impl Scanner for StaticChecks {
    fn scan() -> Result<Vec<Finding>, String> {
        let declared = audit::surface();
        // Each member of a set of servers has had a scan of its own.
        if SurfaceExtra::parse(&declared.extra).installed.is_some() {
            return Ok(Vec::new());
        }
        let mut findings = surface::judge(&declared);
        findings.extend(names::judge(&declared.items));

        let entries = package::files();
        if entries.is_empty() {
            for check in [
                "unsafe-code",
                "malicious-code",
                "hardcoded-secret",
                "vulnerable-dependency",
                "provenance",
            ] {
                skip(
                    check,
                    "no-package",
                    "The server's files are not at hand. To check them, run `mcp-assay scan` on its package.",
                );
            }
            return Ok(gravest(findings));
        }
        findings.extend(skills::judge(&entries));
        let (identity, was_started) = (topic("identity"), !declared.transport.is_empty());
        if let Some(scan) = source::read(was_started) {
            if !was_started {
                findings.extend(surface::judge_source(&scan, &declared));
            }
            let claims = behaviour::Claims::new(&identity, &declared.items, &scan);
            findings.extend(behaviour::judge(&scan, &claims, &declared.items));
            findings.extend(source::judge(&scan, &declared.items));
        }
        findings.extend(manifests::judge(&entries));
        findings.extend(wasm::judge(&topic("wasm")));
        let (advisories, registry) = (topic("advisories"), topic("provenance"));
        if !advisories.is_null() {
            dependencies::note_unread_locks(&entries);
        }
        findings.extend(dependencies::judge(
            &advisories,
            &topic("dependencies"),
            &identity,
            was_started,
        ));
        findings.extend(dependencies::quarantine(&identity, &registry));
        findings.extend(lookalike::judge(&identity, &topic("dependencies")));
        findings.extend(provenance::judge(&identity, &registry));
        Ok(gravest(findings))
    }
}

fn gravest(mut findings: Vec<Finding>) -> Vec<Finding> {
    if findings.len() > MAX_FINDINGS {
        let reason = format!(
            "Only the gravest {MAX_FINDINGS} of {} findings in the scan are reported. Fix those, or scan a part.",
            findings.len()
        );
        audit::gap(&Omission::new("too-many-findings", reason));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings.truncate(MAX_FINDINGS);
    }
    findings
}

fn topic(name: &str) -> Value {
    package::describe(name).map(|json| parse(&json)).unwrap_or_default()
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

fn omission(check: &str, kind: &str, reason: impl Into<String>) -> Omission {
    Omission { check: Some(check.into()), ..Omission::new(kind, reason) }
}

fn skip(check: &str, kind: &str, reason: impl Into<String>) {
    audit::not_checked(&omission(check, kind, reason));
}

/// The first few of `names`, and how many more there are.
fn listed(names: &[String]) -> String {
    first_of(names, names.len())
}

/// The same, where `names` are the first of `count`.
fn first_of(names: &[String], count: usize) -> String {
    let shown = names.len().min(3);
    match count.saturating_sub(shown) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..shown].join(", ")),
    }
}
