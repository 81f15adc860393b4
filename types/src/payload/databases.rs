//! How a database's traffic appears as `request` events.

/// The method of a statement. The body is its text, and bound values are the headers `$1`, `$2` and
/// so on. The event's outcome is `failed` if the statement has a syntax error.
pub const QUERY: &str = "QUERY";
/// The method of a login, whose settings are the headers.
pub const LOGIN: &str = "LOGIN";

/// Whether a request went to the stand-in for PostgreSQL, MySQL or Redis.
pub fn is_database(url: &str) -> bool {
    ["postgres://", "mysql://", "redis://"].iter().any(|scheme| url.starts_with(scheme))
}
