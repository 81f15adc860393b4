use super::*;
use crate::tree::Content;

/// Parses the first of `files`, with the others around it.
fn parse(files: &[(&str, &str)], line_ending: &str) -> Listed {
    let mut tree = Tree::default();
    for (path, text) in files {
        tree.add(path.to_string(), Content::Memory(text.replace('\n', line_ending).into()));
    }
    let path = files[0].0;
    parser_for(path).unwrap()(&File { path, text: &tree.text(path).unwrap(), tree: &tree })
}

#[track_caller]
fn assert_lists(files: &[(&str, &str)], expected: &str) {
    let show = |found: &Dependency| {
        let unpinned = if found.outside_registry { "outside" } else { "?" };
        let dev = if found.dev { "(dev)" } else { "" };
        format!("{}={}{dev}", found.name, found.version.as_deref().unwrap_or(unpinned))
    };
    for line_ending in ["\n", "\r\n"] {
        let mut listed = Vec::from_iter(parse(files, line_ending).unwrap().iter().map(show));
        listed.sort();
        assert_eq!(listed.join(" "), expected);
    }
}

/// The project of the JavaScript lock files: `app` needs `both` 2, and `tool` needs `both` 1.
const MANIFEST: (&str, &str) = (
    "package.json",
    r#"{"dependencies": {"alias": "npm:@s/app@^1"}, "devDependencies": {"tool": "^3"}}"#,
);
const LOCKED: &str = "@s/app=1.0.0 both=1.0.0(dev) both=2.0.0 tool=3.0.0(dev)";

#[test]
fn npm_files() {
    let manifest = r#"{"dependencies": {"a": "1.0.0", "b": "^2", "c": "file:../c",
        "d": "npm:e@3.0.0", "f": "git+https://git.example/f", "g": "catalog:"}}"#;
    assert_lists(&[("package.json", manifest)], "a=1.0.0 b=? e=3.0.0 f=outside g=?");
    let modern = r#"{"packages": {"": {"version": "9.0.0"},
        "node_modules/a/node_modules/@s/b": {"version": "1.0.0", "dev": true},
        "node_modules/alias": {"name": "c", "version": "2.0.0"}, "node_modules/l": {"link": true}}}"#;
    assert_lists(&[("package-lock.json", modern)], "@s/b=1.0.0(dev) c=2.0.0");
    let first = r#"{"dependencies": {"a": {"version": "1.0.0", "dependencies": {"b": {"version": "2.0.0"}}}}}"#;
    assert_lists(&[("npm-shrinkwrap.json", first)], "a=1.0.0 b=2.0.0");
}

#[test]
fn pnpm_has_every_document_read() {
    let lock = "---
importers:
  .:
    packageManagerDependencies: {pnpm: {version: 12.0.0}}
packages: {pnpm@12.0.0: {}}
snapshots: {pnpm@12.0.0: {}}
---
importers:
  .:
    dependencies: {alias: {version: '@s/app@1.0.0(both@2.0.0)'}}
    devDependencies: {tool: {version: 3.0.0}}
packages:
    '@s/app@1.0.0': {}
    both@1.0.0: {}
    both@2.0.0:
        hasBin: true
    tool@3.0.0: {}
snapshots:
    '@s/app@1.0.0(both@2.0.0)': {dependencies: {both: 2.0.0}}
    tool@3.0.0: {dependencies: {both: 1.0.0, '@s/app': 1.0.0(both@2.0.0)}}
";
    let expected = LOCKED.replace("tool", "pnpm=12.0.0(dev) tool");
    assert_lists(&[("pnpm-lock.yaml", lock)], &expected);
    assert_eq!(parse(&[("pnpm-lock.yaml", lock)], "\n").unwrap()[3].line, Some(15));

    let older = "packages:\n  /a_b/1.0.0_b@2.0.0:\n    dev: false\n  /@s/c@3.0.0(b@2.0.0):\n    dev: true\n  git.example/d/0a:\n    name: d\n    version: 4.0.0\n";
    assert_lists(&[("pnpm-lock.yaml", older)], "@s/c=3.0.0(dev) a_b=1.0.0 d=4.0.0");
}

#[test]
fn yarn_of_both_formats() {
    let classic = r#"# ours
"alias@npm:@s/app@^1":
  version "1.0.0"
  dependencies:
    both "^2"
both@^1:
  version "1.0.0"

"both@>= 2", both@^2:

  version "2.0.0"

tool@^3:
  version "3.0.0"
  optionalDependencies:
    both "^1"

"#;
    assert_lists(&[("yarn.lock", classic), MANIFEST], LOCKED);
    assert_lists(&[("yarn.lock", classic)], &LOCKED.replace("(dev)", ""));
    assert_lists(&[("yarn.lock", "# yarn lockfile v1\n\n\n")], "");
    let berry = r#"__metadata:
  version: 8
"alias@npm:@s/app@^1": {version: 1.0.0, resolution: "@s/app@npm:1.0.0", dependencies: {both: 2}}
"both@npm:^1": {version: 1.0.0, resolution: "both@npm:1.0.0"}
"both@npm:2, both@npm:^2": {version: 2.0.0, resolution: "both@npm:2.0.0"}
"me@workspace:.": {version: 0.0.0-use.local, resolution: "me@workspace:.", dependencies: {tool: ^3}}
"tool@npm:^3": {version: 3.0.0, resolution: "tool@npm:3.0.0", dependencies: {both: "npm:^1"}}
"#;
    assert_lists(&[("yarn.lock", berry), MANIFEST], LOCKED);
}

#[test]
fn bun_in_any_layout() {
    let lock = r#"{"workspaces": {"": {"dependencies": {"alias": ""}, "devDependencies": {"tool": ""}}},
        "packages": {"alias":["@s/app@1.0.0", "", {"dependencies": {"both": "^2"}}],
        "both": ["both@1.0.0", "", {}], "alias/both": [
            "both@2.0.0", "", {}], "tool": ["tool@3.0.0", "", {"dependencies": {"both": "^1"}}],},}"#;
    assert_lists(&[("bun.lock", lock)], LOCKED);
}

#[test]
fn python_requirements() {
    let list = "# note\n-r lists/more.txt\nA_b[x] == 1.0 ; python_version == '3'\nc>=2\nd \\\n==3 \\\n  --hash=sha256:00\n-e git+https://git.example/e\n-e .\nf @ https://files.example/f.whl\n--index-url https://index.example\n";
    let more = ("lists/more.txt", "-r ../requirements.txt\ng==4\n");
    assert_lists(&[("requirements.txt", list), more], "a-b=1.0 c=? d=3 e=outside f=outside g=4");
    assert_lists(&[("requirements-dev.txt", "a==1\n")], "a=1(dev)");
    let project = "[project]\ndependencies = ['a==1', 'b']\n[tool.poetry.dependencies]\npython = '3'\nc = '^1'\n";
    assert_lists(&[("pyproject.toml", project)], "a=1 b=? c=?");
    let metadata = "Requires-Dist: a (==1)\nRequires-Dist: b; (os_name == 'a' or os_name == 'b') and extra == 'x'\nrequires-dist: c; extra == 'x' or os_name == 'posix'\n";
    assert_lists(&[("PKG-INFO", metadata)], "a=1 c=?");
}

#[test]
fn python_lock_files_mark_what_is_for_development() {
    let lock = |table: &str, more: [&str; 3]| {
        let entry = |(name, more)| format!("[[{table}]]\nname = '{name}'\nversion = '1'\n{more}\n");
        String::from_iter(["app", "both", "tool"].into_iter().zip(more).map(entry))
    };
    let needs = "dependencies = [{name = 'both'}]";
    let uv = lock("package", [needs, "", needs])
        + "[[package]]\nname = 'me'\nsource = {editable = '.'}\ndependencies = [{name = 'app'}]\n\
           dev-dependencies = {checks = [{name = 'tool'}]}\n";
    let groups = |main: &str| {
        let both = format!("groups = ['{main}', 'checks']");
        lock("package", [&format!("groups = ['{main}']"), &both, "groups = ['checks']"])
    };
    let needs = "dependencies = {Both = '*'}";
    let markers = [
        "",
        r#"marker = "'default' in dependency_groups or 'checks' in dependency_groups""#,
        r#"marker = "'checks' in dependency_groups""#,
    ];
    let pipfile = r#"{"_meta": {"hash": {}}, "develop": {"tool": {"version": "==1"}},
        "default": {"app": {"version": "==1"}, "both": {"version": "==1"}}}"#;
    let project = "dependency-groups.checks = ['tool']\n[tool.poetry]\ndependencies.app = '*'\n\
                   group.checks.dependencies.tool = '*'\n";
    for (path, text) in [
        ("uv.lock", uv),
        ("poetry.lock", groups("main")),
        ("poetry.lock", lock("package", ["category = 'main'", "", "category = 'dev'"])),
        ("poetry.lock", lock("package", [needs, "", needs])),
        ("pdm.lock", groups("default")),
        ("pylock.toml", format!("default-groups = ['default']\n{}", lock("packages", markers))),
        ("Pipfile.lock", pipfile.into()),
    ] {
        assert_lists(&[(path, &text), ("pyproject.toml", project)], "app=1 both=1 tool=1(dev)");
    }
}

#[test]
fn compiled_languages() {
    let cargo = "package = [
        {name = 'me', version = '1.0.0', dependencies = ['a', 'tool']},
        {name = 'a', version = '2.0.0', source = 'x'},
        {name = 'b', version = '1.0.0', source = 'x'},
        {name = 'tool', version = '3.0.0', source = 'x', dependencies = ['a', 'b 1.0.0']},
    ]";
    let manifest =
        ("me/Cargo.toml", "dependencies.a = '2'\n[dev-dependencies]\na = '2'\ntool = '3'");
    assert_lists(&[("Cargo.lock", cargo), manifest], "a=2.0.0 b=1.0.0(dev) tool=3.0.0(dev)");
    let go = "require a.example/x v1.0.0\nrequire (\n\tb.example/y v2.0.0 // indirect\n\n\tl.example/l v0.0.0\n)\nexclude (\n\tc.example/z v3.0.0\n)\nreplace b.example/y => d.example/y v2.1.0\nreplace l.example/l v0.0.0 => ./l\n";
    assert_lists(&[("go.mod", go)], "a.example/x=1.0.0 d.example/y=2.1.0");
}

#[test]
fn a_broken_file_is_an_error_and_no_empty_list() {
    for file in [
        ("pnpm-lock.yaml", "packages: [\n"),
        ("pnpm-lock.yaml", "not a lock file\n"),
        ("yarn.lock", "<<<<<<< ours\na@^1:\n  version \"1.0.0\"\n"),
        ("bun.lock", "{\"packages\": {"),
        ("requirements.txt", "-r missing.txt\n"),
        ("go.mod", "require a.example/x\n"),
    ] {
        assert!(parse(&[file], "\n").is_err(), "{file:?}");
    }
}

#[test]
fn sample_projects_are_left_out() {
    assert!(parser_for("examples/app/package-lock.json").is_none());
}
