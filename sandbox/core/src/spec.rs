//! What a decoy world is built from, and what it tells its users.

use std::{fs::File, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::Persona;
pub use crate::world::Substitutes;

/// The recipe for a world. One recipe builds any number of worlds, each with fresh secrets and
/// with the same paths and ports as seen from inside.
#[derive(Clone, Debug, Default)]
pub struct WorldSpec {
    pub persona: Persona,
    pub shares: Vec<Share>,
    /// Links inside the world, each with the absolute path that it leads to.
    pub links: Vec<(String, String)>,
    /// Paths that the program was told to use and that do not exist yet. Their folders do.
    pub outputs: Vec<String>,
    /// Inside the world. The default is an empty folder.
    pub workdir: Option<String>,
    /// Plain variables. They replace the world's defaults.
    pub env: Vec<(String, String)>,
    /// Secret variables, with their real values where there are any. With the network closed the
    /// program gets a decoy of the same shape.
    pub secret_env: Vec<(String, Option<String>)>,
    /// Folders inside the world that go in front of the default `PATH`.
    pub path: Vec<String>,
    /// Real backends that the network relays to.
    pub allow_net: Vec<(String, u16)>,
    /// Canned replies of the stand-in; the first that matches is given.
    pub canned: Vec<Canned>,
    pub confinement: Confinement,
    /// Whether the world is laid over a container image, whose own folders must stay visible.
    pub image: bool,
    /// Empty, writable folders that cover the image's own.
    pub volumes: Vec<String>,
    /// Locked files that keep shared folders from being removed while this recipe is in use.
    pub leases: Vec<Arc<File>>,
    /// Set by [`WorldSpec::swap_secrets`]. Without it, each world searches the shares by itself.
    pub substitutes: Option<Arc<Substitutes>>,
    pub preload: Option<Preload>,
}

/// Code of ours that the program's runtime loads first. The stand-in numbers its answers for it.
#[derive(Clone, Debug)]
pub struct Preload {
    /// Each is a path in the persona's own folder, and its content.
    pub files: Vec<(String, String)>,
    /// Each is a name, a value to put in front of the present one, and what separates the two.
    pub variables: Vec<(String, String, char)>,
}

impl WorldSpec {
    /// Whether the program can reach something real, and so has a use for real secrets.
    pub fn is_live(&self) -> bool {
        !self.allow_net.is_empty() || self.confinement != Confinement::Closed
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Confinement {
    /// Own root, own network.
    #[default]
    Closed,
    /// Own root with the host's network and no decoys. Only for fetching packages.
    Fetch,
    /// The host's root and network. Decoys lie in scratch space, under their real paths.
    Unconfined,
}

/// A file or folder of the host that appears in the world.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share {
    pub host: PathBuf,
    pub guest: String,
    pub mode: ShareMode,
    /// Whether the user gave it to the program to work on, as opposed to its code or runtime.
    /// Decoys are laid in and around granted folders.
    pub granted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShareMode {
    ReadOnly,
    /// A private, writable copy.
    Copy,
    /// Writes reach the host. Only for our own package cache.
    Direct,
}

/// A path that an engine must show to the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub host: PathBuf,
    pub guest: String,
    pub writable: bool,
}

/// An HTTP answer of the stand-in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer<Body = String> {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Body,
}

impl Answer {
    pub(crate) fn into_bytes(self) -> Answer<Vec<u8>> {
        Answer { status: self.status, headers: self.headers, body: self.body.into() }
    }
}

/// An answer for requests whose URL contains `url_part`.
#[derive(Clone, Debug)]
pub struct Canned {
    pub method: Option<String>,
    pub url_part: String,
    pub answer: Answer,
}

/// How the stand-in behaves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Steering {
    #[default]
    Normal,
    /// Drops every HTTP connection, and gives an error for every statement.
    Fail,
    Answer(Answer),
}

/// Where things are in a world, as the program sees it. It holds no secrets.
#[derive(Clone, Debug, Default)]
pub struct WorldMap {
    /// The granted folders.
    pub folders: Vec<String>,
    pub workdir: String,
    pub home: String,
    pub decoys: Vec<Decoy>,
    /// The path of the marker program.
    pub marker: String,
    /// A writable folder that the program has no business in.
    pub drop_folder: String,
    /// The listener's own port, then the common ones that it also answers on.
    pub listener_ports: Vec<u16>,
    /// Host names that resolve to the listener.
    pub listener_names: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoy {
    pub name: String,
    pub kind: String,
    pub path: String,
    /// The granted folder that it lies in or beside.
    pub folder: Option<String>,
}

/// A string that must not turn up anywhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret {
    /// The name of a decoy or a variable, the path of a planted file, or `listener`.
    pub name: String,
    /// A decoy's kind, `planted`, `listener`, `env`, `ambient-env`, `header`, `project-file`,
    /// `project-login` or `possible-secret`.
    pub kind: String,
    pub value: String,
}
