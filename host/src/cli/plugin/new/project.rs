//! The files of a new plugin, in each language.

use serde_json::{Value, json};

use mcp_assay_plugins::CONTRACT_VERSION;

use super::{Language, World};

/// Pairs of a file's name and its text, from a folder relative to this file.
macro_rules! embed {
    ($folder:literal: $($name:literal)+) => { [$(($name, include_str!(concat!($folder, $name)))),+] };
}

type Files<const N: usize> = [(&'static str, &'static str); N];

// These two are reached through links, since a packaged crate holds nothing outside its folder.
const WIT: Files<4> =
    embed!("templates/wit/": "audit.wit" "capabilities.wit" "types.wit" "worlds.wit");
const SDK: Files<6> = embed!("templates/sdk/":
    "src/audit.rs" "src/bindings.rs" "src/claims.rs" "src/exchanges.rs" "src/lib.rs" "src/roles.rs");
// Each is in the order of `World`.
const RUST: Files<4> =
    embed!("templates/rust/": "generator.rs" "judge.rs" "scanner.rs" "reporter.rs");
const PYTHON: Files<4> =
    embed!("templates/python/": "generator.py" "judge.py" "scanner.py" "reporter.py");
const JAVASCRIPT: Files<4> =
    embed!("templates/javascript/": "generator.js" "judge.js" "scanner.js" "reporter.js");

pub struct Project {
    pub files: Vec<(String, String)>,
    /// What builds and tests it.
    pub commands: Vec<String>,
    name: String,
    publisher: String,
}

impl Project {
    pub fn new(name: &str, publisher: &str, language: Language, worlds: &[World]) -> Self {
        let (name, publisher) = (name.to_owned(), publisher.to_owned());
        let mut project = Self { files: vec![], commands: vec![], name, publisher };
        let built = match language {
            Language::Rust => project.rust(worlds),
            Language::Python => project.python(worlds),
            Language::Javascript => project.javascript(worlds),
            Language::Yaml => project.rule_pack(),
        };
        if language != Language::Yaml {
            project.template("plugin.json", &format!("{:#}\n", manifest(worlds)));
        }
        project.commands.push(format!("mcp-assay plugin test {built}"));
        let readme = format!(
            "# {}\n\nA plugin for mcp-assay. To try it:\n\n```sh\n{}\n```\n\n\
             To use it in every audit: `mcp-assay plugin add {built}`.\n",
            project.name,
            project.commands.join("\n")
        );
        project.add("README.md", readme);
        project
    }

    /// This and the next three return the path of the finished plugin.
    fn rust(&mut self, worlds: &[World]) -> String {
        self.template("Cargo.toml", include_str!("templates/rust/Cargo.toml.in"));
        self.sources("src/", &RUST, worlds);
        let modules: String = worlds.iter().map(|it| format!("mod {};\n", it.name())).collect();
        let roles: Vec<_> = worlds.iter().map(|world| capitalised(world.name())).collect();
        let export = format!("mcp_assay_plugin::export!(Plugin: {});", roles.join(", "));
        self.add("src/lib.rs", format!("{modules}\nstruct Plugin;\n\n{export}\n"));
        self.add("sdk/Cargo.toml", include_str!("templates/sdk/Cargo.toml.in"));
        SDK.iter().for_each(|(name, text)| self.add(&format!("sdk/{name}"), *text));
        WIT.iter().for_each(|(name, text)| self.add(&format!("sdk/wit/{name}"), *text));
        self.add(".gitignore", "/target\n");
        self.commands.push("rustup target add wasm32-wasip2".into());
        self.commands.push("cargo build --release --target wasm32-wasip2".into());
        format!("target/wasm32-wasip2/release/{}.wasm", self.name.replace('-', "_"))
    }

    fn python(&mut self, worlds: &[World]) -> String {
        self.template("requirements.txt", include_str!("templates/python/requirements.txt.in"));
        self.sources("", &PYTHON, worlds);
        self.world(worlds);
        let class = |world: &World| capitalised(world.export());
        let import = |it| format!("from {} import {} as {1}\n", World::name(it), class(it));
        self.add("app.py", worlds.iter().map(import).collect::<String>());
        self.add(".gitignore", "/.venv\n/bindings\n__pycache__\n*.wasm\n");
        let built = format!("{}.wasm", self.name);
        self.commands.extend([
            "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt".into(),
            format!(".venv/bin/componentize-py -d wit -w plugin componentize app -o {built}"),
            format!("mcp-assay plugin pack {built}"),
        ]);
        built
    }

    fn javascript(&mut self, worlds: &[World]) -> String {
        self.template("package.json", include_str!("templates/javascript/package.json.in"));
        self.add("bundle.config.js", include_str!("templates/javascript/bundle.config.js"));
        self.sources("", &JAVASCRIPT, worlds);
        self.world(worlds);
        let export =
            |it: &World| format!("export {{ {} }} from \"./{}.js\";\n", it.export(), it.name());
        self.add("plugin.js", worlds.iter().map(export).collect::<String>());
        self.add(".gitignore", "/node_modules\n/types\n*.wasm\n");
        self.commands.extend(["npm install".into(), "npm run build".into()]);
        format!("{}.wasm", self.name)
    }

    fn rule_pack(&mut self) -> String {
        let path = format!("{}.yaml", self.name);
        self.template(&path, include_str!("templates/rules.yaml"));
        path
    }

    fn sources(&mut self, folder: &str, sources: &Files<4>, worlds: &[World]) {
        for (name, text) in worlds.iter().map(|world| sources[*world as usize]) {
            self.template(&format!("{folder}{name}"), text);
        }
    }

    fn world(&mut self, worlds: &[World]) {
        let include = |it: &World| {
            format!("    include mcp-assay:plugin/{}@{CONTRACT_VERSION};\n", it.name())
        };
        let includes: String = worlds.iter().map(include).collect();
        self.add(
            "wit/world.wit",
            format!("package local:plugin;\n\nworld plugin {{\n{includes}}}\n"),
        );
        WIT.iter().for_each(|(name, text)| self.add(&format!("wit/deps/mcp-assay/{name}"), *text));
    }

    fn template(&mut self, path: &str, text: &str) {
        let text = text.replace("my-plugin", &self.name);
        self.add(path, text.replace("example/", &format!("{}/", self.publisher)));
    }

    fn add(&mut self, path: &str, text: impl Into<String>) {
        self.files.push((path.into(), text.into()));
    }
}

fn manifest(worlds: &[World]) -> Value {
    let mut checks = Vec::new();
    if worlds.contains(&World::Generator) || worlds.contains(&World::Judge) {
        checks.push(json!({
            "id": "example/debug-switch",
            "title": "A hidden argument turns on debug output",
            "remedy": "Refuse arguments that the input schema does not list.",
            "owasp": "MCP02:2025",
            "cwe": "CWE-489",
        }));
    }
    if worlds.contains(&World::Scanner) {
        checks.push(json!({
            "id": "example/unbounded-number",
            "title": "A number has no upper bound",
            "remedy": "State a maximum in the input schema, and enforce it.",
            "cwe": "CWE-1284",
        }));
    }
    json!({
        "manifest_version": 1,
        "name": "my-plugin",
        "version": "0.1.0",
        "description": "",
        "checks": checks,
        "formats": Vec::from_iter(worlds.contains(&World::Reporter).then_some("my-plugin")),
        "capabilities": [],
    })
}

impl World {
    fn name(&self) -> &'static str {
        ["generator", "judge", "scanner", "reporter"][*self as usize]
    }

    /// The interface that it exports.
    fn export(&self) -> &'static str {
        ["generate", "assess", "scan", "render"][*self as usize]
    }
}

fn capitalised(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}
