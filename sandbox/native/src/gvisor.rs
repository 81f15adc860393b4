//! The gVisor engine: the program's calls go to a kernel in user space, and never to the host's.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result};
use async_trait::async_trait;
use mcp_assay_sandbox::{Engine, EngineInfo, Limits, Program, Started, World};
use serde_json::{Value, json};

use crate::{
    SHARED_MEMORY_BYTES,
    choice::Choice,
    host::{self, Local},
    observe::strace::{self, Strace},
    plan::Plan,
    policy::{Arch, Watcher},
    running::Fate,
    session::Session,
    system::{self, SystemFolder},
};

pub struct Gvisor {
    path: PathBuf,
    version: String,
}

impl Gvisor {
    pub async fn find() -> Result<Self> {
        let (path, version) = host::locate("runsc").await?;
        Ok(Self { path, version })
    }

    fn command(&self, plan: &Plan, bundle: &Path, log: Option<&Path>) -> Command {
        let mut command = Command::new(&self.path);
        command.arg("--root").arg(bundle.join("state"));
        // Files are shared as they change: the world is planted in, and read, from outside.
        command.args(["--rootless", "--ignore-cgroups", "--file-access-mounts=shared"]);
        command.arg(if plan.fetches() { "--network=host" } else { "--network=none" });
        if let Some(log) = log {
            command.arg("--debug-log").arg(log);
            command.args(["--debug-log-format=json", "--debug-command=boot", "--strace"]);
            command.arg(format!("--strace-syscalls={}", strace::logged_calls(plan.policy.arch)));
        }
        // The name must be unique on the machine: older versions make an abstract socket of it.
        let name = bundle.file_name().unwrap_or_default().to_string_lossy();
        command.args(["run", "--bundle"]).arg(bundle).arg(format!("{name}-{}", std::process::id()));
        command
    }
}

#[async_trait]
impl Engine for Gvisor {
    fn describe(&self) -> EngineInfo {
        EngineInfo { kind: "gvisor", version: Some(self.version.clone()), ..Default::default() }
    }

    async fn start(
        &self,
        program: &Program,
        world: &Arc<World>,
        limits: &Limits,
    ) -> Result<Started> {
        let plan = Plan::new(program, world, limits, Arch::host()?, Watcher::Elsewhere);
        let plan = Plan { own_kernel: true, ..plan };
        let fate = Fate::new(plan.recorder());
        // It goes when the world does.
        let bundle = tempfile::Builder::new().prefix("tmp").tempdir_in(world.control_dir());
        let bundle = bundle.context("cannot make a folder for gVisor")?.keep();
        write_bundle(&plan, &bundle).context("cannot write the files that gVisor starts from")?;

        let log = (!plan.fetches()).then(|| bundle.join("log"));
        let listen = |log: &Path| Strace::listen(log, plan.policy.arch, fate.recorder().clone());
        let strace = log.as_deref().map(listen).transpose()?;
        let command = self.command(&plan, &bundle, log.as_deref());
        let (boundary, pipes) = Local::spawn(command, Vec::new(), strace, &plan, &fate)?;
        let session = Session::open(pipes).await.map_err(|error| Choice::Gvisor.broken(error))?;
        session.start(plan, fate, boundary).await
    }
}

fn write_bundle(plan: &Plan, bundle: &Path) -> Result<()> {
    let root = bundle.join("root");
    let inside = |path: &str| root.join(path.trim_start_matches('/'));
    let agent_path = plan.world.persona().agent();
    let agent = inside(&agent_path);
    fs::create_dir_all(agent.parent().unwrap_or(&root))?;
    fs::write(&agent, plan.policy.arch.agent())?;
    fs::set_permissions(&agent, fs::Permissions::from_mode(0o555))?;

    let mut mounts = Vec::new();
    for folder in system::folders() {
        match folder {
            SystemFolder::Folder(path) => mounts.push(bind(Path::new(path), path, false)),
            SystemFolder::Link(path, to) => symlink(to, inside(path))?,
        }
    }
    for mount in plan.world.mounts() {
        mounts.push(bind(&mount.host, &mount.guest, mount.writable));
    }
    let shared_memory = [format!("size={SHARED_MEMORY_BYTES}"), "mode=1777".into()];
    mounts.push(json!({ "destination": "/proc", "type": "proc" }));
    mounts.push(json!({ "destination": "/dev/shm", "type": "tmpfs", "options": shared_memory }));

    let namespaces = ["pid", "mount", "ipc", "uts", "network"].into_iter();
    let namespaces = namespaces.filter(|name| *name != "network" || !plan.fetches());
    let config = json!({
        "ociVersion": "1.0.2",
        "hostname": plan.world.hostname(),
        "root": { "path": root.to_string_lossy(), "readonly": true },
        "mounts": mounts,
        "process": {
            // The one user that is mapped to the host's. It has no capabilities.
            "user": { "uid": 0, "gid": 0 },
            "capabilities": {},
            "noNewPrivileges": true,
            "cwd": "/",
            "args": [agent_path],
        },
        "linux": { "namespaces": namespaces.map(|name| json!({ "type": name })).collect::<Value>() },
    });
    Ok(fs::write(bundle.join("config.json"), config.to_string())?)
}

fn bind(source: &Path, destination: &str, writable: bool) -> Value {
    let options = ["rbind", "nosuid", "nodev", if writable { "rw" } else { "ro" }];
    let source = source.to_string_lossy();
    json!({ "source": source, "destination": destination, "type": "bind", "options": options })
}
