//! The committed agents are what `agent/build.sh` made of the source as it is now.

use std::{fs, path::Path};

use sha2::{Digest, Sha256};

const REMEDY: &str = "run sandbox/native/agent/build.sh";

#[test]
fn the_agents_match_their_source() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let stamp = fs::read_to_string(root.join("prebuilt/SHA256SUMS")).unwrap();
    let sources = fs::read_dir(root.join("agent/src")).unwrap();
    let sources =
        sources.map(|entry| format!("agent/src/{}", entry.unwrap().file_name().display()));
    let others =
        ["agent/Cargo.toml", "src/link/wire.rs", "prebuilt/agent-x86_64", "prebuilt/agent-aarch64"];
    for file in sources.chain(others.map(String::from)) {
        let digest = hex::encode(Sha256::digest(fs::read(root.join(&file)).unwrap()));
        assert!(stamp.contains(&format!("{digest}  {file}\n")), "{file} has changed; {REMEDY}");
    }
}
