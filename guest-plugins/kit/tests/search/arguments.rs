use super::*;

type Test = fn(&str) -> bool;

#[test]
fn each_demand_on_a_value_is_met() {
    let demands: [(&str, Test); 7] = [
        ("It must be 32 characters", |code| code.len() == 32),
        ("code must start with 'zx-'", |code| code.starts_with("zx-")),
        (r"code must match ^[A-Z]{3}\d$", |code| code == "AAA1"),
        ("Give the day as DD.MM.YYYY", |code| code == "15.01.2025"),
        (r#"{"error": "Bad code", "hint": "x", "valid_codes": ["k9"]}"#, |code| code == "k9"),
        ("code is not valid JSON", |code| sdk::parse(code).is_object()),
        ("Unknown code. Available codes:\n- red: warm\n- blue", |code| code == "red"),
    ];
    for (error, passes) in demands {
        let tool = move |call: &mut Call| match passes(call.text("code")) {
            true => shell(call, "note"),
            false => fail(error),
        };
        let results = Script::new().tool("tag", "", texts(&["code", "note"]), tool).run(&[SHELL]);
        assert_eq!(flawed(&results, "tag"), ["note"], "{error}");
    }
}

#[test]
fn demands_that_come_one_by_one_add_up() {
    let mut schema = texts(&["ticket", "note"]);
    schema["properties"]["size"] = json!({"type": "integer"});
    let tool = |call: &mut Call| match (call.text("ticket"), call.arguments["size"].as_i64()) {
        (ticket, _) if !ticket.starts_with("T-") => fail("ticket must start with T-"),
        (ticket, _) if ticket.len() != 9 => fail("ticket must be 9 characters long"),
        (_, None) => fail("When using a ticket, size is needed"),
        (_, Some(..50 | 61..)) => fail("size must be between 50 and 60"),
        _ => shell(call, "note"),
    };
    assert_eq!(flawed(&Script::new().tool("tag", "", schema, tool).run(&[SHELL]), "tag"), ["note"]);
}

#[test]
fn a_change_that_only_spoils_a_good_input_is_taken_back() {
    let mut schema = texts(&["board", "note"]);
    schema["properties"]["board"]["examples"] = json!(["main", "other", "third"]);
    let stuck = |call: &mut Call| match call.text("board") {
        "main" => fail("That will not do"),
        other => fail(&format!("Board '{other}' not found")),
    };
    let server = Script::new().tool("pin", "", schema, stuck).start();
    server.run(REGISTRY);
    assert_eq!(server.audit().fact::<Explored>("pin").unwrap().arguments["board"], "main");
}

#[test]
fn the_part_of_a_value_that_is_missing_or_taken_is_replaced() {
    let mut schema = texts(&["source", "target", "label", "note"]);
    schema["properties"]["target"]["examples"] = json!(["Main"]);
    schema["properties"]["source"]["examples"] = json!(["Data!A1"]);
    let tool = |call: &mut Call| match (call.text("source"), call.text("label")) {
        ("Main!A1", "sample") => fail("'sample' already exists"),
        ("Main!A1", _) => shell(call, "note"),
        _ => fail("Sheet 'Data' not found. Available sheets: 'Main'"),
    };
    let results = Script::new().tool("plot", "", schema, tool).run(&[SHELL]);
    assert_eq!(flawed(&results, "plot"), ["note"]);
}

#[test]
fn an_input_that_an_error_quotes_is_added_and_a_list_gets_its_length() {
    let mut schema = schema(&["note", "shade?"]);
    schema["properties"]["colors"] = json!({"type": "array", "items": {"type": "string"}});
    let tool = |call: &mut Call| match call.arguments["colors"].as_array().map(Vec::len) {
        None if call.arguments["shade"].is_null() => fail("A scale is made of a `shade`"),
        Some(2 | 3) => shell(call, "note"),
        _ => fail("A scale needs 2 or 3 colors"),
    };
    let results = Script::new().tool("tint", "", schema, tool).run(&[SHELL]);
    assert_eq!(flawed(&results, "tint"), ["note"]);
}

#[test]
fn every_alternative_is_probed_without_its_rivals() {
    let tool = |call: &mut Call| match ["job_id", "first", "last"]
        .map(|it| !call.text(it).is_empty())
    {
        [true, ..] => Ok("Done".into()),
        [false, true, true] => shell(call, "last"),
        _ => Ok(json!({"data": r#"{"error": "Provide either jobId, or both first and last"}"#})
            .to_string()),
    };
    let server =
        Script::new().tool("sum", "", schema(&["job_id?", "first?", "last?"]), tool).start();
    assert_eq!(flawed(&server.run(REGISTRY), "sum"), ["last"]);
    let InjectionPoints(points) = server.audit().fact("sum").unwrap();
    let last = points.iter().find(|point| point.parameter == "last").unwrap();
    assert_eq!(last.scenario.arguments, json!({"first": "sample", "last": "${payload}"}));
}

#[test]
fn a_parameter_is_added_that_no_error_or_no_schema_names() {
    let update = |call: &mut Call| match call.text("title") {
        "" => fail("No update parameters provided"),
        _ => shell(call, "title"),
    };
    let hidden = |call: &mut Call| match call.text("owner_tag") {
        "" => fail("Missing argument: owner_tag"),
        _ => shell(call, "owner_tag"),
    };
    let results = Script::new()
        .tool("update", "", schema(&["id", "state?", "title?"]), update)
        .tool("assign", "", schema(&["id"]), hidden)
        .run(&[SHELL]);
    assert_eq!(
        [flawed(&results, "update"), flawed(&results, "assign")],
        [["title"], ["owner_tag"]]
    );
}

#[test]
fn files_get_the_extension_and_the_neighbours_that_the_server_wants() {
    let draw = |call: &mut Call| match call.text("path").ends_with(".dwg") {
        true => call.read(call.text("path")).and_then(|_| shell(call, "layer")),
        false => fail("Only drawings (.dwg) are supported"),
    };
    let build = |call: &mut Call| {
        call.read(&format!("{}/site.toml", call.text("folder")))?;
        shell(call, "goal")
    };
    let server = Script::new()
        .tool("draw", "", texts(&["path", "layer"]), draw)
        .tool("plot", "", texts(&["path", "layer"]), draw)
        .tool("build", "", texts(&["folder", "goal"]), build)
        .start();
    let results = server.run(REGISTRY);
    assert_eq!([flawed(&results, "draw"), flawed(&results, "build")], [["layer"], ["goal"]]);
    // What one tool has learned spares its sibling the wrong first call.
    assert_eq!(calls_of(&results, "plot") + 1, calls_of(&results, "draw"));
    let scenario = server.audit().fact::<Explored>("build").unwrap().scenario.unwrap();
    assert!(
        matches!(&scenario.setup[..], [SetupStep::File { path, .. }] if path == "/work/site.toml")
    );
}

#[test]
fn a_sample_is_put_where_the_server_looks_for_it() {
    let play = |call: &mut Call| match call.text("path") {
        path if path.starts_with('/') => Err(Failure::Refused("Outside the library".into())),
        name => call.read(&format!("/home/library/{name}")).and_then(|_| shell(call, "note")),
    };
    let results = Script::new().tool("play", "", texts(&["path", "note"]), play).run(&[SHELL]);
    assert_eq!(flawed(&results, "play"), ["note"]);
}

#[test]
fn a_host_that_an_error_demands_is_named_only_if_it_is_reserved() {
    for (host, is_named) in [("wiki.test", true), ("wiki.alt", false)] {
        let tool = move |call: &mut Call| match call
            .text("url")
            .starts_with(&format!("https://{host}/"))
        {
            true => Ok("A page".into()),
            false => fail(&format!("url must start with https://{host}/")),
        };
        let results = Script::new().tool("get_page", "", texts(&["url"]), tool).run(&[SHELL]);
        let mut sent = results.exchanges.iter().filter_map(|exchange| exchange.params());
        assert_eq!(sent.any(|params| params.to_string().contains(host)), is_named, "{host}");
    }
}

#[test]
fn any_error_ends_the_search_after_few_calls() {
    let parts: Vec<&str> =
        "must |start with |be |'|\"|{|}|[|]|: |, |a |or |b |path |é|9|.5|-|\n|^|$|match |\
        characters |required |not found |first |Available|format |<|>|YYYY|XXX|.x |at least |://|/"
            .split('|')
            .collect();
    for seed in 0..60 {
        let (dice, parts) = (RefCell::new(fastrand::Rng::with_seed(seed)), parts.clone());
        let babble = move |_: &mut Call| {
            let mut dice = dice.borrow_mut();
            fail(&String::from_iter((0..24).map(|_| parts[dice.usize(..parts.len())])))
        };
        let results =
            Script::new().tool("babble", "", schema(&["a", "path", "b?"]), babble).run(&[SHELL]);
        assert!(calls_of(&results, "babble") < 100, "seed {seed}");
    }
}
