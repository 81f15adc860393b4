//! The recording of an audit under way, from which `--resume` goes on.

use std::{
    fs::{self, File},
    io::{BufReader, Seek, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, bail};

use crate::{
    Recording, lock,
    recording::{self, Entry, Header},
    secrets::Passwords,
};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const REMEDY: &str = "run without --resume to start again";

/// A locked checkpoint file.
pub struct Checkpoint {
    path: PathBuf,
    /// Absent once a write has failed: a checkpoint is a convenience, and never ends an audit.
    file: Mutex<Option<File>>,
    options: String,
    earlier: Option<Recording>,
    /// It ends where one of these turns up. With a mark in its place, a resumed audit would judge
    /// other text than the server's.
    passwords: Option<Arc<Passwords>>,
}

impl Checkpoint {
    /// `folder` holds the checkpoints of one working folder; `target` and `options` are digests.
    /// There is none if it cannot be written, or if another audit of the target holds it.
    pub fn open(
        folder: &Path,
        target: &str,
        options: String,
        resume: bool,
    ) -> anyhow::Result<Option<Self>> {
        let path = folder.join(format!("{target}.jsonl"));
        let others = sweep(folder);
        if resume
            && !others.contains(&path)
            && let Some(other) = others.first()
        {
            bail!(
                "the checkpoint of this folder ({}) is of another target; name that target, or {REMEDY}",
                other.display()
            );
        }
        let file = match open_locked(&path) {
            Ok(file) => file,
            Err(error) if resume => {
                bail!("cannot use the checkpoint {}: {error}; {REMEDY}", path.display())
            }
            Err(_) => return Ok(None),
        };
        let earlier = (resume && others.contains(&path))
            .then(|| Recording::read(BufReader::new(&file)))
            .transpose()
            .with_context(|| format!("cannot resume from {} ({REMEDY})", path.display()))?;
        // Without a digest, nothing shows that the work was done on this code. It is done again.
        let earlier = earlier.filter(|earlier| {
            let Header { target, sandbox, .. } = &earlier.header;
            target.kind != "command" || target.digest.is_some() || sandbox.image.is_some()
        });
        if earlier.as_ref().is_some_and(|earlier| earlier.header.options != options) {
            bail!(
                "the checkpoint {} was made with other options, or by another version; use the same, or {REMEDY}",
                path.display()
            );
        }
        Ok(Some(Self { path, file: Mutex::new(Some(file)), options, earlier, passwords: None }))
    }

    /// The seed that the checkpoint of `target` in `folder` was made with, if there is one.
    pub fn seed(folder: &Path, target: &str) -> Option<u64> {
        let file = File::open(folder.join(format!("{target}.jsonl"))).ok()?;
        Some(Recording::read(BufReader::new(file)).ok()?.header.settings.seed)
    }

    pub fn resumes(&self) -> bool {
        self.earlier.is_some()
    }

    /// The variables that the earlier work was done with.
    pub(crate) fn supplied_variables(&self) -> Vec<String> {
        self.earlier.iter().flat_map(|it| recording::supplied_variables(&it.jobs)).collect()
    }

    /// Starts the file, and returns the earlier work that it goes on from.
    pub(crate) fn begin(
        &mut self,
        mut header: Header,
        passwords: Arc<Passwords>,
    ) -> anyhow::Result<Recording> {
        self.passwords = Some(passwords);
        header.options.clone_from(&self.options);
        let mut recording = self
            .earlier
            .take()
            .unwrap_or_else(|| Recording { header: header.clone(), ..Recording::default() });
        let before = &recording.header;
        if before.surface.items != header.surface.items
            || before.target.digest != header.target.digest
            || before.sandbox.image_digest != header.sandbox.image_digest
        {
            bail!(
                "the server has changed since the checkpoint {} was made; {REMEDY}",
                self.path.display()
            );
        }
        // The fresh world may lie elsewhere, as a scratch folder does.
        recording.header = header;
        recording.jobs.retain(|job| job.task.is_some());
        // Written over the old bytes, so that a second crash here loses nothing.
        self.end_at_password(&recording.header);
        self.write(|file| {
            file.rewind()?;
            recording.write(file)?;
            let end = file.stream_position()?;
            file.set_len(end)
        });
        Ok(recording)
    }

    pub(crate) fn append(&self, entry: &Entry) {
        self.end_at_password(entry);
        self.write(|file| file.write_all(&recording::line(entry)));
    }

    fn end_at_password(&self, part: &impl serde::Serialize) {
        if self.passwords.as_ref().is_some_and(|passwords| passwords.are_in(part)) {
            lock(&self.file).take();
        }
    }

    /// The audit is over.
    pub(crate) fn remove(&self) {
        lock(&self.file).take();
        let _ = fs::remove_file(&self.path);
    }

    fn write(&self, change: impl FnOnce(&mut File) -> std::io::Result<()>) {
        let mut file = lock(&self.file);
        if file.as_mut().is_some_and(|file| change(file).is_err()) {
            *file = None;
        }
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        if fs::metadata(&self.path).is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn open_locked(path: &Path) -> anyhow::Result<File> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    // Replies may quote the user's files.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path)?;
    file.try_lock().ok().context("another audit of this target is running")?;
    Ok(file)
}

/// Removes old checkpoints, and lists those with any content.
fn sweep(folder: &Path) -> Vec<PathBuf> {
    let mut kept = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(file) = entry.metadata() else { continue };
        if file
            .modified()
            .ok()
            .and_then(|time| time.elapsed().ok())
            .is_some_and(|age| age > KEPT_FOR)
        {
            let _ = fs::remove_file(entry.path());
        } else if file.len() > 0 {
            kept.push(entry.path());
        }
    }
    kept
}
