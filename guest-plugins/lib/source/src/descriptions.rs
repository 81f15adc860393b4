//! The strings that a server would hand to a model, for when it cannot be asked.

use crate::{
    Place,
    code::{Code, REACH, Span, mentions},
    lexer::Kind,
};

const MIN_LENGTH: usize = 20;
/// How many tokens may lie between a tool's name and its description.
const NAME_REACH: usize = 12;
const MAX_TOKENS: usize = 2_000;

#[derive(Debug)]
pub struct Description {
    /// The name that stands just before it, if any.
    pub tool: Option<String>,
    /// With its escapes undone.
    pub text: String,
    /// Whether it has more pieces than were read.
    pub is_cut: bool,
    pub place: Place,
}

pub fn find(code: &Code) -> Vec<Description> {
    let mut found = Vec::new();
    let mut named = None;
    for at in 0..code.len() {
        let is_string = |at| code.kind(at) == Kind::Text || code.sign(at) == b'`';
        let (start, tool) = if code.sign(at) == b'@' && code.python {
            let Some(docstring) = docstring(code, at) else { continue };
            docstring
        } else if is_string(at) || code.sign(at) == b'(' && is_string(at + 1) {
            let label = code.label(at);
            if label == "name" {
                named = code.string(at).map(|name| (at, name));
            }
            let near = named.filter(|(seen, _)| at - seen <= NAME_REACH).map(|(_, name)| name);
            match code.call(at).map(|call| call.name) {
                Some("describe") if code.sign(at.wrapping_sub(2)) == b'.' => (at + 1, None),
                Some("tool" | "prompt" | "registerTool" | "registerPrompt") => {
                    named = code.string(at + 1).map(|name| (at, name));
                    if !is_string(at + 3) {
                        continue;
                    }
                    (at + 3, code.string(at + 1))
                }
                _ if mentions(label, &["description", "instructions", "__doc__"]) => (at, near),
                _ => continue,
            }
        } else {
            continue;
        };
        let (text, is_cut) = joined(code, code.expression(start));
        if text.len() >= MIN_LENGTH || is_cut {
            found.push(Description {
                tool: tool.map(str::to_owned),
                text,
                is_cut,
                place: code.place(start),
            });
        }
    }
    found
}

/// The docstring and name of the function that the decorator at `at` registers.
fn docstring<'a>(code: &Code<'a>, at: usize) -> Option<(usize, Option<&'a str>)> {
    let def = code.level(at).take(30).find(|at| code.name(*at) == "def")?;
    code.level(at)
        .take(6)
        .find(|at| *at < def && matches!(code.name(*at), "tool" | "prompt" | "resource"))?;
    let body = code.level(def + 1).find(|at| code.token(*at).starts_line)?;
    code.string(body).map(|_| (body, Some(code.name(def + 1))))
}

/// The strings in `span`, and whether it goes on past them.
fn joined(code: &Code, span: Span) -> (String, bool) {
    let (mut text, mut tokens) = (String::new(), 0);
    // A schema may hang on a key of the same name, and its strings are found by themselves.
    for at in span.clone().take(MAX_TOKENS).take_while(|at| code.sign(*at) != b'{') {
        tokens += 1;
        if let Some(part) = code.string(at) {
            unescape(part, &mut text);
        }
    }
    let is_cut = tokens == MAX_TOKENS
        || tokens == span.len()
            && code.level(span.start).take_while(|at| *at < span.end).count() == REACH;
    (text, is_cut)
}

fn unescape(mut rest: &str, text: &mut String) {
    let mut high = 0;
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let mut letters = after.chars();
        let (letter, tail) = (letters.next().unwrap_or('\\'), letters.as_str());
        let digits = match letter {
            'u' if tail.starts_with('{') => {
                tail.bytes().take(9).position(|byte| byte == b'}').map_or(0, |end| end + 1)
            }
            'u' => 4,
            'U' => 8,
            'x' => 2,
            '0' => 2,
            _ => 0,
        };
        let radix = if letter == '0' { 8 } else { 16 };
        let number = tail
            .get(..digits)
            .and_then(|digits| u32::from_str_radix(digits.trim_matches(['{', '}']), radix).ok());
        rest = if number.is_some() { &tail[digits..] } else { tail };
        match (number, letter) {
            (Some(unit @ 0xd800..=0xdbff), _) => high = unit - 0xd800,
            (Some(unit @ 0xdc00..=0xdfff), _) => {
                text.extend(char::from_u32(0x10000 + (high << 10) + unit - 0xdc00))
            }
            (Some(number), _) => text.extend(char::from_u32(number)),
            (None, 'n') => text.push('\n'),
            (None, 't' | 'r') => text.push(' '),
            (None, '\n') => {}
            (None, other) => text.push(other),
        }
    }
    text.push_str(rest);
}
