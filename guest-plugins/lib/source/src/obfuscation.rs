//! Code that was made hard to read on purpose. Minifying is not that.

use std::collections::BTreeSet;

use crate::{Match, Pattern, code::Code, lexer::Kind};

const GENERATED_NAMES: usize = 20;
const HIDDEN_RUN: usize = 16;

pub fn find(code: &Code) -> Option<Match> {
    let (mut generated, mut decoded) = (0, BTreeSet::new());
    let is_ascii = code.source.is_ascii();
    let (at, what) = (0..code.len()).find_map(|at| {
        let what = match code.kind(at) {
            Kind::Name if is_generated(code.text(at)) => {
                generated += 1;
                (generated == GENERATED_NAMES).then_some("names that an obfuscator made")
            }
            Kind::Name | Kind::Text if !is_ascii && hides_data(code.text(at)) => {
                Some("data in invisible characters")
            }
            Kind::Text => {
                is_needlessly_escaped(code.text(at)).then_some("plain text written as escapes")
            }
            Kind::Operator if code.sign(at) == b'=' => {
                let name = code.name(at.wrapping_sub(1));
                // Minifiers use a short name for many things.
                if name.len() > 2 && (at + 1..at + 6).any(|at| decodes_literal(code, at)) {
                    decoded.insert(name);
                }
                None
            }
            Kind::Open => {
                runs_decoded(code, at, &decoded).then_some("encoded text that is run as code")
            }
            _ => None,
        };
        Some((at, what?))
    })?;
    Some(Match { pattern: Pattern::Obfuscation, what, place: code.place(at) })
}

fn is_generated(name: &str) -> bool {
    name.strip_prefix("_0x")
        .is_some_and(|rest| rest.len() >= 4 && rest.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn hides_data(text: &str) -> bool {
    let is_carrier = |c| matches!(c, '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e01ef}' | '\u{200b}'..='\u{200d}' | '\u{3164}' | '\u{ffa0}');
    // A table of such characters lists each once, in order.
    let is_table = |run: &str| run.chars().is_sorted();
    text.split(|c| !is_carrier(c)).any(|run| run.chars().count() >= HIDDEN_RUN && !is_table(run))
}

/// Letters need no escapes, so a string of nothing else hides a word.
fn is_needlessly_escaped(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("\\x").filter(|_| text.len() >= 40) else { return false };
    let bytes: Option<Vec<u8>> =
        rest.split("\\x").map(|pair| u8::from_str_radix(pair, 16).ok()).collect();
    bytes.is_some_and(|bytes| {
        let letters = bytes.iter().filter(|byte| byte.is_ascii_lowercase()).count();
        bytes.iter().all(|byte| (b' '..=b'~').contains(byte))
            && letters * 2 > bytes.len()
            && !bytes.is_sorted()
    })
}

/// Whether a call that decodes something opens at `open`.
fn decodes(code: &Code, open: usize) -> bool {
    code.call(open).is_some_and(|call| match call.name {
        "atob" | "b64decode" | "b85decode" | "b32decode" | "a85decode" | "unhexlify"
        | "fromhex" | "decompress" | "inflateSync" | "gunzipSync" | "fromCharCode" => true,
        "loads" => call.receiver == "marshal",
        "decode" => call.receiver == "codecs",
        "from" => matches!(code.string(code.partner(open) - 1), Some("base64" | "hex")),
        _ => false,
    })
}

fn decodes_literal(code: &Code, open: usize) -> bool {
    code.sign(open) == b'('
        && code.string(open + 1).is_some_and(|text| text.len() >= 16)
        && decodes(code, open)
}

fn runs_decoded(code: &Code, open: usize, decoded: &BTreeSet<&str>) -> bool {
    let runs = code.call(open).is_some_and(|call| match call.name {
        "eval" | "Function" | "exec" => !call.is_method,
        "execSync" | "system" | "runInThisContext" | "runInNewContext" => true,
        _ => false,
    });
    runs && (decoded.contains(code.name(open + 1))
        || (open + 1..code.partner(open).min(open + 14)).any(|at| decodes(code, at)))
}
