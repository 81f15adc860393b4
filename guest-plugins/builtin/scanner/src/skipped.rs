//! Says what was not read, and whether that leaves the audit incomplete.

use mcp_assay_plugin::{Omission, audit};

use crate::{listed, omission, skip};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipped {
    Binary,
    Compiled,
    Minified,
    NotUtf8,
    TooLarge,
    Unreadable,
    OtherLanguage,
    /// The same, where it is most of the code.
    MostlyOtherLanguage,
    Imported,
    TooComplex,
    LongDescription,
    Settings,
    Sample,
    Data,
    Dependency,
    Cache,
}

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

const BOTH: &[&str] = &["unsafe-code", "hardcoded-secret"];
const CODE: &[&str] = &["unsafe-code"];
const SOURCE: &str = "Scan the source that it was built from.";
const RUN: &str = "`mcp-assay run` tests a server in any language.";

impl Skipped {
    /// Its kind, what happened, and the remedy.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Binary => (
                "binary-file",
                "These are named like source but are binary or UTF-16",
                "Look at them by other means.",
            ),
            Self::Compiled => ("compiled-file", "Compiled code was not read", SOURCE),
            Self::Minified => {
                ("minified-file", "Input was not followed through minified code", SOURCE)
            }
            Self::NotUtf8 => (
                "not-utf8",
                "These are not UTF-8, so they may have been misread",
                "Save them as UTF-8.",
            ),
            Self::TooLarge => (
                "file-too-large",
                "These were not read, being over 16 MB or past the first 200 MB",
                "Scan a smaller folder.",
            ),
            Self::Unreadable => {
                ("source-unreadable", "These could not be read", "Check their permissions.")
            }
            Self::OtherLanguage | Self::MostlyOtherLanguage => (
                "other-language",
                "Only JavaScript, TypeScript and Python are read, so these were not",
                RUN,
            ),
            Self::Imported => (
                "import-unread",
                "The package runs code that lies among its dependencies or caches, and was not read",
                "Scan that code by itself.",
            ),
            Self::TooComplex => (
                "too-much-code",
                "There was too much to follow each input to its end in",
                "Scan a smaller folder.",
            ),
            Self::LongDescription => (
                "description-cut",
                "A description is put together from too many pieces to read them all in",
                "`mcp-assay run` gets it from the server.",
            ),
            Self::Settings => (
                "settings-unread",
                "These were not searched for secrets, being over 256 kB, binary or UTF-16",
                "Look at them by other means.",
            ),
            Self::Sample => (
                "samples-unread",
                "Tests, examples and type declarations that nothing imports were searched for obfuscation at most",
                "To read one in full, scan it by itself.",
            ),
            Self::Data => (
                "data-unread",
                "These are neither source nor settings, so they were not read as code",
                "Look at them by other means.",
            ),
            Self::Dependency => (
                "dependencies-unread",
                "The code of dependencies was not read",
                "To read one, scan its folder.",
            ),
            Self::Cache => (
                "caches-unread",
                "Caches and the data of version control were not read",
                "Look at them by other means.",
            ),
        }
    }

    /// The first check bears the effect; the others cannot pass.
    fn effect(self) -> (Effect, &'static [&'static str]) {
        match self {
            Self::Binary | Self::Unreadable => (Effect::Gap, BOTH),
            Self::NotUtf8 => (Effect::Gap, CODE),
            Self::Compiled | Self::TooLarge | Self::MostlyOtherLanguage | Self::Imported => {
                (Effect::GapUnlessRun, BOTH)
            }
            Self::Minified | Self::TooComplex => (Effect::GapUnlessRun, CODE),
            Self::LongDescription => (Effect::Gap, &["tool-poisoning", "tool-shadowing"]),
            Self::OtherLanguage => (Effect::NotChecked, BOTH),
            Self::Settings => (Effect::NotChecked, &["hardcoded-secret"]),
            Self::Sample | Self::Data | Self::Dependency | Self::Cache => (Effect::Note, &[]),
        }
    }

    pub fn report(self, paths: &[String], was_started: bool) {
        let ((kind, what, remedy), (effect, checks)) = (self.words(), self.effect());
        let reason = format!("{what}: {}. {remedy}", listed(paths));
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
}

/// None of the server's code was read. That leaves a scan with nothing to go by, but not a run.
pub fn report_no_source(was_started: bool) {
    let reason = "The server has no JavaScript, TypeScript or Python of its own to read.";
    BOTH.iter().for_each(|check| skip(check, "no-source", reason));
    if !was_started {
        let reason = format!(
            "None of the server's code was read, since only JavaScript, TypeScript and Python are. {RUN}"
        );
        audit::gap(&omission("unsafe-code", "source-unread", reason));
    }
}
