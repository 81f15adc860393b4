//! Says what was not read, and whether that leaves the audit incomplete.

use mcp_assay_plugin::{
    Omission, audit,
    payload::{Unread, UnreadFiles},
};

use crate::{first_of, omission, skip};

/// What a kind of skipped file means for the audit.
#[derive(PartialEq)]
enum Effect {
    Gap,
    /// Many healthy servers ship built code. When they run, it is watched instead.
    GapUnlessRun,
    /// Its checks cannot pass.
    NotChecked,
    /// It is not what the server is made of, and is only named.
    Note,
}

const ALL: &[&str] = &["unsafe-code", "malicious-code", "hardcoded-secret"];
const CODE: &[&str] = &["unsafe-code", "malicious-code"];
const SOURCE: &str = "Scan the source that it was built from.";
const RUN: &str = "`mcp-assay run` tests a server in any language.";

/// Its kind, what happened, and the remedy.
fn words(why: Unread) -> (&'static str, &'static str, &'static str) {
    match why {
        Unread::Binary => (
            "binary-file",
            "These are named like source but are binary or UTF-16",
            "Look at them by other means.",
        ),
        Unread::Compiled => ("compiled-file", "Compiled code was not read", SOURCE),
        Unread::NotParsed => (
            "not-parsed",
            "These have a syntax error or are nested too deeply, so they were read in part at most",
            "Mend them, or look at them by other means.",
        ),
        Unread::NotUtf8 => (
            "not-utf8",
            "These are not UTF-8, so they may have been misread",
            "Save them as UTF-8.",
        ),
        Unread::TooLarge => (
            "file-too-large",
            "These were not read, being over 16 MB, or past the first 64 MB of code or 200 MB in all",
            "Scan a smaller folder.",
        ),
        Unread::Unreadable => {
            ("source-unreadable", "These could not be read", "Check their permissions.")
        }
        Unread::OtherLanguage | Unread::MostlyOtherLanguage => (
            "other-language",
            "Only JavaScript, TypeScript and Python are read, so these were not",
            RUN,
        ),
        Unread::Imported => (
            "import-unread",
            "The package runs code that lies among its dependencies or caches, and was not read",
            "Scan that code by itself.",
        ),
        Unread::TooComplex => (
            "too-much-code",
            "There was too much to follow each input to its end in",
            "Scan a smaller folder.",
        ),
        Unread::LongDescription => (
            "description-cut",
            "A description is too long to read all of it in",
            "`mcp-assay run` gets it from the server.",
        ),
        Unread::Settings => (
            "settings-unread",
            "These were not searched for secrets, being over 256 kB, binary or UTF-16",
            "Look at them by other means.",
        ),
        Unread::Sample => (
            "samples-unread",
            "Tests, examples and type declarations that nothing imports were searched for obfuscation at most",
            "To read one in full, scan it by itself.",
        ),
        Unread::Data => (
            "data-unread",
            "These are neither source nor settings, so they were not read as code",
            "Look at them by other means.",
        ),
        Unread::Dependency => (
            "dependencies-unread",
            "The code of dependencies was not read",
            "To read one, scan its folder.",
        ),
        Unread::Cache => (
            "caches-unread",
            "Caches and the data of version control were not read",
            "Look at them by other means.",
        ),
    }
}

/// The first check bears the effect; the others cannot pass.
fn effect(why: Unread) -> (Effect, &'static [&'static str]) {
    match why {
        Unread::Binary | Unread::Unreadable => (Effect::Gap, ALL),
        Unread::NotUtf8 => (Effect::Gap, CODE),
        Unread::Compiled | Unread::TooLarge | Unread::MostlyOtherLanguage | Unread::Imported => {
            (Effect::GapUnlessRun, ALL)
        }
        Unread::NotParsed | Unread::TooComplex => (Effect::GapUnlessRun, CODE),
        Unread::LongDescription => (Effect::Gap, &["tool-poisoning", "tool-shadowing"]),
        Unread::OtherLanguage => (Effect::NotChecked, ALL),
        Unread::Settings => (Effect::NotChecked, &["hardcoded-secret"]),
        Unread::Sample | Unread::Data | Unread::Dependency | Unread::Cache => (Effect::Note, &[]),
    }
}

pub fn report(files: &UnreadFiles, was_started: bool) {
    let ((kind, what, remedy), (effect, checks)) = (words(files.why), effect(files.why));
    let reason = format!("{what}: {}. {remedy}", first_of(&files.paths, files.count));
    tell(kind, reason, effect, checks, was_started);
}

/// The host could not go through the source at all.
pub fn report_failure(cause: &str, was_started: bool) {
    let reason = format!("The source was not read: {cause}. Scan a smaller folder.");
    tell("source-unread", reason, Effect::GapUnlessRun, ALL, was_started);
}

fn tell(kind: &str, reason: String, effect: Effect, checks: &[&str], was_started: bool) {
    if effect == Effect::Note {
        return audit::not_checked(&Omission::new(kind, reason));
    }
    let is_gap = effect == Effect::Gap || effect == Effect::GapUnlessRun && !was_started;
    for (position, check) in checks.iter().enumerate() {
        if is_gap && position == 0 {
            audit::gap(&omission(check, kind, reason.as_str()));
        } else {
            skip(check, kind, reason.as_str());
        }
    }
}

/// None of the server's code was read. That leaves a scan with nothing to go by, but not a run.
pub fn report_no_source(was_started: bool) {
    let reason = "The server has no JavaScript, TypeScript or Python of its own to read.";
    ALL.iter().for_each(|check| skip(check, "no-source", reason));
    if !was_started {
        let reason = format!(
            "None of the server's code was read, since only JavaScript, TypeScript and Python are. {RUN}"
        );
        audit::gap(&omission("unsafe-code", "source-unread", reason));
    }
}
