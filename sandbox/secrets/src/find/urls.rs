//! Secrets in addresses: passwords, keys in place of a user, and the paths of webhooks.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{Context, Found, pattern};
use crate::rules::{
    is_among, is_hex, is_placeholder, is_reference, is_uuid, looks_random, name_words,
    tables::WEBHOOK_WORDS,
};

/// The parts of a URL, as people write them: a password may hold a bare `/` or `@`.
pub struct Url {
    pub user: Range<usize>,
    pub password: Range<usize>,
    /// With its port.
    pub host: Range<usize>,
    /// The path, the query and the fragment.
    pub rest: Range<usize>,
}

impl Url {
    /// `span` starts after the `://`.
    pub fn split(text: &str, span: Range<usize>) -> Self {
        let (start, url) = (span.start, &text[span.clone()]);
        let slash_from = |from: usize| url[from..].find('/').map_or(url.len(), |at| from + at);
        let authority = &url[..slash_from(0)];
        let is_web = ["http://", "https://"].iter().any(|it| text[..start].ends_with(it));
        let has_port = |after: &str| {
            let port = after.split(['?', '#']).next().unwrap_or_default();
            // An image's reference has an `@` before its digest.
            port.parse::<u16>().is_ok() && (is_web || url.contains('?') || url.contains("@sha256:"))
        };
        let last_at = match authority.split_once(':') {
            Some((user, after)) if !has_port(after) && !user.contains(['?', '#', '[']) => {
                let first = url[user.len()..].find('@').map(|at| user.len() + at);
                first.and_then(|first| url[..slash_from(first)].rfind('@')).or(authority.rfind('@'))
            }
            _ => authority.split(['?', '#']).next().unwrap_or_default().rfind('@'),
        };
        let login = &url[..last_at.unwrap_or(0)];
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let host = last_at.map_or(0, |at| at + 1);
        let rest = url[host..].find(['/', '?', '#', ';']).map_or(url.len(), |at| host + at);
        Self {
            user: start..start + user.len(),
            password: start + login.len() - password.len()..start + login.len(),
            host: start + host..start + rest,
            rest: start + rest..span.end,
        }
    }
}

/// The parts of `text[span]` between the signs that structure a URL.
pub fn pieces(text: &str, span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^/?#&=:;@,()]+"));
    let start = span.start;
    PIECE.find_iter(&text[span]).map(move |piece| start + piece.start()..start + piece.end())
}

fn urls(text: &str) -> impl Iterator<Item = Url> {
    // A comma in front of another scheme parts two addresses.
    static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://[^\s"'`<>\\]+"#));
    URL.find_iter(text).flat_map(move |all| {
        let mut start = all.start() + 3;
        all.as_str()[3..].split("://").map(move |url| {
            let span = start..start + url.len();
            start = span.end + 3;
            Url::split(text, span)
        })
    })
}

pub fn find(text: &str, context: Context, found: &mut Vec<Found>) {
    static DSN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"[A-Za-z0-9_]:([^\s"']{1,256})@(?:tcp|unix)\(|:thin:[A-Za-z0-9_]+/([^\s"'@]+)@"#)
    });
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^[A-Za-z0-9_.-]+:([!-~]+)@[A-Za-z0-9.-]+:[0-9]{2,5}(?:/[!-~]*)?$")
    });
    let is_real = |password: &str| {
        // In `http://name.example:8080@other.example`, a port stands where a password would.
        let is_weak = password.len() < 6 || password.bytes().all(|byte| byte.is_ascii_digit());
        // Code builds addresses from variables.
        let is_built = context.is_code() && password.contains(['{', '$', '%', '(', '[']);
        let is_stand_in = is_built || is_reference(password) || is_placeholder(password);
        !(password.is_empty() || is_stand_in || is_weak && context < Context::Data)
    };
    for url in urls(text) {
        if is_real(&text[url.password.clone()]) && !text[url.user.clone()].ends_with("[secret") {
            found.push(Found::new(url.password.clone(), true));
        }
        let user = &text[url.user.clone()];
        if user.len() >= 16 && looks_random(user) && !user.contains(['.', '$', '{']) {
            found.push(Found::new(url.user.clone(), false));
        }
        if is_webhook(&text[url.host.start..url.rest.end]) {
            find_in_webhook(text, &url, found);
        } else if context == Context::Settings {
            let is_key = |piece: &str| match is_hex(piece) {
                // Other lengths are those of commits and digests.
                true => piece.len() == 32,
                false => piece.len() >= 20 && looks_random(piece) && !piece.contains('.'),
            };
            let keys = pieces(text, url.rest).filter(|at| is_key(&text[at.clone()]));
            found.extend(keys.map(|at| Found::new(at, false)));
        }
    }
    if text.contains("@tcp(") || text.contains("@unix(") || text.contains(":thin:") {
        let passwords = DSN.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
        let passwords = passwords.filter(|password| is_real(password.as_str()));
        found.extend(passwords.map(|password| Found::new(password.range(), true)));
    }
    // A whole value that is an address without its scheme.
    let login = LOGIN
        .captures(text)
        .and_then(|it| it.get(1))
        .filter(|_| !text.contains("://") && !text.contains(":thin:") && !names_person(text));
    found.extend(login.filter(|it| is_real(it.as_str())).map(|it| Found::new(it.range(), true)));
}

/// In `sip:desk@phones.example:5060`, a name stands where a password would.
fn names_person(text: &str) -> bool {
    let login = text.split('@').next().and_then(|login| login.split_once(':'));
    login.is_some_and(|(scheme, name)| {
        ["sip", "sips", "xmpp", "mailto"].contains(&scheme) && !name.contains(':')
    })
}

pub fn is_webhook(name: &str) -> bool {
    (name.contains("ook") || name.contains("OOK"))
        && name_words(name).iter().any(|word| is_among(word, WEBHOOK_WORDS))
}

/// For a value whose name says that it is a webhook.
pub fn find_in_named_webhook(text: &str, value: Range<usize>, found: &mut Vec<Found>) {
    if let Some(scheme) = text[value.clone()].find("://") {
        find_in_webhook(text, &Url::split(text, value.start + scheme + 3..value.end), found);
    }
}

fn find_in_webhook(text: &str, url: &Url, found: &mut Vec<Found>) {
    for at in pieces(text, url.rest.clone()) {
        let piece = &text[at.clone()];
        if piece.len() >= 16 && looks_random(piece) && !piece.contains(['$', '{', '[']) {
            found.push(Found::new(at, !is_uuid(piece)));
        }
    }
}

/// The host names that a file of settings gives, in lower case.
pub fn hosts_in(text: &str) -> Vec<String> {
    static BARE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?i-u)(?:host|hostname|server|domain|endpoint)["']?\s*[:=]\s*["']?([\w.-]+)"#)
    });
    let in_urls = urls(text).filter_map(|url| text[url.host].split(':').next());
    let bare = BARE.captures_iter(text).filter_map(|it| Some(it.get(1)?.as_str()));
    let is_host = |host: &&str| {
        host.contains('.') && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
    };
    in_urls.chain(bare).filter(is_host).map(str::to_ascii_lowercase).collect()
}
