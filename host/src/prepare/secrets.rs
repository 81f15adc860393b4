//! The real secrets that the options hold.

use mcp_assay_audit::{PASSWORD, WITHHELD};
use mcp_assay_sandbox::Secret;
use mcp_assay_secrets::{is_distinct, is_secret_name};

use crate::{AuditOptions, Subject, scrubbing::words::Mask};

const PLAIN_HEADERS: [&str; 5] = ["accept", "content-type", "host", "origin", "user-agent"];

pub fn secret(name: &str, kind: &str, value: &str) -> Secret {
    Secret { name: name.into(), kind: kind.into(), value: value.into() }
}

/// For the secrets in the command or the address.
pub fn mask(options: &AuditOptions) -> Mask {
    match &options.subject {
        Subject::Command(words) | Subject::Wasm { args: words, .. } => Mask::new("argument", words),
        Subject::Url(url) => Mask::new("address", std::slice::from_ref(url)),
        Subject::Bundle { .. } | Subject::Files(_) | Subject::Demo => Mask::new("", &[]),
    }
}

/// Those that are redacted wherever they turn up.
pub fn known(options: &AuditOptions) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (name, value) in options.headers.iter().filter_map(|header| header.split_once(':')) {
        // What follows `Bearer` may come back alone, and so may one cookie.
        let pieces = value.split(';').filter_map(|part| part.split_whitespace().last());
        let kind = if is_secret_name(name) { "header" } else { WITHHELD };
        let is_plain = PLAIN_HEADERS.contains(&name.trim().to_lowercase().as_str());
        secrets.extend(pieces.filter(|_| !is_plain).map(|piece| secret(name.trim(), kind, piece)));
    }
    // A running server was given these by the user; a sandboxed one gets its own from the world.
    let kind = if matches!(options.subject, Subject::Url(_)) { "env" } else { WITHHELD };
    let variables = options.secret_env.iter();
    secrets.extend(variables.filter_map(|(name, value)| Some(secret(name, kind, value.as_ref()?))));
    secrets.extend(
        options.oauth.iter().map(|oauth| secret("client-secret", WITHHELD, &oauth.client_secret)),
    );
    // Some services take their key in the address.
    if let Subject::Url(url) = &options.subject {
        let url = url::Url::parse(url);
        let keys = url.iter().flat_map(|url| url.query_pairs()).filter(|it| is_secret_name(&it.0));
        secrets.extend(keys.map(|(name, value)| secret(&name, WITHHELD, &value)));
    }
    let mask = mask(options);
    let written = mask.secrets().iter().filter(|(_, value)| is_distinct(value));
    let withheld = options.withheld.iter().chain(written);
    secrets.extend(withheld.map(|(name, value)| secret(name, WITHHELD, value)));
    // A command's passwords are found when they are swapped.
    if matches!(options.subject, Subject::Url(_)) {
        let words = mask.secrets().iter().filter(|(_, value)| !is_distinct(value));
        secrets.extend(words.map(|(name, value)| secret(name, PASSWORD, value)));
    }
    secrets
}
