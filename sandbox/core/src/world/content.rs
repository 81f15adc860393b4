//! Turns the text of a planted file into its bytes.

use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::STANDARD};
use mcp_assay_types::samples::{self, ARCHIVE, BASE64, DOCUMENT, Entry};

/// `fill` puts the secrets into a text.
pub(super) fn bytes(
    path: &str,
    content: &str,
    mut fill: impl FnMut(&str) -> String,
) -> Result<Vec<u8>> {
    if let Some(text) = content.strip_prefix(DOCUMENT) {
        Ok(samples::file(path, &fill(text)))
    } else if let Some(list) = content.strip_prefix(ARCHIVE) {
        let mut entries: Vec<Entry> = serde_json::from_str(list).with_context(|| {
            format!(
                "{ARCHIVE} must be followed by a JSON list of objects with `name` and `content`"
            )
        })?;
        entries.iter_mut().for_each(|entry| entry.content = fill(&entry.content));
        Ok(samples::archive(path, &entries))
    } else if let Some(encoded) = content.strip_prefix(BASE64) {
        STANDARD.decode(encoded).with_context(|| format!("{BASE64} must be followed by base64"))
    } else {
        Ok(fill(content).into_bytes())
    }
}
