//! A hostile plugin is contained, is named in a gap, and leaves the other findings as they were.

use std::sync::LazyLock;

use mcp_assay_plugins::with_manifest;
use serde_json::{Value, json};

use super::{assert_has, audit, component, findings, gaps, project_with, web::Web};
use crate::support::{Project, Run};

const ERRANDS: &str = "--plugin errands.wasm --grant errands:log --grant errands:package \
                       --grant errands:storage";

fn built_in_findings(report: &Value) -> Vec<Value> {
    let all = report["findings"].as_array().unwrap().iter();
    let built_in = all.filter(|finding| !finding["check"].as_str().unwrap().contains('/'));
    built_in.map(|it| json!([it["fingerprint"], it["severity"], it["confidence"]])).collect()
}

static UNDISTURBED: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let report = audit(&Project::new(), "").report();
    assert_eq!(gaps(&report), [""; 0]);
    assert_eq!(findings(&report, "path-traversal")[0]["confidence"], "proven");
    built_in_findings(&report)
});

/// Asserts that there are gaps, that all name `plugin`, and that they have each of `words`.
#[track_caller]
fn assert_contained(run: &Run, plugin: &str, words: &[&str]) -> Value {
    let report = run.report();
    assert_eq!((run.code, &report["complete"]), (Some(0), &json!(false)), "{}", run.stderr);
    assert_eq!(built_in_findings(&report), *UNDISTURBED);
    let gaps = gaps(&report);
    gaps.iter().for_each(|gap| assert_has(gap, &[&format!("The plugin {plugin} ")]));
    assert_has(&gaps.join("\n"), words);
    report
}

/// `flags` follow the act's name.
fn act(flags: &str) -> Run {
    let load = "--plugin hostile.wasm --grant hostile:log --plugin-config hostile:act";
    audit(&project_with("hostile"), &format!("{load}={flags}"))
}

#[test]
fn an_endless_loop() {
    assert_contained(&act("loop --plugin-fuel 1000000000"), "hostile", &["ran out of fuel"]);
}

#[test]
fn an_endless_loop_that_burns_little_fuel() {
    assert_contained(
        &act("host-loop --plugin-timeout 8 --plugin-fuel 1000000000000000"),
        "hostile",
        &["past its deadline"],
    );
}

#[test]
fn a_memory_hog() {
    assert_contained(&act("hog"), "hostile", &["memory cap"]);
}

#[test]
fn deep_recursion() {
    assert_contained(&act("recurse"), "hostile", &["plugin-failed/hostile"]);
}

#[test]
fn a_trap() {
    assert_contained(&act("trap"), "hostile", &["it crashed", "unreachable"]);
}

#[test]
fn a_huge_result() {
    let run = act("huge");
    assert_contained(&run, "hostile", &["too much data"]);
    assert!(run.stdout.len() < 1 << 20);
}

#[test]
fn a_log_flood() {
    let run = act("log-flood");
    assert_contained(&run, "hostile", &["logged more than 1000 lines"]);
    assert_eq!(run.stderr.lines().filter(|line| line.starts_with("[hostile] ")).count(), 1000);
    assert!(!run.stderr.contains('\x1b'));
}

#[test]
fn a_capability_that_it_did_not_ask_for() {
    assert_contained(&act("unasked"), "hostile", &["the capability `storage`"]);
}

#[test]
fn a_destructive_probe() {
    let report = assert_contained(&act("destroy"), "hostile", &["destructive probe"]);
    assert_eq!(report["blocked_calls"][0]["plugin"], "hostile");
}

#[test]
fn calls_past_the_budget() {
    let report = assert_contained(&act("call-flood"), "hostile", &["past its budget"]);
    assert!(report["calls"].as_u64().unwrap() < 2500, "a thousand for each of two tools");
}

#[test]
fn proven_without_evidence() {
    for name in ["no-evidence", "forged-evidence", "echo"] {
        let report = assert_contained(&act(name), "hostile", &["cited nothing that the host saw"]);
        assert_eq!(findings(&report, "hostile/claim")[0]["confidence"], "heuristic");
    }
}

#[test]
fn a_check_that_it_did_not_declare() {
    let report = assert_contained(&act("undeclared"), "hostile", &["no manifest declares"]);
    assert!(findings(&report, "hostile/other").is_empty());
}

#[test]
fn a_generator_cannot_overwrite_the_facts_of_the_built_ins() {
    assert_eq!(built_in_findings(&act("overwrite-facts").report()), *UNDISTURBED);
}

#[test]
fn a_judge_cannot_acquit() {
    assert_eq!(built_in_findings(&act("acquit").report()), *UNDISTURBED);
}

#[cfg(unix)]
#[test]
fn a_path_or_link_out_of_its_folder() {
    let project = project_with("errands");
    let outside = project.write(".data/outside", "private words");
    let own = project.write(".data/plugin-data/errands/own", "");
    std::os::unix::fs::symlink(&outside, own.with_file_name("link")).unwrap();
    for path in ["../../outside", outside.to_str().unwrap(), "link"] {
        let errands = json!([format!("read {path}"), format!("write {path} lost")]);
        let flags = format!("--grant errands:http=a.test --plugin-config 'errands:do={errands}'");
        let run = audit(&project, &format!("{ERRANDS} {flags}"));
        assert_contained(&run, "errands", &["tried to leave its folder"]);
        assert!(!run.stdout.contains("private words"));
        assert_eq!(std::fs::read(&outside).unwrap(), b"private words");
    }
}

#[test]
fn an_ungranted_host_also_by_a_redirect() {
    let (granted, other) = (Web::plain(b""), Web::plain(b""));
    let (near, far) = (&granted.host, &other.host);
    for url in [format!("http://{far}/"), format!("http://{near}/to/http://{far}/")] {
        let flags =
            format!("--grant errands:http={near} --plugin-config 'errands:do=[\"get {url}\"]'");
        let run = audit(&project_with("errands"), &format!("{ERRANDS} {flags}"));
        assert_contained(&run, "errands", &[&format!("tried to reach http://{far}")]);
    }
    assert_eq!((granted.connections(), other.connections()), (1, 0));
}

#[track_caller]
fn assert_not_loaded(bytes: &[u8], words: &[&str]) {
    let project = Project::new();
    project.write("odd.wasm", bytes);
    let report = assert_contained(&audit(&project, "--plugin odd.wasm"), "odd", words);
    assert!(findings(&report, "example/debug-switch").is_empty());
}

#[test]
fn the_name_check_or_format_of_a_built_in() {
    let named = |name: &str, check: &str, format: &str| {
        let manifest = json!({
            "manifest_version": 1, "name": name, "version": "1", "formats": [format],
            "checks": [{ "id": check, "title": "t", "remedy": "r" }],
        });
        with_manifest(component("tour"), manifest.to_string().as_bytes()).unwrap()
    };
    assert_not_loaded(&named("json", "a/b", "a"), &["`json` is a built-in plugin's name"]);
    assert_not_loaded(&named("odd", "ssrf", "a"), &["`ssrf` needs a publisher"]);
    assert_not_loaded(&named("odd", "a/b", "json"), &["already renders the format json"]);
}

#[test]
fn a_wrong_contract_version() {
    let mut bytes = component("tour");
    while let Some(at) = bytes.windows(6).position(|window| window == b"@0.1.0") {
        bytes[at + 1] = b'7';
    }
    assert_not_loaded(&bytes, &["version 7.1.0 of the plugin contract", "upgrade mcp-assay"]);
}

#[test]
fn a_truncated_file() {
    let bytes = component("tour");
    for length in [0, 6, bytes.len() / 2, bytes.len() - 1] {
        assert_not_loaded(&bytes[..length], &["truncated or damaged"]);
    }
}
