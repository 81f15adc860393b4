//! Finds the Docker daemon, and learns what it can do.

use std::{env, fs, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use bollard::models::{SystemInfo, SystemInfoCgroupVersionEnum};
use serde_json::Value;

use crate::policy::Arch;

const DEFAULT_HOST: &str =
    if cfg!(windows) { "npipe:////./pipe/docker_engine" } else { "unix:///var/run/docker.sock" };
const ANSWER_TIME: Duration = Duration::from_secs(20);
/// Copying a large package to a distant daemon is one request.
const REQUEST_TIME: Duration = Duration::from_secs(600);
/// For a daemon that looks local and cannot mount the scratch folder.
const ALWAYS_COPY: &str = "MCP_ASSAY_DOCKER_COPY";

/// A Docker daemon that has answered.
#[derive(Clone)]
pub struct Daemon {
    pub(super) api: bollard::Docker,
    pub(super) version: String,
    pub(super) arch: Arch,
    pub(super) is_podman: bool,
    pub(super) has_runsc: bool,
    pub(super) limits_memory: bool,
    /// Without root, Podman takes a limit that the first version of control groups cannot hold.
    pub(super) may_ignore_limits: bool,
    /// Whether it sees this machine's files and users as we do.
    pub(super) shares_files: bool,
}

impl Daemon {
    /// The daemon that the `docker` command would use.
    pub async fn find() -> Result<Self> {
        let host = variable("DOCKER_HOST").or_else(host_of_context).or_else(host_of_podman);
        let host = host.unwrap_or(DEFAULT_HOST.into());
        let daemon = Self::at(&host).await?;
        let always_copy = variable(ALWAYS_COPY).is_some_and(|value| value != "0");
        Ok(if always_copy { daemon.without_mounts() } else { daemon })
    }

    /// Treats it as one on another machine, so that the world is copied to it.
    pub fn without_mounts(self) -> Self {
        Self { shares_files: false, ..self }
    }

    /// `host` is written as in `DOCKER_HOST`.
    pub async fn at(host: &str) -> Result<Self> {
        ensure!(
            !host.starts_with("ssh://"),
            "{host} is reached by SSH, which is not supported: forward its socket with `ssh -L`"
        );
        let ask = async {
            let api = bollard::Docker::connect_with_host(host)?.with_timeout(REQUEST_TIME);
            let api = api.negotiate_version().await?;
            let (info, version) = tokio::try_join!(api.info(), api.version())?;
            let mut components = version.components.iter().flatten();
            Ok((api, info, components.any(|it| it.name == "Podman Engine")))
        };
        let answer = tokio::time::timeout(ANSWER_TIME, ask).await.ok();
        let (api, info, is_podman) = (answer.with_context(|| format!("{host} does not answer"))?)
            .map_err(cause)
            .with_context(|| format!("cannot reach {host}"))?;
        ensure!(info.os_type.as_deref() == Some("linux"), "{host} does not run Linux containers");
        Ok(Self {
            arch: Arch::named(info.architecture.as_deref().unwrap_or_default())?,
            is_podman,
            // Podman lists runtimes that it lacks, and ignores which one a request names.
            has_runsc: !is_podman
                && info.runtimes.as_ref().is_some_and(|all| all.contains_key("runsc")),
            limits_memory: info.memory_limit == Some(true),
            may_ignore_limits: is_podman
                && info.cgroup_version == Some(SystemInfoCgroupVersionEnum::_1)
                && !info.docker_root_dir.as_ref().is_some_and(|it| it.starts_with("/var/lib/")),
            shares_files: shares_files(host, &info, &Machine::this()),
            version: info.server_version.unwrap_or_default(),
            api,
        })
    }
}

/// The part of an error that says something to a user.
pub(super) fn cause(error: bollard::errors::Error) -> anyhow::Error {
    use bollard::errors::Error::{DockerResponseServerError, DockerStreamError};
    match error {
        DockerResponseServerError { message, .. } | DockerStreamError { error: message } => {
            anyhow!(message)
        }
        other => anyhow!(anyhow::Error::from(other).root_cause().to_string()),
    }
}

pub(super) fn has_status(error: &bollard::errors::Error, status: u16) -> bool {
    use bollard::errors::Error::DockerResponseServerError;
    matches!(error, DockerResponseServerError { status_code, .. } if *status_code == status)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Docker Desktop, Colima and rootless Docker each make themselves known by a context.
fn host_of_context() -> Option<String> {
    let home = || Some(env::home_dir()?.join(".docker"));
    let folder = variable("DOCKER_CONFIG").map(Into::into).or_else(home)?;
    context_host(&folder, variable("DOCKER_CONTEXT"))
}

/// Podman's socket, on a machine without Docker's.
fn host_of_podman() -> Option<String> {
    let has_docker = Path::new(DEFAULT_HOST.strip_prefix("unix://")?).exists();
    let folders = variable("XDG_RUNTIME_DIR").into_iter().chain(["/run".into()]);
    let mut sockets = folders.map(|folder| format!("{folder}/podman/podman.sock"));
    sockets.find(|it| !has_docker && Path::new(it).exists()).map(|it| format!("unix://{it}"))
}

fn context_host(folder: &Path, chosen: Option<String>) -> Option<String> {
    let read = |path: &Path| serde_json::from_slice::<Value>(&fs::read(path).ok()?).ok();
    let current = || Some(read(&folder.join("config.json"))?["currentContext"].as_str()?.into());
    let name = chosen.or_else(current)?;
    let entries = fs::read_dir(folder.join("contexts/meta")).ok()?.flatten();
    let mut contexts = entries.filter_map(|entry| read(&entry.path().join("meta.json")));
    let context = contexts.find(|context| context["Name"] == *name)?;
    Some(context["Endpoints"]["docker"]["Host"].as_str()?.into())
}

/// Both are missing off Linux.
pub(super) struct Machine {
    pub name: Option<String>,
    kernel: Option<String>,
}

impl Machine {
    pub fn this() -> Self {
        let read = |name| fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok();
        let setting = |name| read(name).map(|text| text.trim().to_owned());
        Self { name: setting("hostname"), kernel: setting("osrelease") }
    }
}

/// A socket alone proves nothing: it may lead to a virtual machine, or out of our own container.
fn shares_files(host: &str, info: &SystemInfo, machine: &Machine) -> bool {
    let mut options = info.security_options.iter().flatten();
    let remaps_users = options.any(|option| matches!(&**option, "name=rootless" | "name=userns"));
    host.starts_with("unix://")
        && machine.kernel.is_some()
        && (&info.name, &info.kernel_version) == (&machine.name, &machine.kernel)
        && !remaps_users
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_daemon_on_this_very_machine_shares_its_files() {
        let machine = Machine { name: Some("desk".into()), kernel: Some("6.8".into()) };
        for (host, name, kernel, option, expected) in [
            ("unix:///socket", "desk", "6.8", "name=seccomp", true),
            ("tcp://daemon.example:2376", "desk", "6.8", "name=seccomp", false),
            ("unix:///socket", "docker-desktop", "6.8", "name=seccomp", false),
            ("unix:///socket", "desk", "6.10-linuxkit", "name=seccomp", false),
            ("unix:///socket", "desk", "6.8", "name=rootless", false),
        ] {
            let info = SystemInfo {
                name: Some(name.into()),
                kernel_version: Some(kernel.into()),
                security_options: Some(vec![option.into()]),
                ..Default::default()
            };
            assert_eq!(shares_files(host, &info, &machine), expected, "{host} {name} {option}");
        }
    }

    #[test]
    fn the_chosen_context_names_the_daemon() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["desktop", "other"] {
            let at = folder.path().join("contexts/meta").join(format!("hash-of-{name}"));
            let endpoints = serde_json::json!({ "docker": { "Host": format!("unix:///{name}") } });
            let context = serde_json::json!({ "Name": name, "Endpoints": endpoints });
            fs::create_dir_all(&at).unwrap();
            fs::write(at.join("meta.json"), context.to_string()).unwrap();
        }
        assert_eq!(context_host(folder.path(), None), None);
        fs::write(folder.path().join("config.json"), r#"{"currentContext":"desktop"}"#).unwrap();
        assert_eq!(context_host(folder.path(), None).unwrap(), "unix:///desktop");
        assert_eq!(context_host(folder.path(), Some("other".into())).unwrap(), "unix:///other");
        assert_eq!(context_host(folder.path(), Some("default".into())), None);
    }
}
