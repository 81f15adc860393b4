//! Reads files as people save them, and writes them atomically.
//!
//! A byte-order mark (of UTF-16 too), any line ending, comments and trailing commas all read like a clean
//! file. What could mean two things, such as a key given twice, is an error. Every error reads
//! `FILE:LINE: cause`, and never quotes the line, which may hold a secret.

mod folders;
mod json;
mod parse;
mod report;
mod requirement;
mod text;
mod write;

pub use folders::{cache_dir, data_dir};
pub use json::{parse_json, read_json};
pub use parse::{parse_toml, parse_yaml, read_toml, read_yaml, to_yaml};
pub use report::{NewerReport, read_report};
pub use requirement::{PythonRequirement, parse_requirement};
pub use text::{decode, open_text, read_text};
pub use write::{check_writable, stream_private, write_atomic, write_private};
