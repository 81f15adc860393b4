//! From bytes on disk to text with `\n` line endings.

use std::{fmt::Display, fs::File, io::Read, path::Path};

use anyhow::{Context, Result, anyhow, bail, ensure};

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

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark. Errors start with `name`.
pub fn decode(bytes: &[u8], name: impl Display) -> Result<String> {
    let decoded = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => {
            bail!("{name}: the file is UTF-32; save it as UTF-8")
        }
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Ok(text.to_owned()),
            Err(error) => Err(String::from_utf8_lossy(&bytes[..error.valid_up_to()]).into_owned()),
        },
    };
    let text = decoded.map(normalise).map_err(|valid| {
        let line = line_at(&normalise(valid), usize::MAX);
        anyhow!("{name}:{line}: the text is neither UTF-8 nor UTF-16; save the file as UTF-8")
    })?;
    if let Some(offset) = text.find('\0') {
        bail!("{name}:{}: this is not a text file (it holds a zero byte)", line_at(&text, offset));
    }
    Ok(text)
}

/// The error holds the text up to the fault.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match decoded {
            Ok(character) => text.push(character),
            Err(_) => return Err(text),
        }
    }
    if rest.is_empty() { Ok(text) } else { Err(text) }
}

fn normalise(text: String) -> String {
    // DOS editors end a file with Ctrl-Z.
    let core = text.trim_start_matches('\u{FEFF}').trim_end_matches('\u{1A}');
    if core.len() == text.len() && !core.contains('\r') {
        return text;
    }
    core.replace("\r\n", "\n").replace('\r', "\n")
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
