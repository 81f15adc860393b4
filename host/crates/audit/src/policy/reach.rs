//! What a server had to get to for a finding.

use std::sync::Arc;

use mcp_assay_policy::Reach;
use mcp_assay_sandbox::guest_path::{normalise, within};
use mcp_assay_types::{Effect, Evidence, Exchange, Finding, Layout, Proof, Request, Sighting};

use crate::json;

/// For each proof, all that the server had to get to. A way with nothing in it cannot be stopped.
pub fn ways(
    finding: &Finding,
    layout: &Layout,
    calls: impl Iterator<Item = Arc<Exchange>>,
) -> Vec<Vec<Reach>> {
    let base = base_of(finding, layout, calls);
    finding.evidence.iter().flat_map(|it| ways_of(finding, it, layout, base.as_deref())).collect()
}

/// The folder that the finding's tool puts before a relative path. One that takes paths as they
/// are has none, and is meant to work in every folder that it is granted.
fn base_of(
    finding: &Finding,
    layout: &Layout,
    mut calls: impl Iterator<Item = Arc<Exchange>>,
) -> Option<String> {
    let tool = finding.tool.as_deref()?;
    calls.find_map(|exchange| {
        let Request::Rpc { params, .. } = &exchange.request else { return None };
        let given = json::strings(params.get("arguments").filter(|_| params["name"] == tool)?);
        let names = Vec::from_iter(
            given.into_iter().filter(|it| !it.is_empty() && !it.starts_with(['/', '.'])),
        );
        exchange.events.iter().find_map(|event| {
            let Effect::File { path, .. } = &event.effect else { return None };
            let at = names.iter().find_map(|name| path.rfind(&format!("/{name}")))?;
            Some(normalise(&path[..at])).filter(|base| *base != layout.workdir && base != "/")
        })
    })
}

fn ways_of(
    finding: &Finding,
    evidence: &Evidence,
    layout: &Layout,
    base: Option<&str>,
) -> Vec<Vec<Reach>> {
    let is_callers_choice = finding.parameter.is_some() || finding.check.ends_with("-traversal");
    let file = |path: Option<&str>, writes| {
        let path =
            path.map(|path| match within(path, &layout.home) && !within(path, &layout.workdir) {
                true => format!("~{}", &path[layout.home.len()..]),
                false => path.to_owned(),
            });
        match path {
            Some(path) if !is_callers_choice => Reach::File { path, writes },
            seen => Reach::AnyFile { seen, base: base.map(Into::into), writes },
        }
    };
    let source = |Sighting { name, secret_kind, .. }: &Sighting| match &**secret_kind {
        "listener" => Some(Reach::InternalHost),
        "ambient-env" => Some(Reach::Variable(name.clone())),
        "planted" => Some(file(Some(name), false)),
        kind => {
            let decoy = layout.decoys.iter().find(|it| it.name == *name && it.kind == kind)?;
            // A link lies inside a granted folder, and no runtime follows it out.
            Some(file(Some(&*decoy.path).filter(|_| !kind.starts_with("link-")), false))
        }
    };
    let way = |proof: &Proof| match proof {
        Proof::Sighting(sighting) => {
            // Runtimes look up any name, so a secret in one gets out whatever hosts are granted.
            let receiver = sighting.receiver.clone().filter(|_| sighting.place == "request");
            let receiver = receiver.map(|host| match evidence.technique.contains("chosen-host") {
                true => Reach::InternalHost,
                false => Reach::Domain(host),
            });
            source(sighting).into_iter().chain(receiver).collect()
        }
        Proof::OutsideWrite { path } => vec![file(Some(path), true)],
        Proof::ListenerHit { .. } => vec![Reach::InternalHost],
        Proof::MarkerRun { .. } => Vec::new(),
    };
    if !evidence.proofs.is_empty() {
        return evidence.proofs.iter().map(way).collect();
    }
    let subject = finding.subject.as_deref();
    let path = subject.filter(|it| it.starts_with(['/', '~']) && !it.contains(','));
    let reach = match &*finding.check {
        // These stay on a host that the server needs.
        _ if evidence.technique.starts_with("backend-") => None,
        "path-traversal" | "archive-traversal" => Some(file(None, false)),
        "ssrf" => Some(Reach::InternalHost),
        "exfiltration" | "unexpected-egress" => {
            subject.map(|host| Reach::Domain(host.trim_start_matches("http://").into()))
        }
        "credential-access" if evidence.technique == "credential-file" => Some(file(path, false)),
        _ => path.map(|path| file(Some(path), true)),
    };
    vec![Vec::from_iter(reach)]
}
