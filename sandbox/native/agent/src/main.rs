//! The first process in a native sandbox.
//!
//! It starts the program, carries its standard streams and its connections over one link to the
//! auditor, and traces the calls that the auditor's filter hands it. It knows nothing that the
//! program does not, and needs no C library. When the link closes it exits, and takes everything
//! in the sandbox with it.

#![no_std]
#![no_main]

mod buffer;
mod clock;
mod link;
mod memory;
mod outside;
mod ports;
mod program;
mod registers;
mod runtime;
mod sleep;
mod streams;
mod sys;
mod tracer;
mod wait;
#[allow(dead_code, reason = "the auditor uses the rest")]
#[path = "../../src/link/wire.rs"]
mod wire;

use buffer::Buffer;
use link::Link;
use ports::Ports;
use program::Program;
use streams::Streams;
use sys::PollFd;
use tracer::Tracer;
use wire::{news, order, stream};

const FIXED_FDS: usize = 2;
const PORT_FDS: usize = FIXED_FDS + wire::MAX_STREAMS;

struct Agent {
    link: Link,
    program: Program,
    streams: Streams,
    ports: Ports,
    tracer: Tracer,
    pings: u32,
}

fn main() -> ! {
    let mut agent = Agent {
        link: Link::new(),
        program: Program::new(),
        streams: Streams::new(),
        ports: Ports::new(),
        tracer: Tracer::new(),
        pings: 0,
    };
    let mut orders = Buffer::new(2 * (wire::HEADER + wire::MAX_PAYLOAD));
    // Not every engine passes this descriptor. Taking its number lets it be closed in any case.
    sys::pipe();
    let signals = sys::child_signals();
    let mut fds = [PollFd::NONE; PORT_FDS + ports::MAX_PORTS];
    agent.link.send(news::READY, 0, &[]);
    loop {
        agent.link.flush();
        fds[0] = PollFd::new(link::INPUT, sys::POLLIN);
        fds[1] = PollFd::new(signals, sys::POLLIN);
        let streams = agent.streams.interests(&mut fds[FIXED_FDS..]);
        let ports = agent.ports.interests(&mut fds[FIXED_FDS + streams..]);
        // A pong says that all before it has been passed on, so it waits for one more round.
        let owed = core::mem::take(&mut agent.pings);
        sys::poll(&mut fds[..FIXED_FDS + streams + ports], (owed > 0).then_some(0));

        let (stream_fds, port_fds) = fds[FIXED_FDS..][..streams + ports].split_at(streams);
        agent.ports.serve(port_fds, &mut agent.streams, &mut agent.link);
        agent.streams.serve(stream_fds, &mut agent.link);
        if fds[1].ready() {
            sys::read(signals, &mut [0; 512]);
            if let Some(status) = agent.tracer.serve(&mut agent.ports, &mut agent.link) {
                agent.streams.drain_output(&mut agent.link);
                agent.link.send(news::EXITED, status, &[]);
            }
        }
        (0..owed).for_each(|_| agent.link.send(news::PONG, 0, &[]));
        if fds[0].ready() {
            link::receive(&mut orders, |kind, subject, payload| agent.obey(kind, subject, payload));
        }
    }
}

impl Agent {
    fn obey(&mut self, kind: u8, subject: u32, payload: &[u8]) {
        let link = &mut self.link;
        match kind {
            stream::DATA | stream::END | stream::CLOSE | stream::CREDIT => {
                link.traffic += 1;
                self.streams.obey(kind, subject, payload, link);
            }
            order::RULE => self.tracer.add_rule(subject, payload),
            order::CLOCK => self.tracer.set_clock(wire::number(payload), subject == 1),
            order::SKIP => {
                if let Some(total) = self.tracer.skip(wire::number(payload), link.traffic) {
                    link.send(news::SKIPPED, 0, &total.to_le_bytes());
                }
            }
            order::START => match self.program.start() {
                Ok((pid, pipes)) => {
                    self.tracer.follow(pid, subject);
                    self.streams.add_standard(pipes);
                    link.send(news::RUNNING, 0, &[]);
                }
                Err((step, error)) => link.send(news::FAILED, -error as u32, step.as_bytes()),
            },
            order::BIND => self.ports.bind(subject as u16, !payload.is_empty()),
            order::BIND_DNS => self.ports.bind_dns(link),
            order::DNS_ANSWER => self.ports.answer_dns(subject as u16, payload),
            order::DIAL => {
                let socket = ports::dial(wire::number(payload) as u16);
                let open = socket.is_some_and(|socket| self.streams.add_socket(subject, socket));
                link.send(news::DIALLED, subject, if open { &[] } else { &[1] });
            }
            order::PING => self.pings += 1,
            _ => self.program.describe(kind, subject, payload),
        }
    }
}
