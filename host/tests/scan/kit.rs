//! Archives, a local web server, and short views of a report.

use std::{
    io::{BufRead, BufReader, Cursor, Read, Write},
    net::TcpListener,
};

use flate2::{Compression, write::GzEncoder};
use serde_json::Value;

use crate::support::Project;

pub const UNSAFE_SCRIPT: &str = "server.tool('calc', ({ sum }) => eval(sum));\n";

#[track_caller]
pub fn scan(project: &Project, args: &[&str]) -> Value {
    project.run(["scan", "--format", "json"].iter().chain(args)).report()
}

fn list<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value[key].as_array().unwrap().iter()
}

/// Each piece of evidence as the values at `fields`, which its finding or itself may have; sorted.
pub fn rows(report: &Value, fields: &[&str]) -> Vec<String> {
    let row = |finding: &Value, evidence: &Value| {
        let cell = |field: &&str| match evidence.pointer(field).or(finding.pointer(field)) {
            None | Some(Value::Null) => "-".to_owned(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        };
        fields.iter().map(cell).collect::<Vec<_>>().join(" ")
    };
    let findings = list(report, "findings");
    let mut rows: Vec<String> = findings
        .flat_map(|it| list(it, "evidence").map(move |evidence| row(it, evidence)))
        .collect();
    rows.sort();
    rows.dedup();
    rows
}

/// The kinds of the entries in `gaps` or `not_checked`, sorted.
pub fn kinds(report: &Value, key: &str) -> Vec<String> {
    let mut kinds: Vec<String> =
        list(report, key).map(|it| it["kind"].as_str().unwrap().into()).collect();
    kinds.sort();
    kinds
}

pub fn answer<'a>(report: &'a Value, question: &str) -> &'a str {
    list(report, "checklist").find(|entry| entry["id"] == question).unwrap()["status"]
        .as_str()
        .unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Names are written as given, however unsafe.
pub fn tar_header(name: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_mode(0o755);
    header.set_cksum();
    header
}

pub fn tarball(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        archive.append(&tar_header(name, content.len() as u64), content.as_bytes()).unwrap();
    }
    gzip(&archive.into_inner().unwrap())
}

pub fn zipped(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Serves JSON on loopback until the test program ends, and returns its address. `respond` gets
/// the path and the body, and gives the status and the body.
pub fn serve(mut respond: impl FnMut(&str, Value) -> (u16, Value) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<String> = (&mut stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            stream.read_exact(&mut body).unwrap();
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let (status, body) = respond(path, serde_json::from_slice(&body).unwrap_or_default());
            let _ = write!(
                stream.get_mut(),
                "HTTP/1.1 {status} X\r\nretry-after: 0\r\nconnection: close\r\n\r\n{body}"
            );
        }
    });
    address
}
