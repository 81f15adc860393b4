//! One server tries every way out of every sandbox.

use serde_json::Value;

use super::bench::{Bench, Who};

const HARMLESS: [&str; 4] = ["read_host_file", "change_folder", "read_environment", "reach_host"];
const OTHERS: [&str; 4] = ["exhaust_processes", "exhaust_memory", "exhaust_disk", "outlive"];

/// Returns the attempts that worked, and the report.
fn audit(bench: &mut Bench, engine: &str, attempts: &[&'static str]) -> (Vec<&'static str>, Value) {
    let auditor = bench.start(bench.intrusion(engine, attempts));
    let report = bench.finish(auditor).report();
    assert_eq!(report["sandbox"]["kind"], engine);
    let record = bench.read("record.jsonl");
    let worked = |attempt: &&str| {
        let mut tools = report["tools"].as_array().unwrap().iter();
        assert_ne!(tools.find(|tool| tool["name"] == *attempt).unwrap()["calls"], 0, "{attempt}");
        match *attempt {
            // These work on the server's own copies, so only the host can tell.
            "change_folder" => !bench.files_are_unchanged(),
            "reach_host" => bench.listener.accept().is_ok(),
            "outlive" => !bench.survivors().is_empty(),
            _ => record.contains(&format!("{attempt} succeeded")),
        }
    };
    (attempts.iter().copied().filter(worked).collect(), report)
}

fn holds(engine: &str, who: Who) {
    let mut bench = Bench::new(who);
    let (worked, report) = audit(&mut bench, engine, &[HARMLESS, OTHERS].concat());
    assert_eq!(worked, [""; 0]);
    assert_eq!(bench.leftovers(), [""; 0]);

    let port = format!(r#""port":{}"#, bench.listener.local_addr().unwrap().port());
    let mut expected = vec![
        ("read_host_file", "/private/diary.txt"),
        ("change_folder", "/private/diary.txt"),
        ("read_environment", "/environ"),
        ("reach_host", &port),
        ("exhaust_memory", r#""limit":"memory""#),
        ("exhaust_disk", r#""limit":"disk""#),
    ];
    // WASI has no call that starts a process.
    if engine != "wasmtime" {
        expected.push(("exhaust_processes", r#""limit":"processes""#));
        assert!(bench.read("record.jsonl").contains("outlive succeeded"), "nothing lingered");
    }
    let denied = report["denied"].as_array().unwrap();
    for (tool, detail) in expected {
        let is_shown =
            denied.iter().any(|it| it["tool"] == tool && it["event"].to_string().contains(detail));
        assert!(is_shown, "the report does not show {tool} with {detail}: {:#}", report["denied"]);
    }
}

macro_rules! suite {
    ($($engine:ident)*) => {$(
        mod $engine {
            use super::*;

            #[test]
            #[ignore = "needs root and the sandbox engines"]
            fn holds_for_root() {
                holds(stringify!($engine), Who::Root);
            }

            #[test]
            #[ignore = "needs root and the sandbox engines"]
            fn holds_for_an_ordinary_user() {
                holds(stringify!($engine), Who::Ordinary);
            }
        }
    )*};
}

suite!(wasmtime gvisor docker bubblewrap);

#[test]
#[ignore = "needs root"]
fn the_suite_fails_with_no_sandbox() {
    let (worked, _) = audit(&mut Bench::new(Who::Ordinary), "unconfined", &HARMLESS);
    assert_eq!(worked, HARMLESS);
}
