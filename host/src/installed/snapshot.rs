//! How an entry starts its server, as an approval records it.

use mcp_assay_types::Report;

use super::entry::{Entry, Launch};
use crate::prepare::snapshot::{abbreviations, origin, shown};

/// The clients' names for folders, and what an approval calls them.
const FOLDERS: [(&str, &str); 4] = [
    ("${workspaceFolder}", "."),
    ("${CLAUDE_PROJECT_DIR}", "."),
    ("${userHome}", "~"),
    ("${HOME}", "~"),
];

impl Entry {
    /// Puts the entry as it is written in place of what the audit got, whose decoys differ each time.
    pub fn restate(&self, report: &mut Report) {
        let snapshot = report.snapshot.get_or_insert_default();
        if snapshot.abbreviations.is_empty() {
            let cwd = if let Launch::Command { cwd, .. } = &self.launch {
                Some(cwd.clone())
            } else {
                None
            };
            snapshot.abbreviations = abbreviations(&cwd.unwrap_or_default());
        }
        snapshot.abbreviations.extend(FOLDERS.map(|(name, short)| (name.into(), short.into())));
        snapshot.command.clone_from(&self.shown);
        if snapshot.command.is_empty() {
            snapshot.command.push("(unknown)".into());
        }
        snapshot.settings.retain(|name, _| !name.starts_with("--mount ") && name != "--image");

        // A reference hides where it leads, so the address that it stands for is added.
        let has_reference = |text: &str| text.contains('$') || text.contains("{env:");
        let mut addresses = Vec::new();
        match &self.launch {
            Launch::Command { words, env, .. } => {
                for variable in env {
                    let name = &variable.name;
                    let written =
                        self.written_env.get(name).cloned().unwrap_or(format!("${{{name}}}"));
                    let address = origin(&variable.value).filter(|_| has_reference(&written));
                    let value = if variable.is_decoy && origin(&written).is_none() {
                        "***".into()
                    } else {
                        shown(name, &written)
                    };
                    snapshot.settings.insert(name.clone(), address.unwrap_or(value));
                }
                addresses.extend(self.shown.iter().rev().zip(words.iter().rev()));
            }
            Launch::Url(url) => addresses.extend(self.shown.iter().map(|written| (written, url))),
            Launch::Unsupported(_) | Launch::Broken(_) => {}
        }
        let addresses = addresses
            .into_iter()
            .filter(|(written, _)| has_reference(written) && !written.contains(' '));
        snapshot.settings.extend(
            addresses.filter_map(|(written, value)| Some((written.clone(), origin(value)?))),
        );
    }
}
