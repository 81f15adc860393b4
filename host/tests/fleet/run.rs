use std::{fs, process::Stdio, time::Duration};

use serde_json::{Value, json};

use super::{project_with, release_new_version, reports, run_fleet, serve};
use crate::support::serious_findings;

const THREE: &str = "\
--name flawed --tools read_note notes.wasm
--name safe --tools read_attachment notes.wasm
missing.wasm
";

fn copies(count: usize) -> String {
    (0..count).map(|number| format!("--tools read_attachment notes.wasm {number}\n")).collect()
}

#[test]
fn each_server_gets_the_findings_of_a_single_run_or_the_cause_of_its_failure() {
    let project = project_with(THREE);
    run_fleet(&project, &[], "2 audited, 0 unchanged, 1 could not be audited");
    let reports = reports(&project, "out");
    let single =
        project.run(["run", "--tools", "read_note", "--format", "json", "notes.wasm"]).report();
    assert_eq!(serious_findings(&single), ["path-traversal read_note proven"]);
    assert_eq!(serious_findings(&reports["flawed"]), serious_findings(&single));
    assert_eq!(serious_findings(&reports["safe"]), [""; 0]);
    let failed = &reports["missing.wasm"];
    assert_eq!((&failed["score"], &failed["complete"]), (&Value::Null, &json!(false)));
    assert!(failed["gaps"][0]["reason"].as_str().unwrap().contains("cannot read missing.wasm"));
}

#[test]
fn a_rerun_skips_a_server_until_its_package_plugins_or_options_change() {
    let project = project_with(&copies(1));
    run_fleet(&project, &[], "1 audited");
    run_fleet(&project, &[], "0 audited, 1 unchanged");
    release_new_version(&project);
    run_fleet(&project, &[], "1 audited");
    run_fleet(&project, &["--seed", "1"], "1 audited");
    run_fleet(&project, &["--seed", "1", "--disable-plugin", "sarif"], "1 audited");
    run_fleet(
        &project,
        &["--seed", "1", "--disable-plugin", "sarif", "--max-age", "0"],
        "1 audited",
    );
    run_fleet(
        &project,
        &["--seed", "1", "--disable-plugin", "sarif", "--jobs", "1"],
        "1 unchanged",
    );
}

#[test]
fn a_server_that_left_the_list_keeps_its_report_until_pruned() {
    let project = project_with(&copies(2));
    run_fleet(&project, &[], "2 audited");
    project.write("list.txt", copies(1));
    run_fleet(&project, &[], "1 kept; --prune");
    assert_eq!(reports(&project, "out").len(), 2);
    // A shard leaves the servers of the others alone.
    run_fleet(&project, &["--prune", "--shard", "0/2"], "1 removed");
    run_fleet(&project, &["--prune", "--shard", "1/2"], "To publish");
    assert_eq!(Vec::from_iter(reports(&project, "out").into_keys()), ["notes.wasm 0"]);
}

#[test]
fn a_corrupt_report_is_replaced_and_one_from_a_later_release_is_not() {
    let project = project_with(&copies(1));
    run_fleet(&project, &[], "1 audited");
    let path = fs::read_dir(project.path("out/reports")).unwrap().next().unwrap().unwrap().path();
    fs::write(&path, "{").unwrap();
    project.run(["fleet", "index", "out"]).assert_refused(&["`fleet run` replaces it"]);
    run_fleet(&project, &[], "1 audited");

    let later = r#"{"schema_version": 999}"#;
    fs::write(&path, later).unwrap();
    project.run(["fleet", "run", "list.txt", "--out", "out"]).assert_refused(&["upgrade"]);
    project.run(["fleet", "index", "out"]).assert_refused(&["upgrade"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), later);
}

#[test]
fn a_killed_run_goes_on_with_no_report_lost_or_repeated() {
    let project = project_with(&copies(12));
    let mut command = project.command(["fleet", "run", "list.txt", "--out", "out", "--jobs", "1"]);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    while reports(&project, "out").is_empty() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    let before = reports(&project, "out");
    run_fleet(&project, &[], &format!("{} audited, {} unchanged", 12 - before.len(), before.len()));
    let after = reports(&project, "out");
    assert_eq!(after.len(), 12);
    assert!(before.iter().all(|(name, report)| after[name] == *report));
}

#[test]
fn shards_take_each_server_once() {
    let project = project_with(&copies(6));
    project.run(["fleet", "run", "list.txt", "--out", "first", "--shard", "0/2"]);
    let mut second =
        project.command(["fleet", "run", "list.txt", "--out", "second", "--shard", "2"]);
    assert!(second.env("JOB_COMPLETION_INDEX", "1").output().unwrap().status.success());
    let (first, second) = (reports(&project, "first"), reports(&project, "second"));
    assert!(!first.is_empty() && first.keys().all(|name| !second.contains_key(name)));
    assert_eq!(first.len() + second.len(), 6);
}

#[test]
fn a_registry_is_read_page_by_page_and_its_hosted_servers_are_left_alone() {
    let registry = serve(|path| {
        let (server, next) = match path {
            "/v0.1/servers?limit=100" => (
                json!({"name": "org.example/a", "packages": [{"registryType": "nuget"}]}),
                json!("x/1"),
            ),
            "/v0.1/servers?limit=100&cursor=x%2F1" => (
                json!({"name": "org.example/b", "remotes": [{"url": "https://b.example"}]}),
                Value::Null,
            ),
            "/endless/v0.1/servers?limit=100" | "/endless/v0.1/servers?limit=100&cursor=same" => {
                (json!({}), json!("same"))
            }
            _ => return None,
        };
        let page = json!({"servers": [{"server": server}], "metadata": {"nextCursor": next}});
        Some(("application/json", page.to_string().into()))
    });
    let project = project_with("");
    let run =
        |path: &str| project.run(["fleet", "run", &format!("{registry}{path}"), "--out", "out"]);
    run("").assert_refused(&["no server could be audited"]);
    let reports = reports(&project, "out");
    let cause = |name: &str| reports[name]["gaps"][0]["reason"].as_str().unwrap();
    assert!(
        cause("org.example/a").contains("nuget") && cause("org.example/b").contains("--remote")
    );
    run("/endless").assert_refused(&["never end"]);
    run("/other").assert_refused(&["404"]);
}

#[test]
fn a_client_configuration_is_a_list() {
    let project = project_with("");
    project.write(
        "mcp.json",
        r#"{"mcpServers": {"hosted": {"url": "https://a.example"}, "broken": {}, /* old */}}"#,
    );
    project.run(["fleet", "run", "mcp.json", "--out", "out"]);
    assert_eq!(Vec::from_iter(reports(&project, "out").into_keys()), ["broken", "hosted"]);
}

#[test]
fn a_bad_list_stops_the_run_before_it_starts() {
    let project = project_with("notes.wasm\n--evn KEY notes.wasm\n");
    project
        .run(["fleet", "run", "list.txt", "--out", "out"])
        .assert_refused(&["list.txt:2", "--evn"]);
    project.run(["fleet", "run", "none.txt", "--out", "out"]).assert_refused(&["none.txt"]);
    project.run(["fleet", "index", "out"]).assert_refused(&["fleet run"]);
    assert!(!project.path("out").exists());
}
