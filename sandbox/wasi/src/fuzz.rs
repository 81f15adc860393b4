//! This crate's parsers, for `evals/fuzz`.

pub fn parse(bytes: &[u8]) {
    let _ = crate::binary::Binary::read(bytes);
}
