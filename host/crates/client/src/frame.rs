//! Turns a server's bytes into JSON, at a bounded cost.

use std::{borrow::Cow, ops::Range};

use serde_json::Value;

use crate::limits;

// Roughly what serde_json allocates for a map or list, and for each entry in one.
const CONTAINER_WEIGHT: usize = 300;
const ENTRY_WEIGHT: usize = 110;

pub struct Frame {
    pub value: Value,
    pub weight: usize,
    /// Parts that were nested too deeply have been replaced by a note.
    pub pruned: bool,
}

#[derive(Debug, PartialEq)]
pub enum FrameError {
    NotJson,
    TooHeavy,
}

/// Also takes what real servers write and strict JSON forbids: invalid UTF-8, half a surrogate pair
/// from a cut JavaScript string, and Python's `NaN` and `Infinity`.
pub fn parse(bytes: &[u8]) -> Result<Frame, FrameError> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim();
    if !text.starts_with(['{', '[']) {
        return Err(FrameError::NotJson);
    }
    let mut scan = Scan { text, at: 0, repaired: String::new(), copied: 0 };
    let (weight, pruned) = scan.run()?;
    let value = serde_json::from_str(&scan.finish()).map_err(|_| FrameError::NotJson)?;
    Ok(Frame { value, weight, pruned })
}

/// The same estimate for a tree that is already parsed.
pub fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => {
            CONTAINER_WEIGHT + items.iter().map(|item| ENTRY_WEIGHT + weight(item)).sum::<usize>()
        }
        Value::Object(map) => {
            let entries = map.iter().map(|(key, item)| ENTRY_WEIGHT + key.len() + weight(item));
            CONTAINER_WEIGHT + entries.sum::<usize>()
        }
        _ => 0,
    }
}

/// One pass over the text, which copies it only if something needs repair.
struct Scan<'a> {
    text: &'a str,
    at: usize,
    repaired: String,
    copied: usize,
}

impl<'a> Scan<'a> {
    fn run(&mut self) -> Result<(usize, bool), FrameError> {
        let (mut weight, mut pruned) = (self.text.len(), false);
        let (mut depth, mut too_deep_from) = (0usize, 0);
        while let Some(&byte) = self.text.as_bytes().get(self.at) {
            let (start, kept) = (self.at, depth <= limits::DEPTH);
            self.at += 1;
            match byte {
                b'"' => self.string(kept),
                b'{' | b'[' => {
                    depth += 1;
                    if kept {
                        weight += CONTAINER_WEIGHT + ENTRY_WEIGHT;
                        too_deep_from = start;
                    }
                }
                b'}' | b']' => {
                    if depth == limits::DEPTH + 1 {
                        self.replace(too_deep_from..self.at, "\"[nested too deeply]\"");
                        pruned = true;
                    }
                    depth = depth.saturating_sub(1);
                }
                b',' if kept => weight += ENTRY_WEIGHT,
                b'N' | b'I' | b'-' if kept => self.non_number(start),
                _ => {}
            }
            if weight > limits::FRAME_WEIGHT {
                return Err(FrameError::TooHeavy);
            }
        }
        Ok((weight, pruned))
    }

    fn non_number(&mut self, start: usize) {
        let words = ["NaN", "Infinity", "-Infinity"];
        if let Some(word) = words.iter().find(|word| self.text[start..].starts_with(**word)) {
            self.at = start + word.len();
            self.replace(start..self.at, "null");
        }
    }

    /// Moves past the string whose opening quote was just read.
    fn string(&mut self, repair: bool) {
        let bytes = self.text.as_bytes();
        while let Some(offset) = bytes.get(self.at..).and_then(|r| memchr::memchr2(b'"', b'\\', r))
        {
            let start = self.at + offset;
            if bytes[start] == b'"' {
                self.at = start + 1;
                return;
            }
            self.at = start + 2;
            match (self.escape(start), self.escape(start + 6)) {
                (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => self.at = start + 12,
                (Some(0xd800..=0xdfff), _) if repair => {
                    self.at = start + 6;
                    self.replace(start..self.at, "\u{fffd}");
                }
                _ => {}
            }
        }
        self.at = bytes.len();
    }

    fn escape(&self, at: usize) -> Option<u16> {
        u16::from_str_radix(self.text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
    }

    fn replace(&mut self, range: Range<usize>, with: &str) {
        self.repaired.push_str(&self.text[self.copied..range.start]);
        self.repaired.push_str(with);
        self.copied = range.end;
    }

    fn finish(self) -> Cow<'a, str> {
        match self.copied {
            0 => Cow::Borrowed(self.text),
            copied => Cow::Owned(self.repaired + &self.text[copied..]),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn repairs_what_real_servers_write() {
        let frame =
            parse(br#"{"a":"x\ud83d","b":"\ud83d\ude00\\ud800","c":[NaN,-Infinity,-1],"d":"NaN"}"#);
        let expected =
            json!({"a": "x\u{fffd}", "b": "😀\\ud800", "c": [null, null, -1], "d": "NaN"});
        assert_eq!(frame.unwrap().value, expected);
        assert_eq!(parse(b"[\"\xff\"]").unwrap().value, json!(["\u{fffd}"]));
    }

    #[test]
    fn prunes_deep_nesting_and_keeps_the_rest() {
        let deep =
            format!(r#"{{"deep":{}"\ud800]"{},"id":7}}"#, "[".repeat(50_000), "]".repeat(50_000));
        let frame = parse(deep.as_bytes()).unwrap();
        assert!(frame.pruned);
        assert_eq!(frame.value["id"], 7);
        let at_limit = "[".repeat(limits::DEPTH) + &"]".repeat(limits::DEPTH);
        assert!(!parse(at_limit.as_bytes()).unwrap().pruned);
    }

    #[test]
    fn refuses_short_text_that_stands_for_a_huge_tree() {
        let wide = format!("[{}0]", "[],".repeat(1_000_000));
        assert_eq!(parse(wide.as_bytes()).err(), Some(FrameError::TooHeavy));
    }

    #[test]
    fn broken_text_is_not_json() {
        for text in ["", "hello", "{\"a\":\"\\", "[\"\\é", "]]", "[\"\\ud8é\"]", &"[".repeat(9_999)]
        {
            assert_eq!(parse(text.as_bytes()).err(), Some(FrameError::NotJson), "{text}");
        }
    }
}
