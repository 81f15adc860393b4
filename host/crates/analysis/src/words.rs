//! Tests on names.

/// Whether `name` holds one of the lower-case `stems`, in any case.
pub fn mentions(name: &str, stems: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    stems.iter().any(|stem| name.contains(stem))
}

/// Whether `word` is one of `words`, which spaces separate.
pub fn is_among(word: &str, words: &str) -> bool {
    let is_edge = |at: usize| words.as_bytes().get(at).is_none_or(|byte| *byte == b' ');
    let Some(first) = word.as_bytes().first() else { return false };
    memchr::memchr_iter(*first, words.as_bytes()).any(|at| {
        is_edge(at.wrapping_sub(1))
            && is_edge(at + word.len())
            && words.as_bytes()[at..].starts_with(word.as_bytes())
            && !word.contains(' ')
    })
}

/// A name in lower case and without separators.
pub fn plain(name: &str) -> String {
    name.chars().filter(|it| it.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
