//! What a statement does and gives.

use super::{
    Column, Dialect, Error, Kind, columns, parameters,
    tokens::{self, Class, Token, find},
};
use crate::{Output, Request};

const MAX_STATEMENT: usize = 256 << 10;
const MAX_STATEMENTS: usize = 256;
const MAX_COLUMNS: usize = 1600;
const READS: &str = "select with values table show describe desc explain call execute fetch (";
const WRITES: &str = "insert update delete merge replace create alter drop truncate grant revoke \
    comment vacuum reindex cluster refresh rename optimize repair load do import";
const OTHERS: &str = "set reset use discard deallocate prepare listen unlisten notify lock unlock \
    savepoint release declare close move analyze check checksum flush kill checkpoint xa";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Read,
    Write,
    CreateTable {
        name: String,
        is_temporary: bool,
        may_exist: bool,
    },
    Begin {
        is_read_only: Option<bool>,
    },
    Commit,
    Rollback,
    /// Forbids or allows writes, for the session or for one transaction.
    ReadOnly {
        is_on: bool,
        lasts: bool,
    },
    Autocommit(bool),
    /// Opens a cursor over these columns.
    Declare(Vec<Column>),
    Fetch,
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub action: Action,
    /// PostgreSQL's name for the command, such as `INSERT`.
    pub tag: String,
    pub columns: Vec<Column>,
    pub has_row: bool,
    /// The type of each parameter, and whether the statement leaves no doubt of it.
    pub parameters: Vec<(Kind, bool)>,
}

pub(crate) fn read(sql: &str, dialect: Dialect) -> Result<Vec<Statement>, Error> {
    if sql.len() > MAX_STATEMENT {
        return Err(Error::TooLarge);
    }
    let tokens = tokens::read(sql, dialect)?;
    let parts = tokens.split(|token| token.is(";") && token.depth == 0).filter(|it| !it.is_empty());
    if parts.clone().count() > MAX_STATEMENTS {
        return Err(Error::TooLarge);
    }
    parts.map(|tokens| statement(tokens, dialect)).collect()
}

/// For a statement to prepare. One that is turned down will never run, so it is logged here.
pub(crate) fn read_one(
    sql: &str,
    dialect: Dialect,
    output: &mut Output,
) -> Result<Option<Statement>, Error> {
    let statement = read(sql, dialect).and_then(|mut all| match all.len() {
        0 | 1 => Ok(all.pop()),
        _ => Err(Error::SeveralStatements),
    });
    output.requests.extend(statement.is_err().then(|| Request::of_sql(sql, &statement)));
    statement
}

fn statement(tokens: &[Token], dialect: Dialect) -> Result<Statement, Error> {
    let action = action(tokens, dialect)?;
    let columns = match action {
        Action::Read | Action::Write => columns::of(tokens, dialect),
        _ => Vec::new(),
    };
    if columns.len() > MAX_COLUMNS {
        return Err(Error::TooLarge);
    }
    let verb = tokens.iter().find(|it| it.depth == 0 && it.is("insert update delete select"));
    let verb = verb.filter(|_| tokens[0].is("with")).unwrap_or(&tokens[0]);
    let tag = if verb.is("( values table with") { "SELECT".into() } else { verb.lower() };
    Ok(Statement {
        has_row: !columns.is_empty() && has_row(tokens),
        parameters: parameters::of(tokens)?,
        tag: tag.to_ascii_uppercase(),
        action,
        columns,
    })
}

/// A later page is empty, so that paging ends. So are drivers' lookups of types, and warnings.
fn has_row(tokens: &[Token]) -> bool {
    let offset = find(tokens, &["offset"]).and_then(|at| tokens.get(at + 1));
    let is_later = offset.is_some_and(|it| it.class == Class::Number && it.text.len() > 1);
    let is_lookup = columns::source(tokens).is_some_and(|table| table == "pg_type");
    !is_later && !is_lookup && find(tokens, &["show", "warnings errors"]).is_none()
}

fn action(tokens: &[Token], dialect: Dialect) -> Result<Action, Error> {
    let first = &tokens[0];
    let has = |words: &[&str]| find(tokens, words).is_some();
    let is_postgres = dialect == Dialect::Postgres;
    let runs = !first.is("explain") || is_postgres && has(&["analyze analyse"]);
    if let Some(action) = new_table(tokens, is_postgres).filter(|_| runs) {
        return Ok(action);
    }
    let changes = || has(&["insert delete", "into from"]) || has(&["update"]) && has(&["set"]);
    Ok(match () {
        () if first.is("begin start") => Action::Begin { is_read_only: access_mode(tokens) },
        () if first.is("commit end") => Action::Commit,
        () if first.is("rollback abort") && has(&["to"]) => Action::Other,
        () if first.is("rollback abort") => Action::Rollback,
        () if first.is("set") || has(&["set_config"]) && read_only_setting(tokens).is_some() => {
            setting(tokens)
        }
        () if first.is("declare") => Action::Declare(columns::of(&tokens[1..], dialect)),
        () if first.is("fetch") => Action::Fetch,
        () if first.is(WRITES) || first.is("with explain") && runs && changes() => Action::Write,
        () if first.is(READS) => Action::Read,
        () if first.is(OTHERS) => Action::Other,
        () if first.is("copy") => return Err(Error::Unsupported),
        () => return Err(Error::Syntax),
    })
}

fn new_table(tokens: &[Token], is_postgres: bool) -> Option<Action> {
    let start = match &tokens[0] {
        first if first.is("create explain") => {
            let create = find(tokens, &["create"])?;
            create + tokens[create..].iter().take(4).position(|it| it.is("table"))?
        }
        first if first.is("select") && is_postgres => find(tokens, &["into"])?,
        _ => return None,
    };
    let skipped =
        tokens[start..].iter().take_while(|it| it.is("into temp temporary table if not exists"));
    let (head, rest) = tokens.split_at(start + skipped.count());
    Some(Action::CreateTable {
        name: tokens::name(rest)?.0.lower(),
        is_temporary: find(head, &["temp temporary"]).is_some(),
        may_exist: find(head, &["if", "not", "exists"]).is_some(),
    })
}

fn access_mode(tokens: &[Token]) -> Option<bool> {
    find(tokens, &["read", "only write"]).map(|at| tokens[at + 1].is("only"))
}

/// The position of a setting such as `default_transaction_read_only`.
fn read_only_setting(tokens: &[Token]) -> Option<usize> {
    tokens.iter().position(|token| token.lower().ends_with("_read_only"))
}

fn setting(tokens: &[Token]) -> Action {
    let is_on = |at: usize| {
        let value = tokens[at + 1..].iter().find(|it| !it.is("= := to ,"));
        value.is_some_and(|it| ["on", "true", "1", "yes"].contains(&it.lower().as_str()))
    };
    let is_local = find(tokens, &["local"]).is_some();
    if let Some(is_on) = access_mode(tokens) {
        Action::ReadOnly { is_on, lasts: find(tokens, &["session global"]).is_some() }
    } else if let Some(at) = read_only_setting(tokens) {
        Action::ReadOnly { is_on: is_on(at), lasts: !is_local }
    } else if find(tokens, &["role authorization"]).is_some() {
        // What a role may do is not known, so it is given the benefit of the doubt.
        Action::ReadOnly { is_on: true, lasts: !is_local }
    } else if let Some(at) = find(tokens, &["autocommit @@autocommit"]) {
        Action::Autocommit(is_on(at))
    } else {
        Action::Other
    }
}
