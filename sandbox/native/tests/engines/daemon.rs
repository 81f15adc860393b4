//! Daemons of the tests' own: with the `runsc` runtime, Podman's, and one that dies.

use std::{
    fs::{self, File},
    process::{Child, Command},
};

use mcp_assay_native::{Daemon, Docker};
use mcp_assay_sandbox::{Effect, Engine, Exit, Limits, World, WorldSpec};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    limits, observation,
    support::{Guest, PYTHON, docker, eventually, is_running, program},
};

struct OwnDaemon {
    process: Option<Child>,
    folder: TempDir,
}

impl OwnDaemon {
    fn new(runtimes: Value) -> Self {
        // Socket paths are short, so this cannot follow TMPDIR.
        let daemon = Self { process: None, folder: tempfile::tempdir_in("/tmp").unwrap() };
        let at = |name| daemon.folder.path().join(name);
        let settings = json!({
            "hosts": [daemon.host()], "runtimes": runtimes,
            "data-root": at("data"), "exec-root": at("exec"), "pidfile": at("pid"),
            "bridge": "none", "iptables": false, "ip-forward": false, "ip-masq": false,
        });
        fs::write(at("daemon.json"), settings.to_string()).unwrap();
        daemon
    }

    fn host(&self) -> String {
        format!("unix://{}/socket", self.folder.path().display())
    }

    async fn start(&mut self) -> Docker {
        let mut command = Command::new("dockerd");
        command.arg("--config-file").arg(self.folder.path().join("daemon.json"));
        self.serve(command).await
    }

    async fn serve(&mut self, mut command: Command) -> Docker {
        let log = File::create(self.folder.path().join("log")).unwrap();
        self.process = Some(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        let host = self.host();
        eventually("the daemon answers", async || Daemon::at(&host).await.is_ok()).await;
        Docker::new(Daemon::at(&host).await.unwrap(), None, &[]).await.unwrap()
    }

    fn end(&mut self, signal: Signal) {
        if let Some(mut process) = self.process.take() {
            kill(Pid::from_raw(process.id() as i32), signal).unwrap();
            process.wait().unwrap();
        }
    }
}

impl Drop for OwnDaemon {
    fn drop(&mut self) {
        self.end(Signal::SIGTERM);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs root, dockerd, runsc and Python"]
async fn the_runsc_runtime_is_used_where_the_daemon_has_it() {
    let runsc =
        json!({ "path": which::which("runsc").unwrap(), "runtimeArgs": ["--network=none"] });
    let mut daemon = OwnDaemon::new(json!({ "runsc": runsc }));
    let engine = daemon.start().await;
    assert!(engine.describe().version.unwrap().ends_with("with runsc"));
    let mut guest = Guest::plain(&engine, PYTHON).await;
    let host_kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    guest.expect(&format!("os.uname().release == {:?}", host_kernel.trim()), "False", &[]).await;
    drop(guest);
    observation::python_is_observed(&engine).await;
    limits::processes_are_bounded(&engine).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs root, dockerd and Python"]
async fn a_broken_runsc_runtime_is_named_and_not_used() {
    let mut daemon = OwnDaemon::new(json!({ "runsc": { "path": "/bin/false" } }));
    let engine = daemon.start().await;
    let info = engine.describe();
    assert!(!info.version.unwrap().contains("runsc"));
    assert!(info.blind_spots.concat().contains("runsc runtime failed"));
    Guest::plain(&engine, PYTHON).await.expect("1 + 1", "2", &[]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs root, Podman and Python"]
async fn podman_confines_and_observes() {
    let mut daemon = OwnDaemon::new(json!({}));
    let mut command = Command::new("podman");
    for name in ["root", "runroot", "tmpdir"] {
        command.arg(format!("--{name}")).arg(daemon.folder.path().join(name));
    }
    command.args(["system", "service", "--time=0", &daemon.host()]);
    let engine = daemon.serve(command).await;
    assert!(engine.describe().version.unwrap().ends_with("of Podman"));
    observation::python_is_observed(&engine).await;
    limits::processes_are_bounded(&engine).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs root, dockerd and Python"]
async fn a_daemon_that_dies_is_a_lost_sandbox_and_leaves_nothing_behind() {
    let mut daemon = OwnDaemon::new(json!({}));
    let engine = daemon.start().await;
    let word = format!("witness-{}", std::process::id());
    let guest = Guest::plain(&engine, &[PYTHON, &[&word]].concat()).await;
    assert!(is_running(&word));

    daemon.end(Signal::SIGKILL);
    let exit = guest.process.wait().await;
    let events = guest.world.events().drain();
    eventually("the program is gone", async || !is_running(&word)).await;
    drop(guest);
    let world = World::build(&WorldSpec::default()).unwrap();
    let restart = engine.start(&program(PYTHON), &world, &Limits::default()).await;
    daemon.start().await;

    assert!(matches!(&exit, Exit::Lost(why) if why.contains("Docker daemon")), "{exit}");
    assert!(events.iter().any(|event| matches!(event.effect, Effect::ObserverLost { .. })));
    assert!(restart.err().unwrap().to_string().contains("docker cannot make a sandbox"));
    assert_eq!(docker(&daemon.host(), &["ps", "-aq"]), "");
}
