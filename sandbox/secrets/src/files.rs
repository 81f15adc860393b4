//! What a file's name says of the secrets in it.

use crate::{
    Context, Found, find,
    find::merged,
    find_in_value,
    rules::{is_among, is_reference, is_secret_name, name_words, tables::*},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    /// Where another program keeps the user's login, such as `.npmrc`.
    Login,
    /// A binary file of keys, which cannot be searched.
    KeyStore,
    /// A program's settings, such as `.env` or `config.yaml`.
    Settings,
    Data,
    Text,
    Code,
}

impl FileKind {
    /// `path` has `/` between its parts.
    pub fn of(path: &str) -> Self {
        let (path, name) = (format!("/{path}"), file_name(path));
        let ending = name.trim_start_matches('.').rsplit_once('.').map(|(_, it)| it.to_lowercase());
        let ends = |list| ending.as_ref().is_some_and(|ending| is_among(ending, list));
        if ends(CODE_ENDINGS) {
            return Self::Code;
        }
        let words = name_words(name);
        let says = |list| words.iter().any(|word| is_among(word, list));
        let is_submodules = name == "config" && path.contains("/.git/");
        if is_submodules || LOGIN_FILES.split_whitespace().any(|end| path.ends_with(end)) {
            Self::Login
        } else if ends(KEY_STORES) {
            Self::KeyStore
        } else if says(MANIFESTS) && (ends(DATA_ENDINGS) || ends("lock")) {
            Self::Code
        } else if says(SAMPLE_FILES) || ends("md rst") || path.contains("/.git/") {
            Self::Text
        } else if says(SETTINGS_FILES) {
            Self::Settings
        } else if ends(DATA_ENDINGS) {
            Self::Data
        } else if ends(TEXT_ENDINGS) {
            Self::Text
        } else {
            Self::Code
        }
    }

    pub fn context(self) -> Context {
        match self {
            Self::Login | Self::KeyStore | Self::Settings => Context::Settings,
            Self::Data => Context::Data,
            Self::Text => Context::Text,
            Self::Code => Context::Code,
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The secrets in the content of the file at `path`.
pub fn find_in_file(path: &str, text: &str) -> Vec<Found> {
    let (name, kind) = (file_name(path), FileKind::of(path));
    // A script need not have an ending.
    let context =
        if text.starts_with("#!") && !name.contains('.') { Context::Code } else { kind.context() };
    let mut found = find(text, context);
    let mut add = |secret: &str| {
        let start = secret.as_ptr() as usize - text.as_ptr() as usize;
        if !secret.is_empty() && !is_reference(secret) {
            found.push(Found::new(start..start + secret.len(), true));
        }
    };
    let lines = || text.lines().filter(|line| !line.starts_with('#'));
    match name {
        ".pgpass" => lines().filter_map(|line| line.splitn(5, ':').nth(4)).for_each(add),
        ".htpasswd" => lines().filter_map(|line| Some(line.split_once(':')?.1)).for_each(add),
        ".netrc" | "_netrc" | ".yarnrc" => {
            let words: Vec<_> = text.split_whitespace().map(|it| it.trim_matches('"')).collect();
            let is_label = |word: &str| word == "password" || word.ends_with("_authToken");
            words.windows(2).filter(|pair| is_label(pair[0])).for_each(|pair| add(pair[1]));
        }
        // The whole file may be the secret, as with `token.txt`.
        _ if context == Context::Settings => {
            let word = text.trim_start_matches('\u{feff}').trim();
            let label = name.strip_suffix(".txt").unwrap_or(name);
            let is_bare = !word.trim_end_matches('=').contains(['=', '"', ' ', '\n']);
            if is_bare && is_secret_name(label) && !word.contains("://") {
                find_in_value(label, word).into_iter().for_each(|it| add(&word[it.range]));
            }
        }
        _ => {}
    }
    merged(found)
}
