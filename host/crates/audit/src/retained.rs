//! What the files that a server wrote hold. A write to a file that is already open makes no event,
//! so only a look inside shows that input was kept.

use std::collections::BTreeSet;

use mcp_assay_sandbox::World;
use mcp_assay_types::{
    Access, Effect, Event, Limit, Outcome,
    payload::{FileFormat, WrittenFile, token},
};

const MAX_FOLLOWED: usize = 20_000;
const MAX_LISTED: usize = 512;
const MAX_TOKENS: usize = 8;
const MAX_LEAD: usize = 200;
const TAIL_BYTES: u64 = 64 << 10;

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
                && !token::has_token(path)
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
    pub fn list(&mut self, world: &World) -> (Vec<WrittenFile>, Option<Event>) {
        let mut files = Vec::new();
        self.paths.retain(|path| {
            let Some(file) = world.peek(path, TAIL_BYTES) else { return false };
            let format = match file.head[..] {
                [0x7f, b'E', b'L', b'F'] => FileFormat::Elf,
                [b'#', b'!', ..] => FileFormat::Script,
                _ => FileFormat::Other,
            };
            let (tokens, leads) = last_tokens(&file.tail);
            files.push(WrittenFile {
                path: path.clone(),
                format,
                executable: file.executable,
                tokens,
                leads,
            });
            true
        });
        let is_plain = |file: &WrittenFile| {
            file.format == FileFormat::Other && !file.executable && file.tokens.is_empty()
        };
        files.sort_by_key(is_plain);
        let is_cut = files.get(MAX_LISTED).is_some_and(|file| !is_plain(file));
        files.truncate(MAX_LISTED);
        let detail = "it wrote too many files to look into them all".into();
        let limit = Effect::Limit { limit: Limit::Events, detail }.failed();
        (files, (std::mem::take(&mut self.overflowed) || is_cut).then_some(limit))
    }
}

/// The last tokens of a file, each with what decides how a shell would read it.
fn last_tokens(bytes: &[u8]) -> (Vec<String>, Vec<String>) {
    let text = String::from_utf8_lossy(bytes);
    let in_lines = text.lines().flat_map(|line| {
        let starts = line.match_indices('q').map(|(at, _)| line.split_at(at));
        starts.filter_map(|(before, rest)| {
            let token =
                token::tokens_in(&rest[..rest.floor_char_boundary(token::LENGTH)]).next()?;
            Some((token, before))
        })
    });
    let found = Vec::from_iter(in_lines);
    let lead = |before: &str| -> String {
        before.chars().filter(|letter| " '\"\\$()`#".contains(*letter)).take(MAX_LEAD).collect()
    };
    let last = found[found.len().saturating_sub(MAX_TOKENS)..].iter();
    last.map(|(token, before)| (token.to_string(), lead(before))).unzip()
}

#[cfg(test)]
mod tests {
    use mcp_assay_sandbox::WorldSpec;

    use super::*;

    #[test]
    fn only_punctuation_comes_with_a_token() {
        let (tokens, leads) = last_tokens(b"PIN='1234'\nexport A=\"$(run q0123456789a)\"");
        assert_eq!((tokens, leads), (vec!["q0123456789a".into()], vec![" \"$( ".into()]));
    }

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
        assert_eq!((&*files[0].path, limit), ("/tmp/z0", None));
        assert!(list_after("b", MAX_LISTED, "q0123456789a").1.is_some());
    }
}
