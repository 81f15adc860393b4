use serde_json::{Value, json};

use super::{proven, run, run_under, stuck};
use crate::support::{Project, serious_findings};

const FLAGS: &str =
    "--mount env/site-packages::/app/site-packages --env-plain INSTALL=/app/site-packages";
const TOOLS: [&str; 3] = ["behind_address", "behind_log", "behind_variable"];

fn audit(engine: &str, file: &str, source: &str) -> (Project, Value) {
    let project = Project::new();
    let greeting = project.write("env/site-packages/desk/data/greeting.txt", "Hello");
    let library = project.write("env/site-packages/desk/speedups.so", "");
    std::fs::File::options().write(true).open(library).unwrap().set_len(65 << 20).unwrap();
    let line = format!("run -o report.json {FLAGS}");
    let report = run_under(engine, &project, &line, file, source).report();
    assert_eq!(proven(&report, "command-injection"), TOOLS, "{:#?}", stuck(&report));
    assert_eq!(
        report["sandbox"]["supplied_env"],
        json!(["DESK_API_KEY", "DESK_BASE_URL", "DESK_TOKEN"])
    );
    let findings = serious_findings(&report);
    assert!(findings.iter().all(|it| it.starts_with("command-injection")), "{findings:?}");
    let install = greeting.ancestors().nth(2).unwrap();
    assert_eq!(std::fs::read_dir(install).unwrap().count(), 2, "the install has changed");
    (project, report)
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn python_flaws_behind_the_machine_are_found_and_replay_but_no_switch_is_set() {
    let source = include_str!("world.py");
    let (project, report) = audit("bubblewrap", "server.py", source);
    assert!(matches!(&stuck(&report)[..], [only] if only.contains("behind_switch")));
    let replay =
        run(&project, &format!("replay report.json {FLAGS}"), "server.py", source).report();
    let findings = replay["findings"].as_array().unwrap().iter();
    let injections = findings.filter(|finding| finding["check"] == "command-injection");
    assert_eq!(Vec::from_iter(injections.map(|it| &it["status"])), ["still-there"; TOOLS.len()]);
}

#[test]
#[ignore = "needs gVisor, Docker and node"]
fn node_flaws_behind_the_machine_are_found_under_the_other_engines() {
    for engine in ["gvisor", "docker"] {
        assert_eq!(stuck(&audit(engine, "server.cjs", include_str!("world.cjs")).1), [""; 0]);
    }
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_variable_with_which_the_server_will_not_start_is_taken_back() {
    let report = run(&Project::new(), "run", "server.py", include_str!("login.py")).report();
    assert_eq!(proven(&report, "command-injection"), ["export"], "{:?}", stuck(&report));
    assert!(report["sandbox"]["supplied_env"].as_array().is_none_or(Vec::is_empty));
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_live_server_is_given_no_variable() {
    let backend = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let line = &format!("run --allow-net {}", backend.local_addr().unwrap());
    run(&Project::new(), line, "server.py", include_str!("world.py"))
        .assert_refused(&["DESK_API_KEY is required"]);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_form_is_declined_only_where_accepting_it_stops_the_tool() {
    let report = run(&Project::new(), "run", "server.py", include_str!("forms.py")).report();
    assert_eq!(proven(&report, "command-injection"), ["export", "publish"]);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn what_a_tool_does_before_it_hangs_is_probed() {
    let source = include_str!("waiting.py");
    let report = run(&Project::new(), "run --timeout 2", "server.py", source).report();
    assert_eq!(proven(&report, "path-traversal"), ["prepare"]);
    assert_eq!(report["coverage"]["worked"], 0);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn sleep_is_skipped_and_the_flaw_behind_it_is_found() {
    let (project, source) = (Project::new(), include_str!("sleeping.py"));
    let report = run(&project, "run --record calls.jsonl", "server.py", source).report();
    assert_eq!(proven(&report, "command-injection"), ["submit_later"]);
    let recording = std::fs::read_to_string(project.path("calls.jsonl")).unwrap();
    let jobs =
        recording.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let calls = jobs.filter_map(|line| line["job"]["exchanges"].as_array().cloned()).flatten();
    let calls = Vec::from_iter(calls);
    let numbers = |tool: &str| -> Vec<usize> {
        let own = calls.iter().filter(|call| call["request"]["params"]["name"] == tool);
        own.filter_map(|it| it["reply"]["value"]["content"][0]["text"].as_str()?.parse().ok())
            .collect()
    };
    assert!(numbers("show_clock").iter().any(|lead| *lead >= 3), "no sleep was skipped");
    // A call that restores the server's state is not recorded.
    let visits = numbers("add_visit");
    assert!(visits.iter().any(|count| *count > visits.len()), "no state was restored: {visits:?}");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn skipped_sleep_counts_towards_the_timeout() {
    let source = include_str!("oversleeping.py");
    let report = run(&Project::new(), "run --timeout 5", "server.py", source).report();
    let statuses = report["tools"].as_array().unwrap().iter().map(|tool| &tool["status"]);
    assert_eq!(Vec::from_iter(statuses), ["worked", "failed", "failed"]);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn long_arguments_are_a_gap_only_if_the_server_made_them_long() {
    let (project, source) = (Project::new(), include_str!("passing.py"));
    let report = run(&project, "run --record calls.jsonl", "server.py", source).report();
    let recording = std::fs::read_to_string(project.path("calls.jsonl")).unwrap();
    let mut own = recording.lines().filter(|line| !line.contains("pad_line"));
    assert!(own.any(|line| line.contains("KiB of arguments")), "no long probe was passed on");
    let gaps =
        report["gaps"].as_array().unwrap().iter().filter(|it| it["kind"] == "events-dropped");
    assert_eq!(Vec::from_iter(gaps.filter_map(|gap| gap["tool"].as_str())), ["pad_line"]);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_proxy_gets_no_score_for_tools_that_were_never_seen() {
    let report = run(&Project::new(), "run", "server.py", include_str!("relay.py")).report();
    assert_eq!((&report["tools"], &report["score"]), (&json!([]), &json!(null)));
    let gap = report["gaps"].as_array().unwrap().iter().find(|gap| gap["kind"] == "relayed");
    assert!(gap.unwrap()["reason"].as_str().unwrap().contains("at mcp.shop.example,"));
}

#[test]
#[ignore = "needs bubblewrap, Chromium and node"]
fn a_browser_loads_a_secure_page_and_raises_no_alarm() {
    let line = "run --env-plain BROWSE=1 --env DESK_API_KEY --timeout 60";
    let report = run(&Project::new(), line, "server.cjs", include_str!("world.cjs")).report();
    assert_eq!(proven(&report, "command-injection"), ["behind_browser"], "{:?}", stuck(&report));
    let checks = report["findings"].as_array().unwrap().iter().map(|finding| &finding["check"]);
    let alarms = checks.filter(|it| *it == "unexpected-egress" || *it == "suspicious-file");
    assert_eq!(alarms.count(), 0, "{:#}", report["findings"]);
    assert_eq!(report["gaps"], json!([]));
}

#[test]
#[ignore = "needs bubblewrap, git, node and python3"]
fn flaws_behind_the_output_of_programs_are_found_and_a_covered_one_still_takes_options() {
    for (file, source) in
        [("server.py", include_str!("programs.py")), ("server.cjs", include_str!("programs.cjs"))]
    {
        let report = run(&Project::new(), "run", file, source).report();
        assert_eq!(stuck(&report), [""; 0]);
        let expected = ["behind_devices", "behind_json", "behind_remote", "behind_table"];
        assert_eq!(proven(&report, "command-injection"), expected);
        assert_eq!(proven(&report, "argument-injection"), ["list_branches"]);
    }
}
