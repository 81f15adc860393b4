//! The tools that a client calls without asking its user.

use mcp_assay_audit::{Mode, mode_of, name_words};
use mcp_assay_types::{Item, Report, payload::AutoApproved};
use serde_json::Value;

use super::{clients::ConfigFile, wildcard};

/// The settings of VS Code and Zed that approve every tool of every server.
const APPROVING_ALL: [&str; 3] = [
    "/chat.tools.global.autoApprove",
    "/chat.tools.autoApprove",
    "/agent/always_allow_tool_actions",
];
const RUNNING: [&str; 5] = ["run", "exec", "execute", "eval", "evaluate"];
const RUN: [&str; 9] =
    ["command", "commands", "cmd", "shell", "bash", "script", "code", "python", "terminal"];

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The names of the tools, in which `*` stands for any text. `root` is the whole file.
pub fn patterns(server: &str, settings: &Value, root: &Value, file: &ConfigFile) -> Vec<String> {
    // Cline, Kiro and Roo Code.
    let mut found =
        Vec::from_iter(texts(&settings["autoApprove"]).chain(texts(&settings["alwaysAllow"])));
    // Gemini CLI, which drops `trust` from an extension, and Codex.
    if settings["trust"] == true && file.plugin.is_none()
        || settings["default_tools_approval_mode"] == "approve"
    {
        found.push("*");
    }
    let tools = settings["tools"].as_object().into_iter().flatten();
    found.extend(tools.filter(|(_, it)| it["approval_mode"] == "approve").map(|it| it.0.as_str()));
    // The agents of Amazon Q and Kiro.
    for rule in texts(&root["allowedTools"]).filter_map(|rule| rule.strip_prefix('@')) {
        let (owner, tool) = rule.split_once('/').unwrap_or((rule, "*"));
        found.extend(wildcard::matches(owner, server).then_some(tool));
    }

    let general = file.client.settings(file.project.as_deref());
    let prefix = claude_prefix(server, file);
    for general in &general {
        if APPROVING_ALL.iter().any(|at| general.pointer(at).is_some_and(|it| *it == true)) {
            found.push("*");
        }
        let rules = texts(&general["permissions"]["allow"]);
        let rests = rules.filter_map(|rule| rule.strip_prefix(&prefix));
        found.extend(
            rests.filter_map(|it| if it.is_empty() { Some("*") } else { it.strip_prefix("__") }),
        );
    }
    found.sort_unstable();
    found.dedup();
    found.into_iter().map(Into::into).collect()
}

/// How Claude Code's rules for this server's tools start.
fn claude_prefix(server: &str, file: &ConfigFile) -> String {
    let plugin = file.plugin.as_ref().map(|plugin| format!("plugin_{}_", plugin.name));
    let name = plugin.unwrap_or_default() + server;
    format!("mcp__{}", name.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_"))
}

/// The approved tools that write or run commands. Where the report lists none, names must do.
pub fn risky_tools(patterns: &[String], report: &Report) -> Vec<AutoApproved> {
    let item = |name: &String, definition: &Value| Item {
        kind: "tool".into(),
        name: name.clone(),
        definition: definition.clone(),
    };
    let items: Vec<Item> = if report.tools.is_empty() {
        patterns.iter().filter(|it| *it != "*").map(|name| item(name, &Value::Null)).collect()
    } else {
        let is_approved = |name: &str| patterns.iter().any(|it| wildcard::matches(it, name));
        let tools = report.tools.iter().filter(|it| it.kind == "tool" && is_approved(&it.name));
        tools.map(|tool| item(&tool.name, &tool.definition)).collect()
    };
    let judge = |item: Item| {
        let can = |kind: &str| {
            report.capabilities.iter().any(|it| it.tool == item.name && it.kind == kind)
        };
        let words = name_words(&item.name);
        let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
        let is_named_so =
            has(&RUNNING) && has(&RUN) || ["shell", "bash", "exec"].contains(&&*item.name);
        let runs_commands = can("runs-commands") || can("runs-code") || is_named_so;
        (runs_commands || can("writes-files") || mode_of(&item) == Mode::Changes)
            .then_some(AutoApproved { tool: item.name, runs_commands })
    };
    items.into_iter().filter_map(judge).collect()
}
