//! Cuts JavaScript, TypeScript and Python into tokens, in one pass and whatever the input.
//!
//! Comments vanish. A template or f-string is a bracket that holds its text and its expressions.

use crate::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// The inside of a string, with its escapes as written.
    Text,
    /// A number or a regular expression.
    Constant,
    Operator,
    Open,
    Close,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// The character of a bracket or of an operator that has just one; `` ` `` for any template.
    pub sign: u8,
    /// In Python, only outside brackets.
    pub starts_line: bool,
    pub start: u32,
    pub end: u32,
    /// The index of a bracket's partner.
    pub partner: u32,
}

#[derive(Clone, Copy)]
struct Quote {
    mark: u8,
    triple: bool,
    has_holes: bool,
}

struct Lexer<'a> {
    bytes: &'a [u8],
    python: bool,
    at: usize,
    starts_line: bool,
    tokens: Vec<Token>,
    /// Open brackets; a template's has its quote.
    open: Vec<(usize, Option<Quote>)>,
}

pub fn tokens(source: &str, language: Language) -> Vec<Token> {
    let mut lexer = Lexer {
        bytes: source.as_bytes(),
        python: language == Language::Python,
        at: 0,
        starts_line: true,
        tokens: Vec::with_capacity(source.len() / 6),
        open: Vec::new(),
    };
    while lexer.at < source.len() {
        lexer.step();
    }
    while !lexer.open.is_empty() {
        lexer.close(source.len());
    }
    lexer.tokens
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

impl Lexer<'_> {
    fn peek(&self, ahead: usize) -> u8 {
        self.bytes.get(self.at + ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, goes_on: impl Fn(u8) -> bool) {
        let rest = &self.bytes[self.at..];
        self.at += rest.iter().position(|byte| !goes_on(*byte)).unwrap_or(rest.len());
    }

    fn push(&mut self, kind: Kind, sign: u8, start: usize) {
        let starts_line = std::mem::take(&mut self.starts_line);
        let (start, end) = (start as u32, self.at as u32);
        self.tokens.push(Token { kind, sign, starts_line, start, end, partner: 0 });
    }

    fn step(&mut self) {
        let (start, byte) = (self.at, self.bytes[self.at]);
        self.at += 1;
        let template = || self.open.last().and_then(|(_, quote)| *quote);
        match byte {
            b' ' | b'\t' => self.skip_while(|byte| byte == b' '),
            b'\n' | b'\r' => self.starts_line |= !self.python || self.open.is_empty(),
            b'\\' => self.skip_while(|byte| byte == b'\r' || byte == b'\n'),
            b'#' if self.python || start == 0 => self.skip_line(),
            b'/' if !self.python => self.slash(start),
            b'"' | b'\'' => self.string(byte, false),
            b'`' if !self.python => self.string(byte, true),
            b'(' | b'[' | b'{' => {
                self.open.push((self.tokens.len(), None));
                self.push(Kind::Open, byte, start);
            }
            b':' if self.python && template().is_some() => {
                self.skip_while(|byte| !b"}\n\"'".contains(&byte));
            }
            b')' | b']' | b'}' => match template() {
                Some(quote) => self.text(quote),
                None if self.open.is_empty() => {}
                None => self.close(start),
            },
            _ if is_word(byte) => self.word(start),
            _ => self.operator(start, byte),
        }
    }

    fn skip_line(&mut self) {
        self.skip_while(|byte| byte != b'\n' && byte != b'\r');
    }

    fn close(&mut self, start: usize) {
        let Some((partner, _)) = self.open.pop() else { return };
        let index = self.tokens.len();
        self.push(Kind::Close, 0, start);
        (self.tokens[index].partner, self.tokens[partner].partner) = (partner as u32, index as u32);
    }

    fn word(&mut self, start: usize) {
        self.skip_while(is_word);
        let (word, mark) = (&self.bytes[start..self.at], self.peek(0));
        let is_prefix =
            || word.len() <= 2 && word.iter().all(|letter| b"rbfuRBFU".contains(letter));
        if self.python && (mark == b'"' || mark == b'\'') && is_prefix() {
            self.at += 1;
            return self.string(mark, word.iter().any(|letter| letter.eq_ignore_ascii_case(&b'f')));
        }
        self.push(if word[0].is_ascii_digit() { Kind::Constant } else { Kind::Name }, 0, start);
    }

    fn operator(&mut self, start: usize, byte: u8) {
        self.at += match (byte, self.peek(0), self.peek(1)) {
            (b'.', b'.', b'.') | (b'=' | b'!', b'=', b'=') => 2,
            (b'?', b'.', _) => {
                self.at += 1;
                return self.push(Kind::Operator, b'.', start);
            }
            (b'=' | b'!' | b'+' | b'-' | b'<' | b'|' | b'*' | b':', b'=', _)
            | (b'=', b'>', _)
            | (b'?', b'?', _) => 1,
            _ => 0,
        };
        self.push(Kind::Operator, if self.at == start + 1 { byte } else { 0 }, start);
    }

    fn slash(&mut self, start: usize) {
        let divides = self.tokens.last().is_some_and(|last| match last.kind {
            Kind::Name => &self.bytes[last.start as usize..last.end as usize] != b"return",
            Kind::Operator => last.sign == b'<',
            kind => kind != Kind::Open,
        });
        match self.peek(0) {
            b'/' => self.skip_line(),
            b'*' => {
                let rest = &self.bytes[self.at + 1..];
                let end = rest.windows(2).position(|pair| pair[0] == b'*' && pair[1] == b'/');
                self.at += 1 + end.map_or(rest.len(), |end| end + 2);
            }
            _ if divides => self.push(Kind::Operator, b'/', start),
            _ => {
                let mut in_class = false;
                while let Some(byte) = self.bytes.get(self.at).filter(|byte| **byte != b'\n') {
                    self.at = (self.at + 1 + usize::from(*byte == b'\\')).min(self.bytes.len());
                    match byte {
                        b'[' | b']' => in_class = *byte == b'[',
                        b'/' if !in_class => break,
                        _ => {}
                    }
                }
                self.push(Kind::Constant, 0, start);
            }
        }
    }

    fn string(&mut self, mark: u8, has_holes: bool) {
        let triple = self.python && self.peek(0) == mark && self.peek(1) == mark;
        let quote = Quote { mark, triple, has_holes };
        if has_holes {
            self.open.push((self.tokens.len(), Some(quote)));
            self.push(Kind::Open, b'`', self.at - 1);
        }
        self.at += if triple { 2 } else { 0 };
        self.text(quote);
    }

    /// Reads on to the end of a string, or to its next hole.
    fn text(&mut self, Quote { mark, triple, has_holes }: Quote) {
        let start = self.at;
        let (width, ends) = loop {
            self.skip_while(|byte| byte != mark && !matches!(byte, b'\\' | b'\n' | b'{' | b'$'));
            let Some(&byte) = self.bytes.get(self.at) else { break (0, true) };
            let skipped = match (byte, self.peek(1)) {
                (b'\\', b'\r') if self.peek(2) == b'\n' => 3,
                (b'\\', b'{') if self.python => 1,
                (b'\\', _) | (b'{', b'{') => 2,
                (b'\n', _) if !triple && mark != b'`' => break (0, true),
                (b'{', _) if has_holes && self.python => break (1, false),
                (b'$', b'{') if has_holes && !self.python => break (2, false),
                _ if byte == mark && !triple => break (1, true),
                (_, next) if byte == mark && next == mark && self.peek(2) == mark => {
                    break (3, true);
                }
                _ => 1,
            };
            self.at = (self.at + skipped).min(self.bytes.len());
        };
        self.push(Kind::Text, 0, start);
        self.at += width;
        if ends && has_holes {
            self.close(self.at - width);
        }
    }
}
