//! Picks the package's files that are worth reading, and says which could not be.

use std::collections::BTreeMap;

use mcp_assay_plugin::{Finding, audit, package};
use source_scan::{Language, Results, Scan, is_sample};

use crate::{listed, omission, skip, source};

const MAX_CODE: u64 = 16 << 20;
const MAX_SETTINGS: u64 = 256 << 10;
const MAX_TOTAL: u64 = 200 << 20;
const SETTINGS: &str =
    "json yaml yml toml ini cfg conf env pem key sh md pth npmrc pypirc properties";
const COMPILED: &str = "node so dylib dll exe pyd pyc jar";
const OTHER_LANGUAGES: &str = "go rs java kt cs rb php c cpp swift";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Skipped {
    Binary,
    Compiled,
    Minified,
    NotUtf8,
    TooLarge,
    Unreadable,
    OtherLanguage,
}

/// What the source holds, and the findings on install scripts in `package.json`.
pub fn read(
    entries: &[package::Entry],
    entry: &str,
    was_started: bool,
    has_surface: bool,
) -> (Results, Vec<Finding>) {
    let (mut scan, mut scripts) = (Scan::starting_at(entry), Vec::new());
    let mut skipped: BTreeMap<Skipped, Vec<String>> = BTreeMap::new();
    let (mut total, mut has_code) = (0, false);
    for package::Entry { path, size } in entries {
        let mut note = |why| skipped.entry(why).or_default().push(path.clone());
        let name = path.rsplit('/').next().unwrap_or(path);
        let extension = name.rsplit_once('.').map(|(_, extension)| extension);
        let is_among = |list: &str| list.split(' ').any(|known| Some(known) == extension);
        let is_code = Language::of(path, "").is_some();
        let is_settings = is_among(SETTINGS) && !name.contains("lock") || name.starts_with(".env");
        let is_aside = !is_code && is_sample(path) || name.contains(".d.") && name.ends_with("ts");
        if is_aside && path != entry {
            continue;
        } else if is_among(COMPILED) {
            note(Skipped::Compiled);
        } else if is_among(OTHER_LANGUAGES) {
            note(Skipped::OtherLanguage);
        } else if is_code && (*size > MAX_CODE || total > MAX_TOTAL) {
            note(Skipped::TooLarge);
        } else if is_code
            || is_settings && *size <= MAX_SETTINGS
            || extension.is_none() && *size <= MAX_CODE
        {
            total += size;
            let Ok(bytes) = package::read(path) else {
                note(Skipped::Unreadable);
                continue;
            };
            let head = &bytes[..bytes.len().min(1024)];
            let is_code = is_code || Language::of(path, &String::from_utf8_lossy(head)).is_some();
            if head.starts_with(b"\x7fELF") {
                note(Skipped::Compiled);
            } else if is_code || bytes.len() as u64 <= MAX_SETTINGS && !head.contains(&0) {
                // A stray byte must not hide the rest of a file, so it is still read.
                let is_binary = head.iter().filter(|byte| **byte == 0).count() > 2;
                let text = String::from_utf8(bytes).unwrap_or_else(|error| {
                    if is_code && !is_binary {
                        note(Skipped::NotUtf8);
                    }
                    String::from_utf8_lossy(error.as_bytes()).into_owned()
                });
                if is_binary {
                    note(Skipped::Binary);
                }
                let text = text.trim_start_matches('\u{feff}');
                scan.add(path, text);
                has_code |= is_code;
                if path == "package.json" {
                    scripts = source::install_scripts(path, text);
                }
            }
        }
    }
    let results = scan.finish();
    skipped.extend(
        (!results.minified.is_empty()).then(|| (Skipped::Minified, results.minified.clone())),
    );
    if !has_code && skipped.is_empty() {
        for check in ["unsafe-code", "hardcoded-secret"] {
            skip(
                check,
                "no-source",
                "The package has no JavaScript, TypeScript or Python to read.",
            );
        }
    }
    if !has_code && !has_surface {
        for check in ["tool-poisoning", "tool-shadowing"] {
            skip(
                check,
                "no-surface",
                "No descriptions could be read. `mcp-assay run` gets them from the server.",
            );
        }
    }
    for (why, paths) in skipped {
        report(why, &listed(&paths), was_started);
    }
    (results, scripts)
}

fn report(why: Skipped, paths: &str, was_started: bool) {
    const SOURCE: &str = "Scan the source that it was built from.";
    let (kind, what, remedy) = match why {
        Skipped::Binary => (
            "binary-file",
            "These are named like source but are binary or UTF-16",
            "Look at them by other means.",
        ),
        Skipped::Compiled => ("compiled-file", "Compiled code was not read", SOURCE),
        Skipped::Minified => {
            ("minified-file", "Input was not followed through minified code", SOURCE)
        }
        Skipped::NotUtf8 => (
            "not-utf8",
            "These are not UTF-8, so they may have been misread",
            "Save them as UTF-8.",
        ),
        Skipped::TooLarge => (
            "file-too-large",
            "These were not read, being over 16 MB or past the first 200 MB",
            "Scan a smaller folder.",
        ),
        Skipped::Unreadable => {
            ("source-unreadable", "These could not be read", "Check their permissions.")
        }
        Skipped::OtherLanguage => (
            "other-language",
            "Only JavaScript, TypeScript and Python are read, so these were not",
            "`mcp-assay run` tests a server in any language.",
        ),
    };
    let reason = format!("{what}: {paths}. {remedy}");
    // These two kinds are still searched for secrets.
    if !matches!(why, Skipped::Minified | Skipped::NotUtf8) {
        skip("hardcoded-secret", kind, reason.as_str());
    }
    let omission = omission("unsafe-code", kind, reason);
    // Many healthy servers ship built code. When they run, it is watched instead.
    let is_built = matches!(why, Skipped::Compiled | Skipped::Minified | Skipped::TooLarge);
    if why == Skipped::OtherLanguage || is_built && was_started {
        audit::not_checked(&omission);
    } else {
        audit::gap(&omission);
    }
}
