//! One server may speak both eras of the protocol, with other code behind each.

use std::{collections::HashSet, sync::Arc};

use anyhow::Context;
use mcp_assay_client::Era;
use mcp_assay_plugins::Stage;
use mcp_assay_types::{Item, Omission, Surface};
use tokio::{task::spawn_blocking, time::timeout_at};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Plan, Subject,
    probing::{Scheduler, Worker},
    recording::Header,
    server::{Server, Site, is_live},
};

type Discovery = (Surface, Vec<Omission>);

/// A second copy of the server that starts beside the first, in the modern era.
pub struct Standby(AbortOnDropHandle<anyhow::Result<(Server, Discovery)>>);

impl Standby {
    /// There is one only if the server is expected to need a process for each era.
    pub fn start(plan: &Plan) -> Option<Self> {
        let Subject::Server(access) = &plan.subject else { return None };
        if !access.binds_to_one_era
            || access.era.is_some()
            || plan.settings.dry_run
            || is_live(access)
        {
            return None;
        }
        // A site of its own, so that the numbers of the exchanges do not depend on who is quicker.
        let site = Site::new(access.clone(), plan.secrets.clone());
        Some(Self(AbortOnDropHandle::new(tokio::spawn(async move {
            let mut server = spawn_blocking(move || Server::new(site)).await??;
            server.era = Some(Era::Modern);
            let discovery = server.discover().await?;
            Ok((server, discovery))
        }))))
    }
}

/// Probes in the era that `workers[0]` has not used, if there is one, and returns its revision.
/// A standby that was put to work is added to `workers`, still running.
pub async fn probe_other(
    scheduler: &Arc<Scheduler>,
    workers: &mut Vec<Worker>,
    standby: Option<Standby>,
    gaps: &mut Vec<Omission>,
) -> Option<String> {
    let Header { surface, settings, .. } = &scheduler.context.ledger.header;
    if settings.dry_run || scheduler.site.access.era.is_some() {
        return None;
    }
    let outcome = match timeout_at(scheduler.deadline, discover(scheduler, workers, standby)).await
    {
        Ok(outcome) => outcome,
        Err(_) if scheduler.out_of_time().is_some() => Ok(None),
        Err(_) => Err(anyhow::anyhow!("time ran out")),
    };
    let failed = |error: &anyhow::Error| {
        let reason = format!("The other era of the protocol was not audited: {error:#}");
        gaps.push(Omission::new("other-era-failed", reason));
    };
    let (other, failures) = outcome.inspect_err(failed).ok()??;
    gaps.extend(failures);
    gaps.extend(differences(surface, &other));
    (scheduler.context.progress)(&format!("Probing again under revision {}", other.protocol));
    scheduler.run(workers.last_mut()?, &other.protocol, &[Stage::Explore, Stage::Probe]).await;
    Some(other.protocol)
}

async fn discover(
    scheduler: &Scheduler,
    workers: &mut Vec<Worker>,
    standby: Option<Standby>,
) -> anyhow::Result<Option<Discovery>> {
    let first = workers[0].server.clone();
    let era = {
        let mut server = first.lock().await;
        server.start().await?;
        server.client().context("the server is not running")?.other_era().await
    };
    let Some(era) = era else { return Ok(None) };
    // A standby may have failed only because the first copy was running too.
    if let Some(Standby(starting)) = standby.filter(|_| era == Era::Modern)
        && let Ok((mut server, discovery)) = starting.await?
    {
        server.move_to(&scheduler.site).await;
        workers.push(scheduler.worker(server));
        return Ok(Some(discovery));
    }
    scheduler.stop(&first).await;
    let mut server = first.lock().await;
    server.era = Some(era);
    server.discover().await.map(Some)
}

fn differences(first: &Surface, other: &Surface) -> Vec<Omission> {
    let essence = |item: &Item| {
        // SDKs order a schema's keys differently in each era.
        let mut definition = item.definition.clone();
        definition.sort_all_objects();
        (item.name.clone(), ["description", "inputSchema"].map(|key| definition[key].to_string()))
    };
    let known: HashSet<_> = first.items.iter().map(essence).collect();
    let reason = format!(
        "Under revision {} the server declares it differently. Audit that with --protocol.",
        other.protocol
    );
    let differing = other.items.iter().filter(|item| !known.contains(&essence(item)));
    differing
        .map(|item| Omission::new("differs-by-era", &reason).of_tool(item.name.clone()))
        .collect()
}
