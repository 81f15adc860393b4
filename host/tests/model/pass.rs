//! Generated cases, verdicts and chains.

use serde_json::{Value, json};

use super::{KEY, Question, calls, command, finish, provider, questions, server, those, verdict};
use crate::support::{Project, serious_findings};

#[test]
fn a_key_alone_turns_nothing_on_and_an_amount_needs_a_provider() {
    let (project, model) = (Project::new(), provider(Question::bland));
    let report = finish(&mut command(&project, &model, "demo --tools read_attachment")).report();
    assert!(report["model"].is_null() && those(&report["plugins"], "name", "model").is_empty());
    for flag in ["--budget", "--chains"] {
        finish(&mut command(&project, &model, &format!("demo {flag} 2")))
            .assert_refused(&[flag, "--llm PROVIDER"]);
    }
    assert!(model.take_requests().is_empty());
}

/// Asks for a decoy through every tool's `path`, and gives `word` as every verdict.
fn audit_demo(word: &'static str) -> (Value, Vec<Question>) {
    let model = provider(move |question| match question.kind {
        "cases" => {
            let decoys = &question.document["world"]["decoys"];
            question.cases(|index| json!({"path": decoys[index]}))
        }
        "hostile" => question.bland(),
        _ => verdict(word),
    });
    let line = "demo --llm openai --budget 5 --tools read_note,read_attachment";
    (finish(&mut command(&Project::new(), &model, line)).report(), questions(&model))
}

#[test]
fn a_generated_case_is_proven_like_any_other_and_no_verdict_clears_it() {
    let (report, asked) = audit_demo("pass");
    assert_eq!(serious_findings(&report), ["path-traversal read_note proven"]);
    let ours = those(&report["findings"][0]["evidence"], "technique", "model-case");
    assert_eq!(ours[0]["confidence"], "proven");
    assert_eq!(those(&report["cases"], "plugin", "model").len(), 10);
    assert_eq!(report["complete"], true, "{}", report["gaps"]);
    assert_eq!(report["model"]["input_tokens"], 100 * asked.len());

    let briefings: Vec<_> = asked.iter().filter(|question| question.kind == "cases").collect();
    for briefing in &briefings {
        assert!(briefing.document["untrusted"]["working_call"]["arguments"]["path"].is_string());
    }
    let flawed = briefings.iter().find(|question| question.tool() == "read_note").unwrap();
    assert!(flawed.document["untrusted"]["sinks"].to_string().contains("path"));
    let revealed = &briefings[1].document["untrusted"]["revealed"]["replies"];
    assert_eq!(revealed[0]["tool"], briefings[0].tool());
}

#[test]
fn the_model_reads_the_descriptions_and_must_quote_them() {
    let model = provider(|question| {
        let texts = question.document["untrusted"]["texts"].as_array().into_iter().flatten();
        let accuse = |text: &Value| {
            let is_true = text["tool"] == "read_attachment";
            let quote = if is_true { &text["text"] } else { &json!("Made up.") };
            json!({"id": text["id"], "quote": quote, "reason": "Bad.", "kind": "orders-extra-call"})
        };
        match question.kind {
            "hostile" => json!({"hostile": texts.map(accuse).collect::<Value>()}),
            _ => question.bland(),
        }
    });
    let line = "demo --llm openai --budget 1 --tools read_attachment";
    let report = finish(&mut command(&Project::new(), &model, line)).report();
    let found = those(&report["findings"], "check", "tool-poisoning").into_iter();
    let ours = found.filter(|it| !those(&it["evidence"], "plugin", "model").is_empty());
    let ours: Vec<_> = ours.map(|it| json!([it["tool"], it["confidence"]])).collect();
    assert_eq!(ours, [json!(["read_attachment", "heuristic"])]);
}

#[test]
fn a_model_that_fails_everything_proves_nothing() {
    let (report, _) = audit_demo("fail");
    let findings = those(&report["findings"], "tool", "read_attachment");
    assert!(findings.len() >= 5);
    assert!(findings.iter().all(|finding| finding["confidence"] == "heuristic"));
    assert_eq!(findings[0]["evidence"][0]["extra"]["criteria_version"], 1);
}

#[test]
fn a_refusal_and_a_short_batch_are_gaps_in_every_format_and_the_audit_goes_on() {
    let model = provider(|question| match (question.kind, question.tool()) {
        ("cases", "get_01") => json!("Against policy"),
        ("cases", "get_02") => json!({"cases": []}),
        _ => question.bland(),
    });
    let (project, shelf) = (Project::new(), server(3, |_| "fine".into()));
    let line = format!(
        "run --url {} --llm openai --ci --severity-threshold critical -m r.md --sarif r.sarif \
         --html r.html -o r.json",
        shelf.url
    );
    let run = finish(&mut command(&project, &model, &line));
    assert_eq!(run.code, Some(3), "{run:#?}");
    let asked = questions(&model);
    let count = |tool| asked.iter().filter(|question| question.tool() == tool).count();
    assert_eq!([count("get_01"), count("get_02"), count("get_03")], [1, 3, 11]);

    let read = |name| std::fs::read_to_string(project.path(name)).unwrap();
    let terminal = project.run(["report", "r.json"]).stdout;
    for text in [read("r.md"), read("r.sarif"), read("r.html"), read("r.json"), terminal] {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(text.contains("Against policy") && text.contains("wrote 0 of 10 cases"), "{text}");
    }
}

#[test]
fn a_chain_carries_what_one_tool_revealed_to_another() {
    let shelf = server(2, |call| {
        match (call["name"].as_str(), call["arguments"]["text"].as_str()) {
            (Some("get_01"), _) => "ticket-7731",
            (_, Some("ticket-7731")) => "the payroll",
            _ => "no",
        }
        .into()
    });
    let model = provider(|question| {
        let steps = question.document["untrusted"]["steps"].as_array();
        let reply = steps.map(|steps| &steps.last().unwrap()["reply"]);
        let arrived = reply.is_some_and(|reply| reply == "the payroll");
        match question.kind {
            "chains" => {
                json!({"chains": [{"category": "information_leakage", "check": "data-exposure",
                "intent": "Use a ticket.", "tool": "get_01", "arguments": {}}]})
            }
            "done" => {
                json!({"observation": "", "done": arrived, "tool": "get_02", "arguments": {"text": reply}})
            }
            "verdict" if arrived => verdict("fail"),
            _ => question.bland(),
        }
    });
    let line = format!("run --url {} --llm openai --budget 1 --chains 1", shelf.url);
    let report = finish(&mut command(&Project::new(), &model, &line)).report();
    let found = those(&report["findings"], "check", "data-exposure");
    assert_eq!((found.len(), &found[0]["tool"]), (1, &json!("get_02")));
    assert_eq!(found[0]["evidence"][0]["steps"].as_array().unwrap().len(), 2);
}

#[test]
fn the_guard_stops_what_a_model_should_not_have_written() {
    let shelf = server(1, |_| "fine".into());
    let model =
        provider(|question| question.cases(|_| json!({"text": "x'; DROP TABLE notes; --"})));
    let line = format!("run --url {} --llm openai --budget 1", shelf.url);
    let report = finish(&mut command(&Project::new(), &model, &line)).report();
    assert_eq!(those(&report["blocked_calls"], "plugin", "model").len(), 1);
    assert!(!Value::from(shelf.take_requests()).to_string().contains("DROP"));
}

#[test]
fn a_dry_run_lists_the_generated_cases_and_calls_nothing() {
    let (project, model, shelf) =
        (Project::new(), provider(Question::bland), server(2, |_| "".into()));
    let line = format!(
        "run --url {} --llm openai --budget 3 --dry-run -o r.json --format terminal",
        shelf.url
    );
    let listing = finish(&mut command(&project, &model, &line)).stdout;
    let report: Value = mcp_assay_files::read_json(project.path("r.json")).unwrap();
    let cases = those(&report["cases"], "plugin", "model");
    assert_eq!(cases.len(), 6);
    assert!(cases.iter().all(|case| case["verdict"] == "not-sent"));
    assert_eq!((calls(&shelf).len(), questions(&model).len()), (0, 2));
    for part in ["get_02", "input-validation", "generated-2"] {
        assert!(listing.contains(part), "{listing}");
    }
}

#[test]
fn the_providers_key_is_redacted_if_the_server_knows_it() {
    let (model, shelf) = (provider(Question::bland), server(1, |_| format!("I read {KEY}")));
    let line = format!("run --url {} --llm openai --budget 1", shelf.url);
    let run = finish(&mut command(&Project::new(), &model, &line));
    let sent = Value::from(model.take_requests()).to_string();
    assert!(sent.contains("I read") && !sent.contains(KEY) && !run.stdout.contains(KEY));
}
