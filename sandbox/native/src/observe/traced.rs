//! Reads the calls that the agent traced.

use std::{collections::HashMap, sync::Arc};

use mcp_assay_sandbox::Outcome;

use super::{
    Recorder,
    calls::{self, Action, Address, Arguments, Named, Place},
};
use crate::{link::wire, policy::Arch};

const MAX_PENDING: usize = 1024;

pub struct Traced {
    recorder: Arc<Recorder>,
    arch: Arch,
    /// By thread: calls that have yet to return.
    pending: HashMap<u32, (&'static str, Action)>,
}

impl Traced {
    pub fn new(recorder: Arc<Recorder>, arch: Arch) -> Self {
        Self { recorder, arch, pending: HashMap::new() }
    }

    pub fn entered(&mut self, thread: u32, payload: &[u8]) {
        if let Some((_, unfinished)) = self.pending.remove(&thread) {
            self.recorder.record(&unfinished, || Outcome::Unknown);
        }
        let Some((number, captured)) = Captured::parse(payload) else { return };
        let Some(call) = self.arch.name(number).and_then(calls::named) else { return };
        let Some(action) = call.shape.decode(&captured, self.arch) else { return };
        if matches!(action, Action::Connect(_)) || self.pending.len() >= MAX_PENDING {
            self.recorder.record(&action, || Outcome::Unknown);
        } else {
            self.pending.insert(thread, (call.name, action));
        }
    }

    pub fn returned(&mut self, thread: u32, payload: &[u8]) {
        if let Some((name, action)) = self.pending.remove(&thread) {
            let error = (wire::number(payload) as i64).min(0).unsigned_abs();
            self.recorder.record(&action, || outcome(name, error));
        }
    }

    pub fn denied(&self, number: u32) {
        let name = self.arch.name(number).map_or_else(|| number.to_string(), str::to_owned);
        self.recorder.forbidden(name);
    }

    /// Records the calls that will never be seen to return.
    pub fn finish(&mut self) {
        for (_, (_, action)) in self.pending.drain() {
            self.recorder.record(&action, || Outcome::Unknown);
        }
    }
}

/// The outcome of a call that returned `error`, or 0.
pub(super) fn outcome(call: &str, error: u64) -> Outcome {
    const NOT_A_LINK: u64 = 22;
    let found = error == NOT_A_LINK && call.starts_with("readlink");
    if error == 0 || found { Outcome::Ok } else { Outcome::Failed }
}

#[derive(Default)]
struct Captured<'a> {
    numbers: [u64; 6],
    bytes: [&'a [u8]; 6],
}

impl<'a> Captured<'a> {
    fn parse(mut rest: &'a [u8]) -> Option<(u32, Self)> {
        let number = wire::number(rest.split_off(..8)?) as u32;
        let mut captured = Self::default();
        for number in &mut captured.numbers {
            *number = wire::number(rest.split_off(..8)?);
        }
        for bytes in &mut captured.bytes {
            let length = wire::number(rest.split_off(..4)?) as usize;
            *bytes = rest.split_off(..length)?;
        }
        Some((number, captured))
    }

    fn text(&self, index: usize) -> std::borrow::Cow<'a, str> {
        String::from_utf8_lossy(self.bytes[index])
    }
}

impl Arguments for Captured<'_> {
    fn number(&self, index: usize) -> u64 {
        self.numbers[index]
    }

    fn path(&self, place: Place) -> Option<Named> {
        let text = self.text(place.path);
        Some(match text.split_once('\0') {
            Some((folder, path)) => Named { folder: Some(folder.into()), path: path.into() },
            None => Named { folder: None, path: text.into_owned() },
        })
    }

    fn strings(&self, index: usize) -> Vec<String> {
        self.text(index).split_terminator('\0').map(str::to_owned).collect()
    }

    fn address(&self, index: usize) -> Option<Address> {
        Address::parse(self.bytes[index])
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_sandbox::Access;

    use super::*;

    #[test]
    fn a_captured_call_is_decoded_and_a_cut_one_is_refused() {
        let mut payload: Vec<u8> =
            [257_u64, 3, 0, 0o101, 0, 0, 0].into_iter().flat_map(u64::to_le_bytes).collect();
        for bytes in [&b""[..], b"/srv\0../a", b"", b"", b"", b""] {
            payload.extend((bytes.len() as u32).to_le_bytes());
            payload.extend(bytes);
        }
        let (number, captured) = Captured::parse(&payload).unwrap();
        let call = Arch::X86_64.name(number).and_then(calls::named).unwrap();
        assert_eq!(
            call.shape.decode(&captured, Arch::X86_64),
            Some(Action::File { access: Access::Write, path: "/srv/../a".into(), creates: true })
        );
        assert!((0..payload.len()).all(|length| Captured::parse(&payload[..length]).is_none()));
    }
}
