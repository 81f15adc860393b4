//! Reads files as people save them, and writes them atomically.
