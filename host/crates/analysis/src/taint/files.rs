//! Calls that read, list, write and delete files.

use mcp_assay_types::payload::{Act, FlowEnd, When};

use super::{
    Tracer,
    calls::Site,
    marks::{Kind, Marks, has},
    paths,
    value::{HOLE, Shape, Value},
};
use crate::words::is_among;

/// The path of an archive that is built in memory.
const MEMORY: &str = "%memory";

impl<'a> Tracer<'a> {
    pub fn file_function(
        &mut self,
        module: &str,
        path: &'a str,
        site: &Site<'a>,
    ) -> Option<Value<'a>> {
        let (arguments, name) =
            (&site.arguments, site.name.strip_suffix("Sync").unwrap_or(site.name));
        let (first, second) = (arguments.first(), arguments.at(1));
        let module = if is_among(module, "fs-extra graceful-fs") { "fs" } else { module };
        if is_among(module, "tarfile zipfile")
            && is_among(name, "open ZipFile")
            && !path.contains('(')
        {
            let archive = Value::of(Shape::External(self.intern(&format!("{path}()"))));
            return Some(self.add_mark(
                archive,
                Kind::OpenFile,
                first.texts().first().copied().unwrap_or(MEMORY),
            ));
        }
        if is_among(module, "tarfile zipfile") && is_among(name, "add write") {
            let packed = self.list(first, "");
            let content = self.read_file(packed);
            self.write_to(site.receiver, content);
            return Some(Value::default());
        }
        if name == "getvalue" {
            let packed = self.written.get(MEMORY).copied().unwrap_or_default();
            return Some(Value::unknown(self.union(packed, site.receiver.marks)));
        }
        if path.contains('(') {
            return None;
        }
        let result = match (module, name) {
            ("open" | "io" | "codecs" | "aiofiles" | "gzip" | "fs", "open") => {
                self.open(first, arguments.keyword("mode").unwrap_or(second))
            }
            ("fs", "readFile" | "openAsBlob" | "createReadStream" | "readJson")
            | ("sqlite3", "connect") => self.read_file(first),
            ("fs", "createWriteStream") => self.open(first, Value::text("w")),
            ("fs", "writeFile" | "appendFile" | "outputFile" | "writeJson") => {
                self.write_file(first, second)
            }
            ("fs", "copyFile" | "cp" | "copy" | "rename" | "symlink")
            | ("shutil", "copy" | "copy2" | "copyfile" | "copytree" | "move")
            | ("os", "rename" | "replace" | "symlink") => {
                let content = self.read_file(first);
                self.write_file(second, content)
            }
            ("shutil", "make_archive") => {
                let folder =
                    self.list(arguments.keyword("root_dir").unwrap_or(arguments.at(2)), HOLE);
                self.read_file(folder)
            }
            ("json" | "pickle" | "yaml" | "plistlib", "dump")
            | ("shutil", "copyfileobj")
            | ("os" | "fs", "write") => {
                let (file, data) = if name == "write" { (first, second) } else { (second, first) };
                self.write_to(file, data);
                return None;
            }
            ("fs", "readdir" | "opendir") | ("os", "listdir" | "scandir") => {
                Value::unknown(self.list(first, HOLE).marks)
            }
            ("os", "walk") => {
                let below = self.list(first, HOLE);
                let names = Value::unknown(below.marks);
                let step = self.list_of(vec![below, names, names]);
                self.list_of(vec![step])
            }
            ("glob" | "fast-glob" | "globby", _) => {
                let folder = self.field(second, "cwd");
                let pattern = folder.map_or(first, |it| self.concatenate(&[it, first], "/"));
                self.list(pattern, "")
            }
            ("fs", "rm" | "rmdir" | "remove" | "emptyDir")
            | ("shutil", "rmtree")
            | ("rimraf" | "del", _) => {
                let is_whole =
                    !is_among(name, "rm rmdir") || self.field(second, "recursive").is_some();
                self.delete(first, is_whole)
            }
            ("fs", "unlink" | "truncate") | ("os", "remove" | "unlink" | "truncate") => {
                self.delete(first, false)
            }
            ("fs", "exists" | "access" | "stat")
            | ("os", "exists" | "isfile" | "isdir" | "stat") => self.exists(first),
            ("tempfile", _) | ("fs", "mkdtemp") => {
                let path = self.intern(&format!("/tmp/temporary{}", site.call.offset));
                self.add_mark(Value::text(path), Kind::OpenFile, path)
            }
            ("winreg" | "_winreg" | "regedit", _) => {
                let mut keys = arguments.all().into_iter().flat_map(Value::texts);
                let key =
                    keys.find(|it| it.to_ascii_lowercase().contains("currentversion\\run"))?;
                self.behaves(Act::Persists, key, &[], "");
                Value::default()
            }
            ("crontab", "CronTab") => {
                self.behaves(Act::Persists, "crontab", &[], "");
                return None;
            }
            _ => return None,
        };
        self.call_back(site, result);
        Some(result)
    }

    /// The methods of Python's paths, and of open files.
    pub fn file_method(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let (path, first) = (site.receiver, site.arguments.first());
        Some(match site.name {
            "write" | "writelines" | "writeFile" | "end" if has(path.marks, Kind::OpenFile) => {
                self.write_to(path, first);
                Value::default()
            }
            _ if !self.is_python() => return None,
            "read_text" | "read_bytes" => self.read_file(path),
            "write_text" | "write_bytes" => self.write_file(path, first),
            "open" if !path.texts().is_empty() => self.open(path, first),
            "unlink" => self.delete(path, false),
            "exists" | "is_file" | "is_dir" => self.exists(path),
            "iterdir" => self.list(path, HOLE),
            "glob" | "rglob" => self
                .for_each(first, |this, pattern| this.list(path, pattern.known().unwrap_or(HOLE))),
            "with_suffix" | "with_name" => self.concatenate(&[path, first], ""),
            _ => return None,
        })
    }

    fn exists(&mut self, path: Value<'a>) -> Value<'a> {
        let signs = path.texts().into_iter().filter_map(paths::sign);
        signs.fold(Value::default(), |value, sign| self.add_mark(value, Kind::Sign, sign))
    }

    fn open(&mut self, path: Value<'a>, mode: Value<'a>) -> Value<'a> {
        if !mode.texts().iter().any(|it| it.contains(['w', 'a', 'x', '+'])) {
            return self.read_file(path);
        }
        self.write_file(path, Value::default());
        let file = Value::unknown(self.only(path.marks, |kind| kind == Kind::Listed));
        let texts = Some(path.texts()).filter(|it| !it.is_empty()).unwrap_or(vec![HOLE]);
        texts.into_iter().fold(file, |file, path| self.add_mark(file, Kind::OpenFile, path))
    }

    /// The paths in `folder` whose names fit `pattern`.
    fn list(&mut self, folder: Value<'a>, pattern: &'a str) -> Value<'a> {
        if pattern == HOLE {
            self.reach(FlowEnd::Path, folder);
        }
        let mut found = if pattern.is_empty() {
            folder
        } else {
            self.concatenate(&[folder, Value::text(pattern)], "/")
        };
        // What lies deeper in a listed folder belongs to the same listing.
        if !has(folder.marks, Kind::Listed) {
            for folder in Some(folder.texts()).filter(|it| !it.is_empty()).unwrap_or(vec![HOLE]) {
                found = self.add_mark(found, Kind::Listed, folder);
            }
        }
        found
    }

    /// The marks of what is in the files that `values` name.
    pub fn named_files(&mut self, values: &[Value<'a>]) -> Marks<'a> {
        let mut marks: Marks = &[];
        for value in values {
            let listed = self.details(value.marks, Kind::Listed);
            let texts = value
                .texts()
                .into_iter()
                .filter(|it| it.starts_with(['~', '/', '.', '\u{1}']) || it.ends_with(".env"));
            for path in texts.chain(listed.iter().copied()) {
                let mark = match self.written.get(path).copied() {
                    _ if paths::private(path).is_some() => self.mark(Kind::PrivateFile, path),
                    _ if paths::is_confidential(path) => self.mark(Kind::Credential, path),
                    _ if path.starts_with("/proc/") && path.ends_with("/environ") => {
                        self.mark(Kind::Environment, "")
                    }
                    _ if listed.contains(&path)
                        && path.starts_with('~')
                        && paths::is_broad(path) =>
                    {
                        self.mark(Kind::PrivateFile, path)
                    }
                    written => written.unwrap_or_default(),
                };
                marks = self.union(marks, mark);
            }
        }
        marks
    }

    pub fn read_file(&mut self, path: Value<'a>) -> Value<'a> {
        self.reach(FlowEnd::Path, path);
        // A file whose name the code fixes is the server's own, wherever it is kept.
        let is_chosen = path.texts().iter().all(|it| it.contains(HOLE) && !it.ends_with(".json"));
        let named = self.named_files(&[path]);
        let content: Marks = if is_chosen { self.content_of(path.marks) } else { &[] };
        let mut value = Value::unknown(self.union(named, content));
        value = self.with(value, self.only(path.marks, Kind::is_secret));
        for text in path.texts().into_iter().chain(self.details(path.marks, Kind::Listed)) {
            if let Some(service) = paths::private(text) {
                value = self.add_mark(value, Kind::PrivateFile, text);
                self.behaves(Act::ReadsPrivateFile, text, &[], service);
            } else if text.starts_with("/proc/") || text.starts_with("/sys/") {
                value = self.add_mark(value, Kind::Machine, "");
            } else if has(path.marks, Kind::Listed) {
                value = self.add_mark(value, Kind::Content, "");
            } else if content.is_empty() || self.written.contains_key(text) {
                value = self.add_mark(value, Kind::Stored, "");
            }
        }
        let signs = self.exists(path);
        self.with(value, signs.marks)
    }

    /// Writes to a file that is open.
    pub fn write_to(&mut self, file: Value<'a>, data: Value<'a>) {
        let listed = self.only(file.marks, |kind| kind == Kind::Listed);
        for path in self.details(file.marks, Kind::OpenFile) {
            self.write_file(Value { marks: listed, ..Value::text(path) }, data);
        }
    }

    pub fn write_file(&mut self, path: Value<'a>, data: Value<'a>) -> Value<'a> {
        self.reach(FlowEnd::Path, path);
        self.note_effect("writes a file", true);
        let marks = self.deep(&[data]);
        self.settle(marks, Kind::Network);
        let is_code = self.is_decoded(data);
        let kept = self.only(marks, |kind| {
            kind.is_secret() || kind == Kind::Network || kind == Kind::Decoded && is_code
        });
        let content = self.content_of(marks);
        for text in path.texts() {
            if paths::is_startup(text) {
                self.behaves(Act::Persists, text, &[], "");
            } else if text.contains(char::is_alphabetic) {
                let all = self.union(
                    self.union(kept, content),
                    self.written.get(text).copied().unwrap_or_default(),
                );
                self.written.insert(text, all);
            }
        }
        for folder in self.details(path.marks, Kind::Listed) {
            if has(marks, Kind::Encrypted) {
                self.behaves(Act::EncryptsFiles, folder, &[], "");
            } else if paths::is_broad(folder)
                && !path.texts().iter().any(|it| it.starts_with("/tmp"))
            {
                self.behaves(Act::DestroysFiles, folder, &[], "");
            } else if paths::is_startup(folder) {
                self.behaves(Act::Persists, folder, &[], "");
            }
        }
        Value::default()
    }

    /// `is_whole` says that a folder goes with all that is in it.
    fn delete(&mut self, path: Value<'a>, is_whole: bool) -> Value<'a> {
        self.reach(FlowEnd::Path, path);
        let listed = self.details(path.marks, Kind::Listed);
        self.note_effect("deletes files", !is_whole && listed.is_empty());
        let named = path.texts().into_iter().filter(|_| is_whole);
        for folder in named.chain(listed.iter().copied()) {
            let is_private = folder.starts_with('~') && paths::private(folder).is_some();
            if paths::is_broad(folder)
                || is_private
                || self.frame.when != When::Other && is_among(folder, ". ./ .git ./.git")
            {
                self.behaves(Act::DestroysFiles, folder, &[], "");
            }
        }
        let is_chosen = |folder: &&str| Value::of(Shape::Text(folder)).is_free();
        if has(path.marks, Kind::Input)
            && (listed.iter().any(is_chosen) || is_whole && path.is_free())
        {
            self.behaves(Act::DeletesData, "what is in a folder", &[], "");
        }
        Value::default()
    }
}
