//! The ports that the agent holds for the decoy network.

use crate::{
    link::Link,
    streams::Streams,
    sys::{self, PollFd, call, input, output},
    wire::{self, news},
};

pub const MAX_PORTS: usize = 128;
pub const INET: u8 = 2;
pub const INET6: u8 = 10;
const TCP: usize = 1;
const UDP: usize = 2;
const SOL_SOCKET: usize = 1;
const IPPROTO_TCP: usize = 6;
const IPPROTO_IPV6: usize = 41;
const SO_REUSEADDR: [usize; 2] = [SOL_SOCKET, 2];
const TCP_NODELAY: [usize; 2] = [IPPROTO_TCP, 1];
const IPV6_V6ONLY: [usize; 2] = [IPPROTO_IPV6, 26];
const EINPROGRESS: isize = -115;
const EISCONN: isize = -106;
/// So that a flood on one port does not starve the rest of the loop.
const BATCH: usize = 64;

/// A `sockaddr_in` or `sockaddr_in6`.
struct Address([u8; 28]);

impl Address {
    fn any(family: u8, port: u16) -> Self {
        let mut bytes = [0; 28];
        bytes[0] = family;
        bytes[2..4].copy_from_slice(&port.to_be_bytes());
        Self(bytes)
    }

    fn loopback(family: u8, port: u16) -> Self {
        let mut address = Self::any(family, port);
        if family == INET {
            address.0[4..8].copy_from_slice(&[127, 0, 0, 1]);
        } else {
            address.0[23] = 1;
        }
        address
    }

    fn socket(&self, kind: usize) -> i32 {
        // SAFETY: no pointers.
        unsafe { call(sys::SOCKET, [self.0[0].into(), kind | sys::NONBLOCK | sys::CLOEXEC]) as i32 }
    }

    /// `bind` or `connect`.
    fn apply(&self, number: usize, socket: i32) -> isize {
        // SAFETY: both calls only read the address, whose length this is.
        unsafe { call(number, [socket as usize, input(&self.0), self.0.len()]) }
    }
}

fn set_option(socket: i32, [level, name]: [usize; 2], value: i32) {
    // SAFETY: an `int` and its size.
    unsafe { call(sys::SETSOCKOPT, [socket as usize, level, name, input(&value), 4]) };
}

fn listen(address: Address) -> Option<i32> {
    let socket = address.socket(TCP);
    set_option(socket, SO_REUSEADDR, 1);
    set_option(socket, IPV6_V6ONLY, 0);
    if address.apply(sys::BIND, socket) < 0 {
        sys::close(socket);
        return None;
    }
    // SAFETY: no pointers.
    unsafe { call(sys::LISTEN, [socket as usize, 128]) };
    Some(socket)
}

/// Connects to a port that the program listens on.
pub fn dial(port: u16) -> Option<i32> {
    [INET, INET6].into_iter().find_map(|family| {
        let address = Address::loopback(family, port);
        let socket = address.socket(TCP);
        let mut result = address.apply(sys::CONNECT, socket);
        if result == EINPROGRESS {
            sys::poll(&mut [PollFd::new(socket, sys::POLLOUT)], Some(5));
            result = address.apply(sys::CONNECT, socket);
        }
        if result != 0 && result != EISCONN {
            sys::close(socket);
            return None;
        }
        set_option(socket, TCP_NODELAY, 1);
        Some(socket)
    })
}

pub struct Ports {
    /// A port that was given up keeps its place, with a negative descriptor.
    held: [(u16, i32); MAX_PORTS],
    count: usize,
    dns: i32,
    next_stream: u32,
}

impl Ports {
    pub fn new() -> Self {
        Self { held: [(0, 0); MAX_PORTS], count: 0, dns: -1, next_stream: wire::FIRST_ACCEPTED }
    }

    /// Does nothing if the program has the port.
    pub fn bind(&mut self, port: u16, loopback_only: bool) {
        if self.held[..self.count].iter().any(|held| held.0 == port) {
            return;
        }
        let socket = if loopback_only {
            listen(Address::loopback(INET, port))
        } else {
            listen(Address::any(INET6, port)).or_else(|| listen(Address::any(INET, port)))
        };
        socket.into_iter().for_each(|socket| self.hold(port, socket));
    }

    fn hold(&mut self, port: u16, socket: i32) {
        if self.count < MAX_PORTS {
            self.held[self.count] = (port, socket);
            self.count += 1;
        } else {
            sys::close(socket);
        }
    }

    pub fn give_up(&mut self, port: u16) {
        for (held, socket) in &mut self.held[..self.count] {
            if *held == port && *socket != self.dns {
                sys::close(core::mem::replace(socket, -1));
            }
        }
    }

    pub fn bind_dns(&mut self, link: &mut Link) {
        let address = Address::loopback(INET, 53);
        self.dns = address.socket(UDP);
        match address.apply(sys::BIND, self.dns) {
            0 => self.hold(0, self.dns),
            error => link.send(news::FAILED, -error as u32, b"bind port 53"),
        }
    }

    pub fn answer_dns(&self, port: u16, answer: &[u8]) {
        let to = Address::loopback(INET, port).0;
        let arguments = [self.dns as usize, input(answer), answer.len(), 0, input(&to), to.len()];
        // SAFETY: both lengths are their slices'.
        unsafe { call(sys::SENDTO, arguments) };
    }

    /// Returns how many of `fds` it filled.
    pub fn interests(&self, fds: &mut [PollFd]) -> usize {
        for (fd, (_, socket)) in fds.iter_mut().zip(&self.held[..self.count]) {
            *fd = PollFd::new(*socket, sys::POLLIN);
        }
        self.count
    }

    pub fn serve(&mut self, fds: &[PollFd], streams: &mut Streams, link: &mut Link) {
        for index in (0..fds.len()).filter(|index| fds[*index].ready()) {
            let socket = self.held[index].1;
            for _ in 0..BATCH {
                let more = match socket == self.dns {
                    true => self.pass_query(link),
                    false => self.accept(socket, streams, link),
                };
                if !more {
                    break;
                }
            }
        }
    }

    fn pass_query(&self, link: &mut Link) -> bool {
        let (mut query, mut from, mut length) = ([0; 1500], [0; 28], 28_u32);
        let (dns, room) = (self.dns as usize, query.len());
        let arguments = [dns, output(&mut query), room, 0, output(&mut from), output(&mut length)];
        // SAFETY: both lengths are their arrays'.
        let count = unsafe { call(sys::RECVFROM, arguments) };
        if count > 0 {
            let port = u16::from_be_bytes([from[2], from[3]]);
            link.send(news::DNS_QUERY, port.into(), &query[..count as usize]);
        }
        count >= 0
    }

    fn accept(&mut self, listener: i32, streams: &mut Streams, link: &mut Link) -> bool {
        let flags = sys::NONBLOCK | sys::CLOEXEC;
        // SAFETY: the peer's address is not asked for.
        let socket = unsafe { call(sys::ACCEPT4, [listener as usize, 0, 0, flags]) as i32 };
        if socket < 0 {
            return false;
        }
        let (mut dialled, mut length) = ([0_u8; 28], 28_u32);
        let arguments = [socket as usize, output(&mut dialled), output(&mut length)];
        // SAFETY: the length is the array's.
        unsafe { call(sys::GETSOCKNAME, arguments) };
        set_option(socket, TCP_NODELAY, 1);
        let id = self.next_stream;
        self.next_stream += 2;
        if streams.add_socket(id, socket) {
            link.send(news::ACCEPTED, id, &dialled);
            streams.read_now(id, link);
        }
        true
    }
}
