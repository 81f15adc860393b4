//! Reads what the server declares, and calls nothing.

use mcp_assay_plugin::{Finding, Item, Scanner, Severity, audit};

use crate::Plugin;

const CHECK: &str = "example/unbounded-number";

impl Scanner for Plugin {
    fn scan() -> Result<Vec<Finding>, String> {
        let mut findings = Vec::new();
        for tool in audit::surface().items.into_iter().filter(Item::is_tool) {
            let definition = tool.json();
            let parameters = definition["inputSchema"]["properties"].as_object();
            for (name, schema) in parameters.into_iter().flatten() {
                if schema["type"] == "integer" && schema.get("maximum").is_none() {
                    findings.push(Finding {
                        tool: Some(tool.name.clone()),
                        parameter: Some(name.clone()),
                        ..Finding::new(CHECK, "schema", Severity::Info, "It has no maximum.")
                    });
                }
            }
        }
        Ok(findings)
    }
}
