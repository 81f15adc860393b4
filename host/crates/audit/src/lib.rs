//! The audit pipeline of mcp-assay.
