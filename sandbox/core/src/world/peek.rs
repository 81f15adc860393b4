//! A bounded look into a file that the program may have made, and may still be changing.

use std::io::{Read, Seek, SeekFrom};

use super::World;

const HEAD_BYTES: u64 = 4;

/// The two ends of a file.
pub struct Peek {
    /// Enough to tell its format.
    pub head: Vec<u8>,
    pub tail: Vec<u8>,
    pub executable: bool,
}

impl World {
    /// `None` unless `path` leads to a regular file of the world's own tree.
    pub fn peek(&self, path: &str, tail_bytes: u64) -> Option<Peek> {
        let path = self.resolve(path)?;
        self.read_unwatched(|| self.read_ends(&path, tail_bytes))
    }

    fn read_ends(&self, path: &str, tail_bytes: u64) -> Option<Peek> {
        let mut file = self.tree.open(path.strip_prefix(self.prefix.as_str())?)?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file())?;
        let (mut head, mut tail) = (Vec::new(), Vec::new());
        (&mut file).take(HEAD_BYTES).read_to_end(&mut head).ok()?;
        file.seek(SeekFrom::Start(metadata.len().saturating_sub(tail_bytes))).ok()?;
        file.take(tail_bytes).read_to_end(&mut tail).ok()?;
        #[cfg(unix)]
        let executable = cap_std::fs::MetadataExt::mode(&metadata) & 0o111 != 0;
        #[cfg(not(unix))]
        let executable = false;
        Some(Peek { head, tail, executable })
    }
}
