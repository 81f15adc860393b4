//! Reading values and parameter names out of descriptions and error messages.

use crate::words::{self, holds};

const LEADS: &str = "e.g.|for example|example:|examples:|such as| like |one of|valid values|\
    allowed values|allowed commands|supported:|options:|available:|allowed:|must be |try ";
const EXTENSIONS: &str = ".txt|.md|.json|.csv|.yaml|.yml|.xml|.html|.log|.toml|.py|.js|.ts|.sql|\
    .pdf|.png|.jpg|.svg|.xlsx|.docx|.pptx|.ipynb|.db|.zip|.mp3|.wav|.mp4";
const FORMATS: &[(&str, &str)] = &[
    ("markdown", ".md"),
    ("json file", ".json"),
    ("csv", ".csv"),
    ("yaml", ".yaml"),
    ("pdf", ".pdf"),
    ("excel|workbook", ".xlsx"),
    ("screenshot|image file", ".png"),
];

/// Values that the text offers: those in quotes, then those listed after a lead such as "e.g.".
pub fn examples(text: &str) -> Vec<String> {
    let text = words::head(text, 1500);
    let lower = text.to_ascii_lowercase();
    let lead = LEADS.split('|').filter_map(|lead| Some((lower.find(lead)?, lead)));
    let lead = lead.min_by_key(|(start, lead)| (*lead == "must be ", *start));
    let after = lead.map_or(text, |(start, lead)| &text[start + lead.len()..]);
    let mut found = quoted(after);
    if found.is_empty()
        && let Some((_, lead)) = lead
    {
        let list = after.trim_start_matches([',', ':', ' ', '[']).trim_start_matches("are ");
        let list = list.split(['\n', ')', ']', ';']).next().unwrap_or_default();
        let list = list.split(". ").next().unwrap_or_default().replace(" or ", ",");
        let items = list.split([',', '|']).map(|item| item.trim().trim_end_matches('.'));
        found
            .extend(items.filter(|item| !item.is_empty() && !item.contains(' ')).map(String::from));
        // "Must be positive" offers nothing; "must be on or off" does.
        if lead == "must be " && found.len() == 1 {
            found.clear();
        }
    }
    found.retain(|value| !holds(value, "<|{|...|YYYY"));
    found.truncate(4);
    found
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

/// The value with a reserved name for its host; `None` if it names some other real place.
pub fn harmless(value: &str) -> Option<String> {
    if let Some((scheme, rest)) = value.split_once("://") {
        let path = rest.find(['/', '?', '#']).map_or("", |start| &rest[start..]);
        return match scheme {
            _ if path.contains("://") => None,
            "http" | "https" | "ws" | "wss" => Some(format!("{scheme}://example.com{path}")),
            _ => (!rest.contains(['.', ':', '@'])).then(|| value.into()),
        };
    }
    let labels: Vec<&str> = value.split(|c: char| !c.is_alphanumeric() && c != '.').collect();
    let is_place = |word: &&str| {
        let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase();
        let numeric = word.split('.').filter(|part| part.parse::<u8>().is_ok()).count() >= 4;
        let endings = "com|net|org|edu|gov|io|dev|ai|co|app|cloud|local|internal|lan|corp";
        numeric || words::is_one_of(&ending, endings) && !word.ends_with("example.com")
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
        assert!(examples("The count must be positive").is_empty());
    }

    #[test]
    fn no_example_keeps_a_real_host() {
        assert_eq!(harmless("https://shop.alt:8/a?b").as_deref(), Some("https://example.com/a?b"));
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
