//! Which system calls a program may make, and which of them are watched.

mod bpf;
mod clock;
pub mod lists;

use std::str::FromStr;

use bpf::{Test, Verdict};
pub use clock::Clock;

use crate::{
    link::wire::treatment,
    observe::calls::{CALLS, Shape},
};

const EPERM: u16 = 1;
const ENOSYS: u16 = 38;
const EOPNOTSUPP: u16 = 95;

/// A processor that the agent is built for. A Docker daemon's may differ from ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    Aarch64,
}

impl Arch {
    pub fn named(name: &str) -> anyhow::Result<Self> {
        match name {
            "x86_64" | "amd64" => Ok(Self::X86_64),
            "aarch64" | "arm64" => Ok(Self::Aarch64),
            _ => anyhow::bail!("native servers run on x86-64 and AArch64 only, not on {name}"),
        }
    }

    #[cfg(target_os = "linux")]
    pub fn host() -> anyhow::Result<Self> {
        Self::named(std::env::consts::ARCH)
    }

    pub fn agent(self) -> &'static [u8] {
        match self {
            Self::X86_64 => include_bytes!("../../prebuilt/agent-x86_64"),
            Self::Aarch64 => include_bytes!("../../prebuilt/agent-aarch64"),
        }
    }

    /// Nothing if this processor has no such call.
    pub fn number(self, call: &str) -> Option<u32> {
        let id = match self {
            Self::X86_64 => syscalls::x86_64::Sysno::from_str(call).ok()?.id(),
            Self::Aarch64 => {
                let call = if call == "newfstatat" { "fstatat" } else { call };
                syscalls::aarch64::Sysno::from_str(call).ok()?.id()
            }
        };
        u32::try_from(id).ok()
    }

    pub fn name(self, number: u32) -> Option<&'static str> {
        let name = match self {
            Self::X86_64 => syscalls::x86_64::Sysno::new(number as usize)?.name(),
            Self::Aarch64 => syscalls::aarch64::Sysno::new(number as usize)?.name(),
        };
        Some(if name == "fstatat" { "newfstatat" } else { name })
    }

    fn audit_code(self) -> u32 {
        match self {
            Self::X86_64 => 0xc000_003e,
            Self::Aarch64 => 0xc000_00b7,
        }
    }
}

/// Who sees files, programs and connections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Watcher {
    /// The auditor, by seccomp notification.
    Notify,
    /// The agent, by `ptrace`.
    Agent,
    /// gVisor's own log, or nobody.
    Elsewhere,
}

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub arch: Arch,
    pub watcher: Watcher,
    /// Whether anything is forbidden.
    pub confined: bool,
    /// Whether the network is the world's own, with its addresses for outside hosts.
    pub closed: bool,
    pub clock: Clock,
}

impl Policy {
    /// The seccomp program that the agent installs.
    pub fn filter(&self) -> Vec<u8> {
        let mut verdicts = Vec::new();
        let mut set = |name: &str, verdict: Verdict| {
            verdicts.extend(self.arch.number(name).map(|number| (number, verdict)));
        };
        if self.confined {
            lists::allowed().for_each(|name| set(name, Verdict::ALLOW));
            lists::forbidden().for_each(|name| set(name, Verdict::TRACE));
            conditions().into_iter().for_each(|(name, verdict)| set(name, verdict));
        }
        lists::unobservable().for_each(|name| set(name, Verdict::fail(ENOSYS)));
        // A process that cannot be dumped cannot be observed, so it is only told that it worked.
        const PR_SET_DUMPABLE: u32 = 4;
        set("prctl", Verdict::fail(0).only_if(0, Test::OneOf(&[PR_SET_DUMPABLE])));
        for call in CALLS {
            let verdict = match self.watcher {
                _ if call.shape.needs_agent() || self.redirects(call.name) => Verdict::TRACE,
                Watcher::Notify => Verdict::NOTIFY,
                Watcher::Agent => Verdict::TRACE,
                Watcher::Elsewhere => continue,
            };
            const AT_EMPTY_PATH: u32 = 0x1000;
            let verdict = match call.name {
                // With this flag they are `fstat`, the commonest call of all.
                "newfstatat" => verdict.only_if(3, Test::Lacks(AT_EMPTY_PATH)),
                "statx" => verdict.only_if(2, Test::Lacks(AT_EMPTY_PATH)),
                "sendto" => verdict.only_if(5, Test::NoneOf(&[0])),
                _ => verdict,
            };
            set(call.name, verdict);
        }
        lists::FORKS.iter().for_each(|name| set(name, Verdict::TRACE));
        self.clock.verdicts().into_iter().for_each(|(name, verdict)| set(name, verdict));
        let default = if self.confined { Verdict::fail(ENOSYS) } else { Verdict::ALLOW };
        bpf::compile(self.arch.audit_code(), &verdicts, default)
    }

    fn redirects(&self, call: &str) -> bool {
        self.closed && call == "connect"
    }

    /// What the agent does with each call that the filter hands it.
    pub fn rules(&self) -> Vec<(u32, [u8; 7])> {
        let watched = CALLS.iter().map(|call| {
            let mut rule = [0; 7];
            rule[0] = match call.shape {
                Shape::Bind => treatment::BIND,
                _ if self.redirects(call.name) => treatment::CONNECT,
                _ => treatment::REPORT,
            };
            rule[1..].copy_from_slice(&call.shape.captures());
            (call.name, rule)
        });
        let forks = lists::FORKS.map(|name| {
            let checked = name == "clone" && self.confined;
            (name, [if checked { treatment::CLONE } else { treatment::FORK }, 0, 0, 0, 0, 0, 0])
        });
        let numbered = |(name, rule)| Some((self.arch.number(name)?, rule));
        watched.chain(forks).chain(clock::rules()).filter_map(numbered).collect()
    }
}

/// Calls that are allowed or not by their arguments.
fn conditions() -> Vec<(&'static str, Verdict)> {
    const UNSPEC_UNIX_INET_INET6_NETLINK: &[u32] = &[0, 1, 2, 10, 16];
    const NEW_LISTENER: u32 = 8;
    const AGENT: &[u32] = &[1];
    let mut conditions = vec![
        ("socket", Verdict::TRACE.only_if(0, Test::NoneOf(UNSPEC_UNIX_INET_INET6_NETLINK))),
        ("socketpair", Verdict::TRACE.only_if(0, Test::NoneOf(UNSPEC_UNIX_INET_INET6_NETLINK))),
        // A listener of the program's own would take calls away from the agent.
        ("seccomp", Verdict::TRACE.only_if(1, Test::Has(NEW_LISTENER))),
        // It takes disk space faster than it can be measured. Callers fall back on writing.
        ("fallocate", Verdict::fail(EOPNOTSUPP)),
    ];
    for name in ["kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "prlimit64"] {
        conditions.push((name, Verdict::fail(EPERM).only_if(0, Test::OneOf(AGENT))));
    }
    conditions
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALLOW: u32 = 0x7fff_0000;
    const TRACE: u32 = 0x7ff0_0000;
    const NOTIFY: u32 = 0x7fc0_0000;
    const FAIL: u32 = 0x0005_0000;

    fn verdict(policy: Policy, name: &str, arguments: [u32; 6]) -> u32 {
        let number = policy.arch.number(name).unwrap();
        bpf::run(&policy.filter(), policy.arch.audit_code(), number, arguments)
    }

    #[test]
    fn every_listed_call_exists_and_is_listed_once() {
        let mut names: Vec<_> =
            lists::allowed().chain(lists::forbidden()).chain(lists::unobservable()).collect();
        for name in &names {
            assert!(Arch::X86_64.number(name).is_some(), "{name}");
        }
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }

    #[test]
    fn the_filter_allows_watches_and_refuses_on_both_processors() {
        for arch in [Arch::X86_64, Arch::Aarch64] {
            let policy = Policy {
                arch,
                watcher: Watcher::Notify,
                confined: true,
                closed: true,
                clock: Clock::True,
            };
            for (name, arguments, expected) in [
                ("read", [0; 6], ALLOW),
                ("openat", [0; 6], NOTIFY),
                ("newfstatat", [0; 6], NOTIFY),
                ("newfstatat", [3, 0, 0, 0x1000, 0, 0], ALLOW),
                ("sendto", [0; 6], ALLOW),
                ("sendto", [0, 0, 0, 0, 8, 16], NOTIFY),
                ("bind", [0; 6], TRACE),
                ("connect", [0; 6], TRACE),
                ("mount", [0; 6], TRACE),
                ("socket", [2, 0, 0, 0, 0, 0], ALLOW),
                ("socket", [40, 0, 0, 0, 0, 0], TRACE),
                ("seccomp", [1, 8, 0, 0, 0, 0], TRACE),
                ("kill", [1, 9, 0, 0, 0, 0], FAIL | 1),
                ("kill", [7, 9, 0, 0, 0, 0], ALLOW),
                ("io_uring_setup", [0; 6], FAIL | 38),
                ("shmget", [0; 6], FAIL | 38),
            ] {
                assert_eq!(verdict(policy, name, arguments), expected, "{name} on {arch:?}");
            }
        }
    }

    #[test]
    fn another_calling_convention_gets_nothing() {
        let policy = Policy {
            arch: Arch::X86_64,
            watcher: Watcher::Agent,
            confined: true,
            closed: true,
            clock: Clock::True,
        };
        let (i386, x32_read) = (0x4000_0003, 0x4000_0000);
        assert_eq!(bpf::run(&policy.filter(), i386, 0, [0; 6]), FAIL | 38);
        assert_eq!(bpf::run(&policy.filter(), 0xc000_003e, x32_read, [0; 6]), FAIL | 38);
    }

    #[test]
    fn unconfined_watches_and_forbids_nothing() {
        let policy = Policy {
            arch: Arch::X86_64,
            watcher: Watcher::Agent,
            confined: false,
            closed: false,
            clock: Clock::True,
        };
        assert_eq!(verdict(policy, "mount", [0; 6]), ALLOW);
        assert_eq!(verdict(policy, "openat", [0; 6]), TRACE);
    }
}
