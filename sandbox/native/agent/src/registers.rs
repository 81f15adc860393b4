//! The registers of a thread that is stopped in a system call.

use crate::{
    sys::{self, output},
    tracer::ptrace,
};

const GETREGSET: usize = 0x4204;
const SETREGSET: usize = 0x4205;
const GENERAL: usize = 1;

#[cfg(target_arch = "x86_64")]
mod layout {
    pub const COUNT: usize = 27;
    pub const NUMBER: usize = 15;
    pub const RESULT: usize = 10;
    pub const STACK: usize = 19;
    pub const ARGUMENTS: [usize; 6] = [14, 13, 12, 7, 9, 8];
}

#[cfg(target_arch = "aarch64")]
mod layout {
    pub const COUNT: usize = 34;
    pub const NUMBER: usize = 8;
    pub const RESULT: usize = 0;
    pub const STACK: usize = 31;
    pub const ARGUMENTS: [usize; 6] = [0, 1, 2, 3, 4, 5];
}

pub struct Registers([usize; layout::COUNT]);

fn transfer<T>(request: usize, thread: i32, set: usize, value: &mut T) -> isize {
    let mut span = [output(value), size_of::<T>()];
    // SAFETY: `span` is an `iovec` over `value`, which holds plain numbers.
    unsafe { sys::call(sys::PTRACE, [request, thread as usize, set, output(&mut span)]) }
}

impl Registers {
    pub fn of(thread: i32) -> Option<Self> {
        let mut values = [0; layout::COUNT];
        (transfer(GETREGSET, thread, GENERAL, &mut values) == 0).then_some(Self(values))
    }

    pub fn number(&self) -> usize {
        self.0[layout::NUMBER] as u32 as usize
    }

    pub fn arguments(&self) -> [usize; 6] {
        layout::ARGUMENTS.map(|index| self.0[index])
    }

    pub fn stack(&self) -> usize {
        self.0[layout::STACK]
    }

    /// Nothing if the call has yet to run: gVisor stops once more on the way in.
    pub fn result(&self) -> Option<isize> {
        const ENOSYS: isize = -38;
        let result = self.0[layout::RESULT] as isize;
        let entering = if cfg!(target_arch = "x86_64") { result == ENOSYS } else { self.0[7] == 0 };
        (!entering).then_some(result)
    }

    /// For a call that has run.
    pub fn set_result(mut self, thread: i32, result: isize) {
        self.0[layout::RESULT] = result as usize;
        transfer(SETREGSET, thread, GENERAL, &mut self.0);
    }

    /// Gives the call a result without running it. If that cannot be done, the thread dies instead.
    pub fn skip(mut self, thread: i32, result: isize) {
        const ARM_SYSTEM_CALL: usize = 0x404;
        const KILL: usize = 8;
        let mut outcome = 0;
        if cfg!(target_arch = "x86_64") {
            self.0[layout::NUMBER] = usize::MAX;
        } else {
            outcome = transfer(SETREGSET, thread, ARM_SYSTEM_CALL, &mut -1_i32);
        }
        self.0[layout::RESULT] = result as usize;
        if outcome < 0 || transfer(SETREGSET, thread, GENERAL, &mut self.0) < 0 {
            ptrace(KILL, thread, 0);
        }
    }
}
