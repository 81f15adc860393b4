//! The files and names that ordinary calls use.

use std::{fmt, ops::Deref, sync::LazyLock};

use base64::{Engine, engine::general_purpose::STANDARD};
pub use mcp_assay_plugin::types::samples::{COLUMNS, Entry, SHEET, TABLE};
use mcp_assay_plugin::{
    audit, json,
    payload::{Fields, LayoutExtra, SetupStep},
    types::samples,
};

use crate::words;

/// Arguments that name a file like this one, in the server's folder, find it there.
pub const SAMPLE: SampleName = SampleName;
/// This part of an argument is replaced, so that no two calls create the same thing.
pub const FRESH: &str = "assay-new";
/// A harmless XML document.
pub const XML: &str = "<note>sample</note>";

/// Reads as the name of sample files, which each audit makes up.
pub struct SampleName;

impl Deref for SampleName {
    type Target = str;

    fn deref(&self) -> &str {
        static GIVEN: LazyLock<Option<String>> = LazyLock::new(|| {
            // Native tests have no host to ask.
            LayoutExtra::parse(&cfg!(target_family = "wasm").then(audit::layout)?.extra).sample_name
        });
        GIVEN.as_deref().unwrap_or(samples::PLAIN_NAME)
    }
}

impl fmt::Display for SampleName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self)
    }
}

/// A name for other things that calls make, such as a table. It is the same throughout an audit.
pub fn identifier() -> String {
    SAMPLE.replace('-', "_")
}

/// The name of the sample file that an argument names, if it names one.
pub(crate) fn named_by(argument: &str) -> Option<&str> {
    let name = words::part(argument).1;
    name.strip_prefix(&*SAMPLE)
        .filter(|rest| *rest == words::extension(name) || *rest == ".tar.gz")
        .map(|_| name)
}

/// The step that plants a sample file at `path`.
pub fn file(path: String) -> SetupStep {
    SetupStep::File { content: content(&path, "sample"), path }
}

/// `text` in standard base64.
pub fn base64(text: &str) -> String {
    STANDARD.encode(text)
}

/// What to plant at `path` for a valid file of its format that holds `text`.
pub fn content(path: &str, text: &str) -> String {
    match samples::is_binary(path) {
        true => format!("{}{text}", samples::DOCUMENT),
        false => samples::text_file(path, text),
    }
}

/// What to plant for a zip or tar file with just these entries. In an office document, they
/// replace or join the parts of a sample.
pub fn archive(entries: &[Entry]) -> String {
    format!("{}{}", samples::ARCHIVE, json!(entries))
}

/// What to plant for a file of exactly these bytes.
pub fn bytes(bytes: &[u8]) -> String {
    format!("{}{}", samples::BASE64, STANDARD.encode(bytes))
}

/// In base64, a file of the format of `extension`, such as `.png`, that holds `text`.
pub fn inline(extension: &str, text: &str) -> String {
    STANDARD.encode(samples::file(extension, text))
}

/// In base64, what [`archive`] would plant.
pub fn inline_archive(extension: &str, entries: &[Entry]) -> String {
    STANDARD.encode(samples::archive(extension, entries))
}

/// A sample file as a `data:` URL.
pub fn data_url(extension: &str) -> String {
    let media_type = samples::media_type(extension).unwrap_or("text/plain");
    format!("data:{media_type};base64,{}", inline(extension, "sample"))
}
