//! The URIs of resources, and their templates.

use std::ops::Range;

const MAX_PARTS: usize = 4;

/// A resource's URI up to its last part, and that part.
pub fn split_uri(uri: &str) -> (&str, &str) {
    let kept = if uri.starts_with("file://") { Some(6) } else { uri.rfind(['/', ':']) };
    uri.split_at(kept.map_or(0, |last| last + 1))
}

/// The host and the folders in the start of a URI, each with its name as an input.
pub fn parts_of(start: &str) -> Vec<(String, Range<usize>)> {
    let mut at = start.find(':').map_or(start.len(), |colon| colon + 1);
    let mut spans = Vec::new();
    for part in start[at..].split(['/', ':']) {
        spans.extend((!part.is_empty()).then_some(at..at + part.len()));
        at += part.len() + 1;
    }
    (1..=MAX_PARTS).map(|number| format!("uri_part_{number}")).zip(spans).collect()
}

/// The start of a URI with the parts that `value` gives in place of its own.
pub fn with_parts(start: &str, value: &dyn Fn(&str) -> Option<String>) -> String {
    let mut changed = start.to_string();
    for (name, span) in parts_of(start).into_iter().rev() {
        if let Some(value) = value(&name) {
            changed.replace_range(span, &value);
        }
    }
    changed
}

/// The expressions of a URI template, each with the text before it; then the text after the last.
fn expressions(template: &str) -> (Vec<(&str, &str)>, &str) {
    let (mut found, mut rest) = (Vec::new(), template);
    while let Some((before, open)) = rest.split_once('{')
        && let Some((expression, after)) = open.split_once('}')
    {
        found.push((before, expression));
        rest = after;
    }
    (found, rest)
}

fn variables(expression: &str) -> impl Iterator<Item = &str> {
    let names = expression.trim_start_matches(['+', '#', '.', '/', ';', '?', '&']).split(',');
    names.filter_map(|name| name.split([':', '*']).next())
}

pub fn variables_of(template: &str) -> impl Iterator<Item = &str> {
    expressions(template).0.into_iter().flat_map(|(_, inner)| variables(inner))
}

pub fn expand(template: &str, value: &dyn Fn(&str) -> String) -> String {
    let (found, tail) = expressions(template);
    let mut uri = String::new();
    for (before, expression) in found {
        uri.push_str(before);
        for (index, name) in variables(expression).enumerate() {
            let lead = match (expression.chars().next(), index) {
                (Some('?'), 0) => format!("?{name}="),
                (Some('?' | '&'), _) => format!("&{name}="),
                (Some(';'), _) => format!(";{name}="),
                (Some(mark @ ('/' | '.')), _) | (Some(mark @ '#'), 0) => mark.into(),
                (_, 0) => String::new(),
                _ => ",".into(),
            };
            uri.extend([lead, value(name)]);
        }
    }
    uri + tail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templates_expand_with_every_operator() {
        let uri = expand("doc://{+base}{/id*}/x{.kind}{?a,b:3}", &|name| name.to_uppercase());
        assert_eq!(uri, "doc://BASE/ID/x.KIND?a=A&b=B");
    }

    #[test]
    fn a_listed_resource_is_probed_in_each_part() {
        let second = |name: &str| (name == "uri_part_2").then(|| "X".into());
        assert_eq!(with_parts("note://team/2025/", &second), "note://team/X/");
        assert!(parts_of("file://").is_empty() && parts_of("").is_empty());
        assert_eq!(split_uri("note://team/plan"), ("note://team/", "plan"));
        assert_eq!(split_uri("file:///data/a.txt"), ("file://", "/data/a.txt"));
    }
}
