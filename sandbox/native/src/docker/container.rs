//! One container, from its creation to its removal.

use std::{
    io::{self, Write},
    path::Path,
    sync::{
        Arc, Mutex, Once, Weak,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, Result};
use async_trait::async_trait;
use bollard::{
    container::{AttachContainerResults, LogOutput},
    models::{ContainerCreateBody, ContainerSummaryStateEnum as State},
    query_parameters::{
        AttachContainerOptions, DownloadFromContainerOptions, EventsOptions, ListContainersOptions,
        RemoveContainerOptions, UploadToContainerOptions, WaitContainerOptions,
    },
};
use futures::{StreamExt, TryStreamExt, future::ready};
use mcp_assay_sandbox::{Limit, Mount, World};
use tokio::{
    io::AsyncWriteExt,
    task::{JoinSet, spawn_blocking},
    time::timeout,
};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{
    archive,
    daemon::{Daemon, Machine, cause, has_status},
    layout::Layout,
};
use crate::{
    lock,
    plan::Plan,
    running::{Boundary, Fate},
    session::Pipes,
};

/// On every container and volume. A container's says whose it is.
pub const LABEL: &str = "mcp-assay";
const REMOVAL_TIME: Duration = Duration::from_secs(30);
/// How long after a kill the daemon may take to say that memory ran out.
const VERDICT_TIME: Duration = Duration::from_secs(2);
/// No run takes this long between creating a container and starting it.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

pub struct Container {
    daemon: Daemon,
    id: String,
    layout: Layout,
    world: Weak<World>,
    /// How many of the world's additions the container has.
    additions: AtomicUsize,
    memory_watch: Mutex<JoinSet<()>>,
    #[cfg(target_os = "linux")]
    oversight: std::sync::OnceLock<super::local::Oversight>,
    removed: Once,
}

/// The machine, and a folder that lasts as long as the run does.
pub fn owner(world: &World) -> String {
    format!("{}:{}", Machine::this().name.unwrap_or_default(), world.control_dir().display())
}

/// Removes what killed runs left. A container that runs needs no help: it ends with its input.
pub async fn sweep(daemon: &Daemon) {
    let filters = Some([("label".into(), vec![LABEL.into()])].into());
    let options = ListContainersOptions { all: true, filters, ..Default::default() };
    let containers = daemon.api.list_containers(Some(options)).await.unwrap_or_default();
    let here = format!("{}:", Machine::this().name.unwrap_or_default());
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    if !containers.is_empty() {
        mcp_assay_sandbox::sweep_stale();
    }
    for container in containers {
        let folder = container.labels.as_ref().and_then(|all| all.get(LABEL)?.strip_prefix(&here));
        let is_orphan = folder.is_some_and(|at| Path::new(at).try_exists().ok() == Some(false));
        let age = now.saturating_sub(container.created.unwrap_or_default().unsigned_abs());
        let is_left_over = match container.state {
            Some(State::EXITED | State::DEAD) => true,
            Some(State::CREATED) => is_orphan || age > ABANDONED_AFTER.as_secs(),
            _ => false,
        };
        if is_left_over {
            remove(daemon, &container.id.unwrap_or_default()).await;
        }
    }
}

/// What cannot be removed now is left to the next sweep.
async fn remove(daemon: &Daemon, id: &str) {
    const ALREADY_GOING: u16 = 409;
    let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
    let removal = async {
        let result = daemon.api.remove_container(id, Some(options)).await;
        if result.is_err_and(|error| has_status(&error, ALREADY_GOING)) {
            let gone = WaitContainerOptions { condition: "removed".into() };
            daemon.api.wait_container(id, Some(gone)).next().await;
        }
    };
    let _ = timeout(REMOVAL_TIME, removal).await;
}

/// Runs `work` to its end, wherever it is called from and whatever happens to our own runtime.
fn see_through<T: Send>(work: impl Future<Output = T> + Send) -> io::Result<T> {
    let run =
        || Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work));
    let ended = std::thread::scope(|scope| scope.spawn(run).join());
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl Container {
    pub async fn create(
        daemon: &Daemon,
        settings: ContainerCreateBody,
        layout: Layout,
        plan: &Plan,
    ) -> Result<Arc<Self>> {
        let (daemon, world) = (daemon.clone(), Arc::downgrade(&plan.world));
        let additions = AtomicUsize::new(plan.world.additions(0).len());
        // If the caller gives up meanwhile, the container is still made, dropped and so removed.
        let create = move || {
            let created = see_through(daemon.api.create_container(None, settings))?;
            Ok(Arc::new(Self {
                id: created.map_err(cause)?.id,
                daemon,
                layout,
                world,
                additions,
                memory_watch: Mutex::default(),
                #[cfg(target_os = "linux")]
                oversight: Default::default(),
                removed: Once::new(),
            }))
        };
        spawn_blocking(create).await?
    }

    /// Starts the agent.
    pub async fn start(&self) -> Result<Pipes> {
        if let Some(agent) = &self.layout.agent {
            self.copy_in(agent).await?;
        }
        let (stream, stdin, stdout, stderr) = (true, true, true, true);
        let options =
            AttachContainerOptions { stream, stdin, stdout, stderr, ..Default::default() };
        let attached = self.daemon.api.attach_container(&self.id, Some(options)).await;
        let AttachContainerResults { output, input } = attached.map_err(cause)?;
        self.daemon.api.start_container(&self.id, None).await.map_err(cause)?;

        let (errors, mut complaints) = tokio::io::duplex(4096);
        let ended = io::Error::other("the container ended, or the Docker daemon did");
        let output = output.take_while(|piece| ready(piece.is_ok())).filter_map(move |piece| {
            ready(match piece {
                Ok(LogOutput::StdOut { message }) => Some(Ok(message)),
                Ok(other) => {
                    // Only the first words count, so what does not fit is dropped.
                    futures::FutureExt::now_or_never(complaints.write(other.as_ref()));
                    None
                }
                Err(_) => None,
            })
        });
        let output = StreamReader::new(output.chain(futures::stream::iter([Err(ended)])));
        Ok(Pipes { input: Box::new(input), output: Box::new(output), errors: Box::new(errors) })
    }

    /// Brings the world in and starts to watch the limits, while the agent waits for its orders.
    pub async fn furnish(&self, plan: &Plan, fate: &Fate) -> Result<()> {
        for mount in &self.layout.copied {
            self.copy_in(mount).await?;
        }
        let filters = [("container", &*self.id), ("event", "oom")];
        let filters = Some(filters.map(|(name, value)| (name.into(), vec![value.into()])).into());
        let options = EventsOptions { since: Some("1".into()), until: None, filters };
        let (api, told, limit) = (self.daemon.api.clone(), fate.clone(), plan.limits.memory_bytes);
        lock(&self.memory_watch).spawn(async move {
            if let Some(Ok(_)) = api.events(Some(options)).next().await {
                told.exceeded(Limit::Memory, limit);
            }
        });
        #[cfg(target_os = "linux")]
        if self.daemon.shares_files {
            let found = self.daemon.api.inspect_container(&self.id, None).await.map_err(cause)?;
            let pid = found.state.and_then(|state| u32::try_from(state.pid?).ok()).unwrap_or(0);
            let oversight =
                super::local::Oversight::start(&self.id, pid, &self.layout, plan, fate.clone())?;
            self.oversight.get_or_init(|| oversight);
        }
        Ok(())
    }

    async fn copy_in(&self, mount: &Mount) -> Result<()> {
        let copy = async {
            let volume = self.layout.volume_of(&mount.guest).context("no volume holds it")?;
            let scratch = self.world.upgrade().context("the run is over")?.control_dir().to_owned();
            let others: Vec<_> = self.layout.copied.iter().map(|it| it.guest.clone()).collect();
            let (mount, path) = (mount.clone(), volume.to_owned());
            let packed = spawn_blocking(move || archive::pack(&mount, &path, &others, &scratch));
            let content =
                ReaderStream::with_capacity(tokio::fs::File::from(packed.await??), 1 << 16);
            let options = UploadToContainerOptions { path: volume.into(), ..Default::default() };
            let body = bollard::body_try_stream(content);
            self.daemon.api.upload_to_container(&self.id, Some(options), body).await.map_err(cause)
        };
        copy.await.with_context(|| format!("cannot copy {} to the container", mount.guest))
    }

    async fn copy_out(&self, mount: &Mount) -> Result<()> {
        let options = DownloadFromContainerOptions { path: mount.guest.clone() };
        let mut pieces = self.daemon.api.download_from_container(&self.id, Some(options));
        let mut packed = tempfile::tempfile_in(&mount.host)?;
        while let Some(piece) = pieces.try_next().await.map_err(cause)? {
            packed.write_all(&piece)?;
        }
        let folder = mount.host.clone();
        Ok(spawn_blocking(move || archive::unpack(packed, &folder)).await??)
    }
}

#[async_trait]
impl Boundary for Container {
    #[cfg(target_os = "linux")]
    fn processor_time(&self) -> Option<std::time::Duration> {
        self.oversight.get()?.processor_time()
    }

    async fn refresh(&self) -> Result<()> {
        let Some(world) = self.world.upgrade().filter(|_| !self.daemon.shares_files) else {
            return Ok(());
        };
        for guest in world.additions(self.additions.load(SeqCst)) {
            self.additions.fetch_add(1, SeqCst);
            let host = world.root().join(guest.trim_start_matches('/'));
            self.copy_in(&Mount { host, guest, writable: true }).await?;
        }
        Ok(())
    }

    async fn explain(&self, fate: &Fate) {
        let _ = timeout(VERDICT_TIME, fate.wait()).await;
    }

    async fn finish(&self) -> Result<()> {
        // Root's folders are given back before anyone hears that the program has ended.
        #[cfg(target_os = "linux")]
        if let Some(oversight) = self.oversight.get().filter(|_| !self.layout.kept.is_empty()) {
            oversight.kill();
        }
        for mount in self.layout.kept.iter().filter(|_| !self.daemon.shares_files) {
            let copied = self.copy_out(mount).await;
            copied.with_context(|| format!("cannot copy {} from the container", mount.guest))?;
        }
        Ok(())
    }

    fn destroy(&self) {
        self.removed.call_once(|| {
            #[cfg(target_os = "linux")]
            self.oversight.get().inspect(|oversight| oversight.kill());
            let _ = see_through(remove(&self.daemon, &self.id));
        });
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.destroy();
    }
}
