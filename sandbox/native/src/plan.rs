//! What the agent is told to start.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, bail, ensure};
use mcp_assay_sandbox::{Confinement, Limits, Program, World};

use crate::{
    link::{
        encode,
        wire::{self, order},
    },
    observe::Recorder,
    policy::{Arch, Clock, Policy, Watcher},
};

const RLIMIT_FSIZE: u32 = 1;
const RLIMIT_CORE: u32 = 4;
const RLIMIT_NPROC: u32 = 6;
const RLIMIT_NOFILE: u32 = 7;
/// Bounds the memory that the kernel holds for a process's pipes and sockets.
const OPEN_FILES: u64 = 4096;
const MAX_STRING: usize = 128 << 10;
const MAX_STRINGS: usize = 1 << 20;

pub struct Plan {
    pub world: Arc<World>,
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub workdir: String,
    pub limits: Limits,
    pub policy: Policy,
    /// Whether the kernel is the sandbox's own, and so counts only the program's processes.
    pub own_kernel: bool,
}

impl Plan {
    pub fn new(
        program: &Program,
        world: &Arc<World>,
        limits: &Limits,
        arch: Arch,
        watcher: Watcher,
    ) -> Self {
        let confinement = world.confinement();
        let watcher = if confinement == Confinement::Fetch { Watcher::Elsewhere } else { watcher };
        Self {
            world: world.clone(),
            argv: program.argv.clone(),
            env: world.env(),
            workdir: world.map().workdir.clone(),
            limits: limits.clone(),
            policy: Policy {
                arch,
                watcher,
                confined: confinement != Confinement::Unconfined,
                closed: confinement == Confinement::Closed,
                clock: match () {
                    () if world.skips_sleep() => Clock::Skipping,
                    () if world.clock_ahead().is_zero() => Clock::True,
                    () => Clock::Ahead,
                },
            },
            own_kernel: false,
        }
    }

    /// Whether the program has the host's network, to download packages with.
    pub fn fetches(&self) -> bool {
        self.world.confinement() == Confinement::Fetch
    }

    pub fn search_path(&self) -> &str {
        self.env.iter().rfind(|(name, _)| name == "PATH").map_or("", |(_, value)| value)
    }

    /// Puts the agent in the world's scratch space, for an engine that needs it as a file.
    pub fn write_agent(&self) -> std::io::Result<PathBuf> {
        let path = self.world.control_dir().join(self.world.persona().word("agent"));
        if !path.exists() {
            std::fs::write(&path, self.policy.arch.agent())?;
            #[cfg(unix)]
            std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
        Ok(path)
    }

    pub fn recorder(&self) -> Arc<Recorder> {
        Recorder::new(&self.world, self.search_path())
    }

    /// More tasks than this, zombies included, mean that the agent's count was got around.
    pub fn hard_task_limit(&self) -> u64 {
        2 * u64::from(self.limits.processes) + 64
    }

    /// The frames that describe the program and start it.
    pub fn orders(&self) -> Result<Vec<u8>> {
        let Some(name) = self.argv.first().filter(|name| !name.is_empty()) else {
            bail!("there is no command to run; give one after `--`");
        };
        let variables = self.env.iter().map(|(name, value)| format!("{name}={value}"));
        let candidates = match name.contains('/') {
            true => vec![name.clone()],
            false => self.search_path().split(':').map(|at| format!("{at}/{name}")).collect(),
        };
        let strings = std::iter::once((order::FOLDER, self.workdir.clone()))
            .chain(self.argv.iter().map(|argument| (order::ARGUMENT, argument.clone())))
            .chain(variables.map(|variable| (order::VARIABLE, variable)))
            .chain(candidates.into_iter().map(|path| (order::CANDIDATE, path)));
        let mut orders = Vec::new();
        for (kind, text) in strings {
            ensure!(!text.contains('\0'), "an argument or variable of `{name}` has a zero byte");
            ensure!(
                text.len() < MAX_STRING && orders.len() < MAX_STRINGS,
                "the arguments and variables of `{name}` are longer than Linux allows"
            );
            encode(&mut orders, kind, 0, text.as_bytes());
        }
        for (resource, limit) in self.resources() {
            encode(&mut orders, order::RESOURCE, resource, &limit.to_le_bytes());
        }
        for (number, rule) in self.policy.rules() {
            encode(&mut orders, order::RULE, number, &rule);
        }
        let (skips, ahead) = (self.policy.clock == Clock::Skipping, self.world.clock_ahead());
        encode(&mut orders, order::CLOCK, skips.into(), &ahead.as_secs().to_le_bytes());
        let filter = self.policy.filter();
        debug_assert!(filter.len() < wire::MAX_PAYLOAD);
        encode(
            &mut orders,
            order::FILTER,
            (self.policy.watcher == Watcher::Notify).into(),
            &filter,
        );
        if self.world.confinement() == Confinement::Closed {
            encode(&mut orders, order::BIND_DNS, 0, &[]);
        }
        orders.extend(bind_orders(&self.world.network().ports().borrow(), self.policy.confined));
        encode(&mut orders, order::START, self.limits.processes, &[]);
        Ok(orders)
    }

    fn resources(&self) -> Vec<(u32, u64)> {
        let mut resources = vec![(RLIMIT_CORE, 0), (RLIMIT_NOFILE, OPEN_FILES)];
        if self.policy.confined {
            // Above the limit, so that the watchdog sees a single large file too, and says so.
            resources.push((RLIMIT_FSIZE, self.limits.disk_bytes.saturating_mul(2)));
        }
        if self.own_kernel {
            resources.push((RLIMIT_NPROC, self.hard_task_limit()));
        }
        resources
    }
}

/// The agent skips the ports that it holds already, or has given up.
pub fn bind_orders(ports: &[u16], confined: bool) -> Vec<u8> {
    let mut orders = Vec::new();
    for port in ports {
        encode(&mut orders, order::BIND, (*port).into(), if confined { &[] } else { &[1] });
    }
    orders
}
