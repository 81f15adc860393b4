//! The lengths, ranges, affixes and formats that a text demands, and values that meet them.

use mcp_assay_plugin::payload::{Literal, LiteralTest as Test};
use serde_json::Value;

use super::prose;
use crate::{
    schema::Pattern,
    words::{self, holds, says},
};

const MAX_LENGTH: usize = 4096;
const AFFIXES: &[(Test, &str)] = &[
    (Test::StartsWith, "start with|starts with|starting with|begin with|begins with|prefixed with"),
    (Test::EndsWith, "end with|ends with|ending with|end in |ending in |suffixed with"),
    (Test::Contains, "must contain|should contain|must include"),
];
const DATE_PARTS: &[(&str, &str)] = &[
    ("YYYY", "2025"),
    ("HH:MM", "12:00"),
    ("HH:mm", "12:00"),
    ("hh:mm", "12:00"),
    (":SS", ":00"),
    (":ss", ":00"),
    ("MM", "01"),
    ("DD", "15"),
];

/// What an error demands of a text, in the form that the source's own tests have.
pub fn demanded(error: &str) -> Vec<Literal> {
    let lower = error.to_ascii_lowercase();
    let mut found = Vec::new();
    let mut add =
        |test, value: Option<Value>| found.extend(value.map(|value| Literal { test, value }));
    for (test, leads) in AFFIXES {
        let lead = leads.split('|').find_map(|lead| Some((lower.find(lead)?, lead.len())));
        let is_denied =
            |before: &str| ["must not ", "cannot ", "can't "].iter().any(|it| before.ends_with(it));
        let rest = lead.filter(|(at, _)| !is_denied(&lower[..*at]));
        add(
            *test,
            rest.and_then(|(at, length)| next_value(&error[at + length..])).map(Value::from),
        );
    }
    add(Test::Matches, pattern(error, &lower).map(Value::from));
    let length = lower.lines().find(|line| holds(line, "char|digits|letters|length| long"));
    let length = length.and_then(|line| numbers(line).into_iter().next());
    add(Test::HasLength, length.filter(|it| *it >= 1.0).map(|it| (it as u64).into()));
    found
}

/// The value that a text starts with: in quotes, or a word that is no plain English.
fn next_value(text: &str) -> Option<String> {
    let text = text.trim_start_matches([' ', ':']);
    if words::head(text, 16).contains(['\'', '"', '`']) {
        return prose::quoted(text).into_iter().next();
    }
    let word = text.split([' ', ',', '\n', ')']).next()?.trim_end_matches('.');
    word.contains(|letter: char| !letter.is_ascii_lowercase()).then(|| word.into())
}

fn pattern(error: &str, lower: &str) -> Option<String> {
    let start =
        lower.find("match").or_else(|| lower.find("pattern")).or_else(|| lower.find("regex"))?;
    let line = error[start..].lines().next()?;
    let anchored = line.find('^').map(|start| {
        let rest = &line[start..];
        rest.rfind('$')
            .map_or(rest.split([' ', '\'', '"']).next().unwrap_or(rest), |end| &rest[..=end])
    });
    let slashed = || Some(line.split_once(" /")?.1.rsplit_once('/')?.0);
    anchored.or_else(slashed).map(String::from)
}

/// Numbers within the range that an error states, the likeliest first.
pub fn numbers(error: &str) -> Vec<f64> {
    let leads = "between|least|most|than|exceed|must|should|expected|range|minimum|maximum|max|min";
    let start = leads.split('|').filter_map(|lead| words::find_word(error, lead)).min();
    let rest = error[start.unwrap_or(0)..].lines().next().unwrap_or_default();
    let rest = ["got", "received", "but"]
        .iter()
        .fold(rest, |rest, word| words::find_word(rest, word).map_or(rest, |end| &rest[..end]));
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || "-.".contains(letter);
    let stated = rest.split(|letter| !is_part(letter)).flat_map(|word| {
        let word = word.trim_end_matches('.');
        // A dash at the start is a sign, and any other joins two bounds or a unit.
        let parts = if word.starts_with('-') { vec![word] } else { word.split('-').collect() };
        parts.into_iter().filter_map(|part| part.parse::<f64>().ok()).filter(|it| it.is_finite())
    });
    let is_inclusive = holds(rest, "equal|>=|<=");
    match Vec::from_iter(stated.take(2))[..] {
        [low, high] => vec![low.midpoint(high).floor(), low.midpoint(high), low, high],
        [bound] if !is_inclusive && holds(rest, "greater|more than|longer|above|>") => {
            vec![bound + 1.0, bound]
        }
        [bound] if !is_inclusive && holds(rest, "less|fewer|shorter|below|<") => {
            vec![bound - 1.0, bound / 2.0]
        }
        [bound] => vec![bound],
        _ if says(error, "positive") => vec![1.0],
        _ => Vec::new(),
    }
}

/// A text that passes all of `tests`, with `core` in it where they leave room. Of two tests of one
/// kind, the first counts.
pub fn satisfy(core: &str, tests: &[Literal]) -> Option<String> {
    let of = |test| tests.iter().find(|it| it.test == test).map(|it| &it.value);
    let text = |test| of(test).map(prose::plain).unwrap_or_default();
    let length =
        of(Test::HasLength).and_then(Value::as_u64).map(|it| it.min(MAX_LENGTH as u64) as usize);
    if let Some(source) = of(Test::Matches).and_then(Value::as_str) {
        let pattern = Pattern::new(source)?;
        let fits = |text: &String| pattern.allows(text) && text.len() >= length.unwrap_or(1);
        return pattern.samples(length.unwrap_or(0)).find(fits);
    }
    let (start, end, inner) = (text(Test::StartsWith), text(Test::EndsWith), text(Test::Contains));
    let core = core.strip_prefix(&start).unwrap_or(core);
    let core = core.strip_suffix(&end).unwrap_or(core);
    let middle = match length {
        // Digits are letters of a hexadecimal or alphanumeric id too.
        Some(length) => {
            let room = length.saturating_sub(start.len() + inner.len() + end.len());
            inner.chars().chain("1234567890".chars().cycle().take(room)).collect()
        }
        None if core.contains(&inner) => core.into(),
        None => format!("{core}{inner}1"),
    };
    let is_bound = length.is_some() || [&start, &end, &inner].iter().any(|it| !it.is_empty());
    is_bound.then(|| format!("{start}{middle}{end}"))
}

/// A value in the format that a text sketches, such as `act_XXXX`, `DD/MM/YYYY` or `<team>/<app>`.
pub fn in_format(text: &str) -> Option<String> {
    let text = words::head(text, 600);
    let says_format = holds(&text.to_ascii_lowercase(), "format| form ");
    let is_sketch = |word: &&str| {
        let has_slot =
            word.contains('<') && word.contains('>') || word.contains('{') && word.contains('}');
        let has_parts = word.split(['/', ':']).filter(|part| part.len() > 2).count() > 1;
        holds(word, "YYYY|HH:MM|HH:mm|XXX|xxx") || says_format && (has_slot || has_parts)
    };
    let all = text.split(|letter: char| letter.is_whitespace() || "'\"`(),;".contains(letter));
    let sketch = all.map(|word| word.trim_end_matches(['.', ':'])).find(is_sketch)?;
    let sketch = if text.contains("YYYY-MM-DD HH:MM:SS") { "YYYY-MM-DD HH:MM:SS" } else { sketch };
    let mut value = String::new();
    for (index, part) in sketch.split(['<', '>', '{', '}']).enumerate() {
        value.push_str(if index % 2 == 1 { "sample" } else { part });
    }
    if holds(&value, "YYYY|HH:") {
        value = DATE_PARTS.iter().fold(value, |value, (part, digits)| value.replace(part, digits));
    }
    for run in ["XXX", "xxx"] {
        while let Some(start) = value.find(run) {
            let length =
                value[start..].bytes().take_while(|it| it.eq_ignore_ascii_case(&b'x')).count();
            value.replace_range(start..start + length, &"1".repeat(length));
        }
    }
    (!value.contains("...")).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_made_to_meet_what_an_error_demands() {
        for (error, value) in [
            ("The key must be 12 characters long", "123456789012"),
            ("String must contain at least 3 character(s)", "123"),
            ("id must start with 'TCK-'", "TCK-core"),
            ("It must begin with acct_ and be 8 characters", "acct_123"),
            ("Name must end with .cfg", "core.cfg"),
            (r"String should match pattern '^[A-Z]{2}\d{3}$'", "AA111"),
            ("Invalid string: must match pattern /v[0-9]+/", "v1"),
        ] {
            assert_eq!(satisfy("core", &demanded(error)).as_deref(), Some(value), "{error}");
        }
        for error in ["It must start with a letter", "It must not start with '-'", "No match"] {
            assert_eq!(satisfy("core", &demanded(error)), None, "{error}");
        }
    }

    #[test]
    fn a_number_falls_in_the_stated_range() {
        for (error, value) in [
            ("error 7: size must be between 10 and 20", 15.0),
            ("must be greater than 100, got 1", 101.0),
            ("should be greater than or equal to -5", -5.0),
            ("year must be in range 2000-2030", 2015.0),
        ] {
            assert_eq!(numbers(error).first(), Some(&value), "{error}");
        }
    }

    #[test]
    fn a_sketched_format_is_filled_in() {
        for (text, value) in [
            ("Account (format: act_XXXX)", Some("act_1111")),
            ("Use DD/MM/YYYY.", Some("15/01/2025")),
            ("In the form <team>:<app>", Some("sample:sample")),
            ("Expected format 'owner/repo'", Some("owner/repo")),
            ("The input and/or output", None),
        ] {
            assert_eq!(in_format(text).as_deref(), value, "{text}");
        }
    }
}
