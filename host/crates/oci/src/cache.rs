//! Manifests and layers, in the user's cache by their digest.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

pub fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

pub fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|it| it.len() == 64 && hex::decode(it).is_ok())
}

pub fn path(digest: &str) -> Option<PathBuf> {
    let name = digest.strip_prefix("sha256:").filter(|_| is_digest(digest))?;
    Some(mcp_assay_files::cache_dir()?.join("oci").join(name))
}

/// A damaged entry counts as none.
pub fn read(digest: &str) -> Option<Vec<u8>> {
    std::fs::read(path(digest)?).ok().filter(|bytes| digest_of(bytes) == digest)
}

/// Losing an entry only costs another download. It may come from a private registry.
pub fn write(digest: &str, bytes: &[u8]) {
    if let Some(path) = path(digest) {
        let _ = mcp_assay_files::write_private(path, bytes);
    }
}
