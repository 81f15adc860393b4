//! The scripts that a package's manifests have run at installation.

use mcp_assay_plugin::{Finding, Location, Severity, package, parse};

use crate::{skip, source::SCRIPT_REMEDY};

const INSTALL_STAGES: [&str; 3] = ["preinstall", "install", "postinstall"];
/// Installers run these, and what they do cannot be told from a manifest.
const BUILD_SCRIPTS: [&str; 5] =
    ["setup.py", "hatch_build.py", "pdm_build.py", "binding.gyp", "build.rs"];

/// Signs that a lifecycle script downloads something or carries its own code, rather than building.
const RISKY: [&str; 13] = [
    "curl ",
    "wget ",
    "| sh",
    "|sh",
    "| bash",
    "|bash",
    "base64",
    "/dev/tcp",
    "powershell",
    "eval(",
    "://",
    "~/.",
    "$home/.",
];

pub fn judge(entries: &[package::Entry]) -> Vec<Finding> {
    let read = |path: &str| {
        let bytes = package::read(path).unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
    };
    let has_root = entries.iter().any(|entry| entry.path == "package.json");
    let mut findings = Vec::new();
    for path in entries.iter().map(|entry| entry.path.as_str()) {
        // npm drops an archive's first folder, also if its members do not all have the same one.
        let below = path.split_once('/').filter(|_| !has_root).map_or(path, |(_, rest)| rest);
        if below == "package.json" {
            findings.extend(install_scripts(path, &read(path)));
        } else if BUILD_SCRIPTS.contains(&path)
            || path == "pyproject.toml" && read(path).contains("backend-path")
        {
            // The checklist must not say that no script runs.
            let reason = format!("{path} has code run when the package is built. {SCRIPT_REMEDY}");
            skip("unsafe-code", "install-script-unknown", reason);
        }
    }
    findings
}

/// The scripts of a `package.json` that run for whoever installs it.
fn install_scripts(path: &str, manifest: &str) -> Vec<Finding> {
    let parsed = parse(manifest);
    if !parsed.is_object() {
        let reason = format!("{path} is not valid JSON, so its install scripts were not read.");
        skip("unsafe-code", "install-script-unknown", reason);
    }
    let scripts = &parsed["scripts"];
    let finding = |stage: &str| {
        let command = scripts[stage].as_str()?;
        let (severity, how) = match RISKY.iter().any(|it| command.to_lowercase().contains(it)) {
            true => (Severity::Low, ", and reaches beyond the package"),
            false => (Severity::Info, ""),
        };
        let line =
            manifest.lines().zip(1..).find(|(line, _)| line.contains(&format!("\"{stage}\"")));
        Some(Finding {
            subject: Some(format!("{stage} script")),
            remedy: Some(SCRIPT_REMEDY.into()),
            location: Some(Location {
                file: path.into(),
                line: line.map_or(1, |(_, number)| number),
            }),
            excerpt: Some(command.chars().take(200).collect()),
            ..Finding::new(
                "unsafe-code",
                "install-script",
                severity,
                format!("Its `{stage}` script runs when it is installed{how}."),
            )
        })
    };
    INSTALL_STAGES.into_iter().filter_map(finding).collect()
}
