//! The calls at which input can do harm.

use mcp_assay_types::payload::Sink;

use super::{Interpreter, functions::Site, is_among, mentions, value::Value};

const HTTP_METHODS: &str = "get post put patch delete head request stream";
const HTTP_MODULES: &str = "fetch node-fetch cross-fetch undici axios got ky superagent http https \
                            requests httpx aiohttp urllib3";
const NODE_FILES: &str = "readFile writeFile appendFile createReadStream createWriteStream readdir \
    opendir open unlink rm rmdir mkdir copyFile cp rename readJson writeJson outputFile remove copy move";
const PYTHON_FILES: &str = "open io.open codecs.open aiofiles.open os.remove os.unlink os.listdir \
    os.scandir os.walk os.rename os.makedirs os.mkdir os.rmdir shutil.rmtree shutil.copy \
    shutil.copy2 shutil.copyfile shutil.copytree shutil.move";
const PATH_METHODS: &str = "read_text read_bytes write_text write_bytes unlink iterdir mkdir open";

impl<'a> Interpreter<'a> {
    /// Notes what reaches the function of a dependency. Returns whether that is a sink.
    pub fn note_sink(&mut self, path: &str, site: &Site<'a>) -> bool {
        if self.run.is_none() {
            return false;
        }
        let (arguments, module) = (&site.arguments, path.split(['.', '(']).next().unwrap_or(path));
        let name = path.rsplit('.').next().unwrap_or(path);
        let name = name.strip_suffix("Sync").unwrap_or(name);
        let first = arguments.all().first().copied().unwrap_or(Value::Null);
        let kind = match (module, name) {
            ("child_process" | "shelljs", "exec") | ("execa", "execaCommand") => Sink::Shell,
            ("os", "system" | "popen") | ("subprocess", "getoutput" | "getstatusoutput") => {
                Sink::Shell
            }
            ("asyncio", "create_subprocess_shell") => Sink::Shell,
            ("child_process", "spawn" | "execFile" | "fork")
            | ("execa", "execa")
            | ("cross-spawn", "cross-spawn" | "spawn" | "sync")
            | ("subprocess", "run" | "call" | "Popen" | "check_output" | "check_call")
            | ("asyncio", "create_subprocess_exec") => return self.note_program(site),
            ("eval" | "exec", "eval" | "exec") | ("sympy", "sympify" | "parse_expr") => {
                Sink::Evaluator
            }
            ("vm", _) if name.starts_with("runIn") || name == "Script" => Sink::Evaluator,
            ("Function", "Function") => return self.reach(Sink::Evaluator, &arguments.all(), site),
            ("getattr", _) => return self.reach(Sink::Attribute, &[arguments.at(1)], site),
            ("fs" | "fs-extra" | "graceful-fs", _) if is_among(name, NODE_FILES) => Sink::Path,
            _ if is_among(path, PYTHON_FILES) => Sink::Path,
            ("pickle" | "dill" | "marshal" | "jsonpickle", "load" | "loads" | "decode")
            | ("yaml", "unsafe_load")
            | ("node-serialize", "unserialize") => Sink::Deserializer,
            (
                "lxml" | "xml" | "libxmljs" | "libxmljs2",
                "fromstring" | "XML" | "parseString" | "parseXml",
            ) => Sink::Xml,
            ("RegExp", _) | ("re", "compile" | "sub") => Sink::Pattern,
            ("jinja2" | "mako", "Template" | "from_string")
            | ("ejs" | "pug" | "handlebars", "render" | "compile")
            | ("nunjucks", "renderString") => Sink::Template,
            ("urllib", "urlopen" | "Request") => return self.note_request(site),
            _ if is_among(module, HTTP_MODULES)
                && (is_among(name, HTTP_METHODS)
                    || is_among(name, HTTP_MODULES)
                    || name == "axios.create()") =>
            {
                return self.note_request(site);
            }
            _ => return self.note_method_sink(Value::Unknown, site),
        };
        self.reach(kind, &[first], site)
    }

    /// The same for a method of an unknown object, going by names.
    pub fn note_method_sink(&mut self, receiver: Value<'a>, site: &Site<'a>) -> bool {
        let (name, owner, first) = (site.name, site.receiver().last_name(), site.arguments.at(0));
        let is_database = || mentions(owner, &["db", "database", "pool", "conn", "cursor", "sql"]);
        let is_client = || mentions(owner, &["client", "session", "http", "axios", "api"]);
        if self.run.is_none() {
            false
        } else if is_among(name, PATH_METHODS) && self.is_python() {
            self.reach(Sink::Path, &[receiver], site)
        } else if is_among(name, "execute executescript executemany") && self.is_python()
            || is_among(name, "query execute prepare exec all raw unsafe") && is_database()
            || name == "query" && is_client() && !self.is_python()
        {
            // An object is some client's request, and no statement.
            !matches!(first, Value::Object(_)) && self.reach(Sink::Sql, &[first], site)
        } else if name == "fetch" || is_among(name, HTTP_METHODS) && is_client() {
            self.note_request(site)
        } else {
            false
        }
    }

    fn note_program(&mut self, site: &Site<'a>) -> bool {
        let arguments = &site.arguments;
        let by_option = arguments.positional.iter().find_map(|it| self.field(*it, "shell"));
        let option = arguments.keyword("shell").or(by_option);
        let mut words = Vec::new();
        for value in arguments.positional.iter().flat_map(Value::alternatives) {
            match value {
                Value::List(list) => words.extend(&self.lists[*list]),
                Value::Object(_) => {}
                word => words.push(*word),
            }
        }
        let program = words.first().and_then(|it| it.text()?.rsplit('/').next());
        let is_shell = program.is_some_and(|it| is_among(it, "sh bash zsh"));
        let script = words.iter().position(|it| *it == Value::Text("-c")).filter(|_| is_shell);
        match (option, script.and_then(|at| words.get(at + 1))) {
            (Some(Value::Bool(true) | Value::Text(_)), _) => self.reach(Sink::Shell, &words, site),
            (_, Some(script)) => self.reach(Sink::Shell, &[*script], site),
            _ => self.reach(Sink::Argument, &words, site),
        }
    }

    fn note_request(&mut self, site: &Site<'a>) -> bool {
        let arguments = &site.arguments;
        let has_method = self.is_python() && matches!(site.name, "request" | "stream");
        let url = arguments.keyword("url").unwrap_or(arguments.at(has_method.into()));
        let url = self.field(url, "url").unwrap_or(url);
        if self.leads(url) {
            self.reach(Sink::Host, &[url], site);
        }
        self.reach(Sink::Request, &arguments.all(), site)
    }

    /// Only what input reaches is kept. Returns true, for the callers' convenience.
    fn reach(&mut self, kind: Sink, values: &[Value<'a>], site: &Site<'a>) -> bool {
        let inputs = self.inputs(values);
        if let Some(run) = &mut self.run {
            run.acts = true;
            run.sinks
                .extend(inputs.into_iter().map(|it| (kind, it, self.frame.file, site.call.offset)));
        }
        true
    }
}
