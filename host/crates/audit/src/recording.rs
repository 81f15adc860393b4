//! The record of an audit, one JSON object to a line. `--record` files and checkpoints share it.

use std::{
    collections::BTreeSet,
    io::{self, BufRead, Write},
    sync::Arc,
};

use anyhow::{Context, bail};
use mcp_assay_types::payload::{ExchangeExtra, Fields};
use mcp_assay_types::{
    Capability, Case, CaseId, ExchangeId, Layout, ModelUse, Omission, Sandbox, Surface, Target,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Settings, exchanges::Log, findings::Repetition, secrets::Passwords, spool::Stored};

const FORMAT: &str = "mcp-assay-recording";
const VERSION: u32 = 1;

/// All that the judges need, so that they can rule again without the server.
#[derive(Default)]
pub struct Recording {
    pub(crate) header: Header,
    pub(crate) jobs: Vec<Arc<Job>>,
    pub(crate) answers: Vec<Answer>,
}

/// The first line.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Header {
    /// A digest of the options that `settings` does not hold.
    pub options: String,
    pub settings: Settings,
    pub target: Target,
    pub sandbox: Sandbox,
    pub surface: Arc<Surface>,
    pub layout: Arc<Layout>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Entry {
    Job(Arc<Job>),
    Answer(Answer),
}

/// One call of one generator, or what the host recorded by itself.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Job {
    /// Absent for the host's own.
    pub task: Option<Task>,
    pub exchanges: Log,
    pub cases: Stored<Vec<(CaseId, Case)>>,
    pub facts: Stored<Vec<(String, Value)>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Repeat>,
    #[serde(flatten)]
    pub notes: Notes,
}

/// A control and a probe that the host sent again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Repeat {
    pub control: ExchangeId,
    pub probe: ExchangeId,
    pub result: Repetition,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Task {
    pub plugin: String,
    pub stage: String,
    /// An index into the surface's items.
    pub item: Option<usize>,
    /// The protocol revision that was spoken.
    pub protocol: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    pub gaps: Vec<Omission>,
    pub not_checked: Vec<Omission>,
    pub capabilities: Vec<Capability>,
}

/// A model's answer, kept so that it is not paid for twice.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    /// The digest of the prompt.
    pub prompt: String,
    pub value: Value,
    /// The audit's total so far.
    pub usage: ModelUse,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: String,
    version: u32,
    #[serde(flatten)]
    rest: T,
}

impl Job {
    pub fn item(&self) -> Option<usize> {
        self.task.as_ref()?.item
    }

    pub fn plugin(&self) -> &str {
        self.task.as_ref().map_or("", |task| &task.plugin)
    }
}

impl Header {
    pub fn line(&self) -> Vec<u8> {
        line(&Versioned { format: FORMAT.into(), version: VERSION, rest: self })
    }
}

pub(crate) fn line(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(value).expect("every key is a string");
    bytes.push(b'\n');
    bytes
}

/// The variables that the server was given made-up values for during `jobs`.
pub(crate) fn supplied_variables(jobs: &[Arc<Job>]) -> Vec<String> {
    let exchanges = jobs.iter().flat_map(|job| job.exchanges.iter());
    let names = exchanges.flat_map(|exchange| ExchangeExtra::of(&exchange.extra).supplied);
    BTreeSet::from_iter(names).into_iter().collect()
}

impl Recording {
    /// Whoever judges it again is told if that has changed what the server declares.
    pub(crate) fn redact(&mut self, passwords: &Passwords) -> anyhow::Result<()> {
        if passwords.are_in(&self.header.surface) {
            let reason = "A part of what the server declares is a password from your files or \
                          settings, so the recording lacks it. Audit the server itself.";
            let gaps = vec![Omission::new("declaration-redacted", reason)];
            self.jobs
                .push(Job { notes: Notes { gaps, ..Notes::default() }, ..Job::default() }.into());
        }
        passwords.redact_in(&mut self.header)?;
        self.jobs.iter_mut().try_for_each(|job| passwords.redact_in(job))?;
        passwords.redact_in(&mut self.answers)
    }

    pub fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(&self.header.line())?;
        let jobs = self.jobs.iter().cloned().map(Entry::Job);
        let mut entries = jobs.chain(self.answers.iter().cloned().map(Entry::Answer));
        entries.try_for_each(|entry| to.write_all(&line(&entry)))
    }

    /// A last line that was cut off, as by a crash, is left out.
    pub fn read(mut reader: impl BufRead) -> anyhow::Result<Self> {
        let mut first = String::new();
        reader.read_line(&mut first).context("it is not a recording")?;
        match serde_json::from_str::<Versioned<Value>>(&first) {
            Ok(found) if found.format == FORMAT && found.version <= VERSION => {}
            Ok(found) if found.format == FORMAT => {
                bail!("it has format version {}; upgrade mcp-assay to read it", found.version)
            }
            _ => bail!("it is not a recording"),
        }
        let header = serde_json::from_str(&first).context("line 1 is damaged")?;
        let mut recording = Self { header, ..Self::default() };
        for number in 2.. {
            let mut bytes = Vec::new();
            if reader.read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            match serde_json::from_slice(&bytes) {
                Ok(Entry::Job(job)) => recording.jobs.push(job),
                Ok(Entry::Answer(answer)) => recording.answers.push(answer),
                Err(_) if !bytes.ends_with(b"\n") || bytes.trim_ascii().is_empty() => {}
                Err(error) => bail!("line {number} is damaged: {error}"),
            }
        }
        let items = recording.header.surface.items.len();
        if recording.jobs.iter().any(|job| job.item().is_some_and(|item| item >= items)) {
            bail!("it is damaged: a line concerns a tool that line 1 does not list");
        }
        Ok(recording)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_jobs() -> Vec<u8> {
        let (jobs, mut bytes) = (vec![Arc::default(), Arc::default()], Vec::new());
        Recording { jobs, ..Recording::default() }.write(&mut bytes).unwrap();
        bytes
    }

    fn error_of(bytes: &[u8]) -> String {
        format!("{:#}", Recording::read(bytes).err().unwrap())
    }

    #[test]
    fn a_line_cut_off_by_a_crash_is_left_out() {
        let bytes = two_jobs();
        assert_eq!(Recording::read(&bytes[..]).unwrap().jobs.len(), 2);
        assert_eq!(Recording::read(&bytes[..bytes.len() - 9]).unwrap().jobs.len(), 1);
    }

    #[test]
    fn damage_and_later_versions_are_named() {
        let text = String::from_utf8(two_jobs()).unwrap();
        assert!(error_of(text.replacen("{\"job\"", "{job", 1).as_bytes()).contains("line 2"));
        assert!(
            error_of(text.replacen("\"version\":1", "\"version\":9", 1).as_bytes())
                .contains("upgrade")
        );
        assert!(error_of(b"{}").contains("not a recording"));
    }
}
