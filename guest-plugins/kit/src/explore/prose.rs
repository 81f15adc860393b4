//! Reading values and parameter names out of descriptions and error messages.

use std::ops::Range;

use serde_json::Value;

use crate::words::{self, holds};

const LEADS: &str = "e.g.|for example|example:|examples:|such as| like |one of|valid values|\
    allowed values|allowed commands|supported:|options:|available:|allowed:|must be |try |\
    default:|defaults to|did you mean|choose from|choices:";
/// These lead a list if a colon follows soon, as in "Available sheets:".
const LIST_LEADS: &str = "available|valid|allowed|supported|known|existing|possible|accepted";
const EXTENSIONS: &str = ".txt|.md|.json|.csv|.yaml|.yml|.xml|.html|.log|.toml|.py|.js|.ts|.sql|\
    .pdf|.png|.jpg|.jpeg|.gif|.svg|.xlsx|.docx|.pptx|.ipynb|.db|.sqlite|.zip|.tar|.mp3|.wav|.mp4";
const FORMATS: &[(&str, &str)] = &[
    ("markdown", ".md"),
    ("json file", ".json"),
    ("csv", ".csv"),
    ("yaml", ".yaml"),
    ("pdf", ".pdf"),
    ("excel|workbook|spreadsheet|worksheet|xlsx", ".xlsx"),
    ("word document|docx", ".docx"),
    ("powerpoint|presentation|pptx", ".pptx"),
    ("notebook|jupyter", ".ipynb"),
    ("sqlite|database file", ".db"),
    ("screenshot|image file|an image|the image|png|photo", ".png"),
    ("audio", ".wav"),
    ("video file", ".mp4"),
    ("zip", ".zip"),
    ("xml file", ".xml"),
    ("python file", ".py"),
];
const RESERVED: &str = "example|test|invalid|example.com|example.net|example.org";
/// How many opening brackets are tried as the start of JSON.
const MAX_OPENINGS: usize = 6;

/// The first few values that the text offers.
pub fn examples(text: &str) -> Vec<String> {
    offered(text).into_iter().take(4).collect()
}

/// Values that the text offers: those in quotes, then those listed after a lead such as "e.g.".
pub fn offered(text: &str) -> Vec<String> {
    let text = words::head(text, 1500);
    let lower = text.to_ascii_lowercase();
    let plain = LEADS.split('|').filter_map(|lead| Some((lower.find(lead)?, lead)));
    let lead =
        list_leads(&lower).chain(plain).min_by_key(|(start, lead)| (*lead == "must be ", *start));
    let after = lead.map_or(text, |(start, lead)| &text[start + lead.len()..]);
    // A key in a JSON example is no value.
    let mut found = quoted(after);
    found.retain(|value| !after.contains(&format!("\"{value}\":")));
    if found.is_empty()
        && let Some((_, lead)) = lead
    {
        let list = after.trim_start_matches([',', ':', ' ', '[']).trim_start_matches("are ");
        let list = match list.trim_start().starts_with(['-', '*']) {
            true => bullets(list),
            false => list.split(['\n', ')', ']', ';']).next().unwrap_or_default().into(),
        };
        let list = list.split(". ").next().unwrap_or_default().replace(" or ", ",");
        let items = list.split([',', '|']).map(|item| item.trim().trim_end_matches(['.', '?']));
        let is_value = |item: &&str| !item.is_empty() && !item.contains(' ') && *item != "etc";
        found.extend(items.filter(is_value).map(String::from));
        // "Must be positive" offers nothing; "must be on or off" does.
        if lead == "must be " && found.len() == 1 {
            found.clear();
        }
    }
    found.retain(|value| !holds(value, "<|{|...|YYYY|XXX"));
    found
}

/// Each lead of a list in a lower-case text, and where it starts.
fn list_leads(lower: &str) -> impl Iterator<Item = (usize, &str)> {
    let spaced = lower.replace('_', " ");
    LIST_LEADS.split('|').filter_map(move |lead| {
        let start = words::find_word(&spaced, lead)?;
        Some((start, &lower[start..=start + words::head(&lower[start..], 32).find(':')?]))
    })
}

/// Where an error that has named its fault goes on to list what there is.
pub fn start_of_list(text: &str) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    let opens_sentence =
        |start: &usize| lower[..*start].trim_end_matches(' ').ends_with(['.', '\n']);
    list_leads(&lower).map(|(start, _)| start).filter(opens_sentence).min()
}

/// The first word of each item of a bulleted list, joined by commas.
fn bullets(list: &str) -> String {
    let items = list.trim_start().lines().map_while(|line| line.trim().strip_prefix(['-', '*']));
    Vec::from_iter(items.filter_map(|item| item.trim().split([' ', ':']).next())).join(",")
}

/// The value that a sample call in the text gives `name`, as in `name="x"` or `"name": "x"`.
pub fn assigned(text: &str, name: &str) -> Option<String> {
    let mut rest = text;
    while let Some(start) = words::find_word(rest, name) {
        rest = &rest[start + name.len()..];
        let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix(['=', ':']);
        let value = value.map(|value| words::head(value.trim_start_matches([' ', '[']), 100));
        if let Some(value) = value.filter(|value| value.starts_with(['"', '\''])) {
            return quoted(value).into_iter().next().filter(|it| !holds(it, "<|{|..."));
        }
    }
    None
}

/// The first JSON object or array in the text, and where it stands.
pub fn json_in(text: &str) -> Option<(Range<usize>, Value)> {
    text.match_indices(['{', '[']).take(MAX_OPENINGS).find_map(|(start, _)| {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let value = values.next()?.ok()?;
        Some((start..start + values.byte_offset(), value))
    })
}

/// A JSON example in the text, unless it is empty or names a real place.
pub fn json_example(text: &str) -> Option<Value> {
    let (_, value) = json_in(words::head(text, 2000))?;
    let leaves = leaves(&value);
    let is_harmless = leaves.iter().all(|leaf| harmless(leaf).as_ref() == Some(leaf));
    (is_harmless && !leaves.is_empty()).then_some(value)
}

/// The strings and numbers in a value, as text.
pub fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        Value::String(_) | Value::Number(_) => vec![plain(value)],
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}

/// A string without its quotes, or any other value as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Where the runs of letters, digits and underscores are.
pub fn identifiers(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (at, byte) in text.bytes().enumerate() {
        match spans.last_mut() {
            _ if !byte.is_ascii_alphanumeric() && byte != b'_' => {}
            Some(last) if last.end == at => last.end += 1,
            _ => spans.push(at..at + 1),
        }
    }
    spans
}

/// Short runs of text in quotes. An apostrophe inside a word opens none.
pub fn quoted(text: &str) -> Vec<String> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(['\'', '"', '`']) {
        let (quote, inside) = (&rest[start..=start], &rest[start + 1..]);
        let opens = !rest[..start].ends_with(char::is_alphanumeric);
        rest = match inside.split_once(quote) {
            Some((value, after)) if opens && value.len() <= 80 && !value.contains('\n') => {
                found.extend((!value.is_empty()).then(|| value.to_string()));
                after
            }
            _ => inside,
        };
    }
    found
}

/// The file extension that the text asks for; `.txt` if that is among them.
pub fn extension(text: &str) -> Option<&'static str> {
    let lower = text.to_ascii_lowercase();
    let ends = |start: usize| !lower[start..].starts_with(char::is_alphanumeric);
    let named = |wanted: &&str| lower.match_indices(*wanted).any(|(at, _)| ends(at + wanted.len()));
    EXTENSIONS.split('|').find(named).or_else(|| {
        FORMATS
            .iter()
            .find(|(names, _)| words::says(&lower, names))
            .map(|(_, extension)| *extension)
    })
}

/// The extensions that an error lists, also unfamiliar ones. The one to try first leads.
pub fn extensions(text: &str) -> Vec<String> {
    let listed =
        text.split(|letter: char| letter.is_whitespace() || "'\"`()[],*/|".contains(letter));
    let listed = listed.map(|word| word.trim_end_matches('.')).filter(|word| {
        let letters = word.strip_prefix('.').unwrap_or_default();
        (1..=10).contains(&letters.len())
            && letters.starts_with(char::is_alphabetic)
            && letters.chars().all(|letter| letter.is_ascii_alphanumeric())
    });
    let (mut found, unfamiliar): (Vec<&str>, Vec<&str>) =
        listed.partition(|word| words::is_one_of(word, EXTENSIONS));
    found.extend(unfamiliar);
    found.extend(extension(text).filter(|known| !found.contains(known)));
    found.into_iter().take(3).map(String::from).collect()
}

fn is_reserved(host: &str) -> bool {
    RESERVED.split('|').any(|name| {
        host.strip_suffix(name)
            .is_some_and(|rest| rest.ends_with('.') || rest.is_empty() && name.contains('.'))
    }) && host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter))
}

/// The first web address in `text`, without the signs of the sentence around it.
pub fn first_url(text: &str) -> Option<String> {
    let start = ["http://", "https://"].iter().filter_map(|scheme| text.find(scheme)).min()?;
    let url = text[start..].split([' ', '\n', '"', '\'', '`', ')', '>', ',']).next()?;
    Some(url.trim_end_matches('.').into()).filter(|url: &String| !url.ends_with("//"))
}

/// The value with a reserved name for its host; `None` if it names some other real place.
pub fn harmless(value: &str) -> Option<String> {
    if let Some((scheme, rest)) = value.split_once("://") {
        let path = rest.find(['/', '?', '#']).map_or("", |start| &rest[start..]);
        return match scheme {
            _ if path.contains("://") => None,
            _ if is_reserved(&rest[..rest.len() - path.len()]) => Some(value.into()),
            "http" | "https" | "ws" | "wss" => Some(format!("{scheme}://example.com{path}")),
            _ => (!rest.contains(['.', ':', '@'])).then(|| value.into()),
        };
    }
    let labels: Vec<&str> = value.split(|c: char| !c.is_alphanumeric() && c != '.').collect();
    let is_place = |word: &&str| {
        let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase();
        let numeric = word.split('.').filter(|part| part.parse::<u8>().is_ok()).count() >= 4;
        let endings = "com|net|org|edu|gov|io|dev|ai|co|app|cloud|local|internal|lan|corp";
        numeric || words::is_one_of(&ending, endings) && !is_reserved(word)
    };
    (!labels.iter().any(is_place) && !value.contains("::")).then(|| value.into())
}

/// Parameters that an error says are missing, each with the type that it asks for.
pub fn missing_parameters(error: &str) -> Vec<(String, &'static str)> {
    let error = words::head(error, 3000);
    let is_name = |name: &&str| {
        (1..40).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let mut found: Vec<(String, &str)> = Vec::new();
    let mut add = |name: Option<&str>, context: &str| {
        let name = name.map(|name| name.trim_matches(|c: char| c.is_ascii_punctuation()));
        let kinds = ["array", "number", "integer", "boolean", "object"];
        let context = context.replace(['"', ':'], "");
        let kind = kinds.into_iter().find(|kind| context.contains(&format!("expected {kind}")));
        if let Some(name) = name.filter(is_name)
            && !found.iter().any(|(known, _)| known == name)
        {
            found.push((name.into(), kind.unwrap_or("string")));
        }
    };
    // A list of issues, each with the expected type and then the path.
    let issues: Vec<&str> = error.split("\"path\"").collect();
    for pair in issues.windows(2) {
        add(quoted(pair[1]).first().map(String::as_str), pair[0]);
    }
    let lines: Vec<&str> = error.lines().collect();
    for (index, line) in lines.iter().enumerate().filter(|_| issues.len() == 1) {
        let lower = line.to_ascii_lowercase();
        if lower.trim_start().starts_with("field required") {
            add(index.checked_sub(1).map(|above| lines[above].trim()), "");
        } else if holds(&lower, "required|missing|keyerror|received undefined") {
            let in_quotes = quoted(line);
            let before =
                line.split_once(" is required").and_then(|(start, _)| start.rsplit(' ').next());
            add(in_quotes.first().map(String::as_str).or(before).or(line.rsplit(' ').next()), line);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_come_from_quotes_and_lists() {
        assert_eq!(examples("The user's zone (e.g., 'Asia/Tokyo', 'UTC')"), ["Asia/Tokyo", "UTC"]);
        assert_eq!(examples("Bad mode 'x'. Must be one of: fast, slow."), ["fast", "slow"]);
        assert_eq!(examples("unit must be metric or imperial"), ["metric", "imperial"]);
        assert_eq!(examples("No such sheet. Available sheets: Jan, Feb"), ["Jan", "Feb"]);
        assert_eq!(examples("Supported actions:\n- add: Adds one\n- list"), ["add", "list"]);
        assert_eq!(assigned("zone: Where.\nExample: f(zone='b2')", "zone").as_deref(), Some("b2"));
        assert_eq!(extensions("Not a drawing (.drawio, .svg)."), [".svg", ".drawio"]);
        assert!(examples("The count must be positive").is_empty());
    }

    #[test]
    fn no_example_keeps_a_real_host() {
        assert_eq!(harmless("https://shop.alt:8/a?b").as_deref(), Some("https://example.com/a?b"));
        assert_eq!(harmless("https://wiki.test/a").as_deref(), Some("https://wiki.test/a"));
        assert_eq!(harmless("notes/plan.md").as_deref(), Some("notes/plan.md"));
        for value in ["me@mail.corp", "192.0.2.1", "redis://cache.alt/0", "2001:db8::1"] {
            assert_eq!(harmless(value), None, "{value}");
        }
    }

    #[test]
    fn missing_parameters_are_read_from_each_validators_words() {
        let issues =
            r#"[{"expected": "array", "path": ["rows"]}, {"expected": "string", "path": ["to"]}]"#;
        assert_eq!(missing_parameters(issues), [("rows".into(), "array"), ("to".into(), "string")]);
        for error in [
            "'city' is a required property",
            "1 validation error\ncity\n  Field required [type=missing]",
            "Error: city is required",
            "Missing argument: city",
        ] {
            assert_eq!(missing_parameters(error), [("city".into(), "string")], "{error}");
        }
    }
}
