//! The sensors' source, and how a runtime is made to load it.

use std::ops::Range;

use mcp_assay_sandbox::{PRELOAD_FOLDER, Preload};

/// Each process of the server takes the first of these that is free, on its own loopback.
pub const PORTS: Range<u16> = 28420..28426;

macro_rules! embedded {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

const FILES: &[(&str, &str)] = embedded![
    "names.json",
    "node/answers.cjs",
    "node/coverage.cjs",
    "node/debugger.cjs",
    "node/main.cjs",
    "node/placeholders.cjs",
    "node/rules.cjs",
    "node/shape.cjs",
    "node/signals.cjs",
    "node/sinks.cjs",
    "node/site.cjs",
    "node/validators.cjs",
    "python/assay_answers.py",
    "python/assay_coverage.py",
    "python/assay_placeholders.py",
    "python/assay_shape.py",
    "python/assay_signals.py",
    "python/assay_sinks.py",
    "python/assay_validators.py",
    "python/sitecustomize.py",
];

/// Variables pass through launchers and shell scripts, as flags would not.
pub fn preload() -> Preload {
    Preload {
        files: FILES,
        variables: vec![
            ("NODE_OPTIONS", format!("--require {PRELOAD_FOLDER}/node/main.cjs"), ' '),
            ("PYTHONPATH", format!("{PRELOAD_FOLDER}/python"), ':'),
            ("MCP_ASSAY_SENSOR_PORTS", format!("{}+{}", PORTS.start, PORTS.len()), ' '),
        ],
    }
}
