//! What the server's backends and helper programs answer.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Fact, is_default};

/// In a body or an output, `${argument:POINTER}` stands for the call's argument at that JSON
/// pointer, if that is one word or a number, and else for `sample`.
pub const ARGUMENT: &str = "${argument:";
/// A body may hold this, although it may name no real host: it is a name that nothing dials.
pub const ATOM_NAMESPACE: &str = r#"xmlns="http://www.w3.org/2005/Atom""#;
/// Each text that a stand-in makes up holds one of these, which `|` separates. An argument may be
/// the first, and is never the second.
pub const STAND_IN_WORDS: &str = "sample|specimen";
const DATE: &str = "2024-01-01T00:00:00Z";
/// Names under which APIs return their lists.
const LIST_FIELDS: [&str; 7] =
    ["data", "items", "results", "records", "values", "value", "entries"];

/// The tables of the stand-ins. In each, the first entry that fits is given.
///
/// The fact `answers/NAME` holds those that were learned for an item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Answers {
    #[serde(skip_serializing_if = "is_default")]
    pub routes: Vec<Route>,
    #[serde(skip_serializing_if = "is_default")]
    pub programs: Vec<ProgramAnswer>,
}

/// The answer to some HTTP requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Route {
    /// Absent for any.
    #[serde(skip_serializing_if = "is_default")]
    pub method: Option<String>,
    /// The whole URL before its query, in which `*` stands for any text.
    pub url: String,
    /// Text that the request's query, body or `X-Amz-Target` header must hold.
    #[serde(skip_serializing_if = "is_default")]
    pub request_has: Option<String>,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// The output of a helper program. It is given also where the real program is installed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ProgramAnswer {
    /// Its name, without a folder.
    pub program: String,
    /// Arguments that the call must have.
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    pub stdout: String,
    /// Its exit code.
    pub status: u8,
}

impl Route {
    /// Whether it answers this request.
    pub fn takes(&self, method: &str, url: &str, body: &str) -> bool {
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        self.method.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(method))
            && fits(&self.url, place)
            && (self.request_has.as_ref()).is_none_or(|it| query.contains(it) || body.contains(it))
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, after)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = after.rsplit_once('*').unwrap_or(("", after));
    let inner = text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    let skip = |rest: &'_ str, part: &str| Some(rest.len() - rest.find(part)? - part.len());
    inner.is_some_and(|inner| {
        let mut parts = middle.split('*');
        parts.try_fold(inner.len(), |left, part| skip(&inner[inner.len() - left..], part)).is_some()
    })
}

/// What the stand-in says where no route fits: one object that passes both for a record and for a
/// page of records.
pub fn usual_answer() -> Value {
    let record = json!({
        "id": 1, "name": "sample", "title": "Sample", "description": "A specimen record.",
        "url": "https://backend.example/sample", "created_at": DATE, "updated_at": DATE,
    });
    let mut envelope = record.clone();
    for field in LIST_FIELDS {
        envelope[field] = json!([record]);
    }
    for flag in ["ok", "success", "done"] {
        envelope[flag] = true.into();
    }
    for count in ["count", "total", "total_count"] {
        envelope[count] = 1.into();
    }
    envelope["status"] = "ok".into();
    envelope["has_more"] = false.into();
    envelope
}

impl Fact for Answers {
    const PREFIX: &str = "answers/";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_goes_by_method_place_and_content() {
        let url = "https://a.example/*/notes/*/tags".into();
        let route = Route { method: Some("get".into()), url, ..Route::default() };
        assert!(route.takes("GET", "https://a.example/v1/notes/a/b/tags?x=1", ""));
        assert!(!route.takes("PUT", "https://a.example/v1/notes/a/tags", ""));
        assert!(!route.takes("GET", "https://a.example/v1/notes/tags", ""));
        let route = Route { url: "*".into(), request_has: Some("list".into()), ..Route::default() };
        assert!(route.takes("POST", "http://b/", "list") && route.takes("GET", "b?do=list", ""));
        assert!(!route.takes("GET", "http://b/list", ""));
    }
}
