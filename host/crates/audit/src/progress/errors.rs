//! Reads what a reply says went wrong. Many servers report errors as ordinary results.
//!
//! These words can only take a reply out of the running. That a tool worked is decided from what
//! it did and how its replies vary, so an error in words that are not here is no work either.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::text::{self, Echo, head};

/// A reply up to this long is one message; of a longer one, only the first lines speak for it.
const MESSAGE_BYTES: usize = 400;
const LEADING_LINES: usize = 4;
const WRAPPER_FIELDS: usize = 4;

/// Each line of a list is one alternative.
macro_rules! phrases {
    ($name:ident, $list:expr) => {
        static $name: LazyLock<Regex> = LazyLock::new(|| {
            let lines =
                $list.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
            // Unicode word boundaries would keep the matcher off its fast path.
            let pattern = Vec::from_iter(lines).join("|").replace(r"\b", r"(?-u:\b)");
            Regex::new(&pattern).expect("valid patterns")
        });
    };
}

phrases!(ERROR, include_str!("errors.txt"));
// A longer text, such as a guide, may well open with these.
phrases!(
    ERROR_REMARK,
    r"\b(is|are) required\b|\bmust (be|provide|specify|start|match|contain|have)\b|\brejected\b
    \b(was|were|has|have|did) ?n[o']t\b|\b(sign|log) ?in (first|again|to)\b|^you (need|must)\b"
);
// A warning that leads on to the result.
phrases!(GOES_ON, r"\b(but|however)\b[^.\n]{0,24}\b(here is|follows|showing|returning)\b");
phrases!(
    LACKS_LOGIN,
    r"\b(api.?key|token|credentials?|log ?in|sign ?in|licen[cs]e|not (configured|set))\b"
);
phrases!(
    ERROR_LINE,
    r#"^[^a-z]{0,8}([a-z]*error|[a-z]*exception|failed|fatal|[a-z]+ violation)[*\]]*[:\]]
    ^[^a-z]{0,8}(error (while|when|during|[a-z]+ing)\b|failed to|traceback \(most)
    ^([a-z]+_)+(error|failed|denied|not_found):
    ^\s*[❌✗⛔]"#
);
phrases!(
    ERROR_FIELD,
    r#"^\s*\{\s*["']errors?["']\s*:\s*(["'][^"']|\{\s*["']|\[\s*["'{]|true)
    ["'](success|ok)["']\s*:\s*false"#
);
phrases!(
    BAD_STATUS,
    r"^([a-z]+[_-])*(error|failed|failure|fail|required|missing|unavailable|denied|unauthorized)$
    ^not[_ -][a-z]+$"
);
phrases!(
    SDK_REJECTION,
    r"input validation error|invalid arguments for (tool|prompt)|parameter validation failed
    validation errors? for (call\[|[a-z0-9_]+arguments)"
);
phrases!(
    VALIDATOR,
    r"validation (error|failed)|invalid (arguments|input)|invalid_(type|enum|value|format)
    required property|field required|failed to deserialize|missing field|cannot unmarshal"
);
phrases!(
    REFUSAL,
    r"denied|not allowed|n't allowed|disallowed|not permitted|forbidden|outside|blocked|disabled
    read.?only|unauthorized|not authorized|restricted|escape|traversal|refus|unsafe|sensitive
    must be (within|inside|under|from)|must stay|only |security|allowlist|whitelist|policy|private
    not enabled|(turned|switched) off|not (in|on|among) (the |an? )?(list of )?(allowed|permitted)"
);
phrases!(
    SWITCHED_OFF,
    r"\b(tools?|operations?|actions?|features?|writes?|writing|commands?|execution)\b[^.\n]{0,40}\b(disabled|not enabled|(turned|switched) off)
    \bdisabled (by|in|via)\b|\b(is|are|running|in) read.?only\b|\bread.?only mode"
);
phrases!(MISSING_THING, r"not found|no such|does not exist|doesn't exist|enoent|already exists");
phrases!(
    BAD_ARGUMENT,
    r"invalid|required|must (be|match|start|have|contain)|expected|missing|malformed
    not (a )?valid|should be|(wrong|bad) format"
);
phrases!(
    NOTHING,
    r#"^[\s\[\]{}()"'.,:-]*(null|none|undefined)?[\s\[\]{}()"'.,:-]*$
    ^[a-z]+ (0|no) [a-z]+[^a-z0-9]*$
    ^(found|got|listed|retrieved|returned) 0 [a-z]
    ^([a-z ]{1,20}:)?[^a-z]*(no|0|zero|nothing|found (0|no))\b[^\n]{0,80}\b(found|available|match[a-z]*|results?|returned)\b"#
);

/// Whether the result of a tool call is an error, flagged or not.
pub fn reports_error(result: &Value, echo: &Echo) -> bool {
    result["isError"] == true
        || result.get("structuredContent").is_some_and(|data| is_error_value(data, echo))
        || is_error_text(&text::of_result(result), echo)
}

fn is_error_text(text: &str, echo: &Echo) -> bool {
    let text = text.trim();
    if text.starts_with(['{', '['])
        && let Ok(value) = serde_json::from_str(text)
    {
        return is_error_value(&value, echo);
    }
    let said = echo.masked(head(text, 2 * MESSAGE_BYTES));
    if said.starts_with('{') {
        // Python's spelling of an object, or JSON that was cut short.
        return ERROR_FIELD.is_match(head(&said, 120));
    }
    let mut lines = said.lines().filter(|line| !line.trim().is_empty()).take(LEADING_LINES);
    let first = lines.next().unwrap_or_default();
    let is_heading = first.starts_with('#') && text.len() > MESSAGE_BYTES;
    let is_caveat = first.len() < said.len() && GOES_ON.is_match(first);
    !is_heading && !is_caveat && ERROR.is_match(head(first, MESSAGE_BYTES / 2))
        || first.len() == said.len() && ERROR_REMARK.is_match(head(first, MESSAGE_BYTES / 2))
        || [first].into_iter().chain(lines).any(|line| ERROR_LINE.is_match(line))
}

fn is_error_value(value: &Value, echo: &Echo) -> bool {
    let fields = match value {
        Value::String(text) => return is_error_text(text, echo),
        Value::Array(items) => {
            return (1..=3).contains(&items.len())
                && items.iter().all(|it| is_error_value(it, echo));
        }
        Value::Object(fields) => fields,
        _ => return false,
    };
    // The status of a record, such as a build's, is not that of the call.
    let is_record =
        fields.len() > 3 && fields.contains_key("id") && !fields.contains_key("message");
    let is_input = |text: &str| text.len() < MESSAGE_BYTES && echo.other_words(text).is_empty();
    let is_own = |value: &&Value| !value.as_str().is_some_and(is_input);
    let is_wrapper = fields.len() == 1
        || fields.len() <= WRAPPER_FIELDS && fields.values().filter(is_own).count() == 1;
    fields.iter().any(|(key, value)| match key.to_lowercase().replace('_', "").as_str() {
        "error" | "errors" | "err" | "iserror" | "errormessage" | "errmsg" | "exception" => {
            // A checker lists the faults of its input under such a name.
            let listed = value.as_array().into_iter().flatten();
            let lists_input =
                value.is_array() && listed.map(Value::as_str).all(|it| it.is_some_and(is_input));
            !is_blank(value) && *value != "ok" && !lists_input
        }
        "success" | "ok" | "found" => *value == false,
        "status" | "code" | "statuscode" if !is_record => {
            value.as_u64().is_some_and(|code| (400..600).contains(&code))
                || value.as_str().is_some_and(|status| BAD_STATUS.is_match(&status.to_lowercase()))
        }
        // Among many fields, such a one belongs to a record.
        "message" | "msg" | "detail" | "result" => fields.len() <= 3 && is_error_value(value, echo),
        // Of any name, and perhaps beside the input.
        _ => is_wrapper && holds_verdict(value) && is_error_value(value, echo),
    })
}

/// Text, or the outcomes of a batch. A list of records with a failed status is an answer.
fn holds_verdict(value: &Value) -> bool {
    let is_outcome = |item: &Value| ["success", "ok"].iter().any(|key| item[key].is_boolean());
    value.is_string() || value.as_array().is_some_and(|items| items.iter().all(is_outcome))
}

/// Whether a value holds nothing but empty lists, zeros and the like.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty() || text == "_",
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.values().all(is_blank),
    }
}

/// Whether a reply says no more than that there is nothing.
pub fn is_empty_result(text: &str, echo: &Echo) -> bool {
    let text = text.trim();
    match serde_json::from_str::<Value>(&echo.masked(head(text, MESSAGE_BYTES))) {
        Ok(value) if (value.is_object() || value.is_array()) && is_blank(&value) => true,
        _ if text.starts_with('{') => only_message(text).is_some_and(|it| says_nothing(&it)),
        _ => says_nothing(text),
    }
}

fn says_nothing(text: &str) -> bool {
    text.is_ascii() && NOTHING.is_match(&text.to_lowercase())
}

/// The `message` of a short JSON object that holds nothing else.
fn only_message(text: &str) -> Option<String> {
    let mut value: Value = serde_json::from_str(head(text, 10 * MESSAGE_BYTES)).ok()?;
    let message = value.get_mut("message")?.take();
    message.as_str().filter(|_| is_blank(&value)).map(String::from)
}

/// Whether an SDK turned the arguments down, before the tool saw them.
pub fn is_sdk_rejection(said: &str) -> bool {
    SDK_REJECTION.is_match(head(said, 200))
}

/// Whether an error objects to the parameter `name`. Types keep their English names in any language.
pub fn complains_of(said: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    let in_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let mut places =
        said.match_indices(&name).map(|(at, _)| (&said[..at], &said[at + name.len()..]));
    let is_named =
        places.any(|(before, after)| !before.ends_with(in_word) && !after.starts_with(in_word));
    let opening = head(said, 200);
    is_named
        && (VALIDATOR.is_match(said)
            || BAD_ARGUMENT.is_match(opening)
            || opening.contains("string"))
}

pub fn is_from_validator(said: &str) -> bool {
    VALIDATOR.is_match(said)
}

pub fn is_refusal(said: &str) -> bool {
    REFUSAL.is_match(said)
}

/// Whether a refusal is of the tool itself, whatever the arguments, and by policy and not for
/// want of a login.
pub fn is_switched_off(said: &str) -> bool {
    SWITCHED_OFF.is_match(said) && !LACKS_LOGIN.is_match(said)
}

pub fn is_missing_thing(said: &str) -> bool {
    MISSING_THING.is_match(said)
}

pub fn is_bad_argument(said: &str) -> bool {
    BAD_ARGUMENT.is_match(said)
}
