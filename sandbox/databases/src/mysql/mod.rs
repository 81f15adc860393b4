//! MySQL's client/server protocol, version 4.1: text queries and prepared statements.

mod read;
mod write;

use bytes::{Buf, BytesMut};

use self::{read::Reader, write::Writer};
use crate::{
    Flow, MAX_MESSAGE, Output, Request, Session,
    sql::{self, Connection, Dialect, Error, Prepared, Statement, Tables},
    text_of,
};

const PROTOCOL_41: u32 = 1 << 9;
const SSL: u32 = 1 << 11;
const MULTI_STATEMENTS: u32 = 1 << 16;
const FAST_LOGIN: &str = "caching_sha2_password";

const QUIT: u8 = 0x01;
const QUERY: u8 = 0x03;
const PREPARE: u8 = 0x16;
const EXECUTE: u8 = 0x17;
const SEND_LONG_DATA: u8 = 0x18;
const CLOSE: u8 = 0x19;
const SET_OPTION: u8 = 0x1b;
const RESET_CONNECTION: u8 = 0x1f;

struct Parsed {
    text: String,
    statement: Statement,
    /// A client sends the parameters' types only when they change.
    types: Vec<u8>,
}

pub(crate) struct MySql {
    /// The client's capabilities, once it has logged in.
    flags: Option<u32>,
    tables: Tables,
    connection: Connection,
    statements: Prepared<Parsed>,
    last_id: u32,
}

impl Session for MySql {
    fn take(&mut self, input: &mut BytesMut, is_failing: bool, output: &mut Output) -> Flow {
        let [a, b, c, sequence, ..] = input[..] else { return Flow::NeedsMore };
        let length = u32::from_le_bytes([a, b, c, 0]) as usize;
        if length > MAX_MESSAGE || length == 0 || self.flags.is_none() && sequence > 2 {
            return Flow::Garbled;
        } else if input.len() < 4 + length {
            return Flow::NeedsMore;
        }
        let mut writer = Writer::after(sequence);
        let packet = &input[4..4 + length];
        let flow = match self.flags {
            None => self.log_in(packet, &mut writer, output).unwrap_or(Flow::Garbled),
            Some(_) if packet[0] == QUIT => Flow::Close,
            Some(_) => {
                if let Err(error) = self.command(packet, is_failing, &mut writer, output) {
                    writer.error(error);
                }
                Flow::Taken
            }
        };
        output.bytes.extend_from_slice(&writer.bytes);
        input.advance(4 + length);
        flow
    }
}

impl MySql {
    pub fn new(tables: Tables, output: &mut Output) -> Self {
        output.bytes.extend_from_slice(&Writer::greeting(FAST_LOGIN));
        let connection = Connection::new(Dialect::MySql, tables.clone());
        Self { flags: None, tables, connection, statements: Prepared::default(), last_id: 0 }
    }

    fn log_in(&mut self, packet: &[u8], writer: &mut Writer, output: &mut Output) -> Option<Flow> {
        let mut reader = Reader(packet);
        let flags = reader.integer(4).map(|it| it as u32).filter(|it| it & PROTOCOL_41 != 0)?;
        reader.bytes(28)?;
        if reader.0.is_empty() {
            return (flags & SSL != 0).then_some(Flow::StartTls);
        }
        let user = text_of(reader.terminated()?);
        // The rest is the scrambled password, the database, the plugin and the client's attributes.
        let (has_password, rest) = (reader.0.first() != Some(&0), text_of(reader.0));
        if has_password && rest.contains(FAST_LOGIN) {
            // "The password is known from the cache".
            writer.packet(&[1, 3]);
        }
        output.requests.push(Request::login(vec![("user".into(), user), ("auth".into(), rest)]));
        self.flags = Some(flags);
        writer.ok(0, self.status(false));
        Some(Flow::Taken)
    }

    fn status(&self, has_more: bool) -> u16 {
        let Connection { in_transaction, autocommits, .. } = self.connection;
        u16::from(in_transaction) | u16::from(autocommits) << 1 | u16::from(has_more) << 3
    }

    fn command(
        &mut self,
        packet: &[u8],
        is_failing: bool,
        writer: &mut Writer,
        output: &mut Output,
    ) -> Result<(), Error> {
        let mut body = Reader(&packet[1..]);
        match packet[0] {
            QUERY => return self.query(&text_of(body.0), is_failing, writer, output),
            PREPARE => return self.prepare(text_of(body.0), writer, output),
            EXECUTE => return self.execute(body, is_failing, writer, output),
            CLOSE => self.statements.remove(&body.integer(4).unwrap_or(0).to_string()),
            SEND_LONG_DATA => output.requests.push(Request::statement("", [text_of(body.0)])),
            SET_OPTION => {
                let several = if body.integer(2) == Some(0) { MULTI_STATEMENTS } else { 0 };
                self.flags = self.flags.map(|flags| flags & !MULTI_STATEMENTS | several);
                writer.end(self.status(false));
            }
            RESET_CONNECTION => {
                self.connection = Connection::new(Dialect::MySql, self.tables.clone());
                writer.ok(0, self.status(false));
            }
            // A ping, or a change of database or user.
            _ => {
                let text = vec![("auth".into(), text_of(body.0))];
                output.requests.extend((!body.0.is_empty()).then(|| Request::login(text)));
                writer.ok(0, self.status(false));
            }
        }
        Ok(())
    }

    fn query(
        &mut self,
        text: &str,
        is_failing: bool,
        writer: &mut Writer,
        output: &mut Output,
    ) -> Result<(), Error> {
        let statements = sql::read(text, Dialect::MySql);
        output.requests.push(Request::of_sql(text, &statements));
        let statements = statements?;
        let takes_several = self.flags.is_some_and(|flags| flags & MULTI_STATEMENTS != 0);
        if statements.is_empty() {
            writer.ok(0, self.status(false));
        } else if statements.len() > 1 && !takes_several {
            return Err(Error::SeveralStatements);
        }
        for (number, statement) in (1..).zip(&statements) {
            self.connection.run(statement, is_failing)?;
            writer.result(statement, false, self.status(number < statements.len()));
        }
        Ok(())
    }

    fn prepare(
        &mut self,
        text: String,
        writer: &mut Writer,
        output: &mut Output,
    ) -> Result<(), Error> {
        let statement = sql::read_one(&text, Dialect::MySql, output)?.ok_or(Error::Syntax)?;
        self.last_id = self.last_id.wrapping_add(1);
        let (name, status) = (self.last_id.to_string(), self.status(false));
        let bytes = text.len() + statement.size();
        self.statements.insert(
            name.clone(),
            Parsed { text, statement, types: Vec::new() },
            bytes,
        )?;
        writer.prepared(self.last_id, &self.statements.get(&name)?.statement, status);
        Ok(())
    }

    fn execute(
        &mut self,
        mut body: Reader,
        is_failing: bool,
        writer: &mut Writer,
        output: &mut Output,
    ) -> Result<(), Error> {
        let parsed = self.statements.get(&body.integer(4).unwrap_or(0).to_string())?;
        let sent = body.0;
        let values = body.parameters(parsed.statement.parameters.len(), &mut parsed.types);
        let values = values.unwrap_or_else(|| vec![text_of(sent)]);
        output.requests.push(Request::statement(&parsed.text, values));
        let statement = parsed.statement.clone();
        self.connection.run(&statement, is_failing)?;
        writer.result(&statement, true, self.status(false));
        Ok(())
    }
}
