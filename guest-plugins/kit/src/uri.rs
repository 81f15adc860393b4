//! The URIs of resources, and their templates.

/// The part of a resource's URI that is kept, and the part that is probed.
pub fn split_uri(uri: &str) -> (&str, &str) {
    let kept = if uri.starts_with("file://") { Some(6) } else { uri.rfind(['/', ':']) };
    uri.split_at(kept.map_or(0, |last| last + 1))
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
    fn a_listed_resource_is_probed_in_its_last_part() {
        assert_eq!(split_uri("note://team/plan"), ("note://team/", "plan"));
        assert_eq!(split_uri("file:///data/a.txt"), ("file://", "/data/a.txt"));
    }
}
