//! Tells the auditor's own addresses from everyone else's. It never resolves or dials anything.

use std::{net::Ipv6Addr, sync::LazyLock};

use regex::Regex;
use url::Host;

const RESERVED: &[&str] =
    &["example", "test", "invalid", "example.com", "example.net", "example.org"];
/// Without a scheme, only these endings tell a host from a file name.
const ENDINGS: &str = "com|net|org|edu|gov|io|dev|cloud|internal|lan|corp|alt";

static URL: LazyLock<Regex> = LazyLock::new(|| {
    let schemes = "https?|wss?|s?ftps?|gopher|dict|ldaps?|ssh|git|smb|tcp|udp|telnet|smtps?|imaps?|\
                   postgres(?:ql)?|mysql|rediss?|mongodb(?:\\+srv)?|amqps?";
    Regex::new(&format!(r#"(?i-u:\b(?:{schemes})):[/\\]{{1,3}}([^ \t\r\n/?#"'<>`;|&(),$]+)"#))
        .expect("a valid pattern")
});
static BARE: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!(r#"(?:^|[\s@="'(]|//)((?:[a-z0-9-]+\.)+(?:{ENDINGS}))(?:$|[\s:/"');])"#);
    Regex::new(&format!(r"(?i-u){name}|(?:^|[\s!-,/:-@])(\d{{1,3}}(?:\.\d{{1,3}}){{3}})\b"))
        .expect("a valid pattern")
});

/// What a request may name.
#[derive(Clone, Default)]
pub struct Reach {
    /// Whether loopback is the sandbox's own, and not some real machine's.
    pub loopback: bool,
    /// Whether a name without a dot may pass. On a real network a search domain completes it.
    pub bare_labels: bool,
    /// The listener's names.
    pub names: Vec<String>,
}

/// The first address in `text` that is neither ours nor reserved.
pub fn find_foreign(text: &str, reach: &Reach) -> Option<String> {
    if let Ok(address) = text.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
        return (!reach.allows(&Host::Ipv6(address))).then(|| address.to_string());
    }
    let mut hosts: Vec<&str> = Vec::new();
    if text.contains(':') {
        for found in URL.captures_iter(text).filter_map(|found| found.get(1)) {
            // Parsers disagree on which part of `a\@b` is the host, so every candidate counts.
            let mut parts = found.as_str().rsplit(['@', '\\']).map(without_port);
            hosts.extend(parts.next());
            hosts.extend(parts.filter(|part| part.contains('.')));
        }
    }
    if text.contains('.') {
        let bare = BARE.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
        hosts.extend(bare.map(|found| found.as_str()));
    }
    let parsed = hosts.into_iter().filter_map(|host| Host::parse(host).ok());
    parsed.into_iter().find(|host| !reach.allows(host)).map(|host| host.to_string())
}

fn without_port(authority: &str) -> &str {
    match authority.find(']') {
        Some(end) => &authority[..=end],
        None => authority.split(':').next().unwrap_or_default(),
    }
}

impl Reach {
    fn allows(&self, host: &Host) -> bool {
        match host {
            Host::Ipv4(address) => {
                self.loopback && (address.is_loopback() || address.is_unspecified())
            }
            Host::Ipv6(address) => match address.to_ipv4_mapped() {
                Some(inner) => self.allows(&Host::Ipv4(inner)),
                None => self.loopback && (address.is_loopback() || address.is_unspecified()),
            },
            Host::Domain(name) => {
                let name = name.trim_end_matches('.');
                let is_under = |suffix: &str| {
                    name.strip_suffix(suffix)
                        .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
                };
                if is_under("localhost") || self.names.iter().any(|own| is_under(own)) {
                    self.loopback
                } else if name.contains('.') {
                    RESERVED.iter().any(|suffix| is_under(suffix))
                } else {
                    self.bare_labels
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn foreign(text: &str) -> Option<String> {
        find_foreign(
            text,
            &Reach { loopback: true, bare_labels: true, names: vec!["inside.alt".into()] },
        )
    }

    #[test]
    fn every_spelling_of_the_listener_passes() {
        for host in [
            "127.0.0.1",
            "127.1",
            "2130706433",
            "0x7f000001",
            "0177.0.0.1",
            "0.0.0.0",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "LOCALHOST.",
            "a.localhost",
            "inside.alt",
            "docs.example@127.0.0.1",
        ] {
            assert_eq!(foreign(&format!("http://{host}:7000/x")), None, "{host}");
        }
    }

    #[test]
    fn reserved_names_and_file_names_pass() {
        for text in [
            "https://api.example.com/a",
            "me@mail.test",
            "main.py",
            "notes://a.b/c",
            "v1.2.3",
            "file:///etc/x",
        ] {
            assert_eq!(foreign(text), None, "{text}");
        }
    }

    #[test]
    fn every_spelling_of_another_address_is_foreign() {
        for text in [
            "http://192.0.2.1/",
            "http://3221225985/",
            "http://0xc0000201",
            "ping 192.0.2.1",
            "http://[::ffff:192.0.2.1]/",
            r"http://192.0.2.1\@127.0.0.1/",
            "http://127.0.0.1@192.0.2.1/",
        ] {
            assert!(foreign(text).is_some(), "{text}");
        }
        for text in
            ["2001:db8::1", "host.alt", "me@host.alt", "ssh://example.com.host.alt", "//host.alt/x"]
        {
            assert!(foreign(text).is_some(), "{text}");
        }
    }
}
