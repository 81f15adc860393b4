//! Pulls and pushes artifacts in OCI registries, and verifies their cosign signatures.
//!
//! Whatever is pulled is checked against its digest and its declared size, also from the cache.

mod cache;
mod credentials;
mod manifest;
mod reference;
mod repository;
mod server;
mod signature;
mod wkg;

pub use manifest::{Artifact, Layer, WASM_CONFIG, WASM_LAYER};
pub use reference::Reference;
pub use repository::{Repository, version_of};
pub use server::{Server, pull_server};
pub use signature::PublicKey;
pub use wkg::PackageName;

/// This crate's parsers, for `evals/fuzz`.
#[doc(hidden)]
pub fn fuzz(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(reference) = text.parse::<Reference>() {
        assert_eq!(reference.to_string().parse().ok(), Some(reference), "a reference reads back");
    }
    let _ = PackageName::parse(&text);
    let _ = PublicKey::parse(&text);
    let _ = server::wasm_in_archive(bytes, 1 << 20);
}
