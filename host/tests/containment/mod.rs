//! Proof that the sandboxes hold, through the real binary. `.ci/setup/native.sh` sets them up.
#![cfg(target_os = "linux")]

mod agreement;
mod bench;
mod cleanup;
mod copied;
mod doctor;
mod escapes;
mod faults;
mod processes;
