//! How each part of the world gets into a container: mounted from the host, or copied to a volume.

use std::{collections::HashMap, fs};

use anyhow::{Context, Result, ensure};
use bollard::models::{Mount as DockerMount, MountType, MountVolumeOptions};
use mcp_assay_sandbox::{Mount, ShareMode, guest_path};

use super::{container::LABEL, daemon::Daemon, image::Image};
use crate::plan::Plan;

/// The user of a container that root started, or that shares no files with us.
pub const NOBODY: u32 = 65534;
/// Docker writes the first two itself, and an image's own third will do.
const NOT_COPIED: [&str; 3] = ["/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf"];

pub struct Layout {
    pub user: (u32, u32),
    pub mounts: Vec<DockerMount>,
    /// Copied before the container starts.
    pub agent: Option<Mount>,
    /// Copied once it runs, parents first: a volume in memory lasts only while it is mounted.
    pub copied: Vec<Mount>,
    /// Folders of the host that the program's writes are meant to reach.
    pub kept: Vec<Mount>,
}

impl Layout {
    pub fn of(plan: &Plan, daemon: &Daemon, image: &Image) -> Result<Self> {
        let host = plan.write_agent().context("cannot write the sandbox's agent")?;
        let agent = Mount { host, guest: plan.world.persona().agent(), writable: false };
        let direct =
            plan.world.spec().shares.iter().filter(|share| share.mode == ShareMode::Direct);
        let kept = direct.map(|share| Mount {
            host: share.host.clone(),
            guest: share.guest.clone(),
            writable: true,
        });
        let mut layout = Self {
            user: (NOBODY, NOBODY),
            mounts: Vec::new(),
            agent: None,
            copied: Vec::new(),
            kept: kept.collect(),
        };
        if daemon.shares_files {
            #[cfg(target_os = "linux")]
            super::local::lay_out(&mut layout, plan, image, agent)?;
        } else {
            layout.copy(agent, plan)?;
            layout.agent = layout.copied.pop();
            let mounts = plan.world.mounts().into_iter();
            // No volume can hold the decoy beside a folder such as `/data`. The others remain.
            let is_left_out = |path: &str| {
                let is_decoy = || plan.world.map().decoys.iter().any(|decoy| decoy.path == path);
                NOT_COPIED.contains(&path) || folder_of(path) == "/" && is_decoy()
            };
            for mount in mounts.filter(|mount| !is_left_out(&mount.guest)) {
                layout.copy(mount, plan)?;
            }
        }
        // Docker would make each of these a volume on its disk, of any size.
        for folder in image.volumes().map(|folder| guest_path::normalise(folder)) {
            if !layout.mounts.iter().any(|mount| mount.target.as_ref() == Some(&folder)) {
                layout.mounts.push(volume(&folder, Some(plan.limits.disk_bytes), true));
            }
        }
        Ok(layout)
    }

    /// What is read-only goes to the daemon's disk and belongs to root, which the program is not.
    fn copy(&mut self, mount: Mount, plan: &Plan) -> Result<()> {
        let folder = folder_of(&mount.guest);
        let mut targets = self.mounts.iter().filter_map(|mount| mount.target.as_deref());
        if fs::metadata(&mount.host)?.is_dir() {
            let size = mount.writable.then_some(plan.limits.disk_bytes);
            self.mounts.push(volume(&mount.guest, size, true));
        } else if !targets.any(|target| guest_path::within(folder, target)) {
            ensure!(
                folder != "/",
                "the file {} cannot be copied to a container's root; put it in a folder",
                mount.guest
            );
            self.mounts.push(volume(folder, None, false));
        }
        self.copied.push(Mount { host: mount.host.canonicalize()?, ..mount });
        Ok(())
    }

    /// The innermost volume that holds `path`.
    pub fn volume_of<'a>(&'a self, path: &str) -> Option<&'a str> {
        let targets = self.mounts.iter().filter_map(|mount| mount.target.as_deref());
        targets.filter(|target| guest_path::within(path, target)).max_by_key(|target| target.len())
    }
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map(|(folder, _)| folder).filter(|f| !f.is_empty()).unwrap_or("/")
}

/// A volume that goes when its container does. With a `size` it is in memory, and open to all.
fn volume(target: &str, size: Option<u64>, hides_image: bool) -> DockerMount {
    let in_memory = |size| bollard::models::MountVolumeOptionsDriverConfig {
        name: Some("local".into()),
        options: Some(HashMap::from([
            ("type".into(), "tmpfs".into()),
            ("device".into(), "tmpfs".into()),
            ("o".into(), format!("nosuid,nodev,mode=0777,size={size}")),
        ])),
    };
    DockerMount {
        typ: Some(MountType::VOLUME),
        target: Some(target.into()),
        volume_options: Some(MountVolumeOptions {
            no_copy: Some(hides_image),
            labels: Some(HashMap::from([(LABEL.into(), String::new())])),
            driver_config: size.map(in_memory),
            ..Default::default()
        }),
        ..Default::default()
    }
}
