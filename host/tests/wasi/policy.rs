//! What a runtime's policy does to the findings.

use serde_json::{Value, json};

use super::toolchains::built;
use crate::{
    installed::installed,
    support::{Project, Run, repo, serious_findings},
};

const NOTES: &str = "version: '1.0'\npermissions:\n  storage:\n    allow:\n      \
    - {uri: 'fs:///srv/notes', access: [read]}\n";

fn audit(project: &Project, line: &str) -> Run {
    project.run(
        shell_words::split(&format!("run --quiet --ci --format json -o report.json {line}"))
            .unwrap(),
    )
}

fn with_demo() -> Project {
    let project = Project::new();
    project.write("demo.wasm", std::fs::read(repo("sandbox/wasi/demo.wasm")).unwrap());
    project
}

/// The severity and the remedy of the finding of `check`.
fn rating<'a>(report: &'a Value, check: &str) -> [&'a str; 2] {
    let finding = report["findings"].as_array().unwrap().iter().find(|it| it["check"] == check);
    ["severity", "remedy"].map(|key| finding.expect(check)[key].as_str().unwrap())
}

fn least_policy(project: &Project) -> String {
    project.run(["report", "report.json", "--format", "runtime-policy"]).stdout
}

#[test]
fn a_reach_that_the_policy_stops_is_low_and_one_that_it_allows_is_not() {
    let project = with_demo();
    let line = "--tools read_note --policy policy.yaml demo.wasm";
    project.write("policy.yaml", NOTES);
    let narrow = audit(&project, line);
    let report = narrow.report();
    let [severity, remedy] = rating(&report, "path-traversal");
    assert_eq!((narrow.code, severity), (Some(0), "low"), "{}", report["gaps"]);
    assert!(remedy.contains("read only `fs:///srv/notes` (line 5)"), "{remedy}");

    project.write(
        "policy.yaml",
        format!("{NOTES}      - {{uri: 'fs:///Users/kim', access: [read]}}\n"),
    );
    let wide = audit(&project, line);
    let report = wide.report();
    let [severity, remedy] = rating(&report, "path-traversal");
    assert_eq!((wide.code, severity), (Some(1), "high"));
    assert!(remedy.contains("narrow or remove `fs:///Users/kim` (line 6)"), "{remedy}");
}

#[test]
fn a_variable_leaks_only_if_the_policy_passes_it() {
    let project = with_demo();
    for (passed, expected) in
        [("[]", &[][..]), ("[{key: GITHUB_TOKEN}]", &["secret-leak server_status proven"])]
    {
        project.write("policy.yaml", format!("{NOTES}  environment: {{allow: {passed}}}\n"));
        let report =
            audit(&project, "--tools server_status --policy policy.yaml demo.wasm").report();
        assert_eq!(serious_findings(&report), expected);
        assert!(!rating(&report, "secret-leak")[1].is_empty());
    }
}

#[test]
fn unused_grants_are_listed_and_the_least_policy_lacks_them() {
    let project = with_demo();
    let more = "      - {uri: 'fs:///srv/mail', access: [read, write]}\n  network:\n    allow: [{host: a.example}]\n";
    project.write("policy.yaml", format!("{NOTES}{more}"));
    let report = audit(&project, "--tools read_note --policy policy.yaml demo.wasm").report();
    let unused = "`fs:///srv/mail` (line 6), `a.example` (line 8).";
    assert!(rating(&report, "path-traversal")[1].contains("remove `fs:///srv/mail`"));
    assert!(report["notices"].to_string().contains(unused), "{}", report["notices"]);

    let least = least_policy(&project);
    let parsed: Value = mcp_assay_files::parse_yaml(&least, "least.yaml").unwrap();
    // The demo writes a note when it starts.
    let folder = json!({"uri": "fs:///srv/notes", "access": ["read", "write"]});
    assert_eq!(parsed["permissions"], json!({"storage": {"allow": [folder]}}), "{least}");
    project.write("least.yaml", least);
    assert_eq!(audit(&project, "--tools read_note --policy least.yaml demo.wasm").code, Some(0));
}

#[test]
fn a_policy_shows_the_server_nothing_of_this_machine() {
    let project = with_demo();
    let private = project
        .write("private/diary.txt", "of this machine")
        .parent()
        .unwrap()
        .display()
        .to_string();
    let config = json!({"plugins": {"demo": {
        "url": "file:///demo.wasm", "runtime_config": {"allowed_paths": [format!("{private}:/srv/notes")]},
    }}});
    project.write("config.json", config.to_string());
    project.write("examples.yml", "tools:\n  read_note: [{path: diary.txt}, {path: notes.txt}]\n");
    let run = audit(
        &project,
        "--policy config.json --record calls.jsonl --examples examples.yml --tools read_note demo.wasm",
    );
    assert_eq!(run.report()["policy"]["runtime"], "hyper-mcp");
    let calls = std::fs::read_to_string(project.path("calls.jsonl")).unwrap();
    assert!(calls.contains("on Friday") && !calls.contains("of this machine"));
}

#[test]
fn a_policy_that_cannot_count_is_refused() {
    let project = with_demo();
    project.write("policy.yaml", "permissions:\n  storge: {}\n");
    audit(&project, "--policy policy.yaml demo.wasm").assert_refused(&["policy.yaml:2", "storge"]);
    audit(&project, "--policy none.yaml demo.wasm").assert_refused(&["cannot read the policy"]);
    audit(&project, "--policy policy.yaml -- node a.js").assert_refused(&["for a Wasm server"]);
}

#[test]
fn a_client_that_starts_wassette_has_each_component_audited_under_its_policy() {
    let project = Project::new();
    project.write("components/notes.wasm", std::fs::read(repo("sandbox/wasi/demo.wasm")).unwrap());
    project.write("components/notes.policy.yaml", NOTES);
    let entry = json!({"command": "wassette", "args": ["run", "--component-dir", "components"]});
    project.write("client.json", json!({"mcpServers": {"wasm": entry}}).to_string());
    let report =
        installed(&project, &["--quiet", "--format", "json", "--fuel", "30000000", "client.json"])
            .report();
    assert_eq!(report["servers"][0]["name"], "wasm-notes");
    assert_eq!(rating(&report, "path-traversal")[0], "low");
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn a_hyper_mcp_entry_decides_what_gets_through() {
    let project = Project::new();
    let url = format!("file://{}", built("extism.wasm").display());
    let configure = |hosts: &str| {
        let grants = json!({"allowed_hosts": [hosts], "allowed_paths": ["/srv/kim:/notes"]});
        let config = json!({"plugins": {"notes": {"url": url, "runtime_config": grants}}});
        project.write("config.json", format!("{config:#}"));
    };
    configure("*");
    let report =
        audit(&project, &format!("--policy config.json {}", built("extism.wasm").display()))
            .report();
    assert_eq!(serious_findings(&report), ["ssrf fetch_page proven"]);
    assert!(rating(&report, "ssrf")[1].contains("`*` (line 7)"));
    let least: Value = serde_json::from_str(&least_policy(&project)).unwrap();
    assert_eq!(least["allowed_paths"], json!(["/srv/kim:/notes"]));

    configure("wiki.example");
    let entry = json!({"command": "hyper-mcp", "args": ["--config-file", "config.json"]});
    project.write("client.json", json!({"mcpServers": {"hyper": entry}}).to_string());
    let report = installed(&project, &["--quiet", "--format", "json", "client.json"]).report();
    assert_eq!([rating(&report, "ssrf")[0], rating(&report, "path-traversal")[0]], ["low", "low"]);
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn a_spin_manifest_gives_the_route_the_files_the_variables_and_the_grants() {
    let project = Project::new();
    project.write("app/spin.wasm", std::fs::read(built("spin.wasm")).unwrap());
    project.write("app/pages/todo.txt", "Water the plants.\n");
    project.write("app/pages/private.txt", "left out");
    project.write("examples.yml", "tools:\n  read_note: [{path: private.txt}, {path: todo.txt}]\n");
    let run = |hosts: &str, fixed: &str| {
        let manifest = format!(
            "spin_manifest_version = 2\napplication.name = 'notes'\nvariables.mode.default = '{fixed}'\n\
             [[trigger.http]]\nroute = '/api/notes'\ncomponent = 'notes'\n\
             [component.notes]\nsource = 'spin.wasm'\nallowed_outbound_hosts = ['{hosts}']\n\
             files = [{{ source = 'pages', destination = '/notes' }}]\nexclude_files = ['**/private.txt']\n\
             variables = {{ fixed = '{{{{ mode }}}}', wiki = 'wiki.example' }}\n"
        );
        project.write("app/spin.toml", manifest);
        audit(&project, "--record calls.jsonl --examples examples.yml app/spin.toml")
    };
    let report = run("*://*:*", "0").report();
    assert_eq!(serious_findings(&report), ["ssrf fetch_page proven"]);
    assert!(rating(&report, "ssrf")[1].contains("`*://*:*` (line 9)"));
    assert_eq!(rating(&report, "path-traversal")[0], "low");
    let calls = std::fs::read_to_string(project.path("calls.jsonl")).unwrap();
    assert!(calls.contains("Water the plants") && !calls.contains("left out"));

    assert_eq!(run("http://wiki.example", "0").code, Some(0));
    let fixed = run("*://*:*", "1");
    assert_eq!((fixed.code, serious_findings(&fixed.report())), (Some(0), Vec::new()));
    assert!(least_policy(&project).contains("allowed_outbound_hosts = [\"http://wiki.example\"]"));
}

#[test]
fn a_project_s_script_is_not_taken_for_the_runtime_that_it_is_named_after() {
    let project = Project::new();
    let entries = json!({"own": {"command": "./spin", "args": ["up"]}, "far": {"command": "hyper-mcp", "args": ["-c", "/dev/null"]}});
    project.write(".mcp.json", json!({"mcpServers": entries}).to_string());
    let report = installed(&project, &["--quiet", "--format", "json", ".mcp.json"]);
    let said = report.stdout + &report.stderr;
    assert!(said.contains("outside the project") && !said.contains("spin.toml"), "{said}");
}
