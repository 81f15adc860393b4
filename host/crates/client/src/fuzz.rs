//! This crate's parsers, for `evals/fuzz`.

use serde_json::Value;

use crate::{
    Challenge, Options, frame,
    http::{EventParser, mirrored_parameters},
    inbox::Inbox,
};

pub fn parse(bytes: &[u8]) {
    let inbox = Inbox::new(Options::default());
    let _ticket = inbox.expect(1);
    let _ = inbox.deliver(bytes);

    if let Ok(strict @ (Value::Object(_) | Value::Array(_))) = serde_json::from_slice(bytes) {
        let frame = frame::parse(bytes).expect("strict JSON is a frame");
        assert!(frame.pruned || frame.value == strict, "strict JSON needs no repair");
        mirrored_parameters(&strict);
    }

    let mut parser = EventParser::default();
    let in_pieces: Vec<_> =
        bytes.chunks(3).flat_map(|piece| parser.feed(piece)).flatten().collect();
    assert_eq!(EventParser::default().feed(bytes), Ok(in_pieces));

    crate::retry_after(&String::from_utf8_lossy(bytes));
    let _ = Challenge::parse(401, &String::from_utf8_lossy(bytes)).to_string();
}
