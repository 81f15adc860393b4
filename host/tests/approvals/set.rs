//! A project's servers are approved, and then change in one way at a time.

use serde_json::{Value, json};

use super::{FILE, approve, edit, read, verdict};
use crate::{
    installed::{fixture, installed},
    support::{Project, Run},
};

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
    project.write("tides/requirements.txt", "example-charts==1.0.0\n");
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
        after(servers(), &|project| edit(project, SCRIPT, "today's tides.", "this week's tides.")),
        "has changed the description of `get_tides` from \"Gives today's tides.\" to \"Gives this week's tides.\"; \
         it has other code: server.py changed",
    );
    fails_with(
        after(servers(), &|project| edit(project, "tides/requirements.txt", "1.0.0", "1.0.1")),
        "has other code: requirements.txt changed; it now depends on example-charts 1.0.1, not 1.0.0",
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
