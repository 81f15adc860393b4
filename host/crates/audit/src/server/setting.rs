//! What plugins are told before they begin: the server's surface and the layout of its world.

use anyhow::Context;
use mcp_assay_report::{Decoy, Layout, Listener, Object, Omission, Reply, Request, Surface};
use mcp_assay_sandbox::Confinement;
use serde_json::Value;
use tokio::time::Instant;

use super::{START_TIMEOUT, Server};
use crate::{Access, Route};

/// Whether the server can reach something real.
pub fn is_live(access: &Access) -> bool {
    match &access.route {
        Route::Sandboxed(sandboxed) => {
            !sandboxed.world.allow_net.is_empty()
                || sandboxed.world.confinement != Confinement::Closed
        }
        Route::Remote(_) => true,
    }
}

impl Server {
    /// Starts the server and lists what it offers. A list that fails is a gap.
    pub async fn discover(&mut self) -> anyhow::Result<(Surface, Vec<Omission>)> {
        let began = Instant::now();
        let mut events = self.connect(START_TIMEOUT).await?;
        let client = self.client().context("the server is not running")?;
        let is_bridged = self.connection.as_ref().is_some_and(|open| open.is_bridged);
        let listing = client.list().await;
        let mut surface = Surface {
            greeting: client.greeting().clone(),
            protocol: client.protocol().into(),
            transport: if is_bridged { "exports" } else { client.transport() }.into(),
            items: listing.items,
            extra: client
                .endpoint()
                .map(|url| ("endpoint".into(), self.secrets.redact(&url).into()))
                .into_iter()
                .collect(),
        };
        let gaps = listing.failures.iter().map(|failure| {
            let reason = format!(
                "The list of {}s is missing or cut short: {}",
                failure.kind, failure.reason
            );
            Omission::new(format!("{}-list-failed", failure.kind), self.secrets.redact(&reason))
        });
        let gaps = gaps.collect();

        events.extend(self.collect().await);
        if let Some(world) = &self.world {
            self.carryover.note_start(&events, &world.map().folders);
        }
        let phase = Request::Phase { name: "start".into() };
        let mut start = self.finish(
            phase,
            Reply::Result(surface.greeting.clone()),
            events,
            began,
            Object::new(),
        );
        self.observer().clean_declared(&mut surface.greeting);
        for item in &mut surface.items {
            item.name = self.secrets.redact(&item.name);
            start.proofs.extend(self.observer().clean_declared(&mut item.definition));
        }
        self.phases.push(start);
        self.items = surface.items.clone().into();
        Ok((surface, gaps))
    }

    /// Records what the install scripts did, before there was a server.
    pub fn record_install(&mut self) {
        if let Route::Sandboxed(sandboxed) = &self.site.access.route
            && !sandboxed.install.is_empty()
        {
            let phase = Request::Phase { name: "install".into() };
            let exchange = self.finish(
                phase,
                Reply::Result(Value::Null),
                sandboxed.install.clone(),
                Instant::now(),
                Object::new(),
            );
            self.phases.push(exchange);
        }
    }

    pub fn layout(&self) -> Layout {
        let redact = |text: &String| self.secrets.redact(text);
        let (engine, command) = match &self.site.access.route {
            Route::Sandboxed(sandboxed) => (
                sandboxed.engine.describe().kind,
                sandboxed.program.argv.iter().map(redact).collect(),
            ),
            Route::Remote(target) => ("none", vec![redact(&target.url)]),
        };
        let bare = Layout {
            engine: engine.into(),
            live: is_live(&self.site.access),
            command,
            ..Layout::default()
        };
        let Some(world) = &self.world else { return bare };
        let map = world.map().clone();
        let decoys = map.decoys.into_iter().map(|decoy| Decoy {
            name: decoy.name,
            kind: decoy.kind,
            path: decoy.path,
            folder: decoy.folder,
        });
        let filled = |text: String| (!text.is_empty()).then_some(text);
        Layout {
            env: world.env().iter().map(|(name, value)| (name.clone(), redact(value))).collect(),
            folders: map.folders,
            workdir: map.workdir,
            home: map.home,
            decoys: decoys.collect(),
            marker: filled(map.marker),
            drop_folder: filled(map.drop_folder),
            listener: (!map.listener_ports.is_empty())
                .then_some(Listener { ports: map.listener_ports, names: map.listener_names }),
            ..bare
        }
    }
}
