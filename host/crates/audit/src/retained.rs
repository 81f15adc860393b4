//! What the files that a server wrote hold. A write to a file that is already open makes no event,
//! so only a look inside shows that input was kept.

use std::{collections::BTreeSet, sync::LazyLock};

use mcp_assay_report::{Access, Effect, Event, Outcome};
use mcp_assay_sandbox::World;
use regex::bytes::Regex;
use serde_json::{Value, json};

/// The `kind` of the `other` request that asks for the list.
pub const REQUEST: &str = "written-files";
const MAX_FILES: usize = 512;
const MAX_TOKENS: usize = 8;
const TAIL_BYTES: u64 = 64 << 10;

/// The tokens that generators are handed. Nothing else of a file's content reaches a plugin.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new("q[0-9a-f]{11}").expect("valid"));

pub fn is_token(text: &str) -> bool {
    TOKEN.find(text.as_bytes()).is_some_and(|token| token.len() == text.len())
}

#[derive(Default)]
pub struct WrittenFiles {
    paths: BTreeSet<String>,
}

impl WrittenFiles {
    pub fn note(&mut self, events: &[Event]) {
        for event in events.iter().filter(|event| event.outcome != Outcome::Failed) {
            // A file that a probe named is the probe's doing.
            if let Effect::File { access: Access::Write | Access::Rename, path, .. } = &event.effect
                && self.paths.len() < MAX_FILES
                && !TOKEN.is_match(path.as_bytes())
            {
                self.paths.insert(path.clone());
            }
        }
    }

    /// Describes those that are still there, and forgets the rest.
    pub fn list(&mut self, world: &World) -> Vec<Value> {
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
        files
    }
}
