//! Queries in the requests that a server sends, and where a value stands in one.

use mcp_assay_plugin::{Outgoing, Value};
use percent_encoding::percent_decode_str;

use crate::words::{self, any_is_one_of, holds, is_one_of, says};

/// Words in the name of a field that holds a query.
const FIELDS: &str = "query|queries|q|sql|statement|statements|stmt|soql|csl|kql|cypher|search|\
    filter|jql|cql|where|expr|formula|command|apl|nrql";
const VERBS: &str =
    "select|insert|update|delete|with|show|describe|desc|pragma|explain|call|create|alter|use";

/// A place in a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Splice {
    /// What would end the literal or the quoted name that it is in.
    pub quote: Option<char>,
    /// Whether the query only selects among records, as OData's `$filter` does.
    pub is_filter: bool,
}

/// The first place where `text` is part of a query in SQL, a piped language such as KQL, GraphQL,
/// Cypher or a filter language. A value that is bound or is the whole query has none.
pub fn splice(request: &Outgoing, text: &str) -> Option<Splice> {
    let holds_query = |name: &str| name.is_empty() || any_is_one_of(&words::split(name), FIELDS);
    let fields = fields(request);
    fields.iter().filter(|(name, _)| holds_query(name)).find_map(|(name, query)| {
        let (before, after) = query.split_once(text)?;
        let quote = open_quote(before)?;
        let is_statement = is_sql(before, after) || is_other_language(before, after);
        let operator = before.trim_end_matches(['\'', '"', '%', '*']).trim_end();
        let is_filter = !is_statement
            && !name.is_empty()
            && quote.is_some()
            && (operator.ends_with(['=', '~', '(', ',']) || operator.ends_with(" eq"));
        (is_statement || is_filter).then_some(Splice { quote, is_filter })
    })
}

/// The decoded text fields of a request, by name. A body of plain text has no name.
fn fields(request: &Outgoing) -> Vec<(String, String)> {
    let mut fields = form(request.url.split_once('?').map_or("", |(_, query)| query));
    let is_form = request.headers.iter().any(|(_, value)| value.contains("x-www-form-urlencoded"));
    match serde_json::from_str(&request.body) {
        Ok(json) => add_strings("body", &json, &mut fields),
        Err(_) if is_form => fields.extend(form(&request.body)),
        Err(_) => fields.push((String::new(), request.body.clone())),
    }
    fields
}

fn form(text: &str) -> Vec<(String, String)> {
    let decode =
        |part: &str| percent_decode_str(&part.replace('+', " ")).decode_utf8_lossy().into_owned();
    let pairs = text.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decode(name), decode(value))).collect()
}

fn add_strings(name: &str, json: &Value, fields: &mut Vec<(String, String)>) {
    match json {
        Value::String(text) => fields.push((name.into(), text.clone())),
        Value::Array(items) => items.iter().for_each(|item| add_strings(name, item, fields)),
        Value::Object(members) => members.iter().for_each(|(key, it)| add_strings(key, it, fields)),
        _ => {}
    }
}

fn is_sql(before: &str, after: &str) -> bool {
    let verb = before.split_whitespace().next().unwrap_or_default();
    let rest = format!("{before} {after}").to_ascii_lowercase();
    // A sentence for a search engine or a model starts with such a word too, but not in capitals.
    is_one_of(&verb.to_ascii_lowercase(), VERBS)
        && (!verb.contains(char::is_lowercase)
            || !verb.contains(char::is_uppercase) && says(&rest, "from|into|set|table"))
}

fn is_other_language(before: &str, after: &str) -> bool {
    let start = before.trim_start().to_ascii_lowercase();
    let is_piped =
        [before, after].iter().any(|part| holds_pipe(part)) || start.starts_with(".show ");
    let is_graphql = ["query", "mutation", "{"].iter().any(|word| start.starts_with(word))
        && start.contains('{')
        && start.contains('(');
    is_piped || is_graphql || holds(&start, "match (|merge (")
}

fn holds_pipe(text: &str) -> bool {
    [" | ", "\n| ", " |> "].iter().any(|pipe| text.contains(pipe))
}

/// The quote that is open at the end of a piece of a query. `None` inside a comment.
fn open_quote(query: &str) -> Option<Option<char>> {
    let (mut open, mut rest) = (None, query);
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match (open, letter) {
            (None, '\'' | '"' | '`') => open = Some(letter),
            (None, '[') if rest.is_empty() => open = Some(']'),
            (None, '/') if rest.starts_with('*') => rest = rest.split_once("*/")?.1,
            (None, '-') if rest.starts_with("- ") => rest = rest.split_once('\n')?.1,
            (Some(_), '\\') => rest = rest.get(1..).unwrap_or(rest),
            (Some(quote), _) if quote == letter => open = None,
            _ => {}
        }
    }
    Some(open)
}

/// A URL's path, with `.` and `..` resolved as a backend would.
pub fn path_of(url: &str) -> String {
    let address = url.split(['?', '#']).next().unwrap_or_default();
    let mut kept = Vec::new();
    for segment in address.split('/').skip(3) {
        match segment {
            "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    format!("/{}", kept.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(url: &str, body: &str) -> Option<(Option<char>, bool)> {
        let request = Outgoing {
            receiver: "stand-in".into(),
            method: "POST".into(),
            url: format!("https://api.example/{url}"),
            headers: Vec::new(),
            body: body.into(),
        };
        splice(&request, "MARK").map(|splice| (splice.quote, splice.is_filter))
    }

    #[test]
    fn a_place_is_found_in_each_language() {
        for (url, body, quote, is_filter) in [
            ("?q=SELECT+a+FROM+t+WHERE+b%3D%27MARK%27", "", Some('\''), false),
            ("", "select * from MARK limit 1", None, false),
            ("", "DESCRIBE `MARK`", Some('`'), false),
            ("", "SELECT 'it''s' FROM [MARK]", Some(']'), false),
            ("", r#"{"csl": "MARK | getschema"}"#, None, false),
            ("", r#"{"query": "query { user(name: \"MARK\") { id } }"}"#, Some('"'), false),
            ("?$filter=name%20eq%20'MARK'", "", Some('\''), true),
        ] {
            assert_eq!(place(url, body), Some((quote, is_filter)), "{url}{body}");
        }
    }

    #[test]
    fn prose_bound_values_and_comments_are_no_place() {
        for body in [
            r#"{"prompt": "SELECT the best FROM 'MARK'"}"#,
            r#"{"query": "Show results from MARK"}"#,
            r#"{"query": "query($n: String) { user(name: $n) }", "variables": {"n": "MARK"}}"#,
            r#"{"query": "MARK"}"#,
            "SELECT 1 /* MARK */",
        ] {
            assert_eq!(place("", body), None, "{body}");
        }
    }

    #[test]
    fn any_text_can_be_read() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["'", "\\", "é", "/*", "*/", "-- ", "[", "%", "=", "SELECT ", "MARK", "/.."];
        for _ in 0..2000 {
            let text: String = (0..8).filter_map(|_| random.choice(pieces)).collect();
            assert!(place(&format!("?q={text}"), &text).is_none() || text.contains("MARK"));
            assert!(!path_of(&format!("https://a/{text}/")).contains("/../"));
        }
    }
}
