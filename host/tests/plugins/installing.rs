//! `plugin inspect`, `add`, `list`, `remove`, `disable` and `enable`.

use mcp_assay_plugins::with_manifest;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{assert_has, audit, component, findings, gaps, project_with, run, succeed, web::Web};
use crate::support::{Project, Run};

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The plugin's entry in the list; null if it has none.
fn listed(project: &Project, name: &str) -> Value {
    let list: Vec<Value> = serde_json::from_str(&succeed(project, "plugin list --json")).unwrap();
    list.into_iter().find(|entry| entry["name"] == name).unwrap_or_default()
}

#[test]
fn inspect_shows_the_digest_worlds_checks_and_capabilities() {
    let project = project_with("errands");
    let shown = succeed(&project, "plugin inspect errands.wasm");
    let sha256 = digest(&component("errands"));
    assert_has(&shown, &[&sha256, "scanner", "errands/outcome", "storage=16384", "could leak"]);
    let json = run(&project, "plugin inspect --json errands.wasm").report();
    assert_eq!(json["capabilities"], json!(["log", "package", "http", "storage=16384"]));
    assert_has(&succeed(&project, "plugin inspect json"), &["reporter", "nothing"]);
    run(&project, "plugin inspect nobody").assert_refused(&["plugin list"]);
}

#[test]
fn a_manifest_cannot_control_the_terminal() {
    let manifest = json!({
        "manifest_version": 1, "name": "a", "version": "1", "description": "\x1b[2J\n  Asks for",
        "checks": [{ "id": "a/b", "title": "\x1b[8m", "remedy": "r" }],
    });
    let project = Project::new();
    let bytes = with_manifest(component("errands"), manifest.to_string().as_bytes());
    project.write("a.wasm", bytes.unwrap());
    let shown = succeed(&project, "plugin inspect a.wasm");
    assert!(!shown.contains('\x1b') && shown.matches("\n  Asks for").count() == 1, "{shown}");
}

#[test]
fn an_added_plugin_takes_part_until_it_is_switched_off_or_removed() {
    let project = project_with("tour");
    let found = || findings(&audit(&project, "").report(), "example/debug-switch").len();
    succeed(&project, "plugin add tour.wasm");
    std::fs::remove_file(project.path("tour.wasm")).unwrap();
    assert_eq!((found(), &listed(&project, "tour")["enabled"]), (1, &json!(true)));
    succeed(&project, "plugin disable tour");
    assert_eq!((found(), &listed(&project, "tour")["enabled"]), (0, &json!(false)));
    succeed(&project, "plugin enable tour");
    assert_eq!(found(), 1);
    succeed(&project, "plugin remove tour");
    assert_eq!((found(), listed(&project, "tour")), (0, Value::Null));
    run(&project, "plugin remove tour").assert_refused(&["no plugin is named `tour`"]);
}

#[test]
fn a_built_in_is_listed_and_can_be_switched_off_but_not_removed() {
    let project = Project::new();
    assert_eq!(listed(&project, "probes")["source"], "built-in");
    run(&project, "plugin remove probes").assert_refused(&["plugin disable probes"]);
    succeed(&project, "plugin disable probes");
    let report = audit(&project, "").report();
    assert!(findings(&report, "path-traversal").is_empty());
    assert_has(&report["not_checked"].to_string(), &["The plugin probes is switched off."]);
}

#[test]
fn grants_are_remembered_for_one_digest() {
    let project = project_with("hostile");
    run(&project, "plugin add hostile.wasm").assert_refused(&["--grant hostile:log"]);
    assert_eq!(listed(&project, "hostile"), Value::Null);
    succeed(&project, "plugin add hostile.wasm --grant hostile:log");
    succeed(&project, "plugin add hostile.wasm");
    assert_eq!(gaps(&audit(&project, "--plugin hostile.wasm").report()), [""; 0]);

    let manifest =
        br#"{"manifest_version":1,"name":"hostile","version":"2","capabilities":["log"]}"#;
    project.write("hostile.wasm", with_manifest(component("hostile"), manifest).unwrap());
    audit(&project, "--plugin hostile.wasm").assert_refused(&["--grant hostile:log"]);
    run(&project, "plugin add hostile.wasm").assert_refused(&["--grant hostile:log"]);
    assert_eq!(listed(&project, "hostile")["version"], "0.1.0");
    succeed(&project, "plugin add hostile.wasm --yes");
    assert_eq!(listed(&project, "hostile")["version"], "2");
}

#[test]
#[ignore = "needs util-linux's `script`, for a terminal"]
fn on_a_terminal_the_user_is_asked() {
    let project = project_with("hostile");
    let add = project.command(["plugin", "add", "hostile.wasm"]);
    let words = [add.get_program()].into_iter().chain(add.get_args());
    let line = shell_words::join(words.map(|word| word.to_str().unwrap()));
    for (answer, code, grants) in [("\n", 2, Value::Null), ("y\n", 0, json!(["log"]))] {
        let mut script = std::process::Command::new("script");
        script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
        script.envs(add.get_envs().filter_map(|(name, value)| Some((name, value?))));
        script.stdin(std::fs::File::open(project.write("typed", answer)).unwrap());
        let run = Run::from(script.current_dir(project.path("")).output().unwrap());
        assert_has(&run.stdout, &["[y/N]"]);
        assert_eq!((run.code, &listed(&project, "hostile")["grants"]), (Some(code), &grants));
    }
}

#[test]
fn a_stored_file_that_changed_is_a_gap_and_is_not_run() {
    let project = project_with("tour");
    succeed(&project, "plugin add tour.wasm");
    let stored = format!(".data/plugins/{}.wasm", digest(&component("tour")));
    project.write(&stored, component("errands"));
    assert_has(&gaps(&audit(&project, "").report()).concat(), &["tour", "has changed"]);
    assert_has(&succeed(&project, "plugin list"), &["tour is broken"]);
    succeed(&project, "plugin remove tour");
}

#[test]
fn an_address_must_be_https_and_match_its_pin() {
    let (project, bytes) = (Project::new(), component("tour"));
    let ((web, certificate), plain) = (Web::secure(&bytes), Web::plain(&bytes));
    let trusted = project.write("trusted.pem", certificate);
    let add = |url: &str, pin: Option<&str>| {
        let mut command = project.command(["plugin", "add", url]);
        command.args(pin.map(|pin| format!("--sha256={pin}"))).env("SSL_CERT_FILE", &trusted);
        Run::from(command.output().unwrap())
    };
    let (pin, https, http) =
        (digest(&bytes), format!("https://{}", web.host), format!("http://{}", plain.host));
    add(&https, None).assert_refused(&["needs --sha256"]);
    add(&https, Some(&"0".repeat(64))).assert_refused(&[&pin, "nothing was added"]);
    add(&http, Some(&pin)).assert_refused(&["https://"]);
    add(&format!("{https}/to/{http}"), Some(&pin)).assert_refused(&["cannot fetch"]);
    add(&format!("{https}/missing"), Some(&pin)).assert_refused(&["404"]);
    assert_eq!((listed(&project, "tour"), plain.connections()), (Value::Null, 0));

    let added = add(&format!("{https}/tour.wasm?key=private"), Some(&pin));
    assert_eq!(added.code, Some(0), "{added:#?}");
    assert_eq!(listed(&project, "tour")["source"], format!("{https}/tour.wasm"));
}
