//! Making any text safe to look at.

use std::fmt::Write;

/// Whether a character controls a terminal, reorders text or cannot be seen.
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}'
            | '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}'
            | '\u{FFA0}' | '\u{FFF0}'..='\u{FFFB}' | '\u{FFFE}' | '\u{FFFF}'
            | '\u{1BCA0}'..='\u{1BCA3}' | '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

/// The text on one line, with each hidden character spelt out.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            _ if !is_hidden(character) => shown.push(character),
            '\0'..='\u{7F}' => _ = write!(shown, "\\x{:02x}", u32::from(character)),
            _ => _ = write!(shown, "\\u{{{:x}}}", u32::from(character)),
        }
    }
    shown
}

/// At most `limit` characters.
pub fn clip(text: &str, limit: usize) -> String {
    around(text, 0, limit)
}

/// At most `limit` characters, among them those at the byte offset `focus`.
pub fn around(text: &str, focus: usize, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.into();
    }
    let focus = text.char_indices().take_while(|(offset, _)| *offset < focus).count();
    let start = if focus < limit / 2 { 0 } else { (focus - limit / 3).min(length - limit) };
    let mut kept: Vec<char> = text.chars().skip(start).take(limit).collect();
    if let Some(first) = kept.first_mut().filter(|_| start > 0) {
        *first = '…';
    }
    if let Some(last) = kept.last_mut().filter(|_| start + limit < length) {
        *last = '…';
    }
    kept.into_iter().collect()
}

/// Such as `1 tool` or `2 tools`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A score or a penalty, with one decimal. Formatting a float would add much code.
pub fn tenths(value: f64) -> String {
    let tenths = (value.abs() * 10.0).round() as u64;
    format!("{}.{}", tenths / 10, tenths % 10)
}

/// The first `limit` names, and how many more there are.
pub fn listed(names: &[impl AsRef<str>], limit: usize) -> String {
    let shown: Vec<_> = names.iter().take(limit).map(|name| clip(name.as_ref(), 120)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Cuts a sentence into prose and `quoted code`; the flag is true for code.
pub fn spans(mut text: &str) -> Vec<(&str, bool)> {
    let mut spans = Vec::new();
    if !text.contains("``") {
        while let Some((before, rest)) = text.split_once('`')
            && let Some((code, after)) = rest.split_once('`')
        {
            spans.extend([(before, false), (code, true)]);
            text = after;
        }
    }
    spans.push((text, false));
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelt_out() {
        assert_eq!(visible("é\x1b[2J\n\u{9b}\u{202e}"), r"é\x1b[2J\n\u{9b}\u{202e}");
    }

    #[test]
    fn a_cut_keeps_its_focus() {
        let text = format!("{}KEY{}", "é".repeat(100), "x".repeat(100));
        assert_eq!(around(&text, 200, 12), "…éééKEYxxxx…");
        assert_eq!(around(&text, text.len(), 4), "…xxx");
        assert_eq!(clip(&text, 3), "éé…");
    }
}
