//! The auditor's end of the link to the agent: many streams over one.
//!
//! The agent shares a sandbox with the program, so what it sends is bounded like any other input.

mod channel;
#[allow(dead_code, reason = "the agent uses the rest")]
pub mod wire;

use std::{
    collections::{HashMap, VecDeque},
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::{Buf, Bytes, BytesMut};
pub use channel::Channel;
use mcp_assay_sandbox::Reader;
use tokio::{
    io::AsyncReadExt,
    sync::{mpsc, oneshot},
};
use wire::{news, order, stream};

use crate::lock;

pub struct Frame {
    pub kind: u8,
    pub subject: u32,
    pub payload: Bytes,
}

pub fn encode(to: &mut Vec<u8>, kind: u8, subject: u32, payload: &[u8]) {
    to.extend(wire::header(kind, subject, payload.len()));
    to.extend(payload);
}

/// The frames that the agent sends.
pub struct Frames {
    reader: Reader,
    buffer: BytesMut,
}

impl Frames {
    pub fn new(reader: Reader) -> Self {
        Self { reader, buffer: BytesMut::new() }
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Frame> {
        loop {
            if let Some(header) = self.buffer.first_chunk() {
                let (kind, subject, length) = wire::parse_header(*header);
                if length > wire::MAX_PAYLOAD {
                    return Err(io::Error::other("the agent sent a frame that is too long"));
                }
                if self.buffer.len() >= wire::HEADER + length {
                    self.buffer.advance(wire::HEADER);
                    return Ok(Frame {
                        kind,
                        subject,
                        payload: self.buffer.split_to(length).into(),
                    });
                }
            }
            self.buffer.reserve(64 << 10);
            if self.reader.read_buf(&mut self.buffer).await? == 0 {
                return Err(io::Error::other("the link to the sandbox closed"));
            }
        }
    }
}

pub struct Link {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    /// Nothing once the link is closed.
    open: Mutex<Option<Open>>,
    skipped_nanos: AtomicU64,
}

#[derive(Default)]
struct Open {
    streams: HashMap<u32, Arc<Mutex<channel::State>>>,
    dials: HashMap<u32, oneshot::Sender<bool>>,
    dialled: u32,
    pings: VecDeque<oneshot::Sender<()>>,
}

impl Link {
    /// Also returns the encoded frames, to be written to the agent.
    pub fn new() -> (Arc<Self>, mpsc::UnboundedReceiver<Vec<u8>>) {
        let (outgoing, frames) = mpsc::unbounded_channel();
        let open = Mutex::new(Some(Open::default()));
        (Arc::new(Self { outgoing, open, skipped_nanos: AtomicU64::new(0) }), frames)
    }

    pub fn send(&self, kind: u8, subject: u32, payload: &[u8]) {
        let mut frame = Vec::with_capacity(wire::HEADER + payload.len());
        encode(&mut frame, kind, subject, payload);
        // It fails only once the sandbox is gone, which every stream is told.
        let _ = self.outgoing.send(frame);
    }

    /// The stream is born closed if the link is, or if there are too many.
    pub fn stream(self: &Arc<Self>, id: u32) -> Channel {
        let state = Arc::<Mutex<channel::State>>::default();
        match lock(&self.open).as_mut() {
            Some(open) if open.streams.len() < 2 * wire::MAX_STREAMS => {
                open.streams.insert(id, state.clone());
            }
            _ => lock(&state).receive(stream::CLOSE, &[]),
        }
        Channel { id, link: self.clone(), state }
    }

    fn forget(&self, id: u32) {
        if let Some(open) = lock(&self.open).as_mut() {
            open.streams.remove(&id);
        }
        self.send(stream::CLOSE, id, &[]);
    }

    pub async fn dial(self: &Arc<Self>, port: u16) -> io::Result<Channel> {
        let (tell, told) = oneshot::channel();
        let id = {
            let mut open = lock(&self.open);
            let open = open.as_mut().ok_or(io::ErrorKind::NotConnected)?;
            let id = wire::FIRST_DIALLED + 2 * open.dialled;
            open.dialled += 1;
            open.dials.insert(id, tell);
            id
        };
        let channel = self.stream(id);
        self.send(order::DIAL, id, &port.to_le_bytes());
        match told.await {
            Ok(true) => Ok(channel),
            Ok(false) => Err(io::ErrorKind::ConnectionRefused.into()),
            Err(_) => Err(io::ErrorKind::NotConnected.into()),
        }
    }

    /// Returns once the agent has passed on all that was waiting for it, or is gone.
    pub async fn ping(&self) {
        let (tell, told) = oneshot::channel();
        match lock(&self.open).as_mut() {
            Some(open) => open.pings.push_back(tell),
            None => return,
        }
        self.send(order::PING, 0, &[]);
        let _ = told.await;
    }

    pub fn time_skipped(&self) -> Duration {
        Duration::from_nanos(self.skipped_nanos.load(Ordering::Relaxed))
    }

    /// Takes a frame that concerns a stream, a dial, a ping or the clock.
    pub fn receive(&self, frame: &Frame) {
        let mut open = lock(&self.open);
        let Some(open) = open.as_mut() else { return };
        match frame.kind {
            news::PONG => drop(open.pings.pop_front()),
            news::SKIPPED => {
                self.skipped_nanos.fetch_max(wire::number(&frame.payload), Ordering::Relaxed);
            }
            news::DIALLED => {
                if let Some(tell) = open.dials.remove(&frame.subject) {
                    let _ = tell.send(frame.payload.is_empty());
                }
            }
            kind => {
                if let Some(state) = open.streams.get(&frame.subject) {
                    lock(state).receive(kind, &frame.payload);
                }
            }
        }
    }

    /// Ends every stream. What was received can still be read.
    pub fn close(&self) {
        let open = lock(&self.open).take();
        for state in open.iter().flat_map(|open| open.streams.values()) {
            lock(state).receive(stream::CLOSE, &[]);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use tokio::io::AsyncWriteExt;

    use super::*;

    fn frame(kind: u8, payload: &[u8]) -> Frame {
        Frame { kind, subject: wire::STDIN, payload: payload.to_vec().into() }
    }

    #[tokio::test]
    async fn a_writer_waits_for_credit_and_fails_once_the_link_is_closed() {
        let (link, _frames) = Link::new();
        let mut stdin = link.stream(wire::STDIN);
        assert_eq!(stdin.write(&vec![0; 2 * wire::WINDOW]).await.unwrap(), wire::WINDOW);
        assert!(stdin.write(b"more").now_or_never().is_none());
        link.receive(&frame(stream::CREDIT, &[2]));
        assert_eq!(stdin.write(b"more").await.unwrap(), 2);
        link.close();
        assert_eq!(stdin.write(b"re").await.unwrap_err().kind(), io::ErrorKind::BrokenPipe);
    }

    #[tokio::test]
    async fn an_agent_that_ignores_the_window_cannot_fill_our_memory() {
        let (link, _frames) = Link::new();
        let mut channel = link.stream(wire::STDIN);
        (0..100).for_each(|_| link.receive(&frame(stream::DATA, &[0; wire::WINDOW])));
        assert_eq!(channel.read_to_end(&mut Vec::new()).await.unwrap(), 4 << 20);
    }

    #[tokio::test]
    async fn an_overlong_frame_is_refused() {
        let header = wire::header(stream::DATA, 1, wire::MAX_PAYLOAD + 1);
        let error = Frames::new(Box::new(io::Cursor::new(header))).next().await.err().unwrap();
        assert!(error.to_string().contains("too long"));
    }
}
