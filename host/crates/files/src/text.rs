//! From bytes on disk to text with `\n` line endings.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MEBIBYTE: u64 = 1 << 20;

/// Reads a text file of at most 64 MiB.
pub fn read_text(path: impl AsRef<Path>) -> Result<String> {
    read_bounded(path.as_ref(), 64)
}

pub(crate) fn read_bounded(path: &Path, mebibytes: u64) -> Result<String> {
    let cannot_read = || format!("cannot read {}", path.display());
    let metadata = path.metadata().with_context(cannot_read)?;
    ensure!(!metadata.is_dir(), "{} is a folder; name a file", path.display());
    // A named pipe in someone else's project would block for ever. The shell's own pipes are fine.
    let from_shell = path.starts_with("/dev") || path.starts_with("/proc/self/fd");
    ensure!(metadata.is_file() || from_shell, "{} is not a regular file", path.display());

    let limit = mebibytes * MEBIBYTE;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(cannot_read)?;
    ensure!(bytes.len() as u64 <= limit, "{} is larger than {mebibytes} MiB", path.display());
    decode(&bytes, path.display())
}

/// Decodes UTF-8, or the UTF-16 that a byte-order mark announces. Errors start with `name`.
pub fn decode(bytes: &[u8], name: impl Display) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let fault = text.find('\0').or(is_malformed.then(|| text.find('\u{FFFD}')).flatten());
    if let Some(offset) = fault {
        bail!("{name}:{}: this is not UTF-8 text; save the file as UTF-8", line_at(&text, offset));
    }
    Ok(text)
}

/// Streams a text file of any size as UTF-8. A byte-order mark names the encoding, and is dropped.
pub fn open_text(path: impl AsRef<Path>) -> io::Result<impl BufRead> {
    let decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?);
    Ok(BufReader::new(decoder))
}

/// The text without a Markdown fence that was copied along with it. Lines keep their numbers.
pub(crate) fn unfenced(text: &str) -> &str {
    let inner = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("\n```"));
    inner.and_then(|inner| inner.find('\n').map(|start| &inner[start..])).unwrap_or(text)
}

/// The line, counted from 1, that holds the byte at `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}
