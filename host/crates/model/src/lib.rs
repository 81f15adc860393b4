//! The language-model providers of mcp-assay.
