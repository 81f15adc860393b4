//! Secrets whose name does not stand right in front of a `=` or a `:`.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Context, Found,
    lines::place,
    pattern,
    verdict::{judge, judge_named},
};
use crate::rules::{Naming, naming};

/// `API_KEY: str = "…"`
const TYPED: &str = r#"([A-Za-z0-9_]+) ?: ?(?:(?:Optional|Final)\[)?(?:&?str|[sS]tring|SecretStr|Final)\]?(?: \| (?:None|undefined))? ?= ?["']([^"'\n]+)["']"#;
/// `os.getenv("API_KEY", "…")` and `process.env.API_KEY || "…"`
const FALLBACK: &str = r#"[eE]nv(?:iron)?(?:\.get|\.setdefault)?[(\[.]["']?([A-Za-z0-9_]+)(?:["'],[ \r\n]*(?:default=)?|["']?[)\]]?[ \r\n]*(?:\|\||\?\?|or)[ \r\n]*)["']([^"'\n]+)["']"#;
/// `requirepass …` and `ENV API_KEY …`
const SPACED: &str = r#"(?mR)^[ \t]*((?:ENV|setx|setenv)[ \t]+)?([A-Za-z0-9_.-]+)[ \t]+["']?([^\s"'=:#][^\s"']*)["']?[ \t]*$"#;
/// `curl -u me:…` and `mysql -p…`
const LOGIN: &str = r#" (?:-u|--user)[ =]["']?([A-Za-z0-9_.@-]+:[^\s"']+)|(?:mysql|mariadb)[^\n|;&]{0,200} -p["']?([^\s"']+)"#;

pub fn find(text: &str, context: Context, found: &mut Vec<Found>) {
    static IN_CODE: LazyLock<[Regex; 2]> = LazyLock::new(|| [TYPED, FALLBACK].map(pattern));
    static IN_SETUP: LazyLock<[Regex; 2]> = LazyLock::new(|| [SPACED, LOGIN].map(pattern));
    if context.is_code() {
        for (form, context) in IN_CODE.iter().zip([context, Context::Setup]) {
            for (_, [name, value]) in form.captures_iter(text).map(|it| it.extract()) {
                judge_named(text, place(text, value), name, context, found);
            }
        }
    }
    if !matches!(context, Context::Setup | Context::Settings) {
        return;
    }
    let [spaced, login] = &*IN_SETUP;
    // A variable's value has no lines, and may well be a phrase of two words.
    for parts in spaced.captures_iter(text).take_while(|_| text.contains('\n')) {
        // In a script, two words are a command.
        let is_assignment = parts.get(1).is_some() || context == Context::Settings;
        if is_assignment && naming(&parts[2]) >= Naming::Token {
            let value = parts.get(3).map_or(0..0, |value| value.range());
            judge_named(text, value, &parts[2], context, found);
        }
    }
    for parts in login.captures_iter(text) {
        let password = parts.get(1).and_then(|login| password_of(login.as_str()));
        if let Some(password) = password.or(parts.get(2).map(|it| it.as_str())) {
            judge(text, place(text, password), "password", Context::Setup, found);
        }
    }
}

/// The password in `user:password`. A group, a port and the rest of a URL are none.
pub fn password_of(login: &str) -> Option<&str> {
    let (user, password) = login.split_once(':')?;
    let is_address = password.split('/').next()?.bytes().all(|byte| byte.is_ascii_digit());
    (!is_address && password != user && password.len() >= 7).then_some(password)
}

/// The cells of a table's columns that have a secret's name.
pub fn find_in_table(text: &str, context: Context, found: &mut Vec<Found>) {
    static CELL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:"((?:[^"]|"")*)"|([^,\t]*))(?:[,\t]|$)"#));
    let cells = |line| {
        let cells = CELL.captures_iter(line).filter_map(|cell| cell.get(1).or(cell.get(2)));
        cells.map(|cell| cell.as_str())
    };
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    let names: Vec<_> = cells(lines.next().unwrap_or_default()).collect();
    let are_secret: Vec<_> = names.iter().map(|name| naming(name) >= Naming::Token).collect();
    for line in lines.take_while(|_| are_secret.contains(&true)) {
        for (column, cell) in (0..names.len()).zip(cells(line)).filter(|it| are_secret[it.0]) {
            judge_named(text, place(text, cell), names[column], context, found);
        }
    }
}
