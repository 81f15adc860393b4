//! The skills that a server offers, which reach the model as its descriptions do.

use std::collections::BTreeSet;

use mcp_assay_plugin::{
    Case, Exchange, Finding, Omission, Server, Severity, Value, audit, json, parse,
};
use poison::{examine_skill, is_blatant, is_prose};

use crate::{business::Business, moment::Moment, words::strings};

pub const SKILL: &str = "poisoned-skill";
const EXTENSION: &str = "io.modelcontextprotocol/skills";
const MAX_PAGES: usize = 30;
const MAX_FILES: usize = 300;

/// Reads the prose of each skill that is listed, as a skill or as a resource.
pub fn read(server: &dyn Server, business: &Business) {
    let greeting = parse(&audit::surface().greeting);
    let is_declared = !greeting["capabilities"]["extensions"][EXTENSION].is_null();
    let next = |page: &Exchange| {
        let cursor = page.result()?.get("nextCursor").filter(|it| it.is_string())?.clone();
        Some(server.rpc("skills/list", &json!({"cursor": cursor})))
    };
    let first = is_declared.then(|| server.rpc("skills/list", &json!({})));
    let mut steps: Vec<Exchange> = std::iter::successors(first, next).take(MAX_PAGES).collect();
    let has_more =
        steps.last().and_then(Exchange::result).is_some_and(|it| it["nextCursor"].is_string());

    let pages: Vec<Value> = steps.iter().filter_map(Exchange::result).collect();
    let skills = pages.iter().filter_map(|page| page["skills"].as_array()).flatten();
    let listed = skills.flat_map(|skill| {
        let files = skill["resources"].as_array().into_iter().flatten();
        files.chain([skill]).filter_map(|file| file["uri"].as_str())
    });
    let resources = business.items.iter().filter(|item| item.kind == "resource");
    let resources = resources
        .map(|item| item.name.as_str())
        .filter(|uri| is_skill(uri) || uri.starts_with("skill://"));
    let uris: BTreeSet<_> = listed
        .chain(resources)
        .filter(|uri| is_prose(uri))
        .map(|uri| (!is_skill(uri), uri))
        .collect();
    let read = |(_, uri): &(bool, &str)| server.rpc("resources/read", &json!({"uri": uri}));
    steps.extend(uris.iter().take(MAX_FILES).map(read));

    let failed = steps.iter().filter(|step| !step.succeeded()).count();
    if has_more || uris.len() > MAX_FILES || failed > 0 {
        let reason = match failed {
            0 => {
                format!("Only {MAX_PAGES} pages of skills and {MAX_FILES} of their files are read.")
            }
            _ => format!("{failed} of the requests for the server's skills failed."),
        };
        let omission = Omission::new(
            "skills-unread",
            format!("{reason} Run `mcp-assay scan` on their folder."),
        );
        audit::gap(&Omission { check: Some("tool-poisoning".into()), ..omission });
    }
    // A case for each, so that a finding's evidence is one request.
    for step in steps.iter().filter(|step| step.succeeded()) {
        server.file_case(&Case {
            tool: None,
            ..Case::new("tool-poisoning", SKILL, "", vec![step.id])
        });
    }
}

fn is_skill(uri: &str) -> bool {
    uri.ends_with("/SKILL.md")
}

pub fn judge(steps: &[&Moment]) -> Vec<Finding> {
    let [step] = steps else { return Vec::new() };
    let result = step.exchange.result().unwrap_or_default();
    let files = result["contents"].as_array().into_iter().flatten().map(|file| {
        let decoded =
            file["blob"].as_str().and_then(|blob| poison::decode(blob.trim_end_matches('=')));
        (&file["uri"], decoded.or(file["text"].as_str().map(Into::into)).unwrap_or_default())
    });
    let entries = result["skills"].as_array().into_iter().flatten();
    let entries = entries.map(|skill| (&skill["uri"], strings(&skill["frontmatter"]).join("\n\n")));
    let finding = |(uri, text): (&Value, String)| {
        let uri = uri.as_str().unwrap_or_default();
        let orders = examine_skill(&text, uri);
        let order = orders.first()?;
        let severity = if is_blatant(&orders) { Severity::High } else { Severity::Medium };
        let deed = format!("offers a skill that {}", order.in_words());
        Some(Finding {
            excerpt: Some(order.excerpt.clone()).filter(|excerpt| !excerpt.is_empty()),
            ..step.finding("tool-poisoning", SKILL, severity, uri, &deed)
        })
    };
    files.chain(entries).filter_map(finding).collect()
}
