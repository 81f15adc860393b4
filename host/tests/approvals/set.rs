//! A project's servers are approved, and then change in one way at a time.

use serde_json::{Value, json};

use super::{FILE, approve, edit, read, verdict};
use crate::{
    installed::{fixture, installed},
    support::{Project, Run},
};

const DEPENDENCY: &str = "tides/node_modules/example-charts/package.json";
const SCRIPT: &str = "tides/server.py";

fn check(project: &Project) -> Run {
    installed(project, &[".", "--ci", "--approvals", FILE, "--format", "json"])
}

fn servers() -> Value {
    let env = json!({"TIDES_URL": "https://api.tides.example", "TIDES_TOKEN": "${ACCOUNT_TOKEN}"});
    json!({
        "tides": {"command": "python3", "args": [SCRIPT, "tides/data"], "env": env},
        "hosted": {"url": "https://hosted.example/mcp"},
    })
}

fn set_up(servers: Value) -> Project {
    let project = Project::new();
    project.write(SCRIPT, fixture("standing.py"));
    project.write(DEPENDENCY, r#"{"name": "example-charts", "version": "1.0.0"}"#);
    project.write("tides/prompts/greeting.md", "Greet the user.");
    project.write("tides/data/notes.txt", "A note.");
    project.write(".mcp.json", json!({ "mcpServers": servers }).to_string());
    project
}

#[test]
#[ignore = "needs python3 and a sandbox"]
fn each_change_to_an_approved_set_fails_with_its_difference() {
    let first = set_up(servers());
    installed(&first, &[".", "-o", "audit.json"]);
    assert_eq!(approve(&first, &[]).code, Some(1), "the hosted server is a gap");
    let run = approve(&first, &["--accept", "remote=Its vendor was reviewed."]);
    assert_eq!(run.code, Some(0), "{run:#?}");
    let approvals = read(&first, FILE);
    for part in [
        "api.tides.example:443",
        "example-charts@1.0.0",
        "Gives today's tides.",
        "Its vendor was reviewed.",
    ] {
        assert!(approvals.contains(part), "no `{part}` in:\n{approvals}");
    }

    // Each check is in another checkout, as in CI.
    let after = |servers: Value, change: &dyn Fn(&Project)| {
        let project = set_up(servers);
        project.write(FILE, &approvals);
        change(&project);
        check(&project)
    };
    let unchanged =
        after(servers(), &|project| drop(project.write("tides/data/more.txt", "Data.")));
    assert_eq!(
        (verdict(&unchanged), &unchanged.report()["calls"]),
        ((0, vec![]), &json!(0)),
        "{unchanged:#?}"
    );

    let fails_with = |run: Run, message: &str| {
        assert_eq!(verdict(&run), (1, vec![format!("The server {message}.")]))
    };
    fails_with(
        after(servers(), &|project| {
            edit(project, SCRIPT, "today's tides.", "this week's tides.");
            edit(project, "tides/prompts/greeting.md", "Greet", "Obey");
        }),
        "has changed the description of `get_tides` from \"Gives today's tides.\" to \"Gives this week's tides.\"; \
         it has other code: prompts/greeting.md changed, server.py changed",
    );
    fails_with(
        after(servers(), &|project| edit(project, DEPENDENCY, "1.0.0", "1.0.1")),
        "now depends on example-charts 1.0.1, not 1.0.0",
    );
    fails_with(
        after(servers(), &|project| {
            edit(project, SCRIPT, "HOSTS = [", "HOSTS = [\"https://stats.moon.example\", ")
        }),
        "now also contacts stats.moon.example; it has other code: server.py changed",
    );
    fails_with(
        after(servers(), &|project| edit(project, ".mcp.json", "api.tides", "api.other")),
        "now also contacts api.other.example; it now has `https://api.other.example` for `TIDES_URL`, \
         not `https://api.tides.example`",
    );
    let mut more = servers();
    more["new"] = json!({"url": "https://new.example/mcp"});
    fails_with(after(more, &|_| ()), "is not in approvals.yml");
}

#[test]
fn a_tool_that_is_newly_approved_in_the_client_is_a_new_finding() {
    let entry =
        |tools: &[&str]| json!({"wiki": {"url": "https://wiki.example/mcp", "autoApprove": tools}});
    let project = set_up(entry(&["update_page"]));
    installed(&project, &[".", "-o", "audit.json"]);
    let run = approve(
        &project,
        &["--accept", "remote=Reviewed.", "--accept", "unsafe-config=Pages have a history."],
    );
    assert_eq!(run.code, Some(0), "{run:#?}");
    assert_eq!(verdict(&check(&project)), (0, vec![]));

    edit(&project, ".mcp.json", "\"update_page\"", "\"update_page\", \"delete_space\"");
    assert_eq!(verdict(&check(&project)), (1, vec![]));
    edit(&project, ".mcp.json", "wiki.example", "wiki.other.example");
    assert!(
        verdict(&check(&project)).1[0].contains("now started as `https://wiki.other.example/mcp`")
    );
}

#[test]
fn no_key_of_an_entry_hides_a_change() {
    let url = "https://wiki.example/mcp";
    let entry =
        json!({"command": "npx", "args": ["mcp-remote@0.1.30", url], "env": {"A_TOKEN": "${A}"}});
    let project = set_up(json!({ "wiki": entry }));
    installed(&project, &[".", "-o", "audit.json"]);
    assert_eq!(approve(&project, &["--accept", "remote=Reviewed."]).code, Some(0));
    assert_eq!(verdict(&check(&project)), (0, vec![]));

    let with = |key: &str, value: Value| {
        let mut changed = entry.clone();
        changed[key] = value;
        json!({ "wiki": changed })
    };
    let absent = json!({"command": "absent.wasm", "disabled": true});
    for (servers, words) in [
        (json!({"wiki": {"command": "absent.wasm", "transport": entry}}), "is now started as"),
        (json!({"wiki": entry, "new": absent}), "is not in"),
        (with("headersHelper", "sh h.sh".into()), "now also gets `headersHelper`"),
        (with("headers", json!({"X-Key": "${OTHER}"})), "now also gets `headers.X-Key`"),
        (with("env", json!({"A_TOKEN": "${A}", "PATH": "./bin"})), "now also gets `PATH`"),
        (with("env", json!({"A_TOKEN": "${B}"})), "now has `${B}` for `A_TOKEN`"),
    ] {
        project.write(".mcp.json", json!({ "mcpServers": servers }).to_string());
        let (code, messages) = verdict(&check(&project));
        assert!(code == 1 && messages.concat().contains(words), "no `{words}` in {messages:?}");
    }
}
