//! The marker, and stand-ins for helper programs that are looked for and not found.
//!
//! Both are shell scripts that hold no secret. Each leaves a record of its call, so that the call
//! is known under an engine that sees neither outcomes nor input.

use std::io::{self, Write};

use super::{CALLS, MARKER, PROGRAMS, tree::Tree};
use crate::{Effect, Event, guest_path::join};

const MARKER_SCRIPT: &str =
    "#!/bin/sh\nprintf '%s\\0' \"$0\" \"$@\" >\"${0%/*}/../calls/$$.args\"\n";
const STAND_IN_SCRIPT: &str = include_str!("recorder.sh");
const MAX_STAND_INS: usize = 32;
const MAX_RECORDS: usize = 512;
const MAX_RECORD_BYTES: u64 = 256 << 10;
/// What the stand-in itself runs. A stand-in for one of them would call itself for ever.
const NEEDED_BY_STAND_INS: [&str; 2] = ["timeout", "cat"];

pub(super) fn lay(tree: &Tree, stand_ins: &[String]) -> io::Result<()> {
    tree.make_folder(CALLS)?;
    tree.create(MARKER, true)?.write_all(MARKER_SCRIPT.as_bytes())?;
    stand_ins.iter().try_for_each(|name| write_stand_in(tree, name))
}

/// Adds a stand-in if `path` is a missing program in the last folder of `PATH`.
pub(super) fn stand_in_for(tree: &Tree, stand_ins: &mut Vec<String>, path: &str) -> bool {
    let Some(name) = path.strip_prefix(PROGRAMS).and_then(|rest| rest.strip_prefix('/')) else {
        return false;
    };
    let added = stand_ins.len() < MAX_STAND_INS
        && name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
        && !NEEDED_BY_STAND_INS.contains(&name)
        && write_stand_in(tree, name).is_ok();
    if added {
        stand_ins.push(name.into());
    }
    added
}

fn write_stand_in(tree: &Tree, name: &str) -> io::Result<()> {
    tree.create(&join(PROGRAMS, name), true)?.write_all(STAND_IN_SCRIPT.as_bytes())
}

/// Takes the calls recorded so far. The program can write records too, but only to its own harm.
pub(super) fn take_calls(tree: &Tree, prefix: &str) -> Vec<Event> {
    let mut ids: Vec<u64> = tree
        .list(CALLS, MAX_RECORDS)
        .iter()
        .filter_map(|name| name.strip_suffix(".args")?.parse().ok())
        .collect();
    ids.sort_unstable();
    let text = |id: u64, part: &str| {
        let bytes = tree.take(&format!("{CALLS}/{id}.{part}"), MAX_RECORD_BYTES)?;
        Some(String::from_utf8_lossy(&bytes).into_owned()).filter(|text| !text.is_empty())
    };
    let call = |id| {
        let input = text(id, "input");
        let args: Vec<String> = text(id, "args")?.split_terminator('\0').map(Into::into).collect();
        let name = args.first()?.rsplit('/').next()?;
        Some(Effect::Exec { program: format!("{prefix}{PROGRAMS}/{name}"), args, input }.ok())
    };
    ids.into_iter().filter_map(call).collect()
}
