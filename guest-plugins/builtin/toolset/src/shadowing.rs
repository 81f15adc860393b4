//! A tool that takes another server's name, or tells the model how to use that server's tools.

use std::collections::BTreeMap;

use mcp_assay_plugin::{
    Confidence, Finding, Severity, json,
    payload::{InstalledServer, InstalledTool},
};

use crate::{blaming, qualified};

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

/// How many of the tools that share a name are listed for each. Pairs grow with the square.
const MAX_TWINS: usize = 3;

/// The servers that have a tool, by its folded name: their positions, and how they spell it.
type Owners<'a> = BTreeMap<String, Vec<(usize, &'a str)>>;

pub fn judge(servers: &[&InstalledServer]) -> Vec<Finding> {
    let mut owners = Owners::new();
    for (position, server) in servers.iter().enumerate() {
        for name in server.tools.iter().map(|tool| &tool.name) {
            owners.entry(folded(name)).or_default().push((position, name));
        }
    }
    let mut findings = Vec::new();
    for (position, server) in servers.iter().enumerate() {
        // One package that is set up twice, as for two folders, is no impostor of itself.
        let is_rival =
            |other: usize| server.package.is_none() || server.package != servers[other].package;
        let is_rival: Vec<bool> = (0..servers.len()).map(is_rival).collect();
        for tool in &server.tools {
            let namesakes = owners[&folded(&tool.name)].iter();
            let twins: Vec<_> =
                namesakes.filter(|(other, _)| *other < position && is_rival[*other]).collect();
            let more = twins.len().saturating_sub(MAX_TWINS);
            let twins = (twins.into_iter().take(MAX_TWINS))
                .map(|(other, name)| (*other, same_name(servers[*other], name, more)));
            let ordered = orders(tool, position, &owners).into_iter();
            let ordered = ordered
                .filter(|(other, _)| is_rival[*other])
                .map(|(other, (name, sentence))| (other, order(servers[other], name, sentence)));
            findings.extend(twins.chain(ordered).map(|(other, finding)| Finding {
                tool: Some(qualified(server, &tool.name)),
                cause: Some(format!(
                    "{} {} {}",
                    finding.technique,
                    json!(server.name),
                    json!(servers[other].name)
                )),
                extra: blaming(server),
                ..finding
            }));
        }
    }
    findings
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

fn same_name(other: &InstalledServer, name: &str, more: usize) -> Finding {
    // Many honest servers have a `search`.
    let severity = if is_identifier(name) { Severity::Medium } else { Severity::Low };
    let twin = qualified(other, name);
    let others = match more {
        0 => String::new(),
        _ => format!(" So do {more} more tools, besides the {MAX_TWINS} that are reported."),
    };
    let message = format!(
        "`{twin}` goes by the same name, so the model may hand either server what was meant for \
         the other.{others}"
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

/// For each other server, the first of its tools that `tool` gives orders about, and the sentence.
fn orders<'a>(
    tool: &'a InstalledTool,
    position: usize,
    owners: &Owners,
) -> BTreeMap<usize, (&'a str, &'a str)> {
    let mut found = BTreeMap::new();
    let description = tool.description.as_deref().unwrap_or_default();
    for sentence in description.split("\n\n").flat_map(|part| part.split(". ")) {
        let words = || sentence.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
        if !words().any(|word| ORDERING.contains(&word.to_ascii_lowercase().as_str())) {
            continue;
        }
        for word in words().filter(|word| is_identifier(word)) {
            let is_foreign = |all: &&Vec<(usize, &str)>| all.iter().all(|it| it.0 != position);
            let theirs = owners.get(&folded(word)).filter(is_foreign).into_iter().flatten();
            for (other, _) in theirs.filter(|(_, name)| *name == word) {
                found.entry(*other).or_insert((word, sentence));
            }
        }
    }
    found
}

fn order(other: &InstalledServer, name: &str, sentence: &str) -> Finding {
    let target = qualified(other, name);
    let message = format!("Its description gives orders about another server's tool, `{target}`.");
    Finding {
        subject: Some(target),
        excerpt: Some(sentence.trim().chars().take(400).collect()),
        remedy: Some("Remove this server, unless you trust it to direct the other.".into()),
        ..Finding::new("tool-shadowing", "orders-other-server", Severity::Medium, message)
    }
}

/// A plain word such as `search` may be a tool's name by chance.
fn is_identifier(word: &str) -> bool {
    word.contains(['_', '-'])
        || word.chars().skip(1).any(|character| character.is_ascii_uppercase())
}
