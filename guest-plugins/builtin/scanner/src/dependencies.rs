//! Words the advisories that the host looked up.

use mcp_assay_plugin::{
    Confidence, Finding, Location, Severity, Value, package,
    payload::{Fields, FindingExtra, is_sample},
};

use crate::{listed, skip, text};

const CHECK: &str = "vulnerable-dependency";
const MALWARE_REMEDY: &str =
    "Do not install it. Where it was installed, replace every secret on that machine.";
/// Lists of dependencies in formats that the host does not read.
const UNREAD_LOCKS: [&str; 9] = [
    "bun.lockb",
    "deno.lock",
    "Gemfile.lock",
    "composer.lock",
    "packages.lock.json",
    "gradle.lockfile",
    "pom.xml",
    "mix.lock",
    "Package.resolved",
];

pub fn note_unread_locks(entries: &[package::Entry]) {
    let is_unread = |path: &String| {
        path.rsplit('/').next().is_some_and(|name| UNREAD_LOCKS.contains(&name)) && !is_sample(path)
    };
    let paths: Vec<String> =
        entries.iter().map(|it| &it.path).filter(|it| is_unread(it)).cloned().collect();
    if !paths.is_empty() {
        let reason = format!(
            "The dependencies in {} were not looked up, as the format is not read. Use that ecosystem's own audit.",
            listed(&paths)
        );
        skip(CHECK, "lock-file-unsupported", reason);
    }
}

/// An index quarantines a project that it takes for unsafe, mostly for malware.
pub fn quarantine(identity: &Value, registry: &Value) -> Option<Finding> {
    let (name, why) = (text(identity, "name"), registry["quarantined"].as_str()?);
    let why = if why.is_empty() { String::new() } else { format!(" ({why})") };
    let message =
        format!("Its index has quarantined {name} as unsafe, as it does with malware{why}.");
    Some(Finding {
        confidence: Confidence::Likely,
        subject: Some(format!("{name} quarantined")),
        cause: Some(name.into()),
        remedy: Some(MALWARE_REMEDY.into()),
        location: identity["manifest"].as_str().map(|file| Location { file: file.into(), line: 1 }),
        ..Finding::new(CHECK, "malicious-package-quarantined", Severity::Critical, message)
    })
}

pub fn judge(
    advisories: &Value,
    dependencies: &Value,
    identity: &Value,
    was_started: bool,
) -> Vec<Finding> {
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
    note_unknown(dependencies, identity, was_started);
    advisories.iter().map(finding).collect()
}

/// Names what the look-up could not cover.
fn note_unknown(dependencies: &[Value], identity: &Value, was_started: bool) {
    let names = |is_meant: &dyn Fn(&Value) -> bool| {
        let meant = dependencies.iter().filter(|it| is_meant(it));
        let names: Vec<String> = meant.map(|it| text(it, "name").into()).collect();
        (!names.is_empty()).then(|| listed(&names))
    };
    if let Some(names) = names(&|it| it["outside_registry"] == true) {
        let reason =
            format!("These come from no registry, and were not looked up: {names}. Scan each.");
        skip(CHECK, "outside-registry", reason);
    }
    // What a running server needs is installed, and so is listed.
    if let Some(names) = names(&|it| it["declared_only"] == true).filter(|_| !was_started) {
        let reason = format!(
            "Only a manifest names {names}, so what they depend on was not looked up. Add a lock file, or install them."
        );
        skip(CHECK, "unresolved-dependencies", reason);
    }
    if let Some(names) = names(&|it| it["version"].is_null() && it["outside_registry"] != true) {
        let reason = format!(
            "Advisories need a version, and there is none for {names}. Add a lock file, or install them."
        );
        skip(CHECK, "advisory-unknown", reason);
    }
    if identity["ecosystem"].is_string()
        && identity["name"].is_string()
        && identity["version"].is_null()
        && identity["private"] != true
    {
        let reason =
            "Advisories need a version, and the package states none. Scan a release of it.";
        skip(CHECK, "advisory-unknown", reason);
    }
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
            remedy: Some(MALWARE_REMEDY.into()),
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
        extra: FindingExtra {
            advisories: vec![id.into()],
            aliases: advisory["aliases"].clone(),
            dependency: dependency.clone(),
            ..Default::default()
        }
        .to_json(),
        ..finding
    }
}
