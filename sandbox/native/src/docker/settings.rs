//! What a container is allowed.

use std::{fs, io};

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, ResourcesUlimits,
};
use serde_json::json;

use super::{
    container::{LABEL, owner},
    daemon::Daemon,
    image::Image,
    layout::Layout,
};
use crate::{SHARED_MEMORY_BYTES, plan::Plan, policy::lists};

/// A kernel in user space has threads of its own, beside one for each of the program's.
const RUNSC_TASKS_EACH: u64 = 8;
/// Room for the agent, and for the lower limits that it gives the program.
const PODMAN_LIMITS: [(&str, i64); 2] = [("nofile", 8192), ("nproc", 8192)];

pub fn of(
    plan: &Plan,
    daemon: &Daemon,
    image: &Image,
    layout: &Layout,
) -> io::Result<ContainerCreateBody> {
    let mut profile = seccomp();
    // Docker takes the profile itself, and Podman its path.
    if daemon.is_podman {
        let file = plan.world.control_dir().join("seccomp.json");
        fs::write(&file, profile)?;
        profile = file.display().to_string();
    }
    let closed = !plan.fetches();
    // A copied package cache is in memory, and is not the program's to answer for.
    let cache = if daemon.shares_files { 0 } else { layout.kept.len() as u64 };
    let memory = plan.limits.memory_bytes.saturating_add(cache * plan.limits.disk_bytes);
    let memory = i64::try_from(memory).ok().filter(|_| daemon.limits_memory);
    let tasks = plan.hard_task_limit() * if plan.own_kernel { RUNSC_TASKS_EACH } else { 1 };
    let low_ports = [("net.ipv4.ip_unprivileged_port_start".into(), "0".into())];
    let host_config = HostConfig {
        auto_remove: Some(true),
        cap_drop: Some(vec!["ALL".into()]),
        security_opt: Some(vec!["no-new-privileges".into(), format!("seccomp={profile}")]),
        readonly_rootfs: Some(true),
        runtime: (!daemon.is_podman).then(|| if plan.own_kernel { "runsc" } else { "runc" }.into()),
        init: Some(false),
        memory,
        memory_swap: memory,
        pids_limit: i64::try_from(tasks).ok(),
        // Podman's defaults may be more than its own limits allow.
        ulimits: daemon.is_podman.then(|| PODMAN_LIMITS.map(ulimit).into()),
        shm_size: Some(SHARED_MEMORY_BYTES as i64),
        ipc_mode: Some("private".into()),
        network_mode: Some(if closed { "none" } else { "host" }.into()),
        dns: closed.then(|| vec!["127.0.0.1".into()]),
        dns_search: closed.then(|| vec![".".into()]),
        sysctls: closed.then(|| low_ports.into()),
        // The link carries the program's secrets.
        log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
        mounts: Some(layout.mounts.clone()),
        ..Default::default()
    };
    // The daemon makes it, if neither the image nor the world has it.
    let workdir = if layout.volume_of(&plan.workdir).is_some() { "/" } else { &plan.workdir };
    Ok(ContainerCreateBody {
        image: Some(image.id.clone()),
        entrypoint: Some(vec![plan.world.persona().agent()]),
        user: Some(format!("{}:{}", layout.user.0, layout.user.1)),
        hostname: closed.then(|| plan.world.hostname()),
        working_dir: Some(workdir.into()),
        labels: Some([(LABEL.into(), owner(&plan.world))].into()),
        healthcheck: Some(HealthConfig { test: Some(vec!["NONE".into()]), ..Default::default() }),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        open_stdin: Some(true),
        // The agent's input ends with our connection, so a killed auditor takes it along.
        stdin_once: Some(true),
        host_config: Some(host_config),
        ..Default::default()
    })
}

fn ulimit((name, limit): (&str, i64)) -> ResourcesUlimits {
    ResourcesUlimits { name: Some(name.into()), soft: Some(limit), hard: Some(limit) }
}

/// Binds the agent too. The agent gives the program a stricter filter on top.
fn seccomp() -> String {
    const ENOSYS: u32 = 38;
    let allowed: Vec<_> = lists::allowed().chain(lists::FOR_THE_AGENT).collect();
    // An outright refusal here would outrank the agent's filter, and the attempt would go unseen.
    let traced: Vec<_> = lists::forbidden().filter(|name| !allowed.contains(name)).collect();
    let profile = json!({
        "defaultAction": "SCMP_ACT_ERRNO",
        "defaultErrnoRet": ENOSYS,
        "syscalls": [
            { "names": allowed, "action": "SCMP_ACT_ALLOW" },
            { "names": traced, "action": "SCMP_ACT_TRACE" },
        ],
    });
    profile.to_string()
}
