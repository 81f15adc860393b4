//! Matching on names and prose. Lists of words are written as one string, separated by `|`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// All but the unreserved characters of RFC 3986.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The lower-case words of a name in any style: `repoPath`, `repo_path`, `HTTPProxy`.
pub fn split(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().take(200).collect();
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let after_small = index > 0 && !letters[index - 1].is_ascii_uppercase();
        // The `s` of `URLs` starts no word.
        let before_small = letters.get(index + 1).is_some_and(char::is_ascii_lowercase)
            && letters.get(index + 2).is_some_and(char::is_ascii_lowercase);
        if letter.is_ascii_uppercase() && (after_small || before_small) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_ascii_whitespace().map(String::from).collect()
}

/// A name reduced so that `note_ids` and `noteId` are equal.
pub fn key(name: &str) -> String {
    let joined = split(name).concat();
    match joined.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None => joined.strip_suffix('s').unwrap_or(&joined).into(),
    }
}

/// Whether `word` is in the list.
pub fn is_one_of(word: &str, list: &str) -> bool {
    list.split('|').any(|listed| listed == word)
}

/// Whether any of `words` is in the list.
pub fn any_is_one_of(words: &[String], list: &str) -> bool {
    words.iter().any(|word| is_one_of(word, list))
}

/// Whether `text` holds any of the phrases, even inside a word.
pub fn holds(text: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| text.contains(phrase))
}

/// Whether `text` holds any of the phrases as whole words.
pub fn says(text: &str, phrases: &str) -> bool {
    phrases.split('|').any(|phrase| find_word(text, phrase).is_some())
}

/// Where `word` first stands in `text` as a whole word.
pub fn find_word(text: &str, word: &str) -> Option<usize> {
    let joins = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    text.match_indices(word).map(|(start, _)| start).find(|start| {
        !word.is_empty()
            && !text[..*start].ends_with(joins)
            && !text[start + word.len()..].starts_with(joins)
    })
}

/// At most the first `bytes` of `text`.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The folder and the last part of a path.
pub fn part(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The extension of a path with its dot, or nothing.
pub fn extension(path: &str) -> &str {
    let name = part(path).1;
    name.rfind('.').filter(|dot| *dot > 0).map_or("", |dot| &name[dot..])
}

/// Whether `path` is `folder` or lies below it.
pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The shortest way from `folder` to `path`, both absolute.
pub fn relative(mut folder: &str, path: &str) -> String {
    let mut way = String::new();
    while !folder.is_empty() && !is_within(path, folder) {
        folder = part(folder).0;
        way.push_str("../");
    }
    way + path[folder.len()..].trim_start_matches('/')
}

/// `text` as one component of a URI.
pub fn percent_encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_in_every_style() {
        assert_eq!(split("repoPath"), ["repo", "path"]);
        assert_eq!(split("HTTPProxy-url_2"), ["http", "proxy", "url", "2"]);
        assert_eq!(split("imageURLs"), ["image", "urls"]);
        assert_eq!(key("note_ids"), key("noteId"));
    }

    #[test]
    fn a_sibling_is_not_within() {
        assert_eq!(relative("/a/data", "/a/data-private/x"), "../data-private/x");
        assert_eq!(relative("/a/data", "/a/data/x"), "x");
    }

    #[test]
    fn a_word_inside_another_is_not_said() {
        assert!(says("runs in a safe place", "sandbox|safe"));
        assert!(!says("unsafe code", "safe"));
    }
}
