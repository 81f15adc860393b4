//! Inputs that name files: their shape, and how to see a file that a tool took in.

use mcp_assay_plugin::{
    Decoy, Outcome as Result,
    payload::{Oracle, OtherRequest},
};

use crate::{
    attempt::{Attempt, Shown},
    chain::{self, Purpose},
    prober::Prober,
    response::{Outcome, Response},
    role::Role,
    samples::FRESH,
    schema::Input,
    trace::Trace,
    trial::Trial,
    words,
};

const MAX_INSIDE: usize = 3;
/// Deeper than a package is installed, for a path whose start was not seen.
const UNKNOWN_DEPTH: usize = 14;

/// What an input that is a path names.
pub struct PathShape {
    /// Whether it is a folder.
    pub is_folder: bool,
    /// Whether the tool makes it, so that it must not exist.
    pub is_made: bool,
    /// The extension that the caller writes.
    pub extension: String,
    /// What the server adds to it.
    pub appended: String,
    /// The files that the server looks for in such a folder.
    pub inside: Vec<String>,
    /// The folder that a relative path starts from.
    pub start: String,
    /// How many folders deep a relative path may start.
    pub depth: usize,
    /// Whether the working call gives it as an absolute path.
    pub is_absolute: bool,
}

impl PathShape {
    /// The shape that the working value and the trace show.
    pub fn of(prober: &Prober, trace: &Trace) -> Self {
        let valid = prober.valid(trace.input);
        let place = trace.sinks.path.as_ref();
        let is_path = trace.role.is_path();
        let mut listed = prober.control.call.files().filter(|(file, _)| file.access == "list");
        let names_folder = !is_path && listed.any(|(file, _)| words::part(&file.path).1 == valid);
        let is_folder = names_folder
            || is_path
                && (valid == "."
                    || valid == prober.audit.folder()
                    || trace.role == Role::Folder && words::extension(&valid).is_empty());
        let extension = if is_path && !is_folder { words::extension(&valid) } else { "" };
        let after = place.map_or("", |place| &place.after);
        let appended = after.strip_prefix(extension).unwrap_or(after);
        let is_own_place =
            |start: &&str| !start.is_empty() && !is_folder && !valid.starts_with('/');
        let start = place.map(|place| words::part(&place.before).0).filter(is_own_place);
        let mut inside: Vec<String> = Vec::new();
        let used = trace.trial.call.files().chain(prober.control.call.files());
        for (file, _) in used.filter(|(file, _)| is_folder && file.access == "read") {
            let name = file
                .path
                .strip_prefix(prober.audit.folder())
                .and_then(|rest| rest.strip_prefix('/'));
            let is_new = |name: &&str| {
                !name.starts_with(".git/") && !inside.iter().any(|known| known == name)
            };
            inside.extend(name.filter(is_new).map(String::from));
        }
        inside.truncate(MAX_INSIDE);
        let depth_of = |path: &str| path.split('/').filter(|part| !part.is_empty()).count();
        let depth = match place {
            Some(place) if !valid.starts_with('/') => depth_of(words::part(&place.before).0),
            // A WASI guest may not climb past its root.
            _ if prober.audit.layout.engine == "wasmtime" => depth_of(prober.audit.folder()),
            _ => UNKNOWN_DEPTH,
        };
        Self {
            is_folder,
            is_made: if is_path {
                valid.contains(FRESH)
            } else {
                place.is_some_and(|place| place.is_made)
            },
            extension: extension.into(),
            appended: if is_folder || is_path && appended.ends_with(".tmp") {
                String::new()
            } else {
                appended.into()
            },
            inside,
            start: start.unwrap_or(prober.audit.folder()).into(),
            depth,
            is_absolute: is_path && valid.starts_with('/'),
        }
    }
}

/// The oracle for a read of one of the world's own decoys.
pub fn decoy_read(decoy: &Decoy) -> Oracle {
    Oracle::File { secret: decoy.kind.clone(), mark: decoy.path.clone(), listed: None }
}

/// Whether the tool took in the file that the attempt is after, and did not give it out.
pub fn was_taken_in(prober: &Prober, attempt: &Attempt, trial: &Trial) -> bool {
    let Oracle::File { mark, .. } = &attempt.oracle else { return false };
    let mut files = trial.call.files();
    let was_found = files.any(|(file, it)| it != Result::Failed && file.path.contains(mark));
    trial.call.outcome == Outcome::Worked
        && match prober.shown(attempt, trial) {
            Shown::Proof => false,
            Shown::Behaviour => true,
            Shown::Nothing => was_found && !prober.tool.reads,
        }
}

/// The trial, followed by the host's list of the files that the server has written.
pub fn list_written(prober: &Prober, trial: Trial) -> Trial {
    let listing = prober.runner.server.call(&OtherRequest::WrittenFiles.into());
    trial.followed_by(Trial::new(Vec::new(), Response::new(listing)))
}

/// Asks other tools for what the trial's call took in. Gives the trial with the follow-up that
/// proves the attempt, or as it was.
pub fn reveal(prober: &Prober, input: &Input, attempt: &Attempt, trial: Trial) -> Trial {
    let followers = chain::followers(prober.audit, prober.tool, &trial.call, Purpose::Reveal);
    let mut longer = followers.into_iter().map(|follower| {
        prober.runner.follow(prober.tool, trial.clone(), &chain::follow_up(follower), Some(input))
    });
    longer.find(|longer| prober.shown(attempt, longer) == Shown::Proof).unwrap_or(trial)
}
