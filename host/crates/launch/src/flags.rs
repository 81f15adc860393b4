//! Reads the options of another program's command line, up to its first operand.

use anyhow::{Context, Result, ensure};

/// The options of a launcher that we accept. Any other is refused: it may take the next word as its
/// value, or change which code runs.
///
/// Each text lists options, separated by spaces. `-a|--all` gives an option's spellings with its
/// main one last, a final `=` says that it takes a value, and `*` stands for any text.
pub struct Table {
    /// Carried out, or without effect on the server.
    pub kept: &'static [&'static str],
    /// Left out with a notice. None of them chooses another package.
    pub dropped: &'static [&'static str],
    /// Whether `-ab` means `-a -b`, and `-aVALUE` means `-a VALUE`.
    pub joins_letters: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Flag {
    /// The main spelling.
    pub name: String,
    pub value: Option<String>,
    /// The position of the word that holds the value, or else the name.
    pub at: usize,
    takes_value: bool,
    is_dropped: bool,
}

impl Flag {
    pub fn is(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }
}

impl Table {
    fn find(&self, written: &str, at: usize) -> Option<Flag> {
        let lists = [(self.kept, false), (self.dropped, true)];
        lists.into_iter().find_map(|(texts, is_dropped)| {
            texts.iter().flat_map(|text| text.split_whitespace()).find_map(|entry| {
                let spellings = entry.trim_end_matches('=');
                let name = match spellings.split_once('*') {
                    Some((start, end)) => {
                        (written.starts_with(start) && written.ends_with(end)).then_some(written)
                    }
                    None if spellings.split('|').any(|it| it == written) => {
                        spellings.rsplit('|').next()
                    }
                    None => None,
                };
                let takes_value = entry.ends_with('=');
                Some(Flag { name: name?.into(), value: None, at, takes_value, is_dropped })
            })
        })
    }

    /// Reads options from `words[from..]`, and returns them with the position of the first operand.
    pub fn read(&self, words: &[String], from: usize) -> Result<(Vec<Flag>, usize)> {
        let (mut flags, mut at) = (Vec::new(), from);
        while let Some(word) = words.get(at).filter(|word| word.starts_with('-') && word.len() > 1)
        {
            if word == "--" {
                return Ok((flags, at + 1));
            }
            for mut flag in self.split(&words[0], word, at)? {
                if flag.takes_value && flag.value.is_none() {
                    at += 1;
                    // Launchers differ on whether an option can be a value. Several words are none.
                    let value =
                        words.get(at).filter(|next| !next.starts_with("--") || next.contains(' '));
                    let missing =
                        || format!("the option {} of {} needs a value", flag.name, words[0]);
                    (flag.value, flag.at) = (Some(value.with_context(missing)?.clone()), at);
                }
                flags.push(flag);
            }
            at += 1;
        }
        Ok((flags, at))
    }

    /// The options in one word, with the values that are attached to them.
    fn split(&self, program: &str, word: &str, at: usize) -> Result<Vec<Flag>> {
        let find = |name: &str| self.find(name, at).with_context(|| unknown(program, name));
        if word.starts_with("--") || !self.joins_letters {
            let (name, value) = word.split_once('=').map_or((word, None), |(n, v)| (n, Some(v)));
            let flag = find(name)?;
            // npm would take any other text for the next word.
            let is_setting = |value| ["true", "false", "always"].contains(&value);
            ensure!(
                flag.takes_value || self.joins_letters || value.is_none_or(is_setting),
                "the option {name} of {program} takes no value"
            );
            return Ok(vec![Flag { value: value.map(Into::into), ..flag }]);
        }
        let mut found = Vec::new();
        for (offset, letter) in word.char_indices().skip(1) {
            let (flag, rest) = (find(&format!("-{letter}"))?, &word[offset + letter.len_utf8()..]);
            let attached = !rest.is_empty() && (flag.takes_value || rest.starts_with('='));
            let value = attached.then(|| rest.strip_prefix('=').unwrap_or(rest).into());
            found.push(Flag { value, ..flag });
            if attached {
                break;
            }
        }
        Ok(found)
    }
}

fn unknown(program: &str, option: &str) -> String {
    format!(
        "mcp-assay does not know the option {option:?} of {program}, or cannot carry it out, so it \
         cannot tell which code would run. Leave it out, or install the server and give the command \
         that starts that copy"
    )
}

/// Names the options that are left out, without their values, as some hold credentials.
pub fn dropped_notice(program: &str, flags: &[Flag]) -> Option<String> {
    let mut names: Vec<&str> = Vec::new();
    for flag in flags.iter().filter(|flag| flag.is_dropped) {
        if !names.contains(&flag.name.as_str()) {
            names.push(&flag.name);
        }
    }
    let listed = names.join(", ");
    (!names.is_empty()).then(|| format!("These options of {program} were dropped: {listed}."))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: Table =
        Table { kept: &["-i -e|--env= --*:url="], dropped: &["--rm"], joins_letters: true };

    fn read(line: &str) -> Result<(Vec<Flag>, usize)> {
        TABLE.read(&shell_words::split(line).unwrap(), 1)
    }

    #[test]
    fn values_are_found_however_they_are_attached() {
        let (flags, operand) = read("x -ie A -eB=1 --env=C --a:url D --rm image -e").unwrap();
        let values: Vec<_> = flags.iter().map(Flag::text).collect();
        assert_eq!((values, operand), (vec!["", "A", "B=1", "C", "D", ""], 8));
        assert_eq!((&*flags[1].name, &*flags[4].name), ("--env", "--a:url"));
        assert_eq!(dropped_notice("x", &flags).unwrap(), "These options of x were dropped: --rm.");
    }

    #[test]
    fn an_unknown_option_is_refused_without_its_value() {
        for (line, name) in
            [("x --other=hidden a", "--other"), ("x -iz a", "-z"), ("x --en a", "--en")]
        {
            let error = read(line).unwrap_err().to_string();
            assert!(error.contains(&format!("{name:?}")) && !error.contains("hidden"), "{error}");
        }
        assert!(read("x --env --rm a").unwrap_err().to_string().contains("needs a value"));
    }
}
