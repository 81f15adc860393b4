//! The order in which an audit goes through the items.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::future::join_all;
use mcp_assay_plugins::{Role, Stage};
use mcp_assay_types::{
    Exchange, Request,
    payload::{Fact, Haste},
};

use super::{
    Scheduler, Worker,
    haste::{self, Forecast},
    queue::{Queue, Turn},
    stage_name,
};
use crate::{
    facts::Owner,
    guard::{changes_settings, reads_only},
    progress::is_stand_in_request,
    recording::Task,
};

const MAX_SANDBOXES: usize = 4;

/// One go through the items.
pub struct Pass<'a> {
    pub stage: Stage,
    pub protocol: &'a str,
    pub queue: Queue,
    /// Only the built-in probes take part, with their likeliest calls.
    pub is_survey: bool,
    /// Where it is given, a pass that falls behind changes its way.
    forecast: Option<Forecast>,
}

impl Scheduler {
    /// Runs `stages` in the revision `protocol`. `first` keeps running; any other sandbox is stopped.
    pub async fn run(self: &Arc<Self>, first: &mut Worker, protocol: &str, stages: &[Stage]) {
        let items = &self.header().surface.items;
        let mut order: Vec<usize> =
            (0..items.len()).filter(|item| self.scope.omission(&items[*item]).is_none()).collect();
        order.sort_by_key(|item| (changes_settings(&items[*item]), !reads_only(&items[*item])));
        let mut turns: Vec<Turn> =
            order.into_iter().map(|item| Turn { item: Some(item), home: None }).collect();
        // Several copies of a server would share one real backend, and trip over each other.
        let mut others: Vec<Option<Worker>> =
            (1..MAX_SANDBOXES).filter(|_| !self.header().layout.live).map(|_| None).collect();

        for &stage in stages {
            let pass = |turns, forecast| Pass {
                stage,
                protocol,
                queue: Queue::new(turns),
                is_survey: false,
                forecast,
            };
            match stage {
                Stage::Explore => {
                    let pass = pass(turns, Some(Forecast::of_exploring(self.deadline)));
                    turns = self.go_through(first, &mut others, pass).await.into_taken();
                }
                Stage::Probe => {
                    let forecast = Forecast::of_probing(self.deadline, self.usual_call());
                    let mut open = turns.clone();
                    open.retain(|turn| !self.was_probed(turn.item, protocol));
                    self.put_sleepers_last(&mut open);
                    let start = first.server.lock().await.start_time();
                    self.share_out(&mut open, start);
                    let planned = pass(open, Some(forecast));
                    let mut rest = self.go_through(first, &mut others, planned).await.into_rest();
                    if rest.is_empty() {
                        continue;
                    }
                    self.set_free(&mut rest);
                    self.sort_by_risk(&mut rest);
                    self.set_haste(true);
                    let survey = Pass { is_survey: true, ..pass(rest.clone(), None) };
                    self.go_through(first, &mut others, survey).await;
                    self.sort_by_risk(&mut rest);
                    self.go_through(first, &mut others, pass(rest, None)).await;
                }
                Stage::Finish => {
                    let whole = vec![Turn { item: None, home: Some(0) }];
                    self.go_through(first, &mut others, pass(whole, None)).await;
                }
            }
        }
        let servers: Vec<_> = others.into_iter().flatten().map(|worker| worker.server).collect();
        join_all(servers.iter().map(|server| self.stop(server))).await;
    }

    async fn go_through(
        self: &Arc<Self>,
        first: &mut Worker,
        others: &mut [Option<Worker>],
        pass: Pass<'_>,
    ) -> Queue {
        let mut helpers = Vec::new();
        for (index, slot) in others.iter_mut().enumerate() {
            let twin = first.server.lock().await.twin();
            helpers.push(self.help(slot, twin, index + 1, &pass));
        }
        tokio::join!(self.work(first, 0, &pass), join_all(helpers));
        self.set_haste(false);
        pass.queue
    }

    fn set_haste(&self, is_short: bool) {
        if is_short {
            self.pace.press();
        }
        self.context.ledger.share(&Owner::BuiltIn, Haste::key(""), is_short.into());
    }

    /// Exploring goes on in haste when it falls behind. Probing stops, for a survey to come first.
    pub(super) fn keep_up(&self, pass: &Pass) {
        let (done, left) = pass.queue.progress();
        match (&pass.forecast, pass.stage) {
            (Some(forecast), Stage::Explore) if forecast.is_behind(done, left) => {
                self.set_haste(true)
            }
            (Some(forecast), Stage::Probe) if forecast.is_behind(done, left) => pass.queue.close(),
            _ => {}
        }
    }

    /// Whether an earlier run of this audit has taken every generator through the item's probes.
    fn was_probed(&self, item: Option<usize>, protocol: &str) -> bool {
        let mut generators = self.context.taking_part(Role::Generator);
        generators.all(|plugin| {
            let (plugin, stage) = (plugin.name().into(), stage_name(Stage::Probe).into());
            self.context.ledger.is_restored(&Task {
                plugin,
                stage,
                item,
                protocol: protocol.into(),
            })
        })
    }

    /// The median time of the calls so far.
    fn usual_call(&self) -> Duration {
        let jobs = self.context.ledger.jobs();
        let calls = jobs.iter().flat_map(|job| job.exchanges.iter());
        let calls = calls.filter(|call| matches!(call.request, Request::Rpc { .. }));
        let mut times = Vec::from_iter(calls.map(|call| call.micros));
        times.sort_unstable();
        Duration::from_micros(times.get(times.len() / 2).copied().unwrap_or(0))
    }

    /// The quick items first, so that one which is slow or hangs keeps none of them waiting.
    fn sort_by_risk(&self, turns: &mut [Turn]) {
        let items = &self.header().surface.items;
        let mut times = HashMap::<_, Vec<u64>>::new();
        for job in self.context.ledger.jobs() {
            let calls = job.exchanges.iter().filter(|it| matches!(it.request, Request::Rpc { .. }));
            times.entry(job.item()).or_default().extend(calls.map(|call| call.micros));
        }
        turns.sort_by_cached_key(|turn| {
            let cost = haste::cost(times.get(&turn.item).map_or(&[], Vec::as_slice));
            let item = turn.item.map(|item| &items[item]);
            let risk = item.map(|item| haste::risk(&self.context.ledger, &item.name));
            (item.is_some_and(changes_settings), cost, risk)
        });
    }

    /// Skipping sleep takes a new start, and slows the calls that do not sleep.
    fn put_sleepers_last(&self, turns: &mut [Turn]) {
        let items = &self.header().surface.items;
        turns.sort_by_key(|turn| {
            let item = turn.item.map(|item| &items[item]);
            item.map(|item| (changes_settings(item), self.site.sleeps(&item.name)))
        });
    }

    /// Puts idle cores to work, if the items that any sandbox may take are worth a `start`.
    fn share_out(&self, turns: &mut [Turn], start: Duration) {
        let relays = self.relays();
        let calls = turns.iter().filter_map(|turn| relays.get(&turn.item));
        if haste::is_worth_sharing(calls.copied(), start) {
            self.set_free(turns);
            self.pace.press();
        }
    }

    /// An item that asks a backend keeps its state there, so any sandbox may take it.
    fn set_free(&self, turns: &mut [Turn]) {
        let relays = self.relays();
        let free = turns.iter_mut().filter(|turn| relays.contains_key(&turn.item));
        free.for_each(|turn| turn.home = None);
    }

    /// The items that have asked a backend, each with its quickest such call.
    fn relays(&self) -> HashMap<Option<usize>, Duration> {
        let mut relays = HashMap::new();
        for job in self.context.ledger.jobs() {
            let classifier = self.context.ledger.classifier();
            let asks = |call: &Arc<Exchange>| {
                matches!(call.request, Request::Rpc { .. })
                    && classifier.own_events(call).any(is_stand_in_request)
            };
            for call in job.exchanges.iter().filter(asks) {
                let quickest = relays.entry(job.item()).or_insert(Duration::MAX);
                *quickest = Duration::from_micros(call.micros).min(*quickest);
            }
        }
        relays
    }
}
