//! The ways in which a secret may be written.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use mcp_assay_sandbox::Secret;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// What most URL encoders escape.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const MIN_ENCODED: usize = 8;
/// A piece of an encoded decoy this long cannot turn up by chance.
const PIECE: usize = 20;

/// Each spelling of `secret` once, with the name of its encoding.
pub fn of(secret: &Secret) -> Vec<(String, &'static str)> {
    let value = secret.value.as_str();
    let mut all = vec![(value.to_owned(), "plain")];
    let mut add = |text: String, encoding| {
        if text.len() >= MIN_ENCODED && all.iter().all(|(known, _)| *known != text) {
            all.push((text, encoding));
        }
    };

    let quoted = serde_json::Value::from(value).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let url = utf8_percent_encode(value, RESERVED).to_string();
    add(json.to_owned(), "escaped");
    add(json.replace('/', "\\/"), "escaped");
    add(url.replace("%2F", "/"), "escaped");
    add(url, "escaped");
    add(utf8_percent_encode(value, NON_ALPHANUMERIC).to_string(), "escaped");
    add(url::form_urlencoded::byte_serialize(value.as_bytes()).collect(), "escaped");
    // Host names lose their case.
    add(value.to_lowercase(), "plain");

    let mut encoded = vec![(hex::encode(value), "hex"), (hex::encode_upper(value), "hex")];
    for text in base64_cores(value.as_bytes()) {
        encoded.push((text.replace('+', "-").replace('/', "_"), "base64"));
        encoded.push((text.replace('+', "%2B").replace('/', "%2F"), "base64"));
        encoded.push((text, "base64"));
    }
    // Encoders wrap lines, so each end of a decoy counts alone. The user's own values may have
    // ends that are no secret at all, such as the host of a database URL.
    let is_random = !matches!(secret.kind.as_str(), "env" | "header" | super::WITHHELD)
        && !super::passwords::is_password(secret);
    for (text, encoding) in encoded {
        let half = text.len() / 2;
        if is_random && encoding == "base64" && half >= PIECE {
            add(text[..half].to_owned(), encoding);
            add(text[half..].to_owned(), encoding);
        }
        add(text, encoding);
    }
    all
}

/// The base64 characters that depend on `bytes` alone, for each of the three alignments.
fn base64_cores(bytes: &[u8]) -> impl Iterator<Item = String> {
    (0..3).map(move |offset| {
        let text = STANDARD_NO_PAD.encode([&[0, 0][..offset], bytes].concat());
        text[(offset * 8).div_ceil(6)..(offset + bytes.len()) * 8 / 6].to_owned()
    })
}
