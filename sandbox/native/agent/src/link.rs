//! The agent's end of the link: its own standard input and output.

use crate::{
    buffer::Buffer,
    sys::{self, PollFd},
    wire::{self, HEADER, MAX_PAYLOAD},
};

pub const INPUT: i32 = 0;
const OUTPUT: i32 = 1;

pub struct Link {
    outgoing: Buffer,
    /// Counts the frames that concern the program.
    pub traffic: u64,
}

impl Link {
    pub fn new() -> Self {
        Self { outgoing: Buffer::new(2 * (HEADER + MAX_PAYLOAD)), traffic: 0 }
    }

    pub fn send(&mut self, kind: u8, subject: u32, payload: &[u8]) {
        self.compose(kind, subject, |buffer| {
            buffer.push(payload);
            true
        });
    }

    /// Sends what `fill` appends, unless it returns false. There is room for any payload.
    pub fn compose(&mut self, kind: u8, subject: u32, fill: impl FnOnce(&mut Buffer) -> bool) {
        if self.outgoing.spare().len() < HEADER + MAX_PAYLOAD {
            self.flush();
        }
        let start = self.outgoing.length();
        self.outgoing.grow(HEADER);
        if fill(&mut self.outgoing) {
            self.traffic += u64::from(kind != wire::news::PONG);
            let header = wire::header(kind, subject, self.outgoing.length() - start - HEADER);
            self.outgoing.bytes_mut()[start..][..HEADER].copy_from_slice(&header);
        } else {
            self.outgoing.truncate(start);
        }
    }

    pub fn flush(&mut self) {
        let mut rest = self.outgoing.bytes();
        while !rest.is_empty() {
            match sys::write(OUTPUT, rest) {
                sys::EAGAIN | sys::EINTR => {
                    sys::poll(&mut [PollFd::new(OUTPUT, sys::POLLOUT)], None);
                }
                ..=0 => sys::exit(0),
                written => rest = &rest[written as usize..],
            }
        }
        self.outgoing.truncate(0);
    }
}

/// Reads once and hands on each whole frame. Exits if the auditor has gone.
pub fn receive(incoming: &mut Buffer, mut obey: impl FnMut(u8, u32, &[u8])) {
    match sys::read(INPUT, incoming.spare()) {
        sys::EAGAIN | sys::EINTR => return,
        ..=0 => sys::exit(0),
        count => incoming.grow(count as usize),
    }
    let mut rest = incoming.bytes();
    while let Some((header, body)) = rest.split_first_chunk() {
        let (kind, subject, length) = wire::parse_header(*header);
        let Some((payload, after)) = body.split_at_checked(length) else { break };
        obey(kind, subject, payload);
        rest = after;
    }
    incoming.consume(incoming.length() - rest.len());
}
