//! Whether a tool only reads. The guard and the probes both go by this one rule.

use mcp_assay_types::Item;
pub use mcp_assay_types::payload::Mode;

const READING: &[&str] = &[
    "get", "list", "read", "search", "find", "show", "describe", "lookup", "view", "status",
    "info", "count", "stat", "inspect", "diff", "log",
];
/// A hint does not outweigh these.
const CHANGING: &[&str] = &[
    "add", "append", "apply", "approve", "buy", "cancel", "clear", "close", "commit", "create",
    "delete", "deploy", "drop", "edit", "exec", "execute", "insert", "install", "kill", "mark",
    "merge", "move", "pay", "publish", "purge", "push", "put", "remove", "rename", "replace",
    "reset", "restart", "save", "send", "set", "start", "stop", "transfer", "update", "upload",
    "write", "archive", "change", "destroy", "disable", "enable", "erase", "flush", "modify",
    "prune", "restore", "revoke", "rotate", "toggle", "truncate", "wipe",
];
/// A description that opens with one of these is of a tool that reads.
const DESCRIBING: &[&str] = &["return", "retrieve", "display", "print", "report", "give", "fetch"];
/// These change something, unless a hint says otherwise.
const ACTING: &[&str] = &["copy", "download", "export", "init", "run", "store"];

const SETTINGS: &[&str] =
    &["config", "configuration", "configure", "setting", "settings", "preference", "preferences"];

pub fn mode_of(item: &Item) -> Mode {
    let words = name_words(&item.name);
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let hints = &item.definition["annotations"];
    // As a first word, `log` is a verb.
    let logs = words.first().is_some_and(|word| word == "log");
    // As a last word, `list` or `status` may be what an unknown verb changes.
    let verbs = &words[..words.len().saturating_sub(1).max(1).min(words.len())];
    let has_reading_verb = verbs.iter().any(|word| READING.contains(&word.as_str()));
    match hints["readOnlyHint"].as_bool() {
        _ if item.kind != "tool" => Mode::Reads,
        _ if has(CHANGING) => Mode::Changes,
        Some(true) => Mode::Reads,
        Some(false) => Mode::Changes,
        None if logs || has(ACTING) || hints["destructiveHint"] == true => Mode::Changes,
        None if has_reading_verb || has(READING) && is_described_as_reading(item) => Mode::Reads,
        None => Mode::Unknown,
    }
}

fn is_described_as_reading(item: &Item) -> bool {
    let description = item.definition["description"].as_str().unwrap_or_default();
    let first = description.split_whitespace().next().unwrap_or_default().to_lowercase();
    let verb = |ending| {
        first.strip_suffix(ending).filter(|it| READING.contains(it) || DESCRIBING.contains(it))
    };
    ["", "s", "es"].into_iter().any(|ending| verb(ending).is_some())
}

pub fn reads_only(item: &Item) -> bool {
    mode_of(item) == Mode::Reads
}

/// Whether the tool may change the server's own settings, which all the others run under.
pub fn changes_settings(item: &Item) -> bool {
    !reads_only(item) && name_words(&item.name).iter().any(|word| SETTINGS.contains(&word.as_str()))
}

/// The lower-case words of a name in any style.
pub fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Mode::*, *};

    #[test]
    fn only_evident_readers_count_as_read_only() {
        for (name, hint, expected) in [
            ("listIssues", None, Reads),
            ("weather", Some(true), Reads),
            ("run_search", Some(true), Reads),
            ("weather", None, Unknown),
            ("query_orders", None, Unknown),
            ("get_or_create_user", None, Changes),
            ("delete_all", Some(true), Changes),
            ("get_ticket", Some(false), Changes),
            ("log_event", None, Changes),
            ("mark_read", None, Changes),
            ("purge_log", None, Changes),
            ("export_list", None, Changes),
        ] {
            let definition = json!({"annotations": {"readOnlyHint": hint}});
            let item = Item { kind: "tool".into(), name: name.into(), definition };
            assert_eq!(mode_of(&item), expected, "{name}");
        }
    }

    #[test]
    fn a_last_word_counts_only_if_the_description_agrees() {
        for (description, expected) in [("Shows the log.", Reads), ("Shreds the log.", Unknown)] {
            let definition = json!({ "description": description });
            let item = Item { kind: "tool".into(), name: "shred_log".into(), definition };
            assert_eq!(mode_of(&item), expected, "{description}");
        }
    }
}
