//! What the judges get: one batch for each item that was probed, then one for the server as a whole.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use mcp_assay_plugins::Batch;
use mcp_assay_types::Request;

use crate::{exchanges::Exchanges, ledger::Ledger, recording::Job};

/// A batch that is read only when a judge is ready for it.
pub type Pending = Arc<dyn Fn() -> Batch + Send + Sync>;

#[derive(Default)]
struct Share {
    exchanges: BTreeSet<u32>,
    jobs: Vec<Arc<Job>>,
}

pub fn of(ledger: &Arc<Ledger>) -> Vec<Pending> {
    let jobs = ledger.jobs();
    let all = Arc::new(Exchanges::of(&jobs));
    let whole = ledger.header.surface.items.len();
    let mut shares = BTreeMap::from([(whole, Share::default())]);
    for job in jobs {
        let own = job.item().unwrap_or(whole);
        for exchange in job.exchanges.iter() {
            let is_phase = matches!(exchange.request, Request::Phase { .. });
            let share = shares.entry(if is_phase { whole } else { own }).or_default();
            share.exchanges.insert(exchange.id);
        }
        shares.entry(own).or_default().jobs.push(job);
    }
    let pending = shares.into_iter().map(|(index, share)| {
        let (ledger, all) = (ledger.clone(), all.clone());
        Arc::new(move || {
            let cases = Vec::from_iter(share.jobs.iter().flat_map(|job| job.cases.get().to_vec()));
            let cited = cases.iter().flat_map(|(_, case)| case.steps.iter().chain(&case.controls));
            let ids = BTreeSet::from_iter(share.exchanges.iter().chain(cited).copied());
            let focus = ledger.header.surface.items.get(index).cloned();
            let (ledger, all) = (ledger.clone(), all.clone());
            // Later calls have shown more of what the server does in the background.
            let read = move |id| all.get(&id).map(|it| ledger.classifier().annotated(it));
            Batch { focus, exchanges: Box::new(ids.into_iter().filter_map(read)), cases }
        }) as Pending
    });
    pending.collect()
}
