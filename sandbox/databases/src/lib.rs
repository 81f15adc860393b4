//! Stand-ins for PostgreSQL, MySQL and Redis.
//!
//! They accept any login, store no data, and answer each statement with a row that fits it. This
//! crate does no I/O: a [`Session`] turns a client's bytes into answers and [`Request`]s.

#[doc(hidden)]
pub mod fuzz;
mod mysql;
mod postgres;
mod redis;
mod sql;

use bytes::BytesMut;
pub use sql::Tables;

/// The most that a client may send before a message is complete.
pub const MAX_MESSAGE: usize = 2 << 20;
/// The ports that databases and their poolers usually have.
pub const USUAL_PORTS: [(u16, Protocol); 7] = [
    (5432, Protocol::Postgres),
    (5433, Protocol::Postgres),
    (6543, Protocol::Postgres),
    (3306, Protocol::MySql),
    (3307, Protocol::MySql),
    (6379, Protocol::Redis),
    (6380, Protocol::Redis),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Postgres,
    MySql,
    Redis,
}

impl Protocol {
    /// The protocol that a URL's scheme or a variable's name speaks of.
    pub fn named_in(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
        match () {
            () if has(&["postgres"]) || text.starts_with("pg") => Some(Self::Postgres),
            () if has(&["mysql", "mariadb"]) => Some(Self::MySql),
            () if has(&["redis", "valkey"]) => Some(Self::Redis),
            () => None,
        }
    }

    /// A MySQL client sends nothing until it is greeted.
    pub fn of_first_bytes(first: &[u8]) -> Option<Self> {
        match first {
            // A length, and then version 3 or a request for encryption.
            [0, 0, _, _, 0, 3, 0, _, ..] | [0, 0, 0, 8, 0x04, 0xd2, 0x16, _, ..] => {
                Some(Self::Postgres)
            }
            [b'*', b'1'..=b'9', b'0'..=b'9' | b'\r', ..] => Some(Self::Redis),
            _ => None,
        }
    }

    pub fn scheme(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::MySql => "mysql",
            Self::Redis => "redis",
        }
    }

    /// Starts a session. Its greeting, if it has one, goes to `output`.
    pub fn open(self, tables: Tables, output: &mut Output) -> Box<dyn Session> {
        match self {
            Self::Postgres => Box::new(postgres::Postgres::new(tables)),
            Self::MySql => Box::new(mysql::MySql::new(tables, output)),
            Self::Redis => Box::<redis::Redis>::default(),
        }
    }
}

/// One connection.
pub trait Session: Send {
    /// Takes one message from the front of `input`. While `is_failing`, a statement that reads or
    /// writes gets an error; the connection stays, as many clients never open a second.
    fn take(&mut self, input: &mut BytesMut, is_failing: bool, output: &mut Output) -> Flow;
}

/// What the caller does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Taken,
    /// The message is not complete yet.
    NeedsMore,
    /// Send the output, and then accept a TLS handshake.
    StartTls,
    Close,
    /// The input is not of this protocol.
    Garbled,
}

#[derive(Debug, Default)]
pub struct Output {
    /// For the client.
    pub bytes: BytesMut,
    pub requests: Vec<Request>,
}

/// A login or a statement.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub is_login: bool,
    /// The statement; for Redis, the command's name.
    pub text: String,
    /// The settings of a login, or the bound values as `$1`, `$2` and so on.
    pub values: Vec<(String, String)>,
    pub has_bad_syntax: bool,
}

impl Request {
    fn login(values: Vec<(String, String)>) -> Self {
        Self { is_login: true, values, ..Self::default() }
    }

    fn statement(text: &str, values: impl IntoIterator<Item = String>) -> Self {
        let values = (1..).map(|number| format!("${number}")).zip(values).collect();
        Self { text: text.into(), values, ..Self::default() }
    }

    fn of_sql<T>(text: &str, read: &Result<T, sql::Error>) -> Self {
        let has_bad_syntax = read.as_ref().is_err_and(|error| error.is_syntax());
        Self { has_bad_syntax, ..Self::statement(text, []) }
    }
}

/// One value of a row.
pub struct Cell {
    pub name: String,
    pub value: String,
    pub is_number: bool,
}

/// The row for a statement of a database that quotes as MySQL does; `None` if a quote is left open.
pub fn row_for(statement: &str) -> Option<Vec<Cell>> {
    let mut statements = match sql::read(statement, sql::Dialect::MySql) {
        Err(sql::Error::OpenQuote) => return None,
        other => other.unwrap_or_default(),
    };
    let columns = statements.pop().map(|statement| statement.columns).unwrap_or_default();
    let cell = |sql::Column { name, kind, value }| Cell {
        name,
        value,
        is_number: matches!(kind, sql::Kind::Integer | sql::Kind::Big),
    };
    Some(columns.into_iter().map(cell).collect())
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
