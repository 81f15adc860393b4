//! Follows every process of the program, and deals with the calls that the filter stops.
//!
//! A call is refused only for its number or its registers, which no other thread can change.

use crate::{
    clock::{self, Clock},
    link::Link,
    memory::Memory,
    outside,
    ports::{self, Ports},
    registers::Registers,
    sleep::Sleep,
    sys::{self, call, output},
    wait::Wait,
    wire::{news, treatment},
};

const CONTINUE: usize = 7;
const TO_RETURN: usize = 24;
const GETEVENTMSG: usize = 0x4201;
const SEIZE: usize = 0x4206;
/// `TRACESYSGOOD`, `TRACEFORK`, `TRACEVFORK`, `TRACECLONE`, `TRACEEXEC`, `TRACESECCOMP`, `EXITKILL`.
const OPTIONS: usize = 0x10_009f;
const EVENT_FORK: u32 = 1;
const EVENT_CLONE: u32 = 3;
const EVENT_EXEC: u32 = 4;
const EVENT_SECCOMP: u32 = 7;
const SYSCALL_STOP: u32 = 0x85;
const SIGSTOP: u32 = sys::SIGSTOP as u32;
/// Every `CLONE_NEW*` flag, and `CLONE_UNTRACED`.
const ESCAPING_CLONE: usize = 0x7e82_0000;
/// So that a busy program does not starve the rest of the loop.
const BATCH: usize = 1024;

pub fn ptrace(request: usize, thread: i32, data: usize) -> isize {
    // SAFETY: only for requests that take no pointer.
    unsafe { call(sys::PTRACE, [request, thread as usize, 0, data]) }
}

pub fn seize(process: i32) -> isize {
    ptrace(SEIZE, process, OPTIONS)
}

pub struct Tracer {
    /// By call number: a treatment and six captures.
    rules: [[u8; 7]; 512],
    program: i32,
    tasks: i64,
    most_tasks: i64,
    clock: Clock,
    /// Present if sleep may be skipped.
    sleep: Option<Sleep>,
}

impl Tracer {
    pub fn new() -> Self {
        let (rules, clock) = ([[0; 7]; 512], Clock::default());
        Self { rules, program: 0, tasks: 1, most_tasks: 0, clock, sleep: None }
    }

    pub fn set_clock(&mut self, seconds_ahead: u64, skips_sleep: bool) {
        self.clock.ahead = seconds_ahead * clock::SECOND;
        self.sleep = skips_sleep.then(Sleep::new);
    }

    /// Returns all the time that has been skipped, if that has just grown.
    pub fn skip(&mut self, most: u64, traffic: u64) -> Option<u64> {
        self.sleep.as_mut()?.skip(&mut self.clock, most, traffic)?;
        Some(self.clock.skipped)
    }

    fn forget(&mut self, thread: i32) {
        self.sleep.iter_mut().for_each(|sleep| sleep.ended(thread));
    }

    pub fn add_rule(&mut self, number: u32, rule: &[u8]) {
        self.rules[number as usize].copy_from_slice(rule);
    }

    pub fn follow(&mut self, program: i32, most_tasks: u32) {
        (self.program, self.most_tasks) = (program, most_tasks.into());
    }

    /// Deals with the threads that have stopped. Returns the program's status if it has ended.
    pub fn serve(&mut self, ports: &mut Ports, link: &mut Link) -> Option<u32> {
        const NOHANG_ALL: usize = 0x4000_0001;
        let mut ended = None;
        for _ in 0..BATCH {
            let mut status = 0_u32;
            // SAFETY: room for the status.
            let thread = unsafe { call(sys::WAIT4, [usize::MAX, output(&mut status), NOHANG_ALL]) };
            let Ok(thread @ 1..) = i32::try_from(thread) else { return ended };
            if status & 0xff == 0x7f {
                let (request, signal) = self.stopped(thread, status, ports, link);
                ptrace(request, thread, signal as usize);
                continue;
            }
            self.forget(thread);
            if thread == self.program {
                self.program = 0;
                ended = Some(status);
            } else {
                self.tasks -= 1;
            }
        }
        sys::raise_child_signal();
        ended
    }

    /// Returns how to resume the thread, and with which signal.
    fn stopped(
        &mut self,
        id: i32,
        status: u32,
        ports: &mut Ports,
        link: &mut Link,
    ) -> (usize, u32) {
        let (event, signal) = (status >> 16, status >> 8 & 0xff);
        if let Some(thread) = self.sleep.as_mut().and_then(|sleep| sleep.stopped(id)) {
            match (event, signal, thread.wait) {
                (0, SYSCALL_STOP, Some(wait)) => {
                    let Some(registers) = Registers::of(id) else { return (TO_RETURN, 0) };
                    let Some(result) = registers.result() else { return (TO_RETURN, 0) };
                    thread.wait = None;
                    wait.end(id, registers, result, thread.is_woken);
                    return (CONTINUE, 0);
                }
                (0, SIGSTOP, _) if core::mem::take(&mut thread.is_woken) => return (CONTINUE, 0),
                _ => thread.wait = None,
            }
        }
        match (event, signal) {
            (EVENT_SECCOMP, _) => return (self.entered(id, ports, link), 0),
            (EVENT_FORK..=EVENT_CLONE, _) => self.tasks += 1,
            (EVENT_EXEC, _) => {
                let mut caller = id as usize;
                // SAFETY: room for one word.
                unsafe { call(sys::PTRACE, [GETEVENTMSG, id as usize, 0, output(&mut caller)]) };
                // A thread that runs a program takes its leader's place, whose end is never told.
                if caller != id as usize {
                    self.tasks -= 1;
                    self.forget(caller as i32);
                }
                if self.clock.ahead > 0 || self.sleep.is_some() {
                    clock::hide_vdso(id);
                }
                link.send(news::RETURNED, caller as u32, &[]);
            }
            (0, SYSCALL_STOP) => {
                let Some(registers) = Registers::of(id) else { return (TO_RETURN, 0) };
                let Some(result) = registers.result() else { return (TO_RETURN, 0) };
                if self.rule(registers.number())[0] == treatment::CONNECT {
                    outside::redirect(id, registers.arguments()[1], true);
                }
                link.send(news::RETURNED, id as u32, &result.to_le_bytes());
            }
            (0, signal) => return (CONTINUE, signal),
            _ => {}
        }
        (CONTINUE, 0)
    }

    fn rule(&self, number: usize) -> [u8; 7] {
        self.rules.get(number).copied().unwrap_or_default()
    }

    fn entered(&mut self, thread: i32, ports: &mut Ports, link: &mut Link) -> usize {
        let Some(registers) = Registers::of(thread) else { return CONTINUE };
        let (number, arguments) = (registers.number(), registers.arguments());
        let [kind, captures @ ..] = self.rule(number);
        let escapes = kind == treatment::CLONE && arguments[0] & ESCAPING_CLONE != 0;
        match kind {
            treatment::REPORT | treatment::BIND | treatment::CONNECT => {
                let (mut memory, mut start) = (Memory::of(thread), [0; 4]);
                if kind == treatment::BIND
                    && memory.read(arguments[1], &mut start)
                    && let [ports::INET | ports::INET6, 0, high, low] = start
                {
                    ports.give_up(u16::from_be_bytes([high, low]));
                }
                report(thread, number, &arguments, captures, link);
                if kind == treatment::CONNECT {
                    outside::redirect(thread, arguments[1], false);
                }
                return TO_RETURN;
            }
            treatment::CLOCK => self.clock.answer(thread, registers),
            treatment::WAIT => {
                let [form, index, ..] = captures;
                if let Some(known) = self.sleep.as_mut().and_then(|sleep| sleep.stopped(thread)) {
                    known.wait = Wait::begin(thread, arguments, form, index.into(), self.clock);
                    return if known.wait.is_some() { TO_RETURN } else { CONTINUE };
                }
            }
            treatment::FORK | treatment::CLONE if !escapes => {
                if self.tasks >= self.most_tasks {
                    registers.skip(thread, sys::EAGAIN);
                    link.send(news::CROWDED, 0, &[]);
                }
            }
            _ => {
                registers.skip(thread, sys::EPERM);
                link.send(news::DENIED, number as u32, &[]);
            }
        }
        CONTINUE
    }
}

fn report(thread: i32, number: usize, arguments: &[usize; 6], captures: [u8; 6], link: &mut Link) {
    let mut memory = Memory::of(thread);
    link.compose(news::ENTERED, thread as u32, |frame| {
        frame.push(&number.to_le_bytes());
        arguments.iter().for_each(|argument| frame.push(&argument.to_le_bytes()));
        for (index, kind) in captures.into_iter().enumerate() {
            frame.grow(4);
            let start = frame.length();
            memory.capture(kind, arguments, index, frame);
            let length = (frame.length() - start) as u32;
            frame.bytes_mut()[start - 4..start].copy_from_slice(&length.to_le_bytes());
        }
        true
    });
    if memory.blinded {
        link.send(news::BLINDED, 0, &[]);
    }
}
