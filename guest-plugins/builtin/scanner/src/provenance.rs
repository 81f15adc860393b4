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
    let (fault, built_from) = (text(registry, "attestation_fault"), text(registry, "built_from"));
    // An index repeats the attestation's own repository, so only the package's word counts.
    let stated = text(identity, "repository");
    let agreement = compare(stated, built_from);
    match text(registry, "attestation") {
        "verified" if let Agreement::Other(severity) = agreement => add(
            "attestation-repository",
            severity,
            format!(
                "The package says that its source is {stated}, but it was built from {built_from}."
            ),
            Some("Read the source that it was built from, or have the link corrected."),
        ),
        "verified" if agreement == Agreement::Unstated => skip(
            CHECK,
            "attestation-unknown",
            format!(
                "The release was built from {built_from}, and the package names no repository to compare that with."
            ),
        ),
        "verified" if fault.is_empty() => {}
        "invalid" => add(
            "attestation-invalid",
            Severity::High,
            format!("The registry's attestation does not verify: {fault}."),
            Some("Do not install this copy. Fetch the package from a registry that you trust."),
        ),
        "verified" | "matches" => skip(
            CHECK,
            "attestation-unknown",
            format!(
                "An attestation names this release, and does not show where these files come from: {fault}."
            ),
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

/// How the repository that a package states relates to the one that built it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Agreement {
    Same,
    /// It states no more than a forge or an owner.
    Unstated,
    Other(Severity),
}

fn compare(stated: &str, built_from: &str) -> Agreement {
    let (mut stated, built_from) = (parts(stated), parts(built_from));
    // npm's short forms name the forge in a word, or leave it out.
    match stated.first().map(String::as_str) {
        Some("github" | "gitlab" | "bitbucket") => drop(stated.remove(0)),
        Some(host)
            if host.contains('.') && Some(host) != built_from.first().map(String::as_str) =>
        {
            return Agreement::Other(Severity::Medium);
        }
        Some(host) if host.contains('.') => drop(stated.remove(0)),
        _ => {}
    }
    // A link may lead to a folder in the repository.
    let path = built_from.get(1..).unwrap_or_default();
    match stated.iter().zip(path).position(|(stated, real)| stated != real) {
        Some(0) => Agreement::Other(Severity::Medium),
        // An owner renames repositories, and publishes from a second one.
        Some(_) => Agreement::Other(Severity::Low),
        None if path.is_empty() || stated.len() < path.len() => Agreement::Unstated,
        None => Agreement::Same,
    }
}

/// The host and the path of a repository's address, in any of git's spellings.
fn parts(address: &str) -> Vec<String> {
    let address = address.split(['#', '?']).next().unwrap_or_default().to_lowercase();
    let rest = address.split_once("://").map_or(&*address, |(_, rest)| rest);
    let host_end = rest.find('/').unwrap_or(rest.len());
    let rest = rest[..host_end].rfind('@').map_or(rest, |at| &rest[at + 1..]);
    let parts = rest.trim_start_matches("www.").split(['/', ':']).filter(|part| !part.is_empty());
    parts.map(|part| part.trim_end_matches(".git").into()).collect()
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::json;

    use super::*;

    /// There is no host here, so a note of something unchecked would panic.
    #[test]
    fn a_verified_build_from_the_stated_repository_leaves_nothing_open() {
        let identity = json!({"name": "notes", "repository": "acme/notes"});
        let registry = json!({
            "published": true,
            "days_since_last_release": 1,
            "attestation": "verified",
            "built_from": "https://git.example/acme/notes",
        });
        assert!(judge(&identity, &registry).is_empty());
    }

    #[test]
    fn a_repository_is_the_same_in_every_spelling_and_no_other_is() {
        let graded = |stated| compare(stated, "https://git.example/Acme/notes");
        for stated in [
            "git+https://git.example/acme/notes.git#main",
            "git+ssh://git@git.example/acme/notes.git",
            "git@git.example:acme/notes.git",
            "https://www.git.example/acme/notes/tree/main/server",
            "github:acme/notes",
            "acme/notes",
        ] {
            assert_eq!(graded(stated), Agreement::Same, "{stated}");
        }
        for stated in ["", "github:", "https://git.example", "https://git.example/acme/"] {
            assert_eq!(graded(stated), Agreement::Unstated, "{stated}");
        }
        assert_eq!(graded("https://git.example/acme/notes-old"), Agreement::Other(Severity::Low));
        for stated in ["https://git.example/other/notes", "https://forge.example/acme/notes"] {
            assert_eq!(graded(stated), Agreement::Other(Severity::Medium), "{stated}");
        }
    }
}
