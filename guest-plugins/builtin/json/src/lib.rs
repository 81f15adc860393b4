//! The JSON reporter. It indents the report without parsing it, so nothing is lost or reordered.

use std::fmt::Write;

use mcp_assay_plugin::{Reporter, Value, export};
use report_view::text::is_hidden;

struct Json;

export!(Json: Reporter);

impl Reporter for Json {
    fn render(_format: &str, report: &str, _options: &Value) -> Result<Vec<u8>, String> {
        Ok(indent(report).into_bytes())
    }
}

fn indent(json: &str) -> String {
    let mut out = String::with_capacity(json.len() * 2);
    // For each open bracket, whether its items get a line each. A list of numbers does not.
    let mut open: Vec<bool> = Vec::new();
    let new_line = |out: &mut String, depth: usize| {
        out.push('\n');
        (0..depth).for_each(|_| out.push_str("  "));
    };
    let mut rest = json.chars();
    while let Some(character) = rest.next() {
        match character {
            '"' => copy_string(&mut rest, &mut out),
            '{' | '[' => {
                let next = rest.as_str().trim_start().bytes().next();
                let tall = !matches!(next, Some(b'}' | b']' | b'0'..=b'9'));
                open.push(tall);
                out.push(character);
                if tall {
                    new_line(&mut out, open.len());
                }
            }
            '}' | ']' => {
                if open.pop() == Some(true) {
                    new_line(&mut out, open.len());
                }
                out.push(character);
            }
            ',' if open.last() == Some(&true) => {
                out.push(',');
                new_line(&mut out, open.len());
            }
            ',' | ':' => out.extend([character, ' ']),
            ' ' | '\n' | '\r' | '\t' => {}
            _ => out.push(character),
        }
    }
    out.push('\n');
    out
}

/// JSON allows some characters raw that a terminal would act on, so these are escaped too.
fn copy_string(rest: &mut std::str::Chars, out: &mut String) {
    out.push('"');
    loop {
        let text = rest.as_str();
        let special = |byte| matches!(byte, b'"' | b'\\' | 0x7F..);
        let (plain, tail) = text.split_at(text.bytes().position(special).unwrap_or(text.len()));
        out.push_str(plain);
        *rest = tail.chars();
        match rest.next() {
            None | Some('"') => return out.push('"'),
            Some('\\') => out.extend(std::iter::once('\\').chain(rest.next())),
            Some(hidden) if is_hidden(hidden) => {
                for unit in hidden.encode_utf16(&mut [0; 2]) {
                    _ = write!(out, "\\u{unit:04x}");
                }
            }
            Some(other) => out.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::parse;
    use report_view::testing::{for_hostile_text, report_holding};

    use super::*;

    #[test]
    fn objects_are_tall_and_lists_of_numbers_are_not() {
        let indented = indent(r#"{"a":[1,2],"b":{},"c":["x"]}"#);
        assert_eq!(indented, "{\n  \"a\": [1, 2],\n  \"b\": {},\n  \"c\": [\n    \"x\"\n  ]\n}\n");
    }

    #[test]
    fn the_value_is_kept_and_no_hidden_character_is_left_raw() {
        for_hostile_text(100, |text| {
            let report = report_holding(text);
            let indented = indent(&report);
            assert_eq!(parse(&indented), parse(&report));
            assert!(indented.chars().all(|character| character == '\n' || !is_hidden(character)));
        });
    }
}
