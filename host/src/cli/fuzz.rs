//! The parsers of the command line's files, for `evals/fuzz`.

use super::{config::Config, fleet::parse_line};
use crate::{fleet, installed, scrubbing::expand, triage::ignore};

pub fn parse(text: &str) {
    let _ = Config::parse(text, "input");
    let _ = ignore::parse(text, "input");
    fleet::fuzz(text, parse_line);
    installed::fuzz(text);
    crate::approvals::fuzz(text);
    expand::references(text, expand::Syntax::Shell);
}
