//! Turns a command from a README into something that a sandbox can start.
