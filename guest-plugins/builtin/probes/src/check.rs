//! The ids of the checks that `plugin.json` declares.

pub const PATH: &str = "path-traversal";
pub const COMMAND: &str = "command-injection";
pub const ARGUMENT: &str = "argument-injection";
pub const CODE: &str = "code-injection";
pub const SQL: &str = "sql-injection";
pub const SSRF: &str = "ssrf";
pub const SECRET: &str = "secret-leak";
pub const PROMPT: &str = "prompt-injection";
pub const VALIDATION: &str = "input-validation";
pub const ERROR: &str = "error-leak";
pub const CRASH: &str = "crash";
pub const ABUSE: &str = "resource-abuse";
