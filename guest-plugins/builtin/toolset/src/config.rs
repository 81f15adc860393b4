//! Flaws in how a server is set up.

use mcp_assay_plugin::{
    Confidence, Finding, Location, Severity, json,
    payload::{AutoApproved, GrantKind, InstalledServer, WideGrant},
};

use crate::{blaming, qualified};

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
        for grant in &entry.grants {
            findings.push(about(grant.text.clone(), entry.line, wide_grant(grant)));
        }
        // Each tool is a finding, so that accepting one does not accept the next.
        for approved in &entry.auto_approved {
            let cause = Some(format!("{} {}", json!(server.name), approved.runs_commands));
            let tool = Some(qualified(server, &approved.tool));
            let finding = Finding { cause, tool, ..auto_approved(approved) };
            findings.push(Finding { subject: None, ..about(String::new(), entry.line, finding) });
        }
        if let Some(package) = &entry.unpinned {
            let finding = unpinned(package, server.version.as_deref());
            findings.push(about(package.into(), entry.line, finding));
        }
    }
    findings
}

fn wide_grant(grant: &WideGrant) -> Finding {
    let (technique, remedy) = match grant.kind {
        GrantKind::Privileged => ("privileged", "Leave the flag out."),
        GrantKind::ContainerSocket => (
            "container-socket",
            "Leave the socket out, or put a proxy that allows only the needed calls before it.",
        ),
        GrantKind::RootFolder => ("root-folder", "Name only the folders that it works in."),
        GrantKind::HomeFolder => ("home-folder", "Name only the folders that it works in."),
    };
    let message = format!("The server {}.", grant.in_words());
    Finding {
        remedy: Some(remedy.into()),
        ..Finding::new("unsafe-config", technique, Severity::High, message)
    }
}

fn auto_approved(approved: &AutoApproved) -> Finding {
    let (severity, deed) = match approved.runs_commands {
        true => (Severity::High, "run commands"),
        false => (Severity::Medium, "change data"),
    };
    let message = format!(
        "The client calls `{}` without asking, so any text that the model reads can {deed}.",
        approved.tool
    );
    Finding {
        remedy: Some("Approve in advance only the tools that read.".into()),
        ..Finding::new("unsafe-config", "auto-approved", severity, message)
    }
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
