//! What the files that a server wrote hold. A write to a file that is already open makes no event,
//! so only a look inside shows that input was kept.

use std::{collections::BTreeSet, sync::LazyLock};

use mcp_assay_report::{Access, Effect, Event, Limit, Outcome};
use mcp_assay_sandbox::World;
use regex::bytes::Regex;
use serde_json::{Value, json};

/// The `kind` of the `other` request that asks for the list.
pub const REQUEST: &str = "written-files";
const MAX_FOLLOWED: usize = 20_000;
const MAX_LISTED: usize = 512;
const MAX_TOKENS: usize = 8;
const TAIL_BYTES: u64 = 64 << 10;

/// The tokens that generators are handed. Nothing else of a file's content reaches a plugin.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new("q[0-9a-f]{11}").expect("valid"));

pub fn is_token(text: &str) -> bool {
    TOKEN.find(text.as_bytes()).is_some_and(|token| token.len() == text.len())
}

pub fn tokens_in(text: &str) -> impl Iterator<Item = &str> {
    TOKEN.find_iter(text.as_bytes()).map(|token| &text[token.range()])
}

#[derive(Default)]
pub struct WrittenFiles {
    paths: BTreeSet<String>,
    /// Whether a file has been left out since the last list.
    overflowed: bool,
}

impl WrittenFiles {
    pub fn note(&mut self, events: &[Event]) {
        for event in events.iter().filter(|event| event.outcome != Outcome::Failed) {
            // A file that a probe named is the probe's doing.
            if let Effect::File { access: Access::Write | Access::Rename, path, .. } = &event.effect
                && !TOKEN.is_match(path.as_bytes())
            {
                if self.paths.len() < MAX_FOLLOWED {
                    self.paths.insert(path.clone());
                } else {
                    self.overflowed |= !self.paths.contains(path);
                }
            }
        }
    }

    /// Describes those that are still there, and forgets the rest. Programs and files with tokens
    /// come first; the event says that one of those may be missing.
    pub fn list(&mut self, world: &World) -> (Vec<Value>, Option<Event>) {
        let mut files = Vec::new();
        self.paths.retain(|path| {
            let Some(file) = world.peek(path, TAIL_BYTES) else { return false };
            let found: Vec<_> = TOKEN.find_iter(&file.tail).map(|token| String::from_utf8_lossy(token.as_bytes())).collect();
            let format = match file.head[..] {
                [0x7f, b'E', b'L', b'F'] => "elf",
                [b'#', b'!', ..] => "script",
                _ => "other",
            };
            let tokens = &found[found.len().saturating_sub(MAX_TOKENS)..];
            files.push(json!({"path": path, "format": format, "executable": file.executable, "tokens": tokens}));
            true
        });
        let is_plain = |file: &Value| {
            file["format"] == "other" && file["executable"] == false && file["tokens"][0].is_null()
        };
        files.sort_by_key(is_plain);
        let is_cut = files.get(MAX_LISTED).is_some_and(|file| !is_plain(file));
        files.truncate(MAX_LISTED);
        let detail = "it wrote too many files to look into them all".into();
        let limit = Effect::Limit { limit: Limit::Events, detail }.failed();
        (files, (std::mem::take(&mut self.overflowed) || is_cut).then_some(limit))
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_sandbox::WorldSpec;

    use super::*;

    #[test]
    fn plain_files_do_not_crowd_out_one_that_kept_input_and_a_real_loss_is_a_limit() {
        let world = World::build(&WorldSpec::default()).unwrap();
        let mut written = WrittenFiles::default();
        let mut list_after = |prefix: &str, count: usize, content: &str| {
            for path in (0..count).map(|number| format!("/tmp/{prefix}{number}")) {
                std::fs::write(world.root().join(&path[1..]), content).unwrap();
                written.note(&[Effect::File { access: Access::Write, path, resolved: None }.ok()]);
            }
            written.list(&world)
        };
        list_after("a", MAX_LISTED, "");
        let (files, limit) = list_after("z", 1, "q0123456789a");
        assert_eq!((&files[0]["path"], limit), (&json!("/tmp/z0"), None));
        assert!(list_after("b", MAX_LISTED, "q0123456789a").1.is_some());
    }
}
