//! Parameters that a schema leaves out, and that an error, a sibling tool or the source names.

use mcp_assay_plugin::{Value, json, payload::ToolSource};

use super::{complaint::Complaint, prose};
use crate::{
    audit::Audit,
    schema::{Input, Kind},
    tool::{Form, Tool},
    words::{self, is_one_of},
};

const MAX_NEW: usize = 8;
/// What validators put in quotes besides the names of fields.
const JARGON: &str = "code|expected|received|message|undefined|string|object|array|number|required|\
    invalid_type|custom|parameter|parameters|argument|arguments|field|fields|missing|is|are";

/// Whether the tool lists any parameter.
pub fn are_listed(tool: &Tool) -> bool {
    tool.schema["properties"].as_object().is_some_and(|found| !found.is_empty())
        || ["anyOf", "oneOf", "allOf", "$ref"].iter().any(|it| tool.schema.get(it).is_some())
}

/// Schemas with the parameters that an error asks for: in a free-form object, and at the top.
pub fn asked_for(
    audit: &Audit,
    tool: &Tool,
    inputs: &[Input],
    reply: &str,
    complaint: &Complaint,
) -> Vec<Value> {
    let mut named: Vec<(String, Value)> = Vec::new();
    let mut add = |name: String, schema: Value| {
        // A name in capitals is a variable's.
        let is_new = name.contains(|letter: char| letter.is_ascii_lowercase())
            && prose::identifiers(&name).first() == Some(&(0..name.len()))
            && !is_one_of(&name.to_ascii_lowercase(), JARGON)
            && inputs.iter().all(|it| {
                it.parameter.split('.').all(|part| words::key(part) != words::key(&name))
            })
            && audit.find(&name).is_none()
            && named.iter().all(|(known, _)| *known != name);
        if is_new && named.len() < MAX_NEW {
            named.push((name, schema));
        }
    };
    // Python's error for a missing key is that key alone.
    let alone = complaint.text.rsplit(": ").next().unwrap_or_default().trim();
    if let [key] = &prose::quoted(alone)[..]
        && key.len() + 2 == alone.len()
        && !complaint.lacks_thing()
    {
        add(key.clone(), json!({}));
    }
    if complaint.wants_more() {
        for (name, schema) in of_siblings(audit, complaint) {
            add(name, schema);
        }
        for (name, kind) in prose::missing_parameters(reply) {
            add(name, json!({ "type": kind }));
        }
        if inputs.iter().any(|input| input.field.kind == Kind::Key) {
            prose::quoted(&complaint.text).into_iter().for_each(|name| add(name, json!({})));
        }
    }
    if named.is_empty() || tool.form != Form::Tool {
        return Vec::new();
    }
    let mut objects = Vec::from_iter(inputs.iter().filter(|input| input.field.kind == Kind::Key));
    objects.sort_by_key(|input| complaint.mention(&input.field.name).is_none());
    let places = objects.into_iter().take(2).filter_map(|input| place_of(&tool.schema, input));
    let top = (tool.schema["additionalProperties"] != false || !are_listed(tool)).then(String::new);
    let with_named = |place: String| {
        let mut schema = if tool.schema.is_object() { tool.schema.clone() } else { json!({}) };
        let object = schema.pointer_mut(&place).filter(|it| it.is_object())?;
        // Its other keys are still input.
        if !place.is_empty()
            && object["additionalProperties"].as_object().is_none_or(|it| it.is_empty())
        {
            object["additionalProperties"] = json!({"type": "string"});
        }
        named.iter().for_each(|(name, own)| declare(object, name, own.clone(), true));
        Some(schema)
    };
    places.chain(top).filter_map(with_named).collect()
}

/// The parameters of other tools that the error names.
fn of_siblings(audit: &Audit, complaint: &Complaint) -> Vec<(String, Value)> {
    let tools = audit.catalog().tools.iter();
    let all = tools.filter_map(|tool| tool.schema["properties"].as_object()).flatten();
    let is_named = |(name, _): &(&String, &Value)| {
        let parts = words::split(name);
        parts.len() > 1
            && complaint.gist.contains(&parts[0])
            && complaint.find(&parts.concat()).is_some()
    };
    all.filter(is_named).take(MAX_NEW).map(|(name, own)| (name.clone(), own.clone())).collect()
}

/// The JSON pointer to the schema of a free-form object.
fn place_of(schema: &Value, input: &Input) -> Option<String> {
    let mut place = String::new();
    for part in input.pointer().split('/').skip(1) {
        let step = if part == "0" { "/items".into() } else { format!("/properties/{part}") };
        let reference =
            schema.pointer(&place)?["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        let starts =
            ["", "/anyOf/0", "/anyOf/1", "/oneOf/0"].map(|branch| format!("{place}{branch}"));
        let mut places = starts.into_iter().chain(reference.map(String::from)).map(|it| it + &step);
        place = places.find(|place| schema.pointer(place).is_some())?;
    }
    Some(place)
}

/// Adds the parameters that the tool's code reads. They get no type, since none is promised.
pub fn add_from_source(audit: &Audit, tool: &mut Tool) {
    let Some(ToolSource { parameters, .. }) = audit.fact(&tool.name) else { return };
    let listed = tool.schema.to_string();
    if tool.form == Form::Tool
        && tool.schema.is_object()
        && tool.schema["additionalProperties"] != false
    {
        let unlisted = parameters.iter().filter(|name| !listed.contains(&format!("\"{name}\"")));
        unlisted.take(MAX_NEW).for_each(|name| declare(&mut tool.schema, name, json!({}), false));
    }
}

/// Adds the parameters of a user's example to a schema that lists none.
pub fn add_from_example(tool: &mut Tool, arguments: &Value) {
    if !tool.schema.is_object() {
        tool.schema = json!({});
    }
    for (name, value) in arguments.as_object().into_iter().flatten() {
        match value {
            Value::String(_) => declare(&mut tool.schema, name, json!({"type": "string"}), true),
            Value::Array(_) => declare(&mut tool.schema, name, json!({"type": "array"}), true),
            _ => {}
        }
    }
}

/// Sets a property in the schema of an object.
pub fn declare(object: &mut Value, name: &str, schema: Value, is_required: bool) {
    if !object["properties"].is_object() {
        object["properties"] = json!({});
    }
    object["properties"][name] = schema;
    let mut required = object["required"].as_array().cloned().unwrap_or_default();
    if is_required && !required.contains(&name.into()) {
        required.push(name.into());
        object["required"] = required.into();
    }
}
