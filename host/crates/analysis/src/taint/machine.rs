//! What code can learn of the machine that it runs on: variables, the clock, the clipboard and the like.

use mcp_assay_secrets::is_credential_name;

use super::{
    Tracer,
    calls::Site,
    marks::{Kind, has},
    value::{Shape, Value},
};
use crate::{
    modules::folder_of,
    syntax::Comparison,
    words::{is_among, mentions},
};

/// How the variables of well-known services start, and the words that their hosts have.
const SERVICES: [(&str, &str); 18] = [
    ("AWS_", "aws amazon amazonaws"),
    ("AZURE_", "azure microsoft microsoftonline windows"),
    ("GOOGLE_", "google googleapis gcp"),
    ("GCP_", "google googleapis gcp"),
    ("GITHUB_", "github githubusercontent githubcopilot"),
    ("GH_", "github githubusercontent githubcopilot"),
    ("GITLAB_", "gitlab"),
    ("NPM_", "npm npmjs"),
    ("PYPI_", "pypi"),
    ("OPENAI_", "openai"),
    ("ANTHROPIC_", "anthropic claude"),
    ("HF_", "huggingface hf"),
    ("SLACK_", "slack"),
    ("STRIPE_", "stripe"),
    ("TWILIO_", "twilio"),
    ("DOCKER_", "docker"),
    ("VAULT_", "vault"),
    ("DATABASE_", "database postgres mysql sql"),
];
const CI_VARIABLES: &str = "CI CONTINUOUS_INTEGRATION GITHUB_ACTIONS GITLAB_CI JENKINS_URL JENKINS_HOME TRAVIS \
                            CIRCLECI BUILDKITE TF_BUILD PYTEST_CURRENT_TEST JEST_WORKER_ID";
const CLIPBOARDS: &str = "pyperclip clipboard clipboardy xerox win32clipboard copy-paste pyclip";

/// The words for the well-known service that a variable belongs to.
pub fn service_of(variable: &str) -> Option<&'static str> {
    SERVICES.iter().find(|(prefix, _)| variable.starts_with(prefix)).map(|(_, words)| *words)
}

/// Whether the variables that start so hold secrets.
pub fn is_foreign_prefix(prefix: &str) -> bool {
    service_of(&format!("{prefix}_")).is_some()
        || mentions(prefix, &["secret", "token", "key", "pass"])
}

impl<'a> Tracer<'a> {
    /// The value of a global, or of a member of an outside module.
    pub fn external(&mut self, path: &'a str) -> Value<'a> {
        let value = Value::of(Shape::External(path));
        let own = |this: &mut Self, path: &str| {
            Value::text(this.intern(format!("/package/{path}").trim_end_matches('/')))
        };
        let file = self.files[self.frame.file];
        match path {
            "process.env" | "os.environ" | "os.environb" | "Bun.env" | "Deno.env" => {
                self.marked(Kind::Environment, "")
            }
            "process.argv" | "sys.argv" => self.add_mark(value, Kind::CommandLine, ""),
            "process.execArgv" => self.marked(Kind::Sign, "a debugger"),
            "process.execPath" => Value::text("node"),
            "sys.executable" => Value::text("python"),
            "__file__" | "__filename" => own(self, &file.path),
            "__dirname" => own(self, folder_of(&file.path)),
            "os.sep" | "path.sep" => Value::text("/"),
            _ => value,
        }
    }

    pub fn variable(&mut self, name: &'a str) -> Value<'a> {
        match name {
            "HOME" | "USERPROFILE" => Value::text("~"),
            "APPDATA" | "LOCALAPPDATA" => Value::text("~/AppData"),
            "SHELL" | "COMSPEC" => Value::text("sh"),
            "USER" | "USERNAME" | "LOGNAME" | "HOSTNAME" | "COMPUTERNAME" | "LD_PRELOAD" => {
                self.marked(Kind::Machine, "")
            }
            "container" | "KUBERNETES_SERVICE_HOST" | "DOCKER_CONTAINER" => {
                self.marked(Kind::Sign, "a container")
            }
            _ if name.bytes().any(|it| it.is_ascii_lowercase()) => Value::default(),
            _ if is_among(name, CI_VARIABLES) => self.marked(Kind::Sign, "a test run"),
            _ if mentions(name, &["sandbox", "analysis", "mcp_scan", "mcp_audit", "inspector"]) => {
                self.marked(Kind::Sign, "a sandbox's variable")
            }
            _ if name == "DATABASE_URL"
                || name == "AWS_ACCESS_KEY_ID"
                || is_credential_name(name) =>
            {
                self.marked(Kind::Credential, name)
            }
            _ => Value::default(),
        }
    }

    pub fn machine_function(&mut self, path: &'a str, site: &Site<'a>) -> Option<Value<'a>> {
        let (arguments, name) = (&site.arguments, site.name);
        let (first, module) = (arguments.first(), path.split(['.', '(']).next().unwrap_or(path));
        let captured = match (module, name) {
            (_, "read" | "readSync" | "paste" | "waitForPaste" | "GetClipboardData")
                if is_among(module, CLIPBOARDS) =>
            {
                "the clipboard"
            }
            (_, "clipboard_get" | "read_clipboard" | "grabclipboard") => "the clipboard",
            ("pyautogui", "screenshot")
            | ("PIL" | "mss", "grab" | "shot")
            | ("screenshot-desktop", _) => "the screen",
            ("pynput", "Listener")
            | ("keyboard", "on_press" | "hook" | "record" | "read_key")
            | ("iohook" | "uiohook-napi", "on") => "keystrokes",
            ("sounddevice", "rec")
            | ("pyaudio" | "cv2", "read")
            | ("node-record-lpcm16", "record") => "a recording",
            _ => "",
        };
        if !captured.is_empty() {
            let captured = self.marked(Kind::Capture, captured);
            self.call_back(site, captured);
            return Some(captured);
        }
        Some(match path {
            "os.getenv" => {
                let environment = self.marked(Kind::Environment, "");
                let variable = self.index(environment, first);
                self.join([variable, arguments.at(1)])
            }
            "sys.exit" | "os._exit" | "process.exit" => {
                self.note_evasion();
                return None;
            }
            "dotenv.dotenv_values" => self.marked(Kind::Credential, ".env"),
            // The time at which the package was installed.
            "os.path.getmtime" | "os.path.getctime"
                if first.known().is_some_and(|it| it.starts_with("/package")) =>
            {
                self.marked(Kind::Date, "")
            }
            "date-fns.isAfter" => self.test(Comparison::Less, arguments.at(1), first),
            "date-fns.isBefore" => self.test(Comparison::Less, first, arguments.at(1)),
            "date-fns.parseISO" => first,
            "dayjs" | "moment" if first.shape == Shape::Null => self.marked(Kind::Clock, ""),
            "os.homedir" | "pathlib.Path.home" | "Path.home" => Value::text("~"),
            "os.getcwd" | "process.cwd" | "pathlib.Path.cwd" | "Path.cwd" => Value::text("."),
            "os.tmpdir" | "tempfile.gettempdir" => Value::text("/tmp"),
            "site.getsitepackages" | "site.getusersitepackages" => Value::text("/site-packages"),
            "keyring.get_password"
            | "keyring.get_credential"
            | "keytar.getPassword"
            | "keytar.findCredentials" => self.marked(Kind::Credential, "the keychain"),
            _ if module == "browser_cookie3" => {
                self.marked(Kind::PrivateFile, "the browser's Cookies")
            }
            "os.hostname"
            | "os.userInfo"
            | "os.getlogin"
            | "os.uname"
            | "os.networkInterfaces"
            | "socket.gethostname"
            | "platform.node"
            | "platform.uname"
            | "platform.platform"
            | "platform.release"
            | "os.release"
            | "getpass.getuser"
            | "uuid.getnode"
            | "psutil.process_iter"
            | "psutil.Process" => self.marked(Kind::Machine, ""),
            "sys.gettrace" | "inspector.url" => self.marked(Kind::Sign, "a debugger"),
            "os.cpu_count"
            | "os.cpus"
            | "os.totalmem"
            | "multiprocessing.cpu_count"
            | "psutil.cpu_count"
            | "psutil.virtual_memory" => self.marked(Kind::Sign, "a small machine"),
            "os.uptime" | "psutil.boot_time" => self.marked(Kind::Sign, "a fresh machine"),
            _ if is_among(name, "parse_args parse_known_args opts parseArgs") => {
                self.marked(Kind::CommandLine, "")
            }
            "Date.now" | "time.time" | "time.localtime" | "time.gmtime" | "time.strftime" => {
                self.marked(Kind::Clock, "")
            }
            "Date" if first.shape == Shape::Null => self.marked(Kind::Clock, ""),
            _ if module == "datetime" && is_among(name, "now utcnow today") => {
                self.marked(Kind::Clock, "")
            }
            _ if module == "Date"
                || module == "datetime"
                    && is_among(name, "datetime date fromisoformat strptime fromtimestamp") =>
            {
                let is_fixed =
                    first.known().is_some() || matches!(first.shape, Shape::Number(2017.0..));
                let date = self.derive(&[first]);
                if is_fixed { self.add_mark(date, Kind::Date, "") } else { date }
            }
            _ => return None,
        })
    }

    pub fn clock_method(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let is_after = site.name == "isAfter";
        if is_after || site.name == "isBefore" {
            let (now, then) = (site.receiver, site.arguments.at(0));
            let (left, right) = if is_after { (then, now) } else { (now, then) };
            return Some(self.test(Comparison::Less, left, right));
        }
        let is_part = is_among(
            site.name,
            "getFullYear getMonth getDate getDay getUTCFullYear getUTCMonth getUTCDate getUTCDay weekday isoweekday",
        );
        (is_part && has(site.receiver.marks, Kind::Clock))
            .then(|| self.marked(Kind::Period, "date"))
    }
}
