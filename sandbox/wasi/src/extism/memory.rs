//! The memory in which a plugin and its host exchange data. It is apart from the plugin's own, and
//! is emptied before each call.

use std::{collections::HashMap, ops::Range, sync::Arc};

use crate::meter::Meter;

/// Lies before each block, so that no block is at 0, which stands for none.
const GAP_BYTES: usize = 32;

pub struct Memory {
    meter: Arc<Meter>,
    bytes: Vec<u8>,
    /// The length of each block, by its place.
    blocks: HashMap<u64, u64>,
    pub input: u64,
    /// A place and a length.
    pub output: (u64, u64),
    pub error: u64,
}

impl Memory {
    pub fn new(meter: Arc<Meter>) -> Self {
        let (bytes, blocks) = Default::default();
        Self { meter, bytes, blocks, input: 0, output: (0, 0), error: 0 }
    }

    /// The place of a new block, or 0 if it is empty or does not fit under the memory cap.
    pub fn alloc(&mut self, length: u64) -> u64 {
        if length == 0 || !self.meter.reserve(length.saturating_add(GAP_BYTES as u64)) {
            return 0;
        }
        let at = self.bytes.len() + GAP_BYTES;
        self.bytes.resize(at + length as usize, 0);
        self.blocks.insert(at as u64, length);
        at as u64
    }

    /// Only the last block's room is used again before the call ends.
    pub fn free(&mut self, at: u64) {
        if let Some(length) = self.blocks.remove(&at)
            && at + length == self.bytes.len() as u64
            && at != self.output.0
            && at != self.error
        {
            self.bytes.truncate(at as usize - GAP_BYTES);
            self.meter.release(length + GAP_BYTES as u64);
        }
    }

    pub fn length(&self, at: u64) -> u64 {
        self.blocks.get(&at).copied().unwrap_or(0)
    }

    /// A new block with `bytes`.
    pub fn put(&mut self, bytes: &[u8]) -> u64 {
        let at = self.alloc(bytes.len() as u64);
        if at != 0 {
            self.store(at, bytes);
        }
        at
    }

    pub fn block(&self, at: u64) -> &[u8] {
        self.read(at, self.length(at))
    }

    /// The content of a block, which is freed.
    pub fn take(&mut self, at: u64) -> Vec<u8> {
        let bytes = self.block(at).to_vec();
        self.free(at);
        bytes
    }

    /// Like Extism, it gives zeros for what is out of bounds.
    pub fn load<const N: usize>(&self, at: u64) -> [u8; N] {
        self.read(at, N as u64).try_into().unwrap_or([0; N])
    }

    pub fn store(&mut self, at: u64, bytes: &[u8]) {
        if let Some(place) = range(at, bytes.len() as u64).and_then(|it| self.bytes.get_mut(it)) {
            place.copy_from_slice(bytes);
        }
    }

    pub fn output(&self) -> &[u8] {
        self.read(self.output.0, self.output.1)
    }

    pub fn error(&self) -> Option<&[u8]> {
        (self.error != 0).then(|| self.block(self.error))
    }

    fn read(&self, at: u64, length: u64) -> &[u8] {
        range(at, length).and_then(|range| self.bytes.get(range)).unwrap_or_default()
    }
}

fn range(at: u64, length: u64) -> Option<Range<usize>> {
    Some(at.try_into().ok()?..at.checked_add(length)?.try_into().ok()?)
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.meter.release(self.bytes.len() as u64);
    }
}
