//! Report files, triage and the exit code.
