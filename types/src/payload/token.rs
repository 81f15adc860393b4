//! The tokens that generators are handed: `q` and eleven lower-case hexadecimal digits.

const START: u8 = b'q';
const DIGITS: usize = 11;
/// The length of every token.
pub const LENGTH: usize = 1 + DIGITS;

/// The token that starts with the first of these lower-case hexadecimal digits, padded with zeros.
pub fn from_hex(digits: &str) -> String {
    format!("{}{digits:0<DIGITS$.DIGITS$}", char::from(START))
}

/// Whether `text` is one token and nothing else.
pub fn is_token(text: &str) -> bool {
    has_shape(text.as_bytes())
}

/// Whether there is a token anywhere in `text`.
pub fn has_token(text: &str) -> bool {
    tokens_in(text).next().is_some()
}

/// The tokens in some text or bytes, in order.
pub fn tokens_in(text: &(impl AsRef<[u8]> + ?Sized)) -> impl Iterator<Item = &str> {
    let words = text.as_ref().windows(LENGTH).filter(|word| has_shape(word));
    words.filter_map(|word| str::from_utf8(word).ok())
}

fn has_shape(word: &[u8]) -> bool {
    let is_digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    matches!(word, [START, digits @ ..] if digits.len() == DIGITS && digits.iter().all(is_digit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_made_is_recognised() {
        assert_eq!(from_hex("0123456789abcdef"), "q0123456789a");
        assert!(is_token(&from_hex("7")));
    }

    #[test]
    fn tokens_are_found_inside_words_and_among_other_bytes() {
        let bytes = b"\xffqq0123456789abq0123456789bq0123456789 q0123456789A";
        assert_eq!(Vec::from_iter(tokens_in(bytes)), ["q0123456789a", "q0123456789b"]);
        assert!(has_token("é/q0123456789a.txt") && !is_token("q0123456789ab"));
    }
}
