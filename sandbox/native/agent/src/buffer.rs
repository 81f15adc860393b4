//! A queue of bytes with a fixed capacity. Its memory costs nothing until it is used.

use crate::sys;

pub struct Buffer {
    memory: &'static mut [u8],
    length: usize,
}

impl Buffer {
    pub fn new(capacity: usize) -> Self {
        const READ_WRITE: usize = 3;
        const PRIVATE_ANONYMOUS: usize = 0x22;
        // SAFETY: a fresh mapping, which is never unmapped and has no other owner.
        let memory = unsafe {
            let at = sys::call(sys::MMAP, [0, capacity, READ_WRITE, PRIVATE_ANONYMOUS, usize::MAX]);
            assert!(at > 0);
            core::slice::from_raw_parts_mut(at as *mut u8, capacity)
        };
        Self { memory, length: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.memory[..self.length]
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[..self.length]
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn spare(&mut self) -> &mut [u8] {
        &mut self.memory[self.length..]
    }

    /// Takes in the first `count` spare bytes.
    pub fn grow(&mut self, count: usize) {
        self.length += count;
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = length;
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.spare()[..bytes.len()].copy_from_slice(bytes);
        self.grow(bytes.len());
    }

    pub fn consume(&mut self, count: usize) {
        self.memory.copy_within(count..self.length, 0);
        self.length -= count;
    }
}
