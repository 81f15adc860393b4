//! Finds the Wasm file in what a runtime's publisher pushed.

use std::{io::Read, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;

use crate::{Layer, Reference, Repository, cache, repository::ABSENT};

const MAX_POLICY_BYTES: u64 = 1 << 20;
/// hyper-mcp's plugins were at first images that hold one file, and perhaps a layer for its folder.
const MAX_IMAGE_LAYERS: usize = 2;
/// What an archive may hold before that file.
const MAX_HEADER_BYTES: u64 = 64 << 10;

pub struct Server {
    pub wasm: Vec<u8>,
    /// With the tag that was chosen, and the digest that it had.
    pub pinned: Reference,
    /// The file in the cache with the Wassette policy that was published with it.
    pub policy: Option<PathBuf>,
}

pub async fn pull_server(reference: &Reference, max_bytes: u64) -> Result<Server> {
    let repository = Repository::of(reference).await?;
    let (mut pinned, mut artifact) = (reference.clone(), repository.find(reference).await?);
    if artifact.is_none()
        && *reference == reference.bare()
        && let Some(newest) = repository.newest().await?
    {
        (artifact, pinned) = (repository.find(&newest).await?, newest);
    }
    let artifact = artifact.context(ABSENT)?;
    let wasm = wasm_of(&repository, &artifact.layers, max_bytes).await?;
    pinned.digest = Some(artifact.digest);

    let mut policy = None;
    if let Some(layer) = artifact.layers.iter().find(|layer| layer.media_type.ends_with("yaml")) {
        repository.layer(layer, MAX_POLICY_BYTES).await?;
        policy = cache::path(&layer.digest).filter(|path| path.is_file());
    }
    Ok(Server { wasm, pinned, policy })
}

async fn wasm_of(repository: &Repository, layers: &[Layer], max_bytes: u64) -> Result<Vec<u8>> {
    match Vec::from_iter(layers.iter().filter(|layer| layer.is_wasm()))[..] {
        [layer] => return repository.layer(layer, max_bytes).await,
        [] => ensure!(
            layers.iter().any(Layer::is_archive),
            "it has no Wasm layer, so it is no server"
        ),
        _ => bail!("it has several Wasm layers; audit the file of the one that serves MCP"),
    }
    for layer in layers.iter().filter(|_| layers.len() <= MAX_IMAGE_LAYERS) {
        let archive = repository.layer(layer, max_bytes).await?;
        if let Some(wasm) = wasm_in_archive(&archive, max_bytes)? {
            return Ok(wasm);
        }
    }
    bail!(
        "it is a container image, and not a Wasm component; audit it as one: mcp-assay run -- \
         docker run -i IMAGE"
    )
}

/// The first file of a tar archive, if that is a Wasm file.
pub(crate) fn wasm_in_archive(archive: &[u8], max_bytes: u64) -> Result<Option<Vec<u8>>> {
    let tar: Box<dyn Read> = match archive {
        [0x1f, 0x8b, ..] => Box::new(GzDecoder::new(archive)),
        _ => Box::new(archive),
    };
    let mut tar = tar::Archive::new(tar.take(max_bytes + MAX_HEADER_BYTES));
    let mut members = tar.entries()?.map_while(Result::ok);
    let file = members.find(|member| member.header().entry_type().is_file());
    let Some(mut file) = file.filter(|file| file.path_bytes().ends_with(b".wasm")) else {
        return Ok(None);
    };
    ensure!(file.size() <= max_bytes, "its Wasm file is over the limit of {} MiB", max_bytes >> 20);
    let mut wasm = Vec::new();
    file.read_to_end(&mut wasm).context("its layer is damaged")?;
    Ok(Some(wasm))
}
