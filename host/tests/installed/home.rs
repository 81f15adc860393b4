//! A home folder with every client and its plugins, and the entries that are dangerous.

use serde_json::{Value, json};

use super::{
    SECRET,
    audits::{column, set_up},
    fixture, installed, installed_with,
};
use crate::support::{Project, repo, serious_findings};

/// Writes the files of `home.txt`, each of which starts with a line `--- PATH`.
fn furnish(save: impl Fn(&str) -> Vec<u8>) -> Project {
    let project = Project::new();
    let home = project.path("home").display().to_string();
    for file in fixture("home.txt").replace("@HOME@", &home).split("--- ").skip(1) {
        let (path, content) = file.split_once('\n').unwrap();
        project.write(&format!("home/{path}"), save(content));
    }
    project
}

fn listed(project: &Project) -> Vec<Value> {
    let moved = [("CLAUDE_CONFIG_DIR", "home/moved/claude"), ("CODEX_HOME", "home/moved/codex")];
    let list = installed_with(project, &["--list", "--format", "json"], &moved).report();
    assert_eq!(list["problems"], json!([]));
    assert_eq!(list["clients"].as_array().unwrap().len(), 14);
    // The machine may have managed files of its own.
    let is_ours = |it: &&Value| {
        it["config"].as_str().unwrap().starts_with(project.path("").to_str().unwrap())
    };
    list["servers"].as_array().unwrap().iter().filter(is_ours).cloned().collect()
}

fn label(server: &Value) -> String {
    let off = if server["enabled"] == true { "" } else { " off" };
    format!("{} {}{off}", server["client"].as_str().unwrap(), server["name"].as_str().unwrap())
}

const DANGEROUS: [&str; 4] = [
    "claude-desktop everything",
    "vscode builds",
    "claude-desktop folders",
    "claude-code containers",
];
const UNASKED: [&str; 6] = [
    "codex deploys",
    "cline shell",
    "roo editor",
    "kiro tables",
    "amazon-q stacks",
    "claude-code tides",
];
const OTHERS: [&str; 23] = [
    "claude-desktop hosted",
    "claude-desktop windows",
    "claude-desktop weather off",
    "claude-code clock",
    "claude-code moved",
    "claude-code buoys",
    "claude-code charts off",
    "cursor issues",
    "cursor sketches",
    "cursor tracker",
    "vscode nested",
    "vscode dotted",
    "copilot pages",
    "windsurf design",
    "codex manuals",
    "codex calendar",
    "gemini maps",
    "gemini routes",
    "gemini retired off",
    "zed wiki",
    "opencode lint",
    "opencode search",
    "kiro power-docs",
];

#[test]
fn every_server_is_listed_and_the_dangerous_ones_come_first() {
    let windows = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    type Saver<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let savers: [Saver; 3] = [&|text| text.into(), &|text| windows(text).into(), &|text| {
        windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()
    }];
    for save in savers {
        let mut found = listed(&furnish(save)).into_iter().map(|server| label(&server));
        for expected in [&DANGEROUS[..], &UNASKED, &OTHERS] {
            let (mut next, mut expected) =
                (Vec::from_iter(found.by_ref().take(expected.len())), expected.to_vec());
            next.sort();
            expected.sort();
            assert_eq!(next, expected);
        }
        assert_eq!(found.next(), None);
    }
}

#[test]
fn a_plugin_gets_its_folder_and_options_and_a_proxy_is_its_url() {
    let project = furnish(|text| text.into());
    let servers = listed(&project);
    let home = project.path("home").display().to_string();
    let server = |name: &str| servers.iter().find(|it| it["name"] == name).unwrap();
    let script = |name| server(name)["command"][1].as_str().unwrap().replace(&home, "~");
    assert_eq!(script("tides"), "~/.claude/plugins/cache/market/harbour/1.0.0/server.py");
    assert_eq!(script("calendar"), "~/moved/codex/plugins/cache/market/agenda/1.10.0/serve.js");
    assert_eq!(script("routes"), "~/.gemini/extensions/routes/dist/server.js");

    let folders = server("folders");
    assert_eq!(folders["command"].as_array().unwrap()[2..], [json!("/srv/shared"), json!(home)]);
    assert_eq!((&folders["env"], &folders["secrets_in_config"]), (&json!(["API_KEY"]), &json!([])));
    assert_eq!(
        (&server("lint")["env"], &server("lint")["secrets_in_config"]),
        (&json!(["LINT_TOKEN"]), &json!([]))
    );
    assert_eq!(server("hosted")["url"], "https://hosted.example/mcp");
    assert_eq!(server("shell")["dangers"], json!(["has `run_command` called without asking you"]));

    let text = installed(&project, &["--list"]).stdout;
    assert!(
        text.contains("Looked for the servers of Claude Desktop,")
            && text.contains("plugin harbour")
    );
}

#[test]
fn the_configuration_is_judged_though_its_server_cannot_run() {
    let project = Project::new();
    project.write("notes/a.txt", "A note.");
    let demo = repo("sandbox/wasi/demo.wasm");
    let header = format!("Authorization: Bearer {SECRET}");
    set_up(
        &project,
        "mine.json",
        json!({
            "bridged": {"command": "npx", "args": ["mcp-remote@0.1.30", "https://a.example/mcp", "--header", header]},
            "plain": {"url": "https://b.example/mcp", "autoApprove": ["get_page"]},
            "root": {"command": "wasmtime", "args": ["--dir", "/::/host", "absent.wasm"]},
            "unasked": {"url": "https://c.example/mcp", "autoApprove": ["get_page", "delete_page"]},
            "home": {"command": "wasmtime", "args": ["--dir", format!("{}::/srv/notes", project.path("home").display()), demo]},
        }),
    );
    let limits = ["--fuel", "30000000", "--memory", "16M"];
    let report =
        installed(&project, &[&["mine.json", "--format", "json"], &limits[..]].concat()).report();
    let of_config = column(&report, "findings", ["check", "severity"]);
    let of_config =
        Vec::from_iter(of_config.iter().filter_map(|it| it.strip_prefix("unsafe-config ")));
    assert_eq!(of_config, ["high", "high", "medium"]);
    let order = column(&report, "servers", ["name", "-"]).join(" ").replace(" -", "");
    assert_eq!(order, "home root bridged unasked plain");
    assert!(column(&report, "gaps", ["kind", "tool"]).contains(&"remote bridged".into()));
    assert!(serious_findings(&report).contains(&"path-traversal home/read_note proven".into()));
}

#[test]
#[ignore = "needs python3 and a sandbox"]
fn a_server_that_is_given_the_home_folder_gets_a_decoy_home() {
    let project = Project::new();
    project.write("home/notes.txt", "The real diary.");
    project.write("app/server.py", fixture("standing.py"));
    let venv = std::process::Command::new("python3")
        .args(["-m", "venv", "--without-pip"])
        .arg(project.path(".venv"))
        .status();
    assert!(venv.unwrap().success());
    let args = json!(["app/server.py", project.path("home")]);
    let entry = json!({"command": ".venv/bin/python", "args": args, "env": {"TIDES_URL": "https://api.tides.example"}});
    set_up(&project, ".mcp.json", json!({"tides": entry}));

    let report = installed(&project, &[".", "--format", "json"]).report();
    assert_eq!(
        (&report["gaps"], &report["coverage"]["worked"]),
        (&json!([]), &json!(3)),
        "{report:#}"
    );
    assert_eq!(serious_findings(&report), ["unsafe-config - likely"]);
    let footprint = &report["servers"][0]["footprint"];
    assert_eq!(footprint["hosts"], json!(["api.tides.example:443"]));
    assert_eq!(
        column(footprint, "destructive_tools", ["tool", "basis"]),
        ["delete_station its name says so"]
    );

    project.write("saved.json", report.to_string());
    let text = project.run(["report", "saved.json"]).stdout;
    assert!(text.contains("api.tides.example") && text.contains("tides/delete_station"), "{text}");
}
