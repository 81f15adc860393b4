//! One report from those of the servers and that of the set. Tools become `SERVER/TOOL`.

use std::{cmp::Reverse, collections::HashSet, mem::take, path::Path, time::Duration};

use mcp_assay_types::{
    AS_APPROVED, ChecklistEntry, Coverage, Finding, Omission, Report, ServerSummary, Severity,
    Target, fingerprint,
    payload::{Fields, FindingExtra},
};

use super::{
    audits::was_audited,
    config::{Inventory, short_path},
    entry::Launch,
    grants,
    rating::{Overall, remove_score},
    servers::Server,
};

/// `whole` is the report on the set.
pub fn combine(
    mut whole: Report,
    inventory: &Inventory,
    servers: &[Server],
    reports: Vec<Report>,
    took: Duration,
) -> Report {
    let mut of_set = take(&mut whole.findings);
    // The set has no package and no tools, so its scanners had nothing to say of those.
    whole.not_checked.retain(|omission| omission.kind.starts_with("plugin-off"));
    whole.checklist.clear();
    whole.phases = [("total".into(), took.as_millis() as u64)].into();
    whole.sandbox.kind = "none".into();
    whole.target = Target::default();
    whole.target.kind = "installed".into();
    whole.target.name = Some("Installed MCP servers".into());
    whole.target.given = inventory.files.iter().map(|path| short_path(path)).collect();

    whole.footprint = None;

    let mut overall = Overall::default();
    for (server, mut report) in servers.iter().zip(reports) {
        qualify_findings(server, &mut report);
        report.findings.extend(of_set.extract_if(.., |finding| concerns(finding, &server.name)));
        if report.not_checked.iter().any(|omission| omission.kind == AS_APPROVED) {
            remove_score(&mut report);
        } else if server.is_enabled() {
            let was_contacted = was_audited(&report);
            overall.rate(&mut report, was_contacted);
        } else {
            mcp_assay_audit::score::apply(&mut report);
            remove_score(&mut report);
        }
        report.gaps.retain(|gap| !whole.gaps.contains(gap));
        report.not_checked.retain(|omission| !whole.not_checked.contains(omission));
        report.notices.retain(|notice| !whole.notices.contains(notice));
        report.notices.extend(server.entries.iter().flat_map(|entry| entry.notes.clone()));
        report.notices.dedup();
        qualify_the_rest(&server.name, &mut report);
        whole.servers.push(summary(server, &report));
        append(&mut whole, report);
    }
    whole.findings.extend(of_set);
    whole.findings.sort_by_key(|finding| Reverse((finding.severity, finding.confidence)));
    sort_servers(&mut whole);
    whole.notices.extend(inventory.searched());

    for (path, cause) in &inventory.problems {
        whole.gaps.push(Omission::new("unreadable-config", cause).of_tool(short_path(path)).into());
        overall.note_unknown_servers();
    }
    if whole.gaps.is_empty() && !servers.iter().any(Server::is_enabled) {
        let reason =
            "Every server is switched off. Switch one on, or audit it with `mcp-assay run`.";
        whole.gaps.push(Omission::new("nothing-audited", reason).into());
    }
    overall.apply(&mut whole);
    let is_measured = whole.servers.iter().any(|server| server.coverage.is_some());
    whole.coverage = is_measured.then(|| Coverage::of(&whole.tools));
    whole.complete = whole.gaps.is_empty();
    let mut seen = HashSet::new();
    whole.checks.retain(|check| seen.insert(check.id.clone()));
    let mut seen = HashSet::new();
    whole.plugins.retain(|plugin| seen.insert(plugin.name.clone()));
    whole
}

/// Those with the gravest findings come first, also if they have no score; then the lowest scores.
fn sort_servers(whole: &mut Report) {
    let findings = &whole.findings;
    whole.servers.sort_by_cached_key(|server| {
        let worst = findings.iter().find(|it| server.fingerprints.contains(&it.fingerprint));
        let worst = worst.map(|it| it.severity).filter(|severity| *severity >= Severity::Medium);
        (Reverse(worst), server.score.map_or(u32::MAX, |score| (score * 10.0).round() as u32))
    });
}

fn concerns(finding: &Finding, server: &str) -> bool {
    let named = finding.evidence.first().and_then(|it| FindingExtra::of(&it.extra).server);
    named.is_some_and(|named| named == server)
}

/// Makes fingerprints, tool names and paths distinct from those of the other servers.
fn qualify_findings(server: &Server, report: &mut Report) {
    let target = &report.target;
    let root = match (&server.first().launch, &target.root) {
        (Launch::Command { cwd, .. }, Some(root)) => cwd.join(root).components().collect(),
        _ => Path::new(target.name.as_ref().unwrap_or(&server.name)).to_owned(),
    };
    for finding in &mut report.findings {
        for print in [&mut finding.fingerprint, &mut finding.group] {
            *print = fingerprint(&[Some(&server.name), Some(print)]);
        }
        finding.tool.iter_mut().for_each(|tool| qualify(&server.name, tool));
        let of_evidence = finding.evidence.iter_mut().flat_map(|it| &mut it.location);
        for location in finding.location.iter_mut().chain(of_evidence) {
            location.file = short_path(&root.join(&location.file));
        }
    }
}

fn qualify_the_rest(server: &str, report: &mut Report) {
    let tools = (report.tools.iter_mut().map(|tool| &mut tool.name))
        .chain(report.capabilities.iter_mut().map(|capability| &mut capability.tool))
        .chain(report.cases.iter_mut().flat_map(|case| &mut case.tool))
        .chain(report.denied.iter_mut().flat_map(|denied| &mut denied.tool));
    tools.for_each(|tool| qualify(server, tool));

    let place = |omission: Omission| {
        let tool = omission.tool.as_ref().map(|tool| format!("{server}/{tool}"));
        omission.of_tool(tool.unwrap_or_else(|| server.into()))
    };
    report.gaps =
        take(&mut report.gaps).into_iter().map(|gap| place(gap.omission).into()).collect();
    report.not_checked = take(&mut report.not_checked).into_iter().map(place).collect();
    report.notices.iter_mut().for_each(|notice| *notice = format!("{server}: {notice}"));
}

fn qualify(server: &str, tool: &mut String) {
    *tool = format!("{server}/{tool}");
}

fn summary(server: &Server, report: &Report) -> ServerSummary {
    let mut summary = ServerSummary::default();
    summary.name.clone_from(&server.name);
    summary.client = server.clients();
    summary.config = short_path(&server.first().file.path);
    summary.target = server.first().shown.join(" ");
    summary.version.clone_from(&report.target.version);
    summary.coverage = report.coverage;
    summary.snapshot.clone_from(&report.snapshot);
    summary.footprint.clone_from(&report.footprint);
    if let Some((footprint, decoy)) = summary.footprint.as_mut().zip(grants::decoy_folder()) {
        footprint.paths.retain(|used| Path::new(&used.path) != decoy);
    }
    (summary.score, summary.risk) = (report.score, report.risk.clone());
    let findings = report.findings.iter().map(|finding| finding.fingerprint.clone());
    let gaps = report.gaps.iter().map(|gap| gap.fingerprint.clone());
    summary.fingerprints = findings.chain(gaps).collect();
    summary
}

fn append(whole: &mut Report, part: Report) {
    // The engine for native servers is the one that the user chooses, so it is the one named.
    if matches!(&*whole.sandbox.kind, "none" | "wasmtime")
        && !matches!(&*part.sandbox.kind, "" | "none")
    {
        (whole.sandbox.kind, whole.sandbox.version) = (part.sandbox.kind, part.sandbox.version);
    }
    if let Some(used) = part.model {
        // The servers share one provider, whose counts only grow.
        whole.model.take_if(|earlier| earlier.requests < used.requests);
        whole.model.get_or_insert(used);
    }
    part.checklist.into_iter().for_each(|answer| add_answer(&mut whole.checklist, answer));
    whole.dry_run |= part.dry_run;
    whole.calls += part.calls;
    whole.findings.extend(part.findings);
    whole.gaps.extend(part.gaps);
    whole.not_checked.extend(part.not_checked);
    whole.capabilities.extend(part.capabilities);
    whole.tools.extend(part.tools);
    whole.blocked_calls.extend(part.blocked_calls);
    whole.cases.extend(part.cases);
    whole.denied.extend(part.denied);
    whole.checks.extend(part.checks);
    whole.plugins.extend(part.plugins);
    whole.notices.extend(part.notices);
}

/// A question fails if it fails for any server, and passes only if it passes for all.
fn add_answer(checklist: &mut Vec<ChecklistEntry>, answer: ChecklistEntry) {
    let Some(known) = checklist.iter_mut().find(|known| known.id == answer.id) else {
        return checklist.push(answer);
    };
    if known.status == "passed" || answer.status == "failed" {
        known.status = answer.status;
    }
    known.findings.extend(answer.findings);
}
