//! Where mcp-assay keeps its own files. Neither folder is created here.

use std::path::PathBuf;

/// The folder for what can be made again. `None` if the user has no home folder.
pub fn cache_dir() -> Option<PathBuf> {
    folder("MCP_ASSAY_CACHE_DIR", dirs::cache_dir)
}

/// The folder for what the user installed. `None` if the user has no home folder.
pub fn data_dir() -> Option<PathBuf> {
    folder("MCP_ASSAY_DATA_DIR", dirs::data_dir)
}

fn folder(variable: &str, standard: fn() -> Option<PathBuf>) -> Option<PathBuf> {
    match std::env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(value) => std::path::absolute(value).ok(),
        None => standard().map(|base| base.join("mcp-assay")),
    }
}
