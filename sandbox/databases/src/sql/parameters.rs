//! The types of a prepared statement's parameters. Some drivers encode values by them.

use super::{
    Error, Kind,
    tokens::{Class, Token},
};

const MAX_PARAMETERS: usize = 8192;

/// Each type, and whether the statement leaves no doubt of it.
pub(super) fn of(tokens: &[Token]) -> Result<Vec<(Kind, bool)>, Error> {
    let mut kinds = Vec::new();
    for (at, token) in tokens.iter().enumerate().filter(|(_, it)| it.class == Class::Parameter) {
        let number = match token.text.strip_prefix('$').map(str::parse) {
            None => kinds.len() + 1,
            Some(Ok(number @ 1..)) => number,
            Some(_) => continue,
        };
        if number > MAX_PARAMETERS {
            return Err(Error::TooLarge);
        }
        kinds.resize(kinds.len().max(number), (Kind::Text, false));
        if !kinds[number - 1].1 {
            kinds[number - 1] = kind(&tokens[..at], &tokens[at + 1..]);
        }
    }
    Ok(kinds)
}

fn kind(before: &[Token], after: &[Token]) -> (Kind, bool) {
    let cast = after.split_first().filter(|(it, _)| it.is("::")).and_then(|it| Kind::of_type(it.1));
    match (cast, before) {
        (Some(kind), _) => (kind, !matches!(kind, Kind::Time | Kind::Texts)),
        (_, [.., word]) if word.is("limit offset") => (Kind::Big, true),
        (_, [.., word]) if word.is("like ilike ||") => (Kind::Text, true),
        (_, [.., word, _]) if word.is("any all") => (Kind::Texts, false),
        (_, [.., column, sign]) if column.is_name() && sign.is("= <> < > <= >=") => {
            (Kind::of_name(&column.text), column.lower().ends_with("name"))
        }
        _ => (Kind::Text, false),
    }
}
