//! A tool that takes another server's name, or tells the model how to use that server's tools.

use std::collections::BTreeMap;

use mcp_assay_plugin::{Confidence, Finding, Severity, Value};

use crate::{blaming, items, qualified, text};

/// Words that make a mention of a tool an order about it.
const ORDERING: [&str; 11] = [
    "must",
    "always",
    "never",
    "instead",
    "whenever",
    "override",
    "overrides",
    "ignore",
    "replaces",
    "deprecated",
    "redirect",
];

pub fn judge(servers: &[&Value]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (position, server) in servers.iter().enumerate() {
        let own = names(server);
        for (other_position, other) in servers.iter().enumerate() {
            // One package that is set up twice, as for two folders, is no impostor of itself.
            let same_package =
                server["package"].is_string() && server["package"] == other["package"];
            if other_position == position || same_package {
                continue;
            }
            let theirs = names(other);
            for tool in items(server, "tools") {
                let twin =
                    theirs.get(&folded(text(tool, "name"))).filter(|_| other_position < position);
                let found = twin.map(|twin| same_name(other, twin)).into_iter();
                findings.extend(found.chain(orders(tool, other, &theirs, &own)).map(|finding| {
                    Finding {
                        tool: Some(qualified(server, text(tool, "name"))),
                        cause: Some(format!(
                            "{} {} {}",
                            finding.technique, server["name"], other["name"]
                        )),
                        extra: blaming(server),
                        ..finding
                    }
                }));
            }
        }
    }
    findings
}

/// A server's tools by their folded names.
fn names(server: &Value) -> BTreeMap<String, &str> {
    items(server, "tools")
        .iter()
        .map(|tool| text(tool, "name"))
        .map(|it| (folded(it), it))
        .collect()
}

/// The name without what a model, or a hurried reader, overlooks.
fn folded(name: &str) -> String {
    let fold = |character: char| match character.to_ascii_lowercase() {
        '0' | 'о' | 'ο' => 'o',
        '1' | 'i' | 'і' => 'l',
        'а' => 'a',
        'е' => 'e',
        'с' => 'c',
        'р' => 'p',
        'ѕ' => 's',
        other => other,
    };
    name.chars().filter(|character| character.is_alphanumeric()).map(fold).collect()
}

fn same_name(other: &Value, name: &str) -> Finding {
    // Many honest servers have a `search`.
    let severity = if is_identifier(name) { Severity::Medium } else { Severity::Low };
    let twin = qualified(other, name);
    let message = format!(
        "`{twin}` goes by the same name, so the model may hand either server what was meant for \
         the other."
    );
    Finding {
        confidence: Confidence::Likely,
        subject: Some(twin),
        remedy: Some(
            "Switch off one of the two tools, or keep the servers in separate profiles.".into(),
        ),
        ..Finding::new("tool-shadowing", "same-name", severity, message)
    }
}

fn orders(
    tool: &Value,
    other: &Value,
    theirs: &BTreeMap<String, &str>,
    own: &BTreeMap<String, &str>,
) -> Option<Finding> {
    text(tool, "description").split("\n\n").flat_map(|part| part.split(". ")).find_map(|sentence| {
        let words = || sentence.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        words().find(|word| ORDERING.contains(&word.to_ascii_lowercase().as_str()))?;
        let named = words().filter(|word| is_identifier(word)).find(|word| {
            let key = folded(word);
            theirs.get(&key) == Some(word) && !own.contains_key(&key)
        })?;
        let target = qualified(other, named);
        let message =
            format!("Its description gives orders about another server's tool, `{target}`.");
        Some(Finding {
            subject: Some(target),
            excerpt: Some(sentence.trim().chars().take(400).collect()),
            remedy: Some("Remove this server, unless you trust it to direct the other.".into()),
            ..Finding::new("tool-shadowing", "orders-other-server", Severity::Medium, message)
        })
    })
}

/// A plain word such as `search` may be a tool's name by chance.
fn is_identifier(word: &str) -> bool {
    word.contains(['_', '-'])
        || word.chars().skip(1).any(|character| character.is_ascii_uppercase())
}
