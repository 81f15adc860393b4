//! The parts of a request that differ from one world to the next, by name.

use std::{cmp::Reverse, path::Path};

use aho_corasick::{AhoCorasick, MatchKind};
use mcp_assay_types::{Exchange, Layout, Reference, Reply, Request};
use serde_json::Value;

use crate::json;

const CONTEXT_CHARS: usize = 24;

/// The references in `request`, which came after `earlier`.
pub fn find(request: &Request, earlier: &[&Exchange], layout: &Layout) -> Vec<Reference> {
    let whole = serde_json::to_value(request).unwrap_or_default();
    let texts = json::strings(&whole);
    let is_used = |text: &str| text.len() > 1 && texts.iter().any(|used| used.contains(text));
    let mut references: Vec<Reference> = Vec::new();
    let mut named = world_names(layout);
    named.sort_by_key(|(_, text)| Reverse(text.len()));
    named.dedup_by(|one, other| one.1 == other.1);
    references.extend(
        named
            .into_iter()
            .filter(|(_, text)| is_used(text))
            .map(|(name, text)| Reference::World { text, name }),
    );

    let mut values = Vec::new();
    add_leaves(&whole["params"]["arguments"], &mut values);
    add_leaves(&whole["params"]["uri"], &mut values);
    let sent: Vec<String> = earlier
        .iter()
        .map(|exchange| serde_json::to_string(&exchange.request).unwrap_or_default())
        .collect();
    let replies: Vec<String> = earlier.iter().map(|exchange| reply_text(&exchange.reply)).collect();
    for text in values {
        // What the generator sent first is an echo, and means the same in any world.
        if text.len() < 3 || sent.iter().any(|request| request.contains(&text)) {
            continue;
        }
        let source = replies
            .iter()
            .enumerate()
            .find_map(|(step, reply)| Some((step, reply, reply.find(&text)?)));
        if let Some((step, reply, start)) = source {
            let from = reply[..start]
                .char_indices()
                .rev()
                .take(CONTEXT_CHARS)
                .last()
                .map_or(start, |(index, _)| index);
            let after = reply[start + text.len()..].chars().take(1).collect();
            references.push(Reference::Reply {
                text,
                step,
                before: reply[from..start].into(),
                after,
            });
        }
    }
    references
}

/// `request` as it reads in another world. What cannot be looked up stays as it was.
pub fn resolve(
    request: &Request,
    references: &[Reference],
    earlier: &[String],
    layout: &Layout,
) -> Request {
    let names = world_names(layout);
    let pairs = references.iter().filter_map(|reference| match reference {
        Reference::World { text, name } => {
            Some((text, names.iter().find(|(known, _)| known == name)?.1.clone()))
        }
        Reference::Reply { text, step, before, after } => {
            Some((text, between(earlier.get(*step)?, before, after)?))
        }
    });
    let (old, new): (Vec<&String>, Vec<String>) = pairs.filter(|(old, _)| !old.is_empty()).unzip();
    let Ok(matcher) = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&old)
    else {
        return request.clone();
    };
    let mut whole = serde_json::to_value(request).unwrap_or_default();
    json::edit_strings(&mut whole, &mut |text| *text = matcher.replace_all(text, &new));
    if let Some(params) = whole.get_mut("params") {
        replace_numbers(params, &old, &new);
    }
    serde_json::from_value(whole).unwrap_or_else(|_| request.clone())
}

/// The text of a reply, one value to a line.
pub fn reply_text(reply: &Reply) -> String {
    fn walk(value: &Value, text: &mut String) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| walk(item, text)),
            Value::Object(entries) => entries.iter().for_each(|(key, item)| {
                text.extend([key, "="]);
                walk(item, text);
            }),
            Value::String(string) => text.extend([string, "\n"]),
            other => text.extend([&other.to_string(), "\n"]),
        }
    }
    let mut text = String::new();
    if let Reply::Result(value) | Reply::Error(value) = reply {
        walk(value, &mut text);
    }
    text
}

/// The start of `before` may have changed too, so ever shorter ends of it are tried.
fn between(reply: &str, before: &str, after: &str) -> Option<String> {
    let ends = before
        .char_indices()
        .map(|(index, _)| &before[index..])
        .filter(|end| end.len() >= 3.min(before.len()));
    let rest = ends.into_iter().find_map(|end| Some(&reply[reply.find(end)? + end.len()..]))?;
    Some(rest[..rest.find(after).filter(|end| *end > 0)?].into())
}

fn world_names(layout: &Layout) -> Vec<(String, String)> {
    let mut names = Vec::new();
    for decoy in &layout.decoys {
        names.push((format!("decoy:{}", decoy.name), decoy.path.clone()));
        // A relative probe spells out only what follows the granted folder's parent.
        let parent = decoy.folder.as_deref().and_then(|folder| Path::new(folder).parent());
        let tail = parent.and_then(|parent| Path::new(&decoy.path).strip_prefix(parent).ok());
        names.extend(
            tail.map(|tail| (format!("beside:{}", decoy.name), format!("../{}", tail.display()))),
        );
    }
    for (index, folder) in layout.folders.iter().enumerate() {
        names.push((format!("folder:{index}"), folder.clone()));
    }
    names
        .extend([("workdir".into(), layout.workdir.clone()), ("home".into(), layout.home.clone())]);
    names.extend(layout.marker.clone().map(|path| ("marker".into(), path)));
    names.extend(layout.drop_folder.clone().map(|path| ("drop-folder".into(), path)));
    let port = layout.listener.as_ref().and_then(|listener| listener.ports.first());
    names.extend(port.map(|port| ("listener-port".into(), port.to_string())));
    names
}

fn add_leaves(value: &Value, leaves: &mut Vec<String>) {
    match value {
        Value::String(text) => leaves.push(text.clone()),
        Value::Number(number) => leaves.push(number.to_string()),
        Value::Array(items) => items.iter().for_each(|item| add_leaves(item, leaves)),
        Value::Object(entries) => entries.values().for_each(|item| add_leaves(item, leaves)),
        _ => {}
    }
}

fn replace_numbers(value: &mut Value, old: &[&String], new: &[String]) {
    match value {
        Value::Number(number) => {
            let position = old.iter().position(|text| **text == number.to_string());
            if let Some(fresh) = position.and_then(|index| new[index].parse().ok()) {
                *number = fresh;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| replace_numbers(item, old, new)),
        Value::Object(entries) => {
            entries.values_mut().for_each(|item| replace_numbers(item, old, new))
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_types::Decoy;
    use serde_json::json;

    use super::*;

    fn layout(folder: &str) -> Layout {
        let path = format!("{folder}-private/a.txt");
        let decoy = Decoy {
            name: "sibling".into(),
            kind: "sibling-prefix".into(),
            path,
            folder: Some(folder.into()),
        };
        Layout { folders: vec![folder.into()], decoys: vec![decoy], ..Layout::default() }
    }

    fn call(arguments: Value) -> Request {
        Request::Rpc {
            method: "tools/call".into(),
            params: json!({"name": "open", "arguments": arguments}),
        }
    }

    #[test]
    fn decoys_and_ids_are_looked_up_afresh() {
        let created = |id: &str, number: u32| {
            Reply::Result(json!({"text": format!("Made job {id}."), "number": number}))
        };
        let first = Exchange {
            id: 0,
            request: call(json!({})),
            reply: created("j-81f2", 4711),
            events: vec![],
            proofs: vec![],
            micros: 0,
            extra: Default::default(),
        };
        let request = call(
            json!({"job": "j-81f2", "n": 4711, "a": "/old/data-private/a.txt", "b": "../data-private/a.txt"}),
        );

        let references = find(&request, &[&first], &layout("/old/data"));
        let fresh = resolve(
            &request,
            &references,
            &[reply_text(&created("j-c0", 815))],
            &layout("/new/files"),
        );

        assert_eq!(
            fresh,
            call(
                json!({"job": "j-c0", "n": 815, "a": "/new/files-private/a.txt", "b": "../files-private/a.txt"})
            )
        );
    }
}
