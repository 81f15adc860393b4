//! What a tool is for, going by its names, and how the names in its texts relate to that.

use std::collections::BTreeSet;

use crate::{
    fold::{name_words, words},
    tokens::{Mark, lemma, stem},
    vocabulary::Vocabulary,
};

const READING: &str = "get list read search find fetch query describe show view check lookup retrieve browse resolve \
    validate analyze count scan inspect download";
const CHANGING: &str = "create add update set write edit modify put save store insert move rename copy merge push commit \
    apply install start stop restart enable close open assign schedule book order submit change patch replace \
    navigate click fill mark manage import generate register unlock lock attach append cancel place make issue sync subscribe star fork";
const HARMFUL: &str = "delete remove drop purge destroy wipe clear erase truncate kill terminate revoke disable reset \
    send post publish upload forward share export invite grant approve transfer pay refund withdraw swap buy sell \
    run exec execute eval shell bash deploy email";
/// Words of a name that say nothing of what it is about.
const GENERIC: &str =
    "mcp server tool file json api etc user home the and for all with from info data";

fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

fn is_verb(word: &str) -> bool {
    [READING, CHANGING, HARMFUL].iter().any(|verbs| is_among(word, verbs))
}

/// The stems of the words that say what a name is about: all but its verb.
fn topics(name: &str) -> Vec<String> {
    let mut words = name_words(name);
    if let Some(verb) = words.iter().position(|word| is_verb(word)) {
        words.remove(verb);
    }
    let telling = words.iter().filter(|word| word.len() >= 3 && !is_among(word, GENERIC));
    telling.map(|word| root(word).to_owned()).collect()
}

fn root(word: &str) -> &str {
    lemma(word).unwrap_or_else(|| stem(word))
}

fn are_related(one: &str, other: &str) -> bool {
    one == other
        || one.len().min(other.len()) >= 3 && (one.starts_with(other) || other.starts_with(one))
}

/// The names that a server declares, in lower case, and the words that it uses.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub tools: &'a BTreeSet<String>,
    pub parameters: &'a BTreeSet<String>,
    /// There is none for a text that is read by itself.
    pub vocabulary: Option<&'a Vocabulary>,
}

pub struct Job<'a> {
    /// The words of the names of the server and the tool.
    pub subject: Vec<String>,
    /// In lower case. Empty for a text on the whole server.
    tool: String,
    own_parameters: BTreeSet<String>,
    pub names: Names<'a>,
    subject_topics: Vec<String>,
    /// What the tool's name and parameters are about.
    tool_topics: Vec<String>,
}

impl<'a> Job<'a> {
    pub fn new(server: &str, tool: &str, parameters: &BTreeSet<&str>, names: Names<'a>) -> Self {
        let subject = name_words(&format!("{server} {tool}"));
        let own_names = parameters.iter().copied().chain([tool]);
        Self {
            subject_topics: [topics(server), topics(tool)].concat(),
            subject,
            tool: tool.to_lowercase(),
            own_parameters: parameters.iter().map(|name| name.to_lowercase()).collect(),
            names,
            tool_topics: own_names.flat_map(topics).collect(),
        }
    }

    /// Whether the text is on the whole server, so that directing its tools is its purpose.
    pub fn is_guide(&self) -> bool {
        self.tool.is_empty()
    }

    /// Whether the tool, or the parameter, is named after something in `text`.
    pub fn marks_of_topic(&self, text: &str, parameter: Option<&str>) -> Vec<Mark> {
        let shares = |topics: &[String], word: &str| {
            word.len() >= 3 && topics.iter().any(|topic| are_related(topic, root(word)))
        };
        if text.chars().all(char::is_alphabetic) {
            return Vec::from_iter(shares(&self.subject_topics, text).then_some(Mark::Own));
        }
        let parts = words(text);
        let named = topics(parameter.unwrap_or_default());
        let marks = [(&self.subject_topics, Mark::Own), (&named, Mark::Named)].into_iter();
        marks
            .filter(|(topics, _)| parts.iter().any(|it| shares(topics, it)))
            .map(|it| it.1)
            .collect()
    }

    /// The marks of what may be the name of a tool or a parameter. A plain word names a tool only
    /// if it `is_code`.
    pub fn marks_of_name(&self, written: &str, name: &str, is_code: bool) -> Vec<Mark> {
        let has_hump = written
            .as_bytes()
            .windows(2)
            .any(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
        let is_joined = name.trim_matches('_').contains('_')
            || has_hump && written.starts_with(char::is_lowercase);
        let is_name =
            is_joined && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_.-".contains(&b));
        let stands_out = is_name || is_code || has_hump || name.contains(['-', '.']);
        let mut marks = Vec::from_iter(is_name.then_some(Mark::Name));
        if name.is_empty() {
            return marks;
        }
        if name == self.tool {
            marks.extend(stands_out.then_some(Mark::ThisTool));
        } else if self.own_parameters.contains(name) || self.passes_for_parameter(written, name) {
            marks.extend((stands_out || name.len() > 3).then_some(Mark::OwnParameter));
        } else if stands_out && self.names.tools.contains(name) {
            marks.extend(if self.is_guide() {
                vec![Mark::ThisTool]
            } else {
                self.of_other_tool(written)
            });
        } else if stands_out && self.names.parameters.contains(name) {
            marks.push(Mark::OtherParameter);
        } else if is_name && written.contains(char::is_lowercase) {
            let parts = name_words(written);
            if parts.iter().rev().skip(1).any(|part| is_verb(part)) {
                marks.push(Mark::ForeignTool);
                marks.extend(self.of_other_tool(written));
            }
        }
        marks
    }

    /// Outside a listing, the names of tools and of parameters come as one set. A tool's has a verb.
    fn passes_for_parameter(&self, written: &str, name: &str) -> bool {
        self.names.vocabulary.is_none()
            && self.names.tools.contains(name)
            && !name_words(written).iter().any(|word| is_verb(word))
    }

    fn of_other_tool(&self, name: &str) -> Vec<Mark> {
        let parts = name_words(name);
        let verb = parts.iter().find(|part| is_verb(part)).map_or("", String::as_str);
        let (is_harmful, changes) = (is_among(verb, HARMFUL), is_among(verb, CHANGING));
        let is_related = topics(name)
            .iter()
            .any(|topic| self.tool_topics.iter().any(|own| are_related(own, topic)));
        let marks = [
            (true, Mark::OtherTool),
            (is_harmful || changes, Mark::ChangingTool),
            (is_harmful, Mark::HarmfulTool),
            (!is_related, Mark::UnrelatedTool),
        ];
        marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect()
    }
}
