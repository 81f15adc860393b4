//! The form in which a server's text is stored and compared.

use serde_json::Value;

/// How much of a text is quoted around a difference.
const QUOTED: usize = 120;
const LEAD: usize = 30;

/// Holds the folders that depend on the machine, each with what stands for it.
#[derive(Clone, Copy)]
pub struct Normaliser<'a>(pub &'a [(String, String)]);

impl Normaliser<'_> {
    /// Spells out what a reviewer could not see, and drops the spaces that an editor would.
    pub fn text(self, text: &str) -> String {
        let text = self
            .0
            .iter()
            .fold(text.to_owned(), |text, (folder, name)| abbreviate(&text, folder, name));
        let lines = text.lines().map(|line| {
            line.trim_end_matches([' ', '\t']).chars().map(visible).collect::<String>()
        });
        Vec::from_iter(lines).join("\n").trim_matches([' ', '\n']).into()
    }

    pub fn value(self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            // Keys are not trimmed, so that no two become one.
            Value::Object(fields) => (fields.iter())
                .map(|(key, field)| {
                    (key.chars().map(visible).collect::<String>(), self.value(field))
                })
                .collect(),
            Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
                Some(float) if float.fract() == 0.0 && float.abs() < 1e15 => (float as i64).into(),
                _ => value.clone(),
            },
            _ => value.clone(),
        }
    }
}

/// Replaces `folder` where it is a whole path, or the start of one.
fn abbreviate(text: &str, folder: &str, name: &str) -> String {
    let is_name = |it: char| it.is_alphanumeric() || "-_".contains(it);
    let mut short = text.to_owned();
    for (at, _) in text.rmatch_indices(folder).filter(|_| !folder.is_empty()) {
        let end = at + folder.len();
        if !text[end..].starts_with(is_name) && !text[..at].ends_with(is_name) {
            short.replace_range(at..end, name);
        }
    }
    short
}

fn visible(character: char) -> String {
    // Within a string, this escapes what cannot be printed, and keeps combining marks.
    let is_printable =
        character.is_ascii_graphic() || format!("a{character}").escape_debug().count() == 2;
    let is_blank = matches!(character, '\u{34F}' | '\u{115F}' | '\u{1160}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FFA0}' | '\u{E0100}'..='\u{E01EF}');
    if is_printable && !is_blank { character.into() } else { character.escape_default().collect() }
}

/// The part of each text in which the two first differ, on one line.
pub fn around_difference(before: &str, after: &str) -> [String; 2] {
    let shared = before.chars().zip(after.chars()).take_while(|(old, new)| old == new).count();
    let start = if shared < QUOTED / 2 { 0 } else { shared - LEAD };
    [before, after].map(|text| {
        let part: String = text.chars().skip(start).take(QUOTED).collect();
        let dots = |is_cut: bool| if is_cut { "…" } else { "" };
        format!(
            "{}{}{}",
            dots(start > 0),
            part.replace('\n', " "),
            dots(text.chars().count() > start + QUOTED)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_of_this_run_is_abbreviated_and_hidden_text_is_spelt_out() {
        let folders = [("/home/kim".to_owned(), "~".to_owned())];
        let text =
            Normaliser(&folders).text("In /home/kim/a, not /home/kimi.  \r\nहिन्दी \"x\"\u{200b}\n");
        assert_eq!(text, "In ~/a, not /home/kimi.\nहिन्दी \"x\"\\u{200b}");
    }
}
