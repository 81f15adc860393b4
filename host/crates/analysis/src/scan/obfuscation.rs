//! Code that was made hard to read on purpose. Minifying is not that.

use std::collections::BTreeSet;

use mcp_assay_types::payload::{SourceMatch, SourcePattern};

use crate::{files::File, syntax::Node};

const GENERATED_NAMES: usize = 20;
const HIDDEN_RUN: usize = 16;

pub fn find(file: &File, root: &Node) -> Option<SourceMatch> {
    let (text, is_ascii) = (&file.text, file.text.is_ascii());
    let (mut found, mut generated, mut decoded) = (None, 0, BTreeSet::new());
    let offset_of = |name: &str| text.find(name).unwrap_or(0) as u32;
    root.walk(&mut |node, label| {
        // Minifiers use a short name for many things.
        if label.len() > 2 && decodes(node, true) {
            decoded.insert(label);
        }
        let sign = match node {
            _ if found.is_some() => return,
            Node::Name(name) | Node::Member(_, name) if is_generated(name) => {
                generated += 1;
                (generated == GENERATED_NAMES)
                    .then(|| ("names that an obfuscator made", offset_of(name)))
            }
            Node::Name(name) | Node::Text(name, _) if !is_ascii && hides_data(name) => Some((
                "data in invisible characters",
                node.text().map_or_else(|| offset_of(name), |it| it.1),
            )),
            Node::Text(value, offset) => is_needlessly_escaped(value, text, *offset as usize)
                .then_some(("plain text written as escapes", *offset)),
            Node::Call(call) => runs_decoded(node, &decoded)
                .then_some(("encoded text that is run as code", call.offset)),
            _ => None,
        };
        found = sign;
    });
    let (what, offset) = found?;
    let place = file.place(offset);
    Some(SourceMatch { pattern: SourcePattern::Obfuscation, what: what.into(), place })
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
fn is_needlessly_escaped(value: &str, source: &str, offset: usize) -> bool {
    let written = source.as_bytes().get(offset..).unwrap_or_default();
    // A prefix and quotes come first.
    let Some(start) = written.iter().take(5).position(|byte| *byte == b'\\') else { return false };
    let escapes = written[start..].chunks(4).take_while(|it| it.starts_with(b"\\x"));
    value.len() >= 10
        && escapes.take(value.len()).count() == value.len()
        && value.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && value.bytes().filter(u8::is_ascii_lowercase).count() * 2 > value.len()
        && !value.bytes().is_sorted()
}

/// Whether the value of `node` is decoded from something, which may have to be a long literal.
fn decodes(node: &Node, of_literal: bool) -> bool {
    let Node::Call(call) = node else { return false };
    let text = |argument: Option<&Node>| argument.and_then(Node::text).map(|(it, _)| it.to_owned());
    let is_decoder = match (node.receiver().last_name(), node.last_name()) {
        (_, "atob" | "b64decode" | "b85decode" | "b32decode" | "a85decode" | "unhexlify")
        | (_, "fromhex" | "decompress" | "inflateSync" | "gunzipSync" | "fromCharCode")
        | ("marshal", "loads")
        | ("codecs", "decode") => true,
        (_, "from") => matches!(text(call.arguments.last()).as_deref(), Some("base64" | "hex")),
        _ => false,
    };
    let first = call.arguments.first();
    is_decoder && (!of_literal || first.and_then(Node::text).is_some_and(|it| it.0.len() >= 16))
        || (is_decoder || node.last_name() == "compile")
            && first.is_some_and(|it| decodes(it, of_literal))
        || matches!(node.last_name(), "decode" | "toString") && decodes(node.receiver(), of_literal)
}

fn runs_decoded(node: &Node, decoded: &BTreeSet<&str>) -> bool {
    let Node::Call(call) = node else { return false };
    let runs = match node.last_name() {
        "eval" | "Function" | "exec" => matches!(call.callee, Node::Name(_)),
        "execSync" | "system" | "runInThisContext" | "runInNewContext" => true,
        _ => false,
    };
    runs && call.arguments.first().is_some_and(|code| match code {
        Node::Name(name) => decoded.contains(&**name),
        other => decodes(other, false),
    })
}
