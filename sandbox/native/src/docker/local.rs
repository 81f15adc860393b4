//! What only a daemon on this machine allows: mounting the world, and measuring it from outside.

use std::{
    fs, io,
    os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, Result};
use bollard::models::{Mount as DockerMount, MountBindOptions, MountType};
use mcp_assay_sandbox::{Limit, Mount};
use nix::unistd::{getegid, geteuid};
use walkdir::WalkDir;

use super::{
    image::Image,
    layout::{Layout, NOBODY},
};
use crate::{
    host::{Census, DiskGauge, Handle},
    plan::Plan,
    running::Fate,
    system::{self, SystemFolder},
    ticker::Ticker,
};

const TICK: Duration = Duration::from_millis(40);

pub fn lay_out(layout: &mut Layout, plan: &Plan, image: &Image, agent: Mount) -> Result<()> {
    let mut mounts = vec![agent];
    if image.name.is_none() {
        mounts.extend(system::folders().filter_map(|folder| match folder {
            SystemFolder::Folder(path) => {
                Some(Mount { host: path.into(), guest: path.into(), writable: false })
            }
            SystemFolder::Link(..) => None,
        }));
        // Docker mounts its own over this, and cannot make the file in a read-only folder.
        fs::write(plan.world.root().join("etc/hostname"), plan.world.hostname())?;
    }
    mounts.extend(plan.world.mounts());
    if geteuid().is_root() {
        for (index, mount) in mounts.iter_mut().enumerate() {
            if !mount.writable && fs::metadata(&mount.host)?.mode() & 0o004 == 0 {
                let copy = plan.world.control_dir().join(format!("{index}.d"));
                copy_for_all(&mount.host, &copy)
                    .with_context(|| format!("cannot copy {}", mount.host.display()))?;
                mount.host = copy;
            }
        }
    } else {
        // The same user as ours, so that we can remove what the program writes.
        layout.user = (geteuid().as_raw(), getegid().as_raw());
    }
    layout.mounts.extend(mounts.iter().map(|mount| DockerMount {
        typ: Some(MountType::BIND),
        source: Some(mount.host.to_string_lossy().into()),
        target: Some(mount.guest.clone()),
        read_only: Some(!mount.writable),
        // A mount further down would stay writable.
        bind_options: Some(MountBindOptions { non_recursive: Some(true), ..Default::default() }),
        ..Default::default()
    }));
    Ok(())
}

/// Root's private files are closed to the container's user, so it is shown a copy.
fn copy_for_all(from: &Path, to: &Path) -> io::Result<()> {
    if to.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(from).same_file_system(true) {
        let entry = entry?;
        let below = entry.path().strip_prefix(from).map_err(io::Error::other)?;
        let copy = if entry.depth() == 0 { to.into() } else { to.join(below) };
        let metadata = if entry.depth() == 0 {
            fs::metadata(from)?
        } else {
            fs::symlink_metadata(entry.path())?
        };
        if metadata.is_symlink() {
            symlink(fs::read_link(entry.path())?, copy)?;
            continue;
        } else if metadata.is_dir() && !to.starts_with(entry.path()) {
            fs::create_dir(&copy)?;
        } else if metadata.is_file() {
            fs::copy(entry.path(), &copy)?;
        } else if metadata.is_dir() {
            return Err(io::Error::other("it holds the scratch folder; set TMPDIR to another"));
        } else {
            continue;
        }
        let mode = if metadata.mode() & 0o100 == 0 { 0o644 } else { 0o755 };
        fs::set_permissions(copy, fs::Permissions::from_mode(mode))?;
    }
    Ok(())
}

/// A running container, as seen from the host.
pub struct Oversight {
    agent: Option<Handle>,
    census: Option<Arc<Mutex<Census>>>,
    ticker: Ticker,
    /// Root's folders that belong to the container's user for now.
    lent: Vec<PathBuf>,
}

impl Oversight {
    pub fn start(id: &str, pid: u32, layout: &Layout, plan: &Plan, fate: Fate) -> Result<Self> {
        // The daemon may number processes differently than we do.
        let is_agent = |_: &Handle| {
            fs::read_to_string(format!("/proc/{pid}/cgroup")).is_ok_and(|text| text.contains(id))
        };
        let agent = Handle::open(pid).ok().filter(is_agent);
        let census = agent.as_ref().map(|_| Arc::new(Mutex::new(Census::below(pid))));
        let counted = census.clone();
        let limit = plan.limits.disk_bytes;
        let mut disk = DiskGauge::new(&plan.world, limit);
        let ticker = Ticker::start(TICK, move || {
            let nameless = |census: &Mutex<Census>| {
                let mut census = crate::lock(census);
                census.refresh();
                census.nameless().on_disk
            };
            if disk.is_over(|| counted.as_deref().map_or(0, nameless)) {
                fate.exceeded(Limit::Disk, limit);
            }
        })?;
        let lent = layout.kept.iter().filter(|_| geteuid().is_root());
        let lent = lent.map(|kept| kept.host.clone()).collect();
        let oversight = Self { agent, census, ticker, lent };
        oversight.lend_to(NOBODY);
        Ok(oversight)
    }

    pub fn processor_time(&self) -> Option<Duration> {
        let mut census = crate::lock(self.census.as_ref()?);
        census.refresh();
        Some(census.processor_time())
    }

    /// Needs no daemon. Everything else in the container dies before its first process has.
    pub fn kill(&self) {
        self.ticker.stop();
        if self.agent.as_ref().is_some_and(Handle::end) {
            self.lend_to(0);
        }
    }

    /// Call it only while no program runs, because one could swap a folder for a link.
    fn lend_to(&self, user: u32) {
        for entry in self.lent.iter().flat_map(WalkDir::new).flatten() {
            let _ = lchown(entry.path(), Some(user), Some(user));
        }
    }
}
