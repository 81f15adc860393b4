//! What a reply says is wrong, apart from what it repeats of the call.

use std::ops::Range;

use serde_json::Value;

use super::prose;
use crate::words::{self, holds, is_one_of, says};

const MAX_TEXT: usize = 2000;
/// A longer reply without an error is an answer, whatever its words.
const MAX_REMARK: usize = 500;
/// A name may be spelled as this many words.
const MAX_SPAN: usize = 4;
/// Keys of an error reply that name no parameter.
const LABELS: &str = "error|errors|message|msg|code|path|loc|status|success|type|data|detail|\
    details|result|text|content|name|origin|format|input";
const DOUBTS: &str = "not found|no such|does not exist|doesn't exist|must |required|provide|\
    specif|invalid|unknown|no active|not connected|not initiali|error| first";
const WANTS_MORE: &str = "required|requires|missing|provide|specif|either|at least one|\
    one of the|must have|must include|must be set|needed|needs |nothing to|no changes|no fields|\
    no update|cannot be empty|received undefined|keyerror|give |supply |pass ";
const LACKS_STATE: &str = "first|no active|no open|no current|not connected|no connection|\
    not initialized|not initialised|not started|not running|not loaded|not open|not logged in|\
    not authenticated|no session|no page|not selected|before";

/// The text of a reply that may be an error.
#[derive(Clone, Debug, Default)]
pub struct Complaint {
    /// Its messages, taken out of any JSON, without the values that were sent.
    pub text: String,
    /// The same in lower case.
    pub gist: String,
    /// The values that it repeats.
    repeated: Vec<String>,
}

impl Complaint {
    /// Reads the reply to a call with the arguments `sent`.
    pub fn new(reply: &str, sent: &Value) -> Self {
        let mut whole = String::new();
        add_text(words::head(reply, 8 * MAX_TEXT), 0, &mut whole);
        // Pydantic ends a line with the whole input, and adds a link.
        let lines = whole.lines().filter(|line| !line.contains("For further information"));
        let lines = lines.map(|line| line.split("[type=").next().unwrap_or(line));
        let mut text = words::head(&Vec::from_iter(lines).join("\n"), MAX_TEXT).to_string();

        // A value that is offered is no echo, although the call may hold it.
        let list = text.split_off(prose::start_of_list(&text).unwrap_or(text.len()));

        let mut values = prose::leaves(sent);
        values.extend(Vec::from_iter(values.iter().map(|it| words::part(it).1.to_string())));
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        let mut repeated = Vec::new();
        for value in values.into_iter().take(64) {
            if words::find_word(&text, &value).is_some() {
                // A short value may be a word or a bound of the message itself.
                while let Some(at) = words::find_word(&text, &value).filter(|_| value.len() > 3) {
                    text.replace_range(at..at + value.len(), "");
                }
                repeated.push(value);
            }
        }
        text += &list;
        Self { gist: text.to_ascii_lowercase(), text, repeated }
    }

    /// The same for two replies that differ only in the values, numbers and ids that they hold.
    pub fn signature(&self) -> String {
        let parts = self.gist.split(|letter: char| !letter.is_alphanumeric());
        let own = parts.filter(|part| {
            !part.is_empty()
                && !part.contains(|letter: char| letter.is_ascii_digit())
                && !self.repeated.iter().any(|value| value.eq_ignore_ascii_case(part))
        });
        Vec::from_iter(own).join(" ")
    }

    /// Whether it repeats a value that was sent, or the last part of that path.
    pub fn repeats(&self, value: &Value) -> bool {
        let text = prose::plain(value);
        self.repeated.iter().any(|it| *it == text || it == words::part(&text).1)
    }

    /// Where it speaks of a parameter, in any spelling: `team_id`, `teamId`, `Team ID` or `team`.
    pub fn mention(&self, name: &str) -> Option<Range<usize>> {
        let parts = words::split(name);
        let stem = parts.split_last().filter(|(last, _)| is_one_of(last, "id|ids|name|slug"));
        let stem = stem.map(|(_, stem)| stem.concat()).filter(|stem| stem.len() > 2);
        let whole = parts.concat();
        self.find(&whole).or_else(|| self.find(&stem?))
    }

    /// Whether it has `text` in quotes, as it has a name or a short value that it means.
    pub fn quotes(&self, text: &str) -> bool {
        !text.is_empty() && prose::quoted(&self.text).iter().any(|it| it == text)
    }

    /// The word that it finds fault with, if that is only a part of `value`.
    pub fn faulty_part(&self, value: &Value) -> Option<String> {
        let (text, part) = (value.as_str()?, prose::quoted(&self.text).into_iter().next()?);
        let is_part = part.len() > 2 && part != text && words::find_word(text, &part).is_some();
        (is_part && self.lacks_thing()).then_some(part)
    }

    /// Where some words in a row, without their separators, are `joined`.
    pub fn find(&self, joined: &str) -> Option<Range<usize>> {
        let spans = prose::identifiers(&self.gist);
        (0..spans.len()).find_map(|first| {
            let mut rest = joined;
            for span in spans[first..].iter().take(MAX_SPAN) {
                let mut parts = self.gist[span.clone()].split('_');
                rest = parts.try_fold(rest, |rest, part| rest.strip_prefix(part))?;
                if rest.is_empty() {
                    return Some(spans[first].start..span.end);
                }
            }
            None
        })
    }

    /// Whether a reply that is not marked as an error reads like one.
    pub fn is_doubtful(&self) -> bool {
        self.gist.len() <= MAX_REMARK && holds(&self.gist, DOUBTS)
    }

    /// Whether it asks for something that the call left out.
    pub fn wants_more(&self) -> bool {
        holds(&self.gist, WANTS_MORE)
    }

    /// Whether it says that the call holds too much.
    pub fn wants_less(&self) -> bool {
        let phrases = "exactly one|only one|exclusive|not both|together|at most one|conflict|\
            unrecognized|unexpected|additional propert|extra inputs|cannot be used|cannot specify";
        holds(&self.gist, phrases)
    }

    /// Whether it says that something named in the call is not there.
    pub fn lacks_thing(&self) -> bool {
        let phrases = "not found|no such|not exist|n't exist|enoent|unknown|expired|could not find|\
            cannot find|couldn't find|exited|found for|found with|has no |there are no |there is no ";
        holds(&self.gist, phrases)
    }

    /// Whether it says that something else must happen first.
    pub fn lacks_state(&self) -> bool {
        says(&self.gist, LACKS_STATE)
    }
}

/// Whether a reply says no more than that nothing matches the text in `sent`.
pub fn finds_nothing(reply: &str, sent: &Value) -> bool {
    fn is_blank(value: &Value, echoes: &[String]) -> bool {
        match value {
            Value::Null | Value::Bool(_) => true,
            Value::Number(number) => number.as_f64() == Some(0.0),
            Value::String(text) => text.is_empty() || echoes.contains(text),
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.values().all(|it| is_blank(it, echoes)),
        }
    }
    let (reply, echoes) = (reply.trim(), prose::leaves(sent));
    if reply.len() > MAX_REMARK || echoes.is_empty() {
        return false;
    }
    match prose::json_in(reply).filter(|(span, _)| span.start == 0) {
        Some((_, value)) => reply.contains("[]") && is_blank(&value, &echoes),
        None => {
            let lower = reply.to_ascii_lowercase();
            says(words::head(&lower, 24), "no|0|nothing") && holds(&lower, "found|match|result")
        }
    }
}

/// Adds `text` with the JSON in it as plain lines, so that no key passes for an offered value.
fn add_text(text: &str, depth: usize, lines: &mut String) {
    match prose::json_in(text).filter(|_| depth < 6) {
        Some((span, value)) => {
            lines.push_str(&text[..span.start]);
            add_json(&value, depth + 1, lines);
            add_text(&text[span.end..], depth + 1, lines);
        }
        None => lines.push_str(text),
    }
}

fn add_json(value: &Value, depth: usize, lines: &mut String) {
    match value {
        Value::Object(fields) => {
            // `"isError": false` is no complaint.
            for (key, inner) in fields.iter().filter(|(_, inner)| **inner != false) {
                if !is_one_of(key, LABELS) {
                    lines.extend([key, ": "]);
                }
                add_json(inner, depth, lines);
                lines.push('\n');
            }
        }
        Value::Array(items) => {
            for item in items {
                match item {
                    Value::String(text) if text.len() <= 80 => lines.extend(["'", text, "', "]),
                    other => add_json(other, depth, lines),
                }
            }
        }
        Value::String(text) => add_text(text, depth, lines),
        other => lines.extend([other.to_string(), " ".into()]),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_parameter_is_found_in_any_spelling_and_never_inside_another() {
        let complaint = Complaint::new("Team or mergeRequestIid, or a file_path", &json!({}));
        for name in ["team_id", "merge_request_iid", "filePath"] {
            assert!(complaint.mention(name).is_some(), "{name}");
        }
        assert_eq!((complaint.mention("file"), complaint.mention("request")), (None, None));
    }

    #[test]
    fn the_keys_of_an_error_are_not_offered_as_values() {
        let error = json!({"error": "Bad unit, try another", "hint": 1, "valid_units": ["kg"]});
        let complaint = Complaint::new(&json!({"data": error.to_string()}).to_string(), &json!({}));
        assert_eq!(prose::examples(&complaint.text), ["kg"]);
    }

    #[test]
    fn nothing_found_is_told_from_a_short_answer() {
        let sent = json!({"query": "tea"});
        for reply in [r#"{"query": "tea", "hits": [], "total": 0}"#, "[]", "No notes found."] {
            assert!(finds_nothing(reply, &sent), "{reply}");
        }
        for reply in [r#"{"id": 7, "tags": []}"#, r#"{"ok": true}"#, "Found 2 notes"] {
            assert!(!finds_nothing(reply, &sent), "{reply}");
        }
    }

    #[test]
    fn an_echo_does_not_make_an_error_new() {
        let of = |name: &str| {
            Complaint::new(&format!("No file /a/{name} (17 ms)"), &json!([format!("/a/{name}")]))
        };
        assert_eq!(of("one.txt").signature(), of("two.md").signature());
        assert!(
            of("one.txt").repeats(&"/a/one.txt".into()) && !of("one.txt").repeats(&"one".into())
        );
    }
}
