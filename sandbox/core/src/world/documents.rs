//! Puts planted office documents back as they were. Probes add sheets and slides to them, which
//! makes each later call slower, and takes away the names that other tools expect.

use std::io::Read;

use super::World;
use crate::lock;

const EXTENSIONS: [&str; 3] = [".xlsx", ".docx", ".pptx"];
const MAX_DOCUMENTS: usize = 8;

/// Each document's path and first content.
#[derive(Default)]
pub(super) struct Documents(Vec<(String, Vec<u8>)>);

impl Documents {
    pub fn note(&mut self, path: &str, bytes: &[u8]) {
        if self.0.len() < MAX_DOCUMENTS && EXTENSIONS.iter().any(|it| path.ends_with(it)) {
            self.0.push((path.into(), bytes.into()));
        }
    }
}

impl World {
    /// Undoes the program's changes to the planted office documents that hold no secret.
    pub fn renew_documents(&self) {
        let changes = &mut *lock(&self.changes);
        for (path, first) in &changes.documents.0 {
            let Some(file) = self.tree.open(path) else { continue };
            let mut now = Vec::new();
            if file.take(first.len() as u64 + 1).read_to_end(&mut now).is_ok() && now != *first {
                self.tree.remove(path);
                changes.added.extend(self.tree.write(path, first).ok().map(|()| path.clone()));
            }
        }
    }
}
