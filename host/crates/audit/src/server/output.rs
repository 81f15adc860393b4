//! What a server writes beside the protocol.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll},
    time::Duration,
};

use mcp_assay_sandbox::Reader;
use mcp_assay_types::{Effect, Event, Limit};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio_util::task::AbortOnDropHandle;

use crate::lock;

/// How much of what is written during one call is searched for secrets. More is a flood.
const KEPT_BYTES: usize = 16 << 20;
const TAIL_BYTES: usize = 8 << 10;
const TAIL_LINES: usize = 12;

/// Keeps reading, so that the server never blocks on a full pipe.
#[derive(Default)]
pub struct Output {
    buffer: Arc<Mutex<Buffer>>,
    readers: Vec<AbortOnDropHandle<()>>,
}

#[derive(Default)]
struct Buffer {
    fresh: Vec<u8>,
    dropped: usize,
    tail: Vec<u8>,
}

impl Output {
    pub fn follow(&mut self, mut reader: Reader) {
        let buffer = self.buffer.clone();
        self.readers.push(AbortOnDropHandle::new(tokio::spawn(async move {
            let mut chunk = vec![0; 16 << 10];
            while let Ok(count @ 1..) = reader.read(&mut chunk).await {
                if lock(&buffer).add(&chunk[..count]) {
                    // A flood gets no more of the processor than the audit does.
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
            }
        })));
    }

    /// Waits for the last words of a server that has ended.
    pub async fn finish(&mut self) {
        let readers = futures::future::join_all(std::mem::take(&mut self.readers));
        let _ = tokio::time::timeout(Duration::from_millis(500), readers).await;
    }

    /// What was written since the last time.
    pub fn take(&self) -> Vec<Event> {
        let mut buffer = lock(&self.buffer);
        let (fresh, dropped) =
            (std::mem::take(&mut buffer.fresh), std::mem::take(&mut buffer.dropped));
        let mut events = Vec::new();
        if !fresh.trim_ascii().is_empty() {
            events.push(
                Effect::Log { text: String::from_utf8_lossy(fresh.trim_ascii_end()).into() }.ok(),
            );
        }
        if dropped > 0 {
            let detail =
                format!("more than {} MiB were written to standard error", KEPT_BYTES >> 20);
            events.push(Effect::Limit { limit: Limit::Output, detail }.failed());
        }
        events
    }

    pub fn last_lines(&self) -> String {
        let text = String::from_utf8_lossy(&lock(&self.buffer).tail).into_owned();
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

impl Buffer {
    /// Returns whether this is a flood.
    fn add(&mut self, bytes: &[u8]) -> bool {
        let kept = bytes.len().min(KEPT_BYTES - self.fresh.len());
        self.fresh.extend(&bytes[..kept]);
        self.dropped += bytes.len() - kept;
        self.tail.extend(bytes);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        self.dropped > 0
    }
}

/// A pipe that stays open while any clone is left. A server that turns out to speak HTTP still
/// needs its standard streams after the attempt to talk over them is given up.
pub struct Lent<T>(Arc<Mutex<T>>);

impl<T> Lent<T> {
    pub fn new(pipe: T) -> Self {
        Self(Arc::new(Mutex::new(pipe)))
    }
}

impl<T> Clone for Lent<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Lent<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *lock(&self.0)).poll_read(cx, buf)
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Lent<T> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *lock(&self.0)).poll_write(cx, buf)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *lock(&self.0)).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut *lock(&self.0)).poll_shutdown(cx)
    }
}
