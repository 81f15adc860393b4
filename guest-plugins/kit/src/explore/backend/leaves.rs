//! Plausible values for the fields of an answer.

use mcp_assay_plugin::{
    Value, json,
    payload::{ARGUMENT, LiteralTest, Literals, ToolSource, usual_answer},
};

use super::table::Asked;
use crate::{
    audit::Audit,
    explore::prose,
    schema::{Node, Pattern, of_format},
    tool::Tool,
    words::{self, any_is_one_of, holds, is_one_of},
};

/// What things are called, as they are in arguments.
pub const NAME: &str = "sample";
pub const TEXT: &str = "specimen";
/// Fields that say how a request went.
pub const STATUS: &str = "statu|state|code|statuscode|result|outcome|phase|errcode|errno|retcode";
const BAD: &str = "err|fail|denied|invalid|cancel|timeout|timed|pending|running|queue|process|progress|\
    expire|not_|not |unknown|zero|delete|abort|reject|limit|wait|scraping|initializ|undefined|null";
const GOOD: &str = "ok|success|succeeded|completed|complete|done|finished|ready|active|open";
const TRUE: &str = "ok|success|successful|done|valid|enabled|active|ready|finished|complete|completed|\
    available|exists|found|verified|authenticated|acknowledged|merged|created|can";
/// Text for names whose last word is one of these.
const BY_NAME: &[(&str, &str)] = &[
    ("id|ids|number|iid|gid", "1"),
    ("name|title|key|slug|label|login|username|handle", NAME),
    ("uuid|guid", "3f2b8c1e-7a4d-4e9b-8c5f-1d6a2b7e9c40"),
    (
        "url|urls|uri|href|link|endpoint|permalink|src|website|image|images",
        "https://backend.example/sample",
    ),
    ("host|hostname|domain", "backend.example"),
    ("email|mail", "sample@example.com"),
    (
        "at|date|time|datetime|timestamp|created|updated|modified|published|deadline|start|end",
        "2024-01-01T00:00:00Z",
    ),
    ("sha|hash|digest|checksum|etag", "0123456789abcdef0123456789abcdef01234567"),
    ("version", "1.0.0"),
    ("filename|file|path", "sample.txt"),
    ("mime|mimetype", "text/plain"),
    ("encoding", "base64"),
    ("base64|b64", "c2FtcGxl"),
    ("json", r#"{"name": "sample"}"#),
    ("html", "<p>A sample page.</p>"),
    ("language|lang|locale", "en"),
    ("currency", "USD"),
    ("color|colour", "#336699"),
    ("status|state", "completed"),
    ("description|text|body|content|summary|snippet|extract|markdown", "A specimen record."),
];
const NUMBERS: &str = "count|total|size|length|page|pages|score|price|amount|index|lat|lng|lon|latitude|\
    longitude|width|height|duration|rank|rating|limit|offset|dimension|ms|seconds|tokens";

/// Where in an answer a value stands.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The field's name. The items of a list have that of the list.
    pub name: &'a str,
    pub parent: &'a str,
    pub depth: usize,
    pub asked: &'a Asked,
}

impl<'a> Place<'a> {
    pub fn field(self, name: &'a str) -> Self {
        Self { name, parent: self.name, depth: self.depth + 1, ..self }
    }

    pub fn item(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

/// Whether a field is best left out or empty: with it, a reader would give up or ask for more.
pub fn is_absent(name: &str) -> bool {
    let name = words::split(name);
    any_is_one_of(
        &name,
        "error|errors|err|fault|exception|failure|failures|warnings|next|cursor|after|continue|continuation|more|truncated",
    ) || is_one_of(
        &name.concat(),
        "offset|pagetoken|errmsg|redirect|redirects|missing|paging|deletedat|pageprops",
    )
}

/// Whether a value is one that a server takes for a failure, or for a reason to ask again.
pub fn is_bad(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty() || holds(&text.to_ascii_lowercase(), BAD),
        Value::Number(number) => number.as_i64().is_some_and(|code| !(0..300).contains(&code)),
        _ => value.is_null(),
    }
}

/// One record of the usual answer.
pub fn record() -> Value {
    usual_answer()["items"][0].take()
}

pub struct Leaves<'a> {
    pub audit: &'a Audit,
    pub tool: &'a Tool,
    pub arguments: &'a Value,
    pub source: &'a ToolSource,
}

impl Leaves<'_> {
    /// `value` if it will do, or else a better one. `kind` is absent where any type may do.
    pub fn fit(&self, value: Value, node: &Node, kind: Option<&str>, place: Place) -> Value {
        let choices = node.get("const").map(std::slice::from_ref);
        if let Some(choices) =
            choices.or(node.get("enum").and_then(Value::as_array).map(Vec::as_slice))
        {
            return if choices.contains(&value) && !value.is_null() {
                value
            } else {
                choose(choices)
            };
        }
        let fits = |value: &Value| {
            kind.map_or(!value.is_null(), |kind| is_of_type(value, kind)) && is_valid(value, node)
        };
        let examples = node.get("examples").and_then(Value::as_array).into_iter().flatten();
        let examples = examples.chain(node.get("example")).filter(|it| !is_bad(it) && fits(it));
        let examples = Vec::from_iter(examples.filter_map(harmless));
        let is_mirror = value.as_str().is_some_and(|text| text.starts_with(ARGUMENT));
        if fits(&value) && (examples.is_empty() || examples.contains(&value) || is_mirror) {
            return value;
        }
        let is_status = is_one_of(&words::key(place.name), STATUS);
        let compared = self.literals(place.name, is_status).into_iter().filter(|it| !is_bad(it));
        let examples = examples.into_iter().next().map(|it| self.as_argument(it));
        let mirrored = self.mirrored(node, kind, place);
        let mut candidates = (examples.into_iter().chain(compared).chain(mirrored))
            .chain(node.text("format").and_then(of_format).map(Value::from))
            .chain([by_name(place, kind)]);
        candidates.find(fits).unwrap_or_else(|| within_bounds(node, kind))
    }

    /// What the source compares a field with: in this tool's code, and if `anywhere`, in the rest.
    pub fn literals(&self, name: &str, anywhere: bool) -> Vec<Value> {
        let key = words::split(name).concat();
        let own = self.source.guards.iter().filter(|(name, _)| words::split(name).concat() == key);
        let others =
            anywhere.then(|| self.audit.fact::<Literals>(&key)).flatten().unwrap_or_default();
        let is_text = |test| {
            matches!(test, LiteralTest::Equals | LiteralTest::StartsWith | LiteralTest::Contains)
        };
        let mut values = Vec::new();
        for literal in
            own.map(|(_, literal)| literal).chain(&others.0).filter(|it| is_text(it.test))
        {
            values.extend(harmless(&literal.value).filter(|value| !values.contains(value)));
        }
        values
    }

    /// A value that is one of the call's arguments follows that argument.
    fn as_argument(&self, value: Value) -> Value {
        let mut arguments = self.arguments.as_object().into_iter().flatten();
        let same = arguments.find(|(name, given)| **given == value && is_word(name));
        match same.filter(|_| value.as_str().is_some_and(is_word)) {
            Some((name, _)) => format!("{ARGUMENT}/{name}}}").into(),
            None => value,
        }
    }

    /// The argument that this field stands for, so that the server finds what it asked for.
    fn mirrored(&self, node: &Node, kind: Option<&str>, place: Place) -> Option<Value> {
        // A tool that makes something looks first whether it is there already.
        let is_check = place.asked.method == "GET" && self.tool.is_called("create|new|add");
        if is_check || node.get("pattern").or(node.get("format")).is_some() || place.name.is_empty()
        {
            return None;
        }
        let key = words::key(place.name);
        let owner = match words::key(place.parent) {
            parent if is_one_of(&parent, "|data|item|result|value|record|node") => {
                words::key(words::part(place.asked.place()).1)
            }
            parent => parent,
        };
        let is_handle = is_one_of(&key, "id|name|key|slug");
        let (name, value) = self.arguments.as_object()?.iter().find(|(name, _)| {
            let name = words::key(name);
            name == key && (place.depth <= 3 || !is_handle)
                || is_handle && name == format!("{owner}{key}")
                || key == "name" && name == owner
        })?;
        match value {
            Value::Number(_) if kind != Some("string") => Some(value.clone()),
            Value::String(text) if !is_word(text) => None,
            Value::String(_) | Value::Number(_) if is_word(name) => {
                Some(format!("{ARGUMENT}/{name}}}").into())
            }
            _ => None,
        }
    }
}

pub fn is_of_type(value: &Value, kind: &str) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(_) => kind == "boolean",
        Value::Number(_) => matches!(kind, "number" | "integer"),
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

fn is_word(text: &str) -> bool {
    text.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it))
}

/// The value, unless it names a real place.
fn harmless(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) if text.len() <= 200 => prose::harmless(text).map(Value::from),
        Value::Number(_) | Value::Bool(_) => Some(value.clone()),
        _ => None,
    }
}

/// The choice that is likeliest to stand for success.
fn choose(choices: &[Value]) -> Value {
    let is_good =
        |it: &&Value| it.as_str().is_some_and(|it| is_one_of(&it.to_ascii_lowercase(), GOOD));
    let best = choices.iter().find(is_good).or_else(|| choices.iter().find(|it| !is_bad(it)));
    best.or(choices.first()).cloned().unwrap_or_default()
}

fn is_valid(value: &Value, node: &Node) -> bool {
    let within = |size: f64, least, most| {
        node.number(least).is_none_or(|it| size >= it)
            && node.number(most).is_none_or(|it| size <= it)
    };
    match value {
        Value::String(text) => {
            let has_format = match node.text("format").unwrap_or_default() {
                "uri" | "url" => text.contains("://"),
                "date-time" => text.contains('T') && text.contains(':'),
                format => of_format(format).is_none_or(|sample| sample == text),
            };
            let pattern = node.text("pattern").and_then(Pattern::new);
            has_format
                && within(text.len() as f64, "minLength", "maxLength")
                && pattern.is_none_or(|it| it.allows(text))
        }
        Value::Number(number) => within(number.as_f64().unwrap_or_default(), "minimum", "maximum"),
        _ => true,
    }
}

fn within_bounds(node: &Node, kind: Option<&str>) -> Value {
    if matches!(kind, Some("number" | "integer")) {
        return node.get("minimum").or(node.get("maximum")).cloned().unwrap_or(1.into());
    }
    let least = (node.number("minLength").unwrap_or(1.0) as usize).min(1024);
    let made = node.text("pattern").and_then(Pattern::new).and_then(|pattern| {
        pattern.samples(least).find(|text| is_valid(&text.as_str().into(), node))
    });
    made.and_then(|text| prose::harmless(&text)).unwrap_or_else(|| "a".repeat(least)).into()
}

fn by_name(place: Place, kind: Option<&str>) -> Value {
    // A map's entries go by the map's name.
    let name = words::split(if place.name == NAME { place.parent } else { place.name });
    let last = name.last().map_or("", String::as_str);
    let is_flag = name.first().is_some_and(|first| is_one_of(first, "is|has|can"))
        || is_one_of(last, TRUE) && last != "created";
    let text = BY_NAME.iter().find(|(names, _)| is_one_of(last, names)).map(|(_, text)| *text);
    let is_time = text.is_some_and(|text| text.ends_with('Z'));
    match kind {
        Some("boolean") => (any_is_one_of(&name, TRUE) && !is_absent(place.name)).into(),
        Some("number" | "integer") if is_time => 1_704_067_200.into(),
        Some("number" | "integer") if is_absent(place.name) || is_one_of(last, "code|errno") => {
            0.into()
        }
        Some("number" | "integer") if last == "status" => 200.into(),
        Some("number" | "integer") => 1.into(),
        Some(_) if is_absent(place.name) => "".into(),
        None if is_flag => by_name(place, Some("boolean")),
        None if is_one_of(last, NUMBERS) => 1.into(),
        None if is_one_of(
            last,
            "|data|result|item|record|response|attributes|properties|metadata|meta|info|details|config|settings",
        ) =>
        {
            record()
        }
        None if is_one_of(last, "items|results|records|entries|rows|values")
            && place.name != place.parent =>
        {
            json!([record()])
        }
        _ => text.unwrap_or(TEXT).into(),
    }
}
