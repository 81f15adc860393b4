//! Decides how the report looks: one line for each finding.

use mcp_assay_plugin::{Reporter, Value, parse};

use crate::Plugin;

impl Reporter for Plugin {
    fn render(_format: &str, report: &str, _options: &Value) -> Result<Vec<u8>, String> {
        let report = parse(report);
        let mut text = String::new();
        for finding in report["findings"].as_array().into_iter().flatten() {
            let fields = ["severity", "confidence", "check", "tool", "message"];
            let line = fields.map(|key| finding[key].as_str().unwrap_or("-")).join(" | ");
            // Part of this is the server's text, which must not control the terminal.
            text += &line.replace(char::is_control, " ");
            text += "\n";
        }
        Ok(text.into_bytes())
    }
}
