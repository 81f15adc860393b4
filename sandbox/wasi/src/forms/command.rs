//! A program with a `main`, on standard input and output.

use std::sync::Arc;

use mcp_assay_sandbox::{Channel, Exit};
use wasmtime::{Store, component::InstancePre};
use wasmtime_wasi::{cli::AsyncStdinStream, p2, p3};

use crate::{
    guest::{Guest, Stdio, exit_of},
    pipe::{CHUNK_BYTES, pipe},
    run::Run,
};

/// The `run` function, in either version of WASI.
#[derive(Clone)]
pub enum Command {
    P2(p2::bindings::CommandPre<Guest>),
    P3(p3::bindings::CommandPre<Guest>),
}

impl Command {
    /// A toolchain for 0.3 may leave a `run` of 0.2 beside its own, so 0.3 comes first.
    pub fn new(linked: InstancePre<Guest>) -> wasmtime::Result<Self> {
        match p3::bindings::CommandPre::new(linked.clone()) {
            Ok(command) => Ok(Self::P3(command)),
            Err(_) => p2::bindings::CommandPre::new(linked).map(Self::P2),
        }
    }

    pub fn start(self, run: &Arc<Run>) -> Channel {
        let (stdin, guest_stdin) = tokio::io::duplex(CHUNK_BYTES);
        let (output, stdout) = pipe();
        let stdio = Stdio { input: Arc::new(AsyncStdinStream::new(guest_stdin)), output };
        match Guest::with_stdio(run, stdio) {
            // The store holds the pipes, so they close only after the exit and its cause are known.
            Ok(mut store) => run.spawn(async move {
                let exit = match self.main(&mut store).await {
                    Ok(outcome) => Exit::Code(outcome.is_err().into()),
                    Err(error) => exit_of(&mut store, &error),
                };
                store.data().run.end(exit);
            }),
            Err(error) => run.end(Exit::Lost(format!("{error:#}"))),
        }
        Channel::Stdio { stdin: Box::new(stdin), stdout }
    }

    async fn main(&self, store: &mut Store<Guest>) -> wasmtime::Result<Result<(), ()>> {
        match self {
            Self::P2(command) => {
                command.instantiate_async(&mut *store).await?.wasi_cli_run().call_run(store).await
            }
            Self::P3(command) => {
                let command = command.instantiate_async(&mut *store).await?;
                store.run_concurrent(async |it| command.wasi_cli_run().call_run(it).await).await?
            }
        }
    }
}
