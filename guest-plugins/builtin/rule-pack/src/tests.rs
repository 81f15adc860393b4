use std::cell::RefCell;

use mcp_assay_plugin::{Case, Confidence, Exchange, Proof, Reply, Request, Ruling, Value, parse};

use super::*;

/// Answers each call with the text and the proofs that `answer` gives for its arguments.
struct Fake {
    answer: fn(&Value) -> (String, Vec<Proof>),
    batch: RefCell<Batch>,
}

impl Server for Fake {
    fn call(&self, request: &Request) -> Exchange {
        let Request::Rpc(rpc) = request else { panic!("a rule only calls tools") };
        let (text, proofs) = (self.answer)(&parse(&rpc.params)["arguments"]);
        let exchanges = &mut self.batch.borrow_mut().exchanges;
        exchanges.push(Exchange {
            id: exchanges.len() as u32,
            request: request.clone(),
            reply: Reply::Result(json!({ "content": [{ "text": text }] }).to_string()),
            events: vec![],
            proofs,
            micros: 0,
            extra: "{}".into(),
        });
        exchanges.last().unwrap().clone()
    }

    fn token(&self) -> String {
        "qtoken".into()
    }

    fn file_case(&self, case: &Case) {
        self.batch.borrow_mut().cases.push((0, case.clone()));
    }

    fn share(&self, _: &str, _: &Value) {}
}

fn tool() -> Item {
    let properties =
        json!({ "to": {}, "note": { "type": ["string", "null"] }, "n": { "type": "integer" } });
    let definition = json!({ "description": "Sends", "inputSchema": { "properties": properties } });
    Item { kind: "tool".into(), name: "send".into(), definition: definition.to_string() }
}

/// The batch, and how many probes could not be made.
fn probe(rule: &[Rule], answer: fn(&Value) -> (String, Vec<Proof>)) -> (Batch, usize) {
    let batch = Batch { focus: None, exchanges: vec![], cases: vec![] };
    let fake = Fake { answer, batch: batch.into() };
    let places = Places([
        ("${decoy}", Some("/d".into())),
        ("${marker}", None),
        ("${listener}", None),
        ("${drop_folder}", None),
    ]);
    let omitted = probe::run(&fake, rule, &tool(), &json!({ "to": [{ "a/b": "x" }] }), &places);
    (fake.batch.into_inner(), omitted.len())
}

fn findings(rule: Value, answer: fn(&Value) -> (String, Vec<Proof>)) -> Vec<(String, Confidence)> {
    let rules = [Rule::read(&rule).unwrap()];
    let verdicts = judge::run(&rules, &probe(&rules, answer).0);
    assert!(!verdicts.is_empty());
    let failed = verdicts.into_iter().filter_map(|verdict| match verdict.ruling {
        Ruling::Fail(finding) => Some((finding.parameter.unwrap(), finding.confidence)),
        _ => None,
    });
    failed.collect()
}

#[test]
fn values_go_into_nested_and_optional_text_one_at_a_time() {
    let rule = json!({ "probe": { "values": ["${value}${decoy}", "${marker}"] } });
    let (batch, omitted) = probe(&[Rule::read(&rule).unwrap()], |_| Default::default());
    let sent = batch.exchanges.iter().map(|it| it.params().unwrap()["arguments"].clone());
    let expected = [
        json!({ "to": [{ "a/b": "x" }] }),
        json!({ "to": [{ "a/b": "x/d" }] }),
        json!({ "to": [{ "a/b": "x" }], "note": "/d" }),
    ];
    assert_eq!((sent.collect::<Vec<_>>(), omitted), (expected.to_vec(), 1));
}

#[test]
fn an_echo_or_a_constant_is_no_match() {
    let rule =
        json!({ "probe": { "values": ["\"${token}\"+7*7"] }, "match": { "reply": "${token}|49" } });
    assert_eq!(findings(rule.clone(), |arguments| (arguments.to_string(), vec![])), []);
    assert_eq!(findings(rule.clone(), |_| ("49".into(), vec![])), []);
    let evaluates =
        |arguments: &Value| (arguments.get("note").map_or("", |_| "qtoken").into(), vec![]);
    assert_eq!(findings(rule, evaluates), [("note".into(), Confidence::Likely)]);
}

#[test]
fn only_a_new_proof_of_the_named_kind_counts() {
    let rule = |kind| json!({ "probe": { "parameters": "^n$", "values": [1] }, "match": { "proof": kind } });
    let answer = |arguments: &Value| {
        let run = arguments.get("n").map(|_| Proof::MarkerRun("a".into()));
        (String::new(), run.into_iter().chain([Proof::ListenerHit("b".into())]).collect())
    };
    assert_eq!(findings(rule("marker-run"), answer), [("n".into(), Confidence::Proven)]);
    assert_eq!(findings(rule("listener-hit"), answer), []);
    assert_eq!(findings(rule("sighting"), answer), []);
}

#[test]
fn a_definition_matches_in_text_and_names_but_not_in_keywords() {
    let excerpt = |tools: &str, pattern: &str| {
        let rule = json!({ "tools": tools, "match": { "definition": pattern } });
        Rule::read(&rule).unwrap().scan(&tool()).and_then(|finding| finding.excerpt)
    };
    assert_eq!(excerpt("send", "S.n").as_deref(), Some("Sen"));
    assert_eq!(excerpt("send", "^note$").as_deref(), Some("note"));
    assert_eq!(excerpt("send", "description|properties"), None);
    assert_eq!(excerpt("other", "Sends"), None);
}
