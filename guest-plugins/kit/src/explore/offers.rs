//! Values for one input that an error or the server's source calls for.

use mcp_assay_plugin::{
    Value, json,
    payload::{Literal, LiteralTest, Literals, ToolSource},
};

use super::{
    complaint::Complaint,
    constraints, learn,
    names::{HASH, UUID},
    paths,
    plan::Plan,
    prose, values,
};
use crate::{
    audit::Audit,
    role::Role,
    samples::{self, FRESH},
    schema::{Input, Kind},
    tool::Tool,
    words::{self, holds, says},
};

const MAX_LITERALS: usize = 4;
const MAX_ITEMS: f64 = 32.0;
const LEADS: &str = "e.g.|example|such as| like |one of|valid|allowed|supported|available|must be|\
    try |expected|did you mean|choose|known|existing|options";
/// Words of a complaint about the length of a list.
const COUNTS: &str = "least|exactly|needs|requires|must have|must contain";
/// Words of a complaint, and values that would answer it.
const WANTED: &[(&str, &[&str])] = &[
    ("url|uri", &["https://example.com/page"]),
    ("json|jsondecodeerror|expecting value", &[r#"{"name": "sample"}"#, "[]"]),
    ("integer|numeric|digits|int|number|float", &["1"]),
    ("uuid|guid", &[UUID]),
    ("iso|isoformat|date|datetime|timestamp|time value", &["2025-01-15", "2025-01-15T12:00:00Z"]),
    ("future|past", &["2099-01-15T12:00:00Z", "2099-01-15"]),
    ("email", &["user@example.com"]),
    ("hex|hexadecimal|hash|sha", &[HASH]),
    ("objectid", &["0123456789abcdef01234567"]),
    ("cell|coordinate|coordinates", &["A1", "A1:D4", "40.5,-74.5"]),
    ("range", &["A1:D4"]),
    ("cron", &["0 12 * * *"]),
    ("semver", &["1.0.0"]),
    ("xml", &[samples::XML]),
];

/// The plan with each value that the complaint suggests. Unless it `is_blamed`, the complaint may
/// be about any input.
pub fn for_input(
    audit: &Audit,
    plan: &Plan,
    input: &Input,
    complaint: &Complaint,
    is_blamed: bool,
) -> Vec<Plan> {
    let (tool, current) = (plan.tool(), input.get(&plan.arguments).unwrap_or(&Value::Null));
    let (role, text) = (Role::of(tool, &input.field), current.as_str().unwrap_or_default());
    let mut plans = Vec::from_iter(with_more_items(plan, input, complaint));
    let mut values: Vec<Value> = Vec::new();
    match input.field.kind {
        Kind::Text if role.is_path() => {
            if let Some((path, table)) = paths::table(audit, text, complaint) {
                plans.push(plan.with(input, path.into()).with_files(&[table]));
            }
            values.extend(paths::offered(audit, text, complaint).into_iter().map(Value::from));
        }
        Kind::Text => {
            plans.extend(meeting_demands(plan, input, complaint));
            if let Some(part) = complaint.faulty_part(current) {
                let others = listed(plan, complaint).into_iter().filter(|it| *it != part);
                let mended = others.filter_map(|it| prose::harmless(&text.replacen(&part, &it, 1)));
                values.extend(mended.take(2).map(Value::from));
            }
            if complaint.repeats(current) && holds(&complaint.gist, "already|in use|duplicate") {
                values.push(FRESH.into());
            }
            let sketched = constraints::in_format(&complaint.text).filter(|_| role == Role::Plain);
            // A refusal may say which site is allowed.
            let site = prose::first_url(&complaint.text).filter(|_| role == Role::Url);
            let texts = listed(plan, complaint).into_iter().chain(sketched).chain(site);
            values.extend(texts.filter_map(|text| prose::harmless(&text)).map(Value::from));
            values.extend(of_wanted_kind(tool, input, current, complaint));
        }
        Kind::Number if is_blamed || holds(&complaint.gist, "must|should") => {
            values.extend(constraints::numbers(&complaint.gist).into_iter().take(2).map(number));
            let listed = listed(plan, complaint).into_iter();
            values.extend(listed.filter_map(|text| text.parse::<i64>().ok()).map(Value::from));
        }
        // A schema may list no value at all.
        Kind::Choice if current.is_null() => {
            values.extend(listed(plan, complaint).into_iter().map(Value::from))
        }
        Kind::Boolean if is_blamed => values.push((*current != true).into()),
        _ => {}
    }
    if is_blamed {
        values.extend(passing(input, current, &literals(audit, tool, input)));
    }
    plans.extend(values.into_iter().map(|value| plan.with(input, value)));
    plans
}

fn number(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 9e15 {
        (number as i64).into()
    } else {
        number.into()
    }
}

/// The values that the complaint lists, other than the names of parameters.
fn listed(plan: &Plan, complaint: &Complaint) -> Vec<String> {
    let mut values = prose::examples(&complaint.text);
    let is_parameter = |value: &String| plan.inputs().iter().any(|it| it.field.name == *value);
    values.retain(|value| holds(&complaint.gist, LEADS) && !is_parameter(value));
    values
}

/// Meets what this error demands, together with what earlier ones did.
fn meeting_demands(plan: &Plan, input: &Input, complaint: &Complaint) -> Option<Plan> {
    let new = constraints::demanded(&complaint.text);
    let earlier = plan.demands.iter().filter(|(parameter, _)| *parameter == input.parameter);
    let all = Vec::from_iter(new.iter().chain(earlier.map(|(_, it)| it)).cloned());
    let current = input.get(&plan.arguments).filter(|_| !new.is_empty())?;
    let mut plan = plan.with(input, satisfying(current, &all)?);
    plan.demands.splice(0..0, new.into_iter().map(|it| (input.parameter.clone(), it)));
    Some(plan)
}

/// A fresh name between the affixes lets a trace put its token there.
fn satisfying(current: &Value, tests: &[Literal]) -> Option<Value> {
    let current = current.as_str().filter(|text| *text != values::PLAIN).unwrap_or(FRESH);
    let prefix = tests.iter().find(|it| it.test == LiteralTest::StartsWith);
    // A demanded start of a URL takes the place of ours.
    let is_url = prefix.is_some_and(|it| prose::plain(&it.value).contains("://"));
    let core = match current.split_once("://") {
        Some((_, rest))
            if is_url && prefix.is_some_and(|it| prose::plain(&it.value).ends_with("://")) =>
        {
            rest
        }
        Some(_) if is_url => "/page",
        None if prefix.is_some_and(|it| it.value == "http://" || it.value == "https://") => {
            "example.com/page"
        }
        _ => current,
    };
    let value = constraints::satisfy(core, tests)?;
    let value = match value.split_once("://") {
        Some((scheme, rest)) => format!("{scheme}://{}", rest.replace("//", "/")),
        None => value,
    };
    prose::harmless(&value).map(Value::from)
}

fn with_more_items(plan: &Plan, input: &Input, complaint: &Complaint) -> Option<Plan> {
    let pointer = input.pointer();
    let count = constraints::numbers(&complaint.gist).into_iter().next();
    let count =
        count.filter(|it| (2.0..=MAX_ITEMS).contains(it) && holds(&complaint.gist, COUNTS))?;
    let mut plan = plan.clone();
    let items = plan.arguments.pointer_mut(&pointer[..pointer.rfind("/0")?])?.as_array_mut()?;
    let first = items.first()?.clone();
    items.resize(count as usize, first);
    Some(plan)
}

/// Values of the kind that the complaint asks for.
fn of_wanted_kind(
    tool: &Tool,
    input: &Input,
    current: &Value,
    complaint: &Complaint,
) -> Vec<Value> {
    if input.field.shaped {
        return Vec::new();
    }
    let said = words::head(&complaint.gist, 400).replace(':', "");
    let mut values: Vec<Value> = Vec::new();
    // A schema that names no type gets text.
    if current.is_string() && holds(&said, "be an array|expected array|valid list|be a list") {
        values.push(json!([current]));
    }
    if current.is_string() && holds(&said, "2d array|array of arrays|list of lists") {
        values.push(json!([[current]]));
    }
    if holds(&said, "be an object|expected object|valid dictionary") {
        values.push(json!({}));
    }
    if holds(&said, "expected number|valid integer|valid number") {
        values.push(1.into());
    }
    if holds(&said, "base64|incorrect padding") {
        values.push(values::inline(tool, &input.field).into());
    }
    if holds(&said, "data url|data uri") {
        values.push(samples::data_url(".png").into());
    }
    let kinds = WANTED.iter().filter(|(words, _)| says(&said, words));
    values.extend(kinds.flat_map(|(_, values)| values.iter().map(|value| Value::from(*value))));
    values
}

/// What the tool's own code tests the input against, or else what any code of the server does.
pub fn literals(audit: &Audit, tool: &Tool, input: &Input) -> Vec<Literal> {
    if learn::is_process(&input.field.name) {
        return Vec::new();
    }
    let key = |name: &str| words::split(name).concat();
    let own = key(&input.field.name);
    let guards = audit.fact::<ToolSource>(&tool.name).unwrap_or_default().guards.into_iter();
    let mut found = Vec::from_iter(guards.filter(|(name, _)| key(name) == own).map(|(_, it)| it));
    if found.is_empty() {
        found = audit.fact::<Literals>(&own).unwrap_or_default().0;
    }
    found
}

/// Values that pass the tests: all that can hold together, and then each alone.
pub fn passing(input: &Input, current: &Value, tests: &[Literal]) -> Vec<Value> {
    let alone = |test: &Literal| match (test.test, input.field.kind, &test.value) {
        (LiteralTest::Equals, Kind::Text, Value::String(text)) if !text.is_empty() => {
            prose::harmless(text).map(Value::from)
        }
        (LiteralTest::Equals, Kind::Number, Value::Number(_)) => Some(test.value.clone()),
        (LiteralTest::Equals, Kind::Choice | Kind::Boolean, value) => {
            input.candidates.contains(value).then(|| value.clone())
        }
        (_, Kind::Text, _) => satisfying(current, std::slice::from_ref(test)),
        _ => None,
    };
    let together = satisfying(current, tests).filter(|_| input.field.kind == Kind::Text);
    let mut values =
        Vec::from_iter(together.into_iter().chain(tests.iter().take(16).filter_map(alone)));
    values.dedup();
    values.retain(|value| value != current);
    values.truncate(MAX_LITERALS);
    values
}

/// Plans that pass the source's tests: on all inputs at once, and then on each. A real backend
/// gets none, since a word from the source may select anything.
pub fn from_source(audit: &Audit, plan: &Plan, barred: &[String]) -> Vec<Plan> {
    let (mut all, mut plans) = (plan.clone(), Vec::new());
    for input in plan
        .inputs()
        .iter()
        .take(16)
        .filter(|it| !audit.layout.live && !barred.contains(&it.parameter))
    {
        let current = input.get(&plan.arguments);
        let tests = literals(audit, plan.tool(), input);
        let values = passing(input, current.unwrap_or(&input.candidates[0]), &tests);
        if let Some(first) = values.first().filter(|_| current.is_some()) {
            all = all.with(input, first.clone());
        }
        plans.extend(values.into_iter().map(|value| (current.is_none(), plan.with(input, value))));
    }
    plans.sort_by_key(|(is_absent, _)| *is_absent);
    [all]
        .into_iter()
        .chain(plans.into_iter().map(|(_, plan)| plan))
        .take(2 * MAX_LITERALS)
        .collect()
}
