//! What is different about a plugin that would replace an added one, and must be asked first.

use mcp_assay_oci::Reference;
use mcp_assay_plugins::{Grant, InstalledPlugin, Manifest, printable, settle};

use super::source::Fetched;

/// The repository of a plugin from a registry.
pub fn repository(source: &str) -> Option<Reference> {
    source.parse::<Reference>().ok().map(|reference| reference.bare())
}

pub struct Changes {
    /// One sentence for each.
    pub doubts: Vec<String>,
    /// The grants that hold for the new plugin too.
    pub kept: Vec<Grant>,
}

impl Changes {
    /// `before` is the manifest of `old`, unless its file is broken.
    pub fn between(old: &InstalledPlugin, before: Option<&Manifest>, new: &Fetched) -> Self {
        let (now, mut doubts) = (new.file.manifest(), Vec::new());
        let (from, to) = (repository(&old.source), repository(&new.source));
        let is_same_file = old.sha256 == new.file.digest();
        // Whoever adds a file of their own again knows what it is.
        if from.is_none() && to.is_none() {
            return Self {
                doubts,
                kept: if is_same_file { old.grants.clone() } else { Vec::new() },
            };
        }

        let key = new.key.as_ref().map(ToString::to_string);
        if old.key.is_some() && old.key != key {
            doubts.push("It has another publisher: it is not verified with the pinned key.".into());
        } else if from != to {
            let source = printable(&old.source, 200);
            doubts.push(format!("It has another publisher: the added one came from {source}."));
        } else if let Some(author) = before.and_then(|it| it.author.as_ref())
            && now.author.as_ref() != Some(author)
        {
            let author = printable(author, 200);
            doubts.push(format!("It has another publisher: the added one is by {author}."));
        }
        let mut kept = Vec::new();
        if let Some(before) = before.filter(|_| doubts.is_empty()) {
            // A grant answered the request as it was then, with its amount.
            let repeated = before.capabilities.iter().filter(|it| now.capabilities.contains(it));
            let answers = |request: &Grant, grant: &Grant| {
                settle(std::slice::from_ref(request), std::slice::from_ref(grant)).is_ok()
            };
            kept.extend(
                old.grants
                    .iter()
                    .filter(|it| repeated.clone().any(|asked| answers(asked, it)))
                    .cloned(),
            );
        }
        if let Some(before) = before.filter(|_| !is_same_file) {
            let (was, is) = (&before.version, &now.version);
            match before
                .semantic_version()
                .zip(now.semantic_version())
                .map(|it| it.1.cmp_precedence(&it.0))
            {
                Some(order) if order.is_gt() => {}
                Some(order) if order.is_lt() => {
                    doubts.push(format!("It is a downgrade, from {was} to {is}."))
                }
                Some(_) => {
                    doubts.push(format!("It differs from the added one, which is also {is}."))
                }
                None => doubts
                    .push(format!("Its version {is} cannot be compared with the added {was}.")),
            }
        }
        Self { doubts, kept }
    }
}
