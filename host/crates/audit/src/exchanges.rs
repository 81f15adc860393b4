//! Stored exchanges: those of one job in their order, and those of an audit by their ids.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, OnceLock},
};

use mcp_assay_types::{Exchange, ExchangeId, Request};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    progress::works,
    recording::Job,
    spool::{Spool, Stored},
};

#[derive(Clone, Default)]
pub struct Log(Vec<(ExchangeId, Stored<Exchange>)>);

impl Log {
    pub fn push(&mut self, spool: &Arc<Spool>, exchange: Arc<Exchange>) {
        self.0.push((exchange.id, spool.store(exchange)));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = &(ExchangeId, Stored<Exchange>)> {
        self.0.iter()
    }

    /// Reads each in turn.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Arc<Exchange>> {
        self.0.iter().map(|(_, stored)| stored.get())
    }
}

impl FromIterator<Arc<Exchange>> for Log {
    fn from_iter<I: IntoIterator<Item = Arc<Exchange>>>(exchanges: I) -> Self {
        Self(exchanges.into_iter().map(|it| (it.id, Stored::Held(it))).collect())
    }
}

impl Serialize for Log {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Log {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}

#[derive(Default)]
pub struct Exchanges {
    by_id: BTreeMap<ExchangeId, Stored<Exchange>>,
    landmarks: OnceLock<Landmarks>,
}

/// What evidence looks up, found in one pass.
#[derive(Default)]
struct Landmarks {
    plantings: Vec<(ExchangeId, String)>,
    first_working: HashMap<String, ExchangeId>,
}

impl Exchanges {
    pub fn of(jobs: &[Arc<Job>]) -> Self {
        Self::of_logs(jobs.iter().map(|job| &job.exchanges))
    }

    pub fn of_logs<'a>(logs: impl IntoIterator<Item = &'a Log>) -> Self {
        let by_id = logs.into_iter().flat_map(Log::entries).cloned().collect();
        Self { by_id, landmarks: OnceLock::new() }
    }

    pub fn get(&self, id: &ExchangeId) -> Option<Arc<Exchange>> {
        self.by_id.get(id).map(Stored::get)
    }

    pub fn ids(&self) -> impl Iterator<Item = ExchangeId> {
        self.by_id.keys().copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = Arc<Exchange>> {
        self.by_id.values().map(Stored::get)
    }

    /// Each exchange that planted a file, with its path, the earliest first.
    pub fn plantings(&self) -> &[(ExchangeId, String)] {
        &self.landmarks().plantings
    }

    /// The first call to `tool` that worked, and proved nothing.
    pub fn first_working(&self, tool: &str) -> Option<ExchangeId> {
        self.landmarks().first_working.get(tool).copied()
    }

    fn landmarks(&self) -> &Landmarks {
        self.landmarks.get_or_init(|| {
            let mut found = Landmarks::default();
            for exchange in self.iter() {
                if let Request::Plant { path, .. } = &exchange.request {
                    found.plantings.push((exchange.id, path.clone()));
                } else if let Some(tool) = tool_of(&exchange)
                    && !found.first_working.contains_key(tool)
                    && exchange.proofs.is_empty()
                    && works(&exchange)
                {
                    found.first_working.insert(tool.into(), exchange.id);
                }
            }
            found
        })
    }
}

pub fn tool_of(exchange: &Exchange) -> Option<&str> {
    match &exchange.request {
        Request::Rpc { method, params } if method == "tools/call" => params["name"].as_str(),
        _ => None,
    }
}
