//! Reads the package's source and settings, and whatever they import. The rest is named as skipped.

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_types::payload::{SourceMatch, Unread, is_sample};
use serde_json::Value;

use super::{
    imports::{self, Resolver, Target},
    install, manifests, obfuscation, receivers, secrets,
};
use crate::{
    files::{File, Files, MAX_FILE_BYTES, is_declaration, is_executable, name_of},
    modules::{folder_of, joined},
    syntax::{self, Language},
};

const MAX_SETTINGS: u64 = 256 << 10;
const MAX_TOTAL: u64 = 200 << 20;
/// The trees of all code are in memory at once.
const MAX_CODE: u64 = 64 << 20;
const SETTINGS: &str =
    "json yaml yml toml ini cfg conf env pem key sh md pth npmrc pypirc properties";
const COMPILED: &str = "node so dylib dll exe pyd pyc jar class wasm";
const OTHER_LANGUAGES: &str =
    "go rs java kt cs fs rb php c cc cpp swift scala clj dart ex erl hs lua pl ps1 zig";
/// What a web page imports. These are no code for that.
const ASSETS: &str = "css scss less svg html png jpg jpeg gif webp ico woff woff2 ttf md txt";
/// These say what runs, so no padding takes them past the size of a settings file.
const MANIFESTS: [&str; 4] = ["package.json", "pyproject.toml", "setup.cfg", "entry_points.txt"];
/// The host reads these for their dependencies.
const LOCKS: [&str; 5] = [".lock", "-lock.json", "-lock.yaml", "-shrinkwrap.json", "go.mod"];
/// Code with none of these is no server, but a helper or a launcher of one.
const SERVER_MARKS: [&str; 9] = [
    "modelcontextprotocol/",
    "fastmcp",
    "mcp.server",
    "from mcp",
    "import mcp",
    "tools/list",
    "tools/call",
    ".tool(",
    "registerTool",
];

/// What was read, and what the patterns found in it.
#[derive(Default)]
pub struct Reading<'a> {
    /// The files that were read in full.
    pub code: Vec<&'a File<'a>>,
    pub matches: Vec<SourceMatch>,
    pub unread: BTreeMap<Unread, BTreeSet<String>>,
    /// The commands that run at installation, each with its manifest and its offset there.
    pub install_commands: Vec<(&'a File<'a>, u32, String)>,
    /// The files that those start.
    pub installers: BTreeSet<&'a str>,
    pub has_no_server: bool,
}

struct Reader<'a, 'r> {
    files: &'a Files<'a>,
    resolver: &'r Resolver<'a>,
    reading: Reading<'a>,
    /// Files that are run or imported, and wait to be read as code.
    pending: Vec<(&'a str, Language)>,
    /// Those that were.
    done: BTreeSet<&'a str>,
    total: u64,
    /// The bytes of code that were read in full.
    code: u64,
}

/// `set_aside` is the package's topic `skipped`.
pub fn read<'a>(files: &'a Files<'a>, entry: &str, set_aside: &'a Value) -> Reading<'a> {
    let resolver = Resolver::new(&files.sizes, set_aside);
    let (reading, pending, done) = Default::default();
    let mut reader =
        Reader { files, resolver: &resolver, reading, pending, done, total: 0, code: 0 };
    let (samples, others): (Vec<&str>, Vec<&str>) =
        files.sizes.keys().copied().partition(|path| *path != entry && is_aside(path));
    // What starts the server is read before any limit is reached.
    if !entry.is_empty() {
        reader.start_at(entry);
        reader.read_pending();
    }
    others.into_iter().for_each(|path| reader.by_name(path));
    for link in resolver.links.keys().filter(|link| Language::of(link, "").is_some()) {
        reader.start_at(link);
    }
    reader.read_pending();
    samples.into_iter().for_each(|path| reader.sample(path));
    for (path, why) in set_aside["paths"].as_object().into_iter().flatten() {
        reader.note(if why == "cache" { Unread::Cache } else { Unread::Dependency }, path);
    }
    reader.finish()
}

pub fn has_server(file: &File) -> bool {
    SERVER_MARKS.iter().any(|mark| file.text.contains(mark))
}

impl<'a> Reader<'a, '_> {
    fn note(&mut self, why: Unread, path: &str) {
        self.reading.unread.entry(why).or_default().insert(path.to_owned());
    }

    fn read_pending(&mut self) {
        while let Some((path, language)) = self.pending.pop() {
            self.imported(path, language);
        }
    }

    /// Reads a file as what its name, or else its first line, says that it is.
    fn by_name(&mut self, path: &'a str) {
        let (name, size) = (name_of(path), self.files.sizes[path]);
        if let Some(language) = Language::of(path, "") {
            self.imported(path, language);
        } else if has_extension(path, COMPILED) || name.contains(".so.") {
            self.note(Unread::Compiled, path);
        } else if has_extension(path, OTHER_LANGUAGES) {
            self.note(Unread::OtherLanguage, path);
        } else if MANIFESTS.contains(&name) || name.ends_with(".pth") && size <= MAX_FILE_BYTES {
            self.manifest(path);
        } else if LOCKS.iter().any(|end| name.ends_with(end)) {
            // Their digests would pass for secrets.
        } else if has_extension(path, SETTINGS) || name.starts_with(".env") {
            match size {
                ..=MAX_SETTINGS => self.settings_or_script(path),
                _ => self.note(Unread::Settings, path),
            }
        } else if !name.contains('.') {
            self.settings_or_script(path);
        } else if !self.done.contains(path) {
            self.note(Unread::Data, path);
        }
    }

    /// Whether the limits leave room for the file.
    fn admit(&mut self, path: &str) -> bool {
        let size = self.files.sizes[path];
        let fits = size <= MAX_FILE_BYTES && self.total <= MAX_TOTAL;
        if fits {
            self.total += size
        } else {
            self.note(Unread::TooLarge, path)
        }
        fits
    }

    fn bytes(&mut self, path: &str) -> Option<Vec<u8>> {
        match self.admit(path).then(|| self.files.read(path))? {
            Some(bytes) if is_executable(&bytes) => self.note(Unread::Compiled, path),
            Some(bytes) => return Some(bytes),
            None => self.note(Unread::Unreadable, path),
        }
        None
    }

    fn file(&mut self, path: &str, language: Language) -> Option<&'a File<'a>> {
        match self.admit(path).then(|| self.files.get(path, language))? {
            Some(file) if file.is_executable => self.note(Unread::Compiled, path),
            Some(file) => return Some(file),
            None => self.note(Unread::Unreadable, path),
        }
        None
    }

    fn settings_or_script(&mut self, path: &'a str) {
        let Some(bytes) = self.bytes(path) else { return };
        let head = &bytes[..bytes.len().min(1024)];
        if let Some(language) = Language::of(path, &String::from_utf8_lossy(head)) {
            self.imported(path, language);
        } else if bytes.len() as u64 > MAX_SETTINGS || head.contains(&0) {
            let is_settings = name_of(path).contains('.');
            self.note(if is_settings { Unread::Settings } else { Unread::Data }, path);
        } else {
            let text = String::from_utf8_lossy(&bytes);
            self.reading.matches.extend(secrets::in_settings(path, without_mark(&text)));
        }
    }

    fn manifest(&mut self, path: &'a str) {
        let Some(file) = self.file(path, Language::Python) else { return };
        let (text, folder) = (&file.text, folder_of(path));
        // PyTorch's weights have the same extension as Python's path files.
        if text.starts_with("PK\x03\x04") {
            return self.note(Unread::Data, path);
        }
        self.reading.matches.extend(secrets::in_settings(path, text));
        if let Some(found) = install::in_path_file(file) {
            self.reading.matches.push(found);
            self.reading.installers.insert(path);
            self.add_code(file);
        }
        if name_of(path) != "package.json" {
            return self.follow(path, manifests::python_entries(text), Language::Python);
        }
        let manifest = serde_json::from_str(text).unwrap_or_default();
        // Scripts often start a dependency's program by this path.
        let is_own = |entry: &&str| !entry.contains("node_modules/.bin/");
        for entry in manifests::script_entries(&manifest).into_iter().filter(is_own) {
            self.start_at(&joined(folder, entry));
        }
        // npm drops an archive's first folder, also if its members do not all have the same one.
        if folder.contains('/')
            || !folder.is_empty() && self.files.sizes.contains_key("package.json")
        {
            return;
        }
        for (stage, command) in manifests::install_commands(&manifest) {
            let offset = text.find(&format!("\"{stage}\"")).unwrap_or(0) as u32;
            self.reading.install_commands.push((file, offset, command.into()));
            for word in manifests::paths_in(command) {
                if let Some(Target::File(script)) = self.resolver.path(&joined(folder, word)) {
                    self.reading.installers.insert(script);
                }
            }
        }
    }

    /// Has the file at `path` read as code, since something starts it.
    fn start_at(&mut self, path: &str) {
        let language = Language::of(path, "").unwrap_or(Language::JavaScript);
        match self.resolver.path(path) {
            Some(Target::File(file)) => self.pending.push((file, language)),
            Some(Target::SetAside(_)) => self.note(Unread::Imported, path),
            None => {}
        }
    }

    fn follow<'n>(&mut self, path: &str, names: impl Iterator<Item = &'n str>, language: Language) {
        for name in names {
            for target in self.resolver.resolve(folder_of(path), name, language) {
                match target {
                    Target::File(file) => self.pending.push((file, language)),
                    Target::SetAside(holder) => {
                        self.note(Unread::Imported, &format!("{holder} (from {path})"));
                    }
                }
            }
        }
    }

    /// Reads a file as code. Node runs a file of any name as JavaScript.
    fn imported(&mut self, path: &'a str, language: Language) {
        if name_of(path) == "package.json" || !self.done.insert(path) {
            return;
        }
        if has_extension(path, COMPILED) {
            return self.note(Unread::Compiled, path);
        }
        if has_extension(path, OTHER_LANGUAGES) {
            return self.note(Unread::OtherLanguage, path);
        }
        if self.code + self.files.sizes[path] > MAX_CODE {
            return self.note(Unread::TooLarge, path);
        }
        let Some(file) = self.file(path, language) else { return };
        let text = &file.text;
        if path.ends_with(".json") {
            // It is searched for descriptions. As settings, it is searched for secrets.
            return self.reading.code.extend(text.contains("\"description\"").then_some(file));
        }
        let is_foreign = text.starts_with("#!") && Language::of(path, text).is_none();
        if is_foreign {
            self.note(Unread::OtherLanguage, path);
        }
        // Node skips the first line of another language's script, and runs the rest if it can.
        if (is_foreign || has_extension(path, ASSETS)) && file.tree().is_partial {
            return;
        }
        self.reading.unread.entry(Unread::Data).or_default().remove(path);
        // A stray byte must not hide the rest of a file, so it is still read.
        if text.chars().take(1024).filter(|letter| *letter == '\0').count() > 2 {
            self.note(Unread::Binary, path);
        } else if !file.is_utf8 || file.is_python() && declares_other_encoding(text) {
            self.note(Unread::NotUtf8, path);
        } else if file.tree().is_partial {
            self.note(Unread::NotParsed, path);
        }
        self.code += text.trim().len() as u64;
        self.add_code(file);
    }

    fn add_code(&mut self, file: &'a File<'a>) {
        let (tree, matches) = (file.tree(), &mut self.reading.matches);
        matches.extend(obfuscation::find(file, &tree.root));
        matches.extend(receivers::collectors(file, &tree.root));
        matches.extend(match &tree.root {
            syntax::Node::Unknown => secrets::in_settings(&file.path, &file.text),
            root => secrets::in_code(file, root),
        });
        if file.path == "setup.py" {
            matches.extend(install::in_setup(file, &tree.root));
            self.reading.installers.insert(&file.path);
        }
        self.reading.code.push(file);
        let [modules, data] = imports::find(&tree.root, file.language);
        self.follow(&file.path, modules.iter().map(String::as_str), file.language);
        for name in data {
            let near = [folder_of(&file.path), ""].map(|folder| joined(folder, &name));
            let own = near.iter().find_map(|it| self.files.sizes.get_key_value(it.as_str()));
            let own = own.filter(|(_, size)| **size <= MAX_SETTINGS);
            self.pending.extend(own.map(|(path, _)| (*path, Language::JavaScript)));
        }
    }

    fn sample(&mut self, path: &str) {
        if self.done.contains(path) {
            return;
        }
        self.note(Unread::Sample, path);
        if let Some(language) = Language::of(path, "").filter(|_| !is_declaration(path))
            && let Some(bytes) = self.bytes(path)
        {
            // It is dropped again, to save memory.
            let file = self.files.make(path, bytes, language);
            self.reading.matches.extend(obfuscation::find(&file, &file.tree().root));
        }
    }

    fn finish(mut self) -> Reading<'a> {
        let (unread, sizes) = (&mut self.reading.unread, &self.files.sizes);
        let bytes = |why| -> u64 {
            unread.get(&why).into_iter().flatten().map(|path| sizes[path.as_str()]).sum()
        };
        let (foreign, compiled) = (bytes(Unread::OtherLanguage), bytes(Unread::Compiled));
        self.reading.has_no_server = self.code == 0
            || foreign + compiled > 0 && !self.reading.code.iter().any(|file| has_server(file));
        if !self.reading.has_no_server && foreign > self.code {
            let paths = unread.remove(&Unread::OtherLanguage).unwrap_or_default();
            unread.insert(Unread::MostlyOtherLanguage, paths);
        }
        self.reading
    }
}

fn has_extension(path: &str, list: &str) -> bool {
    let extension = name_of(path).rsplit_once('.').map_or("", |(_, extension)| extension);
    list.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
}

/// Whether it is read only if something imports it.
fn is_aside(path: &str) -> bool {
    is_sample(path) && !path.ends_with(".pth") || is_declaration(path)
}

fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// Python decodes a file as its first two lines say (PEP 263), and UTF-7 makes code of a comment.
fn declares_other_encoding(text: &str) -> bool {
    let comments = text.lines().take(2).filter(|line| line.trim_start().starts_with('#'));
    let mut names = comments.filter_map(|line| {
        let (_, rest) = line.split_once("coding:").or_else(|| line.split_once("coding="))?;
        Some(rest.trim_start().to_ascii_lowercase().replace(['-', '_'], ""))
    });
    let plain = ["utf8", "ascii", "usascii", "latin", "iso8859", "cp125", "windows125"];
    names.any(|name| !plain.iter().any(|plain| name.starts_with(plain)))
}
