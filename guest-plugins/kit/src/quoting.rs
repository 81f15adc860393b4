//! Quotes in shell scripts.

/// The quotes around a place in a shell script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quote {
    /// There are none.
    None,
    /// `'...'`
    Single,
    /// `"..."`
    Double,
}

/// The quotes that are open at the end of a piece of shell script.
pub fn quote_after(script: &str) -> Quote {
    let (mut quote, mut letters) = (Quote::None, script.chars());
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (Quote::None, '\'') => quote = Quote::Single,
            (Quote::None, '"') => quote = Quote::Double,
            (Quote::Single, '\'') | (Quote::Double, '"') => quote = Quote::None,
            (Quote::None | Quote::Double, '\\') => drop(letters.next()),
            _ => {}
        }
    }
    quote
}
