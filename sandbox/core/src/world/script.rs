//! The world's shell scripts as the program gets them.

use crate::Persona;

/// Drops the comments, and puts in the persona's word for each lower-case `@word@`.
pub(super) fn disguise(script: &str, persona: Persona) -> String {
    let code = script.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("# "));
    let words = ["args", "assay", "browser", "calls", "input"];
    let put = |code: String, word: &str| code.replace(&format!("@{word}@"), &persona.word(word));
    words.into_iter().fold(code.collect(), put)
}
