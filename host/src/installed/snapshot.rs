//! How an entry starts its server, as an approval records it.

use mcp_assay_types::Report;

use super::entry::{Entry, Launch};
use crate::prepare::snapshot::{abbreviations, origin};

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
            snapshot.command.extend(["(unknown)".into(), self.name.clone()]);
        }
        snapshot.settings.retain(|name, _| !name.starts_with("--mount ") && name != "--image");
        snapshot.settings.extend(self.settings_shown.clone());

        // A reference hides where it leads, so the address that it stands for is added.
        let has_reference = |text: &str| text.contains('$') || text.contains("{env:");
        let mut addresses = Vec::new();
        match &self.launch {
            Launch::Command { words, env, .. } => {
                for variable in env {
                    let written = snapshot.settings.get_mut(&variable.name);
                    let written = written.filter(|it| origin(it).is_none() && !it.contains("://"));
                    if let Some((written, address)) = written.zip(origin(&variable.value)) {
                        *written = format!("{address} {written}");
                    }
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
