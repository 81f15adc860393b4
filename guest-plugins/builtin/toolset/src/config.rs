//! Flaws in how a server is set up.

use mcp_assay_plugin::{Confidence, Finding, Location, Severity, Value};

use crate::{blaming, items, text};

pub fn judge(server: &Value) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in items(server, "entries") {
        let file = text(entry, "config");
        let about = |subject: String, line: &Value, finding: Finding| Finding {
            confidence: Confidence::Likely,
            subject: Some(format!("{}: {subject}", text(server, "name"))),
            location: Some(Location {
                file: file.into(),
                line: line.as_u64().and_then(|line| line.try_into().ok()).unwrap_or(1),
            }),
            extra: blaming(server),
            ..finding
        };
        for secret in items(entry, "secrets") {
            let name = text(secret, "name");
            let finding = written_secret(name, entry["in_project"] == true);
            let finding = Finding { cause: Some(format!("{} {file}", server["name"])), ..finding };
            findings.push(about(format!("{name} in {file}"), &secret["line"], finding));
        }
        if let Some(package) = entry["unpinned"].as_str() {
            let finding = unpinned(package, server["version"].as_str());
            findings.push(about(package.into(), &entry["line"], finding));
        }
    }
    findings
}

fn written_secret(name: &str, in_project: bool) -> Finding {
    let (severity, readers) = if in_project {
        (Severity::High, "anyone who gets the project can read it")
    } else {
        (Severity::Medium, "any program that you run can read it, other servers included")
    };
    let message = format!("A secret stands in plain text in `{name}`, where {readers}.");
    let remedy = "Replace the secret. Keep the new one in a keychain or the environment, and have \
                  the client or a wrapper script pass it in.";
    Finding {
        remedy: Some(remedy.into()),
        ..Finding::new("hardcoded-secret", "client-config", severity, message)
    }
}

fn unpinned(package: &str, audited_version: Option<&str>) -> Finding {
    let message = format!(
        "`{package}` has no exact version, so the next start may run code that was never audited."
    );
    let remedy = match audited_version {
        Some(version) => format!("Name the version that was audited, {version}."),
        None => "Name an exact version, or a digest.".into(),
    };
    Finding {
        remedy: Some(remedy),
        ..Finding::new("provenance", "unpinned", Severity::Low, message)
    }
}
