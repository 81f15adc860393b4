//! Publishes the reports of a fleet as a static site.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use mcp_assay_types::payload::RenderOptions;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::{
    disclosure::{self, Disclosed, WITHHELD_FILE},
    site::{Changes, PAGE_SCRIPT, Row, Site, withhold},
    store::Store,
};
use crate::{PluginSet, Progress};

pub struct IndexOptions {
    /// The fleet's folder.
    pub dir: PathBuf,
    pub site: PathBuf,
    pub withhold_evidence: bool,
    /// The file that lists the flaws whose evidence may be published.
    pub disclosed: Option<PathBuf>,
}

/// How many servers a site has.
pub struct Published {
    pub total: usize,
    pub unscored: usize,
    pub withheld: usize,
    /// The file that lists the withheld flaws, if it was written.
    pub withheld_file: Option<PathBuf>,
}

struct Publisher {
    store: Store,
    site: Site,
    plugins: PluginSet,
    /// There is none unless evidence is withheld.
    disclosed: Option<Disclosed>,
}

pub async fn publish(
    options: &IndexOptions,
    plugins: PluginSet,
    progress: &Progress,
    warn: fn(&str),
) -> Result<Published> {
    let store = Store::open(&options.dir);
    let ids = store.ids()?;
    ensure!(
        !ids.is_empty(),
        "{} has no reports; make them with `mcp-assay fleet run`",
        options.dir.display()
    );
    let withheld_file = options.dir.join(WITHHELD_FILE);
    let disclosed = match &options.disclosed {
        Some(path) => Some(read_disclosed(path, &withheld_file)?),
        None => options.withhold_evidence.then(Disclosed::default),
    };
    let named = disclosed.iter().flat_map(Disclosed::ids);
    for id in named.filter(|id| ids.binary_search(id).is_err()) {
        warn(&format!("--disclosed names `{id}`, which is no server of this fleet"));
    }
    ensure!(
        !store.is_inside(&options.site),
        "{} holds the reports, which must not be published; give --site a folder of its own",
        options.site.display()
    );
    let site = Site::create(&options.site)?;
    let publisher = Arc::new(Publisher { store, site, plugins, disclosed });

    let total = ids.len();
    let (mut rows, mut undisclosed) = (Vec::new(), Vec::new());
    let publish = |id| AbortOnDropHandle::new(tokio::spawn(publisher.clone().publish(id)));
    let mut published = stream::iter(ids)
        .map(publish)
        .buffered(2 * std::thread::available_parallelism().map_or(1, usize::from));
    while let Some(server) = published.next().await {
        let (row, flaws) = server??;
        rows.push(row);
        undisclosed.extend(flaws);
        progress(&format!("Writing pages ({}/{total})", rows.len()));
    }
    publisher.site.finish(&rows)?;

    let is_listed = options.withhold_evidence
        && disclosure::write_withheld(&withheld_file, &undisclosed)
            .inspect_err(|error| warn(&format!("the withheld flaws are not listed: {error:#}")))
            .is_ok();
    Ok(Published {
        total,
        unscored: rows.iter().filter(|row| row.score.is_none()).count(),
        withheld: rows.iter().filter(|row| row.withheld).count(),
        withheld_file: is_listed.then_some(withheld_file),
    })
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
        let undisclosed =
            self.disclosed.as_ref().map(|it| it.missing_lines(&id, &report)).unwrap_or_default();
        let withheld = !undisclosed.is_empty();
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
        report.snapshot = None;
        let options = RenderOptions {
            home: Some("../index.html#back".into()),
            badge: Some(format!("../{}", row.badge.replace(' ', "%20"))),
            script: Some(format!("../{PAGE_SCRIPT}")),
            ..Default::default()
        };
        let page = self.plugins.render("html", &report, json!(options)).await;
        self.site.write_server(
            &row,
            &page.with_context(|| format!("cannot render the page of {id}"))?,
        )?;
        Ok((row, undisclosed))
    }
}
