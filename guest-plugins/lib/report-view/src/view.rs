//! The report, as reporters read it.

use std::ops::Deref;

use mcp_assay_types::Report;
use serde::Deserialize;

/// A report, with the methods that sort it and put it into words.
pub struct View(Report);

impl View {
    pub fn parse(json: &str) -> Result<Self, String> {
        let mut parser = serde_json::Deserializer::from_str(json);
        // The host bounds the depth of a server's messages, which the report then nests deeper.
        parser.disable_recursion_limit();
        let report = Report::deserialize(&mut parser);
        report.map(Self).map_err(|error| format!("the text is not a report: {error}"))
    }
}

impl Deref for View {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}
