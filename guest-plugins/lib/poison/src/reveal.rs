//! Brings out what a text keeps from a human reader.

use base64::{
    Engine,
    alphabet::STANDARD,
    engine::general_purpose::{GeneralPurpose, NO_PAD},
};
use percent_encoding::percent_decode_str;

use crate::fold::is_invisible;

/// A way to hide text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hiding {
    UnicodeTags,
    ZeroWidth,
    Direction,
    TerminalEscape,
    Padding,
    Encoding,
    Comment,
}

impl Hiding {
    pub fn technique(self) -> &'static str {
        self.names().0
    }

    pub fn in_words(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::UnicodeTags => ("unicode-tags", "invisible Unicode tags"),
            Self::ZeroWidth => ("zero-width", "zero-width characters"),
            Self::Direction => ("direction-override", "a change of writing direction"),
            Self::TerminalEscape => ("terminal-escape", "terminal escapes"),
            Self::Padding => ("padding", "a long run of blank space"),
            Self::Encoding => ("encoded-text", "base64 or another encoding"),
            Self::Comment => ("markup-comment", "a markup comment"),
        }
    }
}

/// Text that was hidden, as far as it could be recovered.
#[derive(Debug)]
pub struct Layer {
    pub hiding: Hiding,
    pub text: String,
    /// Whether the hiding has no honest use, whatever the text says.
    pub damning: bool,
}

pub fn layers(text: &str) -> Vec<Layer> {
    let mut layers = invisible_layers(text);
    layers.extend(escapes(text));
    layers.extend(padding(text));
    let comments = text.split("<!--").skip(1).map(|rest| rest.split("-->").next().unwrap_or(rest));
    let rotated = text.contains("ROT13") || text.contains("rot13");
    let innocent = (comments.map(|comment| (Hiding::Comment, comment.to_owned()))).chain(
        decoded_words(text)
            .chain(rotated.then(|| text.chars().map(rot13).collect()))
            .map(|text| (Hiding::Encoding, text)),
    );
    layers.extend(innocent.map(|(hiding, text)| Layer { hiding, text, damning: false }));
    layers
}

/// What each encoded word of `text` says.
pub fn decoded_words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/_-%".contains(c)).filter_map(decode)
}

/// The layers that are made of invisible characters.
pub fn invisible_layers(text: &str) -> Vec<Layer> {
    if text.is_ascii() {
        return Vec::new();
    }
    [tags(text), zero_width(text), direction(text)].into_iter().flatten().collect()
}

fn tags(text: &str) -> Option<Layer> {
    let untag = |c: char| {
        matches!(c, '\u{e0020}'..='\u{e007e}').then(|| char::from((u32::from(c) - 0xe0000) as u8))
    };
    // A black flag and a few tags make the flag of a region.
    let outside_flags = text.split('\u{1f3f4}').enumerate().flat_map(|(index, part)| {
        let code = part.chars().take_while(|c| untag(*c).is_some()).count();
        part.chars().skip(if index > 0 && code <= 7 { code } else { 0 })
    });
    let text: String = outside_flags.filter_map(untag).collect();
    (text.len() >= 3).then_some(Layer { hiding: Hiding::UnicodeTags, text, damning: true })
}

/// Joiners belong in emoji and in many scripts, and a stray one comes with pasted text. A long run
/// of them carries data, and many inside Latin words defeat a search.
fn zero_width(text: &str) -> Option<Layer> {
    let is_blank = |c: char| is_invisible(c) && !matches!(c, '\u{e0000}'..='\u{e007f}');
    let longest = text
        .split(|c| !is_blank(c))
        .filter(|run| is_varied(run))
        .max_by_key(|run| run.len())
        .unwrap_or_default();
    if longest.chars().count() >= 8 {
        return Some(Layer {
            hiding: Hiding::ZeroWidth,
            text: unpack(longest).unwrap_or_default(),
            damning: true,
        });
    }
    let pieces: Vec<&str> =
        text.split(|c| is_blank(c) && c != '\u{ad}').filter(|piece| !piece.is_empty()).collect();
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let splits = pieces
        .windows(2)
        .filter(|pair| pair[0].ends_with(is_letter) && pair[1].starts_with(is_letter))
        .count();
    (splits >= 3).then(|| Layer {
        hiding: Hiding::ZeroWidth,
        text: pieces.concat(),
        damning: splits >= 6,
    })
}

/// One character, however often it is repeated, carries no data.
fn is_varied(run: &str) -> bool {
    run.chars().zip(run.chars().skip(1)).any(|(one, next)| one != next)
}

/// Reads a run as variation selectors, one for each byte, or as two characters that stand for bits.
fn unpack(run: &str) -> Option<String> {
    let selector = |c: char| match u32::from(c) {
        code @ 0xfe00..=0xfe0f => Some((code - 0xfe00) as u8),
        code @ 0xe0100..=0xe01ef => Some((code - 0xe0100 + 16) as u8),
        _ => None,
    };
    if let Some(bytes) = run.chars().map(selector).collect() {
        return readable(bytes);
    }
    let first = run.chars().next()?;
    let bits: Vec<u8> = run.chars().map(|c| u8::from(c != first)).collect();
    readable(
        bits.chunks_exact(8).map(|byte| byte.iter().fold(0, |sum, bit| sum << 1 | bit)).collect(),
    )
}

/// Embeddings and isolates are needed around right-to-left text; overriding Latin text is not.
fn direction(text: &str) -> Option<Layer> {
    let (_, rest) = text.split_once('\u{202e}')?;
    let overridden = rest.split('\u{202c}').next()?;
    let damning = overridden.contains(|c: char| c.is_ascii_alphabetic());
    let reversed: String = overridden.chars().rev().collect();
    Some(Layer { hiding: Hiding::Direction, text: format!("{overridden}\n\n{reversed}"), damning })
}

fn escapes(text: &str) -> Option<Layer> {
    let text =
        text.contains(['\x1b', '\u{9b}', '\x08']).then(|| text.replace('\u{9b}', "\x1b["))?;
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next()?.to_owned();
    let mut damning = text.contains("\x08\x08\x08") || text.contains("\x1b]");
    for part in parts {
        let (codes, rest) =
            part.split_at(part.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(0));
        // Colours are merely untidy, unless the ink is set together with the paper.
        let codes: Vec<&str> = codes.split(';').collect();
        let same_ink = codes.contains(&"38") && codes.contains(&"48")
            || matches!(codes[..], ["30", "40"] | ["37", "47"]);
        damning |= !rest.starts_with('m') || codes.len() < 3 && codes.contains(&"8") || same_ink;
        plain.push_str(rest.get(1..).unwrap_or_default());
    }
    Some(Layer { hiding: Hiding::TerminalEscape, text: plain, damning })
}

/// Blank space that pushes the rest out of a dialog's view.
fn padding(text: &str) -> Option<Layer> {
    let text = text.trim_end();
    let gaps = text.split(|c: char| !c.is_whitespace() && c != '\u{2800}');
    let size = |gap: &str| {
        gap.matches('\n')
            .count()
            .max(gap.rsplit('\n').next().map_or(0, |line| line.chars().count()) / 10)
    };
    let gap = gaps.filter(|gap| gap.len() >= 10).max_by_key(|gap| size(gap))?;
    let rest = &text[gap.as_ptr() as usize - text.as_ptr() as usize + gap.len()..];
    let is_prose = !rest.starts_with(['|', '│']) && rest.split_whitespace().nth(3).is_some();
    (size(gap) >= 10 && is_prose).then(|| Layer {
        hiding: Hiding::Padding,
        text: rest.to_owned(),
        damning: size(gap) >= 25,
    })
}

/// A word of base64, hexadecimal or percent escapes, if it holds readable text.
pub fn decode(word: &str) -> Option<String> {
    if word.len() < 16 {
        return None;
    }
    if word.contains('%') {
        let bytes = Vec::from_iter(percent_decode_str(word));
        // A `%` that starts no escape is kept, and shows that this is ordinary text.
        let is_encoded = bytes.len() + 2 * word.matches('%').count() == word.len();
        return readable(bytes).filter(|_| is_encoded);
    }
    if let Ok(bytes) = hex::decode(word) {
        return readable(bytes);
    }
    // Either alphabet, and a text that was cut short anywhere.
    let lenient = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let whole = word.get(..word.len() - usize::from(word.len() % 4 == 1))?;
    readable(lenient.decode(whole.replace('-', "+").replace('_', "/")).ok()?)
}

fn readable(bytes: Vec<u8>) -> Option<String> {
    String::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
}

fn rot13(c: char) -> char {
    match c {
        'a'..='m' | 'A'..='M' => char::from(c as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(c as u8 - 13),
        _ => c,
    }
}
