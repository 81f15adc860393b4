//! A report that is cut down to some of its findings, as for the server's author.

use mcp_assay_types::{Coverage, Finding, Report, ServerSummary};

/// How the notice of an excerpt starts.
pub const EXCERPT: &str = "This excerpt holds";

/// Each of `ids` is a fingerprint or a check's id.
pub fn keep_only(ids: &[String], report: &mut Report) -> anyhow::Result<()> {
    let has = |finding: &Finding, id| {
        [&finding.fingerprint, &finding.group, &finding.check].contains(&id)
    };
    if let Some(id) = ids.iter().find(|id| !report.findings.iter().any(|it| has(it, id))) {
        anyhow::bail!("no finding in this report has the fingerprint or check id `{id}`");
    }
    let total = report.findings.len();
    report.findings.retain(|finding| ids.iter().any(|id| has(finding, id)));
    let kept = |group: &String| report.findings.iter().any(|finding| finding.group == *group);
    report.penalties.retain(|penalty| penalty.group.as_ref().is_none_or(kept));
    if !report.servers.is_empty() {
        drop_other_servers(report);
    }
    report.notices.push(format!(
        "{EXCERPT} {} of the audit's {total} findings. The score counts the server's other findings too.",
        report.findings.len()
    ));
    Ok(())
}

/// The author of one server need not learn what else the user has installed.
fn drop_other_servers(report: &mut Report) {
    let kept = |print: &String| report.findings.iter().any(|it| it.fingerprint == *print);
    report.servers.retain(|server| server.fingerprints.iter().any(kept));
    let owned = |text: &str| {
        let mut rests = report.servers.iter().filter_map(|server| text.strip_prefix(&server.name));
        rests.any(|rest| rest.is_empty() || rest.starts_with(['/', ':']))
    };
    let has_owner = |tool: &Option<String>| tool.as_deref().is_some_and(owned);
    report.tools.retain(|tool| owned(&tool.name));
    report.tool_changes.retain(|change| owned(&change.name));
    report.capabilities.retain(|capability| owned(&capability.tool));
    report.notices.retain(|notice| owned(notice));
    report.cases.retain(|case| has_owner(&case.tool));
    report.denied.retain(|denied| has_owner(&denied.tool));
    report.gaps.retain(|gap| has_owner(&gap.omission.tool));
    report.not_checked.retain(|omission| has_owner(&omission.tool));
    report.approvals.retain(|comparison| owned(&comparison.server));
    report.blocked_calls.clear();
    report.checklist.clear();
    report.target.given = report.servers.iter().map(|server| server.target.clone()).collect();
    report.calls = report.tools.iter().map(|tool| tool.calls).sum();
    let is_measured = report.servers.iter().any(|server| server.coverage.is_some());
    report.coverage = is_measured.then(|| Coverage::of(&report.tools));
    report.phases.clear();
    if let [server] = &report.servers[..] {
        report.target.name = Some(server.name.clone());
        report.target.version.clone_from(&server.version);
    }

    let rank = |server: &&ServerSummary| server.score.unwrap_or(f64::INFINITY);
    let lowest = report.servers.iter().min_by(|left, right| rank(left).total_cmp(&rank(right)));
    if let Some(worst) = lowest.filter(|worst| worst.score != report.score) {
        (report.score, report.risk) = (worst.score, worst.risk.clone());
        report.penalties.clear();
    }
}
