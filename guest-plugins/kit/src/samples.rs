//! The files and names that ordinary calls use.

use base64::{Engine, engine::general_purpose::STANDARD};
use mcp_assay_plugin::payload::SetupStep;

use crate::words;

/// Arguments that name a file like this one, in the server's folder, find it there.
pub const SAMPLE: &str = "assay-sample";
/// This part of an argument is replaced, so that no two calls create the same thing.
pub const FRESH: &str = "assay-new";
/// A harmless XML document.
pub const XML: &str = "<note>sample</note>";

/// The name of the sample file that an argument names, if it names one.
pub(crate) fn named_by(argument: &str) -> Option<&str> {
    let name = words::part(argument).1;
    name.strip_prefix(SAMPLE).filter(|rest| *rest == words::extension(name)).map(|_| name)
}

/// The step that plants a sample file at `path`.
pub fn file(path: String) -> SetupStep {
    SetupStep::File { content: content(&path, "sample"), path }
}

/// `text` in standard base64.
pub fn base64(text: &str) -> String {
    STANDARD.encode(text)
}

/// A file that holds `text`, and parses as its extension promises where that is cheap.
pub fn content(path: &str, text: &str) -> String {
    match words::extension(path) {
        ".json" | ".jsonl" | ".ipynb" => format!("{{\"note\": \"{text}\"}}\n"),
        ".xml" | ".html" | ".svg" => format!("<p>{text}</p>\n"),
        ".pdf" => format!(
            "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n\
             2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n\
             3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 900 99]/Contents 4 0 R/Resources\
             <</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n\
             4 0 obj<</Length 0>>stream\nBT /F 9 Tf 9 50 Td ({text}) Tj ET\nendstream endobj\n\
             trailer<</Root 1 0 R/Size 5>>\nstartxref\n0\n%%EOF\n"
        ),
        ".csv" | ".tsv" => format!("note\n{text}\n"),
        ".toml" | ".py" | ".js" | ".ts" => format!("note = \"{text}\"\n"),
        _ => format!("note: {text}\n"),
    }
}
