//! Decides how the report looks: one line for each finding.

use mcp_assay_plugin::{Reporter, Value, serde_json, types::Report};

use crate::Plugin;

impl Reporter for Plugin {
    fn render(_format: &str, report: &str, _options: &Value) -> Result<Vec<u8>, String> {
        let report: Report = serde_json::from_str(report).map_err(|error| error.to_string())?;
        let mut text = String::new();
        for finding in &report.findings {
            let (severity, confidence) = (finding.severity.name(), finding.confidence.name());
            let tool = finding.tool.as_deref().unwrap_or("-");
            let line = [severity, confidence, &finding.check, tool, &finding.message].join(" | ");
            // Part of this is the server's text, which must not control the terminal.
            text += &line.replace(char::is_control, " ");
            text += "\n";
        }
        Ok(text.into_bytes())
    }
}
