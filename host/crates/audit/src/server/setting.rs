//! What plugins are told before they begin: the server's surface and the layout of its world.

use anyhow::Context;
use mcp_assay_client::Client;
use mcp_assay_types::{
    Decoy, Effect, Event, Layout, Listener, Object, Omission, Proof, Receiver, Reply, Request,
    Surface,
    payload::{Fields, LayoutExtra, SurfaceExtra},
};
use serde_json::Value;
use tokio::time::Instant;

use super::{Server, lifecycle::START_TIMEOUT};
use crate::{
    Access, Route,
    secrets::{redact_variable, redact_words},
};

/// The kinds of secret that a server is meant to keep to itself.
const OWN_KINDS: [&str; 3] = ["env", "ambient-env", "header"];

/// The gap for a server that has asked the stand-in for a list of tools.
fn relayed(event: &Event) -> Option<Omission> {
    let Effect::Request { receiver: Receiver::StandIn, url, body, .. } = &event.effect else {
        return None;
    };
    let request: Value = serde_json::from_str(body).ok()?;
    let url = url::Url::parse(url).ok().filter(|_| request["method"] == "tools/list")?;
    let reason = format!(
        "It gets tools from the MCP server at {}, and those were not seen. Audit that one with \
         --url, or let this one reach it with --allow-net.",
        url.host_str()?
    );
    Some(Omission::new("relayed", reason))
}

/// Whether the server can reach something real.
pub fn is_live(access: &Access) -> bool {
    match &access.route {
        Route::Sandboxed(sandboxed) => sandboxed.world.is_live(),
        Route::Remote(_) => true,
    }
}

impl Server {
    /// Starts the server and lists what it offers. A list that fails is a gap.
    pub async fn discover(&mut self) -> anyhow::Result<(Surface, Vec<Omission>)> {
        loop {
            let (surface, gaps) = self.start_and_list().await?;
            let has_tools = surface.items.iter().any(|item| item.kind == "tool");
            let start = self.phases.last().filter(|_| !has_tools);
            let events = start.map(|start| start.events.clone()).unwrap_or_default();
            if !self.supply_logged(&events) {
                return Ok((surface, gaps));
            }
            self.kill().await;
        }
    }

    async fn start_and_list(&mut self) -> anyhow::Result<(Surface, Vec<Omission>)> {
        let began = Instant::now();
        let mut events = loop {
            match self.connect(START_TIMEOUT).await {
                Err(error) if self.heed(&error) || self.supply_named_in(&error.to_string()) => {}
                connected => break connected.map_err(|error| self.with_advice(error))?,
            }
        };
        let client = self.client().context("the server is not running")?;
        let is_bridged = self.connection.as_ref().is_some_and(|open| open.is_bridged);
        let listing = client.list().await;
        let mut surface = Surface {
            greeting: client.greeting().clone(),
            protocol: client.protocol().into(),
            transport: if is_bridged { "exports" } else { client.transport() }.into(),
            items: listing.items,
            extra: SurfaceExtra {
                endpoint: client.endpoint().map(|url| self.secrets.redact(&url)),
                installed: None,
            }
            .to_object(),
        };
        let gaps = listing.failures.iter().map(|failure| {
            let reason = format!(
                "The list of {}s is missing or cut short: {}",
                failure.kind, failure.reason
            );
            Omission::new(format!("{}-list-failed", failure.kind), self.secrets.redact(&reason))
        });
        let mut gaps: Vec<_> = gaps.collect();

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
        gaps.extend(start.events.iter().filter_map(relayed));
        self.clean_declared(&mut surface.greeting, None, &mut gaps);
        for item in &mut surface.items {
            item.name = self.secrets.redact(&item.name);
            start.proofs.extend(self.clean_declared(
                &mut item.definition,
                Some(&item.name),
                &mut gaps,
            ));
        }
        self.phases.push(start);
        self.items =
            surface.items.iter().filter(|it| Client::is_worth_remembering(it)).cloned().collect();
        Ok((surface, gaps))
    }

    /// A project can have text taken out of a description by calling it a secret. Unless that text
    /// is the server's own secret, and so a finding, the checks have missed it.
    fn clean_declared(
        &self,
        value: &mut Value,
        item: Option<&str>,
        gaps: &mut Vec<Omission>,
    ) -> Vec<Proof> {
        let marks = |value: &Value| value.to_string().matches("[secret:").count();
        let (before, proofs) = (marks(value), self.observer().clean_declared(value));
        let is_own = |proof: &Proof| matches!(proof, Proof::Sighting(seen) if OWN_KINDS.contains(&&*seen.secret_kind));
        if marks(value) > before && !proofs.iter().any(is_own) {
            let gap = Omission::new(
                "declaration-redacted",
                "A part of what the server declares is a secret from your files or settings, so it \
                 was hidden from the checks. Take it out of the description, or out of those files.",
            );
            gaps.push(item.into_iter().fold(gap, |gap, name| gap.of_tool(name.to_owned())));
        }
        proofs
    }

    /// Reshapes the made-up secrets if a failed start asks for that, and returns whether it did.
    fn heed(&mut self, error: &anyhow::Error) -> bool {
        let has_changed = self.world.as_ref().is_some_and(|world| world.heed(&error.to_string()));
        if has_changed {
            self.watch_secrets();
        }
        has_changed
    }

    /// A decoy may be why the server did not start.
    fn with_advice(&self, error: anyhow::Error) -> anyhow::Error {
        let substitutes = self.world.as_ref().and_then(|world| world.spec().substitutes.as_ref());
        match substitutes.and_then(|substitutes| substitutes.advice()) {
            Some(advice) => anyhow::anyhow!("{error:#}\n{}", self.secrets.redact(&advice)),
            None => error,
        }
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
            command: redact_words(command),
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
        let hosts = world.spec().substitutes.iter().flat_map(|it| it.hosts.iter().cloned());
        Layout {
            extra: LayoutExtra {
                settings_hosts: hosts.collect(),
                sample_name: Some(world.persona().sample()),
            }
            .to_object(),
            env: world
                .env()
                .iter()
                .map(|(name, value)| (name.clone(), redact_variable(name, &redact(value))))
                .collect(),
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
