//! A program with a `main`, on standard input and output.

use std::sync::Arc;

use mcp_assay_sandbox::{Channel, Exit};
use wasmtime_wasi::{cli::AsyncStdinStream, p2::bindings::CommandPre};

use crate::{
    guest::{Guest, exit_of},
    pipe::{CHUNK_BYTES, pipe},
    run::Run,
};

pub fn start(command: CommandPre<Guest>, run: &Arc<Run>) -> Channel {
    let (stdin, guest_stdin) = tokio::io::duplex(CHUNK_BYTES);
    let (guest_stdout, stdout) = pipe();
    let store = Guest::store(run, |wasi| {
        wasi.stdin(AsyncStdinStream::new(guest_stdin)).stdout(guest_stdout);
    });
    let mut store = match store {
        Ok(store) => store,
        Err(error) => {
            run.end(Exit::Lost(format!("{error:#}")));
            return Channel::Stdio { stdin: Box::new(stdin), stdout };
        }
    };
    // The store holds the pipes, so they close only after the exit and its cause are known.
    run.spawn(async move {
        let main = async {
            command.instantiate_async(&mut store).await?.wasi_cli_run().call_run(&mut store).await
        };
        let exit = match main.await {
            Ok(outcome) => Exit::Code(outcome.is_err().into()),
            Err(error) => exit_of(&mut store, &error),
        };
        store.data().run.end(exit);
    });
    Channel::Stdio { stdin: Box::new(stdin), stdout }
}
