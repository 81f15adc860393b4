//! A file's tokens, and the little grammar that the patterns need.

use std::{cell::Cell, ops::Range};

use crate::{
    Language, Place,
    lexer::{self, Kind, Token},
};

/// How many tokens of one level a search looks at, which keeps a scan linear.
pub const REACH: usize = 300;
const MAX_EXCERPT: usize = 200;
const NOTHING: Token =
    Token { kind: Kind::Close, sign: 0, starts_line: true, start: 0, end: 0, partner: 0 };

pub type Span = Range<usize>;

pub struct Code<'a> {
    pub source: &'a str,
    pub file: usize,
    pub python: bool,
    tokens: Vec<Token>,
    /// An offset and its line, to count on from.
    cursor: Cell<(usize, u32)>,
}

/// `receiver.name(`, or just `name(`.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub name: &'a str,
    /// Empty if it is no plain name.
    pub receiver: &'a str,
    pub is_method: bool,
    /// The indices of its name and of its opening bracket.
    pub at: usize,
    pub open: usize,
}

impl<'a> Code<'a> {
    pub fn new(file: usize, source: &'a str, language: Language) -> Self {
        let (python, tokens) = (language == Language::Python, lexer::tokens(source, language));
        Self { source, file, python, tokens, cursor: Cell::new((0, 1)) }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Past either end, there is a bracket that closes everything.
    pub fn token(&self, at: usize) -> &Token {
        self.tokens.get(at).unwrap_or(&NOTHING)
    }

    pub fn kind(&self, at: usize) -> Kind {
        self.token(at).kind
    }

    pub fn sign(&self, at: usize) -> u8 {
        self.token(at).sign
    }

    pub fn text(&self, at: usize) -> &'a str {
        let token = self.token(at);
        self.source.get(token.start as usize..token.end as usize).unwrap_or_default()
    }

    /// Empty unless the token is a name.
    pub fn name(&self, at: usize) -> &'a str {
        if self.kind(at) == Kind::Name { self.text(at) } else { "" }
    }

    pub fn string(&self, at: usize) -> Option<&'a str> {
        (self.kind(at) == Kind::Text).then(|| self.text(at))
    }

    pub fn is_operator(&self, at: usize, operator: &str) -> bool {
        let token = self.token(at);
        token.kind == Kind::Operator && token.sign == 0 && self.text(at) == operator
    }

    pub fn partner(&self, at: usize) -> usize {
        self.token(at).partner as usize
    }

    /// The next token on the same level.
    pub fn after(&self, at: usize) -> usize {
        if self.kind(at) == Kind::Open { self.partner(at) + 1 } else { at + 1 }
    }

    /// The tokens on the level of `at`, from there to the end of that level.
    pub fn level(&self, at: usize) -> impl Iterator<Item = usize> {
        let all = std::iter::successors(Some(at), |at| Some(self.after(*at)));
        all.take_while(|at| self.kind(*at) != Kind::Close).take(REACH)
    }

    /// The expression that starts at `start`.
    pub fn expression(&self, start: usize) -> Span {
        let mut end = start;
        for at in self.level(start) {
            let joins = || self.kind(at) == Kind::Operator || self.kind(at - 1) == Kind::Operator;
            let breaks = at > start && self.token(at).starts_line && (self.python || !joins());
            if breaks || matches!(self.sign(at), b';' | b',') {
                break;
            }
            end = self.after(at);
        }
        start..end
    }

    /// What the commas separate in the bracket at `open`.
    pub fn parts(&self, open: usize) -> impl Iterator<Item = Span> {
        let (mut start, close) = (open + 1, self.partner(open));
        let ends = self.level(start).filter(|at| self.sign(*at) == b',').chain([close]);
        ends.map(move |end| std::mem::replace(&mut start, end + 1)..end)
            .filter(|part| !part.is_empty())
    }

    /// The call whose arguments start at `open`.
    pub fn call(&self, open: usize) -> Option<Call<'a>> {
        let mut at = open.checked_sub(1).filter(|_| self.sign(open) == b'(')?;
        // Compilers write `(0, module.name)(...)`.
        if self.kind(at) == Kind::Close && self.text(self.partner(at) + 1) == "0" {
            at = at.checked_sub(1)?;
        }
        let is_method = self.sign(at.wrapping_sub(1)) == b'.';
        let receiver = if is_method { self.name(at.wrapping_sub(2)) } else { "" };
        (self.kind(at) == Kind::Name).then(|| Call {
            name: self.text(at),
            receiver,
            is_method,
            at,
            open,
        })
    }

    /// All that a method is called on, such as `a.b(c)` in `a.b(c).d()`.
    pub fn subject(&self, call: &Call) -> Span {
        let end = call.at.saturating_sub(1);
        let mut start = end;
        for _ in 0..if call.is_method { 16 } else { 0 } {
            let Some(last) = start.checked_sub(1) else { break };
            match self.kind(last) {
                Kind::Close => start = self.partner(last),
                Kind::Name if self.sign(last.wrapping_sub(1)) == b'.' => start = last - 1,
                Kind::Name => return last..end,
                _ => break,
            }
        }
        start..end
    }

    /// The name or quoted key that the value at `at` is given to.
    pub fn label(&self, at: usize) -> &'a str {
        let (sign, key) = (self.sign(at.wrapping_sub(1)), at.wrapping_sub(2));
        match self.kind(key) {
            _ if sign != b':' && sign != b'=' => "",
            Kind::Name
                if self.sign(key.wrapping_sub(1)) == b':'
                    && sign == b'='
                    && matches!(self.text(key), "str" | "string") =>
            {
                self.name(key.wrapping_sub(2))
            }
            Kind::Name | Kind::Text => self.text(key),
            Kind::Close if self.sign(self.partner(key)) == b'[' => {
                self.string(key.wrapping_sub(1)).unwrap_or_default()
            }
            _ => "",
        }
    }

    /// How far the line that starts with the token at `at` is indented.
    pub fn indent(&self, at: usize) -> usize {
        let before = &self.source.as_bytes()[..self.token(at).start as usize];
        // A string's token starts after its prefix and quotes.
        let line = before.iter().rev().take(REACH).take_while(|byte| **byte != b'\n');
        line.filter(|byte| matches!(byte, b' ' | b'\t')).count()
    }

    pub fn place(&self, at: usize) -> Place {
        let (offset, (known, line)) = (self.token(at).start as usize, self.cursor.get());
        let bytes = self.source.as_bytes();
        let breaks = |span: Span| bytes[span].iter().filter(|byte| **byte == b'\n').count() as u32;
        let line = if offset >= known {
            line + breaks(known..offset)
        } else {
            line - breaks(offset..known)
        };
        self.cursor.set((offset, line));
        Place { file: self.file, line, excerpt: excerpt(self.source, offset) }
    }
}

/// The line around `offset`, or a part of a long one.
pub fn excerpt(source: &str, offset: usize) -> String {
    let (before, after) = source.split_at(source.floor_char_boundary(offset));
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_EXCERPT / 2))..];
    let before = before.rsplit('\n').next().unwrap_or_default().trim_start();
    let after = after.chars().take_while(|c| *c != '\n' && *c != '\r');
    before.chars().chain(after).take(MAX_EXCERPT).collect()
}

/// Whether `name` has one of the lower-case `stems` in it, in any case.
pub fn mentions(name: &str, stems: &[&str]) -> bool {
    let name = name.as_bytes();
    (0..name.len()).any(|at| {
        let first = name[at].to_ascii_lowercase();
        stems.iter().map(|stem| stem.as_bytes()).any(|stem| {
            stem[0] == first
                && name.get(at..at + stem.len()).is_some_and(|part| part.eq_ignore_ascii_case(stem))
        })
    })
}
