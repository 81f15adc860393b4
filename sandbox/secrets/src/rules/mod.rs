//! What a secret is called, and what it looks like.

mod names;
pub mod tables;
mod values;

pub use names::*;
pub use values::*;

/// Whether `word` is in a list that has spaces between its entries.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}
