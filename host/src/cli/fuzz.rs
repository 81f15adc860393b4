//! The parsers of the command line's files, for `evals/fuzz`.

use super::{config::Config, fleet, installed, output::ignore};

pub fn parse(text: &str) {
    let _ = Config::parse(text, "input");
    let _ = ignore::parse(text, "input");
    fleet::fuzz(text);
    installed::fuzz(text);
}
