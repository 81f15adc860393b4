//! `fleet index`: the reports of a fleet as a static site.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use mcp_assay::PluginSet;
use mcp_assay_plugins::printable;
use mcp_assay_report::payload::RenderOptions;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{
    disclosure::{self, Disclosed, WITHHELD_FILE},
    site::{Changes, Row, Site, badge, withhold},
    store::Store,
};
use crate::cli::{output::note, plugin::PluginArgs, progress::StatusLine};

#[derive(clap::Args)]
pub struct Args {
    /// The --out folder of `fleet run`
    dir: PathBuf,

    /// Where to write the site [default: DIR/site]
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,

    /// For a server with a proven flaw, publish the kind and severity of each finding and no more
    #[arg(long)]
    withhold_evidence: bool,

    /// The flaws whose authors have been told, as lines copied from DIR/withheld.txt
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
    /// There is none unless evidence is withheld.
    disclosed: Option<Disclosed>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let store = Store::open(&args.dir);
    let ids = store.ids()?;
    ensure!(
        !ids.is_empty(),
        "{} has no reports; make them with `mcp-assay fleet run`",
        args.dir.display()
    );
    let withheld_file = args.dir.join(WITHHELD_FILE);
    let disclosed = match &args.disclosed {
        Some(path) => Some(read_disclosed(path, &withheld_file)?),
        None => args.withhold_evidence.then(Disclosed::default),
    };
    let strangers = disclosed.iter().flat_map(Disclosed::ids);
    for id in strangers.filter(|id| ids.binary_search(id).is_err()) {
        let warning =
            format!("warning: --disclosed names `{id}`, which is no server of this fleet");
        note(&printable(&warning, 300));
    }
    let folder = args.site.unwrap_or(args.dir.join("site"));
    ensure!(
        !store.lies_in(&folder),
        "{} holds the reports, which must not be published; give --site a folder of its own",
        folder.display()
    );
    let (plugins, site) = (PluginSet::load(&args.plugins.options()?)?, Site::create(&folder)?);
    let publisher = Arc::new(Publisher { store, site, plugins, disclosed });

    let line = StatusLine::new(args.quiet, false);
    let (progress, total) = (line.progress(), ids.len());
    let (mut rows, mut untold) = (Vec::new(), Vec::new());
    let publish = |id| AbortOnDropHandle::new(tokio::spawn(publisher.clone().publish(id)));
    let mut published = stream::iter(ids)
        .map(publish)
        .buffered(2 * std::thread::available_parallelism().map_or(1, usize::from));
    while let Some(server) = published.next().await {
        let (row, flaws) = server??;
        rows.push(row);
        untold.extend(flaws);
        progress(&format!("Writing pages ({}/{total})", rows.len()));
    }
    publisher.site.finish(&rows)?;
    drop(line);

    let withheld = rows.iter().filter(|row| row.withheld).count();
    let unscored = rows.iter().filter(|row| row.score.is_none()).count();
    let summary = format!(
        "{total} servers are in {}, {unscored} without a score; the evidence on {withheld} is withheld.",
        folder.display()
    );
    note(&printable(&summary, 500));
    if args.withhold_evidence {
        let outcome = match disclosure::write_withheld(&withheld_file, &untold) {
            Ok(()) => format!("The withheld flaws are listed in {}.", withheld_file.display()),
            Err(error) => format!("warning: the withheld flaws are not listed: {error:#}"),
        };
        note(&printable(&outcome, 500));
    }
    Ok(ExitCode::SUCCESS)
}

fn read_disclosed(path: &Path, withheld_file: &Path) -> Result<Disclosed> {
    let disclosed = Disclosed::read(path)?;
    ensure!(
        !withheld_file
            .canonicalize()
            .is_ok_and(|own| path.canonicalize().is_ok_and(|it| it == own)),
        "{} is written anew each time; copy the disclosed lines to a file of your own",
        path.display()
    );
    Ok(disclosed)
}

impl Publisher {
    /// Returns the server's row, and the lines of its flaws that are not yet disclosed.
    async fn publish(self: Arc<Self>, id: String) -> Result<(Row, Vec<String>)> {
        let mut report = self.store.read(&id)?;
        let name = report
            .listing
            .as_ref()
            .map(|listing| &listing.name)
            .or(report.target.name.as_ref())
            .unwrap_or(&id)
            .clone();
        let previous = self.store.read_previous(&id);
        let changes = previous.as_ref().and_then(|previous| Changes::between(previous, &report));
        let untold = self.disclosed.as_ref().map(|it| it.lacking(&id, &report)).unwrap_or_default();
        let withheld = !untold.is_empty();
        if let Some(changes) = &changes {
            changes.add_to(&mut report);
        }
        if withheld {
            withhold::strip(&mut report);
        }
        let row = Row::new(&id, name.clone(), &report, changes, withheld);
        // A server may call itself anything; the list's name is the one that was audited.
        report.target.name = Some(name);
        // The command may hold what --name was meant to hide.
        (report.target.given, report.target.pinned_command) = (Vec::new(), None);
        let options = RenderOptions { home: Some("../index.html".into()), ..Default::default() };
        let page = self.plugins.render("html", &report, json!(options)).await;
        self.site.write_server(
            &id,
            &page.with_context(|| format!("cannot render the page of {id}"))?,
            &badge(&row),
        )?;
        Ok((row, untold))
    }
}
