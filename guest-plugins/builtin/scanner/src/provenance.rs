//! Where a package comes from. What a registry does not say is unknown, not absent.

use mcp_assay_plugin::{Confidence, Finding, Location, Severity, Value};

use crate::{skip, text};

const CHECK: &str = "provenance";
const STALE_DAYS: u64 = 2 * 365;

pub fn judge(identity: &Value, registry: &Value) -> Vec<Finding> {
    if identity["name"].is_null() || identity["private"] == true {
        skip(
            CHECK,
            "not-published",
            "It is no published package, so it has no provenance to check.",
        );
        return Vec::new();
    }
    let mut findings = Vec::new();
    let mut add = |technique: &str, severity, message: String, remedy: Option<&str>| {
        findings.push(Finding {
            confidence: if severity >= Severity::High {
                Confidence::Likely
            } else {
                Confidence::Heuristic
            },
            subject: Some(technique.into()),
            remedy: remedy.map(Into::into),
            location: identity["manifest"]
                .as_str()
                .map(|file| Location { file: file.into(), line: 1 }),
            ..Finding::new(CHECK, technique, severity, message)
        });
    };
    if identity["repository"].is_null() && registry["repository"].is_null() {
        add(
            "source-link",
            Severity::Info,
            "The package does not say where its source is.".into(),
            None,
        );
    }
    if let Some(why) = registry["withdrawn"].as_str() {
        add(
            "withdrawn",
            Severity::Low,
            format!("Its publisher has withdrawn this version: {why}"),
            Some("Move to a version that is supported."),
        );
    }
    if registry["published"] != true {
        let why = match registry {
            Value::Null => "Add --provenance, which asks the package's registry.",
            _ => "The registry does not have this version.",
        };
        // The report keeps one entry for each reason, so the two must differ.
        skip(CHECK, "attestation-unknown", format!("Attestations were not checked. {why}"));
        let reason = format!("The age of the last release was not checked. {why}");
        skip(CHECK, "release-age-unknown", reason);
        return findings;
    }
    match text(registry, "attestation") {
        "matches" => skip(
            CHECK,
            "attestation-unknown",
            "An attestation names this release, but its signature was not verified. Use `npm audit signatures` or `pypi-attestations verify`.",
        ),
        "unsigned" => add(
            "attestation-unsigned",
            Severity::Medium,
            "The registry's attestation has no signature, so anyone may have written it.".into(),
            Some("Ask a registry that you trust, and fetch the package from there."),
        ),
        "mismatch" => add(
            "attestation-mismatch",
            Severity::High,
            "The registry's attestation is for another archive than this one.".into(),
            Some("Do not install this copy. Fetch the package from its registry again."),
        ),
        "absent" => add(
            "attestation-absent",
            Severity::Info,
            "The release has no attestation, so nothing ties it to its source.".into(),
            None,
        ),
        _ => skip(
            CHECK,
            "attestation-unknown",
            "The registry does not say whether the release is attested, as is usual for a mirror. Name another with --registry.",
        ),
    }
    match registry["days_since_last_release"].as_u64() {
        Some(days @ STALE_DAYS..) => add(
            "release-age",
            Severity::Low,
            format!("The last release was {} years ago.", days / 365),
            Some("Look for a server that is still maintained."),
        ),
        Some(_) => {}
        None => skip(
            CHECK,
            "release-age-unknown",
            "The registry gives no release dates. Name another with --registry.",
        ),
    }
    findings
}
