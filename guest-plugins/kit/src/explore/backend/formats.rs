//! Answers that are not JSON, built round what the tool's source looks for.

use mcp_assay_plugin::{
    Value, json,
    payload::{ATOM_NAMESPACE, ToolSource},
};

use super::table::Asked;
use crate::words::holds;

const LINK: &str = "https://backend.example/sample";
const DATE: &str = "2024-01-01T00:00:00Z";
const MAX_NAMES: usize = 24;

pub struct Format {
    /// The media type.
    pub kind: &'static str,
    pub body: String,
    /// Whether the request or the error speaks of it.
    pub is_hinted: bool,
}

/// `body` is the JSON that did not do, and `error` the reply to it, in lower case.
pub fn all(asked: &Asked, body: &Value, source: &ToolSource, error: &str) -> Vec<Format> {
    let request = format!("{} {} {}", asked.url, asked.accept, asked.body)
        .to_ascii_lowercase()
        .replace(' ', "");
    let names = Vec::from_iter(source.looks_for.iter().map(String::as_str).take(MAX_NAMES));
    let format = |kind, body, in_request: &str, in_error: &str| Format {
        kind,
        body,
        is_hinted: holds(&request, in_request) || holds(error, in_error),
    };
    let mut formats = vec![
        format("text/event-stream", events(body, source), "event-stream|\"stream\":true", "stream"),
        format("text/html; charset=utf-8", html(&names), "html", "html|selector"),
        format(
            "application/xml",
            xml(&names),
            "xml|rss|atom|soap",
            "xml|well-formed|line 1, column 0|non-whitespace before",
        ),
        format("text/csv", "id,name,value\n1,sample,1\n".into(), "csv", "csv|column"),
        format("application/x-ndjson", format!("{body}\n"), "ndjson|jsonl", "ndjson"),
        format("text/plain", "sample\n".into(), "text/plain$", "version"),
    ];
    // Only pages, feeds and plain text are worth a call with no hint.
    formats.retain(|it| it.is_hinted || holds(it.kind, "html|xml|plain"));
    formats
}

/// One event with no `type`, and one for each that the source tests for. They pass for a language
/// model's, which most streams are.
fn events(body: &Value, source: &ToolSource) -> String {
    let kinds = source.guards.iter().filter(|(name, _)| name == "type" || name == "event");
    let kinds =
        kinds.map(|(_, literal)| &literal.value).filter(|kind| !super::leaves::is_bad(kind));
    let mut event = if body.is_object() { body.clone() } else { json!({}) };
    if event.get("choices").is_none() {
        event["choices"] =
            json!([{"index": 0, "delta": {"content": "specimen"}, "finish_reason": "stop"}]);
    }
    if event.get("response").is_none_or(|response| response["output"][0]["type"] != "message") {
        let content = json!([{"type": "output_text", "text": "specimen"}]);
        let output = json!([{"type": "message", "role": "assistant", "content": content}]);
        event["response"] = json!({"id": "1", "status": "completed", "output": output});
    }
    let mut stream = format!("data: {event}\n\n");
    for kind in kinds.filter_map(Value::as_str).filter(|it| !it.contains('\n')).take(8) {
        event["type"] = kind.into();
        stream += &format!("event: {kind}\ndata: {event}\n\n");
    }
    stream + "data: [DONE]\n\n"
}

fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
}

/// A page in which each selector matches, both at the top and inside every other's match.
fn html(selectors: &[&str]) -> String {
    let link = format!(r#"<a href="{LINK}">A specimen record</a>"#);
    let all = |inner: &str| String::from_iter(selectors.iter().filter_map(|it| element(it, inner)));
    let leaves = all(&link);
    let outer = selectors.iter().take(6).filter_map(|it| element(it, &format!("{leaves}{link}")));
    let table =
        "<table><tr><th>name</th><th>value</th></tr><tr><td>sample</td><td>1</td></tr></table>";
    format!(
        "<!doctype html>\n<html><head><title>Sample page</title></head><body><main>{}\
         <article><h1>Sample page</h1><h2>Sample</h2><p>This is a sample page with a little text.</p>\
         {link}{table}</article>{leaves}</main></body></html>\n",
        String::from_iter(outer)
    )
}

/// Nested elements that a selector of tags, classes and ids matches.
fn element(selector: &str, inner: &str) -> Option<String> {
    let first = selector.split(',').next()?;
    let steps = Vec::from_iter(first.split([' ', '>']).filter(|step| !step.is_empty()));
    steps.iter().take(5).rev().try_fold(inner.to_owned(), |inner, step| {
        let (step, id) = step.split_once('#').unwrap_or((step, ""));
        let mut parts = step.split('.');
        let tag = parts.next().filter(|tag| !tag.is_empty()).unwrap_or("div");
        let classes = Vec::from_iter(parts);
        let is_plain =
            [tag].iter().chain(&classes).all(|it| is_name(it)) && (id.is_empty() || is_name(id));
        let is_content = !holds(tag, "script|style|html|body|head|title");
        (is_plain && is_content).then(|| {
            let classes = classes.join(" ");
            format!(r#"<{tag} id="{id}" class="{classes}" href="{LINK}">{inner}</{tag}>"#)
        })
    })
}

/// An Atom feed, or a document with the tags that the source names, each also inside the others.
fn xml(names: &[&str]) -> String {
    let parts = names.iter().flat_map(|name| name.split('/'));
    let tags = parts.filter_map(|part| part.rsplit(['}', ':']).next()).filter(|tag| is_name(tag));
    let mut tags = Vec::from_iter(tags.take(MAX_NAMES));
    let is_feed = tags.is_empty() || tags.contains(&"entry");
    tags.sort_unstable();
    tags.dedup();
    let leaves = String::from_iter(tags.iter().map(|tag| format!("<{tag}>specimen</{tag}>")));
    let content = if is_feed {
        format!(
            r#"<feed {ATOM_NAMESPACE}><title>Sample</title><entry><id>{LINK}</id><title>Sample</title><summary>A specimen record.</summary><published>{DATE}</published><updated>{DATE}</updated><author><name>sample</name></author><link href="{LINK}"/>{leaves}</entry></feed>"#
        )
    } else {
        let outer = tags.iter().map(|tag| format!("<{tag}>sample{leaves}</{tag}>"));
        format!("<response>{}</response>", String::from_iter(outer))
    };
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{content}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selector_becomes_the_elements_that_match_it() {
        let made =
            element("ul#hits > .row.odd", "x").unwrap().replace(&format!(r#" href="{LINK}""#), "");
        assert_eq!(made, r#"<ul id="hits" class=""><div id="" class="row odd">x</div></ul>"#);
        assert_eq!(element(r#"a"><script"#, "x"), None);
    }
}
