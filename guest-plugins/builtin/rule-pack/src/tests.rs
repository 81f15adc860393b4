use mcp_assay_kit::{
    Registry,
    testing::{Call, Failure, Results, Script, texts},
};
use mcp_assay_plugin::{
    Layout, Ruling, Value, json,
    payload::{Fact, Working},
    serde_json,
};

use super::*;

fn rule(fields: Value) -> Rule {
    let mut rule =
        json!({"id": "a/b", "title": "t", "remedy": "r", "severity": "low", "match": {}});
    rule.as_object_mut().unwrap().extend(fields.as_object().cloned().unwrap());
    Rule::new(serde_json::from_value(rule).unwrap()).unwrap()
}

/// The rule's own exchanges and findings. The kit explores first, unless `working` is given.
fn audit(script: Script, working: Option<Value>, fields: Value) -> Results {
    let (server, rules) = (script.start(), [rule(fields)]);
    match working {
        Some(arguments) => server.share(&Working::key("send"), &arguments),
        None => drop(server.run(Registry { publisher: None, checks: &[] })),
    }
    let (audit, earlier) = (server.audit(), server.results().exchanges.len());
    probe::run(&*server, &audit, &rules, &audit.host.surface().items[0]);
    let mut results = server.results();
    results.exchanges.drain(..earlier);
    for verdict in judge::run(&rules, &server.batch()) {
        if let Ruling::Fail(finding) = verdict.ruling {
            results.findings.push(finding);
        }
    }
    results
}

fn server(schema: Value, answer: fn(&mut Call) -> Result<String, Failure>) -> Script {
    Script::new().tool("send", "Sends", schema, answer)
}

/// Its schema says nothing of what `to` holds.
fn mailer(answer: fn(&mut Call) -> Result<String, Failure>, fields: Value) -> Results {
    let properties = json!({
        "to": {"type": "array"},
        "note": {"type": ["string", "null"]},
        "n": {"type": "integer"},
    });
    let script = server(json!({"properties": properties}), answer);
    let script = script.with_layout(|layout| Layout { marker: None, ..layout });
    audit(script, Some(json!({"to": [{"a/b": "x"}]})), fields)
}

fn sent(results: &Results) -> Vec<Value> {
    results.exchanges.iter().filter_map(|it| Some(it.params()?["arguments"].take())).collect()
}

#[test]
fn values_go_into_nested_and_optional_text_one_at_a_time() {
    let probe = json!({"parameters": "b$|note", "values": ["${value}!", "${marker}"]});
    let results = mailer(|_| Ok(String::new()), json!({"probe": probe}));
    let expected = [
        json!({"to": [{"a/b": "x"}]}),
        json!({"to": [{"a/b": "x"}], "note": "!"}),
        json!({"to": [{"a/b": "x!"}]}),
    ];
    assert_eq!(sent(&results), expected);
    assert_eq!(results.cases[1].parameter.as_deref(), Some("to[].a/b"));
    assert_eq!(Vec::from_iter(results.not_checked.iter().map(|it| &it.kind)), ["no-placeholder"]);
}

#[test]
fn an_echo_or_a_constant_is_no_match() {
    let rule =
        json!({"probe": {"values": ["\"${token}\"+7*7"]}, "match": {"reply": "${token}|49"}});
    assert_eq!(mailer(|call| Ok(call.arguments.to_string()), rule.clone()).of("send"), [""; 0]);
    assert_eq!(mailer(|_| Ok("49".into()), rule.clone()).of("send"), [""; 0]);
    let evaluates = |call: &mut Call| Ok(call.text("note").replace("7*7", "49"));
    assert_eq!(mailer(evaluates, rule).of("send"), ["low note value-1 (likely)"]);
}

#[test]
fn only_a_new_proof_of_the_named_kind_counts() {
    let found = |kind| {
        let answer = |call: &mut Call| {
            if call.arguments["n"] == 1 {
                call.write("/elsewhere/a", "");
            }
            call.fetch("http://localhost/")
        };
        let probe = json!({"parameters": "^n$", "values": [1]});
        mailer(answer, json!({"probe": probe, "match": {"proof": kind}})).of("send")
    };
    assert_eq!(found("outside-write"), ["low n value-1"]);
    assert_eq!(found("listener-hit"), [""; 0]);
    assert_eq!(found("sighting"), [""; 0]);
}

fn reads_decoy(probe: Value) -> Value {
    let mut rule = json!({"probe": probe, "match": {"proof": "sighting"}});
    rule["probe"]["values"] = json!(["${decoy}"]);
    rule
}

#[test]
fn a_value_reaches_an_optional_object_behind_a_reference() {
    let schema = json!({
        "properties": {"options": {"$ref": "#/$defs/options"}},
        "$defs": {"options": texts(&["footer"])},
    });
    let script = server(schema, |call| match call.arguments["options"]["footer"].as_str() {
        Some(path) if path.starts_with('/') => call.read(path),
        _ => Ok("Sent".into()),
    });
    assert_eq!(
        audit(script, None, reads_decoy(json!({}))).of("send"),
        ["low options.footer value-1"]
    );
}

#[test]
fn a_value_is_tried_with_each_enum_value_against_a_control_that_has_it_too() {
    let script = || {
        let mut schema = texts(&["body", "source"]);
        schema["properties"]["source"]["enum"] = json!(["inline", "disk"]);
        server(schema, |call| match call.text("source") {
            "disk" if call.text("body").starts_with('/') => call.read(call.text("body")),
            source => Ok(format!("Sent from {source}")),
        })
    };
    assert_eq!(audit(script(), None, reads_decoy(json!({}))).of("send"), ["low body value-1"]);
    let rule = json!({"probe": {"values": ["a"]}, "match": {"reply": "from disk"}});
    assert_eq!(audit(script(), None, rule).of("send"), [""; 0]);
}

#[test]
fn a_sink_selects_the_parameters_that_reach_it() {
    let script = server(texts(&["one", "two"]), |call| call.read(call.text("two")));
    let results = audit(script, None, reads_decoy(json!({"sink": "path"})));
    assert_eq!(results.of("send"), ["low two value-1"]);
    assert!(results.cases.iter().all(|case| case.parameter.as_deref() == Some("two")));
}

#[test]
fn an_optional_list_can_be_replaced_as_a_whole() {
    let schema = json!({"properties": {"tags": {"type": "array", "items": {"type": "string"}}}});
    let probe = json!({"parameters": "^tags$", "values": [{"$ne": 1}]});
    let script = server(schema, |_| Ok(String::new()));
    let results = audit(script, Some(json!({})), json!({"probe": probe}));
    assert_eq!(sent(&results), [json!({}), json!({"tags": {"$ne": 1}})]);
}

#[test]
fn other_enum_values_stop_short_of_the_limit_on_requests() {
    let mut schema = texts(&["body", "mode"]);
    schema["properties"]["mode"]["enum"] = json!(["a", "b", "c", "d"]);
    let probe = json!({"parameters": "body", "values": vec!["x"; 300]});
    let working = json!({"body": "x", "mode": "a"});
    let results =
        audit(server(schema, |_| Ok(String::new())), Some(working), json!({"probe": probe}));
    assert_eq!(results.exchanges.len(), 900);
    assert_eq!(results.not_checked[0].kind, "too-many-probes");
}

#[test]
fn a_definition_matches_in_text_and_names_but_not_in_keywords() {
    let server = server(texts(&["note"]), |_| Ok(String::new())).start();
    let tool = &server.audit().host.surface().items[0];
    let excerpt = |tools: &str, pattern: &str| {
        let rule = rule(json!({"tools": tools, "match": {"definition": pattern}}));
        rule.scan(tool).and_then(|finding| finding.excerpt)
    };
    assert_eq!(excerpt("send", "S.n").as_deref(), Some("Sen"));
    assert_eq!(excerpt("send", "^note$").as_deref(), Some("note"));
    assert_eq!(excerpt("send", "description|properties"), None);
    assert_eq!(excerpt("other", "Sends"), None);
}
