//! Whether the words of a reply are about its tool's job. An error, in any language, is about
//! something else.

use std::collections::BTreeSet;

use mcp_assay_types::Item;
use serde_json::Value;

use crate::{
    guard::{Mode, mode_of, name_words},
    progress::text::{self, Echo},
};

/// A reply up to this long, on one line and not JSON, is a remark rather than data.
const REMARK_BYTES: usize = 160;
const MIN_STEM: usize = 3;
/// The job of a tool with one of these in its name is to give its input back.
const REPEATING: &str = "echo greet greeting hello say repeat format render";
const CONFIRMING: &str = "ok done success successfully hello saved created added updated stored";
/// The same in scripts that have no spaces.
const CONFIRMING_PARTS: [&str; 4] = ["成功", "完成", "完了", "완료"];
/// Any description may have these.
const COMMON: &str = "the and for not are can has its all any you this that with from your have \
    will server tool please first when only api key set";

pub struct Wording<'a> {
    item: &'a Item,
    said: &'a str,
    /// The reply's words, without what it repeats of the input. Of JSON, only the values count.
    words: BTreeSet<String>,
    name: Vec<String>,
    description: String,
}

impl<'a> Wording<'a> {
    pub fn new(item: &'a Item, said: &'a str, echo: &Echo) -> Self {
        let words = match serde_json::from_str::<Value>(said) {
            Ok(record) if record.is_object() || record.is_array() => {
                echo.other_words(&text::string_values(&record).join("\n"))
            }
            _ => echo.other_words(said),
        };
        let description = item.definition["description"].as_str().unwrap_or_default();
        let (name, description) = (name_words(&item.name), description.to_lowercase());
        Self { item, said, words, name, description }
    }

    pub fn is_remark(&self) -> bool {
        let said = self.said.trim();
        said.len() <= REMARK_BYTES && !said.contains('\n') && !said.starts_with(['{', '['])
    }

    /// Whether it gives a value, reports success, or uses a word of the tool's description.
    pub fn is_on_topic(&self) -> bool {
        // Scripts from here on write a whole sentence as one word.
        let is_one_word = self.words.len() <= 1
            && self.words.iter().flat_map(|it| it.chars()).all(|it| it < '⺀');
        let is_number = |word: &String| word.bytes().all(|byte| byte.is_ascii_digit());
        let is_topic =
            |word: &String| word.len() >= MIN_STEM && !is_in(COMMON, word) && self.describes(word);
        is_one_word
            || self.words.iter().any(|word| is_number(word) || is_topic(word))
            || self.repeats_by_design()
            || self.reports_success()
    }

    /// Whether a reply that only wraps its input says that the job was done, or is the job.
    pub fn confirms(&self) -> bool {
        let is_record = self.said.trim_start().starts_with(['{', '[']);
        self.words.iter().all(|word| self.describes(word))
            || self.repeats_by_design()
            || mode_of(self.item) != Mode::Reads
                && (self.reports_success() || is_record && self.is_on_topic())
    }

    fn repeats_by_design(&self) -> bool {
        self.name.iter().any(|word| is_in(REPEATING, word))
    }

    fn reports_success(&self) -> bool {
        let verb = self.name.first().map_or("", |verb| verb.trim_end_matches('e'));
        let is_its_verb = |word: &String| verb.len() >= 3 && word.starts_with(verb);
        self.words.iter().any(|word| is_in(CONFIRMING, word) || is_its_verb(word))
            || CONFIRMING_PARTS.iter().any(|part| self.said.contains(part))
    }

    /// Whether the tool's name or description has `word`, perhaps with another ending.
    fn describes(&self, word: &str) -> bool {
        let mut known = self.name.iter().map(String::as_str).chain(text::words(&self.description));
        known.any(|known| stem(known) == stem(word))
    }
}

fn stem(word: &str) -> &str {
    ["s", "ed", "e"].iter().fold(word, |word, end| word.trim_end_matches(end))
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}
