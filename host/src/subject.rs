//! What to audit.

use std::path::PathBuf;

use mcp_assay_oci::{PackageName, Reference};

/// What to audit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Subject {
    /// A native server, by the command line that starts it.
    Command(Vec<String>),
    /// A Wasm server. `path` is its file, its `spin.toml`, an `oci://` reference or a wkg package name.
    Wasm { path: PathBuf, args: Vec<String> },
    /// An `.mcpb` bundle. Each of `settings` is `KEY=VALUE`, for its `user_config`.
    Bundle { path: PathBuf, settings: Vec<String> },
    /// A running server. It is live, and has no decoys.
    Url(String),
    /// A folder, an archive, a bundle or a saved listing. Nothing is run.
    Files(PathBuf),
    /// The deliberately flawed server that is built in.
    Demo,
}

impl Subject {
    /// A Wasm server or a bundle with its arguments, if the first word names one; else a command.
    pub fn of_words(mut words: Vec<String>) -> Self {
        let first = words.first().map(|word| word.to_lowercase()).unwrap_or_default();
        if first.ends_with(".mcpb") || first.ends_with(".dxt") {
            Self::Bundle { path: words.remove(0).into(), settings: words }
        } else if first.ends_with(".wasm")
            || is_spin_manifest(&first)
            || words
                .first()
                .is_some_and(|it| Reference::is_meant(it) || PackageName::parse(it).is_some())
        {
            Self::Wasm { path: words.remove(0).into(), args: words }
        } else {
            Self::Command(words)
        }
    }
}

/// Spin takes a manifest of any name, and no other server is a TOML file.
pub fn is_spin_manifest(path: &str) -> bool {
    path.to_lowercase().ends_with(".toml")
}
