//! Rows, values and errors in PostgreSQL's text and binary formats.

use bytes::{BufMut, BytesMut};
use pgwire::messages::{
    PgWireBackendMessage as Back,
    data::{DataRow, FieldDescription, RowDescription},
    response::ErrorResponse,
};

use crate::{
    sql::{Column, Error, Kind},
    text_of,
};

pub(super) const VOID: u32 = 2278;
const INTEGERS: [u32; 3] = [20, 21, 23];
/// The sample time, in microseconds since 2000.
const TIME: i64 = 757_382_400_000_000;

pub(super) fn oid(kind: Kind) -> u32 {
    match kind {
        Kind::Boolean => 16,
        Kind::Big => 20,
        Kind::Integer => 23,
        Kind::Text => 25,
        Kind::Json => 114,
        Kind::Float => 701,
        Kind::Texts => 1009,
        Kind::Time => 1184,
    }
}

/// A single format holds for all values.
pub(super) fn is_binary(formats: &[i16], index: usize) -> bool {
    formats.get(if formats.len() == 1 { 0 } else { index }) == Some(&1)
}

pub(super) fn value_of(bytes: &[u8], oid: u32, is_binary: bool) -> String {
    match bytes {
        [first, rest @ ..] if is_binary && INTEGERS.contains(&oid) => rest
            .iter()
            .fold(i64::from(*first as i8), |sum, it| sum << 8 | i64::from(*it))
            .to_string(),
        _ => text_of(bytes),
    }
}

pub(super) fn description(columns: &[Column], formats: &[i16]) -> Back {
    let fields = columns.iter().enumerate().map(|(index, column)| {
        let format = is_binary(formats, index).into();
        FieldDescription::new(column.name.clone(), 0, 0, oid(column.kind), -1, -1, format)
    });
    Back::RowDescription(RowDescription::new(fields.collect()))
}

pub(super) fn row(columns: &[Column], formats: &[i16]) -> Back {
    let mut data = BytesMut::new();
    for (index, column) in columns.iter().enumerate() {
        let value =
            if is_binary(formats, index) { binary(column) } else { column.value.clone().into() };
        data.put_i32(value.len() as i32);
        data.put_slice(&value);
    }
    Back::DataRow(DataRow::new(data, columns.len() as i16))
}

fn binary(Column { kind, value, .. }: &Column) -> Vec<u8> {
    match kind {
        Kind::Text | Kind::Json => value.as_bytes().into(),
        Kind::Integer => value.parse::<i32>().unwrap_or(1).to_be_bytes().into(),
        Kind::Big => value.parse::<i64>().unwrap_or(1).to_be_bytes().into(),
        Kind::Float => value.parse::<f64>().unwrap_or(1.0).to_be_bytes().into(),
        Kind::Boolean => vec![1],
        Kind::Time => TIME.to_be_bytes().into(),
        Kind::Texts => {
            // Dimensions, no nulls, the elements' type, length, first index; then the one element.
            let text = Kind::Text.sample();
            let head = [1, 0, oid(Kind::Text), 1, 1, text.len() as u32].map(u32::to_be_bytes);
            [&head.concat()[..], text.as_bytes()].concat()
        }
    }
}

pub(super) fn error(error: Error) -> Back {
    let (code, message) = match error {
        Error::OpenQuote => ("42601", "unterminated quoted string at or near \"'\""),
        Error::Syntax => ("42601", "syntax error at end of input"),
        Error::SeveralStatements => {
            ("42601", "cannot insert multiple commands into a prepared statement")
        }
        Error::ReadOnly => ("25006", "cannot execute this command in a read-only transaction"),
        Error::TableExists => ("42P07", "relation already exists"),
        Error::Unsupported => ("0A000", "this command is not supported"),
        Error::TooLarge => ("54000", "statement is too large"),
        Error::UnknownStatement => ("26000", "prepared statement does not exist"),
        Error::Failing => ("58030", "could not read block: Input/output error"),
    };
    let fields = [(b'S', "ERROR"), (b'V', "ERROR"), (b'C', code), (b'M', message)];
    Back::ErrorResponse(ErrorResponse::new(fields.map(|(tag, text)| (tag, text.into())).into()))
}
