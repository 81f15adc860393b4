//! A guest's output stream. What the guest has written stays readable after it traps.

use std::{
    io,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use bytes::Bytes;
use mcp_assay_sandbox::Reader;
use tokio::{
    io::AsyncWrite,
    sync::mpsc::{self, error::TrySendError},
};
use tokio_util::io::StreamReader;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamError, StreamResult},
};

use crate::run::lock;

pub const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS: usize = 16;

/// Clones write to the same reader.
#[derive(Clone)]
pub struct Output(Arc<Mutex<Option<mpsc::Sender<Bytes>>>>);

pub fn pipe() -> (Output, Reader) {
    let (sender, mut receiver) = mpsc::channel(CHUNKS);
    let chunks = futures::stream::poll_fn(move |cx| {
        receiver.poll_recv(cx).map(|chunk| chunk.map(io::Result::Ok))
    });
    (Output(Arc::new(Mutex::new(Some(sender)))), Box::new(StreamReader::new(chunks)))
}

impl Output {
    /// The reader gets what was written, then the end of the stream.
    pub fn close(&self) {
        lock(&self.0).take();
    }

    /// Adds a line of our own, unless the reader has fallen behind.
    pub fn note(&self, line: &str) {
        let mut line = Bytes::from(format!("{line}\n"));
        line.truncate(CHUNK_BYTES);
        let _ = self.clone().write(line);
    }

    fn sender(&self) -> StreamResult<mpsc::Sender<Bytes>> {
        lock(&self.0).clone().filter(|sender| !sender.is_closed()).ok_or(StreamError::Closed)
    }
}

#[async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {
        if let Some(sender) = self.sender().ok().filter(|sender| sender.capacity() == 0) {
            let _ = sender.reserve().await;
        }
    }
}

impl OutputStream for Output {
    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(if self.sender()?.capacity() > 0 { CHUNK_BYTES } else { 0 })
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if bytes.len() > CHUNK_BYTES {
            return Err(StreamError::trap("the program wrote more than `check-write` allowed"));
        }
        if bytes.is_empty() {
            return Ok(());
        }
        self.sender()?.try_send(bytes).map_err(|error| match error {
            TrySendError::Closed(_) => StreamError::Closed,
            TrySendError::Full(_) => {
                StreamError::LastOperationFailed(io::Error::from(io::ErrorKind::WouldBlock).into())
            }
        })
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    /// Not used: our own functions for WASI 0.3 write through the stream of 0.2.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}
