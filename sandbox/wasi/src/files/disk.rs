//! What a program may take of the host's disk and file handles.

use std::{
    fs::File,
    io,
    sync::{Arc, Mutex, Weak},
};

use async_trait::async_trait;
use bytes::Bytes;
use mcp_assay_sandbox::{Limit, World, guest_path::within};
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::tree::Tree;
use crate::{
    meter::size,
    run::{Run, lock},
};

/// The guest's files are this process's, which needs handles for its own work too.
const MAX_OPEN_FILES: usize = 120;
/// What a new file, folder or link is taken to cost.
pub const ENTRY_BYTES: u64 = 4096;

pub struct Disk {
    pub(super) tree: Tree,
    /// An upper bound of the world's size, once the program has written anything. Measuring is
    /// slow, so it is only done again when the bound passes the limit.
    used: Mutex<Option<u64>>,
    open_files: Mutex<Vec<Weak<File>>>,
}

impl Disk {
    pub fn open(world: &World) -> io::Result<Self> {
        // Of what a native program is shown, only the shares make sense here: the rest is the
        // root itself, or the host's system.
        let mut mounts = world.mounts();
        let shares = &world.spec().shares;
        mounts.retain(|mount| shares.iter().any(|share| within(&mount.guest, &share.guest)));
        let tree = Tree::open(world.root(), &mounts)?;
        Ok(Self { tree, used: Mutex::default(), open_files: Mutex::default() })
    }

    /// Counts a file until its descriptor and all its streams are gone. False if it is one too many.
    pub(super) fn admit(&self, file: &Arc<File>) -> bool {
        let mut open = lock(&self.open_files);
        open.retain(|file| file.strong_count() > 0);
        open.push(Arc::downgrade(file));
        open.len() <= MAX_OPEN_FILES
    }
}

/// Whether the program may write `bytes` more. Logs the limit if not.
pub fn charge(run: &Run, bytes: u64) -> bool {
    let limit = run.meter.limits.disk_bytes;
    let mut used = lock(&run.disk.used);
    let before = match *used {
        Some(bound) if bound.saturating_add(bytes) <= limit => bound,
        _ => run.world.disk_usage(),
    };
    let fits = before.saturating_add(bytes) <= limit;
    *used = Some(if fits { before + bytes } else { before });
    if !fits {
        run.meter.report(Limit::Disk, &format!("the disk limit of {} was reached", size(limit)));
    }
    fits
}

/// A file's stream, whose writes count against the limit.
pub struct Charged {
    pub run: Arc<Run>,
    pub file: DynOutputStream,
}

impl Charged {
    fn charge(&self, bytes: &Bytes) -> StreamResult<()> {
        if charge(&self.run, bytes.len() as u64) {
            return Ok(());
        }
        Err(StreamError::LastOperationFailed(io::Error::from(io::ErrorKind::StorageFull).into()))
    }
}

#[async_trait]
impl Pollable for Charged {
    async fn ready(&mut self) {
        self.file.ready().await;
    }
}

#[async_trait]
impl OutputStream for Charged {
    fn check_write(&mut self) -> StreamResult<usize> {
        self.file.check_write()
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.file.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.file.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.file.flush()
    }

    async fn cancel(&mut self) {
        self.file.cancel().await;
    }
}
