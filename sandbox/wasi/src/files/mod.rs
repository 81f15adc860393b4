//! `wasi:filesystem` over the decoy world, with every path logged.

mod descriptor;
mod disk;
mod tree;

use std::collections::{HashMap, hash_map::Entry};

use mcp_assay_sandbox::{Access, Effect, Outcome};
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::{
    filesystem::Descriptor,
    p2::{
        FsResult,
        bindings::filesystem::types::{self, ErrorCode},
    },
};

pub use self::disk::Disk;
use self::tree::Place;
use crate::guest::Guest;

const MAX_LOGGED_PATH_BYTES: usize = 4096;
/// A guest that names one of these means the one in the root, though the world has none.
const KERNEL_FOLDERS: [&str; 2] = ["proc", "sys"];

/// An instance's handles in its resource table.
#[derive(Default)]
pub struct Handles {
    /// The resolved path of each descriptor that the guest opened. The preopened root has none.
    paths: HashMap<u32, String>,
    /// Our own descriptor of each volume, by its mount point.
    volumes: HashMap<String, u32>,
}

pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)
}

/// A path that the guest has named.
struct Target {
    named: String,
    place: Result<Place, ErrorCode>,
}

impl Target {
    fn place(&self) -> Result<&Place, ErrorCode> {
        self.place.as_ref().map_err(|code| *code)
    }
}

impl Guest {
    async fn locate(&mut self, base: &Resource<Descriptor>, path: &str, follow: bool) -> Target {
        // A loop of file operations takes long and uses little fuel, so it must yield here.
        tokio::task::coop::consume_budget().await;
        let named = format!("{}/{path}", self.start_of(base, path).trim_end_matches('/'));
        let place = match path {
            "" => Err(ErrorCode::NoEntry),
            _ => self.run.disk.tree.resolve(&named, follow),
        };
        Target { named, place }
    }

    /// Most guests have no working folder, and hand us `notes.txt` and `/notes.txt` alike as
    /// `notes.txt` under the root. What cannot be meant for the root goes to the working folder.
    fn start_of(&self, base: &Resource<Descriptor>, path: &str) -> &str {
        let first = path.split('/').next().unwrap_or_default();
        match self.files.paths.get(&base.rep()) {
            _ if path.starts_with('/') => "/",
            Some(folder) => folder,
            None if KERNEL_FOLDERS.contains(&first) => "/",
            None if !matches!(first, "." | "..") && self.run.disk.tree.has_top_level(first) => "/",
            None => &self.run.world.map().workdir,
        }
    }

    /// The target as wasmtime's implementation takes it: a descriptor of its volume, and the path
    /// within that.
    fn lend(&mut self, target: &Target) -> FsResult<(Resource<Descriptor>, String)> {
        let Place { volume, inner, .. } = target.place()?;
        let handle = match self.files.volumes.entry(volume.guest.clone()) {
            Entry::Occupied(entry) => *entry.get(),
            Entry::Vacant(entry) => {
                *entry.insert(self.table.push(Descriptor::Dir(volume.wasi_dir.clone()))?.rep())
            }
        };
        Ok((Resource::new_borrow(handle), inner.clone()))
    }

    fn log<T>(&self, access: Access, target: &Target, result: &FsResult<T>) {
        let path =
            target.named[..target.named.floor_char_boundary(MAX_LOGGED_PATH_BYTES)].to_owned();
        let resolved = target.place().ok().map(|place| place.path.clone());
        let resolved = resolved.filter(|resolved| *resolved != path);
        self.log_effect(Effect::File { access, path, resolved }, result.is_ok());
    }

    /// Any other folder than the root was logged when it was opened.
    pub(crate) fn log_listing(&self, folder: &Resource<Descriptor>) {
        if !self.files.paths.contains_key(&folder.rep()) {
            let effect = Effect::File { access: Access::List, path: "/".into(), resolved: None };
            self.log_effect(effect, true);
        }
    }

    pub(crate) fn log_effect(&self, effect: Effect, worked: bool) {
        let outcome = if worked { Outcome::Ok } else { Outcome::Failed };
        self.run.world.events().push(effect.with(outcome));
    }

    fn charge(&self, bytes: u64) -> Result<(), ErrorCode> {
        disk::charge(&self.run, bytes).then_some(()).ok_or(ErrorCode::InsufficientSpace)
    }
}
