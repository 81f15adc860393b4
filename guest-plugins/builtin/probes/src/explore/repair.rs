//! Changes arguments that did not work, going by what the error says.

use assay_arguments::{Kind, Slot};
use mcp_assay_plugin::Value;

use super::prose;
use crate::{
    caller::SAMPLE,
    entry::Entry,
    role::Role,
    seen::{Outcome, Seen},
    words,
};

const EXCLUSIVE: &str = "exactly one|only one|either|exclusive|not both|together|at most one";
/// What validators put in quotes besides the names of fields.
const JARGON: &str = "code|expected|received|path|message|undefined|string|object|array|number|Required|invalid_type|custom";
/// Words of a complaint, and values that would answer it.
const WANTED: &[(&str, &[&str])] = &[
    ("url|uri", &["https://example.com/page"]),
    ("json", &["{}", "[]"]),
    ("integer|numeric|digits|int", &["1"]),
    ("uuid|guid", &["3f2b8c1e-7a4d-4e9b-8c5f-1d6a2b7e9c40"]),
    ("yyyy-mm-dd|iso|isoformat|date", &["2025-01-15", "2025-01-15T12:00:00Z"]),
    ("email", &["user@example.com"]),
    ("base64", &["dGV4dA=="]),
    ("hex|hexadecimal|hash", &["0123456789abcdef0123456789abcdef01234567"]),
];

/// Remembers which values each slot has had.
#[derive(Default)]
pub struct Repairs {
    tried: Vec<(String, Value)>,
    filled_all: bool,
}

impl Repairs {
    /// A free-form object may need a key that only the error names.
    fn add_key(slots: &[Slot], arguments: &mut Value, seen: &Seen) -> Option<String> {
        let is_named = |slot: &&Slot| words::find_word(&seen.text, &slot.field.name).is_some();
        let slot = slots.iter().filter(|slot| slot.field.kind == Kind::Key).find(is_named)?;
        let is_key = |word: &String| {
            word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
                && !words::is_one_of(word, JARGON)
                && slots.iter().all(|slot| slot.field.name != *word)
                && slot.get(arguments).is_none_or(|object| object.get(word).is_none())
        };
        let wants_key = seen.outcome == Outcome::Invalid
            && words::holds(&seen.gist, "required|missing|must have|must contain|must include");
        let key = prose::quoted(words::head(&seen.text, 1200))
            .into_iter()
            .find(is_key)
            .filter(|_| wants_key)?;
        slot.put(arguments, key.into());
        Some(slot.parameter.clone())
    }

    /// Makes one change. Gives the parameter at fault, or `None` if there is nothing left to try.
    pub fn next(
        &mut self,
        entry: &Entry,
        slots: &[Slot],
        arguments: &mut Value,
        seen: &Seen,
    ) -> Option<String> {
        if let Some(parameter) = Self::add_key(slots, arguments, seen) {
            return Some(parameter);
        }
        let slots: Vec<&Slot> = slots.iter().filter(|slot| slot.field.kind != Kind::Key).collect();
        let (present, absent): (Vec<&Slot>, Vec<&Slot>) =
            slots.iter().partition(|slot| slot.get(arguments).is_some());
        let current = |slot: &Slot| slot.get(arguments).cloned().unwrap_or_default();
        self.tried.extend(present.iter().map(|slot| (slot.parameter.clone(), current(slot))));

        let is_named = |slot: &Slot| {
            let spaced = words::split(&slot.field.name).join(" ");
            let names = [slot.field.name.to_ascii_lowercase(), spaced];
            names.iter().any(|name| words::find_word(&seen.gist, name).is_some())
        };
        let is_quoted = |slot: &Slot| {
            current(slot).as_str().is_some_and(|text| words::find_word(&seen.text, text).is_some())
        };
        let clashing: Vec<_> = present
            .iter()
            .filter(|slot| !slot.required && slot.depth() == 1 && is_named(slot))
            .collect();
        if let [_, .., last] = clashing[..]
            && words::holds(&seen.gist, EXCLUSIVE)
        {
            arguments.as_object_mut()?.remove(&last.field.name);
            return Some(last.parameter.clone());
        }
        let wants_more =
            words::holds(&seen.gist, "required|missing|provide|specif|either|at least one");
        if let Some(slot) = absent.iter().find(|slot| wants_more && is_named(slot)) {
            slot.put(arguments, slot.candidates[0].clone());
            return Some(slot.parameter.clone());
        }

        let is_path = |slot: &Slot| Role::of(entry, &slot.field).is_path();
        let unread = seen.outcome <= Outcome::Refused;
        let mut suspects: Vec<(u8, &Slot)> = Vec::new();
        for slot in present {
            let rank = [
                is_quoted(slot) && is_named(slot),
                is_quoted(slot),
                is_named(slot),
                is_path(slot),
                unread,
            ];
            suspects.extend((0..).zip(rank).find(|(_, is)| *is).map(|(rank, _)| (rank, slot)));
        }
        suspects.sort_by_key(|(rank, _)| *rank);
        for (_, slot) in suspects {
            let is_new =
                |value: &Value| !self.tried.contains(&(slot.parameter.clone(), value.clone()));
            let mut offered = offered(slot, &current(slot), is_path(slot), seen);
            offered.retain(|value| slots.iter().all(|other| *value != other.field.name));
            offered.extend(wanted(slot, &current(slot), seen));
            if let Some(value) = offered.into_iter().chain(slot.candidates.clone()).find(is_new) {
                slot.put(arguments, value);
                return Some(slot.parameter.clone());
            }
        }

        // A schema that requires nothing often just fails to say what it needs.
        let may_need_more = seen.outcome == Outcome::Invalid || entry.required().next().is_none();
        if !may_need_more || absent.is_empty() || self.filled_all {
            return None;
        }
        self.filled_all = true;
        for slot in absent.iter().filter(|slot| slot.depth() <= 2) {
            slot.put(arguments, slot.candidates[0].clone());
        }
        Some(String::new())
    }
}

/// Values of the kind that the error asks for.
fn wanted(slot: &Slot, current: &Value, seen: &Seen) -> Vec<Value> {
    if slot.field.kind != Kind::Text || slot.field.shaped {
        return Vec::new();
    }
    let complaint =
        words::head(&seen.gist, 400).split("for further information").next().unwrap_or_default();
    let kinds = WANTED.iter().filter(|(words, _)| words::says(complaint, words));
    let mut values: Vec<Value> =
        kinds.flat_map(|(_, values)| values.iter().map(|value| Value::from(*value))).collect();
    // A schema that names no type gets text.
    if current.is_string()
        && words::holds(complaint, "be an array|expected array|valid list|be a list")
    {
        values.insert(0, vec![current.clone()].into());
    }
    if words::holds(complaint, "be an object|expected object|valid dictionary") {
        values.push(mcp_assay_plugin::json!({}));
    }
    values
}

/// Values that the error itself suggests.
fn offered(slot: &Slot, current: &Value, is_path: bool, seen: &Seen) -> Vec<Value> {
    let current = current.as_str().unwrap_or_default();
    let error = if current.len() > 3 { seen.text.replace(current, "") } else { seen.text.clone() };
    if is_path {
        let wanted = prose::extension(words::head(&error, 300).lines().next().unwrap_or_default());
        let stem = current.strip_suffix(words::extension(current)).filter(|_| !seen.is_missing());
        let named = wanted.zip(stem).filter(|(_, stem)| stem.ends_with(SAMPLE) || *stem != current);
        return named.map(|(wanted, stem)| format!("{stem}{wanted}").into()).into_iter().collect();
    }
    let leads = "e.g.|example|such as| like |one of|valid|allowed|supported|available|must be|try ";
    if seen.broke_schema() && slot.field.kind != Kind::Text || !words::holds(&seen.gist, leads) {
        return Vec::new();
    }
    let examples = prose::examples(&error).into_iter().filter(|value| *value != slot.field.name);
    let values = examples.filter_map(|value| prose::harmless(&value));
    match slot.field.kind {
        Kind::Text => values.map(Value::from).collect(),
        Kind::Number => {
            values.filter_map(|text| text.parse::<i64>().ok()).map(Value::from).collect()
        }
        _ => Vec::new(),
    }
}
