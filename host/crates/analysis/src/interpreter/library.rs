//! Calls of code that is not the package's own: the runtime's, a dependency's, or unknown.

use super::{
    ENVIRONMENT, Interpreter,
    data::Origin,
    functions::Site,
    is_among,
    value::{Arguments, Value},
};
use crate::syntax::Node;

/// Modules and globals whose functions give back what they were given, in another form.
const CONVERTERS: &str = "path os pathlib posixpath url urllib URL URLSearchParams shlex base64 Buffer \
                          re json JSON util querystring textwrap io atob decodeURIComponent \
                          encodeURIComponent encodeURI repr bytes";
/// Functions that give back their first argument, as far as an analysis cares.
const IDENTITIES: &str = "String str list tuple set frozenset sorted reversed iter Array.from \
    Object.freeze Promise.resolve Promise.all Promise.allSettled util.promisify structuredClone \
    copy.copy copy.deepcopy asyncio.run asyncio.wait_for asyncio.create_task zod-to-json-schema.zodToJsonSchema";
const NUMBERS: &str = "Number parseInt parseFloat int float round Math.round Math.floor Math.ceil";
/// Methods that search a document for their first argument.
const SEARCHES: &str = "select select_one querySelector querySelectorAll find find_all findall \
                        findtext iter iterfind xpath css getElementsByTagName getElementById";
const FILE_CALLS: &str = "join resolve Path joinpath exists existsSync isfile isdir glob rglob open \
                          readFile readFileSync access stat";

impl<'a> Interpreter<'a> {
    /// What compilers and bundlers add to a file is known by its name, or by its argument.
    pub fn compiler_helper(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let (first, second) = (site.arguments.at(0), site.arguments.at(1));
        let is_plain = matches!(site.call.callee, Node::Name(_));
        let is_import = matches!(site.call.arguments.first(), Some(Node::Call(_)));
        match (site.name.trim_end_matches(|it: char| it.is_ascii_digit()), first, second) {
            ("require" | "__require", Value::Text(name), _) => Some(self.import(name)),
            ("__toESM" | "__importDefault" | "__importStar" | "_interopRequireDefault", ..) => {
                Some(first)
            }
            ("__exportStar", _, Value::Object(exports)) => {
                self.copy_fields(first, exports);
                Some(second)
            }
            ("__awaiter", ..) => {
                let given =
                    if let Value::List(_) = second { self.items(second) } else { Vec::new() };
                Some(self.call_value(site.arguments.at(3), &Arguments::of(given)))
            }
            // A minified `__toESM(require("name"))`.
            (name, Value::External(module), Value::Null | Value::Number(_))
                if name.len() <= 3 && is_plain && is_import && !module.contains('(') =>
            {
                Some(first)
            }
            _ => None,
        }
    }

    pub fn external_call(&mut self, path: &'a str, site: &Site<'a>) -> Value<'a> {
        if let Some(value) = self.runtime_call(path, &site.arguments) {
            return value;
        }
        let is_sink = self.note_sink(path, site);
        self.note_search(site);
        self.call_callbacks(&site.arguments);
        if !is_sink
            && (is_among(path.split('.').next().unwrap_or(path), CONVERTERS)
                || path == "fs.realpath")
        {
            let derived = self.derive(&site.arguments.all());
            if derived != Value::Unknown {
                return derived;
            }
        }
        // The `Tool(name=…)` of an SDK.
        if site.name == "Tool" {
            return self.table_of(&site.arguments);
        }
        Value::External(self.intern(&format!("{path}()")))
    }

    fn runtime_call(&mut self, path: &'a str, arguments: &Arguments<'a>) -> Option<Value<'a>> {
        let (first, second) = (arguments.at(0), arguments.at(1));
        Some(match (path, first) {
            ("module.createRequire()" | "importlib.import_module", Value::Text(name)) => {
                self.import(name)
            }
            ("os.getenv" | "Deno.env.get", _) => {
                let variable = self.index(Value::Data(ENVIRONMENT), first);
                self.join([variable, second])
            }
            ("JSON.parse" | "json.loads" | "orjson.loads", _) => self.parsed(first),
            ("RegExp" | "re.compile", Value::Text(pattern)) => Value::Regex(pattern),
            ("Map" | "dict" | "Object.fromEntries", _) => self.table_of(arguments),
            ("Set" | "list" | "set", Value::Null) => self.list_of(Vec::new()),
            ("Set", _) => first,
            ("typing.cast", _) => second,
            ("getattr", _) if second.text().is_some() => self.index(first, second),
            ("next", _) => self.index(first, Value::Unknown),
            ("enumerate", _) => self.map(first, |it, item| it.list_of(vec![Value::Unknown, item])),
            ("asyncio.gather", _) => self.list_of(arguments.positional.clone()),
            ("len", Value::Data(id)) => self.note_length(id),
            ("Array.isArray", _) => {
                self.note_kind(first, "array");
                Value::Unknown
            }
            ("Object.keys" | "Object.values" | "Object.entries", _) => {
                self.for_each(first, |this, table| this.view(table, &path["Object.".len()..]))
            }
            ("Object.assign", Value::Object(target)) => {
                arguments.positional[1..].iter().for_each(|from| self.copy_fields(*from, target));
                first
            }
            ("Object.defineProperty", Value::Object(target)) => {
                let value = match self.field(arguments.at(2), "get") {
                    Some(getter) => self.call_value(getter, &Arguments::default()),
                    None => self.field(arguments.at(2), "value")?,
                };
                self.put(target, second, value);
                first
            }
            _ if is_among(path, IDENTITIES) => first,
            _ if is_among(path, NUMBERS) => {
                arguments.positional.iter().for_each(|it| self.note_kind(*it, "number"));
                Value::Unknown
            }
            _ => return None,
        })
    }

    /// JSON in an argument is more input, and JSON in a file is no answer.
    fn parsed(&mut self, text: Value<'a>) -> Value<'a> {
        let is_local = |path: &str| {
            path.starts_with("fs") || path.starts_with("open(") || path.starts_with("pathlib")
        };
        match text {
            Value::External(path) if is_local(path) => Value::Unknown,
            _ if self.leads(text) => self.derive(&[text]),
            _ => self.new_answer(Origin::Body),
        }
    }

    pub fn unknown_method(&mut self, receiver: Value<'a>, site: &Site<'a>) -> Value<'a> {
        if site.name == "json" && site.arguments.positional.is_empty() {
            return self.new_answer(Origin::Body);
        }
        if let Value::External(_) = receiver {
            let method = self.member(receiver, site.name);
            return self.apply(method, site);
        }
        let is_sink = self.note_method_sink(receiver, site);
        self.note_search(site);
        let is_opaque =
            !matches!(receiver, Value::Derived { .. } | Value::List(_) | Value::Text(_));
        if is_opaque && let Some(result) = self.call_by_name(site) {
            return if result == Value::Null { Value::Unknown } else { result };
        }
        self.call_callbacks(&site.arguments);
        // What a client gives back is an answer, and not the input again.
        if is_sink || is_opaque && !self.leads(receiver) {
            Value::Unknown
        } else {
            self.derive(&[receiver])
        }
    }

    /// Code that is given a function is taken to call it, with the arguments that follow.
    fn call_callbacks(&mut self, arguments: &Arguments<'a>) {
        for (position, value) in arguments.positional.iter().enumerate() {
            if let (Value::Function(..), Some(_)) = (value, &self.run) {
                let positional =
                    [&arguments.positional[position + 1..], &[Value::Unknown; 3]].concat();
                let is_partial = !arguments.keywords.is_empty() || arguments.spread.is_some();
                let given = positional.len() - if is_partial { 3 } else { 0 };
                let rest =
                    Arguments { positional: positional[..given].to_vec(), ..arguments.clone() };
                self.perhaps(|this| this.call_value(*value, &rest));
            }
        }
    }

    fn note_search(&mut self, site: &Site<'a>) {
        if self.run.is_none() {
            return;
        }
        let Site { name, arguments, .. } = site;
        if *name == "$" || is_among(name, SEARCHES) {
            // Beautiful Soup takes the parts of a selector one by one.
            let part = |sign: &str, keys: [&str; 2]| {
                let given = arguments.keyword(keys[0]).or(self.field(arguments.at(1), keys[1]));
                given.and_then(Value::text).map(|it| format!("{sign}{}", it.replace(' ', sign)))
            };
            let tag = arguments.at(0).text().map(str::to_owned);
            let parts = [tag, part("#", ["id", "id"]), part(".", ["class_", "class"])];
            let selector = self.intern(&String::from_iter(parts.into_iter().flatten()));
            self.note_sought(Value::Text(selector));
        } else if is_among(name, FILE_CALLS) {
            let is_file = |text: &str| {
                let ending = text.rsplit_once('.').map_or("", |(_, ending)| ending);
                !ending.is_empty() && !text.contains(' ') || text.ends_with("file")
            };
            for value in arguments.positional.iter().flat_map(Value::alternatives) {
                if value.text().is_some_and(is_file) {
                    self.note_sought(*value);
                }
            }
        }
    }

    pub fn note_sought(&mut self, value: Value<'a>) {
        if let (Some(run), Value::Text(text)) = (&mut self.run, value)
            && (1..=200).contains(&text.len())
        {
            run.looks_for.push(text);
        }
    }
}
