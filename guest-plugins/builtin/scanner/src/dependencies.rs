//! Words the advisories that the host looked up.

use mcp_assay_plugin::{Confidence, Finding, Location, Severity, Value, json};

use crate::{listed, skip, text};

const CHECK: &str = "vulnerable-dependency";

pub fn judge(advisories: &Value, dependencies: &Value, identity: &Value) -> Vec<Finding> {
    let dependencies = dependencies.as_array().map_or(&[][..], Vec::as_slice);
    if dependencies.is_empty() && identity["ecosystem"].is_null() {
        skip(
            CHECK,
            "no-dependencies",
            "No manifest, lock file or installed package was found, so there is nothing to look up.",
        );
        return Vec::new();
    }
    let Some(advisories) = advisories.as_array() else {
        skip(
            CHECK,
            "osv-not-asked",
            "Known malware and advisories were not checked. Add --osv, which sends package names to OSV, or --osv-db PATH for an offline copy.",
        );
        return Vec::new();
    };
    let unpinned = dependencies.iter().filter(|it| it["version"].is_null());
    let unpinned: Vec<String> = unpinned.map(|it| text(it, "name").into()).collect();
    if !unpinned.is_empty() {
        let names = listed(&unpinned);
        skip(
            CHECK,
            "advisory-unknown",
            format!(
                "Advisories need a version, and there is none for {names}. Add a lock file, or install them."
            ),
        );
    }
    advisories.iter().map(finding).collect()
}

fn finding(advisory: &Value) -> Finding {
    let (id, dependency) = (text(advisory, "id"), &advisory["dependency"]);
    let (name, is_own) = (text(dependency, "name"), dependency["own"] == true);
    let release = format!("{name} {}", text(dependency, "version"));
    let who =
        format!("{} {}", if is_own { "The package" } else { "The dependency" }, release.trim_end());
    let summary = text(advisory, "summary").trim_end_matches('.');
    let about = if summary.is_empty() { id.into() } else { format!("{id}: {summary}") };
    let finding = if advisory["malicious"] == true {
        Finding {
            confidence: Confidence::Likely,
            remedy: Some(
                "Do not install it. Where it was installed, replace every secret on that machine."
                    .into(),
            ),
            ..Finding::new(
                CHECK,
                "malicious-package",
                Severity::Critical,
                format!("{who} is listed as malware ({about})."),
            )
        }
    } else {
        let severity = match text(advisory, "severity") {
            // It is not there when the server runs.
            _ if dependency["dev"] == true => Severity::Low,
            "critical" => Severity::Critical,
            "high" => Severity::High,
            "low" | "info" => Severity::Low,
            _ => Severity::Medium,
        };
        Finding {
            // Whether the server uses the flawed part of a dependency is not known.
            confidence: if is_own { Confidence::Likely } else { Confidence::Heuristic },
            remedy: advisory["fixed"]
                .as_str()
                .map(|fixed| format!("Upgrade {name} to {fixed} or later.")),
            ..Finding::new(CHECK, "advisory", severity, format!("{who} has an advisory ({about})."))
        }
    };
    let line = dependency["line"].as_u64().unwrap_or(1) as u32;
    Finding {
        subject: Some(format!("{name} {id}")),
        cause: Some(name.into()),
        location: dependency["file"].as_str().map(|file| Location { file: file.into(), line }),
        extra:
            json!({"advisories": [id], "aliases": advisory["aliases"], "dependency": dependency})
                .to_string(),
        ..finding
    }
}
