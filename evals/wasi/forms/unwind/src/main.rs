//! A preview 1 module that throws and catches a Wasm exception for each call that fails.
//! `read_note` has a path traversal, unless `FIXED` is set.

#![cfg_attr(panic = "unwind", feature(asm_experimental_arch))]

use std::{env, io, panic};

use notes::Asked;

// Rust leaves the exception's tag to a C toolchain's libunwind, which this build does without.
#[cfg(panic = "unwind")]
std::arch::global_asm!(
    ".globl __cpp_exception",
    ".tagtype __cpp_exception i32",
    "__cpp_exception:"
);

fn main() {
    let is_fixed = env::var_os("FIXED").is_some();
    for line in io::stdin().lines().map_while(Result::ok) {
        match notes::read(line.as_bytes(), &["read_note"]) {
            Asked::Nothing => {}
            Asked::Reply(reply) => println!("{reply}"),
            Asked::Call { id, arguments, .. } => {
                let read = || {
                    let note = notes::read_note(&arguments, is_fixed);
                    note.unwrap_or_else(|why| panic::resume_unwind(Box::new(why)))
                };
                let outcome = panic::catch_unwind(read).map_err(|thrown| {
                    thrown.downcast().map_or_else(|_| "failed".into(), |why| *why)
                });
                println!("{}", notes::reply(&id, outcome));
            }
        }
    }
}
