//! A sandbox that is a tree of processes on this machine.

mod census;
mod disk;
mod spawn;
mod watchdog;

use std::{
    os::fd::OwnedFd,
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use async_trait::async_trait;

pub use self::{
    census::Census,
    disk::DiskGauge,
    spawn::{Handle, memory_file},
};
use self::{spawn::Launcher, watchdog::Watchdog};
use crate::{
    lock,
    observe::strace::Strace,
    plan::Plan,
    running::{Boundary, Fate},
    session::Pipes,
};

pub struct Local {
    launcher: Launcher,
    census: Arc<Mutex<Census>>,
    watchdog: Watchdog,
    strace: Option<Arc<Strace>>,
}

impl Local {
    /// Runs `command` with `passed` as its descriptors from 3 on, and holds all that it starts to
    /// the plan's limits.
    pub fn spawn(
        command: Command,
        passed: Vec<OwnedFd>,
        strace: Option<Arc<Strace>>,
        plan: &Plan,
        fate: &Fate,
    ) -> Result<(Arc<Self>, Pipes)> {
        let name = command.get_program().to_string_lossy().into_owned();
        let (launcher, pipes) =
            spawn::spawn(command, passed).with_context(|| format!("cannot run {name}"))?;
        let census = Arc::new(Mutex::new(Census::below(launcher.id())));
        let watchdog = Watchdog::start(census.clone(), plan, fate.clone())?;
        Ok((Arc::new(Self { launcher, census, watchdog, strace }), pipes))
    }
}

#[async_trait]
impl Boundary for Local {
    fn catch_up(&self) {
        if let Some(strace) = &self.strace {
            strace.catch_up();
        }
    }

    fn processor_time(&self) -> Option<std::time::Duration> {
        Some(lock(&self.census).processor_time())
    }

    fn destroy(&self) {
        self.watchdog.stop();
        // From the inside out, so that each process is reaped by its own parent.
        let mut census = lock(&self.census);
        census.kill_all();
        self.launcher.end();
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.destroy();
    }
}

/// Finds a program of an engine, and asks for its version, which is the last word of its first line.
pub async fn locate(name: &str) -> Result<(PathBuf, String)> {
    let path = which::which(name).ok().with_context(|| format!("`{name}` is not on PATH"))?;
    let mut command = tokio::process::Command::new(&path);
    let output = command.arg("--version").kill_on_drop(true).output().await;
    let output = output.with_context(|| format!("cannot run {}", path.display()))?;
    let text = String::from_utf8_lossy(&output.stdout);
    let version = text.lines().next().and_then(|line| line.split_whitespace().last());
    let version = version.filter(|_| output.status.success());
    let version = version.with_context(|| format!("`{} --version` failed", path.display()))?;
    Ok((path, version.into()))
}

/// Why an ordinary user may be unable to make a user namespace, and what to do about it.
pub fn namespace_advice() -> Option<&'static str> {
    let is = |setting: &str, value: &str| {
        std::fs::read_to_string(format!("/proc/sys/{setting}"))
            .is_ok_and(|text| text.trim() == value)
    };
    if is("user/max_user_namespaces", "0") {
        Some("user namespaces are off: run `sudo sysctl user.max_user_namespaces=15000`")
    } else if nix::unistd::geteuid().is_root() {
        None
    } else if is("kernel/unprivileged_userns_clone", "0") {
        Some(
            "user namespaces are for root only: run `sudo sysctl kernel.unprivileged_userns_clone=1`",
        )
    } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        Some(
            "AppArmor restricts user namespaces: give the program a profile with the `userns` rule, \
             or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
        )
    } else {
        None
    }
}
