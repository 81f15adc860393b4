//! Of two packages with one name, the one that the real launcher would install is audited.

use std::process::Command;

use serde_json::{Value, json};

use super::{run, user::User, with_own_cache};

#[test]
#[ignore = "needs bubblewrap, npm and python3"]
fn npx_follows_its_options_and_the_projects_registry() {
    let user = User::new();
    assert_eq!(user.version("npx --tag beta plain"), "1.0.0");
    user.audit("npx --novel beta plain").assert_refused(&["does not know", "--novel"]);
    user.project.write(".npmrc", format!("registry={}", user.url("other/")));
    assert_eq!(user.version("npx plain"), "0.5.0");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn uvx_takes_a_package_from_the_first_index_that_has_it() {
    let user = User::new();
    for (options, version) in [
        ("--index @/empty/simple --extra-index-url @/other/simple", "0.5"),
        ("--index @/other/simple --index-strategy unsafe-best-match", "1.0"),
        ("--default-index @/other/simple --exclude-newer 2020-06-01", "0.4"),
    ] {
        assert_eq!(user.version(&format!("uvx {options} plain")), version, "{options}");
    }
    user.audit("uvx --index @/other/simple plain@1.0").assert_refused(&["No matching"]);
    user.audit("uvx --index @/closed/simple plain").assert_refused(&["answered 401"]);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn uv_run_follows_the_projects_sources_and_its_lock() {
    let user = User::new();
    let other = user.url("other/simple");
    let start = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['plain']\n";
    let pinned = format!(
        "[[tool.uv.index]]\nname = 'o'\nurl = '{other}'\nexplicit = true\n[tool.uv.sources]\n\
         plain = [{{ index = 'o', marker = \"os_name == 'posix'\" }}]"
    );
    user.project.write("a/pyproject.toml", format!("{start}{pinned}"));
    user.project.write("b/pyproject.toml", start);
    let lock = format!("[[package]]\nname = 'plain'\nversion = '0.4'\nsource.registry = '{other}'");
    user.project.write("b/uv.lock", lock);
    for (options, wheel) in [
        ("--project a", "/other/plain-0.5"),
        ("--project a --no-sources", "/plain-1.0"),
        ("--project b --frozen", "/other/plain-0.4"),
    ] {
        user.project.write("requests.log", "");
        user.audit(&format!("uv run {options} plain")).report();
        let requests = user.requests();
        let wheels: Vec<_> = requests.lines().filter(|line| line.contains(".whl")).collect();
        assert!(wheels.len() == 1 && wheels[0].starts_with(wheel), "{options}: {requests}");
    }
}

#[test]
#[ignore = "needs bubblewrap, npm, openssl and python3"]
fn the_registry_of_an_entry_supplies_its_package_and_gets_no_credentials() {
    let user = User::new();
    let pem = user.project.path("packages.pem");
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=packages.example \
                   -addext subjectAltName=DNS:packages.example -keyout - -out -";
    let made = Command::new("openssl").args(request.split_whitespace()).output().unwrap();
    std::fs::write(&pem, made.stdout).unwrap();
    let entry = |kind: &str| {
        let base = "https://packages.example/named";
        let package = json!({"registryType": kind, "identifier": "plain", "registryBaseUrl": base});
        json!({"name": kind, "packages": [package]})
    };
    user.project.write("list.json", json!([entry("npm"), entry("pypi")]).to_string());

    let line = "fleet run list.json --out fleet --sandbox bubblewrap";
    let mut command = user.with_settings(with_own_cache(&user.project, line));
    command.envs(["https_proxy", "HTTPS_PROXY"].map(|name| (name, user.url(""))));
    command.envs(["npm_config_cafile", "PIP_CERT", "REQUESTS_CA_BUNDLE"].map(|name| (name, &pem)));
    command.env("npm_config_//packages.example/:_authToken", "registry-token");
    command.env("UV_INDEX", "https://user:index-password@packages.example/simple");
    let ran = run(command);

    let reports = std::fs::read_dir(user.project.path("fleet/reports")).unwrap().flatten();
    let version = |file: std::fs::DirEntry| {
        let report: Value = serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
        report["target"]["version"].to_string()
    };
    let mut versions: Vec<_> = reports.map(version).collect();
    versions.sort();
    assert_eq!(versions, ["\"0.7\"", "\"0.7.0\""], "{ran:#?}");
    let requests = user.requests();
    assert!(
        requests.lines().all(|line| line.starts_with("/named/") && line.ends_with(' ')),
        "{requests}"
    );
}
