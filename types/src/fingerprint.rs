//! The stable names of findings and gaps.

use sha2::{Digest, Sha256};

use crate::{Gap, Omission};

impl From<Omission> for Gap {
    fn from(omission: Omission) -> Self {
        let Omission { check, tool, kind, .. } = &omission;
        let fingerprint =
            fingerprint(&[Some("gap"), Some(kind), check.as_deref(), tool.as_deref()]);
        Self { fingerprint, omission, ignored: None, in_baseline: false }
    }
}

/// A short digest of `parts`. Baselines and ignore files store it, so it never changes.
pub fn fingerprint(parts: &[Option<&str>]) -> String {
    let mut digest = Sha256::new();
    for part in parts {
        digest.update(part.map_or(u64::MAX, |text| text.len() as u64).to_le_bytes());
        digest.update(part.unwrap_or_default());
    }
    hex::encode(&digest.finalize()[..8])
}
