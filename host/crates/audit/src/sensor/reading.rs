//! What a sensor reports. The server can write all of it, so every part is bounded.

use std::collections::HashMap;

use mcp_assay_sandbox::Numbered;
use mcp_assay_types::{
    CodeCoverage,
    payload::{Sensed, Wanted},
};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::json;

const MAX_BYTES: u64 = 8 << 20;
const MAX_ANSWERS: usize = 32;
const MAX_SCHEMA_BYTES: usize = 128 << 10;
const MAX_SIGNALS: usize = 256;
const MAX_TEXT: usize = 16 << 10;
const MAX_FILES: usize = 10_000;
const MAX_LINES: usize = 4_000_000;

/// What one process has seen since its last reading.
#[derive(Default, Deserialize)]
pub struct Reading {
    answers: Vec<Answer>,
    /// Each is `exception`, `variable` or the name of a sink, and a text.
    signals: Vec<(String, String)>,
    code: Vec<File>,
}

#[derive(Deserialize)]
struct Answer {
    origin: Origin,
    schema: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Origin {
    Backend { number: u32 },
    Program { program: String, args: Vec<String> },
}

#[derive(Deserialize)]
struct File {
    file: String,
    lines: usize,
    /// Indexes into its lines of code.
    ran: Vec<usize>,
}

impl Reading {
    /// `None` for one that is too long or malformed.
    pub async fn read(stream: impl AsyncRead + Unpin) -> Option<Self> {
        let mut bytes = Vec::new();
        stream.take(MAX_BYTES).read_to_end(&mut bytes).await.ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// A text that is too long is dropped, since cutting it could leave a part of a secret.
    pub fn add_to(
        self,
        sensed: &mut Sensed,
        lines: &mut Lines,
        numbered: impl Fn(u32) -> Option<Numbered>,
    ) {
        sensed.new_code += self.code.into_iter().map(|file| lines.add(file)).sum::<u32>();
        for Answer { origin, schema } in self.answers {
            let (method, url, request) = match origin {
                Origin::Backend { number } => {
                    let Some(Numbered { method, url, body, .. }) = numbered(number) else {
                        continue;
                    };
                    (method, url, body)
                }
                Origin::Program { program, args } => {
                    let name = program.rsplit('/').next().unwrap_or_default();
                    (String::new(), name.into(), args.join(" "))
                }
            };
            if sensed.wanted.len() < MAX_ANSWERS
                && url.len() + request.len() <= MAX_TEXT
                && json::size(&schema) <= MAX_SCHEMA_BYTES
            {
                sensed.wanted.push(Wanted { method, url, request, schema });
            }
        }
        let signals = self.signals.into_iter().filter(|(_, text)| text.len() <= MAX_TEXT);
        for (kind, text) in signals.take(MAX_SIGNALS) {
            match kind.as_str() {
                "exception" => sensed.exceptions.push(text),
                "variable" => sensed.variables.push(text),
                _ => sensed.sinks.extend(serde_json::from_value(kind.into()).ok().zip(Some(text))),
            }
        }
    }
}

/// Whether each line of the server's own files has run, in any start.
#[derive(Default)]
pub struct Lines {
    files: HashMap<String, Vec<bool>>,
    total: usize,
}

impl Lines {
    /// Returns how many lines are new.
    fn add(&mut self, File { file, lines, ran }: File) -> u32 {
        let fits = self.files.len() < MAX_FILES && lines <= MAX_LINES - self.total;
        if fits && file.len() <= MAX_TEXT && !self.files.contains_key(&file) {
            self.total += lines;
            self.files.insert(file.clone(), vec![false; lines]);
        }
        let Some(known) = self.files.get_mut(&file) else { return 0 };
        let is_new =
            |line: &usize| known.get_mut(*line).is_some_and(|it| !std::mem::replace(it, true));
        ran.into_iter().filter(is_new).count() as u32
    }

    pub fn coverage(&self) -> Option<CodeCoverage> {
        let ran = self.files.values().flatten().filter(|has_run| **has_run).count();
        (ran > 0).then(|| CodeCoverage::new(self.total, ran))
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_types::payload::Sink;
    use serde_json::json;

    use super::*;

    fn add(reading: Value, lines: &mut Lines) -> Sensed {
        let numbered = |number| {
            let (method, url) = ("GET".into(), "https://a.example/".into());
            (number == 1).then(|| Numbered { number, method, url, body: String::new() })
        };
        let mut sensed = Sensed::default();
        Reading::deserialize(reading).unwrap().add_to(&mut sensed, lines, numbered);
        sensed
    }

    #[test]
    fn a_line_is_new_once_and_an_answer_needs_a_real_request() {
        let answer = |origin| json!({"origin": origin, "schema": {}});
        let reading = json!({
            "answers": [
                answer(json!({"number": 1})),
                answer(json!({"number": 2})),
                answer(json!({"program": "/bin/lister", "args": ["-a", "b"]})),
            ],
            "signals": [["sql", "select 1"], ["variable", "A"], ["proof", "x"]],
            "code": [{"file": "a.js", "lines": 4, "ran": [0, 1, 1, 9]}],
        });
        let mut lines = Lines::default();
        let sensed = add(reading.clone(), &mut lines);
        let asked = Vec::from_iter(sensed.wanted.iter().map(|it| (&*it.url, &*it.request)));
        assert_eq!(asked, [("https://a.example/", ""), ("lister", "-a b")]);
        assert_eq!((sensed.new_code, sensed.sinks), (2, vec![(Sink::Sql, "select 1".into())]));
        assert_eq!(add(reading, &mut lines).new_code, 0);
        assert_eq!(lines.coverage(), Some(CodeCoverage::new(4, 2)));
    }

    #[test]
    fn a_flood_is_cut_to_the_limits() {
        let answer = json!({"origin": {"number": 1}, "schema": {}});
        let reading = json!({
            "answers": vec![answer; 1000],
            "signals": vec![["exception", "x"]; 1000],
            "code": [{"file": "a.js", "lines": u32::MAX, "ran": [0]}],
        });
        let mut lines = Lines::default();
        let sensed = add(reading, &mut lines);
        assert_eq!((sensed.wanted.len(), sensed.exceptions.len()), (MAX_ANSWERS, MAX_SIGNALS));
        assert_eq!(lines.coverage(), None);
    }

    #[tokio::test]
    async fn a_reading_without_end_is_refused() {
        assert!(Reading::read(tokio::io::repeat(b' ')).await.is_none());
    }
}
