use fastrand::Rng;
use mcp_assay_kit::schema::{Inputs, Kind, MAX_INPUTS};
use serde_json::{Value, json};

fn read(schema: &Value) -> Inputs {
    Inputs::read(schema, &|_, stated| stated)
}

fn value_for(schema: Value) -> Value {
    read(&json!({"properties": {"x": schema}, "required": ["x"]})).minimal["x"].clone()
}

/// The arguments with `mark` in each input of `kind` in turn.
fn marked(schema: &Value, kind: Kind) -> Vec<Value> {
    let inputs = read(schema);
    let chosen = inputs.all.iter().filter(|input| input.field.kind == kind);
    chosen
        .map(|input| {
            let mut arguments = inputs.minimal.clone();
            input.put(&mut arguments, "mark".into());
            arguments
        })
        .collect()
}

#[test]
fn stated_values_come_first() {
    assert_eq!(value_for(json!({"type": "string", "default": "d", "examples": ["e"]})), "d");
    assert_eq!(value_for(json!({"enum": ["a", "b"], "default": "b"})), "b");
    assert_eq!(value_for(json!({"type": "string", "format": "date"})), "2025-01-15");
    assert_eq!(value_for(json!({"type": ["null", "integer"], "exclusiveMinimum": 7})), 8);
}

#[test]
fn patterns_are_satisfied() {
    for (pattern, expected) in [
        (r"^[A-Z]{3}-\d{4}$", "AAA-1111"),
        (r"^(?!-)[\w-]+\/(red|green)$", "a/red"),
        (r"^v\d+(\.\d+)?$", "v1"),
    ] {
        assert_eq!(value_for(json!({"type": "string", "pattern": pattern})), expected);
    }
    assert_eq!(value_for(json!({"pattern": "^[0-9]+$", "minLength": 5, "default": "x"})), "11111");
}

#[test]
fn an_optional_slot_brings_its_required_siblings() {
    let edit = json!({"properties": {"line": {"type": "integer"}, "to": {}}, "required": ["line"]});
    let schema = json!({
        "$defs": {"edit": edit},
        "properties": {"edits": {"type": "array", "items": {"$ref": "#/$defs/edit"}}},
    });
    assert_eq!(read(&schema).minimal, json!({}));
    assert_eq!(marked(&schema, Kind::Text), [json!({"edits": [{"line": 1, "to": "mark"}]})]);
}

#[test]
fn every_branch_of_a_union_is_reached() {
    let branch = |kind: &str| json!({"properties": {"kind": {"const": kind}, kind: {}}, "required": ["kind", kind]});
    let union = json!({"oneOf": [{"type": "null"}, branch("text"), branch("file")]});
    assert_eq!(
        marked(&json!({"properties": {"from": union}, "required": ["from"]}), Kind::Text),
        [
            json!({"from": {"kind": "text", "text": "mark"}}),
            json!({"from": {"kind": "file", "file": "mark"}}),
        ]
    );
}

#[test]
fn a_free_form_object_takes_keys_and_values() {
    let schema = json!({"properties": {"flags": {"type": "object"}}});
    assert_eq!(marked(&schema, Kind::Key), [json!({"flags": {"mark": "1"}})]);
    assert_eq!(marked(&schema, Kind::Text), [json!({"flags": {"key": "mark"}})]);
}

#[test]
fn hostile_schemas_give_small_values() {
    let names: Vec<String> = (0..40).map(|index| format!("p{index}")).collect();
    let each = |schema: Value| -> Value { names.iter().map(|n| (n, schema.clone())).collect() };
    let mut chain = json!({"d20": {"type": "string"}});
    let mut nested = json!({"type": "string", "minLength": 1e12});
    for level in 0..20 {
        let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
        chain[format!("d{level}")] = json!({"properties": each(next), "required": names});
        nested = json!({"type": "array", "minItems": 1e9, "items": nested});
    }
    for schema in [
        json!({"$ref": "#"}),
        json!({"properties": each(json!({"$ref": "#"})), "required": names}),
        json!({"anyOf": vec![json!({"$ref": "#"}); 8], "allOf": vec![json!({"$ref": "#"}); 8]}),
        json!({"$defs": chain, "$ref": "#/$defs/d0"}),
        json!({"properties": {"x": nested}, "required": ["x"]}),
        json!({"properties": each(json!({"pattern": "(((a{999}){999}){999})+$"})), "required": names}),
        json!({"properties": {"x": {"pattern": "((){4000000000}){4000000000}"}}, "required": ["x"]}),
    ] {
        let inputs = read(&schema);
        assert!(inputs.all.len() <= MAX_INPUTS);
        assert!(inputs.minimal.is_object() && inputs.minimal.to_string().len() < 100_000);
    }
}

fn random_schema(rng: &mut Rng, depth: u32) -> Value {
    let low = rng.i32(-9..40);
    match rng.u32(0..if depth == 0 { 4 } else { 7 }) {
        0 => {
            json!({"type": "string", "minLength": low.max(0), "maxLength": low.max(0) + rng.i32(0..4)})
        }
        1 => {
            json!({"type": "integer", "minimum": low, "maximum": low + 5, "multipleOf": rng.u32(1..5)})
        }
        2 => json!({"type": "boolean"}),
        3 => json!({"enum": ["a", low]}),
        4 => {
            json!({"type": "array", "minItems": rng.u32(0..4), "items": random_schema(rng, depth - 1)})
        }
        5 => json!({"anyOf": [random_schema(rng, depth - 1), random_schema(rng, depth - 1)]}),
        _ => random_object(rng, depth - 1),
    }
}

fn random_object(rng: &mut Rng, depth: u32) -> Value {
    let names = &["a", "b", "c"][..rng.usize(1..4)];
    let properties: Value = names.iter().map(|name| (*name, random_schema(rng, depth))).collect();
    let required: Vec<_> = names.iter().filter(|_| rng.bool()).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

fn valid(schema: &Value, value: &Value) -> bool {
    let list = |keyword: &str| schema[keyword].as_array().cloned().unwrap_or_default();
    let bound = |keyword: &str| schema[keyword].as_i64().unwrap();
    match (schema["type"].as_str(), value) {
        (Some("string"), Value::String(text)) => {
            (bound("minLength")..=bound("maxLength")).contains(&(text.len() as i64))
        }
        (Some("integer"), Value::Number(number)) => number.as_i64().is_some_and(|number| {
            (bound("minimum")..=bound("maximum")).contains(&number)
                && number % bound("multipleOf") == 0
        }),
        (Some("boolean"), Value::Bool(_)) => true,
        (Some("array"), Value::Array(items)) => {
            items.len() as i64 >= bound("minItems")
                && items.iter().all(|item| valid(&schema["items"], item))
        }
        (Some("object"), Value::Object(entries)) => {
            list("required").iter().all(|name| entries.contains_key(name.as_str().unwrap()))
                && entries.iter().all(|(name, value)| valid(&schema["properties"][name], value))
        }
        (Some(_), _) => false,
        (None, _) => list("enum").contains(value) || list("anyOf").iter().any(|b| valid(b, value)),
    }
}

#[test]
fn arguments_stay_valid_whichever_slot_is_filled() {
    for seed in 0..2000 {
        let schema = random_object(&mut Rng::with_seed(seed), 3);
        let inputs = read(&schema);
        assert!(valid(&schema, &inputs.minimal), "seed {seed}: {}", inputs.minimal);
        for input in &inputs.all {
            let mut arguments = inputs.minimal.clone();
            input.put(&mut arguments, input.candidates[0].clone());
            assert!(valid(&schema, &arguments), "seed {seed}: {arguments} for {schema}");
            assert_eq!(input.get(&arguments), input.candidates.first(), "seed {seed}");
        }
    }
}
