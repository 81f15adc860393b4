//! ClickHouse's HTTP interface: one row for each query, in the format that the client asks for.

use mcp_assay_databases::{Cell, row_for};
use serde_json::{Map, Value, json};

use super::handshakes::Asked;
use crate::Answer;

const HTTP_PORT: &str = ":8123";
const SYNTAX_ERROR: &str =
    "Code: 62. DB::Exception: Syntax error: Single quoted string is not closed. (SYNTAX_ERROR)\n";

pub(super) fn exchange(asked: &Asked) -> Option<Answer<Vec<u8>>> {
    if !asked.is_from("clickhouse") && !asked.origin().ends_with(HTTP_PORT) {
        return None;
    }
    // With a query in the URL, the body is its data.
    let query = asked.parameter("query").unwrap_or_else(|| asked.body.into());
    let (query, format) = match query.rsplit_once("FORMAT ") {
        Some((query, format)) if format.trim().chars().all(char::is_alphanumeric) => {
            (query, format.trim().into())
        }
        _ => (&*query, asked.parameter("default_format").unwrap_or_default()),
    };
    let (status, body) = match asked.head.uri.path() {
        "/ping" => (200, "Ok.\n".into()),
        "/" => row(query).map_or((400, SYNTAX_ERROR.into()), |row| (200, encode(&row, &format))),
        _ => return None,
    };
    let headers = [("x-clickhouse-timezone", "UTC"), ("x-clickhouse-summary", "{}")];
    Some(Answer {
        status,
        headers: headers.map(|(name, value)| (name.into(), value.into())).into(),
        body,
    })
}

fn row(query: &str) -> Option<Vec<Cell>> {
    let mut row = row_for(query)?;
    let lists_settings = query.contains("system.settings");
    for cell in &mut row {
        let value = match cell.name.to_ascii_lowercase().as_str() {
            "version()" => "24.8.1.1",
            "timezone()" => "UTC",
            // A client sends only the settings that are listed and may be changed.
            "name" if lists_settings => "readonly",
            "value" if lists_settings => "0",
            "readonly" if lists_settings => {
                cell.is_number = true;
                "0"
            }
            _ => continue,
        };
        cell.value = value.into();
    }
    Some(row)
}

fn encode(row: &[Cell], format: &str) -> Vec<u8> {
    let number = |cell: &Cell| cell.value.parse::<i32>().ok().filter(|_| cell.is_number);
    let kind = |cell: &Cell| if number(cell).is_some() { "Int32" } else { "String" };
    let value = |cell: &Cell| number(cell).map_or_else(|| json!(cell.value), Value::from);
    let record = match format.contains("Compact") {
        true => row.iter().map(value).collect(),
        false => Value::Object(Map::from_iter(row.iter().map(|it| (it.name.clone(), value(it))))),
    };
    let text = match format {
        _ if row.is_empty() => String::new(),
        "Native" => {
            let counted = |text: &str| [&varint(text.len()), text.as_bytes()].concat();
            let columns = row.iter().flat_map(|cell| {
                let data =
                    number(cell).map_or_else(|| counted(&cell.value), |it| it.to_le_bytes().into());
                [counted(&cell.name), counted(kind(cell)), data].concat()
            });
            return varint(row.len()).into_iter().chain([1]).chain(columns).collect();
        }
        _ if format.ends_with("EachRow") => format!("{record}\n"),
        _ if format.starts_with("JSON") => {
            let meta =
                Value::from_iter(row.iter().map(|it| json!({"name": it.name, "type": kind(it)})));
            let statistics = json!({"elapsed": 0.001, "rows_read": 1, "bytes_read": 1});
            json!({"meta": meta, "data": [record], "rows": 1, "statistics": statistics}).to_string()
        }
        _ => {
            let separator = if format.starts_with("CSV") { "," } else { "\t" };
            let line = |part: fn(&Cell) -> &str| {
                Vec::from_iter(row.iter().map(part)).join(separator) + "\n"
            };
            let names =
                if format.contains("WithNames") { line(|it| &it.name) } else { String::new() };
            names + &line(|it| &it.value)
        }
    };
    text.into()
}

fn varint(number: usize) -> Vec<u8> {
    match number {
        0..0x80 => vec![number as u8],
        _ => [vec![number as u8 | 0x80], varint(number >> 7)].concat(),
    }
}
