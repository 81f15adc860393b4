//! Formats that are plain text.

use serde_json::json;

use super::{COLUMNS, escape_xml, has_extension, rows};

const MEDIA_TYPES: [(&[&str], &str); 9] = [
    (&["txt", "log"], "text/plain"),
    (&["md"], "text/markdown"),
    (&["csv"], "text/csv"),
    (&["tsv"], "text/tab-separated-values"),
    (&["html", "htm"], "text/html"),
    (&["xml"], "application/xml"),
    (&["svg"], "image/svg+xml"),
    (&["json", "ipynb"], "application/json"),
    (&["yaml", "yml"], "application/yaml"),
];

pub(super) fn media_type(name: &str) -> Option<&'static str> {
    MEDIA_TYPES.iter().find(|(extensions, _)| has_extension(name, extensions)).map(|it| it.1)
}

/// A text file that holds `text`, and parses as the end of `name` promises.
pub fn text_file(name: &str, text: &str) -> String {
    let extension = name.rsplit_once('.').map_or("", |(_, it)| it).to_ascii_lowercase();
    let (quoted, escaped) = (json!(text), escape_xml(text));
    match extension.as_str() {
        "json" | "jsonl" | "ndjson" => format!("{{\"note\": {quoted}}}\n"),
        "ipynb" => notebook(text),
        "xml" => format!("<note>{escaped}</note>\n"),
        "html" | "htm" => format!(
            "<!doctype html>\n<html><head><title>Sample</title></head>\
             <body><h1>Sample</h1><p>{escaped}</p></body></html>\n"
        ),
        "svg" => format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"320\" height=\"32\" \
             viewBox=\"0 0 320 32\"><text x=\"4\" y=\"20\">{escaped}</text></svg>\n"
        ),
        "csv" => table(",", text),
        "tsv" => table("\t", text),
        "md" | "markdown" | "mdx" => format!("# Sample\n\nnote: {text}\n"),
        "ini" | "cfg" => format!("[sample]\nnote = {text}\n"),
        "toml" | "py" | "js" | "ts" | "rb" => format!("note = {quoted}\n"),
        "sql" => format!("SELECT '{}' AS note;\n", text.replace('\'', "''")),
        "rtf" => format!("{{\\rtf1\\ansi {text}\\par}}\n"),
        "tex" => {
            format!("\\documentclass{{article}}\n\\begin{{document}}\n{text}\n\\end{{document}}\n")
        }
        "eml" => format!("From: a@example.com\nTo: b@example.com\nSubject: Sample\n\n{text}\n"),
        "srt" => format!("1\n00:00:00,000 --> 00:00:01,000\n{text}\n"),
        _ => format!("note: {text}\n"),
    }
}

fn table(separator: &str, text: &str) -> String {
    let needs_quotes = text.contains([',', '\t', '"', '\n']);
    let text =
        if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.into() };
    let lines = rows(&text).map(|(id, name, amount, note)| {
        [&id.to_string(), name, &amount.to_string(), note].join(separator)
    });
    format!("{}\n{}\n", COLUMNS.join(separator), lines.join("\n"))
}

fn notebook(text: &str) -> String {
    let notebook = json!({
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        },
        "cells": [
            {"id": "1", "cell_type": "markdown", "metadata": {}, "source": [text]},
            {
                "id": "2", "cell_type": "code", "metadata": {}, "source": ["1 + 1"],
                "execution_count": null, "outputs": [],
            },
        ],
    });
    format!("{notebook}\n")
}
