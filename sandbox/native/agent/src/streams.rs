//! Pipes and sockets, each copied to and from the link within its own window, so that one that
//! nobody reads holds up no other.

use crate::{
    buffer::Buffer,
    link::Link,
    sys::{self, PollFd},
    wire::{self, MAX_STREAMS, WINDOW, stream},
};

/// A pipe holds 1 MiB at most.
const LAST_READS: usize = (1 << 20) / WINDOW + 1;

struct Stream {
    id: u32,
    fd: i32,
    readable: bool,
    /// What may still be sent to the auditor.
    credit: usize,
    /// What was written and not yet credited to the auditor.
    written: usize,
    /// Sent by the auditor, to be obeyed once `pending` is empty.
    ending: Option<u8>,
    pending: Buffer,
}

pub struct Streams {
    /// Filled from the front. A slot whose descriptor is negative is free again.
    slots: [Option<Stream>; MAX_STREAMS],
}

impl Streams {
    pub fn new() -> Self {
        Self { slots: [const { None }; MAX_STREAMS] }
    }

    pub fn add_standard(&mut self, [input, output, errors]: [i32; 3]) {
        self.add(wire::STDIN, input, false);
        self.add(wire::STDOUT, output, true);
        self.add(wire::STDERR, errors, true);
    }

    /// Closes the socket and returns false if there are too many.
    pub fn add_socket(&mut self, id: u32, socket: i32) -> bool {
        self.add(id, socket, true)
    }

    fn add(&mut self, id: u32, fd: i32, readable: bool) -> bool {
        let free = self.slots.iter_mut().find(|slot| slot.as_ref().is_none_or(|old| old.fd < 0));
        let Some(slot) = free else {
            sys::close(fd);
            return false;
        };
        let mut pending = slot.take().map_or_else(|| Buffer::new(WINDOW), |old| old.pending);
        pending.truncate(0);
        *slot =
            Some(Stream { id, fd, readable, credit: WINDOW, written: 0, ending: None, pending });
        true
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Stream> {
        self.slots.iter_mut().map_while(Option::as_mut)
    }

    fn find(&mut self, id: u32) -> Option<&mut Stream> {
        self.all().find(|stream| stream.id == id && stream.fd >= 0)
    }

    /// Returns how many of `fds` it filled.
    pub fn interests(&mut self, fds: &mut [PollFd]) -> usize {
        let fill = |(stream, fd): (&mut Stream, &mut PollFd)| {
            let read = if stream.readable && stream.credit > 0 { sys::POLLIN } else { 0 };
            let write = if stream.pending.length() > 0 { sys::POLLOUT } else { 0 };
            *fd = PollFd::new(stream.fd, read | write);
        };
        self.all().zip(fds).map(fill).count()
    }

    pub fn serve(&mut self, fds: &[PollFd], link: &mut Link) {
        for (stream, fd) in self.all().zip(fds).filter(|(_, fd)| fd.ready()) {
            if fd.got != sys::POLLOUT {
                stream.read(link);
            }
            stream.write(link);
        }
    }

    /// Passes on what a connection brought with it.
    pub fn read_now(&mut self, id: u32, link: &mut Link) {
        if let Some(stream) = self.find(id) {
            stream.read(link);
        }
    }

    /// Passes on the last words of a program that has ended, whatever the window.
    pub fn drain_output(&mut self, link: &mut Link) {
        for id in [wire::STDOUT, wire::STDERR] {
            let Some(stream) = self.find(id) else { continue };
            for _ in 0..LAST_READS {
                stream.credit = WINDOW;
                if !stream.read(link) {
                    break;
                }
            }
            stream.readable = false;
        }
    }

    pub fn obey(&mut self, kind: u8, id: u32, payload: &[u8], link: &mut Link) {
        let Some(stream) = self.find(id) else { return };
        match kind {
            stream::DATA => stream.pending.push(payload),
            stream::CREDIT => stream.credit += wire::number(payload) as usize,
            _ => stream.ending = Some(kind),
        }
        stream.write(link);
    }
}

impl Stream {
    /// Returns whether there was anything.
    fn read(&mut self, link: &mut Link) -> bool {
        if self.fd < 0 || !self.readable || self.credit == 0 {
            return false;
        }
        let mut result = 0;
        link.compose(stream::DATA, self.id, |buffer| {
            result = sys::read(self.fd, &mut buffer.spare()[..self.credit.min(WINDOW)]);
            buffer.grow(result.max(0) as usize);
            result > 0
        });
        match result {
            sys::EAGAIN | sys::EINTR => {}
            ..=0 => {
                self.readable = false;
                link.send(stream::END, self.id, &[]);
            }
            count => self.credit -= count as usize,
        }
        result > 0
    }

    fn write(&mut self, link: &mut Link) {
        if self.pending.length() > 0 {
            let count = match sys::write(self.fd, self.pending.bytes()) {
                sys::EAGAIN | sys::EINTR => return,
                // Nobody will read these bytes, but the peer's own may still be on their way.
                ..=0 if self.readable => self.pending.length(),
                ..=0 => {
                    link.send(stream::CLOSE, self.id, &[]);
                    return self.close();
                }
                count => count as usize,
            };
            self.pending.consume(count);
            self.written += count;
            if self.written >= WINDOW / 2 {
                let credit = core::mem::take(&mut self.written).to_le_bytes();
                link.send(stream::CREDIT, self.id, &credit);
            }
        }
        if self.pending.length() == 0 {
            match self.ending.take() {
                Some(stream::END) if self.id != wire::STDIN => {
                    const SHUT_WR: usize = 1;
                    // SAFETY: no pointers.
                    unsafe { sys::call(sys::SHUTDOWN, [self.fd as usize, SHUT_WR]) };
                }
                Some(_) => self.close(),
                None => {}
            }
        }
    }

    fn close(&mut self) {
        sys::close(core::mem::replace(&mut self.fd, -1));
        self.pending.truncate(0);
    }
}
