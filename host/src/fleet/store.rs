//! A fleet's folder. Each server has one report, and at most two earlier ones.
//!
//! There is no other state, so the folders of several shards merge by copying.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use mcp_assay_files::{NewerReport, read_report, write_private};
use mcp_assay_types::{Report, fingerprint};

/// The kind of the one gap in the report of a server that never ran.
pub const NOT_AUDITED: &str = "not-audited";
const MAX_SLUG: usize = 80;
/// No write takes this long, so an older temporary file was left by a killed run.
const STALE_AFTER: Duration = Duration::from_secs(60);

pub struct Store {
    reports: PathBuf,
    previous: PathBuf,
}

impl Store {
    pub fn open(folder: &Path) -> Self {
        Self { reports: folder.join("reports"), previous: folder.join("previous") }
    }

    pub fn create(folder: &Path) -> Result<Self> {
        let store = Self::open(folder);
        fs::create_dir_all(&store.reports).with_context(|| {
            format!("cannot make {}; choose another --out", store.reports.display())
        })?;
        mcp_assay_files::check_writable(store.path("trial"))?;
        let files = [&store.reports, &store.previous]
            .into_iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten();
        for temporary in
            files.filter(|file| file.file_name().as_encoded_bytes().starts_with(b".mcp-assay-"))
        {
            let age = temporary
                .metadata()
                .and_then(|found| found.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > STALE_AFTER) {
                let _ = fs::remove_file(temporary.path());
            }
        }
        Ok(store)
    }

    /// The ids of the reports, sorted.
    pub fn ids(&self) -> Result<Vec<String>> {
        let files = fs::read_dir(&self.reports).with_context(|| {
            format!(
                "cannot read {}; give the --out folder of `mcp-assay fleet run`",
                self.reports.display()
            )
        })?;
        let mut ids = Vec::new();
        for file in files {
            ids.extend(
                file?
                    .file_name()
                    .to_str()
                    .and_then(|name| name.strip_suffix(".json"))
                    .map(String::from),
            );
        }
        ids.retain(|id| !id.starts_with('.'));
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn read(&self, id: &str) -> Result<Report> {
        read_report(self.path(id)).map_err(|error| match error.is::<NewerReport>() {
            true => error,
            false => error.context("a report is unreadable; `fleet run` replaces it"),
        })
    }

    /// A missing or corrupt report may be replaced, but not one that a later mcp-assay wrote.
    pub fn read_to_replace(&self, id: &str) -> Result<Option<Report>> {
        match read_report(self.path(id)) {
            Err(error) if error.is::<NewerReport>() => Err(error),
            read => Ok(read.ok()),
        }
    }

    pub fn read_previous(&self, id: &str) -> Option<Report> {
        read_report(self.previous.join(format!("{id}.json"))).ok()
    }

    /// A report on another version is kept. While a server fails, its last good report is set
    /// aside, so that a passing failure loses nothing.
    pub fn write(&self, id: &str, report: &Report, old: Option<&Report>) -> Result<()> {
        let [previous, aside] = self.earlier_paths(id);
        let set_aside = read_report(&aside).ok();
        let last_good = old.filter(|old| failure(old).is_none()).or(set_aside.as_ref());
        if let Some(last) = last_good.filter(|last| !is_same_version(last, report)) {
            let path = if failure(report).is_some() { &aside } else { &previous };
            write_private(path, serde_json::to_vec(last)?)?;
        }
        write_private(self.path(id), serde_json::to_vec(report)?)?;
        if failure(report).is_none() && set_aside.is_some() {
            fs::remove_file(&aside)
                .with_context(|| format!("cannot remove {}", aside.display()))?;
        }
        Ok(())
    }

    /// Removes all the reports on a server. Another shard may be doing the same.
    pub fn remove(&self, id: &str) -> Result<()> {
        for path in self.earlier_paths(id).into_iter().chain([self.path(id)]) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                done => done.with_context(|| format!("cannot remove {}", path.display()))?,
            }
        }
        Ok(())
    }

    /// Whether a web server that hosts `folder` would hand out the reports.
    pub fn is_inside(&self, folder: &Path) -> bool {
        let Ok(folder) = folder.canonicalize() else { return false };
        let mut own = [&self.reports, &self.previous].into_iter().flat_map(fs::canonicalize);
        own.any(|path| path.starts_with(&folder))
    }

    fn earlier_paths(&self, id: &str) -> [PathBuf; 2] {
        ["json", "last.json"].map(|end| self.previous.join(format!("{id}.{end}")))
    }

    fn path(&self, id: &str) -> PathBuf {
        self.reports.join(format!("{id}.json"))
    }
}

/// A name that is safe in a path and an address, and that no other server can take.
pub fn id_of(name: &str) -> String {
    let words =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.map(|word| word.to_ascii_lowercase() + "-").collect::<String>();
    slug.truncate(MAX_SLUG);
    slug + &fingerprint(&[Some(name)])
}

/// Why the server never ran, if it did not.
pub fn failure(report: &Report) -> Option<&str> {
    report
        .gaps
        .iter()
        .find(|gap| gap.omission.kind == NOT_AUDITED)
        .map(|gap| gap.omission.reason.as_str())
}

pub fn digest_of(report: &Report) -> Option<&str> {
    report.target.digest.as_deref().or(report.sandbox.image_digest.as_deref())
}

pub fn is_same_version(one: &Report, other: &Report) -> bool {
    let (is_known, version) =
        (failure(one).is_none() && failure(other).is_none(), &one.target.version);
    is_known && digest_of(one) == digest_of(other) && *version == other.target.version
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_plain_and_tells_look_alikes_apart() {
        assert!(id_of("org.example/Notes").starts_with("org-example-notes-"));
        assert_ne!(id_of("a/b"), id_of("a-b"));
        for name in ["../../etc/passwd", "<b>", "名前", "", &"x".repeat(999)] {
            let id = id_of(name);
            assert!(
                id.len() < 100
                    && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'),
                "{id}"
            );
        }
    }
}
