//! The report format of mcp-assay.
