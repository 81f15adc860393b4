//! The plugin runtime of mcp-assay, with the built-in plugins.
