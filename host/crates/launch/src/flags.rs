//! Reads the options of another program's command line, up to its first operand.

use anyhow::{Context, Result};

#[derive(Debug, PartialEq, Eq)]
pub struct Flag {
    pub name: String,
    pub value: Option<String>,
    /// The position of the word that holds the value, or else the name.
    pub at: usize,
}

impl Flag {
    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

/// Reads options from `words[from..]`, and returns them with the position of the first operand.
pub fn read(
    words: &[String],
    from: usize,
    takes_value: impl Fn(&str) -> bool,
) -> Result<(Vec<Flag>, usize)> {
    let (mut flags, mut at) = (Vec::new(), from);
    while let Some(word) = words.get(at).filter(|word| word.starts_with('-') && word.len() > 1) {
        if word == "--" {
            return Ok((flags, at + 1));
        }
        let mut found = Vec::new();
        if word.starts_with("--") {
            let (name, value) = word.split_once('=').map_or((&**word, None), |(n, v)| (n, Some(v)));
            found.push((name.to_owned(), value));
        } else {
            for (offset, letter) in word.char_indices().skip(1) {
                let (name, rest) = (format!("-{letter}"), &word[offset + letter.len_utf8()..]);
                let attached = !rest.is_empty() && (takes_value(&name) || rest.starts_with('='));
                found.push((name, attached.then(|| rest.strip_prefix('=').unwrap_or(rest))));
                if attached {
                    break;
                }
            }
        }
        for (name, mut value) in found {
            if value.is_none() && takes_value(&name) {
                at += 1;
                let missing = || format!("the option {name} of {} needs a value", words[0]);
                value = Some(words.get(at).with_context(missing)?);
            }
            flags.push(Flag { name, value: value.map(Into::into), at });
        }
        at += 1;
    }
    Ok((flags, at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_found_however_they_are_attached() {
        let words = shell_words::split("x -ie A -eB=1 --env=C --env D --rm image -e").unwrap();
        let (flags, operand) = read(&words, 1, |name| ["-e", "--env"].contains(&name)).unwrap();
        let values: Vec<_> = flags.iter().map(Flag::text).collect();
        assert_eq!((values, &*words[operand]), (vec!["", "A", "B=1", "C", "D", ""], "image"));
    }
}
