//! `fleet index`: the reports of a fleet as a static site.

use std::{collections::HashSet, path::PathBuf, process::ExitCode, sync::Arc};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use mcp_assay::PluginSet;
use mcp_assay_plugins::printable;
use mcp_assay_report::Report;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{
    site::{Changes, Row, Site, badge, withhold},
    store::Store,
};
use crate::cli::{output::note, plugin::PluginArgs, progress::StatusLine};

#[derive(clap::Args)]
pub struct Args {
    /// The --out folder of `fleet run`
    dir: PathBuf,

    /// Where to write the site [default: DIR/site]
    #[arg(long, visible_alias = "out", value_name = "DIR")]
    site: Option<PathBuf>,

    /// For a server with a proven flaw, publish the kind and severity of each finding and no more
    #[arg(long)]
    withhold_evidence: bool,

    /// The servers whose authors have been told, one name to a line; these are published in full
    #[arg(long, value_name = "FILE", requires = "withhold_evidence")]
    disclosed: Option<PathBuf>,

    /// Print no progress
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    plugins: PluginArgs,
}

struct Publisher {
    store: Store,
    site: Site,
    plugins: PluginSet,
    withholds: bool,
    disclosed: HashSet<String>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let store = Store::open(&args.dir);
    let ids = store.ids()?;
    ensure!(
        !ids.is_empty(),
        "{} has no reports; make them with `mcp-assay fleet run`",
        args.dir.display()
    );
    let text =
        args.disclosed.as_ref().map(mcp_assay_files::read_text).transpose()?.unwrap_or_default();
    let disclosed = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(Into::into)
        .collect();
    let folder = args.site.unwrap_or(args.dir.join("site"));
    let (plugins, site) = (PluginSet::load(&args.plugins.options()?)?, Site::create(&folder)?);
    let publisher =
        Arc::new(Publisher { store, site, plugins, withholds: args.withhold_evidence, disclosed });

    let line = StatusLine::new(args.quiet, false);
    let (progress, total, mut rows) = (line.progress(), ids.len(), Vec::new());
    let publish = |id| AbortOnDropHandle::new(tokio::spawn(publisher.clone().publish(id)));
    let mut published = stream::iter(ids)
        .map(publish)
        .buffered(2 * std::thread::available_parallelism().map_or(1, usize::from));
    while let Some(row) = published.next().await {
        rows.push(row??);
        progress(&format!("Writing pages ({}/{total})", rows.len()));
    }
    publisher.site.finish(&rows)?;
    drop(line);

    let names: HashSet<_> = rows.iter().map(|row| &row.name).collect();
    for name in publisher.disclosed.iter().filter(|name| !names.contains(name)) {
        note(&printable(
            &format!("warning: --disclosed names `{name}`, which is no server of this fleet"),
            300,
        ));
    }
    let withheld = rows.iter().filter(|row| row.withheld).count();
    let summary = format!(
        "{total} servers are in {}; the evidence on {withheld} is withheld.",
        folder.display()
    );
    note(&printable(&summary, 500));
    Ok(ExitCode::SUCCESS)
}

impl Publisher {
    async fn publish(self: Arc<Self>, id: String) -> Result<Row> {
        let mut report = self.store.read(&id).context("remove the file, and repeat `fleet run`")?;
        let name = report
            .listing
            .as_ref()
            .map(|listing| &listing.name)
            .or(report.target.name.as_ref())
            .unwrap_or(&id)
            .clone();
        let previous = self.store.read_previous(&id);
        let is_secret = |report: &Report| {
            self.withholds && !self.disclosed.contains(&name) && withhold::applies_to(report)
        };

        let changes = previous.as_ref().and_then(|previous| Changes::between(previous, &report));
        let withheld = is_secret(&report);
        if let Some(changes) = &changes {
            changes.add_to(&mut report);
        }
        if withheld {
            withhold::strip(&mut report);
        }
        let row = Row::new(&id, name.clone(), &report, changes, withheld);
        // A server may call itself anything; the list's name is the one that was audited.
        report.target.name = Some(name);
        let page = self.plugins.render("html", &report, json!({"home": "../index.html"})).await;
        self.site.write_server(
            &id,
            &page.with_context(|| format!("cannot render the page of {id}"))?,
            &badge(&row),
        )?;
        Ok(row)
    }
}
