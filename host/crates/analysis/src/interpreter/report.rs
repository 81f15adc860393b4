//! Turns what the runs met into facts, each of bounded size.

use std::collections::BTreeMap;

use mcp_assay_types::payload::{Literals, SourceSink, ToolSource};

use super::{Interpreter, data::ITEMS, handlers::Run};

const MAX_ENTRIES: usize = 64;
const MAX_ANSWERS: usize = 8;
const MAX_ANSWER_BYTES: usize = 32_000;
const MAX_KEYS: usize = 5_000;
const MAX_LITERALS: usize = 16;

/// The first `most` of `items` that differ.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>, most: usize) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items.into_iter().take(100 * most) {
        if kept.len() < most && !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

impl<'a> Interpreter<'a> {
    pub fn report(&self, mut run: Run<'a>) -> ToolSource {
        run.guards.sort_by_key(|(outcome, ..)| *outcome);
        run.sinks.sort_by_key(|(kind, ..)| *kind);
        let sinks =
            distinct(run.sinks, MAX_ENTRIES).into_iter().map(|(kind, input, file, offset)| {
                let file = &self.files[file];
                let line = 1 + memchr::memchr_iter(b'\n', &file.text.as_bytes()[..offset as usize])
                    .count();
                let parameter = Some(self.data[input].parameter()).filter(|it| !it.is_empty());
                SourceSink { kind, parameter, file: file.path.clone(), line: line as u32 }
            });
        let fields = self.data[run.input].fields.iter();
        let fields = fields.filter(|(key, id)| **key != ITEMS && !self.data[**id].is_tool_name);
        let answers = run.answers.iter().filter_map(|root| self.answer_schema(*root));
        ToolSource {
            sinks: sinks.collect(),
            guards: distinct(run.guards.into_iter().map(|(_, name, it)| (name, it)), MAX_ENTRIES),
            parameters: fields.map(|(key, _)| key.to_string()).collect(),
            inner_tools: self.inner_tools(&run.dispatch),
            answers: distinct(
                answers.filter(|it| it.to_string().len() <= MAX_ANSWER_BYTES),
                MAX_ANSWERS,
            ),
            looks_for: distinct(run.looks_for.into_iter().map(str::to_owned), MAX_ENTRIES),
        }
    }

    pub fn ranked_literals(&self) -> BTreeMap<String, Literals> {
        let mut all = Vec::from_iter(self.literals.clone());
        all.retain(|(key, _)| (1..=100).contains(&key.len()));
        all.iter_mut().for_each(|(_, tests)| tests.sort_by_key(|(rank, _)| *rank));
        all.sort_by_key(|(_, tests)| tests.first().map(|(rank, _)| *rank));
        let best = all.into_iter().take(MAX_KEYS).map(|(key, tests)| {
            (key, Literals(tests.into_iter().take(MAX_LITERALS).map(|(_, it)| it).collect()))
        });
        best.collect()
    }
}
