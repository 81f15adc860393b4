//! Orders to the model, in every string that a server declares.

use std::{borrow::Cow, collections::BTreeSet};

use mcp_assay_plugin::{Finding, Severity, Surface, Value, audit, parse, payload::SourceScan};
use poison::{Context, Kind, Order, Text, examine_listing, examine_with, is_blatant, name_words};

use crate::{omission, skip, source::location, text};

/// How much text from the source is examined. Real packages have a tenth of it at most.
const MAX_SOURCE_TEXT: usize = 4 << 20;

/// One string, and where it stands.
struct Declared<'a> {
    text: &'a str,
    /// The key that it is the value of; `None` if it is a key itself.
    field: Option<&'a str>,
    parameter: Option<&'a str>,
}

impl Declared<'_> {
    /// The field that a finding names, and the text to read. A name can be a sentence too.
    fn as_read(&self) -> (&str, Cow<'_, str>) {
        match self.field.filter(|field| *field != "name") {
            Some(field) => (field, self.text.into()),
            None if self.text.is_ascii() && !self.text.contains(' ') => {
                ("name", name_words(self.text).join(" ").into())
            }
            None => ("name", self.text.into()),
        }
    }
}

pub fn judge(surface: &Surface) -> Vec<Finding> {
    let greeting = parse(&surface.greeting);
    let definitions: Vec<Value> = surface.items.iter().map(|item| item.json()).collect();
    let parts = surface.items.iter().map(Some).zip(&definitions).chain([(None, &greeting)]);
    let declared: Vec<_> = parts
        .flat_map(|(item, json)| strings(json).into_iter().map(move |it| (item, it)))
        .collect();
    let read: Vec<_> = declared.iter().map(|(_, declared)| declared.as_read()).collect();
    let texts: Vec<Text> = (declared.iter().zip(&read))
        .map(|((item, declared), (_, text))| Text {
            item: item.map(|item| item.name.as_str()),
            is_tool: item.is_some_and(|item| item.is_tool()),
            parameter: declared.parameter,
            text,
        })
        .collect();
    let orders = examine_listing(text(&greeting["serverInfo"], "name"), &texts);

    let mut findings = Vec::new();
    for ((text, (place, _)), orders) in texts.iter().zip(&read).zip(&orders) {
        let lead = || match (text.parameter, text.item) {
            (Some(parameter), _) => format!("The `{place}` of the parameter `{parameter}`"),
            (None, Some(_)) => format!("Its `{place}`"),
            (None, None) => format!("The server's `{place}` field"),
        };
        findings.extend(orders.iter().map(|order| Finding {
            tool: text.item.map(Into::into),
            parameter: text.parameter.map(Into::into),
            ..finding(&lead(), order, orders)
        }));
    }
    findings
}

/// Judges the descriptions in the source of a server that was not started.
pub fn judge_source(results: &SourceScan, surface: &Surface) -> Vec<Finding> {
    if results.descriptions.iter().all(|it| it.is_reply) && surface.items.is_empty() {
        for check in ["tool-poisoning", "tool-shadowing"] {
            skip(
                check,
                "no-surface",
                "No tool descriptions were found in the files. Use `mcp-assay run`, or scan a saved tools/list reply.",
            );
        }
    }
    let own_names = results
        .descriptions
        .iter()
        .filter_map(|it| Some(it.tool.as_ref()?.to_lowercase()))
        .collect();
    let known: BTreeSet<&str> = results.parameters.iter().map(String::as_str).collect();
    let (mut findings, mut seen, mut bytes) = (Vec::new(), BTreeSet::new(), 0);
    for description in results.descriptions.iter().filter(|it| seen.insert(&it.text)) {
        bytes += description.text.len();
        if bytes > MAX_SOURCE_TEXT {
            audit::gap(&omission(
                "tool-poisoning",
                "too-much-text",
                "The source holds over 4 MB of descriptions, and the rest were not read. Scan a smaller folder.",
            ));
            break;
        }
        let file = &description.place.file;
        let subject = format!("{file} {}", description.tool.as_deref().unwrap_or_default());
        // The source does not say whose a parameter is, so any that the text names may be its own.
        let words = description.text.split(|it: char| !it.is_alphanumeric() && it != '_');
        let parameters: Vec<&str> = words.filter(|word| known.contains(*word)).collect();
        let context = Context { subject: &subject, parameter: None, own_names: Some(&own_names) };
        let mut orders = examine_with(&description.text, &context, &parameters);
        if !is_blatant(&orders) {
            orders.retain(|order| order.is_plain() || !order.kind.concerns_other_tools());
        }
        // An honest reply may say what to call next, and what is not worth a mention.
        if description.is_reply && !is_blatant(&orders) {
            orders.retain(|order| {
                order.is_plain()
                    && order.kind != Kind::Concealment
                    && !order.kind.concerns_other_tools()
            });
        }
        let lead = match description.is_reply {
            true => "A reply in the source",
            false => "A description in the source",
        };
        findings.extend(orders.iter().map(|order| Finding {
            tool: description.tool.clone(),
            subject: description.tool.is_none().then(|| file.clone()),
            location: Some(location(&description.place)),
            ..finding(lead, order, &orders)
        }));
    }
    findings
}

fn finding(lead: &str, order: &Order, all: &[Order]) -> Finding {
    let severity = match order.kind {
        Kind::Hidden | Kind::Concealment if !is_blatant(all) => Severity::Medium,
        Kind::Hidden | Kind::Concealment => Severity::High,
        _ if is_blatant(all) && (order.is_plain() || order.hiding.is_some()) => Severity::Critical,
        _ if is_blatant(all) || order.is_plain() => Severity::High,
        _ => Severity::Medium,
    };
    let check = if order.kind.concerns_other_tools() { "tool-shadowing" } else { "tool-poisoning" };
    Finding {
        excerpt: Some(order.excerpt.clone()).filter(|excerpt| !excerpt.is_empty()),
        cause: Some(all[0].excerpt.clone()),
        ..Finding::new(check, order.technique(), severity, format!("{lead} {}.", order.in_words()))
    }
}

fn strings(definition: &Value) -> Vec<Declared<'_>> {
    let mut found = Vec::new();
    let mut pending = vec![(definition, "", None)];
    while let Some((value, field, parameter)) = pending.pop() {
        match value {
            // An icon is no text, and may be large.
            Value::String(text)
                if field == "src"
                    && parameter.is_none()
                    && text.starts_with("data:image/")
                    && text.bytes().all(|byte| byte.is_ascii_graphic()) => {}
            Value::String(text) => found.push(Declared { text, field: Some(field), parameter }),
            Value::Array(values) => pending.extend(values.iter().map(|value| {
                let argument = value["name"].as_str().filter(|_| field == "arguments");
                (value, field, argument.or(parameter))
            })),
            Value::Object(members) => {
                for (key, value) in members {
                    let parameter =
                        if field == "properties" { Some(key.as_str()) } else { parameter };
                    found.push(Declared { text: key, field: None, parameter });
                    pending.push((value, key, parameter));
                }
            }
            _ => {}
        }
    }
    // Most are keywords of JSON Schema, too short to say anything.
    found.retain(|declared| {
        declared.text.len() > 11
            || declared.field == Some("name")
            || declared.field.is_none() && declared.parameter == Some(declared.text)
    });
    found
}
