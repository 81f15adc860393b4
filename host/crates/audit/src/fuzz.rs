//! This crate's parsers, for `evals/fuzz`. None of them resolves or dials anything.

use crate::{
    Caution, Recording, disguise_credentials,
    guard::{addresses, destructive},
    redact_credentials,
};

pub fn parse(text: &str) {
    addresses::find_foreign(text, &addresses::Reach { loopback: true, ..Default::default() });
    destructive::find(text);
    redact_credentials(text, Caution::UserFiles);
    let disguised = disguise_credentials(".env", text);
    assert_eq!(disguised.lines().count(), text.lines().count(), "findings keep their line");
    let _ = Recording::read(text.as_bytes());
}
