//! Reads a server's JavaScript, TypeScript and Python source.
