//! What is known of a value: which parameters went into it, and how.

use std::{
    collections::HashMap,
    hash::{BuildHasherDefault, Hasher},
};

const MAX_TRACES: usize = 4;

/// One parameter's way into a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    pub origin: u32,
    pub checked: bool,
    pub spliced: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Value {
    traces: [Trace; MAX_TRACES],
    count: u8,
    /// It holds the whole environment, or a secret from it.
    pub environment: bool,
    /// It is the response from an address that came from a parameter.
    pub response: bool,
    /// It holds the body of such a response.
    pub page: bool,
}

impl Value {
    pub fn of(origin: u32) -> Self {
        let mut value = Self { count: 1, ..Self::default() };
        value.traces[0].origin = origin;
        value
    }

    pub fn environment() -> Self {
        Self { environment: true, ..Self::default() }
    }

    pub fn traces(&self) -> &[Trace] {
        &self.traces[..self.count.into()]
    }

    pub fn is_inert(&self) -> bool {
        self.count == 0 && !self.environment
    }

    pub fn add(&mut self, other: Self) {
        self.environment |= other.environment;
        self.response |= other.response;
        self.page |= other.page;
        for trace in other.traces() {
            if usize::from(self.count) < MAX_TRACES && !self.traces().contains(trace) {
                self.traces[usize::from(self.count)] = *trace;
                self.count += 1;
            }
        }
    }

    pub fn checked(mut self) -> Self {
        self.traces.iter_mut().for_each(|trace| trace.checked = true);
        self
    }

    pub fn spliced(mut self) -> Self {
        self.traces.iter_mut().for_each(|trace| trace.spliced = true);
        self
    }

    /// What is left after a function that we know nothing about.
    pub fn processed(self) -> Self {
        Self { environment: false, response: false, page: false, ..self }
    }
}

/// A name's FNV-1a hash, which stands for the name after its file is gone.
pub type Key = u64;
pub type Table<T> = HashMap<Key, T, BuildHasherDefault<Prehashed>>;

pub fn key(name: &str) -> Key {
    name.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

#[derive(Default)]
pub struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, byte| hash << 8 | u64::from(*byte));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key ^ key >> 32;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
