//! Secrets that are written in a command line or an address.

use super::secrets::{names_secret, sift, written_ranges};

/// The flag before the word at `index`, if it says that the word is a secret.
fn label(words: &[String], index: usize) -> &str {
    let takes_secret = |flag: &&String| {
        let takes_value =
            flag.starts_with('-') && !flag.starts_with("--no-") && !flag.contains('=');
        takes_value && names_secret(flag) && !words[index].starts_with('-')
    };
    words[..index].last().filter(takes_secret).map_or("", String::as_str)
}

/// The words, with a mask for each secret.
pub fn masked(words: &[String]) -> Vec<String> {
    words.iter().enumerate().map(|(index, word)| sift(label(words, index), word).shown).collect()
}

/// The secrets that can be redacted everywhere without taking ordinary text with them.
pub fn distinct_secrets(words: &[String]) -> Vec<&str> {
    let mut found = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let ranges = written_ranges(label(words, index), word);
        found.extend(ranges.into_iter().map(|range| &word[range]).filter(|text| is_distinct(text)));
    }
    found
}

fn is_distinct(text: &str) -> bool {
    let is_file = text.rsplit_once('.').is_some_and(|(_, extension)| {
        (2..=4).contains(&extension.len()) && extension.bytes().all(|it| it.is_ascii_lowercase())
    });
    // Such as `oauth2-pkce` or `keys/server1`.
    let is_phrase = text.split(['-', '_', '.', '/', '@']).all(is_plain_word);
    text.len() >= 8 && !is_file && !is_phrase && is_mixed(text)
}

/// A short word in lower case, a small number, or both, as in `v2`.
pub(super) fn is_plain_word(text: &str) -> bool {
    let letters = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let most_digits = if letters.is_empty() { 5 } else { 2 };
    letters.len() <= 12
        && letters.bytes().all(|byte| byte.is_ascii_lowercase())
        && text.len() - letters.len() <= most_digits
}

/// Whether it has letters and digits, or changes case more often than a name does.
fn is_mixed(text: &str) -> bool {
    let has = |test: fn(&u8) -> bool| text.bytes().any(|byte| test(&byte));
    let rises = |pair: &&[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
        || text.len() >= 16 && text.as_bytes().windows(2).filter(rises).count() * 6 >= text.len()
}

/// Whether it is long and random enough to be a key that a service gave out.
pub fn looks_like_key(text: &str) -> bool {
    let is_token = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+/=~".contains(c));
    text.len() >= 16 && is_token && is_distinct(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "u7Kd02LmQz9TxW4bN8vRc1YhJ5sGe3Pf6aZo";

    fn split(line: &str) -> Vec<String> {
        line.split(' ').map(|word| word.replace("VALUE", KEY)).collect()
    }

    #[test]
    fn a_secret_in_a_command_or_an_address_is_found_and_masked() {
        for line in [
            "env API_KEY=VALUE npx server",
            "server --api-key VALUE",
            "docker run -e DB_PASS=VALUE image",
            "https://a.example/s/VALUE/mcp",
        ] {
            let words = split(line);
            assert_eq!(distinct_secrets(&words), [KEY]);
            assert_eq!(masked(&words).join(" "), line.replace("VALUE", "***"));
        }
    }

    #[test]
    fn words_paths_and_settings_are_not_redacted_everywhere() {
        let words = split(
            "server --auth oauth2-pkce --key certs/Server1.pem --token child_process --pass a1b2 \
             --no-auth Project2024 --secret /run/Secret1 --name Project2024",
        );
        assert_eq!(distinct_secrets(&words), [""; 0]);
    }

    #[test]
    fn a_key_is_long_and_random() {
        assert!(looks_like_key(KEY) && looks_like_key("provider-key-0123456789"));
        for word in ["ollama", "child_process", "child_process.execSync", "sk-no-key-required"] {
            assert!(!looks_like_key(word), "{word}");
        }
    }
}
