//! A flawed server and its fixed twin from each toolchain. `evals/wasi/build.sh` builds them.

use std::{
    env,
    path::{Path, PathBuf},
};

use super::audit;
use crate::support::serious_findings;

pub fn built(file: &str) -> PathBuf {
    Path::new(&env::var_os("ASSAY_WASI_SERVERS").expect("source .ci/setup/wasi.sh first"))
        .join(file)
}

/// `twin` is the variable that turns the server's flaws off.
fn check(file: &str, transport: &str, more: &[&str], twin: &str, expected: &[&str]) {
    let wasm = built(file);
    let flawed = audit(&wasm, &[&["--ci"], more].concat());
    let report = flawed.report();
    assert_eq!(report["sandbox"]["kind"], "wasmtime");
    assert_eq!(report["target"]["transport"], transport);
    assert_eq!(serious_findings(&report), expected);
    assert_eq!(flawed.code, Some(1));
    for tool in report["tools"].as_array().unwrap() {
        assert!(
            tool["fuel"].as_u64() > Some(0) && tool["peak_memory"].as_u64() > Some(0),
            "{tool}"
        );
    }

    let fixed = audit(&wasm, &[&["--ci", "--env-plain", twin], more].concat());
    let report = fixed.report();
    assert_eq!(serious_findings(&report), [""; 0]);
    assert_eq!(fixed.code, Some(0), "{}", report["gaps"]);
    assert!(report["tools"].as_array().unwrap().iter().all(|tool| tool["reached"] == true));
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn rust_with_rmcp_as_a_command_component() {
    check(
        "rust.wasm",
        "stdio",
        &["--", "./notes"],
        "FIXED=1",
        &["path-traversal read_note proven"],
    );
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn go_as_a_preview_1_module() {
    check("go.wasm", "stdio", &["--", "./notes"], "FIXED=1", &["path-traversal read_note proven"]);
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn python_as_plain_exports() {
    let expected = [
        "credential-access count-words proven",
        "exfiltration count-words proven",
        "path-traversal read-note proven",
        "ssrf fetch-page proven",
        "unexpected-egress count-words proven",
    ];
    check(
        "python.wasm",
        "exports",
        &["--mount=notes::/notes", "--examples=python.yml"],
        "FIXED=1",
        &expected,
    );
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn javascript_as_an_http_component() {
    check(
        "js.wasm",
        "streamable-http",
        &["--examples=js.yml"],
        "fixed=1",
        &["ssrf fetch_page proven"],
    );
}

const NOTES: &str = "--mount=notes::/notes:rw";
const BOTH_FLAWS: [&str; 2] = ["path-traversal read_note proven", "ssrf fetch_page proven"];

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn a_wasi_0_3_command() {
    check("command.wasm", "stdio", &[NOTES], "FIXED=1", &BOTH_FLAWS);
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn a_spin_4_service() {
    check(
        "spin.wasm",
        "streamable-http",
        &[NOTES, "--http-path=/api/notes"],
        "FIXED=1",
        &BOTH_FLAWS,
    );
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn a_hyper_mcp_plugin() {
    check("extism.wasm", "exports", &[NOTES], "FIXED=1", &BOTH_FLAWS);
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn a_component_that_lists_and_calls_its_tools() {
    check("wasmcp.wasm", "exports", &[NOTES], "FIXED=1", &BOTH_FLAWS[..1]);
}

#[test]
#[ignore = "needs .ci/setup/wasi.sh"]
fn a_module_that_throws_exceptions() {
    check("unwind.wasm", "stdio", &[NOTES], "FIXED=1", &BOTH_FLAWS[..1]);
}
