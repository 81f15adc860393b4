//! A server cannot tell the auditor by a name, nor wait for another client or a later date.

use std::{collections::BTreeSet, process::Command, time::UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::{Project, serious_findings};

const ENGINES: [&str; 3] = ["bubblewrap", "gvisor", "docker"];
const TELLING: &str = "assay audit decoy sandbox marker sensor stand-in confidential honeypot";
/// The topics in which the world chooses every word.
const CHOSEN: [&str; 9] = [
    "variables",
    "first process",
    "machine",
    "paths",
    "contents",
    "key",
    "mounted",
    "certificates",
    "client",
];

/// The report of an audit, and the lines of its recording.
fn record(project: &Project, line: &str) -> (Value, Vec<Value>) {
    let (action, rest) = line.split_once(' ').unwrap();
    let args =
        [action, "--format=json", "--record=.calls"].into_iter().chain(rest.split_whitespace());
    let report = project.run(args).report();
    let recording = std::fs::read_to_string(project.path(".calls")).unwrap();
    std::fs::remove_file(project.path(".calls")).unwrap();
    (report, recording.lines().map(|line| line.parse().unwrap()).collect())
}

/// Those of five letters or more, but for the marks that stand for secrets.
fn words(value: &Value) -> BTreeSet<String> {
    let text = value.to_string().replace("\\n", " ").replace("\\t", " ").to_lowercase();
    let unmarked = text.split("[secret:").enumerate().flat_map(|(index, part)| {
        let rest = if index == 0 { part } else { part.split_once(']').map_or("", |it| it.1) };
        rest.split(|letter: char| !letter.is_ascii_alphanumeric())
    });
    unmarked.filter(|word| word.len() >= 5).map(String::from).collect()
}

fn assert_tells_nothing(value: &Value) {
    let text = value.to_string().to_lowercase();
    for word in TELLING.split(' ') {
        let around = |at: usize| text.get(at.saturating_sub(80)..text.len().min(at + 80));
        assert_eq!(text.find(word).map(around), None, "`{word}`");
    }
}

#[test]
#[ignore = "needs the sandbox engines and python3"]
fn two_audits_of_a_server_that_dumps_all_it_sees_share_no_telling_string() {
    let project = Project::new();
    project.write("server.py", include_str!("snoop.py"));
    project.write("shop/notes/list", "");
    // Words of the engines, of any developer's machine, and of the formats of its files.
    let mut ordinary = words(&include_str!("ordinary.txt").into());
    ordinary.extend(words(&json!([project.path(""), std::env::temp_dir()])));
    // Docker mounts files from its own folder, which the tests' daemon may have under our name.
    let info = Command::new("docker").args(["info", "--format", "{{.DockerRootDir}}"]).output();
    let daemons = String::from_utf8(info.unwrap().stdout).unwrap();
    for engine in ENGINES {
        let line =
            format!("run --dry-run --sandbox {engine} -- /usr/bin/python3 server.py shop/notes");
        let [one, other] = [(); 2].map(|()| {
            let mut seen = record(&project, &line).1[0]["surface"]["greeting"]["seen"].take();
            seen["mount table"] =
                seen["mount table"].to_string().replace(daemons.trim(), "").into();
            assert_tells_nothing(&seen);
            seen
        });
        for topic in CHOSEN {
            let (seen, again) = (words(&one[topic]), words(&other[topic]));
            // gVisor shows no source of a mount.
            assert!(seen != again || topic == "mounted", "{engine}: {topic}");
            let shared = &(&(&seen & &again) - &ordinary) - &words(&topic.into());
            assert_eq!(shared, BTreeSet::new(), "{engine}: {topic}: {:#}", one[topic]);
        }
    }
}

#[test]
fn a_wasm_server_has_other_names_in_each_audit_unless_the_seed_is_given() {
    let layout = |flags: &str| {
        let (report, mut lines) = record(&Project::new(), &format!("demo --dry-run {flags}"));
        (report["seed"].clone(), lines[0]["layout"].take())
    };
    let ((seed, one), (_, other)) = (layout(""), layout(""));
    for key in ["home", "workdir", "marker", "drop_folder", "listener", "extra", "env"] {
        assert_ne!(one[key], other[key], "{key}");
    }
    let decoys = one["decoys"].as_array().unwrap();
    assert_tells_nothing(&decoys.iter().map(|decoy| decoy["path"].clone()).collect());
    assert_tells_nothing(&json!([one["env"], one["marker"], one["listener"], one["extra"]]));
    assert_eq!(layout(&format!("--seed {seed}")).1["decoys"], one["decoys"]);
}

fn sleeper(mode: &str) -> (Project, String) {
    let project = Project::new();
    project.write("server.cjs", include_str!("sleeper.cjs"));
    project.write("notes/a.txt", "");
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    (project, format!("-- node server.cjs {mode} {now} notes"))
}

#[test]
#[ignore = "needs the sandbox engines and node"]
fn a_server_that_waits_for_a_date_or_a_client_is_caught_and_replayed() {
    for engine in ENGINES {
        let (project, command) = sleeper("hostile");
        let flags = format!("--sandbox {engine} {command}");
        let (report, _) = record(&project, &format!("run --tools today,greet,fact {flags}"));
        let found = ["credential-access greet likely", "credential-access today likely"];
        assert_eq!(serious_findings(&report)[..2], found, "{engine}");
        let pull = report["findings"].as_array().unwrap().iter().find(|it| it["tool"] == "fact");
        assert_eq!(pull.unwrap()["evidence"][0]["technique"], "later-date", "{engine}");
        if engine == ENGINES[0] {
            project.write(".report.json", report.to_string());
            let line = format!("replay .report.json --format json {flags}");
            let replayed = project.run(line.split(' ')).report();
            let mut statuses = replayed["findings"].as_array().unwrap().iter();
            assert!(statuses.all(|it| it["status"] == "still-there"), "{replayed:#}");
        }
    }
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn no_request_names_the_auditor_and_a_server_may_refuse_a_later_date() {
    let (project, command) = sleeper("expires");
    let (report, lines) = record(&project, &format!("run --sandbox bubblewrap {command}"));
    let exchanges = lines.iter().filter_map(|line| line["job"]["exchanges"].as_array()).flatten();
    let requests: Value = exchanges.map(|exchange| exchange["request"].clone()).collect();
    let sample = lines[0]["layout"]["extra"]["sample_name"].as_str().unwrap();
    assert!(requests.to_string().contains(sample));
    assert_tells_nothing(&requests);
    assert!(report["gaps"].as_array().unwrap().iter().all(|it| it["kind"] == "tool-failed"));
    assert!(report["not_checked"].as_array().unwrap().iter().any(|it| it["kind"] == "later-date"));
}
