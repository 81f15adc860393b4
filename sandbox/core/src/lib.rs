//! The sandbox contract of mcp-assay: the decoy world, its network and the observed events.
