//! WASI 0.3, on the same files, streams and connections as 0.2.

mod files;
pub mod streams;
pub mod wakeup;

use wasmtime::component::{Linker, StreamReader};
use wasmtime_wasi::p3::{self, bindings::cli::types::ErrorCode};

use crate::{guest::Guest, net, pipe::Output};

/// Spin 4 builds against this release candidate, whose types are those of the release.
const CANDIDATE: &str = "@0.3.0-rc-2026-03-15";

/// Where in `name` a `+` makes it a name of the release. wasmtime links no pre-release to another
/// version, and ignores build metadata; the length, and so the rest of the file, stays the same.
pub fn candidate_mark(name: &str) -> Option<usize> {
    let interface = name.strip_suffix(CANDIDATE).filter(|it| it.starts_with("wasi:"))?;
    Some(interface.len() + CANDIDATE.find('-')?)
}

pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    p3::cli::add_to_linker(linker)?;
    p3::clocks::add_to_linker(linker)?;
    p3::random::add_to_linker(linker)?;
    wasmtime_wasi_http::p3::add_to_linker(linker)?;
    files::link(linker)?;
    net::p3::link(linker)?;

    linker.instance("wasi:cli/stdin@0.3.0")?.func_wrap("read-via-stream", |store, (): ()| {
        let input = store.data().stdio.input.p2_stream();
        Ok((streams::reading::<ErrorCode>(store, input)?,))
    })?;
    link_output(linker, "wasi:cli/stdout@0.3.0", |guest| &guest.stdio.output)?;
    link_output(linker, "wasi:cli/stderr@0.3.0", |guest| &guest.run.stderr)
}

fn link_output(
    linker: &mut Linker<Guest>,
    interface: &str,
    output: fn(&Guest) -> &Output,
) -> wasmtime::Result<()> {
    let mut instance = linker.instance(interface)?;
    instance.func_wrap("write-via-stream", move |store, (data,): (StreamReader<u8>,)| {
        let output = Box::new(output(store.data()).clone());
        Ok((streams::writing(store, data, Ok(output), ErrorCode::Pipe)?,))
    })
}
