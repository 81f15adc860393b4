//! The engine as a third party's plugin sees it: its facts, its budget and its manifest.

use std::{cell::Cell, rc::Rc};

use mcp_assay_kit::{
    sdk::{
        Request, Server, parse,
        payload::{InjectionPoints, Traces},
    },
    testing::*,
    *,
};

/// Asks each text point for the decoy.
const INCLUDE: Check = Check {
    id: "include",
    title: "Text can \"include\" a file",
    remedy: r"Escape # as \#.",
    owasp: None,
    cwe: Some("CWE-73"),
    question: Question { id: "no-includes", area: "files", title: "It is safe", needs_load: true },
    declared_reach: |_, _| Reach::Unguarded,
    rate: |evidence| evidence.severity(Severity::High),
    describe: |evidence| evidence.effect_or("included a file"),
    hooks: &[Hook::Points(|prober, points| {
        let decoy = prober.audit.decoy("outside-file", None).unwrap();
        for point in points.iter().filter(|point| point.kind == Kind::Text) {
            let trial = prober.inject(point, format!("#{}", decoy.path));
            prober.file_point(point, &Attempt::new("hash", files::decoy_read(decoy)), &trial, None);
        }
    })],
};
const ENGINE_ALONE: Registry = Registry { publisher: None, checks: &[] };
const ACME: Registry = Registry { publisher: Some("acme"), checks: &[INCLUDE] };

fn render(call: &mut Call) -> Result<String, Failure> {
    call.text("page").strip_prefix('#').map_or(Ok("A page".into()), |path| call.read(path))
}

#[test]
fn a_third_party_check_has_its_publisher_and_works_with_or_without_the_built_in_plugin() {
    let calls = [false, true].map(|has_built_in| {
        let server = Script::new().tool("render", "", texts(&["page"]), render).start();
        let before = if has_built_in { server.run(ENGINE_ALONE).exchanges.len() } else { 0 };
        let results = server.run(ACME);
        assert_eq!(results.of("render"), ["high page hash"]);
        assert_eq!(results.findings[0].check, "acme/include");
        results.exchanges.len() - before
    });
    // With the shared facts, it needs only its control and its probe.
    assert!(calls[0] > 2 && calls[1] == 2, "{calls:?}");
}

#[test]
fn a_point_gets_a_fresh_id_from_its_set_up_call() {
    let latest = Rc::new(Cell::new(100));
    let issued = latest.clone();
    let schema = json!({
        "properties": {"draft_id": {"type": "integer"}, "page": {"type": "string"}},
        "required": ["draft_id", "page"],
    });
    let server = Script::new()
        .tool("new_draft", "", texts(&[]), move |_| {
            issued.set(issued.get() + 1);
            Ok(json!({ "draft_id": issued.get() }).to_string())
        })
        .tool("render", "", schema, move |call| match call.arguments["draft_id"] == latest.get() {
            true => render(call),
            false => Err(Failure::Failed("No such draft".into())),
        })
        .start();
    server.run(ENGINE_ALONE);
    let InjectionPoints(points) = server.audit().fact("render").unwrap();
    let page = points.iter().find(|point| point.parameter == "page").unwrap();
    assert_eq!(page.scenario.arguments, json!({"draft_id": "${id1}", "page": "${payload}"}));
    assert_eq!(
        json!(page.scenario.setup),
        json!([{"step": "call", "tool": "new_draft", "arguments": {}}])
    );

    server.call_tool("new_draft", &json!({}));
    let results = server.run(ACME);
    assert_eq!(results.of("render"), ["high page hash"]);
    let tool_of = |id: &u32| results.exchanges[*id as usize].params().unwrap()["name"].clone();
    let steps = Vec::from_iter(results.findings[0].steps.iter().map(tool_of));
    assert_eq!(steps[steps.len() - 2..], ["new_draft", "render"]);
}

#[test]
fn a_point_has_the_sinks_of_its_own_variant() {
    let mut schema = texts(&["word"]);
    schema["properties"]["action"] = json!({"enum": ["echo", "grep"]});
    let act = |call: &mut Call| {
        if call.text("action") == "grep" {
            call.shell(&format!("grep {}", call.text("word")));
        }
        Ok("Done".into())
    };
    let server = Script::new().tool("act", "", schema, act).start();
    server.run(ENGINE_ALONE);
    let InjectionPoints(points) = server.audit().fact("act").unwrap();
    let words = points.iter().filter(|point| point.parameter == "word");
    let grep = Variant::Choice { parameter: "action".into(), value: "grep".into() };
    assert_eq!(
        Vec::from_iter(words.map(|point| (&point.variant, &point.sinks[..]))),
        [(&Variant::Plain, &[][..]), (&grep, &[Sink::Shell])]
    );
    assert_eq!(server.audit().fact::<Traces>("act").unwrap().0["word"], [Sink::Shell]);
}

#[test]
fn a_scenario_leaves_nothing_behind_for_the_next() {
    let fetch = |call: &mut Call| call.fetch("https://api.example/");
    let server = Script::new().tool("status", "", texts(&[]), fetch).start();
    let audit = server.audit();
    let (runner, tool) = (Runner::new(&*server, &audit), audit.find("status").unwrap());
    let usual = Scenario::new(json!({}));
    let failing = runner.run(tool, &usual.with_backend(Backend::Fail));
    assert_eq!(failing.call.outcome, Outcome::Failed);
    let steering = &server.results().exchanges[failing.setup[0] as usize];
    assert!(matches!(steering.request, Request::Steer(_)));
    let next = runner.run(tool, &usual);
    assert_eq!((next.call.outcome, next.setup.len()), (Outcome::Worked, 0));
}

#[test]
fn a_tool_that_keeps_hanging_is_cut_short_with_a_gap() {
    let hang = |call: &mut Call| match call.arguments.to_string().contains('#') {
        true => Err(Failure::Hang),
        false => Ok("Done".into()),
    };
    let results = Script::new().tool("wait", "", texts(&["a", "b", "c"]), hang).run(&[INCLUDE]);
    assert_eq!(results.cases.len(), 2);
    assert_eq!(Vec::from_iter(results.gaps.iter().map(|gap| gap.kind.as_str())), ["cut-short"]);
}

#[test]
fn the_manifest_is_written_from_the_checks() {
    const BASE: &[u8] = "\u{feff}{\"name\": \"a\"}\n".as_bytes();
    const TEXT: [u8; manifest::length(BASE, &ACME)] = manifest::write(BASE, &ACME);
    let question = json!({"id": "acme/no-includes", "area": "files", "title": "It is safe", "needs_load": true});
    let check = json!({
        "id": "acme/include", "title": INCLUDE.title, "remedy": INCLUDE.remedy, "cwe": "CWE-73",
        "question": question,
    });
    assert_eq!(parse(str::from_utf8(&TEXT).unwrap()), json!({"checks": [check], "name": "a"}));
}
