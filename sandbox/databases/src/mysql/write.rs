//! The packets of a MySQL server.

use bytes::BufMut;

use crate::sql::{Column, Error, Kind, MYSQL_VERSION, Statement};

/// Version 4.1 with TLS, login plugins and several results. It leaves out compression, local files,
/// query attributes and the newer end of rows, so that packets have one form.
const CAPABILITIES: u32 = 0x003f_aa0f;
const UTF8MB4: u8 = 45;
const BINARY: u8 = 63;
const AUTOCOMMIT: u16 = 2;

/// The packets that answer one command.
pub(super) struct Writer {
    pub bytes: Vec<u8>,
    sequence: u8,
}

impl Writer {
    pub fn after(sequence: u8) -> Self {
        Self { bytes: Vec::new(), sequence }
    }

    pub fn greeting(plugin: &str) -> Vec<u8> {
        let (salt, capabilities) = ([b'a'; 20], CAPABILITIES.to_le_bytes());
        let parts: [&[u8]; 13] = [
            &[10],
            MYSQL_VERSION.as_bytes(),
            // The end of that text, and the connection's id.
            &[0, 1, 0, 0, 0],
            &salt[..8],
            &[0, capabilities[0], capabilities[1], UTF8MB4],
            &AUTOCOMMIT.to_le_bytes(),
            &capabilities[2..],
            &[salt.len() as u8 + 1],
            &[0; 10],
            &salt[8..],
            &[0],
            plugin.as_bytes(),
            &[0],
        ];
        let mut writer = Self::after(u8::MAX);
        writer.packet(&parts.concat());
        writer.bytes
    }

    pub fn packet(&mut self, payload: &[u8]) {
        self.sequence = self.sequence.wrapping_add(1);
        self.bytes.put_uint_le(payload.len() as u64, 3);
        self.bytes.push(self.sequence);
        self.bytes.extend(payload);
    }

    /// `rows` is also the id of the last new row.
    pub fn ok(&mut self, rows: u8, status: u16) {
        self.packet(&[&[0, rows, rows], &status.to_le_bytes()[..], &[0, 0]].concat());
    }

    /// The end of a list of columns or rows.
    pub fn end(&mut self, status: u16) {
        self.packet(&[&[0xfe, 0, 0], &status.to_le_bytes()[..]].concat());
    }

    pub fn error(&mut self, error: Error) {
        let (code, state, message): (u16, _, _) = match error {
            Error::OpenQuote | Error::Syntax | Error::SeveralStatements => {
                (1064, "42000", "You have an error in your SQL syntax near '' at line 1")
            }
            Error::ReadOnly => {
                (1792, "25006", "Cannot execute statement in a READ ONLY transaction.")
            }
            Error::TableExists => (1050, "42S01", "Table already exists"),
            Error::Unsupported => (1235, "42000", "This command is not supported"),
            Error::TooLarge => (1105, "HY000", "The statement is too large"),
            Error::UnknownStatement => (1243, "HY000", "Unknown prepared statement handler"),
            Error::Failing => (1030, "HY000", "Got error 5 from storage engine"),
        };
        let text = format!("#{state}{message}");
        self.packet(&[&[0xff], &code.to_le_bytes()[..], text.as_bytes()].concat());
    }

    pub fn prepared(&mut self, id: u32, statement: &Statement, status: u16) {
        let counts = [statement.columns.len(), statement.parameters.len()];
        let counts = counts.map(|count| (count as u16).to_le_bytes()).concat();
        self.packet(&[&[0], &id.to_le_bytes()[..], &counts, &[0; 3]].concat());
        self.columns(statement.parameters.iter().map(|(kind, _)| ("?", *kind)), status);
        self.columns(statement.columns.iter().map(|it| (&*it.name, it.kind)), status);
    }

    pub fn result(&mut self, statement: &Statement, is_binary: bool, status: u16) {
        let Statement { columns, tag, has_row, .. } = statement;
        if columns.is_empty() {
            let changes = ["INSERT", "REPLACE", "UPDATE", "DELETE"].contains(&tag.as_str());
            return self.ok(changes.into(), status);
        }
        self.packet(&length(columns.len()));
        self.columns(columns.iter().map(|it| (&*it.name, it.kind)), status);
        if *has_row {
            // A binary row starts with a zero, and a bit for each null that skips the first two.
            let mut row = vec![0; if is_binary { 1 + (columns.len() + 2).div_ceil(8) } else { 0 }];
            row.extend(columns.iter().flat_map(|column| value(column, is_binary)));
            self.packet(&row);
        }
        self.end(status);
    }

    fn columns<'a>(
        &mut self,
        columns: impl ExactSizeIterator<Item = (&'a str, Kind)>,
        status: u16,
    ) {
        if columns.len() == 0 {
            return;
        }
        for (name, kind) in columns {
            let (code, charset) = match kind {
                Kind::Boolean => (0x01, BINARY),
                Kind::Integer => (0x03, BINARY),
                Kind::Float => (0x05, BINARY),
                Kind::Big => (0x08, BINARY),
                Kind::Time => (0x0c, BINARY),
                Kind::Text | Kind::Json | Kind::Texts => (0xfd, UTF8MB4),
            };
            let names = ["def", "sample", "items", "items", name, name].map(counted).concat();
            // The character set, the greatest length, the type, no flags and no decimals.
            self.packet(&[&names[..], &[0x0c, charset, 0, 255, 0, 0, 0, code], &[0; 5]].concat());
        }
        self.end(status);
    }
}

fn value(Column { kind, value, .. }: &Column, is_binary: bool) -> Vec<u8> {
    match (kind, is_binary) {
        (Kind::Boolean, true) => vec![1],
        (Kind::Boolean, false) => counted("1"),
        (Kind::Integer, true) => value.parse::<i32>().unwrap_or(1).to_le_bytes().into(),
        (Kind::Big, true) => value.parse::<i64>().unwrap_or(1).to_le_bytes().into(),
        (Kind::Float, true) => value.parse::<f64>().unwrap_or(1.0).to_le_bytes().into(),
        (Kind::Time, true) => [&[4], &2024_u16.to_le_bytes()[..], &[1, 1]].concat(),
        (Kind::Time, false) => counted(value.trim_end_matches("+00")),
        (Kind::Texts, _) => counted("[\"sample\"]"),
        _ => counted(value),
    }
}

fn length(number: usize) -> Vec<u8> {
    let [a, b, c, ..] = number.to_le_bytes();
    match number {
        0..=250 => vec![a],
        251..=0xffff => vec![0xfc, a, b],
        _ => vec![0xfd, a, b, c],
    }
}

fn counted(text: &str) -> Vec<u8> {
    [&length(text.len()), text.as_bytes()].concat()
}
