//! A package's files. Each is read and parsed when it is first needed, and at most once.

use std::{cell::OnceCell, collections::BTreeMap};

use mcp_assay_types::payload::Place;

use crate::{
    Client, Listing,
    syntax::{self, Language, Node, Tree},
};

pub const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_EXCERPT: usize = 200;
/// How ELF, Mach-O and WebAssembly files start.
const EXECUTABLES: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm"];

pub struct Files<'a> {
    pub sizes: BTreeMap<&'a str, u64>,
    loaded: BTreeMap<&'a str, OnceCell<Option<File<'a>>>>,
    client: &'a dyn Client,
    /// The files that have brought a parser down.
    unparsable: &'a [String],
}

pub struct File<'a> {
    pub path: String,
    pub text: String,
    pub language: Language,
    pub is_utf8: bool,
    pub is_executable: bool,
    /// Who is told before it is parsed; absent if it must not be.
    client: Option<&'a dyn Client>,
    tree: OnceCell<Tree>,
    line_ends: OnceCell<Vec<u32>>,
}

impl<'a> Files<'a> {
    pub fn new(listing: &'a Listing, client: &'a dyn Client, unparsable: &'a [String]) -> Self {
        let sizes = BTreeMap::from_iter(listing.files.iter().map(|it| (it.0.as_str(), it.1)));
        let loaded = sizes.keys().map(|path| (*path, OnceCell::new())).collect();
        Self { sizes, loaded, client, unparsable }
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.client.read(path)
    }

    /// `language` counts if neither the file's name nor its first line tells another.
    pub fn get(&self, path: &str, language: Language) -> Option<&File<'a>> {
        let load = || Some(self.make(path, self.read(path)?, language));
        self.loaded.get(path)?.get_or_init(load).as_ref()
    }

    /// A file that is not kept.
    pub fn make(&self, path: &str, bytes: Vec<u8>, language: Language) -> File<'a> {
        let is_executable = is_executable(&bytes);
        let (mut text, is_utf8) = match String::from_utf8(bytes) {
            Ok(text) => (text, true),
            Err(error) => (String::from_utf8_lossy(error.as_bytes()).into_owned(), false),
        };
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        File {
            path: path.into(),
            language: Language::of(path, &text).unwrap_or(language),
            text,
            is_utf8,
            is_executable,
            client: Some(self.client).filter(|_| !self.unparsable.iter().any(|it| it == path)),
            tree: OnceCell::new(),
            line_ends: OnceCell::new(),
        }
    }
}

impl File<'_> {
    pub fn is_python(&self) -> bool {
        self.language == Language::Python
    }

    pub fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| {
            let Some(client) = self.client else {
                return Tree { root: Node::Unknown, is_partial: true };
            };
            client.parsing(Some(&self.path));
            let tree = syntax::parse(&self.path, &self.text, self.language);
            client.parsing(None);
            tree
        })
    }

    pub fn line(&self, offset: u32) -> u32 {
        let find =
            || memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at as u32).collect();
        1 + self.line_ends.get_or_init(find).partition_point(|end| *end < offset) as u32
    }

    pub fn place(&self, offset: u32) -> Place {
        let excerpt = excerpt(&self.text, offset as usize);
        Place { file: self.path.clone(), line: self.line(offset), excerpt }
    }
}

/// The line around `offset`, or a part of a long one.
///
/// A word that would be cut is left out, since a part of a secret could not be told and redacted.
fn excerpt(text: &str, offset: usize) -> String {
    let offset = text.floor_char_boundary(offset);
    let earliest = text.ceil_char_boundary(offset.saturating_sub(MAX_EXCERPT / 2));
    let start = text[earliest..offset].rfind('\n').map_or(earliest, |at| earliest + at + 1);
    let start = offset - text[start..offset].trim_start().len();
    let latest = text.floor_char_boundary(start + MAX_EXCERPT);
    let end = text[offset..latest].find(['\n', '\r']).map_or(latest, |at| offset + at);
    let in_word = |it: char| !it.is_whitespace() && !"\"'`(),;".contains(it);
    let mut part = &text[start..end];
    if text[..start].ends_with(in_word) {
        part = part.trim_start_matches(in_word);
    }
    if text[end..].starts_with(in_word) {
        part = part.trim_end_matches(in_word);
    }
    part.into()
}

pub fn is_executable(bytes: &[u8]) -> bool {
    EXECUTABLES.iter().any(|magic| bytes.starts_with(magic))
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_declaration(path: &str) -> bool {
    name_of(path).contains(".d.") && path.ends_with("ts")
}
