//! Loads plugins and runs them with no more than they were granted.
//!
//! A [`PluginFile`] is read without running anything. With its grants it becomes a [`Plugin`] in a
//! [`PluginSet`], which is compiled on first use and called through a [`Session`]. Only the module
//! for a contract version knows that version's types.

mod builtin;
mod capabilities;
mod file;
mod grant;
mod host;
mod installed;
mod limits;
mod manifest;
mod plugin;
mod rule_folder;
mod rule_pack;
mod session;
mod set;
mod state;
mod v0_1;
mod wasi;

pub use builtin::{built_ins, is_reserved};
pub use file::{MAX_FILE_BYTES, PluginFile, Refusal, Role, with_manifest};
pub use grant::{Grant, Ungranted, settle};
pub use host::*;
pub use installed::{Installed, InstalledPlugin};
pub use limits::Limits;
pub use manifest::{Manifest, is_valid_name};
pub use plugin::Plugin;
pub use session::Session;
pub use set::{PluginOptions, PluginSet};

/// The version of the plugin contract that this build speaks.
pub const CONTRACT_VERSION: &str = "0.1.0";

/// A plugin's own text, made safe for one line of a terminal and cut to `max` characters.
pub fn printable(text: &str, max: usize) -> String {
    let mut line = String::new();
    for (count, c) in text.chars().enumerate() {
        if count == max {
            return line + "...";
        }
        let is_invisible = matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}');
        if c.is_control() || is_invisible { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn printable_text_is_one_bounded_line() {
        assert_eq!(printable("é\n\x1b[2J\u{202e}", 20), r"é\n\u{1b}[2J\u{202e}");
        assert_eq!(printable("abcdef", 3), "abc...");
    }
}
