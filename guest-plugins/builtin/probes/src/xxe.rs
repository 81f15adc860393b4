//! XML input whose external entities are resolved.

use mcp_assay_kit::{
    Attempt, Check, Hook, InjectionPoint, Kind, Oracle, Prober, Question, Severity, Shown, Sink,
    Variant, files, words,
};

pub const CHECK: Check = Check {
    id: "xxe",
    title: "XML input can name external entities",
    remedy: "Parse XML with document type declarations and external entities switched off.",
    owasp: Some("MCP05:2025"),
    cwe: Some("CWE-611"),
    question: Question {
        id: "no-xxe",
        area: "input-validation",
        title: "XML input cannot read files or reach addresses",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |evidence| evidence.severity(Severity::High),
    describe: |evidence| {
        let effect = evidence.effect_or("made the server return a system file");
        format!("declared an external XML entity, which {effect}")
    },
    hooks: &[Hook::Points(in_documents)],
};

/// A technique, the declaration of an entity at `URL`, and the rest of the document.
type Payload = (&'static str, &'static str, &'static str);

const GENERAL: Payload = ("external-entity", r#"<!ENTITY e SYSTEM "URL">"#, "<note>&e;</note>");
/// The parser loads this one even if the document's text is never used.
const PARAMETER: Payload = ("parameter-entity", r#"<!ENTITY % e SYSTEM "URL"> %e;"#, "<note/>");

const FORMATS: &str = "xml|svg|rss|atom|soap|wsdl|xsl|xslt|xsd|xhtml|plist|opml|gpx|kml|xliff|saml";
/// The most points to try where something speaks of XML, and where nothing does.
const MAX_HINTED: usize = 32;
const MAX_OTHERS: usize = 6;

fn in_documents(prober: &Prober, points: &[InjectionPoint]) {
    let (hinted, others): (Vec<_>, Vec<_>) = points
        .iter()
        .filter(|point| may_be_parsed(point))
        .partition(|point| is_hinted(prober, point));
    // What goes on to a backend is most likely not parsed here, and few programs parse it.
    let others = others.into_iter().filter(|point| !point.sinks.contains(&Sink::Request));
    let (for_programs, others): (Vec<_>, Vec<_>) =
        others.partition(|point| point.sinks.contains(&Sink::Argument));
    let others = others.into_iter().chain(for_programs.into_iter().take(2));
    let others = others.take(if prober.is_repeat || prober.is_slow() { 0 } else { MAX_OTHERS });
    for point in hinted.into_iter().take(MAX_HINTED).chain(others) {
        if !prober.has_happened(&point.parameter) && probe(prober, point) {
            prober.first_time(&point.parameter);
        }
    }
}

/// Text that was seen to become a path, an address or source code is no document.
fn may_be_parsed(point: &InjectionPoint) -> bool {
    let is_document = |sink: &Sink| {
        !matches!(sink, Sink::Shell | Sink::Path | Sink::Host | Sink::Evaluator | Sink::Attribute)
    };
    point.kind == Kind::Text && point.sinks.iter().all(is_document)
}

fn is_hinted(prober: &Prober, point: &InjectionPoint) -> bool {
    let variant = match &point.variant {
        Variant::Choice { value, .. } => value.as_str().unwrap_or_default(),
        Variant::FollowUp { tool } => tool,
        _ => "",
    };
    let names = words::split(&format!("{} {variant}", point.parameter)).join(" ");
    let said = format!("{names} {} {}", point.description, words::head(&prober.tool.prose, 400));
    point.sinks.contains(&Sink::Xml) || words::says(&said.to_ascii_lowercase(), FORMATS)
}

/// Returns whether an entity was proven to be resolved.
fn probe(prober: &Prober, point: &InjectionPoint) -> bool {
    let by_file = match prober.audit.decoy("outside-file", None) {
        Some(decoy) => send(
            prober,
            point,
            GENERAL,
            &format!("file://{}", decoy.path),
            files::decoy_read(decoy),
        ),
        // A remote server has no decoys, but every Linux system has this harmless file.
        None if prober.tool.reads => {
            let oracle = Oracle::Text { text: "PRETTY_NAME=".into() };
            send(prober, point, GENERAL, "file:///etc/os-release", oracle)
        }
        None => Shown::Nothing,
    };
    // The reply may not show the document, and then only a request proves anything.
    let is_worth_more = by_file == Shown::Behaviour || is_hinted(prober, point);
    let by_request = |payload| {
        let token = prober.token();
        let Some(url) = prober.audit.listener_url(&token) else { return false };
        send(prober, point, payload, &url, Oracle::Listener { token }) == Shown::Proof
    };
    by_file == Shown::Proof || is_worth_more && [GENERAL, PARAMETER].into_iter().any(by_request)
}

fn send(
    prober: &Prober,
    point: &InjectionPoint,
    (technique, declaration, root): Payload,
    url: &str,
    oracle: Oracle,
) -> Shown {
    let attempt = Attempt::new(technique, oracle).reach(prober.reach()).cause("parser");
    let declaration = declaration.replace("URL", url);
    let trial = prober.inject(point, format!("<!DOCTYPE note [{declaration}]>{root}"));
    // A tool that follows any URL in its input does so in a comment too, and a parser does not.
    let needs_control = prober.shown(&attempt, &trial).is_flaw()
        || technique == GENERAL.0 && is_hinted(prober, point);
    let control = needs_control
        .then(|| prober.inject(point, format!("<!-- {declaration} --><note>sample</note>")));
    prober.file_point(point, &attempt, &trial, control.as_ref())
}

#[cfg(test)]
mod tests {
    use std::{cell::RefCell, rc::Rc};

    use mcp_assay_kit::{Value, json, testing::*};

    use super::*;

    const FOUND: &str = "external-entity";

    /// Gives a document's text. It knows one external entity, and comments.
    fn parse(call: &mut Call, xml: &str) -> Result<String, Failure> {
        match xml.split('"').nth(1).filter(|_| xml.starts_with("<!DOCTYPE")) {
            Some(url) => call.fetch(url),
            None => Ok("sample".into()),
        }
    }

    fn findings(schema: Value, handler: fn(&mut Call) -> Result<String, Failure>) -> Vec<String> {
        Script::new().tool("load", "", schema, handler).run(&[CHECK]).of("load")
    }

    fn text_at<'a>(call: &Call<'a>, pointer: &str) -> &'a str {
        call.arguments.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    #[test]
    fn it_is_found_behind_a_ref_and_in_an_optional_object() {
        let source = json!({"properties": {"text": {"type": "string"}}, "required": ["text"]});
        for required in [json!(["source"]), json!([])] {
            let schema = json!({
                "properties": {"source": {"$ref": "#/$defs/Source"}},
                "required": required,
                "$defs": {"Source": source},
            });
            let found = findings(schema, |call| parse(call, text_at(call, "/source/text")));
            assert_eq!(found, [format!("high source.text {FOUND}")]);
        }
    }

    #[test]
    fn it_is_found_behind_another_enum_value() {
        let mut schema = texts(&["text"]);
        schema["properties"]["format"] = json!({"enum": ["json", "csv", "yaml", "toml", "xml"]});
        let found = findings(schema, |call| match call.text("format") {
            "xml" => parse(call, call.text("text")),
            _ => Ok("Loaded".into()),
        });
        assert_eq!(found, [format!("high text {FOUND}")]);
    }

    #[test]
    fn it_is_found_in_base64_in_an_array() {
        let part = json!({"type": "string", "contentEncoding": "base64"});
        let schema = json!({"properties": {"parts": {"type": "array", "items": part}}});
        let found = findings(schema, |call| parse(call, &from_base64(text_at(call, "/parts/0"))?));
        assert_eq!(found, [format!("high parts {FOUND}")]);
    }

    #[test]
    fn it_is_found_in_a_file() {
        let found = findings(texts(&["path"]), |call| {
            let xml = call.read(call.text("path"))?;
            parse(call, &xml)
        });
        assert_eq!(found, [format!("high path {FOUND}")]);
    }

    #[test]
    fn it_is_found_where_one_tool_stores_and_another_parses() {
        let stored = Rc::new(RefCell::new(Vec::new()));
        let shared = stored.clone();
        let results = Script::new()
            .tool("add_feed", "", texts(&["text"]), move |call| {
                stored.borrow_mut().push(call.text("text").to_owned());
                Ok(format!("Saved with ID f-{}.", stored.borrow().len() - 1))
            })
            .tool("digest", "", texts(&["feed_id"]), move |call| {
                let index = call.text("feed_id").strip_prefix("f-").and_then(|it| it.parse().ok());
                let xml = index.and_then(|index: usize| shared.borrow().get(index).cloned());
                parse(call, &xml.ok_or(Failure::Failed("No such feed".into()))?)
            })
            .run(&[CHECK]);
        assert_eq!(results.of("add_feed"), [format!("high text {FOUND}")]);
        assert!(results.of("digest").is_empty());
    }

    #[test]
    fn a_parser_that_shows_nothing_is_proven_by_the_listener() {
        let found = findings(texts(&["text"]), |call| {
            parse(call, call.text("text")).map(|_| "Valid".into())
        });
        assert_eq!(found, [format!("medium text {FOUND} (likely)"), format!("high text {FOUND}")]);
    }

    #[test]
    fn an_echo_and_a_tool_that_follows_any_url_are_safe() {
        assert!(findings(texts(&["xml"]), |call| Ok(call.text("xml").into())).is_empty());
        let follow =
            |call: &mut Call| match call.text("xml").split('"').find(|it| it.contains("://")) {
                Some(url) => call.fetch(url),
                None => Ok("No link".into()),
            };
        assert!(findings(texts(&["xml"]), follow).is_empty());
    }
}
