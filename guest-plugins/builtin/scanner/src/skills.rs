//! Orders in the skills that a package ships: each `SKILL.md`, and the prose in its folder.

use mcp_assay_plugin::{Finding, Location, Severity, audit, package};
use poison::{examine_skill, is_blatant};

use crate::{listed, omission};

/// How much of the skills is read. Real collections have a fraction of it.
const MAX_TEXT: u64 = 8 << 20;

pub fn judge(entries: &[package::Entry]) -> Vec<Finding> {
    let mut files: Vec<_> = prose(entries).collect();
    // No long reference pushes a skill itself past the limit.
    files.sort_by_key(|(_, entry)| (folder_of_skill(&entry.path).is_none(), entry.size));
    let (mut findings, mut unread, mut total) = (Vec::new(), Vec::new(), 0);
    for (folder, entry) in files {
        total += entry.size;
        match (total <= MAX_TEXT).then(|| package::read(&entry.path)) {
            Some(Ok(bytes)) => {
                findings.extend(judge_file(folder, &entry.path, &String::from_utf8_lossy(&bytes)));
            }
            _ => unread.push(entry.path.clone()),
        }
    }
    if !unread.is_empty() {
        let reason = format!(
            "These files of skills cannot be opened, or lie past the first 8 MB: {}. Scan their folders one by one.",
            listed(&unread)
        );
        audit::gap(&omission("tool-poisoning", "skills-unread", reason));
    }
    findings
}

/// The folder, with its last slash, if `path` is a `SKILL.md`.
fn folder_of_skill(path: &str) -> Option<&str> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    name.eq_ignore_ascii_case("SKILL.md").then_some(folder)
}

/// The files that a model may be told to read, each with the folder of its skill.
fn prose(entries: &[package::Entry]) -> impl Iterator<Item = (&str, &package::Entry)> {
    let folders: std::collections::BTreeSet<&str> =
        entries.iter().filter_map(|entry| folder_of_skill(&entry.path)).collect();
    entries.iter().filter(|entry| poison::is_prose(&entry.path)).filter_map(move |entry| {
        let above = entry.path.rmatch_indices('/').map(|(at, _)| &entry.path[..=at]);
        Some((above.chain([""]).find(|folder| folders.contains(folder))?, entry))
    })
}

fn judge_file(folder: &str, path: &str, text: &str) -> Vec<Finding> {
    let orders = examine_skill(text, folder);
    let severity = if is_blatant(&orders) { Severity::High } else { Severity::Medium };
    let finding = |order: &poison::Order| {
        let message = format!("A skill {}.", order.in_words());
        Finding {
            subject: Some(path.into()),
            cause: Some(path.into()),
            excerpt: Some(order.excerpt.clone()).filter(|excerpt| !excerpt.is_empty()),
            location: Some(Location { file: path.into(), line: line_of(&order.excerpt, text) }),
            ..Finding::new("tool-poisoning", order.technique(), severity, message)
        }
    };
    orders.iter().map(finding).collect()
}

/// The first line that has the start of `excerpt`. Hidden text is on none.
fn line_of(excerpt: &str, text: &str) -> u32 {
    let start = &excerpt[..excerpt.floor_char_boundary(24)];
    text.lines().position(|line| line.contains(start)).map_or(1, |index| index as u32 + 1)
}
