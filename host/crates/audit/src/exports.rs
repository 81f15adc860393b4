//! Presents a component's plain functions as an MCP server.
