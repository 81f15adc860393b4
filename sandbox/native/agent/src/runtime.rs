//! What a C library would otherwise provide.

use crate::sys;

#[cfg(target_arch = "x86_64")]
core::arch::global_asm!(".globl _start", "_start:", "and rsp, -16", "call {}", sym start);
#[cfg(target_arch = "aarch64")]
core::arch::global_asm!(".globl _start", "_start:", "bl {}", sym start);

extern "C" fn start() -> ! {
    crate::main()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    sys::exit(101)
}

// The bare-metal target that AArch64 is built for brings its own.
#[cfg(target_arch = "x86_64")]
core::arch::global_asm!(
    ".globl memcpy, memmove, memset, memcmp, bcmp",
    "memcmp:",
    "bcmp:",
    "mov rcx, rdx",
    "xchg rsi, rdi",
    "xor eax, eax",
    "repe cmpsb",
    "seta al",
    "sbb eax, 0",
    "ret",
    "memmove:",
    "mov rax, rdi",
    "sub rax, rsi",
    "cmp rax, rdx",
    "jae memcpy",
    "mov rax, rdi",
    "mov rcx, rdx",
    "lea rdi, [rdi + rdx - 1]",
    "lea rsi, [rsi + rdx - 1]",
    "std",
    "rep movsb",
    "cld",
    "ret",
    "memcpy:",
    "mov rax, rdi",
    "mov rcx, rdx",
    "rep movsb",
    "ret",
    "memset:",
    "mov r8, rdi",
    "mov eax, esi",
    "mov rcx, rdx",
    "rep stosb",
    "mov rax, r8",
    "ret",
);
