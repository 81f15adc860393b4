//! A server runs under its exported profile, in the real sandbox-runtime.

use std::{
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::read;
use crate::{
    installed::fixture,
    support::{Project, Run, repo},
};

fn tools() -> PathBuf {
    PathBuf::from(std::env::var_os("CI_TOOLS").expect("source .ci/setup/profiles.sh"))
        .join("profiles-2")
}

/// Runs `command` under `profile.json`, with `input` on its standard input.
fn confined(project: &Project, command: &[&str], input: &str) -> Run {
    let tools = tools();
    let mut srt = Command::new(tools.join("node_modules/.bin/srt"));
    // The profile lets the runtime read itself in the `node_modules` of the current folder.
    srt.current_dir(tools).arg("--settings").arg(project.path("profile.json")).args(command);
    srt.env("TIDES_URL", "https://api.tides.example");
    let mut child =
        srt.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[test]
#[ignore = "needs python3, a sandbox, socat and .ci/setup/profiles.sh"]
fn a_server_works_under_its_profile_and_nothing_else_can_be_read() {
    let project = Project::new();
    let paths = [
        ("app/server.py", fixture("standing.py")),
        ("data/notes.txt", "A note.".into()),
        ("private.txt", "Private.".into()),
    ];
    let [script, note, private] =
        paths.map(|(name, text)| project.write(name, text).display().to_string());
    let data = note.trim_end_matches("/notes.txt");
    let variable = "--env-plain=TIDES_URL=https://api.tides.example";
    project.run(["run", variable, "-o", "audit.json", "--", "python3", &script, data]);

    let run = project.run([
        "report",
        "audit.json",
        "--format",
        "toolhive",
        "--write",
        "sandbox-runtime=profile.json",
    ]);
    assert!(run.stderr.contains("TIDES_URL") && !run.stderr.contains("too low"), "{run:#?}");
    assert_eq!([&run.report()["read"], &run.report()["write"]], [&json!([data]), &json!([])]);
    assert_eq!(run.report()["network"]["outbound"]["allow_host"], json!(["api.tides.example"]));
    let profile: Value = read(&project, "profile.json").parse().unwrap();
    assert_eq!(profile["network"]["allowedDomains"], json!(["api.tides.example:443"]));

    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "get_note"}});
    let run = confined(&project, &["python3", &script, data], &format!("{call}\n"));
    assert_eq!(run.report()["result"]["content"][0]["text"], "A note.");
    let run = confined(&project, &["cat", &note, &private], "");
    assert_eq!((run.code, &*run.stdout), (Some(1), "A note."), "{run:#?}");
    assert_eq!(confined(&project, &["rm", &note], "").code, Some(1));
    assert_eq!(read(&project, "data/notes.txt"), "A note.");
}

#[test]
fn a_profile_says_when_coverage_was_too_low_and_needs_a_report_that_observed() {
    let project = Project::new();
    project.run(["demo", "--tools", "server_settings", "-o", "audit.json"]);
    for format in ["toolhive", "sandbox-runtime"] {
        let run = project.run(["report", "audit.json", "--format", format]);
        assert!(
            run.stdout.contains("too low") && run.stderr.contains("1 of 8 tools worked"),
            "{run:#?}"
        );
    }
    let released = repo("host/tests/reports/fixtures/version-1.json");
    project
        .run(["report", released.to_str().unwrap(), "--format", "toolhive"])
        .assert_refused(&["does not say what"]);
}

#[test]
#[ignore = "needs node, a sandbox, socat and .ci/setup/profiles.sh"]
fn a_published_server_reads_its_folder_under_its_profile_and_no_other() {
    let project = Project::new();
    let [note, private] =
        ["data/note.txt", "other/private.txt"].map(|name| project.write(name, name));
    let [data, other] = ["data", "other"].map(|name| project.path(name).display().to_string());
    let server =
        tools().join("server/node_modules/.bin/mcp-server-filesystem").display().to_string();
    project.run([
        "run",
        "--tools=read_text_file",
        "--write=sandbox-runtime=profile.json",
        "--",
        &server,
        &data,
    ]);

    let call = |path| {
        let params = json!({"name": "read_text_file", "arguments": {"path": path}});
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    };
    // The server itself would now allow both folders.
    let run = confined(
        &project,
        &[&server, &data, &other],
        &format!("{}\n{}\n", call(&note), call(&private)),
    );
    assert!(run.stdout.contains(r#""text":"data/note.txt""#), "{run:#?}");
    assert!(
        run.stdout.contains("isError") && !run.stdout.contains(r#""text":"other/"#),
        "{run:#?}"
    );
}
