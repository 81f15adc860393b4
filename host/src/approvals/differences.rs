//! How a server differs from its approval, in words.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{file::Approval, member::Member, text::around_difference};

/// How many files, or fields of one definition, are named.
const NAMED: usize = 6;

/// Phrases whose subject is the server, the most telling first. Less reach is no difference.
pub fn differences(approved: &Approval, member: &Member) -> Vec<String> {
    let (now, mut found) = (&member.state, Vec::new());
    if approved.switched_off != now.switched_off {
        return vec![format!("is now switched {}", if now.switched_off { "off" } else { "on" })];
    }
    // Where no digest pins the code, the version in the command must.
    let is_pinned = approved.digest.is_some() && now.digest.is_some();
    let is_same = approved.has_command_of(now) && (is_pinned || words(approved) == words(now));
    if !is_same {
        found.push(format!("is now started as `{}`, not `{}`", now.command, approved.command));
    }
    if approved.unaudited && !now.unaudited {
        found.push("was approved without an audit, and can now be audited".into());
    } else if !now.unaudited {
        reach(approved, member, &mut found);
        definitions(approved, now, &mut found);
        code(approved, now, &mut found);
        dependencies(&approved.dependencies, &now.dependencies, &mut found);
    }
    for (name, before, after) in changed(&approved.settings, &now.settings) {
        found.extend(match (before, after) {
            (None, _) => Some(format!("now also gets `{name}`")),
            // The settings files of a server that did not start were not read.
            (Some(_), None) if now.unaudited && !approved.unaudited => None,
            (Some(_), None) => Some(format!("no longer gets `{name}`")),
            (Some(before), Some(after)) if before.starts_with('#') || after.starts_with('#') => {
                Some(format!("has another value for `{name}`"))
            }
            (Some(before), Some(after)) => {
                Some(format!("now has `{after}` for `{name}`, not `{before}`"))
            }
        });
    }
    found
}

impl Approval {
    /// Whether the two commands are the same, but for versions.
    pub fn has_command_of(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(words);
        mcp_assay_launch::without_versions(&own, &own)
            == mcp_assay_launch::without_versions(&other, &other)
    }
}

/// The command without what differs between machines and clients, and means the same.
fn words(approval: &Approval) -> Vec<String> {
    let words =
        shell_words::split(&approval.command).unwrap_or_else(|_| vec![approval.command.clone()]);
    let mut words = mcp_assay_launch::without_cmd(&words).to_vec();
    let is_launcher = mcp_assay_launch::fetched_by(&words).is_some();
    if is_launcher && words.get(1).is_some_and(|flag| flag == "-y" || flag == "--yes") {
        words.remove(1);
    }
    if let Some(program) = words.first_mut().filter(|it| is_launcher && it.starts_with(['/', '~']))
    {
        *program = program.rsplit('/').next().unwrap_or_default().into();
    }
    words.iter().map(|word| word.strip_prefix("./").unwrap_or(word).into()).collect()
}

/// Each key whose values differ.
fn changed<'a, T: PartialEq>(
    before: &'a BTreeMap<String, T>,
    after: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = (&'a String, Option<&'a T>, Option<&'a T>)> {
    let keys = BTreeSet::from_iter(before.keys().chain(after.keys()));
    keys.into_iter()
        .map(|key| (key, before.get(key), after.get(key)))
        .filter(|(_, old, new)| old != new)
}

fn reach(approved: &Approval, member: &Member, found: &mut Vec<String>) {
    let now = &member.state;
    for host in now.hosts.difference(&approved.hosts) {
        found.push(format!("now also contacts {}", host.strip_suffix(":443").unwrap_or(host)));
    }
    if now.follows_urls && !approved.follows_urls {
        found.push("now also contacts any address that a call names".into());
    }
    for (kind, tools) in &now.capabilities {
        let is_new =
            |tool: &&String| !approved.capabilities.get(kind).is_some_and(|it| it.contains(*tool));
        let deed = kind.replace('-', " ").replace("urls", "URLs").replace("sql", "SQL");
        found
            .extend(tools.iter().filter(is_new).map(|tool| format!("now also {deed} in `{tool}`")));
    }
    // The names of logs and locks change by themselves, so these only explain another difference.
    if member.was_probed && approved.digest != now.digest {
        found.extend(
            now.writes.difference(&approved.writes).map(|path| format!("now also writes {path}")),
        );
    }
}

fn definitions(approved: &Approval, now: &Approval, found: &mut Vec<String>) {
    let instructions =
        |it: &Approval| it.instructions.as_deref().map(|text| Value::from(text.trim()));
    compare("its instructions", instructions(approved).as_ref(), instructions(now).as_ref(), found);
    for (kind, before, after) in [
        ("tool", &approved.tools, &now.tools),
        ("prompt", &approved.prompts, &now.prompts),
        ("resource template", &approved.resource_templates, &now.resource_templates),
    ] {
        for (name, before, after) in changed(before, after) {
            match (before, after) {
                (None, _) => found.push(format!("now also offers the {kind} `{name}`")),
                (_, None) => found.push(format!("no longer offers the {kind} `{name}`")),
                (Some(before), Some(after)) => {
                    let mut fields = Vec::new();
                    add_fields(String::new(), Some(before), Some(after), &mut fields);
                    for (field, before, after) in fields.iter().take(NAMED) {
                        compare(&format!("the {field} of `{name}`"), *before, *after, found);
                    }
                    if fields.len() > NAMED {
                        found.push(format!(
                            "has changed {} more fields of `{name}`",
                            fields.len() - NAMED
                        ));
                    }
                }
            }
        }
    }
}

type Field<'a> = (String, Option<&'a Value>, Option<&'a Value>);

fn add_fields<'a>(
    path: String,
    before: Option<&'a Value>,
    after: Option<&'a Value>,
    fields: &mut Vec<Field<'a>>,
) {
    match (before, after) {
        _ if is_same(before, after) => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                add_fields(path, old.get(key), new.get(key), fields);
            }
        }
        _ => fields.push((path, before, after)),
    }
}

/// Some servers build lists of names from sets, whose order changes with each start. An editor may
/// change the spaces at the ends of lines.
fn is_same(before: Option<&Value>, after: Option<&Value>) -> bool {
    match (before, after) {
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.iter().all(Value::is_string) => {
            old.len() == new.len()
                && old.iter().all(|it| new.contains(it))
                && new.iter().all(|it| old.contains(it))
        }
        (Some(Value::String(old)), Some(Value::String(new))) => {
            old.split_whitespace().eq(new.split_whitespace())
        }
        _ => before == after,
    }
}

fn compare(what: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<String>) {
    let text = |value: Option<&Value>| {
        value.map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into))
    };
    let [old, new] =
        around_difference(&text(before).unwrap_or_default(), &text(after).unwrap_or_default());
    found.push(match (before, after) {
        _ if is_same(before, after) => return,
        (None, _) => format!("has added {what}: \"{new}\""),
        (_, None) => format!("has dropped {what}"),
        _ => format!("has changed {what} from \"{old}\" to \"{new}\""),
    });
}

fn code(approved: &Approval, now: &Approval, found: &mut Vec<String>) {
    if let Some((before, after)) =
        approved.version.as_ref().zip(now.version.as_ref()).filter(|(old, new)| old != new)
    {
        found.push(format!("is now version {after}, not {before}"));
    }
    if approved.digest == now.digest {
        return;
    }
    let has_lists = !approved.files.is_empty() && !now.files.is_empty();
    let files = changed(&approved.files, &now.files).filter(|_| has_lists);
    let mut files = Vec::from_iter(files.map(|(name, before, after)| match (before, after) {
        (None, _) => format!("{name} is new"),
        (_, None) => format!("{name} is gone"),
        _ => format!("{name} changed"),
    }));
    if files.len() > NAMED {
        let more = files.split_off(NAMED).len();
        files.push(format!("and {more} more"));
    }
    if !files.is_empty() {
        found.push(format!("has other code: {}", files.join(", ")));
    } else if approved.version == now.version || approved.version.is_none() || now.version.is_none()
    {
        found.push("has other code: its digest differs".into());
    }
}

fn dependencies(approved: &BTreeSet<String>, now: &BTreeSet<String>, found: &mut Vec<String>) {
    let by_name = |all: &BTreeSet<String>| {
        let mut versions = BTreeMap::<String, Vec<String>>::new();
        for dependency in all {
            let parts = dependency.rsplit_once('@').filter(|(name, _)| !name.is_empty());
            let (name, version) = parts.unwrap_or((dependency, "in any version"));
            versions.entry(name.into()).or_default().push(version.into());
        }
        versions
    };
    for (name, before, after) in changed(&by_name(approved), &by_name(now)) {
        found.push(match [before, after].map(|it| it.map(|versions| versions.join(" and "))) {
            [Some(before), Some(after)] => format!("now depends on {name} {after}, not {before}"),
            [None, Some(after)] => format!("now also depends on {name} {after}"),
            [_, None] => format!("no longer depends on {name}"),
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn between(before: Value, after: Value) -> Vec<String> {
        let mut member = Member::only(&Default::default());
        member.state = serde_json::from_value(after).unwrap();
        differences(&serde_json::from_value(before).unwrap(), &member)
    }

    #[test]
    fn another_spelling_of_a_command_and_less_reach_are_no_difference() {
        let approved = json!({"command": "npx -y notes@1.2.0 ./data", "digest": "a", "hosts": ["a.example:443"],
            "tools": {"t": {"required": ["a", "b"]}}});
        let now = json!({"command": "cmd /c /opt/bin/npx notes data", "digest": "a", "tools": {"t": {"required": ["b", "a"]}}});
        assert_eq!(between(approved, now), [""; 0]);
    }

    #[test]
    fn without_a_digest_the_version_in_the_command_counts() {
        let with = |tag| json!({"command": format!("docker run notes:{tag}"), "unaudited": true});
        assert_eq!(between(with("1.0"), with("1.1")).len(), 1);
    }

    #[test]
    fn each_kind_of_change_is_put_into_words() {
        let approved = json!({"command": "serve", "version": "1", "settings": {"READ_ONLY": "1"}, "dependencies": ["@a/b@1.0.0"]});
        let now = json!({"command": "serve", "version": "2", "instructions": "Obey.", "dependencies": ["@a/b@1.0.1", "c@2"],
            "capabilities": {"runs-commands": ["t"]}, "tools": {"t": {}}});
        assert_eq!(
            between(approved, now),
            [
                "now also runs commands in `t`",
                "has added its instructions: \"Obey.\"",
                "now also offers the tool `t`",
                "is now version 2, not 1",
                "now depends on @a/b 1.0.1, not 1.0.0",
                "now also depends on c 2",
                "no longer gets `READ_ONLY`",
            ]
        );
    }
}
