use serde_json::json;

use super::*;

fn words(package: Value) -> Result<String, String> {
    match start(&json!({"packages": [package]})) {
        Start::Command { words, .. } => Ok(words.join(" ")),
        other => Err(format!("{other:?}")),
    }
}

#[test]
fn a_package_becomes_a_pinned_command_with_decoys_for_its_secrets() {
    let package = json!({
        "registryType": "npm", "identifier": "@scope/notes", "version": "1.2.3",
        "runtimeArguments": [{"type": "named", "name": "--registry", "value": "https://other.example"}],
        "packageArguments": [
            {"type": "positional", "valueHint": "target_dir", "isRequired": true},
            {"type": "named", "name": "--mode", "choices": ["fast"], "isRequired": true},
            {"type": "named", "name": "--optional", "description": "Says more."},
        ],
        "environmentVariables": [
            {"name": "API_KEY", "isRequired": true, "isSecret": true},
            {"name": "API_URL", "isRequired": true},
            {"name": "LEVEL", "value": "{level}", "variables": {"level": {"default": "info"}}},
            {"name": "UNUSED"},
        ],
    });
    let expected = Start::Command {
        words: "npx -y @scope/notes@1.2.3 ./data --mode fast".split(' ').map(Into::into).collect(),
        secrets: vec!["API_KEY".into()],
        plain: vec![
            ("API_URL".into(), "https://backend.example".into()),
            ("LEVEL".into(), "info".into()),
        ],
        is_exact: true,
    };
    assert_eq!(start(&json!({"packages": [{"registryType": "nuget"}, package]})), expected);
}

#[test]
fn a_flag_that_has_no_value_stands_alone() {
    for (mut argument, expected) in [
        (json!({"name": "--stdio"}), " --stdio"),
        (
            json!({"name": "--read-only", "description": "No writes.", "isRequired": true}),
            " --read-only",
        ),
        (json!({"name": "--api-key", "isRequired": true}), " --api-key example"),
        (json!({"name": "--team", "format": "string", "isRequired": true}), " --team example"),
        (json!({"name": "--port"}), ""),
    ] {
        argument["type"] = "named".into();
        let package =
            json!({"registryType": "pypi", "identifier": "notes", "packageArguments": [argument]});
        assert_eq!(words(package), Ok(format!("uvx notes{expected}")));
    }
}

#[test]
fn an_entry_cannot_name_a_path_of_this_machine() {
    for (value, expected) in [
        ("/etc", "./data"),
        ("~", "./data"),
        ("..", "./data"),
        ("file:///etc/hosts", "./data"),
        ("sqlite:////etc/hosts", "./data"),
        ("https://a.example/?x=/etc", "./data"),
        ("sqlite://h/x:////etc/hosts", "./data"),
        ("--root=/etc", "--root=./data"),
        ("https://a.example/api", "https://a.example/api"),
    ] {
        let package = json!({"registryType": "pypi", "identifier": "notes", "packageArguments": [{"value": value}]});
        assert_eq!(words(package), Ok(format!("uvx notes {expected}")));
    }
}

#[test]
fn an_identifier_is_a_name_and_nothing_else() {
    for name in
        ["--call=x", "../local", "/local", "user/repo", "https://a.example/x", "a b", "x.tgz", ""]
    {
        assert!(words(json!({"registryType": "npm", "identifier": name})).is_err(), "{name}");
    }
    assert!(
        words(json!({"registryType": "npm", "identifier": "a", "version": "file:/local"})).is_err()
    );
    assert!(words(json!({"registryType": "oci", "identifier": "--privileged"})).is_err());
    let image = json!({"registryType": "oci", "identifier": "r.example/a", "version": "1"});
    assert_eq!(words(image).unwrap(), "docker run -i --rm r.example/a:1");
}

#[test]
fn a_package_comes_from_the_registry_that_its_entry_names() {
    let from = |kind, name, base| {
        words(json!({"registryType": kind, "identifier": name, "registryBaseUrl": base}))
    };
    for (kind, name, base, expected) in [
        (
            "npm",
            "@s/a",
            "https://r.example/npm",
            "npx -y --registry=https://r.example/npm/ --@s:registry=https://r.example/npm/ @s/a",
        ),
        ("pypi", "a", "https://r.example", "uvx --default-index=https://r.example/simple a"),
        (
            "pypi",
            "a",
            "https://r.example/simple/",
            "uvx --default-index=https://r.example/simple a",
        ),
        ("oci", "o/a", "https://r.example", "docker run -i --rm r.example/o/a"),
        ("oci", "r.example/o/a", "https://r.example", "docker run -i --rm r.example/o/a"),
    ] {
        assert_eq!(from(kind, name, base).unwrap(), expected);
    }
    for base in [
        "http://r.example",
        "https://localhost",
        "https://r.example/${A}",
        "https://u@r.example",
        "--x",
    ] {
        assert!(from("npm", "a", base).unwrap_err().contains("registryBaseUrl"), "{base}");
    }
    let variables = json!([{"name": "UV_INDEX", "value": "https://r.example"}]);
    let package =
        json!({"registryType": "pypi", "identifier": "a", "environmentVariables": variables});
    assert!(words(package).unwrap_err().contains("UV_INDEX"));
}

#[test]
fn a_remote_is_a_public_https_name() {
    assert!(is_hosted("https://a.example/mcp"));
    for address in [
        "http://a.example",
        "https://localhost",
        "https://a.localhost.",
        "https://[::1]",
        "https://{x}.example",
    ] {
        assert!(!is_hosted(address), "{address}");
    }
}

#[test]
fn only_the_latest_live_version_is_kept() {
    let entry = |name, version, official| json!({"server": {"name": name, "version": version}, "_meta": {OFFICIAL: official}});
    let mut latest = Latest::default();
    assert!(latest.add_all(&json!({"servers": [
        entry("a", "1.0.0", json!({"isLatest": true})),
        entry("a", "2.0.0-beta", json!({"isLatest": false})),
        entry("b", "1.10.0", json!({})),
        entry("b", "1.9.0", json!({})),
        entry("c", "1.0.0", json!({"status": "deleted"})),
    ]})));
    assert!(!latest.add_all(&json!({"servers": {"name": {"command": "a"}}})));
    let kept: Vec<_> = latest
        .into_targets()
        .into_iter()
        .map(|it| format!("{} {}", it.name, it.version.unwrap()))
        .collect();
    assert_eq!(kept, ["a 1.0.0", "b 1.10.0"]);
}
