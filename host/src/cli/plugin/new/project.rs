//! The files of a new plugin, in each language.

use include_dir::{Dir, DirEntry, include_dir};
use mcp_assay_plugins::CONTRACT_VERSION;
use serde_json::{Value, json};

use super::{Language, Shape, World};

/// The contract and the crates are links there, since a packaged crate holds nothing outside its
/// folder. A name ends in `.in` where a tool would otherwise take the file for its own.
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/cli/plugin/new/templates");

pub struct Project {
    pub files: Vec<(String, String)>,
    /// What builds and tests it.
    pub commands: Vec<String>,
    name: String,
    publisher: String,
    shape: Shape,
}

impl Project {
    pub fn new(name: &str, publisher: &str, language: Language, shape: Shape) -> Self {
        let (name, publisher) = (name.to_owned(), publisher.to_owned());
        let mut project = Self { files: vec![], commands: vec![], name, publisher, shape };
        let built = match language {
            Language::Rust => project.rust(),
            Language::Python => project.python(),
            Language::Javascript => project.javascript(),
            Language::Yaml => project.rule_pack(),
        };
        if language != Language::Yaml {
            project.fill("plugin.json", &format!("{:#}\n", manifest(language, &project.shape)));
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
    fn rust(&mut self) -> String {
        self.template("Cargo.toml", "rust/Cargo.toml.in");
        match self.shape.clone() {
            Shape::Checks => {
                self.template("src/lib.rs", "rust/checks_lib.rs");
                self.template("src/reads_any_file.rs", "rust/reads_any_file.rs");
                self.commands.push("cargo test".into());
            }
            Shape::Worlds(worlds) => {
                let modules = self
                    .sources(&worlds, "src/", "rust", "rs", |it| format!("mod {};\n", it.name()));
                let roles = Vec::from_iter(worlds.iter().map(|world| capitalised(world.name())));
                let export = format!("mcp_assay_plugin::export!(Plugin: {});", roles.join(", "));
                self.add("src/lib.rs", format!("{modules}\nstruct Plugin;\n\n{export}\n"));
            }
        }
        for folder in ["sdk", "types", "kit"] {
            self.copy(folder, folder);
        }
        self.copy("sdk/wit", "wit");
        self.add(".gitignore", "/target\n");
        self.commands.push("rustup target add wasm32-wasip2".into());
        self.commands.push("cargo build --release --target wasm32-wasip2".into());
        format!("target/wasm32-wasip2/release/{}.wasm", self.name.replace('-', "_"))
    }

    fn python(&mut self) -> String {
        self.template("requirements.txt", "python/requirements.txt.in");
        match self.shape.clone() {
            Shape::Checks => {
                self.template("app.py", "python/checks_app.py");
                self.template("reads_any_file.py", "python/reads_any_file.py");
            }
            Shape::Worlds(worlds) => {
                let imports = self.sources(&worlds, "", "python", "py", |it| {
                    format!("from {} import {1} as {1}\n", it.name(), capitalised(it.export()))
                });
                self.add("app.py", imports);
            }
        }
        if self.helpers("python", "py") {
            self.copy("assay/__init__.py", "python/assay/__init__.py");
        }
        self.world();
        self.add(".gitignore", "/.venv\n/bindings\n__pycache__\n*.wasm\n");
        let built = format!("{}.wasm", self.name);
        self.commands.extend([
            "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt".into(),
            format!(".venv/bin/componentize-py -d wit -w plugin componentize app -o {built}"),
            format!("mcp-assay plugin pack {built}"),
        ]);
        built
    }

    fn javascript(&mut self) -> String {
        self.template("package.json", "javascript/package.json.in");
        self.copy("bundle.config.js", "javascript/bundle.config.js");
        match self.shape.clone() {
            Shape::Checks => {
                self.template("plugin.js", "javascript/checks_plugin.js");
                self.template("reads_any_file.js", "javascript/reads_any_file.js");
            }
            Shape::Worlds(worlds) => {
                let exports = self.sources(&worlds, "", "javascript", "js", |it| {
                    format!("export {{ {} }} from \"./{}.js\";\n", it.export(), it.name())
                });
                self.add("plugin.js", exports);
            }
        }
        self.helpers("javascript", "js");
        self.world();
        self.add(".gitignore", "/node_modules\n/types\n*.wasm\n");
        self.commands.extend(["npm install".into(), "npm run build".into()]);
        format!("{}.wasm", self.name)
    }

    fn rule_pack(&mut self) -> String {
        let path = format!("{}.yaml", self.name);
        self.template(&path, "rules.yaml");
        path
    }

    /// Adds a source file for each world, and returns the lines that bring them together.
    fn sources(
        &mut self,
        worlds: &[World],
        folder: &str,
        language: &str,
        extension: &str,
        line: fn(&World) -> String,
    ) -> String {
        for name in worlds.iter().map(|world| format!("{}.{extension}", world.name())) {
            self.template(&format!("{folder}{name}"), &format!("{language}/{name}"));
        }
        worlds.iter().map(line).collect()
    }

    /// Adds the helpers that its worlds have the bindings for. Returns whether there are any.
    fn helpers(&mut self, language: &str, extension: &str) -> bool {
        let has = |world| self.shape.worlds().contains(&world);
        let mut helpers = vec![
            ("findings", has(World::Judge) || has(World::Scanner)),
            ("judging", has(World::Judge)),
            ("probing", has(World::Generator)),
            ("scenarios", has(World::Generator)),
            ("checks", has(World::Generator) && has(World::Judge)),
        ];
        helpers.retain(|(_, is_usable)| *is_usable);
        for path in helpers.iter().map(|(name, _)| format!("assay/{name}.{extension}")) {
            self.copy(&path, &format!("{language}/{path}"));
        }
        !helpers.is_empty()
    }

    fn world(&mut self) {
        let include = |it: &World| {
            format!("    include mcp-assay:plugin/{}@{CONTRACT_VERSION};\n", it.name())
        };
        let includes: String = self.shape.worlds().iter().map(include).collect();
        self.add(
            "wit/world.wit",
            format!("package local:plugin;\n\nworld plugin {{\n{includes}}}\n"),
        );
        self.copy("wit/deps/mcp-assay", "wit");
    }

    /// Adds a file or a whole folder of the templates as it is.
    fn copy(&mut self, path: &str, source: &str) {
        let Some(folder) = TEMPLATES.get_dir(source) else {
            return self.add(path.strip_suffix(".in").unwrap_or(path), text_of(source));
        };
        for name in folder.entries().iter().map(DirEntry::path).filter_map(|it| it.file_name()) {
            self.copy(
                &format!("{path}/{}", name.display()),
                &format!("{source}/{}", name.display()),
            );
        }
    }

    fn template(&mut self, path: &str, source: &str) {
        self.fill(path, text_of(source));
    }

    /// Adds `text` with the plugin's own name and publisher.
    fn fill(&mut self, path: &str, text: &str) {
        let text = text.replace("my-plugin", &self.name);
        let text = text.replace("\"example\"", &format!("\"{}\"", self.publisher));
        self.add(path, text.replace("example/", &format!("{}/", self.publisher)));
    }

    fn add(&mut self, path: &str, text: impl Into<String>) {
        self.files.push((path.into(), text.into()));
    }
}

fn text_of(source: &str) -> &'static str {
    let text = TEMPLATES.get_file(source).and_then(|file| file.contents_utf8());
    text.unwrap_or_else(|| panic!("the template {source} is not in this build"))
}

fn manifest(language: Language, shape: &Shape) -> Value {
    let has = |world| shape.worlds().contains(&world);
    let mut checks = Vec::new();
    if *shape == Shape::Checks {
        checks.push(json!({
            "id": "example/reads-any-file",
            "title": "A tool reads files outside its folder",
            "remedy": "Resolve the path, then check that it lies inside the folder.",
            "cwe": "CWE-22",
        }));
    } else if has(World::Generator) || has(World::Judge) {
        checks.push(json!({
            "id": "example/debug-switch",
            "title": "A hidden argument turns on debug output",
            "remedy": "Refuse arguments that the input schema does not list.",
            "owasp": "MCP02:2025",
            "cwe": "CWE-489",
        }));
    }
    if has(World::Scanner) {
        checks.push(json!({
            "id": "example/unbounded-number",
            "title": "A number has no upper bound",
            "remedy": "State a maximum in the input schema, and enforce it.",
            "cwe": "CWE-1284",
        }));
    }
    let mut manifest = json!({
        "manifest_version": 1,
        "name": "my-plugin",
        "version": "0.1.0",
        "description": "",
        "formats": Vec::from_iter(has(World::Reporter).then_some("my-plugin")),
        "capabilities": [],
    });
    // The kit declares each check from its own file.
    if (language, shape) != (Language::Rust, &Shape::Checks) {
        manifest["checks"] = checks.into();
    }
    manifest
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
