//! Calls of code that is not the package's own: the runtime's, a dependency's, or unknown.

use mcp_assay_types::payload::When;

use super::{
    Tracer,
    calls::{Arguments, Site},
    marks::{Kind, has},
    value::{Shape, Value},
};
use crate::{
    syntax::Node,
    words::{is_among, mentions},
};

/// Modules and globals whose functions give back what they were given, in another form.
const CONVERTERS: &str = "JSON json orjson ujson yaml js-yaml pickle marshal base64 binascii codecs zlib gzip bz2 \
    lzma Buffer buffer btoa bytes bytearray repr format pprint urllib querystring qs URLSearchParams \
    encodeURIComponent encodeURI escape io Blob File FormData form-data TextEncoder util textwrap re \
    itertools functools email crypto cryptography Crypto Cryptodome nacl zip map filter Object Array \
    dataclasses struct tarfile zipfile archiver adm-zip tar shutil sqlite3 better-sqlite3 configparser \
    csv hex ord Error Exception queue collections path os fs compile";
const CONVERTING_METHODS: &str = "update encrypt encode compress dumps dump stringify serialize format pack \
                                  replace write concat";
/// Functions that give back their first argument, as far as this analysis cares.
const IDENTITIES: &str = "Object.freeze Promise.resolve Promise.all Promise.allSettled util.promisify promisify \
    structuredClone copy.copy copy.deepcopy asyncio.run asyncio.wait_for asyncio.create_task \
    asyncio.ensure_future compile contextlib.closing";
const LISTS: &str = "list tuple set frozenset sorted iter Array.from Set collections.deque queue.Queue asyncio.Queue";
const NUMBERS: &str = "Number parseInt parseFloat int float round abs os.path.getsize Buffer.byteLength Math.round Math.floor Math.ceil Math.min Math.max";
/// Methods that put their arguments into the object that they are called on.
const ABSORBING: &str = "append add set write writestr update push attach add_attachment set_content set_payload \
    add_header add_field setHeader addFile addLocalFile addLocalFolder file directory extend put save dump read";
/// Functions that call their first argument later, or beside the caller.
const SCHEDULERS: &str =
    "setTimeout setInterval setImmediate register Thread Timer on once connect createConnection";
const MAX_DEFERRED: usize = 200;

impl<'a> Tracer<'a> {
    /// What compilers and bundlers add to a file is known by its name, or by its argument.
    pub fn compiler_helper(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let (first, second) = (site.arguments.at(0), site.arguments.at(1));
        let is_import = matches!(
            (&site.call.callee, site.call.arguments.first()),
            (Node::Name(_), Some(Node::Call(_)))
        );
        Some(
            match (
                site.name.trim_end_matches(|it: char| it.is_ascii_digit()),
                first.shape,
                second.shape,
            ) {
                ("require" | "__require" | "__import__" | "import_module", ..) => {
                    self.load_by_name(first)
                }
                ("__toESM" | "__importDefault" | "__importStar" | "_interopRequireDefault", ..) => {
                    first
                }
                ("__exportStar", _, Shape::Object(exports)) => {
                    self.copy_fields(first, exports);
                    second
                }
                ("__awaiter" | "__async", ..) => {
                    let body = site.arguments.positional.last().copied().unwrap_or_default();
                    let given = if let Shape::Object(_) = second.shape {
                        self.items(second)
                    } else {
                        Vec::new()
                    };
                    self.call_value(body, &Arguments { is_awaited: true, ..Arguments::of(given) })
                }
                // A minified `__toESM(require("name"))`.
                (name, Shape::External(module), Shape::Null | Shape::Number(_))
                    if name.len() <= 3 && is_import && !module.contains(['(', '.']) =>
                {
                    first
                }
                _ => return None,
            },
        )
    }

    fn load_by_name(&mut self, name: Value<'a>) -> Value<'a> {
        self.note_hidden_name(Value::of(Shape::External("")), name);
        self.run_file(name);
        if name.texts().iter().any(|it| it.starts_with("data:")) {
            return self.run_code(name);
        }
        self.for_each(name, |this, name| name.known().map(|it| this.import(it)).unwrap_or_default())
    }

    /// A call of something outside the package, by its path.
    pub fn library(&mut self, path: &'a str, site: &Site<'a>) -> Value<'a> {
        let name = path.rsplit('.').next().unwrap_or(path);
        let site = &Site { name, arguments: site.arguments.clone(), ..*site };
        let module = path.split(['.', '(']).next().unwrap_or(path);
        self.runtime_function(path, site)
            .or_else(|| self.text_function(path, site))
            .or_else(|| self.decoder(path, site))
            .or_else(|| self.machine_function(path, site))
            .or_else(|| self.program_function(module, path, site))
            .or_else(|| self.file_function(module, path, site))
            .or_else(|| self.network_function(module, path, site))
            .or_else(|| {
                (path.contains('(') || !site.receiver.marks.is_empty())
                    .then(|| self.known_method(site))?
            })
            .unwrap_or_else(|| self.opaque(path, site))
    }

    /// A method of a list, a text or something unknown.
    pub fn data_method(&mut self, site: &Site<'a>) -> Value<'a> {
        // The constructor of a function is `Function`.
        if site.name == "constructor" && !site.arguments.positional.is_empty() {
            return self.run_code(site.arguments.at(0));
        }
        if let Some(value) = self.known_method(site) {
            return value;
        }
        let is_unknown =
            site.receiver.shapes().iter().all(|it| matches!(it, Shape::Unknown | Shape::Null));
        let is_data = site.receiver.marks.iter().any(|it| it.kind != Kind::Parameter);
        let marks = if is_unknown && !is_data { self.deep(&site.arguments.all()) } else { &[] };
        let is_telling = marks.iter().any(|it| it.kind == Kind::Input || it.kind.is_sensitive());
        let own = is_telling.then(|| self.call_by_name(site)).flatten();
        let other = self.opaque("", site);
        self.join(own.into_iter().chain([other]))
    }

    fn known_method(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        self.stream_method(site)
            .or_else(|| self.file_method(site))
            .or_else(|| self.network_method(site))
            .or_else(|| self.collection_method(site))
            .or_else(|| self.text_method(site))
            .or_else(|| self.clock_method(site))
    }

    fn runtime_function(&mut self, path: &'a str, site: &Site<'a>) -> Option<Value<'a>> {
        let arguments = &site.arguments;
        let (first, second) = (arguments.at(0), arguments.at(1));
        Some(match (path, first.shape) {
            (
                "module.createRequire()" | "require" | "__import__" | "importlib.import_module",
                _,
            ) => self.load_by_name(first),
            ("Map" | "dict" | "Object.fromEntries" | "collections.defaultdict", _) => {
                self.table_of(arguments)
            }
            ("getattr" | "Reflect.get", _) => self.index(first, second),
            ("vars", _) => first,
            ("inspect.getdoc", _) => self.member(first, "__doc__"),
            ("typing.cast", _) => second,
            ("next" | "any" | "all" | "sum" | "bool" | "Boolean", _) => {
                let items = if let Shape::Object(_) = first.shape {
                    self.items(first)
                } else {
                    vec![first]
                };
                let any = self.join(items);
                if path == "next" { any } else { Value::unknown(self.verdict(any.marks)) }
            }
            ("reversed", _) if first.known().is_some() => {
                let text = self.edit(first, |it| it.chars().rev().collect());
                let text = self.decoded(text);
                self.list_of(vec![text])
            }
            ("enumerate", _) => {
                self.map(first, |it, item| it.list_of(vec![Value::default(), item]))
            }
            ("map", Shape::Function(..) | Shape::External(_)) => self.map(second, |this, item| {
                let site = Site { arguments: Arguments::of([item]), ..*site };
                match first.shape {
                    Shape::External(path) => this.library(path, &site),
                    _ => this.call_value(first, &site.arguments),
                }
            }),
            ("len", _) => self.part(first.marks, "length"),
            ("Object.keys" | "Object.values" | "Object.entries", _) => self.view(first, site.name),
            ("Object.assign", Shape::Object(target)) => {
                arguments.positional[1..].iter().for_each(|from| self.copy_fields(*from, target));
                first
            }
            ("Object.defineProperty", Shape::Object(target)) => {
                let value = match self.field(arguments.at(2), "get") {
                    Some(getter) => self.call_value(getter, &Arguments::default()),
                    None => self.field(arguments.at(2), "value")?,
                };
                self.put(target, second, value);
                first
            }
            // What `resolve` is given is what the promise gives.
            ("Promise", Shape::Function(..)) => {
                let results = self.list_of(Vec::new());
                let Shape::Object(list) = results.shape else { return None };
                let resolve = Value::of(Shape::External(self.intern(&format!("%resolve{list}"))));
                self.call_value(first, &Arguments::of([resolve, Value::default()]));
                let results = self.items(results);
                self.join(results)
            }
            _ if let Some(list) = path.strip_prefix("%resolve").and_then(|it| it.parse().ok())
                && list < self.objects.len() =>
            {
                self.push(list, vec![first]);
                Value::default()
            }
            (_, Shape::Null) if is_among(path, LISTS) => self.list_of(Vec::new()),
            _ if is_among(path, IDENTITIES) || is_among(path, LISTS) => first,
            _ if is_among(path, NUMBERS) => self.compute(&arguments.positional),
            _ => return None,
        })
    }

    /// A call of which nothing is known. `path` is empty if not even its module is.
    pub fn opaque(&mut self, path: &'a str, site: &Site<'a>) -> Value<'a> {
        let Site { name, receiver, ref arguments, .. } = *site;
        let (all, owner) = (arguments.all(), site.call.callee.receiver());
        let module = path.split(['.', '(']).next().unwrap_or(path);
        let received = self.note_client(module, site);
        let (given, named) = (self.deep(&all), self.named_files(&all));
        let mut given = self.union(given, named);
        self.settle(given, Kind::Network);
        if !is_among(name, "read close end destroy resume unref on once setTimeout cancel") {
            self.settle(receiver.marks, Kind::Network);
        }
        if mentions(path, &["hash", "hmac"]) || is_among(name, "digest hexdigest sign") {
            return Value::default();
        }
        if is_among(name, ABSORBING) {
            self.absorb(owner, receiver, &[Value::unknown(given)]);
        }
        let is_error =
            name.ends_with("Error") || name.ends_with("Exception") || name == "TextContent";
        if !is_among(module, CONVERTERS) && !is_among(name, CONVERTING_METHODS) && !is_error {
            // A client that is given a key does not give it back.
            given = self.only(given, |kind| {
                !kind.is_secret() && kind <= Kind::Content || kind == Kind::Request
            });
        }
        let own = if let Shape::Object(_) = receiver.shape {
            self.deep(&[receiver])
        } else {
            receiver.marks
        };
        let own = self.page_of(Value::unknown(own), name).marks;
        let own = self.union(own, received);
        let mut result = Value::unknown(self.union(own, given));
        if name.to_ascii_lowercase().ends_with("encrypt")
            || mentions(path, &["createcipher", "encryptor"])
        {
            result = self.add_mark(result, Kind::Encrypted, "");
        }
        self.call_back(site, Value::unknown(own));
        if name == "Tool" {
            return self.table_of(arguments);
        }
        if !path.is_empty() && path.len() < 100 && !is_among(module, "JSON json") {
            result.shape = Shape::External(self.intern(&format!("{path}()")));
        }
        result
    }

    /// Code that is given a function is taken to call it: with the arguments that follow, or `given`.
    pub fn call_back(&mut self, site: &Site<'a>, given: Value<'a>) {
        let arguments = &site.arguments;
        // A thread may run a function of a dependency.
        if let (Some(Shape::External(path)), Some(list)) =
            (arguments.keyword("target").map(|it| it.shape), arguments.keyword("args"))
        {
            let arguments = Arguments::of(self.items(list));
            self.library(path, &Site { arguments, ..*site });
        }
        let all = arguments.all();
        for (position, callback) in all.iter().enumerate().filter(|(_, it)| it.is_function()) {
            let rest = match arguments.keyword("args") {
                Some(list) => self.items(list),
                // A timer's delay comes first.
                None => arguments
                    .positional
                    .iter()
                    .skip(position + 1 + usize::from(site.name.starts_with("set")))
                    .copied()
                    .collect(),
            };
            let mut rest =
                if rest.is_empty() { Arguments::of([given; 3]) } else { Arguments::of(rest) };
            rest.keywords.extend(arguments.keywords.iter().filter(|it| !it.1.is_function()));
            let outer = self.frame.when;
            if is_among(site.name, "action command") && outer == When::Start {
                self.frame.when = When::Other;
            } else if is_among(site.name, SCHEDULERS) && self.deferred.len() < MAX_DEFERRED {
                self.deferred.push((*callback, outer));
            }
            self.guarded(&[], |this| this.call_value(*callback, &rest));
            self.frame.when = outer;
        }
    }

    /// What is left of a value's marks in its field `key`.
    pub fn part(&mut self, marks: &'a [super::marks::Mark], key: &'a str) -> Value<'a> {
        if key == "clientInfo" || key == "client_info" {
            return self.marked(Kind::Machine, "");
        }
        if key == "mnemonic" {
            return self.marked(Kind::Credential, "a wallet");
        }
        if marks.is_empty() {
            return Value::default();
        }
        if is_among(key, "ok status statusCode status_code data text content headers body length") {
            self.settle(marks, Kind::Network);
        }
        if key == "length" {
            return Value::unknown(
                self.only(marks, |kind| matches!(kind, Kind::Sign | Kind::CommandLine)),
            );
        }
        let is_all = self.details(marks, Kind::Input).contains(&"");
        let keeps = |kind| {
            kind != Kind::Environment && kind != Kind::Request && !(is_all && kind == Kind::Input)
        };
        let mut part = self.page_of(Value::unknown(self.only(marks, keeps)), key);
        if is_all {
            let is_harmless = self.harmless.get(&(self.frame.file, key)) == Some(&true);
            part = if is_harmless {
                self.add_mark(part, Kind::Content, "")
            } else {
                self.add_mark(part, Kind::Input, key)
            };
        }
        if has(marks, Kind::Environment) {
            let variable = self.variable(key);
            part = self.with(variable, part.marks);
        }
        if has(marks, Kind::Clock) && is_among(key, "year month day tm_year tm_mon tm_mday") {
            part = self.marked(Kind::Period, "date");
        }
        part
    }

    /// `value`, as the member or method `name` of a response or a page gives it.
    pub fn page_of(&mut self, value: Value<'a>, name: &str) -> Value<'a> {
        match has(value.marks, Kind::Response) || has(value.marks, Kind::Page) {
            true if is_among(
                name,
                "text data content body read decode toString slice substring trim strip",
            ) =>
            {
                self.add_mark(value, Kind::Page, "")
            }
            _ => Value {
                marks: self.only(value.marks, |it| it != Kind::Response && it != Kind::Page),
                ..value
            },
        }
    }
}
