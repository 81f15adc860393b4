//! Says on standard error what an audit is doing.

use std::{
    io::{self, IsTerminal, Write},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use mcp_assay::Progress;
use mcp_assay_plugins::printable;

/// In a log, lines that count through the same step come no faster than this.
const LOG_INTERVAL: Duration = Duration::from_secs(2);
const ERASE_LINE: &str = "\r\x1b[K";

/// One line that is written over on a terminal, and erased when this is dropped.
pub struct StatusLine {
    quiet: bool,
    overwrites: bool,
}

impl StatusLine {
    /// `plain` rules out escape sequences.
    pub fn new(quiet: bool, plain: bool) -> Self {
        let is_capable = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { quiet, overwrites: is_capable && !plain && !quiet }
    }

    pub fn progress(&self) -> Progress {
        let (quiet, overwrites) = (self.quiet, self.overwrites);
        let last_count = Mutex::new(None::<Instant>);
        Arc::new(move |line| {
            if overwrites {
                let _ = write!(io::stderr(), "{ERASE_LINE}{}", printable(line, 72));
                return;
            }
            if line.ends_with(')') {
                let mut last = last_count.lock().unwrap_or_else(PoisonError::into_inner);
                if last.is_some_and(|last| last.elapsed() < LOG_INTERVAL) {
                    return;
                }
                *last = Some(Instant::now());
            }
            if !quiet {
                super::output::note(&printable(line, 200));
            }
        })
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        if self.overwrites {
            let _ = write!(io::stderr(), "{ERASE_LINE}");
        }
    }
}
