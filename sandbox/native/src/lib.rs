//! The gVisor, Docker and bubblewrap engines of mcp-assay.
