//! Reads the package's source and settings, and whatever they import. The rest is named as skipped.

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_plugin::{Finding, Value, package};
use source_scan::{Language, Results, Scan, is_sample};

use crate::{
    imports::{Resolver, Target, folder_of, joined},
    manifests,
    skipped::{self, Skipped},
};

const MAX_CODE: u64 = 16 << 20;
const MAX_SETTINGS: u64 = 256 << 10;
const MAX_TOTAL: u64 = 200 << 20;
const SETTINGS: &str =
    "json yaml yml toml ini cfg conf env pem key sh md pth npmrc pypirc properties";
const COMPILED: &str = "node so dylib dll exe pyd pyc jar class wasm";
const OTHER_LANGUAGES: &str =
    "go rs java kt cs fs rb php c cc cpp swift scala clj dart ex erl hs lua pl ps1 zig";
/// What a web page imports. These are often on one line, and are no code for that.
const ASSETS: &str = "css svg html png jpg jpeg gif webp ico woff woff2 ttf";
/// How ELF, Mach-O and WebAssembly files start.
const EXECUTABLES: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm"];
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

struct Reader<'a> {
    sizes: &'a BTreeMap<&'a str, u64>,
    resolver: &'a Resolver<'a>,
    scan: Scan,
    scripts: Vec<Finding>,
    skipped: BTreeMap<Skipped, BTreeSet<String>>,
    /// Files that are run or imported, and wait to be read as code.
    pending: Vec<(&'a str, Language)>,
    /// Those that were.
    done: BTreeSet<&'a str>,
    total: u64,
    /// The bytes of code that were read in full.
    code: u64,
    has_server: bool,
}

/// What the source holds, and the findings on install scripts. `set_aside` is the host's topic
/// `skipped`.
pub fn read(
    entries: &[package::Entry],
    entry: &str,
    set_aside: &Value,
    was_started: bool,
) -> (Results, Vec<Finding>) {
    let sizes = entries.iter().map(|entry| (entry.path.as_str(), entry.size)).collect();
    let resolver = Resolver::new(&sizes, set_aside);
    let mut reader = Reader {
        sizes: &sizes,
        resolver: &resolver,
        scan: Scan::default(),
        scripts: Vec::new(),
        skipped: BTreeMap::new(),
        pending: Vec::new(),
        done: BTreeSet::new(),
        total: 0,
        code: 0,
        has_server: false,
    };
    let (samples, others): (Vec<&str>, Vec<&str>) =
        sizes.keys().copied().partition(|path| *path != entry && is_aside(path));
    others.into_iter().for_each(|path| reader.by_name(path));
    if !entry.is_empty() {
        reader.start_at(entry);
    }
    for link in resolver.links.keys().filter(|link| Language::of(link, "").is_some()) {
        reader.start_at(link);
    }
    while let Some((path, language)) = reader.pending.pop() {
        reader.imported(path, language);
    }
    samples.into_iter().for_each(|path| reader.sample(path));
    for (path, why) in set_aside["paths"].as_object().into_iter().flatten() {
        reader.note(if why == "cache" { Skipped::Cache } else { Skipped::Dependency }, path);
    }
    reader.finish(was_started)
}

impl<'a> Reader<'a> {
    fn note(&mut self, why: Skipped, path: &str) {
        self.skipped.entry(why).or_default().insert(path.to_owned());
    }

    /// Reads a file as what its name, or else its first line, says that it is.
    fn by_name(&mut self, path: &'a str) {
        let (name, size) = (name_of(path), self.sizes[path]);
        if let Some(language) = Language::of(path, "") {
            self.code(path, language);
        } else if has_extension(path, COMPILED) || name.contains(".so.") {
            self.note(Skipped::Compiled, path);
        } else if has_extension(path, OTHER_LANGUAGES) {
            manifests::note_build_script(path, "");
            self.note(Skipped::OtherLanguage, path);
        } else if MANIFESTS.contains(&name) || name.ends_with(".pth") && size <= MAX_CODE {
            self.manifest(path);
        } else if LOCKS.iter().any(|end| name.ends_with(end)) {
            // Their digests would pass for secrets.
        } else if has_extension(path, SETTINGS) || name.starts_with(".env") {
            match size {
                ..=MAX_SETTINGS => self.settings_or_script(path),
                _ => self.note(Skipped::Settings, path),
            }
        } else if !name.contains('.') {
            self.settings_or_script(path);
        } else {
            manifests::note_build_script(path, "");
            self.note(Skipped::Data, path);
        }
    }

    fn load(&mut self, path: &str) -> Option<Vec<u8>> {
        let size = self.sizes[path];
        if size > MAX_CODE || self.total > MAX_TOTAL {
            self.note(Skipped::TooLarge, path);
            return None;
        }
        self.total += size;
        match package::read(path) {
            Ok(bytes) if EXECUTABLES.iter().any(|magic| bytes.starts_with(magic)) => {
                self.note(Skipped::Compiled, path);
            }
            Ok(bytes) => return Some(bytes),
            Err(_) => self.note(Skipped::Unreadable, path),
        }
        None
    }

    fn settings_or_script(&mut self, path: &'a str) {
        let Some(bytes) = self.load(path) else { return };
        let head = &bytes[..bytes.len().min(1024)];
        if let Some(language) = Language::of(path, &String::from_utf8_lossy(head)) {
            self.done.insert(path);
            self.add_code(path, &bytes, language);
        } else if bytes.len() as u64 > MAX_SETTINGS || head.contains(&0) {
            let is_settings = name_of(path).contains('.');
            self.note(if is_settings { Skipped::Settings } else { Skipped::Data }, path);
        } else {
            self.scan.add(path, without_mark(&String::from_utf8_lossy(&bytes)));
        }
    }

    fn manifest(&mut self, path: &'a str) {
        let Some(bytes) = self.load(path) else { return };
        let text = String::from_utf8_lossy(&bytes);
        let (text, folder) = (without_mark(&text), folder_of(path));
        // PyTorch's weights have the same extension as Python's path files.
        if text.starts_with("PK\x03\x04") {
            return self.note(Skipped::Data, path);
        }
        self.scan.add(path, text);
        manifests::note_build_script(path, text);
        if name_of(path) != "package.json" {
            return self.follow(path, manifests::python_entries(text), Language::Python);
        }
        // npm drops an archive's first folder, also if its members do not all have the same one.
        if folder.is_empty() || !folder.contains('/') && !self.sizes.contains_key("package.json") {
            self.scripts.extend(manifests::install_scripts(path, text));
        }
        for entry in manifests::script_entries(text) {
            let entry = joined(folder, &entry);
            // Scripts often start a dependency's program by this path.
            if !entry.contains("node_modules/.bin/") {
                self.start_at(&entry);
            }
        }
    }

    /// Has the file at `path` read as code, since something starts it.
    fn start_at(&mut self, path: &str) {
        let language = Language::of(path, "").unwrap_or(Language::JavaScript);
        match self.resolver.path(path) {
            Some(Target::File(file)) => self.pending.push((file, language)),
            Some(Target::SetAside(_)) => self.note(Skipped::Imported, path),
            None => {}
        }
    }

    fn follow<'n>(&mut self, path: &str, names: impl Iterator<Item = &'n str>, language: Language) {
        for name in names {
            for target in self.resolver.resolve(folder_of(path), name, language) {
                match target {
                    Target::File(file) => self.pending.push((file, language)),
                    Target::SetAside(holder) => {
                        self.note(Skipped::Imported, &format!("{holder} (from {path})"));
                    }
                }
            }
        }
    }

    /// Reads a file that is started or imported. Node runs a file of any name as JavaScript.
    fn imported(&mut self, path: &'a str, language: Language) {
        if let Some(language) = Language::of(path, "") {
            return self.code(path, language);
        }
        if name_of(path) == "package.json" || !self.done.insert(path) {
            return;
        }
        if has_extension(path, COMPILED) {
            return self.note(Skipped::Compiled, path);
        }
        if has_extension(path, OTHER_LANGUAGES) {
            return self.note(Skipped::OtherLanguage, path);
        }
        let Some(bytes) = self.load(path) else { return };
        let text = String::from_utf8_lossy(&bytes);
        self.skipped.entry(Skipped::Data).or_default().remove(path);
        if path.ends_with(".json") {
            self.scan.add_data(path, &text);
        } else if text.starts_with("#!") && Language::of(path, &text).is_none() {
            // Node skips that line, so the file is read all the same.
            self.note(Skipped::OtherLanguage, path);
            self.scan.add_code(path, &text, language);
        } else {
            self.add_text(path, &text, Language::of(path, &text).unwrap_or(language));
        }
    }

    fn code(&mut self, path: &'a str, language: Language) {
        if self.done.insert(path)
            && let Some(bytes) = self.load(path)
        {
            self.add_code(path, &bytes, language);
        }
    }

    fn add_code(&mut self, path: &str, bytes: &[u8], language: Language) {
        // A stray byte must not hide the rest of a file, so it is still read.
        let text = String::from_utf8_lossy(bytes);
        if bytes.iter().take(1024).filter(|byte| **byte == 0).count() > 2 {
            self.note(Skipped::Binary, path);
        } else if matches!(text, std::borrow::Cow::Owned(_))
            || language == Language::Python && declares_other_encoding(&text)
        {
            self.note(Skipped::NotUtf8, path);
        }
        manifests::note_build_script(path, "");
        self.add_text(path, &text, language);
    }

    fn add_text(&mut self, path: &str, text: &str, language: Language) {
        let text = without_mark(text);
        self.code += text.trim().len() as u64;
        self.has_server = self.has_server || SERVER_MARKS.iter().any(|mark| text.contains(mark));
        let imports = self.scan.add_code(path, text, language);
        self.follow(path, imports.iter().map(String::as_str), language);
    }

    fn sample(&mut self, path: &str) {
        if self.done.contains(path) {
            return;
        }
        self.note(Skipped::Sample, path);
        if Language::of(path, "").is_some()
            && !is_declaration(path)
            && let Some(bytes) = self.load(path)
        {
            self.scan.add(path, &String::from_utf8_lossy(&bytes));
        }
    }

    fn finish(mut self, was_started: bool) -> (Results, Vec<Finding>) {
        let results = std::mem::take(&mut self.scan).finish();
        for path in &results.minified {
            self.note(
                if has_extension(path, ASSETS) { Skipped::Data } else { Skipped::Minified },
                path,
            );
        }
        if results.flows_cut {
            self.note(Skipped::TooComplex, "the package");
        }
        for cut in results.descriptions.iter().filter(|it| it.is_cut && !was_started) {
            self.note(Skipped::LongDescription, &results.files[cut.place.file]);
        }
        let bytes = |why| -> u64 {
            self.skipped.get(&why).into_iter().flatten().map(|path| self.sizes[path.as_str()]).sum()
        };
        let (foreign, compiled) = (bytes(Skipped::OtherLanguage), bytes(Skipped::Compiled));
        if self.code == 0 || !self.has_server && foreign + compiled > 0 {
            skipped::report_no_source(was_started);
        } else if foreign > self.code {
            let paths = self.skipped.remove(&Skipped::OtherLanguage).unwrap_or_default();
            self.skipped.insert(Skipped::MostlyOtherLanguage, paths);
        }
        for (why, paths) in self.skipped.into_iter().filter(|(_, paths)| !paths.is_empty()) {
            why.report(&Vec::from_iter(paths), was_started);
        }
        (results, self.scripts)
    }
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn has_extension(path: &str, list: &str) -> bool {
    let extension = name_of(path).rsplit_once('.').map_or("", |(_, extension)| extension);
    list.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
}

fn is_declaration(path: &str) -> bool {
    name_of(path).contains(".d.") && path.ends_with("ts")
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
