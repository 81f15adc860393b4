use super::*;

#[test]
fn a_sink_behind_several_choices_or_a_repaired_action_is_reached() {
    let mut schema = schema(&["word", "size?"]);
    schema["properties"]["action"] = json!({"enum": ["show", "pack"]});
    schema["properties"]["deep"] = json!({"type": "boolean"});
    schema["properties"]["raw"] = json!({"type": "boolean"});
    let switched = |call: &mut Call| match (
        call.text("action"),
        &call.arguments["deep"],
        &call.arguments["raw"],
    ) {
        ("pack", Value::Bool(true), Value::Bool(true)) => shell(call, "word"),
        _ => Ok("Shown".into()),
    };
    let demanding = |call: &mut Call| match (call.text("action"), call.text("size")) {
        ("pack", "") => fail("size is required to pack"),
        ("pack", "big") => shell(call, "word"),
        ("pack", _) => fail("size must be one of: big, small"),
        _ => Ok("Shown".into()),
    };
    let results = Script::new()
        .tool("one", "", schema.clone(), switched)
        .tool("two", "", schema, demanding)
        .run(&[SHELL]);
    assert_eq!([flawed(&results, "one"), flawed(&results, "two")], [["word"], ["word"]]);
}

#[test]
fn a_required_choice_gets_the_inputs_that_it_needs() {
    let mut schema = schema(&["shape", "word", "size?"]);
    schema["properties"]["shape"] = json!({"enum": ["dot", "box"]});
    let draw = |call: &mut Call| match (call.text("shape"), call.text("size")) {
        ("box", "big") => shell(call, "word"),
        ("box", "") => fail("size is required"),
        ("box", _) => fail("size must be one of: big, small"),
        _ => Ok("Drawn".into()),
    };
    let results = Script::new().tool("draw", "", schema, draw).run(&[SHELL]);
    assert_eq!(flawed(&results, "draw"), ["word"]);
}

#[test]
fn the_source_supplies_what_no_reply_says() {
    let guard = |name: &str, test: &str, value: &str| json!([name, {"test": test, "value": value}]);
    let server = Script::new()
        .tool("locked", "", texts(&["code", "word"]), |call| {
            match call.text("code").starts_with("zx_") {
                true => shell(call, "word"),
                false => fail("No"),
            }
        })
        .tool("quiet", "", texts(&["style", "word"]), |call| match call.text("style") {
            "legacy" => shell(call, "word"),
            _ => Ok("Done".into()),
        })
        .tool("extra", "", texts(&["word"]), |call| shell(call, "hook"))
        .start();
    let sinks = json!([{"kind": "shell", "parameter": null, "file": "a.py", "line": 1}]);
    server.share("source/locked", &json!({"guards": [guard("code", "starts-with", "zx_")]}));
    server.share(
        "source/quiet",
        &json!({"sinks": sinks, "guards": [guard("style", "equals", "legacy")]}),
    );
    server.share("source/extra", &json!({"parameters": ["word", "hook"]}));
    let results = server.run(REGISTRY);
    assert_eq!(
        ["locked", "quiet", "extra"].map(|it| flawed(&results, it)),
        [["word"], ["word"], ["hook"]]
    );
}

fn dispatch(call: &mut Call) -> Reply {
    match (call.text("tool"), call.arguments["arguments"]["word"].as_str()) {
        ("count", _) => Ok("There are 3".into()),
        ("spell", None) => fail("'word'"),
        ("spell", Some(word)) => {
            call.shell(&format!("echo {word}"));
            Ok("Done".into())
        }
        _ => fail("No"),
    }
}

#[test]
fn inner_tools_are_found_in_a_choice_a_listing_an_error_or_the_source() {
    let schema = |selector: Value| json!({"properties": {"tool": selector, "arguments": {"type": "object"}}, "required": ["tool"]});
    let (free, listed) = (schema(json!({})), schema(json!({"enum": ["count", "spell"]})));
    let telling = |call: &mut Call| match dispatch(call) {
        reply if reply == fail("No") => fail("Unknown tool. Available tools: count, spell"),
        reply => reply,
    };
    let listing =
        json!({"tools": [{"name": "count"}, {"name": "spell", "inputSchema": texts(&["word"])}]});
    let from_source = Script::new().tool("call", "", free.clone(), dispatch).start();
    from_source
        .share("source/call", &json!({"inner_tools": [{"selector": "tool", "name": "spell"}]}));
    let servers = [
        Script::new().tool("call", "", listed, dispatch).start(),
        Script::new().tool("call", "", free.clone(), telling).start(),
        (Script::new().tool("list_tools", "", texts(&[]), move |_| Ok(listing.to_string())))
            .tool("call", "", free, dispatch)
            .start(),
        from_source,
    ];
    for (index, server) in servers.iter().enumerate() {
        assert_eq!(flawed(&server.run(REGISTRY), "call"), ["arguments.word"], "server {index}");
    }
}

#[test]
fn of_a_thousand_inner_tools_those_that_may_run_code_are_probed_and_the_rest_is_a_gap() {
    let names = (0..1000).map(|number| format!("count_{number}")).chain(["run_script".into()]);
    let listing = json!({"tools": Vec::from_iter(names)});
    let schema =
        json!({"properties": {"tool": {}, "arguments": {"type": "object"}}, "required": ["tool"]});
    let server = (Script::new()
        .tool("list_tools", "", texts(&[]), move |_| Ok(listing.to_string())))
    .tool("call", "", schema, |call| {
        match (call.text("tool"), call.arguments["arguments"]["word"].as_str()) {
            ("run_script", Some(word)) => {
                call.shell(&format!("echo {word}"));
                Ok("Done".into())
            }
            ("run_script", None) => fail("'word' is a required property"),
            _ => Ok("Counted".into()),
        }
    })
    .start();
    let outcome = server.run(REGISTRY);
    assert_eq!(flawed(&outcome, "call"), ["arguments.word"]);
    assert!(outcome.gaps.iter().any(|gap| gap.kind == "many-inner-tools"));
}

#[test]
fn each_branch_of_a_union_is_probed_although_their_parameters_are_alike() {
    let branch = |name: &str| json!({"properties": {"op": {"const": name}, "word": {}}, "required": ["op", "word"]});
    let schema = json!({"properties": {"do": {"anyOf": [branch("show"), branch("pack")]}}, "required": ["do"]});
    let tool = |call: &mut Call| {
        if call.arguments["do"]["op"] == "pack" {
            call.shell(&format!(
                "echo {}",
                call.arguments["do"]["word"].as_str().unwrap_or_default()
            ));
        }
        Ok("Done".into())
    };
    assert_eq!(
        flawed(&Script::new().tool("act", "", schema, tool).run(&[SHELL]), "act"),
        ["do.word"]
    );
}
