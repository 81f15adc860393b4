//! PostgreSQL's protocol, version 3: simple queries, and the extended cycle of parse, bind and execute.

mod encode;

use std::sync::Arc;

use bytes::BytesMut;
use pgwire::messages::{
    DecodeContext, PgWireBackendMessage as Back, PgWireFrontendMessage as Front,
    SslNegotiationMetaMessage as Negotiation,
    data::{NoData, ParameterDescription},
    extendedquery::{Bind, BindComplete, CloseComplete, Describe, Parse, ParseComplete},
    response::{CommandComplete, EmptyQueryResponse, ReadyForQuery, TransactionStatus},
    startup::{
        Authentication, BackendKeyData, NegotiateProtocolVersion, ParameterStatus, SecretKey,
        Startup,
    },
};

use crate::{
    Flow, Output, Request, Session,
    sql::{self, Connection, Dialect, Error, POSTGRES_SETTINGS, Prepared, Statement, Tables},
};

const STATEMENT: u8 = b'S';

struct Parsed {
    text: String,
    /// None for an empty one.
    statement: Option<Statement>,
    types: Vec<u32>,
}

#[derive(Clone)]
struct Portal {
    parsed: Arc<Parsed>,
    values: Vec<String>,
    formats: Vec<i16>,
}

pub(crate) struct Postgres {
    context: DecodeContext,
    connection: Connection,
    statements: Prepared<Arc<Parsed>>,
    portals: Prepared<Portal>,
    /// After an error, messages are skipped until the next `Sync`.
    has_failed: bool,
    /// asyncpg refuses a value of another type than its parameter's, but takes any for `void`.
    checks_types: bool,
}

impl Session for Postgres {
    fn take(&mut self, input: &mut BytesMut, is_failing: bool, output: &mut Output) -> Flow {
        let message = match Front::decode(input, &self.context) {
            Ok(Some(message)) => message,
            Ok(None) => return Flow::NeedsMore,
            Err(_) => return Flow::Garbled,
        };
        let ends_batch = matches!(message, Front::Query(_) | Front::Sync(_) | Front::Startup(_));
        let result = match message {
            Front::SslNegotiation(negotiation) => return self.negotiate(negotiation, output),
            Front::Terminate(_) | Front::CancelRequest(_) => return Flow::Close,
            Front::Startup(startup) => {
                self.log_in(startup, output);
                Ok(())
            }
            Front::Sync(_) | Front::Flush(_) => Ok(()),
            _ if self.has_failed => Ok(()),
            Front::Query(query) => self.query(&query.query, is_failing, output),
            Front::Parse(parse) => self.parse(parse, output),
            Front::Bind(bind) => self.bind(bind, output),
            Front::Describe(describe) => self.describe(describe, output),
            Front::Execute(execute) => self.execute(execute.name, is_failing, output),
            Front::Close(close) => {
                let name = close.name.unwrap_or_default();
                match close.target_type {
                    STATEMENT => self.statements.remove(&name),
                    _ => self.portals.remove(&name),
                }
                send(output, Back::CloseComplete(CloseComplete::new()));
                Ok(())
            }
            _ => Err(Error::Unsupported),
        };
        if let Err(error) = result {
            self.has_failed = true;
            send(output, encode::error(error));
        }
        if ends_batch {
            self.connection.end_batch(std::mem::take(&mut self.has_failed));
            let mut status = TransactionStatus::Transaction;
            if !self.connection.in_transaction {
                (status, self.portals) = (TransactionStatus::Idle, Prepared::default());
            }
            send(output, Back::ReadyForQuery(ReadyForQuery::new(status)));
        }
        Flow::Taken
    }
}

impl Postgres {
    pub fn new(tables: Tables) -> Self {
        Self {
            context: DecodeContext::default(),
            connection: Connection::new(Dialect::Postgres, tables),
            statements: Prepared::default(),
            portals: Prepared::default(),
            has_failed: false,
            checks_types: false,
        }
    }

    fn negotiate(&mut self, negotiation: Negotiation, output: &mut Output) -> Flow {
        if let Negotiation::PostgresGss(_) = negotiation {
            output.bytes.extend_from_slice(b"N");
            return Flow::Taken;
        }
        self.context.awaiting_frontend_ssl = false;
        if let Negotiation::None = negotiation {
            return Flow::Taken;
        }
        output.bytes.extend_from_slice(b"S");
        Flow::StartTls
    }

    /// No password is asked for, since a client that has none would give up.
    fn log_in(&mut self, startup: Startup, output: &mut Output) {
        self.context.awaiting_frontend_startup = false;
        let settings: Vec<_> = startup.parameters.into_iter().collect();
        self.checks_types = settings.iter().any(|(_, value)| value == "'utf-8'");
        self.connection.is_read_only = settings.iter().any(|(name, value)| {
            let setting = format!("{name}={value}").to_ascii_lowercase();
            ["on", "true", "1"].iter().any(|on| setting.contains(&format!("_read_only={on}")))
        });
        output.requests.push(Request::login(settings));
        if startup.protocol_number_minor > 0 {
            let version = NegotiateProtocolVersion::new(3 << 16, Vec::new());
            send(output, Back::NegotiateProtocolVersion(version));
        }
        send(output, Back::Authentication(Authentication::Ok));
        for (name, value) in POSTGRES_SETTINGS {
            send(output, Back::ParameterStatus(ParameterStatus::new(name.into(), value.into())));
        }
        send(output, Back::BackendKeyData(BackendKeyData::new(1, SecretKey::I32(1))));
    }

    fn query(&mut self, text: &str, is_failing: bool, output: &mut Output) -> Result<(), Error> {
        let statements = sql::read(text, Dialect::Postgres);
        output.requests.push(Request::of_sql(text, &statements));
        let statements = statements?;
        if statements.is_empty() {
            send(output, Back::EmptyQueryResponse(EmptyQueryResponse::new()));
        }
        for statement in &statements {
            let has_row = self.connection.run(statement, is_failing)?;
            if let columns @ [_, ..] = self.connection.columns(statement) {
                send(output, encode::description(columns, &[]));
            }
            self.complete(statement, has_row, &[], output);
        }
        Ok(())
    }

    fn complete(&self, statement: &Statement, has_row: bool, formats: &[i16], output: &mut Output) {
        if has_row {
            send(output, encode::row(self.connection.columns(statement), formats));
        }
        let tag = match statement.tag.as_str() {
            "INSERT" => "INSERT 0 1".into(),
            tag @ ("UPDATE" | "DELETE" | "MERGE") => format!("{tag} 1"),
            tag @ ("SELECT" | "FETCH") => format!("{tag} {}", u8::from(has_row)),
            tag => tag.into(),
        };
        send(output, Back::CommandComplete(CommandComplete::new(tag)));
    }

    fn parse(&mut self, parse: Parse, output: &mut Output) -> Result<(), Error> {
        let statement = sql::read_one(&parse.query, Dialect::Postgres, output)?;
        let mut types = parse.type_oids;
        let found = statement.as_ref().map_or(&[][..], |it| &it.parameters);
        types.resize(types.len().max(found.len()), 0);
        for (oid, (kind, is_sure)) in types.iter_mut().zip(found).filter(|(oid, _)| **oid == 0) {
            *oid = if self.checks_types && !is_sure { encode::VOID } else { encode::oid(*kind) };
        }
        let bytes =
            parse.query.len() + types.len() * 4 + statement.as_ref().map_or(0, Statement::size);
        let parsed = Arc::new(Parsed { text: parse.query, statement, types });
        self.statements.insert(parse.name.unwrap_or_default(), parsed, bytes)?;
        send(output, Back::ParseComplete(ParseComplete::new()));
        Ok(())
    }

    fn bind(&mut self, bind: Bind, output: &mut Output) -> Result<(), Error> {
        let parsed = self.statements.get(&bind.statement_name.unwrap_or_default())?.clone();
        let values =
            bind.parameters.iter().zip(&parsed.types).enumerate().map(|(at, (value, oid))| {
                let is_binary = encode::is_binary(&bind.parameter_format_codes, at);
                value
                    .as_ref()
                    .map_or("NULL".into(), |value| encode::value_of(value, *oid, is_binary))
            });
        let values: Vec<String> = values.collect();
        let formats = bind.result_column_format_codes;
        // A portal keeps its statement alive, and so pays for it.
        let kept = parsed.text.len() + parsed.statement.as_ref().map_or(0, Statement::size);
        let bytes = values.iter().map(|it| it.len() + size_of::<String>()).sum::<usize>();
        let bytes = bytes + kept + formats.len() * 2;
        let portal = Portal { parsed, values, formats };
        self.portals.insert(bind.portal_name.unwrap_or_default(), portal, bytes)?;
        send(output, Back::BindComplete(BindComplete::new()));
        Ok(())
    }

    fn describe(&mut self, describe: Describe, output: &mut Output) -> Result<(), Error> {
        let name = describe.name.unwrap_or_default();
        let (parsed, formats) = if describe.target_type == STATEMENT {
            let parsed = &*self.statements.get(&name)?;
            send(
                output,
                Back::ParameterDescription(ParameterDescription::new(parsed.types.clone())),
            );
            (parsed, &[][..])
        } else if let Ok(portal) = self.portals.get(&name) {
            (&portal.parsed, &portal.formats[..])
        } else if let columns @ [_, ..] = self.connection.cursor_columns() {
            // `DECLARE` makes a portal too.
            send(output, encode::description(columns, &[]));
            return Ok(());
        } else {
            return Err(Error::UnknownStatement);
        };
        match parsed.statement.as_ref().map(|statement| self.connection.columns(statement)) {
            Some(columns @ [_, ..]) => send(output, encode::description(columns, formats)),
            _ => send(output, Back::NoData(NoData::new())),
        }
        Ok(())
    }

    fn execute(
        &mut self,
        name: Option<String>,
        is_failing: bool,
        output: &mut Output,
    ) -> Result<(), Error> {
        let Portal { parsed, values, formats } =
            self.portals.get(&name.unwrap_or_default())?.clone();
        output.requests.push(Request::statement(&parsed.text, values));
        match &parsed.statement {
            Some(statement) => {
                let has_row = self.connection.run(statement, is_failing)?;
                self.complete(statement, has_row, &formats, output);
            }
            None => send(output, Back::EmptyQueryResponse(EmptyQueryResponse::new())),
        }
        Ok(())
    }
}

/// A message that is too long for the protocol is replaced by an error.
fn send(output: &mut Output, message: Back) {
    let start = output.bytes.len();
    if message.encode(&mut output.bytes).is_err() {
        output.bytes.truncate(start);
        let _ = encode::error(Error::TooLarge).encode(&mut output.bytes);
    }
}
