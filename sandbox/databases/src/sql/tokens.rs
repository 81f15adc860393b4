//! A statement's tokens, without comments and with their depth in brackets.

use sqlparser::{
    dialect::{MySqlDialect, PostgreSqlDialect},
    tokenizer::{self, Tokenizer},
};

use super::{Dialect, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Word,
    QuotedName,
    Number,
    Text,
    Parameter,
    Symbol,
}

#[derive(Debug)]
pub(super) struct Token {
    pub class: Class,
    /// Without quotes.
    pub text: String,
    /// A bracket has the depth of what is around it.
    pub depth: usize,
}

impl Token {
    /// Whether it is one of the keywords or symbols, which are separated by spaces.
    pub fn is(&self, list: &str) -> bool {
        matches!(self.class, Class::Word | Class::Symbol)
            && list.split(' ').any(|word| word.eq_ignore_ascii_case(&self.text))
    }

    pub fn is_name(&self) -> bool {
        matches!(self.class, Class::Word | Class::QuotedName)
    }

    pub fn lower(&self) -> String {
        self.text.to_ascii_lowercase()
    }
}

/// Where `words` first follow each other.
pub(super) fn find(tokens: &[Token], words: &[&str]) -> Option<usize> {
    tokens.windows(words.len()).position(|run| run.iter().zip(words).all(|(it, word)| it.is(word)))
}

/// The last part of the dotted name that `tokens` start with, and how many tokens the name has.
pub(super) fn name(tokens: &[Token]) -> Option<(&Token, usize)> {
    let mut length = 1;
    while matches!(tokens.get(length..length + 2), Some([dot, part]) if dot.is(".") && part.is_name())
    {
        length += 2;
    }
    tokens.first().filter(|first| first.is_name()).map(|_| (&tokens[length - 1], length))
}

pub(super) fn read(sql: &str, dialect: Dialect) -> Result<Vec<Token>, Error> {
    let found = match dialect {
        Dialect::Postgres => Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize(),
        Dialect::MySql => Tokenizer::new(&MySqlDialect {}, sql).tokenize(),
    };
    let found = found.map_err(|error| {
        let is_open = ["Unterminated", "EOF"].iter().any(|word| error.message.contains(word));
        if is_open { Error::OpenQuote } else { Error::Unsupported }
    })?;
    let (mut tokens, mut depth) = (Vec::new(), 0_usize);
    for token in found {
        use tokenizer::Token::*;
        let (class, text) = match token {
            Whitespace(_) | EOF => continue,
            Word(word) if word.quote_style.is_some() => (Class::QuotedName, word.value),
            Word(word) => (Class::Word, word.value),
            Number(number, _) => (Class::Number, number),
            SingleQuotedString(text) | DoubleQuotedString(text) | EscapedStringLiteral(text) => {
                (Class::Text, text)
            }
            Placeholder(text) => (Class::Parameter, text),
            other => (Class::Symbol, other.to_string()),
        };
        let mut token = Token { class, text, depth };
        if token.is("(") {
            depth += 1;
        } else if token.is(")") {
            depth = depth.checked_sub(1).ok_or(Error::Syntax)?;
            token.depth = depth;
        }
        tokens.push(token);
    }
    if depth == 0 { Ok(tokens) } else { Err(Error::Syntax) }
}
