//! Capability `log`: lines on the user's standard error, each under the plugin's name.

use std::{io::Write, sync::atomic::Ordering::Relaxed};

use crate::{Grant, limits::Stop, printable, state::State};

const MAX_LINES: usize = 1000;
const MAX_LINE_CHARS: usize = 1000;

pub fn write(state: &State, message: &str) -> Result<(), Stop> {
    state.require("log", |grant| *grant == Grant::Log)?;
    let written = state.ledger.log_lines.fetch_add(1, Relaxed);
    if written < MAX_LINES {
        let line = format!("[{}] {}\n", state.plugin.name(), printable(message, MAX_LINE_CHARS));
        // A closed standard error is no reason to fail the plugin.
        let _ = std::io::stderr().write_all(line.as_bytes());
    } else if written == MAX_LINES {
        let what = format!("logged more than {MAX_LINES} lines; the rest were dropped");
        state.held_back("plugin-log-flood", &what);
    }
    Ok(())
}
