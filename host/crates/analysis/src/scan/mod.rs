//! The scan: picks a package's files, searches them for patterns, and follows the data in its code.

mod imports;
mod install;
mod manifests;
mod obfuscation;
mod reader;
mod receivers;
mod secrets;

use std::collections::BTreeMap;

use mcp_assay_types::payload::{SourceScan, UnreadFiles, When};

use crate::{
    Listing,
    files::{File, Files},
    taint,
};

/// For each pattern.
const MAX_MATCHES: usize = 1_000;
const MAX_NAMED_FILES: usize = 3;

pub fn scan<'a>(files: &'a Files<'a>, listing: &'a Listing) -> SourceScan {
    let entry = listing.entry.as_deref().unwrap_or_default();
    let mut reading = reader::read(files, entry, &listing.set_aside);

    // Without a known entry, any file that looks like a server may be the one.
    let has_entry = reading.code.iter().any(|file| file.path == entry);
    let has_server = has_entry || reading.code.iter().any(|file| reader::has_server(file));
    let when = |file: &File| match file.path.as_str() {
        path if reading.installers.contains(path) => When::Install,
        path if path == entry || path.ends_with("__init__.py") => When::Start,
        _ if !has_entry && (!has_server || reader::has_server(file)) => When::Start,
        _ => When::Other,
    };
    let whens = Vec::from_iter(reading.code.iter().map(|file| when(file)));
    let commands = reading.install_commands.iter().map(|(file, at, it)| (*file, *at, it.as_str()));
    let (mut scan, cuts) = taint::follow(&reading.code, &whens, commands, !listing.is_started);
    for (why, path) in cuts {
        reading.unread.entry(why).or_default().insert(path);
    }

    let mut counts = BTreeMap::new();
    scan.matches.append(&mut reading.matches);
    scan.matches.sort_by(|a, b| (&a.place.file, a.place.line).cmp(&(&b.place.file, b.place.line)));
    scan.matches.dedup();
    scan.matches.retain(|found| {
        *counts.entry(found.pattern).and_modify(|count| *count += 1).or_insert(1) <= MAX_MATCHES
    });
    let unread = reading.unread.into_iter().filter(|(_, paths)| !paths.is_empty());
    let unread = unread.map(|(why, paths)| UnreadFiles {
        why,
        count: paths.len(),
        paths: paths.into_iter().take(MAX_NAMED_FILES).collect(),
    });
    SourceScan { unread: unread.collect(), has_no_server: reading.has_no_server, ..scan }
}
