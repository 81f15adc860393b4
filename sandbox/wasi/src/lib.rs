//! The wasmtime engine of mcp-assay, for servers compiled to WASI.
