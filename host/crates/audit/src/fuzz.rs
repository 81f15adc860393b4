//! This crate's parsers, for `evals/fuzz`. None of them resolves or dials anything.

use serde_json::json;

use crate::{
    Caution, Recording, disguise_credentials,
    guard::{addresses, destructive},
    progress::{
        Classifier, is_empty_result,
        text::{Echo, says_the_same},
    },
    redact_credentials,
    sensor::{Lines, Reading},
};

pub fn parse(text: &str) {
    addresses::find_foreign(text, &addresses::Reach { loopback: true, ..Default::default() });
    destructive::find(text);
    redact_credentials(text, Caution::UserFiles);
    let disguised = disguise_credentials(".env", text);
    assert_eq!(disguised.lines().count(), text.lines().count(), "findings keep their line");
    let (params, result) =
        (json!({"name": "get", "arguments": {"text": text}}), json!({"content": [{"text": text}]}));
    let call = json!({"id": 0, "events": [], "proofs": [], "micros": 0,
        "request": {"kind": "rpc", "method": "tools/call", "params": params},
        "reply": {"kind": "result", "value": result}});
    let call = serde_json::from_value(call).expect("an exchange");
    Classifier::default().outcome(&call);
    says_the_same(&call, &call);
    is_empty_result(text, &Echo::default());
    if let Ok(reading) = serde_json::from_str::<Reading>(text) {
        reading.add_to(&mut Default::default(), &mut Lines::default(), |_| None);
    }
    let _ = Recording::read(text.as_bytes());
}
