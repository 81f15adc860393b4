//! Values that have a secret's name only through their group, as `github` under `[tokens]` has.

use std::sync::LazyLock;

use regex::Regex;

use super::{Context, Found, lines, pattern, verdict::judge};
use crate::rules::{Naming, naming};

const GROUP: &str = r"(?i:[\w.-]*(?:tokens|passwords|secrets|credentials|creds|api[_-]?keys))";
const MAX_GROUP: usize = 16 << 10;

pub fn find(text: &str, context: Context, found: &mut Vec<Found>) {
    // A section of TOML or INI, an object of JSON or TOML, and a block of YAML.
    static HEAD: LazyLock<Regex> = LazyLock::new(|| {
        let field = format!(r#"{GROUP}["']?[ \t]*[:=]"#);
        pattern(&format!(
            r#"(?m-u)^[ \t]*\[{GROUP}\][ \t]*\r?$|{field}\s*\{{|^[ \t]*["']?{field}[ \t]*\r?$"#
        ))
    });
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"([\w.@-]+)["']?[ \t]*[:=][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s,{}\[\]#]+))"#)
    });
    let mut from = 0;
    while let Some(head) = HEAD.find_at(text, from).filter(|_| context >= Context::Data) {
        let rest = &text[head.end()..text.floor_char_boundary(head.end() + MAX_GROUP)];
        let group = &rest[..length(head.as_str(), rest)];
        from = head.end() + group.len();
        for field in FIELD.captures_iter(group).filter(|it| naming(&it[1]) == Naming::Unknown) {
            let Some(value) = field.iter().skip(2).flatten().next() else { continue };
            let (before, range) = (found.len(), lines::place(text, value.as_str()));
            if value.as_str().parse::<f64>().is_err() {
                judge(text, range, "token", Context::Data, found);
            }
            // The tokens of a design or a grammar are no secrets.
            for it in &mut found[before..] {
                (it.name, it.is_certain) = (Some(field[1].into()), false);
            }
        }
    }
}

/// How much of `rest` belongs to the group that `head` opens.
fn length(head: &str, rest: &str) -> usize {
    if head.ends_with('{') {
        let mut depth = 1;
        let closes = |letter| {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            depth == 0
        };
        return rest.find(closes).unwrap_or(rest.len());
    }
    let is_section = head.trim_end().ends_with(']');
    let ends = |line: &&str| match is_section {
        true => line.trim_start().starts_with('['),
        false => !line.trim().is_empty() && lines::indent(line) <= lines::indent(head),
    };
    rest.split_inclusive('\n').take_while(|line| !ends(line)).map(str::len).sum()
}
