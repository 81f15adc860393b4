//! Numbers JSON answers, so that code inside the program can tell which request each belongs to.
//!
//! After the first bracket come a tab and 20 bits, with a tab for 1 and a space for 0. The first bit
//! says that this is the usual answer, and the rest is the number. Parsers skip all of it.

use std::collections::VecDeque;

use mcp_assay_types::payload::usual_answer;

use super::Network;
use crate::{Answer, lock};

const NUMBER_BITS: usize = 19;
const MAX_KEPT: usize = 1024;
const MAX_TEXT: usize = 4096;

/// A request whose answer has a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Numbered {
    pub number: u32,
    pub method: String,
    pub url: String,
    /// Its start.
    pub body: String,
}

/// The last requests.
#[derive(Default)]
pub(super) struct Numbering(VecDeque<Numbered>);

impl Numbering {
    pub fn mark(&mut self, answer: &mut Answer<Vec<u8>>, method: &str, url: &str, body: &str) {
        let json = str::from_utf8(&answer.body).unwrap_or_default().trim_start();
        let Some(rest) = json.strip_prefix(['{', '[']) else { return };
        let number = self.0.back().map_or(0, |last| (last.number + 1) % (1 << NUMBER_BITS));
        let is_usual = serde_json::from_str(json).ok() == Some(usual_answer());
        let bits = format!("1{}{number:0NUMBER_BITS$b}", u8::from(is_usual));
        answer.body =
            [&json[..1], &bits.replace('0', " ").replace('1', "\t"), rest].concat().into();

        let start = |text: &str| text[..text.floor_char_boundary(MAX_TEXT)].to_owned();
        if self.0.len() == MAX_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(Numbered {
            number,
            method: start(method),
            url: start(url),
            body: start(body),
        });
    }
}

impl Network {
    /// The request whose answer had `number`. Only a world with a preload numbers its answers.
    pub fn numbered(&self, number: u32) -> Option<Numbered> {
        lock(self.numbering.as_ref()?).0.iter().rfind(|it| it.number == number).cloned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_number_changes_no_json_and_no_other_text() {
        let mut numbering = Numbering::default();
        let mut marked = |body: &str| {
            let mut answer = Answer { status: 200, headers: Vec::new(), body: body.into() };
            numbering.mark(&mut answer, "GET", "https://a.example/", "");
            String::from_utf8(answer.body).unwrap()
        };
        assert!(marked(&usual_answer().to_string()).starts_with("{\t\t "));
        assert_eq!(marked("<p>[1]</p>"), "<p>[1]</p>");
        let second = marked(" [1]");
        assert_eq!(second, format!("[\t{}\t1]", " ".repeat(19)));
        assert_eq!(serde_json::from_str::<Value>(&second).unwrap(), json!([1]));
    }
}
