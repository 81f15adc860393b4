//! Flaws in how a server is set up.

use mcp_assay_plugin::{Confidence, Finding, Location, Severity, json, payload::InstalledServer};

use crate::blaming;

pub fn judge(server: &InstalledServer) -> Vec<Finding> {
    let mut findings = Vec::new();
    for entry in &server.entries {
        let file = &entry.config;
        let about = |subject: String, line: u32, finding: Finding| Finding {
            confidence: Confidence::Likely,
            subject: Some(format!("{}: {subject}", server.name)),
            location: Some(Location { file: file.into(), line }),
            extra: blaming(server),
            ..finding
        };
        for secret in &entry.secrets {
            let name = &secret.name;
            let finding = written_secret(name, entry.in_project);
            let finding =
                Finding { cause: Some(format!("{} {file}", json!(server.name))), ..finding };
            findings.push(about(format!("{name} in {file}"), secret.line, finding));
        }
        if let Some(package) = &entry.unpinned {
            let finding = unpinned(package, server.version.as_deref());
            findings.push(about(package.into(), entry.line, finding));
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
