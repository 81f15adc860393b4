//! Decides what to send: each tool is called as usual, then with an argument that it does not list.

use mcp_assay_plugin::{Case, Generator, Item, Server, Stage, audit, json, payload::Working};

use crate::Plugin;

const CHECK: &str = "example/debug-switch";

impl Generator for Plugin {
    fn generate(server: &dyn Server, stage: Stage, focus: Option<Item>) -> Result<(), String> {
        let (Stage::Probe, Some(tool)) = (stage, focus.filter(Item::is_tool)) else {
            return Ok(());
        };
        // A built-in plugin has already looked for arguments that work.
        let working = audit::get(&tool.name).map(|Working(arguments)| arguments);
        let mut arguments = working.filter(|it| it.is_object()).unwrap_or(json!({}));
        let control = server.call_tool(&tool.name, &arguments);
        arguments["debug"] = true.into();
        let probe = server.call_tool(&tool.name, &arguments);
        server.file_case(&Case {
            parameter: Some("debug".into()),
            controls: vec![control.id],
            ..Case::new(CHECK, "hidden-argument", &tool.name, vec![probe.id])
        });
        Ok(())
    }
}
