//! Transactions and read-only mode, which decide whether a write would have lasted.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use super::{Column, Dialect, Error, Statement, statement::Action};

const MAX_TABLES: usize = 4096;
const MAX_NAME: usize = 64;
/// What the prepared statements of one connection may take up.
const MAX_PREPARED_BYTES: usize = 2 << 20;
const OVERHEAD: usize = 256;

/// The names of the tables that clients have made. Clones share them.
#[derive(Clone, Default)]
pub struct Tables(Arc<Mutex<HashSet<String>>>);

impl Tables {
    fn names(&self) -> MutexGuard<'_, HashSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Connection {
    dialect: Dialect,
    tables: Tables,
    temporary: Tables,
    /// Tables that a rollback would undo, and whether each is temporary.
    uncommitted: Vec<(String, bool)>,
    /// The columns of the last cursor, and whether its row is still to come.
    cursor: (Vec<Column>, bool),
    /// The access mode of the present transaction, or in MySQL of the next.
    transaction_is_read_only: Option<bool>,
    pub is_read_only: bool,
    pub in_transaction: bool,
    pub autocommits: bool,
}

impl Connection {
    pub fn new(dialect: Dialect, tables: Tables) -> Self {
        Self {
            dialect,
            tables,
            temporary: Tables::default(),
            uncommitted: Vec::new(),
            cursor: (Vec::new(), false),
            transaction_is_read_only: None,
            is_read_only: false,
            in_transaction: false,
            autocommits: true,
        }
    }

    pub fn columns<'a>(&'a self, statement: &'a Statement) -> &'a [Column] {
        if statement.action == Action::Fetch { &self.cursor.0 } else { &statement.columns }
    }

    pub fn cursor_columns(&self) -> &[Column] {
        &self.cursor.0
    }

    /// Returns whether there is a row.
    pub fn run(&mut self, statement: &Statement, is_failing: bool) -> Result<bool, Error> {
        let is_read_only = self.transaction_is_read_only.unwrap_or(self.is_read_only);
        match &statement.action {
            Action::Read | Action::Write | Action::CreateTable { .. } if is_failing => {
                return Err(Error::Failing);
            }
            Action::Write | Action::CreateTable { .. } if is_read_only => {
                return Err(Error::ReadOnly);
            }
            Action::CreateTable { name, is_temporary, may_exist } => {
                let is_there = self.home(*is_temporary).names().contains(name)
                    || self.uncommitted.iter().any(|(other, _)| other == name);
                if is_there && !may_exist {
                    return Err(Error::TableExists);
                } else if !is_there && name.len() <= MAX_NAME && self.uncommitted.len() < MAX_TABLES
                {
                    self.uncommitted.push((name.clone(), *is_temporary));
                }
                // MySQL cannot roll a new table back.
                if self.dialect == Dialect::MySql {
                    self.commit();
                }
            }
            Action::Begin { is_read_only } => {
                self.in_transaction = true;
                self.transaction_is_read_only = is_read_only.or(self.transaction_is_read_only);
            }
            Action::Commit => self.commit(),
            Action::Rollback => self.roll_back(),
            Action::ReadOnly { is_on, lasts: true } => self.is_read_only = *is_on,
            Action::ReadOnly { is_on, .. } => self.transaction_is_read_only = Some(*is_on),
            Action::Autocommit(is_on) => self.autocommits = *is_on,
            Action::Declare(columns) => self.cursor = (columns.clone(), true),
            Action::Fetch => return Ok(std::mem::take(&mut self.cursor.1)),
            Action::Read | Action::Write | Action::Other => {}
        }
        Ok(statement.has_row)
    }

    /// Ends the transaction that PostgreSQL puts around statements that are sent together.
    pub fn end_batch(&mut self, has_failed: bool) {
        if has_failed {
            self.uncommitted.clear();
        }
        if !self.in_transaction {
            self.commit();
        }
    }

    fn home(&self, is_temporary: bool) -> &Tables {
        if is_temporary { &self.temporary } else { &self.tables }
    }

    fn commit(&mut self) {
        for (name, is_temporary) in std::mem::take(&mut self.uncommitted) {
            let mut names = self.home(is_temporary).names();
            if names.len() < MAX_TABLES {
                names.insert(name);
            }
        }
        self.roll_back();
    }

    fn roll_back(&mut self) {
        self.uncommitted.clear();
        (self.in_transaction, self.transaction_is_read_only) = (false, None);
    }
}

/// Prepared statements or portals by name, in bounded room.
pub(crate) struct Prepared<T> {
    entries: HashMap<String, (T, usize)>,
    bytes: usize,
}

impl<T> Default for Prepared<T> {
    fn default() -> Self {
        Self { entries: HashMap::new(), bytes: 0 }
    }
}

impl<T> Prepared<T> {
    pub fn insert(&mut self, name: String, entry: T, bytes: usize) -> Result<(), Error> {
        self.remove(&name);
        let bytes = bytes + name.len() + OVERHEAD;
        if self.bytes + bytes > MAX_PREPARED_BYTES {
            return Err(Error::TooLarge);
        }
        self.bytes += bytes;
        self.entries.insert(name, (entry, bytes));
        Ok(())
    }

    pub fn get(&mut self, name: &str) -> Result<&mut T, Error> {
        self.entries.get_mut(name).map(|(entry, _)| entry).ok_or(Error::UnknownStatement)
    }

    pub fn remove(&mut self, name: &str) {
        self.bytes -= self.entries.remove(name).map_or(0, |(_, bytes)| bytes);
    }
}

impl Statement {
    /// About how many bytes it takes up.
    pub fn size(&self) -> usize {
        let columns =
            if let Action::Declare(columns) = &self.action { columns } else { &self.columns };
        let columns = columns.iter().map(|it| size_of::<Column>() + it.name.len() + it.value.len());
        columns.sum::<usize>() + self.parameters.len() * 8
    }
}
