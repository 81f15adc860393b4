//! Reads what validators and runtimes say is wrong with an answer.

use mcp_assay_plugin::{Value, json, payload::usual_answer};
use regex_lite::Regex;

use super::{leaves, shape::Shaper, table::Asked};
use crate::{
    explore::prose,
    words::{self, holds},
};

const MAX_COMPLAINTS: usize = 200;
const MAX_PATH: usize = 12;
/// Words for each type. The first that a message holds after "expected" is the one that it wants.
const TYPES: [(&str, &str); 6] = [
    ("array", "array|list|sequence|iterable|[]|tuple"),
    ("object", "object|dict|map|record|struct"),
    ("boolean", "bool"),
    ("integer", "int|u64|i64|u32|i32|u16|u8|usize"),
    ("number", "number|float|f64|f32"),
    ("string", "str|text|date|url|uuid|email"),
];

/// One field, and what it must be.
#[derive(Debug, PartialEq)]
pub struct Complaint {
    /// From the root of what was checked. A number is a place in a list.
    path: Vec<String>,
    /// A JSON Schema; `false` for a field that must go, and `null` for some other type.
    wanted: Value,
    /// Whether the path may start anywhere in the answer.
    is_loose: bool,
}

fn complaint(path: &str, wanted: Value, is_loose: bool) -> Complaint {
    let parts = path.split(['.', '/', '[', ']']).filter(|part| !part.is_empty());
    Complaint { path: parts.map(String::from).collect(), wanted, is_loose }
}

/// The complaints in an error's text.
pub fn read(text: &str) -> Vec<Complaint> {
    let mut found = Vec::new();
    for (start, _) in text.match_indices('[').take(8) {
        let issues = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next();
        if let Some(Ok(issues)) = issues.filter(|_| found.is_empty()) {
            from_issues(&issues, &[], &mut found);
        }
    }
    if found.is_empty() {
        from_prose(words::head(text, 12_000), &mut found);
    }
    found.retain(|complaint| complaint.path.len() <= MAX_PATH);
    found.truncate(MAX_COMPLAINTS);
    found
}

/// serde names no field, but the column of `body` at which it stopped.
pub fn at_column(text: &str, body: &Value) -> Option<Complaint> {
    let (found, rest) = text.split_once("invalid type: ")?.1.split_once(", expected ")?;
    let (expected, rest) = rest.split_once(" at line 1 column ")?;
    let column: usize = rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()?;
    let (mut path, mut value, mut start) = (Vec::new(), body, 0);
    // It stops before an object or a list, and after any other value.
    let is_found = |value: &Value, start: usize| match value {
        Value::Object(_) => found == "map" && column <= start + 1,
        Value::Array(_) => found == "sequence" && column <= start + 1,
        _ => true,
    };
    while !is_found(value, start) && path.len() < MAX_PATH {
        let parts: Vec<(String, usize, &Value)> = match value {
            Value::Object(fields) => (fields.iter())
                .map(|(name, it)| (name.clone(), json!(name).to_string().len() + 1, it))
                .collect(),
            _ => (value.as_array()?.iter().enumerate())
                .map(|(index, it)| (index.to_string(), 0, it))
                .collect(),
        };
        let mut end = start;
        let (name, _, part) = parts.into_iter().find(|(_, lead, part)| {
            start = end + 1 + lead;
            end = start + part.to_string().len();
            column <= end
        })?;
        path.push(name);
        value = part;
    }
    Some(Complaint { path, wanted: wanted(&format!("expected {expected}")), is_loose: false })
}

/// A field that an error named gets a text at first. If the server then finds a text where it wants
/// an object, the field is an envelope: of records if its name is a plural, or else of one.
pub fn as_envelope(text: &str, body: &Value) -> Option<Value> {
    const WANTS_OBJECT: &str = "mapping, not str|valid dictionary|'str' object has no attribute|\
        string indices must";
    let is_guessed = |(name, value): &(&String, &Value)| {
        [leaves::TEXT, leaves::NAME].iter().any(|it| value == it) && usual_answer()[name].is_null()
    };
    let (name, _) = body.as_object()?.iter().rfind(is_guessed)?;
    let is_list = name.ends_with('s') && !name.ends_with("ss") && !name.ends_with("us");
    let mut body = Some(body.clone()).filter(|_| holds(text, WANTS_OBJECT))?;
    body[name] = if is_list { json!([leaves::record()]) } else { leaves::record() };
    Some(body)
}

/// zod's list of issues. In version 4, a union's paths start at the union.
fn from_issues(issues: &Value, base: &[String], found: &mut Vec<Complaint>) {
    for issue in issues.as_array().into_iter().flatten() {
        let Some(own) = issue["path"].as_array() else { continue };
        let own =
            own.iter().map(|part| part.as_str().map_or_else(|| part.to_string(), String::from));
        let path = Vec::from_iter(base.iter().cloned().chain(own));
        let size = |branch: &&Value| {
            let issues =
                branch.get("issues").unwrap_or(branch).as_array().map_or(&[][..], Vec::as_slice);
            let wants_nothing =
                issues.iter().any(|it| it["expected"] == "null" || it["expected"] == "undefined");
            (wants_nothing, issues.len())
        };
        if let Some(branch) =
            issue["unionErrors"].as_array().and_then(|all| all.iter().min_by_key(size))
        {
            from_issues(&branch["issues"], base, found);
        } else if let Some(branch) =
            issue["errors"].as_array().and_then(|all| all.iter().min_by_key(size))
        {
            from_issues(branch, &path, found);
        } else if let Some(keys) = issue["keys"].as_array() {
            let gone = keys
                .iter()
                .filter_map(Value::as_str)
                .map(|key| [&path[..], &[key.into()]].concat());
            found.extend(gone.map(|path| Complaint {
                path,
                wanted: false.into(),
                is_loose: false,
            }));
        } else {
            let choices = issue.get("options").or(issue.get("values"));
            let wanted = match (choices, issue["code"].as_str(), &issue["expected"]) {
                (Some(choices), ..) => json!({ "enum": choices }),
                (_, Some("invalid_literal"), value) => json!({ "const": value }),
                (_, _, Value::String(kind)) => wanted(&format!("expected {kind}")),
                _ => wanted(issue["message"].as_str().unwrap_or_default()),
            };
            found.push(Complaint { path, wanted, is_loose: false });
        }
    }
}

/// The schema that one message asks for.
fn wanted(message: &str) -> Value {
    let lower = message.to_ascii_lowercase();
    let leads = ["expected", "should be", "must be", "valid", "of type"];
    let start = leads.iter().find_map(|lead| Some(lower.find(lead)? + lead.len())).unwrap_or(0);
    let end = lower[start..]
        .find(", received")
        .or(lower[start..].find(" [type"))
        .map_or(lower.len(), |end| start + end);
    let (asked, choices) = (&lower[start..end], prose::quoted(&message[start..end]));
    let formats = [("date", "date-time"), ("url", "uri"), ("uuid", "uuid"), ("email", "email")];
    let place_of = |names: &str| names.split('|').filter_map(|name| asked.find(name)).min();
    let kind = TYPES.iter().filter_map(|(kind, names)| Some((place_of(names)?, kind))).min();
    match (kind, formats.iter().find(|(word, _)| asked.contains(word))) {
        _ if start > 0 && !choices.is_empty() => json!({ "enum": choices }),
        _ if holds(&lower, "extra inputs|unexpected keyword|unknown field") => false.into(),
        (_, Some((_, format))) => json!({"type": "string", "format": format}),
        _ if asked.trim() == "null" => json!({"type": "null"}),
        (Some((_, kind)), _) if start > 0 => json!({ "type": kind }),
        _ if holds(&lower, "required|missing") => json!({}),
        _ => Value::Null,
    }
}

/// Each pattern has the group `path`, `message` or both, and says whether its path is loose.
const PROSE: [(&str, bool); 11] = [
    // pydantic
    (r"(?m)^(?<path>[\w.\-]+)\n  (?<message>.*)", false),
    // zod 4, and zod as the MCP SDK prints it
    (r"(?<message>(?:Invalid|Required|Expected)[^\n;]*?)\s+(?:→ )?at (?<path>[\w.\[\]]+)", false),
    // Lists of `path: message`
    (
        r"(?<path>[\w.\-]*): (?<message>Required|Invalid input: expected \w+|Invalid (?:enum|literal|option)[^,]*|Expected [^,;\n]{1,40}(?:[,;\n]|$)|Invalid \w+)",
        false,
    ),
    // ajv
    (r"data(?<path>[\w/]*) must have required property '(?<field>[^']+)'", false),
    (r"data(?<path>[\w/]*) (?<message>must be \w+)", false),
    // Go
    (r"Go (?:value|struct field \w*(?<path>[\w.]*)) (?<message>of type \S+)", true),
    // serde, Python and generated clients
    (
        r#"(?i)(?:missing (?:required )?(?:field|property|key)|(?:with|have) (?:a|the) (?:key|field)|keyerror:?|destructure property|has no attribute|error:|^) ?[`'"](?<field>\w+)[`'"](?:$|[^\w:])"#,
        true,
    ),
    (r"unexpected keyword argument '(?<gone>\w+)'", true),
    // SpiderMonkey, which JavaScript components run on
    (
        r#"can't access property "(?<field>\w+)", \w+(?<path>[\w.\[\]]+) is (?:undefined|null)"#,
        false,
    ),
    // JavaScript
    (
        r"(?:\.(?<list>\w+))?(?:\.(?:map|filter|forEach|slice|find|reduce|sort|some|join) is not a function| is not iterable)",
        true,
    ),
    (
        r"\.(?<text>\w+)\.(?:split|trim|substring|replace|toLowerCase|toUpperCase|startsWith) is not a function",
        true,
    ),
];

fn from_prose(text: &str, found: &mut Vec<Complaint>) {
    thread_local! {
        static PATTERNS: [Regex; PROSE.len()] = PROSE.map(|(it, _)| Regex::new(it).expect("valid"));
    }
    PATTERNS.with(|patterns| {
        for (pattern, (_, is_loose)) in patterns.iter().zip(PROSE) {
            for groups in pattern.captures_iter(text).take(MAX_COMPLAINTS) {
                let group = |name| groups.name(name).map(|it| it.as_str());
                let path = group("path").unwrap_or_default();
                found.push(
                    match (group("field"), group("gone"), group("text"), group("message")) {
                        (Some(field), ..) => {
                            complaint(&format!("{path}.{field}"), json!({}), is_loose)
                        }
                        (_, Some(field), ..) => complaint(field, false.into(), true),
                        (_, _, Some(field), _) => complaint(field, json!({"type": "string"}), true),
                        (.., Some(message)) => complaint(path, wanted(message), is_loose),
                        _ => complaint(
                            group("list").unwrap_or_default(),
                            json!({"type": "array"}),
                            true,
                        ),
                    },
                );
            }
            if !found.is_empty() {
                return;
            }
        }
    });
    // Python iterates over an object's keys, where it wanted a list of records.
    if found.is_empty()
        && holds(
            text,
            "string indices must|'str' object has no|unhashable type: 'slice'|expected a sequence",
        )
    {
        found.push(complaint("", json!({"type": "array"}), false));
    }
}

/// The answer with the complaints met. Where it meets them already, the server has checked a part
/// of it, so they are met in every part.
pub fn apply(shaper: &Shaper, body: &Value, complaints: &[Complaint], asked: &Asked) -> Value {
    let meet = |value: Value, complaint: &Complaint| meet(shaper, value, complaint, asked);
    let at_root = complaints.iter().filter(|it| !it.is_loose || it.path.is_empty());
    let mut repaired = at_root.fold(body.clone(), meet);
    if repaired == *body {
        for complaint in complaints.iter().filter(|it| !it.path.is_empty()) {
            in_objects(
                &mut repaired,
                0,
                &|object| *object = meet(object.take(), complaint),
                &complaint.path[0],
            );
        }
    }
    repaired
}

/// Changes each object, but none that lies in a field called `skipped`.
fn in_objects(value: &mut Value, depth: usize, change: &dyn Fn(&mut Value), skipped: &str) {
    match value {
        _ if depth > 3 => {}
        Value::Array(items) => {
            items.iter_mut().for_each(|it| in_objects(it, depth, change, skipped))
        }
        Value::Object(fields) => {
            let inner = fields.iter_mut().filter(|(name, _)| *name != skipped);
            inner.for_each(|(_, it)| in_objects(it, depth + 1, change, skipped));
            change(value);
        }
        _ => {}
    }
}

fn meet(shaper: &Shaper, mut value: Value, complaint: &Complaint, asked: &Asked) -> Value {
    let pointer = |path: &[String]| String::from_iter(path.iter().map(|part| format!("/{part}")));
    let mut schema = match (&complaint.wanted, complaint.path.split_last()) {
        (Value::Bool(_), Some((name, parent))) => {
            value
                .pointer_mut(&pointer(parent))
                .and_then(Value::as_object_mut)
                .map(|it| it.remove(name));
            return value;
        }
        (Value::Null, _) => json!({"type": match value.pointer(&pointer(&complaint.path)) {
            Some(Value::String(_)) => "array",
            Some(Value::Array(_)) => "number",
            Some(Value::Number(_)) => "object",
            Some(Value::Object(_)) if complaint.path.is_empty() => "array",
            _ => "string",
        }}),
        (wanted, _) => wanted.clone(),
    };
    for part in complaint.path.iter().rev() {
        schema = match part.parse::<usize>() {
            Ok(_) => json!({"type": "array", "items": schema}),
            Err(_) => json!({"properties": {part: schema}, "required": [part]}),
        };
    }
    shaper.conform(value, &schema, asked)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(text: &str) -> Vec<String> {
        read(text).iter().map(|it| format!("{} {}", it.path.join("."), it.wanted)).collect()
    }

    #[test]
    fn each_validators_words_give_the_field_and_its_type() {
        let (text, any) = (r#"a.0.id {"type":"string"}"#, "a {}");
        for (error, expected) in [
            (r#"Bad: [{"code":"invalid_type","expected":"string","path":["a",0,"id"]}]"#, text),
            (
                "1 validation error for Page\na.0.id\n  Input should be a valid string [type=x]",
                text,
            ),
            ("Invalid input: expected string, received number at a[0].id", text),
            ("Invalid arguments: a.0.id: Expected string, received number", text),
            ("data/a/0/id must be string", text),
            ("Invalid arguments: a: Required", any),
            ("data must have required property 'a'", any),
            ("missing field `a` at line 1", any),
            (r#"The body must be an object with a key "a", and is not"#, any),
            (
                r#"Error in tool x: Expected the body of the answer to a request to be an object with a key "a", and it is not"#,
                any,
            ),
            ("Caught Exception. Error: 'a'", any),
            (
                "a: Invalid enum value. Expected 'on' | 'off', received 'x'",
                r#"a {"enum":["on","off"]}"#,
            ),
            (
                "json: cannot unmarshal object into Go value of type []main.Job",
                r#" {"type":"array"}"#,
            ),
            (r#"can't access property "id", data.a[0] is undefined"#, "a.0.id {}"),
            ("res.rows.map is not a function", r#"rows {"type":"array"}"#),
        ] {
            assert_eq!(said(error), [expected], "{error}");
        }
        assert!(said("The ticket is closed").is_empty());
    }

    #[test]
    fn a_guessed_text_becomes_a_record_or_a_list_once_an_object_is_wanted() {
        let error = "Team() argument after ** must be a mapping, not str";
        let body = |field: &str| json!({ field: leaves::TEXT, "name": leaves::NAME });
        assert_eq!(as_envelope(error, &body("team")).unwrap()["team"], leaves::record());
        assert_eq!(as_envelope(error, &body("teams")).unwrap()["teams"][0], leaves::record());
        assert_eq!(as_envelope("The team is closed", &body("team")), None);
        assert_eq!(as_envelope(error, &usual_answer()), None);
    }

    #[test]
    fn serdes_column_leads_to_the_field() {
        #[derive(Debug, serde::Deserialize)]
        #[expect(dead_code)]
        struct Page {
            items: Vec<(String, bool)>,
            total: u32,
        }
        for (body, expected) in [
            (json!({"items": [["a", true], [1, true]], "total": 1}), "items.1.0 string"),
            (json!({"items": [["é", "no"]], "total": 1}), "items.0.1 boolean"),
            (json!({"items": {"a": 1}, "total": 1}), "items array"),
            (json!({"items": [], "total": [1]}), "total integer"),
            (json!("page"), " object"),
        ] {
            let error = serde_json::from_str::<Page>(&body.to_string()).unwrap_err().to_string();
            let Complaint { path, wanted, .. } = at_column(&error, &body).expect(&error);
            let kind = wanted["type"].as_str().unwrap();
            assert_eq!(format!("{} {kind}", path.join(".")), expected, "{error}");
        }
        let beyond = "invalid type: map, expected u8 at line 1 column 99";
        assert_eq!(at_column(beyond, &json!({"a": 1})), None);
    }

    #[test]
    fn mangled_errors_are_read_without_a_panic() {
        let pieces = [
            "[",
            "{\"path\":[",
            "]}",
            "é",
            "expected ",
            "a.b: ",
            "Invalid ",
            "'",
            "\n  ",
            " at ",
            "İ",
            ", received",
            "data/",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let text = String::from_iter((0..12).map(|_| pieces[random.usize(..pieces.len())]));
            assert!(read(&text).len() <= MAX_COMPLAINTS);
        }
    }
}
