//! One stream of the link, as an ordinary asynchronous stream.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{
    Link,
    wire::{self, WINDOW, stream},
};
use crate::lock;

/// A program's last words come whatever the window, and stay below this.
const MAX_UNREAD: usize = 4 << 20;

#[derive(Default)]
pub(super) struct State {
    unread: BytesMut,
    /// Read, and not yet credited to the agent.
    consumed: usize,
    /// Written, and not yet credited by the agent.
    in_flight: usize,
    ended: bool,
    closed: bool,
    reader: Option<Waker>,
    writer: Option<Waker>,
}

impl State {
    pub(super) fn receive(&mut self, kind: u8, payload: &[u8]) {
        match kind {
            stream::DATA if !self.closed && self.unread.len() < MAX_UNREAD => {
                self.unread.extend_from_slice(payload);
            }
            stream::CREDIT => {
                self.in_flight = self.in_flight.saturating_sub(wire::number(payload) as usize);
            }
            stream::END => self.ended = true,
            _ => (self.ended, self.closed) = (true, true),
        }
        [self.reader.take(), self.writer.take()].into_iter().flatten().for_each(Waker::wake);
    }
}

pub struct Channel {
    pub(super) id: u32,
    pub(super) link: Arc<Link>,
    pub(super) state: Arc<Mutex<State>>,
}

impl AsyncRead for Channel {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut state = lock(&self.state);
        if state.unread.is_empty() && !state.ended {
            state.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        let count = state.unread.len().min(into.remaining());
        into.put_slice(&state.unread[..count]);
        state.unread.advance(count);
        state.consumed += count;
        if state.consumed >= WINDOW / 2 {
            let credit = std::mem::take(&mut state.consumed).to_le_bytes();
            self.link.send(stream::CREDIT, self.id, &credit);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Channel {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut state = lock(&self.state);
        if state.closed {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        }
        if state.in_flight == WINDOW {
            state.writer = Some(context.waker().clone());
            return Poll::Pending;
        }
        let count = bytes.len().min(WINDOW - state.in_flight);
        state.in_flight += count;
        self.link.send(stream::DATA, self.id, &bytes[..count]);
        Poll::Ready(Ok(count))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.link.send(stream::END, self.id, &[]);
        Poll::Ready(Ok(()))
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.link.forget(self.id);
    }
}
