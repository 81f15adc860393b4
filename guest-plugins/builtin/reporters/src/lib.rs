//! The reporters that read the report. Reading it takes more code than any of its formats, so they
//! are one component, which the host lists as a plugin for each format.

mod cyclonedx;
mod html;
mod markdown;
mod profile;
mod sarif;
mod terminal;

use mcp_assay_plugin::{
    Reporter, Value, export, log,
    payload::{Fields, RenderOptions},
};
use report_view::View;

struct Reporters;

export!(Reporters: Reporter);

impl Reporter for Reporters {
    fn render(format: &str, report: &str, options: &Value) -> Result<Vec<u8>, String> {
        let render = match format {
            "cyclonedx" => cyclonedx::render,
            "html" => html::render,
            "markdown" => markdown::render,
            "sarif" => sarif::render,
            "terminal" => terminal::render,
            "sandbox-runtime" => {
                return with_notes(profile::sandbox_runtime::render(&View::parse(report)?)?);
            }
            "runtime-policy" => return with_notes(profile::policy::render(&View::parse(report)?)?),
            "toolhive" => return with_notes(profile::toolhive::render(&View::parse(report)?)?),
            other => return Err(format!("it has no format `{other}`")),
        };
        Ok(render(&View::parse(report)?, &RenderOptions::of_value(options)))
    }
}

/// A profile usually goes to a file, so its notes also go to standard error.
fn with_notes(profile: profile::Profile) -> Result<Vec<u8>, String> {
    profile.notes.iter().for_each(|note| log::write(note));
    Ok(profile.text.into_bytes())
}

/// A report with `text` in every string, rendered.
#[cfg(test)]
fn rendered(format: &str, text: &str, options: &Value) -> String {
    let report = report_view::testing::report_holding(text);
    String::from_utf8(Reporters::render(format, &report, options).unwrap()).unwrap()
}
