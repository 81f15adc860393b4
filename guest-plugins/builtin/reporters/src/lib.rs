//! The reporters that read the report. Reading it takes more code than any of its formats, so they
//! are one component, which the host lists as a plugin for each format.

mod html;
mod markdown;
mod sarif;
mod terminal;

use mcp_assay_plugin::{
    Reporter, Value, export,
    payload::{Fields, RenderOptions},
};
use report_view::View;

struct Reporters;

export!(Reporters: Reporter);

impl Reporter for Reporters {
    fn render(format: &str, report: &str, options: &Value) -> Result<Vec<u8>, String> {
        let render = match format {
            "html" => html::render,
            "markdown" => markdown::render,
            "sarif" => sarif::render,
            "terminal" => terminal::render,
            other => return Err(format!("it has no format `{other}`")),
        };
        Ok(render(&View::parse(report)?, &RenderOptions::of_value(options)))
    }
}

/// A report with `text` in every string, rendered.
#[cfg(test)]
fn rendered(format: &str, text: &str, options: &Value) -> String {
    let report = report_view::testing::report_holding(text);
    String::from_utf8(Reporters::render(format, &report, options).unwrap()).unwrap()
}
