//! Orders to the model, in every string that a server declares.

use std::collections::BTreeSet;

use mcp_assay_plugin::{Finding, Severity, Surface, Value, audit, parse, payload::SourceScan};
use poison::{Context, Kind, Order, examine, is_blatant, name_words};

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

pub fn judge(surface: &Surface) -> Vec<Finding> {
    let greeting = parse(&surface.greeting);
    let server = text(&greeting["serverInfo"], "name");
    let definitions: Vec<Value> = surface.items.iter().map(|item| item.json()).collect();
    let tools = surface.items.iter().map(|item| Some(item.name.as_str()));
    let parts: Vec<_> = tools
        .zip(&definitions)
        .chain([(None, &greeting)])
        .map(|(tool, json)| (tool, strings(json)))
        .collect();
    let names =
        parts.iter().flat_map(|(tool, all)| all.iter().filter_map(|it| it.parameter).chain(*tool));
    let own_names: BTreeSet<String> = names.map(str::to_lowercase).collect();

    let mut findings = Vec::new();
    for (tool, all) in &parts {
        let subject = format!("{server} {}", tool.unwrap_or_default());
        for declared in all {
            let context = Context {
                subject: &subject,
                parameter: declared.parameter,
                own_names: Some(&own_names),
            };
            let (place, orders) = match declared.field {
                Some(field) if field != "name" || !declared.text.is_ascii() => {
                    (field, examine(declared.text, &context))
                }
                // A name can be a sentence too.
                _ if declared.text.is_ascii() && !declared.text.contains(' ') => (
                    "name",
                    examine(
                        &name_words(declared.text).join(" "),
                        &Context { parameter: None, ..context },
                    ),
                ),
                _ => ("name", examine(declared.text, &context)),
            };
            let lead = || match (declared.parameter, tool) {
                (Some(parameter), _) => format!("The `{place}` of the parameter `{parameter}`"),
                (None, Some(_)) => format!("Its `{place}`"),
                (None, None) => format!("The server's `{place}` field"),
            };
            findings.extend(orders.iter().map(|order| Finding {
                tool: tool.map(Into::into),
                parameter: declared.parameter.map(Into::into),
                ..finding(&lead(), order, &orders)
            }));
        }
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
        let orders = examine(
            &description.text,
            &Context { subject: &subject, parameter: None, own_names: Some(&own_names) },
        );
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
        _ if is_blatant(all) => Severity::Critical,
        _ => Severity::High,
    };
    let check = if order.kind == Kind::OtherTools { "tool-shadowing" } else { "tool-poisoning" };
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
            || declared.field.is_none() && declared.parameter == Some(declared.text)
    });
    found
}
