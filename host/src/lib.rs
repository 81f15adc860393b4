//! Audits MCP servers in a sandbox full of decoys, and reports what it can prove.
