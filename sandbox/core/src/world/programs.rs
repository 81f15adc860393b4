//! The marker, stand-ins for helper programs that are looked for and not found, and covers for
//! those that are installed and have been given answers.
//!
//! All are shell scripts that hold no secret. The marker and the stand-ins leave a record of their
//! call, so that it is known under an engine that sees neither outcomes nor input.

use std::{collections::BTreeSet, io};

use mcp_assay_types::payload::ProgramAnswer;

use super::{Changes, World, script};
use crate::{Effect, Event, guest_path::join, lock};

/// The plain names of two of the world's own folders.
pub(super) const COVERS: &str = "covers";
const CALLS: &str = "calls";

const MARKER_SCRIPT: &str =
    "#!/bin/sh\nprintf '%s\\0' \"$0\" \"$@\" >\"${0%/*}/../@calls@/$$.@args@\"\n";
const STAND_IN_SCRIPT: &str = include_str!("recorder.sh");
const COVER_SCRIPT: &str = include_str!("cover.sh");
const HAS_ARGUMENT: &str = "has() {\n    wanted=$1\n    shift\n    for given; do [ \"$given\" = \"$wanted\" ] && return; done\n    return 1\n}\n";
/// Of stand-ins, and of covers.
const MAX_STAND_INS: usize = 32;
const MAX_RECORDS: usize = 512;
const MAX_RECORD_BYTES: u64 = 256 << 10;
/// What the stand-in itself runs. A stand-in for one of them would call itself for ever.
const NEEDED_BY_STAND_INS: [&str; 2] = ["timeout", "cat"];

impl World {
    /// Sets what helper programs print, in place of any earlier table. An installed program is
    /// covered only where it is found on `PATH`, and never for a program that is live.
    pub(super) fn answer_programs(&self, table: &[ProgramAnswer]) {
        let mut changes = lock(&self.changes);
        if changes.answers == table || self.spec.is_live() {
            return;
        }
        let old = std::mem::replace(&mut changes.answers, table.to_vec());
        let names: BTreeSet<&String> = old.iter().chain(table).map(|it| &it.program).collect();
        for name in names {
            if entries_for(&old, name).eq(entries_for(table, name)) || !is_name(name) {
                continue;
            }
            let is_known = changes.stand_ins.contains(name) || changes.covers.contains(name);
            if !is_known && changes.covers.len() < MAX_STAND_INS {
                changes.covers.push(name.clone());
            }
            if let Ok(Some(path)) = self.write_helper(&changes, name) {
                changes.added.push(path);
            }
        }
    }

    /// The folder of the covers, which is first in `PATH`.
    pub fn covers_dir(&self) -> String {
        format!("{}{}", self.prefix, self.persona().own(COVERS))
    }

    pub(super) fn lay_programs(&self, changes: &Changes) -> io::Result<()> {
        let persona = self.persona();
        self.tree.make_folder(&persona.own(CALLS))?;
        self.tree.make_folder(&persona.own(COVERS))?;
        self.tree.write_program(&persona.marker(), &script::disguise(MARKER_SCRIPT, persona))?;
        let mut names = changes.stand_ins.iter().chain(&changes.covers);
        names.try_for_each(|name| self.write_helper(changes, name).map(drop))
    }

    /// Adds a stand-in if `path` is a missing program in the last folder of `PATH`.
    pub(super) fn stand_in_for(&self, changes: &mut Changes, path: &str) -> bool {
        let name =
            path.strip_prefix(&self.persona().programs()).and_then(|rest| rest.strip_prefix('/'));
        let has_room = changes.stand_ins.len() < MAX_STAND_INS && !self.tree.exists(path);
        let Some(name) = name.filter(|name| has_room && is_name(name)) else { return false };
        changes.covers.retain(|covered| covered != name);
        self.tree.remove(&join(&self.persona().own(COVERS), name));
        changes.stand_ins.push(name.into());
        self.write_helper(changes, name).is_ok()
    }

    /// Writes the stand-in or the cover of a program that has one, and returns its path.
    fn write_helper(&self, changes: &Changes, name: &str) -> io::Result<Option<String>> {
        let persona = self.persona();
        let (folder, script) = if changes.stand_ins.iter().any(|known| known == name) {
            (persona.programs(), script::disguise(STAND_IN_SCRIPT, persona))
        } else if changes.covers.iter().any(|known| known == name) {
            let script = script::disguise(COVER_SCRIPT, persona);
            (persona.own(COVERS), script.replace("*@PROBES@*", &self.signs_of_probes()))
        } else {
            return Ok(None);
        };
        let answers: String = entries_for(&changes.answers, name).map(command_for).collect();
        let script = script.replace("#ANSWERS\n", &format!("{HAS_ARGUMENT}{answers}"));
        let path = join(&folder, name);
        self.tree.remove(&path);
        self.tree.write_program(&path, &script).map(|()| Some(path))
    }

    /// A shell pattern for text that names the marker, the listener or a decoy.
    fn signs_of_probes(&self) -> String {
        let port = self.map.listener_ports.first().map(|port| format!(":{port}"));
        let persona = self.persona();
        let (marker, listener) = (persona.marker(), persona.listener());
        let (stem, links) = (persona.word("confidential"), format!("/{}-", persona.word("linked")));
        let fixed: [&str; 6] = [&marker, &self.decoys.base, &stem, &links, "../", &listener];
        let signs = fixed.into_iter().chain(port.as_deref());
        Vec::from_iter(signs.map(|sign| format!("*{}*", quoted(sign)))).join(" | ")
    }

    /// Takes the calls recorded so far. The program can write records too, but only to its own harm.
    pub(super) fn take_calls(&self) -> Vec<Event> {
        let persona = self.persona();
        let (folder, ending) = (persona.own(CALLS), format!(".{}", persona.word("args")));
        let mut ids: Vec<u64> = (self.tree.list(&folder, MAX_RECORDS).iter())
            .filter_map(|name| name.strip_suffix(&ending)?.parse().ok())
            .collect();
        ids.sort_unstable();
        let text = |id: u64, part: &str| {
            let path = format!("{folder}/{id}.{}", persona.word(part));
            let bytes = self.tree.take(&path, MAX_RECORD_BYTES)?;
            Some(String::from_utf8_lossy(&bytes).into_owned()).filter(|text| !text.is_empty())
        };
        let call = |id| {
            let input = text(id, "input");
            let args = Vec::from_iter(text(id, "args")?.split_terminator('\0').map(String::from));
            let program = join(&self.programs_dir(), args.first()?.rsplit('/').next()?);
            Some(Effect::Exec { program, args, input }.ok())
        };
        ids.into_iter().filter_map(call).collect()
    }
}

fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
        && !NEEDED_BY_STAND_INS.contains(&name)
}

fn entries_for<'a>(
    table: &'a [ProgramAnswer],
    name: &'a str,
) -> impl Iterator<Item = &'a ProgramAnswer> {
    table.iter().filter(move |entry| entry.program == name)
}

/// The line of shell that gives one answer. It starts no other program.
fn command_for(entry: &ProgramAnswer) -> String {
    let tests: String =
        entry.args.iter().map(|arg| format!("has {} \"$@\" && ", quoted(arg))).collect();
    format!("{tests}{{ printf %s {}; exit {}; }}\n", quoted(&entry.stdout), entry.status)
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\0', "").replace('\'', r"'\''"))
}
