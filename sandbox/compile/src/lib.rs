//! Compiles Wasm components for mcp-assay, and caches the result.
