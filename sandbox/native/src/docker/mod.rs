//! The Docker engine: a container with every privilege taken away, and the agent tracing inside.

mod archive;
mod container;
mod daemon;
mod image;
mod layout;
#[cfg(target_os = "linux")]
mod local;
mod settings;

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use mcp_assay_sandbox::{Engine, EngineInfo, Limits, Program, Started, World, WorldSpec};

use self::{container::Container, image::Image, layout::Layout};
pub use self::{daemon::Daemon, image::DEFAULT_IMAGES};
use crate::{choice::Choice, plan::Plan, policy::Watcher, running::Fate, session::Session};

const COPY_BLIND_SPOTS: [&str; 6] = [
    "The world was copied to the Docker daemon, so links that the server makes are not followed.",
    "The world was copied to the Docker daemon, so the input of helper programs is not seen.",
    "The world was copied to the Docker daemon, so a restarted server loses what it had written.",
    "The world was copied to the Docker daemon, so a write to an existing file is seen but not proven.",
    "The world was copied to the Docker daemon, so filling the disk is stopped but not reported.",
    "The world was copied to the Docker daemon, so no decoy file lies directly in its root folder.",
];

pub struct Docker {
    daemon: Daemon,
    image: Image,
    /// Why the daemon's `runsc` runtime is not used.
    runsc_failure: Option<String>,
}

impl Docker {
    /// With no `image`, a daemon on this machine shows the host's runtimes, and any other runs the
    /// default image for `command`.
    pub async fn new(daemon: Daemon, image: Option<&str>, command: &[String]) -> Result<Self> {
        let default = (!daemon.shares_files).then(|| image::default_for(command));
        let image = match image.or(default) {
            Some(name) => Image::get(&daemon, name).await?,
            None => Image::empty(&daemon).await?,
        };
        container::sweep(&daemon).await;
        let mut docker = Self { daemon, image, runsc_failure: None };
        if docker.daemon.has_runsc
            && let Err(error) = docker.try_launch().await
        {
            docker.daemon.has_runsc = false;
            docker.runsc_failure = Some(format!("{error:#}"));
        }
        Ok(docker)
    }

    /// Whether the agent comes up, which needs no program of the image.
    async fn try_launch(&self) -> Result<()> {
        let image = self.image.name.is_some();
        let world = World::build(&WorldSpec { image, ..WorldSpec::default() })?;
        self.launch(&self.plan(&Program::default(), &world, &Limits::default())).await.map(drop)
    }

    fn plan(&self, program: &Program, world: &Arc<World>, limits: &Limits) -> Plan {
        let mut plan = Plan::new(program, world, limits, self.daemon.arch, Watcher::Agent);
        // Fetching needs the host's network, which a `runsc` runtime is seldom set up to give.
        plan.own_kernel = self.daemon.has_runsc && !plan.fetches();
        self.image.apply(&mut plan);
        plan
    }

    async fn launch(&self, plan: &Plan) -> Result<(Arc<Container>, Session)> {
        let layout = Layout::of(plan, &self.daemon, &self.image)?;
        let settings = settings::of(plan, &self.daemon, &self.image, &layout)?;
        let launch = async {
            let container = Container::create(&self.daemon, settings, layout, plan).await?;
            let session = Session::open(container.start().await?).await?;
            anyhow::Ok((container, session))
        };
        launch.await.map_err(|error| Choice::Docker.broken(error))
    }
}

#[async_trait]
impl Engine for Docker {
    fn describe(&self) -> EngineInfo {
        let Daemon { version, is_podman, has_runsc, shares_files, limits_memory, .. } =
            &self.daemon;
        let mut blind_spots = Vec::new();
        if !shares_files {
            blind_spots.extend(COPY_BLIND_SPOTS.map(String::from));
        }
        if !limits_memory {
            blind_spots.push("This Docker daemon can neither measure nor limit memory.".into());
        } else if self.daemon.may_ignore_limits {
            blind_spots.push("Without root, Podman cannot limit memory under cgroup v1.".into());
        }
        blind_spots.extend(self.runsc_failure.iter().map(|why| {
            format!(
                "The daemon's runsc runtime failed, so the server ran on the host's kernel: {why}"
            )
        }));
        let detail = if *has_runsc {
            " with runsc"
        } else if *is_podman {
            " of Podman"
        } else {
            ""
        };
        EngineInfo {
            kind: "docker",
            version: Some(format!("{version}{detail}")),
            image: self.image.name.clone(),
            image_digest: self.image.name.as_ref().map(|_| self.image.digest.clone()),
            blind_spots,
        }
    }

    async fn start(
        &self,
        program: &Program,
        world: &Arc<World>,
        limits: &Limits,
    ) -> Result<Started> {
        if !self.daemon.shares_files {
            // Packing the world reads every decoy.
            world.stop_watching_reads();
        }
        let plan = self.plan(program, world, limits);
        let fate = Fate::new(plan.recorder());
        let (container, session) = self.launch(&plan).await?;
        container.furnish(&plan, &fate).await.map_err(|error| Choice::Docker.broken(error))?;
        session.start(plan, fate, container).await
    }
}
