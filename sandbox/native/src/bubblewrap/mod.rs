//! The bubblewrap engine: namespaces and a seccomp filter on the host's own kernel.

mod namespaces;

use std::{fs::File, io, os::unix::net::UnixStream, path::PathBuf, process::Command, sync::Arc};

use anyhow::{Context, Result};
use async_trait::async_trait;
use mcp_assay_sandbox::{Engine, EngineInfo, Limits, Program, Started, World};

use crate::{
    choice::Choice,
    host::{self, Local},
    observe::notify,
    plan::Plan,
    policy::{Arch, Watcher},
    running::Fate,
    session::Session,
    system::{self, SystemFolder},
};

pub struct Bubblewrap {
    path: PathBuf,
    version: String,
}

impl Bubblewrap {
    pub async fn find() -> Result<Self> {
        let (path, version) = host::locate("bwrap").await?;
        Ok(Self { path, version })
    }

    /// Descriptor 3 goes on to the agent, 4 is the agent's file, and 5 takes the agent's number.
    fn command(&self, plan: &Plan) -> Command {
        let (mut command, agent) = (Command::new(&self.path), plan.world.persona().agent());
        command.args(["--unshare-all", "--unshare-user", "--die-with-parent", "--as-pid-1"]);
        command.args(["--cap-drop", "ALL", "--hostname", &plan.world.hostname(), "--info-fd", "5"]);
        command.args(plan.fetches().then_some("--share-net"));
        for folder in system::folders() {
            match folder {
                SystemFolder::Folder(path) => command.args(["--ro-bind", path, path]),
                SystemFolder::Link(path, to) => command.arg("--symlink").arg(to).arg(path),
            };
        }
        for mount in plan.world.mounts() {
            let flag = if mount.writable { "--bind" } else { "--ro-bind" };
            command.arg(flag).arg(mount.host).arg(mount.guest);
        }
        command.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm"]);
        command.args(["--perms", "0555", "--ro-bind-data", "4", &agent]);
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--", &agent]);
        command
    }
}

#[async_trait]
impl Engine for Bubblewrap {
    fn describe(&self) -> EngineInfo {
        EngineInfo { kind: "bubblewrap", version: Some(self.version.clone()), ..Default::default() }
    }

    async fn start(
        &self,
        program: &Program,
        world: &Arc<World>,
        limits: &Limits,
    ) -> Result<Started> {
        let plan = Plan::new(program, world, limits, Arch::host()?, Watcher::Notify);
        let (arch, fate) = (plan.policy.arch, Fate::new(plan.recorder()));
        let (our_socket, agent_socket) = UnixStream::pair()?;
        let (info, info_end) = io::pipe()?;
        let passed = vec![agent_socket.into(), host::memory_file(arch.agent())?, info_end.into()];
        let (boundary, pipes) = Local::spawn(self.command(&plan), passed, None, &plan, &fate)?;
        let session =
            Session::open(pipes).await.map_err(|error| Choice::Bubblewrap.broken(error))?;

        let agent = agent_id(info).context("bubblewrap did not name the sandbox's process")?;
        namespaces::adjust(agent, !plan.fetches())
            .context("cannot set up the sandbox's namespaces")
            .map_err(|error| Choice::Bubblewrap.broken(error))?;
        if plan.policy.watcher == Watcher::Notify {
            let root = File::open(format!("/proc/{agent}/root"))?;
            notify::watch(our_socket, root.into(), arch, fate.recorder().clone())?;
        }
        session.start(plan, fate, boundary).await
    }
}

/// It was written before the agent started, so this does not wait.
fn agent_id(info: io::PipeReader) -> Option<u64> {
    let mut values = serde_json::Deserializer::from_reader(io::BufReader::new(info)).into_iter();
    let info: serde_json::Value = values.next()?.ok()?;
    info["child-pid"].as_u64()
}
