//! `fleet run` and `fleet index`.

mod coverage;
mod index;
mod run;
mod site;

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
};

use serde_json::Value;

use crate::support::{Project, Run, repo};

/// A project with the demo server as `notes.wasm`, and `lines` as `list.txt`.
fn project_with(lines: &str) -> Project {
    let project = Project::new();
    project.write("notes.wasm", fs::read(repo("sandbox/wasi/demo.wasm")).unwrap());
    project.write("notes/first.txt", "A note\n");
    project.write("list.txt", lines);
    project
}

/// Gives `notes.wasm` another digest, by adding a custom section.
fn release_new_version(project: &Project) {
    let old = fs::read(project.path("notes.wasm")).unwrap();
    project.write("notes.wasm", [old, b"\0\x02\x01v".to_vec()].concat());
}

#[track_caller]
fn run_fleet(project: &Project, more: &[&str], summary: &str) -> Run {
    let run = project.run(["fleet", "run", "list.txt", "--out", "out"].iter().chain(more));
    assert!(run.code == Some(0) && run.stderr.contains(summary), "no `{summary}` in {run:#?}");
    run
}

/// The reports in `folder`, by the names of their servers.
fn reports(project: &Project, folder: &str) -> BTreeMap<String, Value> {
    let files = fs::read_dir(project.path(folder).join("reports"))
        .into_iter()
        .flatten()
        .map(|file| file.unwrap().path());
    let read = |path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let reports = files.filter(|path| path.extension().is_some_and(|it| it == "json")).map(read);
    reports.map(|report| (report["listing"]["name"].as_str().unwrap().into(), report)).collect()
}

/// Serves on loopback until the test ends. `answer` maps a path to a content type and a body.
fn serve(
    answer: impl Fn(&str) -> Option<(&'static str, Vec<u8>)> + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, answer) =
        (format!("http://{}", listener.local_addr().unwrap()), std::sync::Arc::new(answer));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let found = head.first().and_then(|line| answer(line.split(' ').nth(1)?));
                let status = if found.is_some() { "200 OK" } else { "404 Not Found" };
                let (kind, body) = found.unwrap_or(("text/plain", Vec::new()));
                let head = format!(
                    "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                    body.len()
                );
                let _ = stream.write_all(&[head.into_bytes(), body].concat());
            });
        }
    });
    address
}
