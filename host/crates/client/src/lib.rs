//! An MCP client that keeps raw bytes and survives a hostile server.
