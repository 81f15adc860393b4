//! Values that take more than a word or a line: lists, long strings and YAML's blocks.
//!
//! Each function gets the text after a label. It gives each line or item by itself, with whether it
//! is in quotes, so that a file keeps its layout.

use std::ops::Range;

type Values = Vec<(Range<usize>, bool)>;

/// The content of the string that opens at `at`, and where it ends. Its quotes may be escaped.
pub fn quoted(text: &str, at: usize) -> Option<(Range<usize>, usize)> {
    let quote = ["\\\"", "\"", "'", "`"].into_iter().find(|it| text[at..].starts_with(it))?;
    let (start, bytes) = (at + quote.len(), text.as_bytes());
    let mut end = start;
    while !bytes.get(end..)?.starts_with(quote.as_bytes()) {
        end += match bytes.get(end)? {
            b'\n' => return None,
            b'\\' if quote == "\"" => 2,
            _ => 1,
        };
    }
    Some((start..end, end + quote.len()))
}

/// Where `part`, a slice of `text`, lies in it.
pub fn place(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    start..start + part.len()
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// `["a", "b"]`, and with `has_bare` also `[a, b]`.
pub fn list(rest: &str, has_bare: bool) -> Option<Values> {
    let mut left = rest.strip_prefix('[')?;
    let mut items = Vec::new();
    loop {
        left = left.trim_start_matches([' ', '\t', '\r', '\n', ',']);
        let at = place(rest, left).start;
        let word = left.split([',', ']', '\r', '\n']).next().unwrap_or_default().trim_end();
        if let Some((item, end)) = quoted(rest, at) {
            items.push((item, true));
            left = &rest[end..];
        } else if has_bare && !word.is_empty() && !word.contains(['{', '[', ' ', '"', '#']) {
            items.push((place(rest, word), false));
            left = &left[word.len()..];
        } else {
            return Some(items).filter(|items| !items.is_empty());
        }
    }
}

/// A string in triple quotes, or with `may_wrap` one in single quotes that goes on past its line.
pub fn long_string(rest: &str, may_wrap: bool) -> Option<Values> {
    let triple = ["\"\"\"", "'''"].into_iter().find(|it| rest.starts_with(it));
    let single = ["\"", "'", "`"].into_iter().find(|it| rest.starts_with(it));
    let quote = triple.or(single.filter(|_| may_wrap && quoted(rest, 0).is_none()))?;
    let content = rest[quote.len()..].split_once(quote)?.0;
    let lines = content.lines().map(str::trim).enumerate();
    let lines = lines.filter(|(index, line)| *index == 0 || !is_labelled(line));
    Some(lines.map(|(_, line)| (place(rest, line), true)).collect())
}

/// What stands on the lines below a label that is indented by `depth`.
pub fn below(rest: &str, separator: &str, depth: usize, has_bare: bool) -> Option<Values> {
    let mut lines = rest.lines();
    let head = lines.next()?.split('#').next()?.trim_end();
    let is_block = head.starts_with(['|', '>'])
        && head[1..].bytes().all(|byte| byte.is_ascii_digit() || b"+-".contains(&byte));
    if !is_block && !head.is_empty() || separator == ">" {
        return None;
    }
    let is_json = separator.starts_with('"');
    let mut values = Vec::new();
    for line in lines.filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')) {
        let item = line.trim().strip_prefix("- ").map(str::trim_start);
        let is_inside = indent(line) > depth || item.is_some() && indent(line) == depth;
        let value = item.unwrap_or(line.trim());
        if !is_inside && !is_json {
            break;
        } else if is_block {
            values.extend((!is_labelled(value)).then(|| (place(rest, value), false)));
            continue;
        }
        let at = place(rest, value).start;
        match quoted(rest, at) {
            Some((content, end)) if !rest[end..].starts_with(':') => values.push((content, true)),
            None if value.starts_with('[') => {
                let items = list(&rest[at..], has_bare).into_iter().flatten();
                values.extend(items.map(|(it, is_quoted)| (at + it.start..at + it.end, is_quoted)));
            }
            None if has_bare && !is_json && !is_labelled(value) && !value.starts_with('{') => {
                values.push((place(rest, value.split(" #").next()?.trim_end()), false));
            }
            _ => break,
        }
        if item.is_none() {
            break;
        }
    }
    Some(values)
}

/// Such a line is judged by its own name.
fn is_labelled(line: &str) -> bool {
    line.ends_with(':')
        || [": ", "\":", " = "].iter().any(|sign| line.contains(sign))
        || line.split_once('=').is_some_and(|(name, value)| {
            value.len() > 1 && !name.contains(|c: char| !c.is_ascii_uppercase() && c != '_')
        })
}
