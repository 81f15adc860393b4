//! Where a rendered report goes.

use std::{
    env, fmt,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use mcp_assay_types::Report;

#[derive(Debug, PartialEq)]
pub enum Sink {
    Stdout,
    File(PathBuf),
}

impl Sink {
    pub fn new(path: &Path) -> Self {
        if path == "-" || path == "/dev/stdout" { Self::Stdout } else { Self::File(path.into()) }
    }

    pub fn check(&self) -> Result<()> {
        match self {
            Self::Stdout => Ok(()),
            Self::File(path) => mcp_assay_files::check_writable(path),
        }
    }

    /// Whether writing here replaces the file at `other`.
    pub fn is(&self, other: &Path) -> bool {
        matches!(self, Self::File(path) if path != "/dev/null" && resolve(path) == resolve(other))
    }

    pub fn clashes(&self, other: &Self) -> bool {
        match other {
            Self::Stdout => self == other,
            Self::File(path) => self.is(path),
        }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Stdout => print(bytes),
            Self::File(path) => mcp_assay_files::write_private(path, bytes),
        }
    }
}

impl fmt::Display for Sink {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Stdout => formatter.write_str("stdout"),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

/// The path with its folder made canonical; the file itself need not exist.
fn resolve(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let folder = absolute.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(absolute.file_name()).map_or(absolute.clone(), |(folder, name)| folder.join(name))
}

/// Writes to stdout. A reader that has left, as `head` does, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to stdout"),
    }
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when stderr is closed.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Keeps an audit whose report could not be delivered, and says where.
pub fn rescue(report: &Report) -> Option<String> {
    let mut file = tempfile::Builder::new().prefix("mcp-assay-").suffix(".json").tempfile().ok()?;
    file.write_all(&serde_json::to_vec(report).ok()?).ok()?;
    let (_, path) = file.keep().ok()?;
    Some(format!("The audit is saved; render it with `mcp-assay report {}`", path.display()))
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Color {
    Auto,
    Always,
    Never,
}

impl Color {
    pub fn enabled(self) -> bool {
        let set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        match self {
            Self::Always => true,
            Self::Never => false,
            Self::Auto => {
                io::stdout().is_terminal()
                    && !set("NO_COLOR")
                    && env::var_os("TERM").is_none_or(|name| name != "dumb")
            }
        }
    }
}

/// Prose is hard to read in longer lines, so a wide terminal gets 80 columns too.
pub fn width() -> u16 {
    terminal_size::terminal_size_of(io::stdout()).map_or(80, |(width, _)| width.0.clamp(40, 80))
}
