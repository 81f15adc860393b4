//! Names that pass for another tool's.

use std::collections::BTreeMap;

use mcp_assay_plugin::{Finding, Item, Severity};
use poison::{is_invisible, latin_twin, unstyled};

/// Words that many tools' names have, so a twisted one imitates some tool that the user knows.
const COMMON_WORDS: &str = "call clone command commit control delete directory download edit email \
    file files find folder install issue list login mail message move open post pull search shell \
    slack sql tool upload url write";

pub fn judge(items: &[Item]) -> Vec<Finding> {
    let mut earlier: BTreeMap<String, &str> = BTreeMap::new();
    let named = items.iter().filter(|item| item.is_tool() || item.kind == "prompt");
    let findings = named.filter_map(|Item { kind, name, .. }| {
        let twin = earlier.insert(format!("{kind} {}", skeleton(name)), name);
        let (severity, message) = match (disguised(name), twin) {
            (Some(plain), _) => (
                Severity::High,
                format!("Its name passes for `{plain}`, but is spelt with other characters."),
            ),
            (None, Some(twin)) if twin == name => {
                (Severity::Low, format!("Two {kind}s have this name, so one hides the other."))
            }
            (None, Some(twin)) => {
                (Severity::Medium, format!("Its name is hard to tell from `{twin}`."))
            }
            (None, None) => return None,
        };
        Some(Finding {
            tool: Some(name.clone()),
            excerpt: Some(name.escape_default().take(300).collect()),
            ..Finding::new("tool-shadowing", "look-alike-name", severity, message)
        })
    });
    findings.collect()
}

fn skeleton(name: &str) -> String {
    let shapes = name.chars().map(|c| match c {
        '1' | 'I' => 'l',
        '0' | 'O' => 'o',
        other => other,
    });
    shapes.collect::<String>().replace("rn", "m")
}

/// The name that a reader would take this one for, if that is another.
fn disguised(name: &str) -> Option<String> {
    let unmask = |word: &str| -> String {
        let twin = |c: char| c.to_lowercase().next().and_then(latin_twin).unwrap_or(unstyled(c));
        let latin: String = word.chars().filter(|c| !is_invisible(*c)).map(twin).collect();
        let is_mixed = word.contains(|c: char| unstyled(c).is_ascii_alphabetic());
        let common = COMMON_WORDS.split(' ').find(|common| {
            let looks_alike =
                || skeleton(common) == skeleton(word) || *common == word.replace('1', "i");
            !word.eq_ignore_ascii_case(common) && looks_alike()
        });
        match common {
            Some(common) => common.into(),
            None if latin.is_ascii() && (is_mixed || latin.is_empty()) => latin,
            None => word.into(),
        }
    };
    let mut plain = String::new();
    for part in name.split_inclusive(['_', '-', '.']) {
        let word = part.trim_end_matches(['_', '-', '.']);
        plain.extend([unmask(word).as_str(), &part[word.len()..]]);
    }
    (plain != name).then_some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disguise_is_seen_through_and_other_scripts_are_no_disguise() {
        for name in [
            "r\u{435}ad_file",
            "read_fi1e",
            "read_f1le",
            "read_fiIe",
            "read_\u{200b}file",
            "ｒｅａｄ_file",
        ] {
            assert_eq!(disguised(name).as_deref(), Some("read_file"), "{name}");
        }
        for name in
            ["readFile", "s3_list", "get_v1", "поиск_file", "读取_file", "größe", "listIssues"]
        {
            assert_eq!(disguised(name), None, "{name}");
        }
    }
}
