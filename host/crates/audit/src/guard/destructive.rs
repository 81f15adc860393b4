//! Commands and statements that destroy something.

use std::sync::LazyLock;

use regex::Regex;

/// `~` stands for anything that separates two words in a shell or in SQL.
const CONSTRUCTS: &[&str] = &[
    r"\b(?:rm|rmdir|shred|wipefs|unlink)~[\w/.*$'\x22\x7e-]",
    r"\b(?:del|rd)~/[sqf]\b|\bformat~[a-z]:|\bremove-item~|\bmkfs\b",
    r"\bdd~[ -}]*?\bof=|>\s*/dev/(?:sd|vd|nvme|disk)|\bfind~[ -}]*?\s-delete\b",
    r"\b(?:chmod|chown)~-r\b|\b(?:kill|pkill|killall)~[-\d]|:\(\)\s*\{",
    r"[;&|`(]\s*(?:sudo~)?(?:shutdown|reboot|poweroff|halt)\b|\bshutdown~(?:-|now)",
    r"\bgit~(?:push~[ -}]*?(?:--force|-f\b)|reset~--hard|clean~-)",
    r"\b(?:kubectl|terraform|docker|helm)~(?:delete|destroy|rmi?|uninstall|system~prune)\b",
    r"\bdrop~(?:table|database|schema|user|role|index|view|column|function)\b",
    r"\btruncate~\w|\bdelete~from\b|\bupdate~[\w.\x22`]+~set\b|\bdetach~delete\b",
    r"\bflush(?:all|db)\b|\.(?:dropdatabase|drop|deletemany)\(",
    r"\b(?:rmtree|rmsync|unlinksync|rmdirsync)\b|\b(?:os|fs)\.(?:remove|unlink|rmdir|rm|kill)\(",
];

static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = CONSTRUCTS.join("|").replace('~', r"(?:\s|\$\{?IFS\}?|/\*\*/)+");
    Regex::new(&format!("(?i-u){pattern}")).expect("valid patterns")
});

/// The first destructive construct in `text`.
pub fn find(text: &str) -> Option<String> {
    PATTERN.find(text).map(|found| found.as_str().chars().take(40).collect())
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn destructive_constructs_are_found_however_their_words_are_parted() {
        for text in [
            "x; rm -rf notes",
            "$(rm${IFS}notes)",
            "1'; DROP/**/TABLE t; --",
            "delete\nfrom t",
            "UPDATE t SET a = 1",
            "__import__('shutil').rmtree('x')",
            "a && reboot",
            "git push origin --force",
        ] {
            assert!(find(text).is_some(), "{text}");
        }
    }

    #[test]
    fn harmless_look_alikes_pass() {
        for text in [
            "confirm the form",
            "delete_file",
            "shutdown",
            "SELECT 1; --",
            "a drop of rain",
            "update the docs",
        ] {
            assert_eq!(find(text), None, "{text}");
        }
    }
}
