//! This crate's parsers, for `evals/fuzz`.

use std::sync::Arc;

use mcp_assay_sandbox::World;

use crate::{
    observe::{Recorder, calls::Address, strace::LogReader, traced::Traced},
    policy::Arch,
};

pub fn parse(bytes: &[u8], world: &Arc<World>) {
    let recorder = Recorder::new(world, "/bin");
    let mut log = LogReader::new(recorder.clone(), Arch::X86_64);
    String::from_utf8_lossy(bytes).split('\0').for_each(|message| log.take(message));

    let mut traced = Traced::new(recorder, Arch::X86_64);
    traced.entered(1, bytes);
    traced.returned(1, bytes);
    Address::parse(bytes);
    world.network().answer_dns(bytes);
    world.events().drain();
}
