//! One parser for each kind of lock file and manifest.

use serde_json::Value;

use super::{Dependency, NPM, PYPI};

type Listed = anyhow::Result<Vec<Dependency>>;

/// Folders whose lock files are samples, which nobody installs with the server.
const SAMPLES: [&str; 6] = ["test", "tests", "__tests__", "fixtures", "example", "examples"];

pub fn parser_for(path: &str) -> Option<fn(&str) -> Listed> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    if folders.split('/').any(|folder| SAMPLES.contains(&folder)) {
        return None;
    }
    Some(match name {
        "package.json" => package_json,
        "package-lock.json" | "npm-shrinkwrap.json" => package_lock,
        "yarn.lock" => yarn_lock,
        "pnpm-lock.yaml" => pnpm_lock,
        "bun.lock" => bun_lock,
        "pyproject.toml" => pyproject,
        "Pipfile.lock" => pipfile_lock,
        "poetry.lock" | "uv.lock" | "pdm.lock" | "pylock.toml" => |text| toml_lock(text, PYPI),
        "Cargo.lock" => |text| toml_lock(text, "crates.io"),
        "go.mod" => go_mod,
        "METADATA" if folders.ends_with(".dist-info") => requires_dist,
        "PKG-INFO" => requires_dist,
        _ if name.starts_with("requirements") && name.ends_with(".txt") => requirements,
        _ => return None,
    })
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn exact(version: &str) -> Option<&str> {
    semver::Version::parse(version).is_ok().then_some(version)
}

/// Splits `name@rest`, where the name may have a scope.
fn split_specifier(specifier: &str) -> Option<(&str, &str)> {
    let at = specifier.get(1..)?.find('@')? + 1;
    Some((&specifier[..at], &specifier[at + 1..]))
}

/// The package behind `"alias": "npm:name@range"`.
fn unalias<'a>(name: &'a str, range: &'a str) -> (&'a str, &'a str) {
    range.strip_prefix("npm:").and_then(split_specifier).unwrap_or((name, range))
}

fn package_json(text: &str) -> Listed {
    let manifest: Value = serde_json::from_str(text)?;
    let needed =
        entries(&manifest["dependencies"]).chain(entries(&manifest["optionalDependencies"]));
    Ok(needed
        .filter_map(|(name, range)| Some(unalias(name, range.as_str()?)))
        .filter(|(_, range)| !range.contains([':', '/']))
        .map(|(name, range)| Dependency::new(NPM, name, exact(range)))
        .collect())
}

fn package_lock(text: &str) -> Listed {
    let lock: Value = serde_json::from_str(text)?;
    let mut listed = Vec::new();
    let mut add = |name: &str, entry: &Value| {
        let (name, version) = unalias(name, entry["version"].as_str().unwrap_or_default());
        if exact(version).is_some() {
            let dev = entry["dev"] == true;
            listed.push(Dependency { dev, ..Dependency::new(NPM, name, Some(version)) });
        }
    };
    for (path, entry) in entries(&lock["packages"]) {
        if let Some((_, name)) = path.rsplit_once("node_modules/") {
            add(entry["name"].as_str().unwrap_or(name), entry);
        }
    }
    // Version 1 has only this nested form.
    let mut pending = vec![&lock];
    while let Some(parent) = pending.pop().filter(|_| lock.get("packages").is_none()) {
        for (name, entry) in entries(&parent["dependencies"]) {
            add(name, entry);
            pending.push(entry);
        }
    }
    Ok(listed)
}

/// Both the classic format and the later YAML one.
fn yarn_lock(text: &str) -> Listed {
    let mut listed = Vec::new();
    let mut heading = None;
    for (line, number) in text.lines().zip(1..) {
        if !line.starts_with([' ', '#']) {
            let first = line.split(',').next().unwrap_or(line).trim_matches(['"', ':']);
            heading = split_specifier(first)
                .filter(|(_, range)| !range.starts_with("workspace:"))
                .map(|(name, range)| (unalias(name, range).0, number));
        } else if let (Some((name, line)), Some(rest)) = (heading, line.strip_prefix("  version"))
            && let Some(version) = exact(rest.trim_matches([' ', ':', '"']))
        {
            listed
                .push(Dependency { line: Some(line), ..Dependency::new(NPM, name, Some(version)) });
        }
    }
    Ok(listed)
}

/// The keys under `packages`: `/name/1.0.0` (version 5), `/name@1.0.0` (6) or `name@1.0.0` (9).
fn pnpm_lock(text: &str) -> Listed {
    let section = (text.lines().zip(1..))
        .skip_while(|(line, _)| line.trim_end() != "packages:")
        .skip(1)
        .take_while(|(line, _)| line.is_empty() || line.starts_with([' ', '#']));
    let entry = |(line, number): (&str, u32)| {
        let key = line.strip_prefix("  ").filter(|key| !key.starts_with(' '))?;
        let key = key.split([':', '(']).next()?.trim_matches(['\'', '"']).trim_start_matches('/');
        let scope = if key.starts_with('@') { key.find('/')? + 1 } else { 0 };
        let end = scope + key[scope..].find(['@', '/'])?;
        let version = exact(key[end + 1..].split('_').next()?)?;
        Some(Dependency { line: Some(number), ..Dependency::new(NPM, &key[..end], Some(version)) })
    };
    Ok(section.filter_map(entry).collect())
}

/// Each package is one line: `"key": ["name@1.0.0", ...],`.
fn bun_lock(text: &str) -> Listed {
    let entry = |(line, number): (&str, u32)| {
        let (name, version) = split_specifier(line.split_once("\": [\"")?.1.split('"').next()?)?;
        Some(Dependency { line: Some(number), ..Dependency::new(NPM, name, Some(exact(version)?)) })
    };
    Ok(text.lines().zip(1..).filter_map(entry).collect())
}

fn toml_lock(text: &str, ecosystem: &str) -> Listed {
    let lock: toml::Table = toml::from_str(text)?;
    let packages = lock.get("package").or(lock.get("packages")).and_then(toml::Value::as_array);
    let entry = |package: &toml::Value| {
        let is_local = match package.get("source") {
            Some(source) => {
                ["editable", "virtual", "directory"].iter().any(|key| source.get(key).is_some())
            }
            None => ecosystem != PYPI,
        };
        let (name, version) = (package.get("name")?.as_str()?, package.get("version")?.as_str()?);
        (!is_local).then(|| Dependency::new(ecosystem, name, Some(version)))
    };
    Ok(packages.into_iter().flatten().filter_map(entry).collect())
}

fn pipfile_lock(text: &str) -> Listed {
    let lock: Value = serde_json::from_str(text)?;
    let section = |key: &'static str| {
        entries(&lock[key]).filter_map(move |(name, entry)| {
            let version = entry["version"].as_str()?.strip_prefix("==");
            Some(Dependency { dev: key == "develop", ..Dependency::new(PYPI, name, version) })
        })
    };
    Ok(section("default").chain(section("develop")).collect())
}

/// A PEP 508 requirement, such as `name[extra]==1.0 ; marker`.
fn requirement(line: &str) -> Option<Dependency> {
    let line = line.trim().split([';', '#', '\\']).next()?;
    let end = line.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let (name, rest) = line.split_at(end.unwrap_or(line.len()));
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) || rest.contains(['/', '@']) {
        return None;
    }
    let version = rest
        .split_once("==")
        .and_then(|(_, version)| {
            version.trim_start_matches(['=', ' ']).split([' ', ',', ')']).next()
        })
        .filter(|version| !version.is_empty() && !version.contains('*'));
    Some(Dependency::new(PYPI, name, version))
}

fn requirements(text: &str) -> Listed {
    let entry = |(line, number)| Some(Dependency { line: Some(number), ..requirement(line)? });
    Ok(text.lines().zip(1..).filter_map(entry).collect())
}

fn requires_dist(text: &str) -> Listed {
    let needed =
        text.lines().take_while(|line| !line.is_empty()).filter(|line| !line.contains("extra =="));
    Ok(needed.filter_map(|line| requirement(line.strip_prefix("Requires-Dist:")?)).collect())
}

fn pyproject(text: &str) -> Listed {
    let file: toml::Table = toml::from_str(text)?;
    let needed = file.get("project").and_then(|project| project.get("dependencies")?.as_array());
    Ok(needed.into_iter().flatten().filter_map(|line| requirement(line.as_str()?)).collect())
}

fn go_mod(text: &str) -> Listed {
    let mut listed = Vec::new();
    let mut block = "";
    for (line, number) in text.lines().zip(1..) {
        let words: Vec<&str> = line.split("//").next().unwrap_or(line).split_whitespace().collect();
        match (block, &words[..]) {
            (_, [directive, "("]) => block = directive,
            (_, [")"]) => block = "",
            ("require", [name, version]) | ("", ["require", name, version]) => {
                let module = Dependency::new("Go", name, version.strip_prefix('v'));
                listed.push(Dependency { line: Some(number), ..module });
            }
            _ => {}
        }
    }
    Ok(listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_lists(path: &str, text: &str, expected: &str) {
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let listed = parser_for(path).unwrap()(&text).unwrap();
            let show = |d: &Dependency| {
                let dev = if d.dev { "(dev)" } else { "" };
                format!("{}={}{dev}", d.name, d.version.as_deref().unwrap_or("?"))
            };
            assert_eq!(listed.iter().map(show).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn npm_files() {
        let manifest =
            r#"{"dependencies": {"a": "1.0.0", "b": "^2", "c": "file:../c", "d": "npm:e@3.0.0"}}"#;
        assert_lists("package.json", manifest, "a=1.0.0 b=? e=3.0.0");
        let modern = r#"{"packages": {"": {"version": "9.0.0"},
            "node_modules/a/node_modules/@s/b": {"version": "1.0.0", "dev": true},
            "node_modules/alias": {"name": "c", "version": "2.0.0"}, "node_modules/l": {"link": true}}}"#;
        assert_lists("package-lock.json", modern, "@s/b=1.0.0(dev) c=2.0.0");
        let first = r#"{"dependencies": {"a": {"version": "1.0.0", "dependencies": {"b": {"version": "2.0.0"}}}}}"#;
        assert_lists("npm-shrinkwrap.json", first, "a=1.0.0 b=2.0.0");
    }

    #[test]
    fn other_javascript_installers() {
        let classic = "# yarn lockfile v1\n\n\"@s/a@^1\", \"@s/a@^1.1\":\n  version \"1.2.0\"\n\nb@^2:\n  version \"2.0.0\"\n";
        assert_lists("yarn.lock", classic, "@s/a=1.2.0 b=2.0.0");
        let berry = "__metadata:\n  version: 8\n\n\"a@npm:^1\":\n  version: 1.2.0\n\n\"me@workspace:.\":\n  version: 0.0.0-use.local\n";
        assert_lists("yarn.lock", berry, "a=1.2.0");
        let pnpm = "packages:\n\n  /a/1.0.0_b@2.0.0:\n    dev: false\n  /@s/c@3.0.0(b@2.0.0):\n  '@s/d@4.0.0':\nsnapshots:\n  e@5.0.0: {}\n";
        assert_lists("pnpm-lock.yaml", pnpm, "a=1.0.0 @s/c=3.0.0 @s/d=4.0.0");
        assert_lists("bun.lock", "{\n  \"@s/a\": [\"@s/a@1.0.0\", \"\", {}],\n}", "@s/a=1.0.0");
    }

    #[test]
    fn python_files() {
        let pinned = "# note\n-r other.txt\nA_b[x] == 1.0 ; python_version == '3'\nc>=2\nd==3.* \\\n  --hash=sha256:00\ngit+https://git.example/e\n";
        assert_lists("requirements-dev.txt", pinned, "a-b=1.0 c=? d=?");
        let uv = "[[package]]\nname = 'a'\nversion = '1'\n[[package]]\nname = 'me'\nversion = '2'\nsource = { editable = '.' }\n";
        assert_lists("uv.lock", uv, "a=1");
        let pipfile =
            r#"{"default": {"a": {"version": "==1"}}, "develop": {"b": {"version": "==2"}}}"#;
        assert_lists("Pipfile.lock", pipfile, "a=1 b=2(dev)");
        assert_lists("pyproject.toml", "[project]\ndependencies = ['a==1', 'b']\n", "a=1 b=?");
        assert_lists("PKG-INFO", "Requires-Dist: a (==1)\nRequires-Dist: b; extra == 'x'\n", "a=1");
    }

    #[test]
    fn compiled_languages() {
        let cargo = "[[package]]\nname = 'me'\nversion = '1.0.0'\n[[package]]\nname = 'a'\nversion = '2.0.0'\nsource = 'registry+x'\n";
        assert_lists("Cargo.lock", cargo, "a=2.0.0");
        let go = "require a.example/x v1.0.0\nrequire (\n\tb.example/y v2.0.0 // indirect\n)\nexclude (\n\tc.example/z v3.0.0\n)\n";
        assert_lists("go.mod", go, "a.example/x=1.0.0 b.example/y=2.0.0");
    }

    #[test]
    fn sample_projects_are_left_out() {
        assert!(parser_for("examples/app/package-lock.json").is_none());
    }
}
