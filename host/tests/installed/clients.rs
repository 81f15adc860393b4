//! Each client's configuration is found and read, however it was saved.

use serde_json::Value;

use super::{fixture, installed};
use crate::support::Project;

const SETTINGS: &str =
    if cfg!(target_os = "macos") { "home/Library/Application Support" } else { "home/.config" };

/// A fixture, where its client keeps it, and what it sets up.
const CONFIGS: [(&str, &str, &[&str]); 10] = [
    (
        "claude-desktop.json",
        "SETTINGS/Claude/claude_desktop_config.json",
        &[
            "claude-desktop notes: npx|-y|@example/notes|/home/zoë/My Notes, env NOTES_API_KEY|NOTES_LOCALE, \
           secret NOTES_API_KEY, unpinned @example/notes",
        ],
    ),
    (
        "claude-code.json",
        "home/.claude.json",
        &[
            "claude-code clock: uvx|example-clock==1.2.0",
            "claude-code orders: https://orders.example/mcp, secret Authorization",
        ],
    ),
    (
        "claude-code-project.json",
        ".mcp.json",
        &["claude-code tickets: node|${TICKETS_HOME:-.}/server.js, env TICKETS_TOKEN"],
    ),
    (
        "cursor.json",
        ".cursor/mcp.json",
        &["cursor database: python|${workspaceFolder}/db.py|postgres://app:***@db.example/main, \
           secret argument 2"],
    ),
    (
        "vscode.json",
        ".vscode/mcp.json",
        &[
            "vscode search: docker|run|-i|--rm|-e|SEARCH_KEY|registry.example/search, \
             env PORT|SEARCH_KEY, unpinned registry.example/search",
            "vscode editor: unix:///tmp/editor.sock#/mcp",
        ],
    ),
    ("copilot.json", "home/.copilot/mcp-config.json", &["copilot pages: npx|@example/pages@2.0.1"]),
    (
        "windsurf.json",
        "home/.codeium/windsurf/mcp_config.json",
        &["windsurf design: https://design.example/mcp?api_key=***, secret its URL, off"],
    ),
    (
        "codex.toml",
        "home/.codex/config.toml",
        &[
            "codex boards: https://boards.example/mcp, off",
            "codex manuals: npx|-y|@example/manuals@latest, env MANUALS_LANGUAGE|MANUALS_TOKEN, \
             unpinned @example/manuals@latest",
        ],
    ),
    ("gemini.json", "home/.gemini/settings.json", &["gemini maps: https://maps.example/mcp"]),
    (
        "zed.json",
        "home/.config/zed/settings.json",
        &[
            "zed wiki: uvx|example-wiki|--token|***, secret --token, unpinned example-wiki",
            "zed older: /opt/older/bin/serve|--stdio, env DEBUG",
        ],
    ),
];

fn in_a_line(server: &Value) -> String {
    fn words(value: &Value) -> String {
        match value {
            Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join("|"),
            Value::Object(fields) => words(&fields["name"]),
            other => other.as_str().unwrap_or_default().into(),
        }
    }
    let [client, name, command, url] =
        ["client", "name", "command", "url"].map(|key| words(&server[key]));
    let mut line = format!("{client} {name}: {command}{url}");
    for (label, key) in [("env", "env"), ("secret", "secrets_in_config"), ("unpinned", "unpinned")]
    {
        let value = words(&server[key]);
        if !value.is_empty() {
            line += &format!(", {label} {value}");
        }
    }
    line + if server["enabled"] == true { "" } else { ", off" }
}

/// Saves every fixture as `save` says, and checks what is found with no file named.
fn assert_all_are_read(save: impl Fn(&str, bool) -> Vec<u8>) {
    let project = Project::new();
    for (name, place, _) in CONFIGS {
        let content = save(&fixture(name), name.ends_with(".toml"));
        project.write(&place.replace("SETTINGS", SETTINGS), content);
    }
    let list = installed(&project, &["--list", "--format", "json"]).report();
    assert_eq!(list["problems"], serde_json::json!([]));
    // The machine may have a managed file of its own.
    let is_ours = |server: &&Value| !server["config"].as_str().unwrap().contains("managed-mcp");
    let servers = list["servers"].as_array().unwrap().iter();
    let mut found: Vec<_> = servers.filter(is_ours).map(in_a_line).collect();
    let mut expected: Vec<_> = CONFIGS.iter().flat_map(|config| config.2).copied().collect();
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
    assert!(!project.path("ran").exists());
}

#[test]
fn each_clients_file_is_found_and_read() {
    assert_all_are_read(|text, _| text.into());
}

#[test]
fn a_byte_order_mark_and_other_line_endings_change_nothing() {
    assert_all_are_read(|text, _| format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into());
    assert_all_are_read(|text, _| text.replace('\n', "\r").into());
}

#[test]
fn utf16_changes_nothing() {
    let windows = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    assert_all_are_read(|text, _| {
        windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()
    });
    assert_all_are_read(|text, _| {
        windows(text).encode_utf16().flat_map(u16::to_be_bytes).collect()
    });
}

#[test]
fn comments_and_trailing_commas_change_nothing() {
    assert_all_are_read(|text, is_toml| {
        let text = text.replace("\"]", "\",]");
        if is_toml {
            return text.replace('\n', " # a note\n").into();
        }
        format!("/* \"mcpServers\": {{}} */\n{}", text.replace('\n', " // a \"note\"\n")).into()
    });
}

#[test]
fn odd_spacing_changes_nothing() {
    assert_all_are_read(|text, _| text.replace("  ", "\t").replace('\n', " \t\n\n").into());
    assert_all_are_read(|text, _| {
        text.replace("  ", "\u{A0}\u{A0}").replace("\": ", "\" :").into()
    });
}

#[test]
fn pasting_from_a_web_page_changes_nothing() {
    assert_all_are_read(|text, _| {
        format!("```json\n{}```\n", text.replace(" = ", "\u{A0}=\u{A0}")).into()
    });
}

#[test]
fn an_ambiguous_file_is_named_with_line_and_cause() {
    let project = Project::new();
    for (content, parts) in [
        ("{\"mcpServers\": {\n\"a\": {},\n\"a\": {}}}", ["mine.json:3:", "also on line 2"]),
        (
            "{\"mcpServers\": {\"a\": {\n\"command\": \"C:\\Users\"}}}",
            ["mine.json:2:", "backslash"],
        ),
        ("{\n\n\"mcpServers\": []}", ["mine.json:3:", "must map each server's name"]),
        ("{\"name\": \"a package\"}", ["mine.json", "not a client configuration"]),
    ] {
        project.write("mine.json", content);
        installed(&project, &["--list", "mine.json"]).assert_refused(&parts);
    }
    installed(&project, &["--list", "absent.json"]).assert_refused(&["absent.json"]);
}

#[test]
fn the_list_goes_on_past_a_broken_file_and_a_broken_entry_and_runs_nothing() {
    let project = Project::new();
    project.write(".cursor/mcp.json", "{\n\"mcpServers\": {");
    project.write(
        ".mcp.json",
        r#"{"mcpServers": {
            "broken": {"args": 7},
            "loud\u001b[2J": {"command": "touch", "args": ["ran"]}
        }}"#,
    );
    let run = installed(&project, &["--list", "."]);
    assert_eq!(run.code, Some(0), "{run:#?}");
    for part in [".cursor/mcp.json:2:", "line 2: it has neither", "touch ran", "2 servers"] {
        assert!(run.stdout.contains(part), "no `{part}` in: {}", run.stdout);
    }
    assert!(!run.stdout.contains('\x1b') && !project.path("ran").exists());
}

#[test]
fn no_report_replaces_a_configuration() {
    let project = Project::new();
    project.write(".mcp.json", fixture("copilot.json"));
    installed(&project, &["--list", ".", "-o", ".mcp.json"]).assert_refused(&["would overwrite"]);
}
