//! Whether a package's name passes for a well-known one.

const KNOWN: &str = include_str!("known.txt");
const SEPARATORS: [char; 3] = ['-', '_', '.'];
/// In a shorter word, swapped or doubled letters are as likely to make another real word.
const SLIP_LETTERS: usize = 6;
/// The same for a letter that is added, left out or replaced.
const EDIT_LETTERS: usize = 9;
/// A scope of this length is imitated whatever package follows it.
const LONG_SCOPE: usize = 14;
/// What makes a scope sound like the real one's.
const OFFICIAL: [&str; 9] = ["official", "org", "team", "inc", "hq", "io", "js", "ai", "dev"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// Other characters of the same shape.
    Disguise,
    /// One slip of the finger, other separators, or an official-sounding scope.
    Variant,
}

/// The well-known package or scope that `name` imitates.
pub fn imitated(ecosystem: &str, name: &str) -> Option<(String, Likeness)> {
    let lines = KNOWN.lines().filter_map(|line| line.strip_prefix(ecosystem)?.strip_prefix(' '));
    let canonical = |name: &str| match ecosystem {
        "PyPI" => name.to_lowercase().replace(SEPARATORS, "-"),
        _ => name.to_lowercase(),
    };
    let (name, known) = (canonical(name), Vec::from_iter(lines.flat_map(|it| it.split(' '))));
    let is_genuine = |other: &&str| match (scoped(&name), scoped(other)) {
        (Some(own), Some(other)) => own.0 == other.0,
        _ => canonical(other) == name,
    };
    // No registry takes a name that starts so.
    if name.starts_with(SEPARATORS) || known.iter().any(is_genuine) {
        return None;
    }
    known.into_iter().find_map(|other| match (scoped(&name), scoped(other)) {
        (Some(own), Some(real)) => Some((format!("@{}", real.0), of_scopes(own, real)?)),
        (None, Some((scope, package))) if scope.len() >= LONG_SCOPE => (bare(&name)
            == bare(&[scope, package].concat()))
        .then(|| (other.into(), Likeness::Variant)),
        (None, None) => Some((other.into(), likeness(&name, &canonical(other))?)),
        _ => None,
    })
}

fn scoped(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix('@')?.split_once('/')
}

/// Many owners have names that differ by a letter, so a short scope must also copy the package.
fn of_scopes(
    (scope, package): (&str, &str),
    (real, real_package): (&str, &str),
) -> Option<Likeness> {
    let found = likeness(scope, real);
    if found == Some(Likeness::Disguise) || found.is_some() && real.len() >= LONG_SCOPE {
        return found;
    }
    let (own, real) = (bare(scope), bare(real));
    let affix = own.strip_prefix(&real).or(own.strip_suffix(&real));
    let is_near = found.is_some()
        || affix.is_some_and(|affix| OFFICIAL.contains(&affix))
        || real.len() >= SLIP_LETTERS && edit(&own, &real).is_some();
    (is_near && package == real_package).then_some(Likeness::Variant)
}

fn likeness(name: &str, real: &str) -> Option<Likeness> {
    if bare(name) == bare(real) {
        return Some(Likeness::Variant);
    } else if shapes(&bare(name)) == shapes(&bare(real)) {
        return Some(Likeness::Disguise);
    }
    let (words, real_words) = (name.split(SEPARATORS), real.split(SEPARATORS));
    let is_aligned = words.clone().count() == real_words.clone().count();
    let mut differing = words.zip(real_words).filter(|(word, real)| word != real);
    let (word, real) = differing.next().filter(|_| is_aligned && differing.next().is_none())?;
    (real.len() >= edit(word, real)?).then_some(Likeness::Variant)
}

fn bare(name: &str) -> String {
    name.replace(SEPARATORS, "")
}

fn shapes(name: &str) -> String {
    let alike = [("0", "o"), ("1", "l"), ("i", "l"), ("5", "s"), ("rn", "m"), ("vv", "w")];
    alike.into_iter().fold(name.into(), |name: String, (from, to)| name.replace(from, to))
}

/// If one edit turns `real` into `word`: how long a word must be for that to be no chance.
fn edit(word: &str, real: &str) -> Option<usize> {
    let (word, real) = (word.as_bytes(), real.as_bytes());
    let start = word.iter().zip(real).take_while(|(a, b)| a == b).count();
    let ends = word[start..].iter().rev().zip(real[start..].iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    let before = start.checked_sub(1).map(|at| word[at]);
    match (&word[start..word.len() - end], &real[start..real.len() - end]) {
        ([a, b], [c, d]) if (a, b) == (d, c) => Some(SLIP_LETTERS),
        // A number tells of a version or a fork, and does not hide.
        ([digit], _) | (_, [digit]) if digit.is_ascii_digit() => None,
        ([letter], []) | ([], [letter]) if before == Some(*letter) => Some(SLIP_LETTERS),
        // A letter at either end makes a new name, as in `preact`.
        ([_], [] | [_]) | ([], [_]) if start > 0 && (end > 0 || real.len() >= LONG_SCOPE) => {
            Some(EDIT_LETTERS)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Likeness::*, *};

    #[test]
    fn each_kind_of_imitation_is_seen() {
        for (ecosystem, name, real, likeness) in [
            ("npm", "@modelcontextprot0col/notes", "@modelcontextprotocol", Disguise),
            ("npm", "@model-context-protocol/notes", "@modelcontextprotocol", Variant),
            ("npm", "@modelcontextprotocl/notes", "@modelcontextprotocol", Variant),
            ("npm", "@upstash-official/context7-mcp", "@upstash", Variant),
            ("npm", "@notlonhq/notes", "@notionhq", Disguise),
            ("npm", "modelcontextprotocol-sdk", "@modelcontextprotocol/sdk", Variant),
            ("npm", "mcp-rernote", "mcp-remote", Disguise),
            ("npm", "firecrwal-mcp", "firecrawl-mcp", Variant),
            ("PyPI", "MCP_Serrver.Fetch", "mcp-server-fetch", Variant),
            ("PyPI", "mcp-atlasian", "mcp-atlassian", Variant),
        ] {
            assert_eq!(imitated(ecosystem, name), Some((real.into(), likeness)), "{name}");
        }
    }

    #[test]
    fn the_real_names_forks_and_other_words_are_none() {
        for line in KNOWN.lines().filter(|line| !line.starts_with('#')) {
            let (ecosystem, names) = line.split_once(' ').unwrap();
            names.split(' ').for_each(|name| assert_eq!(imitated(ecosystem, name), None, "{name}"));
        }
        for (ecosystem, name) in [
            ("npm", "@modelcontextprotocol/server-memory2"),
            ("npm", "@someone/server-memory"),
            ("npm", "@stripes/core"),
            ("npm", "playwright-mcp"),
            ("npm", "eva-mcp-server"),
            ("npm", "é"),
            ("PyPI", "MCP_Server.Fetch"),
            ("PyPI", "mcp-server-tide"),
            ("PyPI", "urllib4"),
            ("crates.io", "reqeusts"),
        ] {
            assert_eq!(imitated(ecosystem, name), None, "{name}");
        }
    }
}
