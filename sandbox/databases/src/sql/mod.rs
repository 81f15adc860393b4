//! What the SQL stand-ins share: reading a statement, and the state of a connection.
//!
//! Statements are read as tokens and not by a grammar, which would turn down valid statements that
//! it does not know. So the only syntax errors are in quotes, comments, brackets and the first word.

mod columns;
mod connection;
mod parameters;
mod statement;
mod tokens;
mod values;

pub use connection::Tables;
pub(crate) use connection::{Connection, Prepared};
pub(crate) use statement::{Statement, read, read_one};
pub(crate) use values::{Column, Kind, MYSQL_VERSION, POSTGRES_SETTINGS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Postgres,
    MySql,
}

/// Why a statement is turned down. No error repeats any of the statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    OpenQuote,
    Syntax,
    SeveralStatements,
    ReadOnly,
    TableExists,
    Unsupported,
    TooLarge,
    UnknownStatement,
    /// The stand-in was told to fail.
    Failing,
}

impl Error {
    pub fn is_syntax(self) -> bool {
        matches!(self, Self::OpenQuote | Self::Syntax)
    }
}
