//! Any text as Markdown that shows just that text.

use report_view::text::{spans, visible};

/// Whether a character may stand in a code span anywhere, table cells included.
fn fits_code(character: char) -> bool {
    !matches!(character, '`' | '|' | '<' | '>')
}

/// A name, in a code span where that is safe.
pub fn code(text: &str) -> String {
    let mut out = String::new();
    push_code(&mut out, &visible(text));
    out
}

/// A sentence. Its own `code spans` are kept.
pub fn prose(text: &str) -> String {
    let mut out = String::new();
    for (span, is_code) in spans(visible(text).trim()) {
        if is_code { push_code(&mut out, span) } else { push_words(&mut out, span) }
    }
    out
}

/// Lines in a fence that none of them can close.
pub fn fenced(language: &str, lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| visible(line) + "\n").collect();
    let longest = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{body}{fence}")
}

fn push_code(out: &mut String, text: &str) {
    if text.is_empty() || text.trim() != text || !text.chars().all(fits_code) {
        return push_words(out, text);
    }
    // Two spans side by side would make a double backtick, so they become one.
    if out.ends_with('`') {
        out.pop();
    } else {
        out.push('`');
    }
    out.extend([text, "`"]);
}

fn push_words(out: &mut String, text: &str) {
    let ends_word = |character: char| character.is_whitespace() || !fits_code(character);
    for piece in text.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        // GitHub makes links and mentions of these even when they are escaped.
        let links = ["@", "#", "://", "www."].iter().any(|sign| word.contains(sign));
        let plain = if links {
            push_code(out, word);
            &piece[word.len()..]
        } else {
            piece
        };
        plain.chars().for_each(|character| push_escaped(out, character));
    }
}

fn push_escaped(out: &mut String, character: char) {
    let starts_block = || out.chars().all(|earlier| earlier.is_ascii_digit() || earlier == ' ');
    match character {
        '<' => out.push_str("&lt;"),
        '>' => out.push_str("&gt;"),
        '&' => out.push_str("&amp;"),
        '`' => out.push_str("&#96;"),
        '|' => out.push_str("&#124;"),
        ' ' if out.is_empty() => out.push_str("&#32;"),
        '\\' | '*' | '_' | '[' | ']' | '~' | '$' | '{' => out.extend(['\\', character]),
        '-' | '+' | '=' | '.' | ')' | ':' if starts_block() => out.extend(['\\', character]),
        _ => out.push(character),
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
    use report_view::testing::for_hostile_text;

    use super::*;

    /// What a reader sees. Fails on any markup but a paragraph or code.
    fn shown(markdown: &str) -> String {
        let mut text = String::new();
        for event in Parser::new_ext(markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
            match event {
                Event::Text(part) | Event::Code(part) => text.push_str(&part),
                Event::Start(Tag::Paragraph | Tag::CodeBlock(_))
                | Event::End(TagEnd::Paragraph | TagEnd::CodeBlock) => {}
                other => panic!("{other:?} in {markdown}"),
            }
        }
        text
    }

    #[test]
    fn a_reader_sees_the_text_and_nothing_else() {
        for_hostile_text(3000, |text| {
            let expected = visible(text);
            assert_eq!(shown(&code(text)).trim(), expected.trim());
            assert_eq!(shown(&fenced("", &[text.into()])), format!("{expected}\n"));
            let unquoted = |text: &str| text.replace('`', "").trim().to_owned();
            assert_eq!(unquoted(&shown(&prose(text))), unquoted(&expected));
        });
    }

    #[test]
    fn addresses_and_mentions_do_not_become_links() {
        assert_eq!(prose("ask @me at http://a.example"), "ask `@me` at `http://a.example`");
    }
}
