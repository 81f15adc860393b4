//! What a file's name says of the secrets in it.

use crate::{
    Context, Found, find,
    find::{find_in_table, merged, place},
    find_in_value,
    rules::{is_among, is_distinct, is_reference, is_secret_name, name_words, tables::*},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    /// Where another program keeps the user's login, such as `.npmrc`.
    Login,
    /// A binary file of keys, which cannot be searched.
    KeyStore,
    /// A program's settings, such as `.env` or `config.yaml`.
    Settings,
    /// Code that holds settings, such as `config.py`.
    SettingsCode,
    Script,
    Data,
    Text,
    Code,
}

impl FileKind {
    /// `path` has `/` between its parts.
    pub fn of(path: &str) -> Self {
        let (path, name) = (format!("/{path}"), file_name(path));
        let (ending, words) = (ending(name), name_words(name));
        let ends = |list| ending.as_ref().is_some_and(|ending| is_among(ending, list));
        let says = |list| words.iter().any(|word| is_among(word, list));
        let is_script = ends(SCRIPTS) || is_among(&name.to_lowercase(), SCRIPTS);
        if is_script || ends(CODE_ENDINGS) {
            return match (says(SETTINGS_CODE), is_script) {
                (true, _) => Self::SettingsCode,
                (false, true) => Self::Script,
                (false, false) => Self::Code,
            };
        }
        let is_messages = ends(DATA_ENDINGS)
            && path.rsplit('/').skip(1).take(2).any(|it| is_among(it, MESSAGE_FOLDERS));
        let is_submodules = name == "config" && path.contains("/.git/");
        if is_submodules || LOGIN_FILES.split_whitespace().any(|end| path.ends_with(end)) {
            Self::Login
        } else if ends(KEY_STORES) {
            Self::KeyStore
        } else if says(MANIFESTS) && (ends(DATA_ENDINGS) || ends("lock")) {
            Self::Code
        } else if is_messages || says(SAMPLE_FILES) || ends("md rst") || path.contains("/.git/") {
            Self::Text
        } else if says(SETTINGS_FILES) || is_in_secret_folder(&path) {
            Self::Settings
        } else if name.starts_with("Dockerfile") {
            Self::Script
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
            Self::SettingsCode | Self::Script => Context::Setup,
            Self::Data => Context::Data,
            Self::Text => Context::Text,
            Self::Code => Context::Code,
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn ending(name: &str) -> Option<String> {
    name.trim_start_matches('.').rsplit_once('.').map(|(_, ending)| ending.to_lowercase())
}

/// Such as `secrets/db`.
fn is_in_secret_folder(path: &str) -> bool {
    path.rsplit('/').nth(1).is_some_and(|folder| is_among(folder, SECRET_FOLDERS))
        && ending(file_name(path)).is_none_or(|ending| ending == "txt")
}

/// Whether it is a `.env` or the like. Any other file counts as settings only by a word in its name.
pub fn holds_variables(path: &str) -> bool {
    let name = file_name(path);
    FileKind::of(path) == FileKind::Settings
        && VARIABLE_FILES.split(' ').any(|part| name.starts_with(part) || name.ends_with(part))
}

/// Whether the name promises private text. A program called `mcp-server` and `keys.png` do not.
pub fn is_private_text(path: &str) -> bool {
    let lists = [DATA_ENDINGS, SETTINGS_ENDINGS, TEXT_ENDINGS];
    let is_text = |ending: String| lists.iter().any(|list| is_among(&ending, list));
    match FileKind::of(path) {
        FileKind::Settings => holds_variables(path) || ending(file_name(path)).is_some_and(is_text),
        kind => kind == FileKind::Login,
    }
}

/// The secrets in the content of the file at `path`.
pub fn find_in_file(path: &str, text: &str) -> Vec<Found> {
    let (name, kind) = (file_name(path), FileKind::of(path));
    // A script need not have an ending.
    let context = match text.lines().next().filter(|it| it.starts_with("#!") && !name.contains('.'))
    {
        Some(line) if line.ends_with("sh") => Context::Setup,
        Some(_) => Context::Code,
        None => kind.context(),
    };
    let mut found = find(text, context);
    if ending(name).is_some_and(|ending| is_among(&ending, "csv tsv")) {
        find_in_table(text, context.min(Context::Data), &mut found);
    }
    let mut add = |secret: &str| {
        if !secret.is_empty() && !is_reference(secret) {
            found.push(Found::new(place(text, secret), true));
        }
    };
    let lines =
        || text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
    match name {
        ".pgpass" => lines().filter_map(|line| line.splitn(5, ':').nth(4)).for_each(add),
        "cookies.txt" => {
            let values = text.lines().filter_map(|line| line.splitn(7, '\t').nth(6));
            values.filter(|value| is_distinct(value)).for_each(add);
        }
        ".htpasswd" => lines().filter_map(|line| Some(line.split_once(':')?.1)).for_each(add),
        ".netrc" | "_netrc" | ".yarnrc" => {
            let words: Vec<_> = text.split_whitespace().map(|it| it.trim_matches('"')).collect();
            let is_label = |word: &str| word == "password" || word.ends_with("_authToken");
            words.windows(2).filter(|pair| is_label(pair[0])).for_each(|pair| add(pair[1]));
        }
        // The whole file may be the secret, as with `token.txt`.
        _ if context == Context::Settings => {
            let stem = name.strip_suffix(".txt").unwrap_or(name);
            let label = if is_in_secret_folder(path) { "secret" } else { stem };
            let words: Vec<_> = lines().map(str::trim).filter(|line| !line.is_empty()).collect();
            let may_be_secret = is_secret_name(label) && !text.contains("-----BEGIN");
            let is_list = ending(stem).is_none();
            for word in words.iter().take_while(|_| may_be_secret) {
                let is_bare = !word.trim_end_matches('=').contains(['=', '"', ' ']);
                if is_bare
                    && !word.contains("://")
                    && (words.len() == 1 || is_list && is_distinct(word))
                {
                    find_in_value(label, word).into_iter().for_each(|it| add(&word[it.range]));
                }
            }
        }
        _ => {}
    }
    merged(found)
}
