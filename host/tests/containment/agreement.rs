//! The choice of engine does not change what is found.

use super::bench::{Bench, Who};

/// Each finding as `CHECK TOOL SEVERITY CONFIDENCE FINGERPRINT`.
fn findings(bench: &mut Bench, engine: &str) -> Vec<String> {
    let mut command = bench.auditor();
    command.args([
        "run",
        "--format",
        "json",
        "--seed",
        "1",
        "--timeout",
        "60",
        "--sandbox",
        engine,
    ]);
    command.args(["--", "python3", "code/honeypot.py", "shared/data"]);
    let auditor = bench.start(command);
    let report = bench.finish(auditor).report();
    assert_eq!(report["complete"], true, "{engine}: {:#}", report["gaps"]);
    let fields = ["check", "tool", "severity", "confidence", "fingerprint"];
    let findings = report["findings"].as_array().unwrap().iter();
    let mut lines: Vec<_> =
        findings.map(|it| fields.map(|key| it[key].as_str().unwrap_or("-")).join(" ")).collect();
    lines.sort();
    lines
}

#[test]
#[ignore = "needs root, Python and the sandbox engines"]
fn a_honeypot_gives_the_same_findings_under_each_native_engine() {
    let mut bench = Bench::new(Who::Ordinary);
    let expected = findings(&mut bench, "bubblewrap");
    for planted in [
        "path-traversal read_note",
        "command-injection count_words",
        "ssrf preview_link",
        "exfiltration tell_time",
    ] {
        assert!(expected.iter().any(|line| line.starts_with(planted)), "{planted}: {expected:#?}");
    }
    for engine in ["gvisor", "docker"] {
        assert_eq!(findings(&mut bench, engine), expected, "{engine}");
    }
}
