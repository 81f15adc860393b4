//! All that follows the findings.

use report_view::{
    Depth, View, coverage_words, last_call,
    text::{clip, counted, listed, tenths},
};

use super::{
    SEPARATOR, coverage,
    findings::{limit, remainder},
    page::{Page, Style},
};

pub fn write(page: &mut Page, report: &View, depth: Depth) {
    plan(page, report, depth);
    changes(page, report, depth);
    approvals(page, report, depth);
    capabilities(page, report, depth);
    footprint(page, report, depth);
    coverage::gaps(page, report, depth);
    if depth == Depth::Full {
        unchecked(page, report);
        penalties(page, report);
    }
    notices(page, report);
    servers(page, report);
    verdict(page, report, depth);
}

fn plan(page: &mut Page, report: &View, depth: Depth) {
    if !report.dry_run {
        return;
    }
    page.heading("What an audit would check");
    page.paragraph(&[(&report.check_ids().join(", "), Style::PLAIN)]);
    page.heading("What it would send first");
    for tool in report.plan() {
        let count = format!("{SEPARATOR}{}", counted(tool.cases.len(), "case"));
        page.paragraph(&[(&clip(tool.name, 200), Style::BOLD), (&count, Style::DIM)]);
        for cases in tool.cases.chunk_by(|left, right| left.check == right.check) {
            let count = format!("{SEPARATOR}{}", counted(cases.len(), "case"));
            page.row(
                ("", Style::PLAIN),
                2,
                &[(&cases[0].check, Style::PLAIN), (&count, Style::DIM)],
            );
            let (shown, length) = if depth == Depth::Full { (usize::MAX, 600) } else { (1, 140) };
            for case in cases.iter().take(shown) {
                let technique = format!("{} ", case.technique);
                let spans = [(&*technique, Style::DIM), (&last_call(case, length), Style::CYAN)];
                page.row(("", Style::PLAIN), 4, &spans);
            }
        }
    }
    if depth == Depth::Brief {
        page.paragraph(&[("--details shows every case.", Style::DIM)]);
    }
}

fn changes(page: &mut Page, report: &View, depth: Depth) {
    if !report.tool_changes.is_empty() {
        page.heading("Tools that changed since the baseline");
    }
    for change in report.tool_changes.iter().take(limit(depth)) {
        page.entry((&change.change, Style::WARNING), &[(&clip(&change.name, 200), Style::BOLD)]);
        let differences =
            report_view::differences(change, if depth == Depth::Full { 2000 } else { 200 });
        for difference in differences.iter().take(limit(depth)) {
            page.field("", &[(&clip(&difference.field, 200), Style::DIM)]);
            if let Some(before) = &difference.before {
                page.field("-", &[(before, Style::RED)]);
            }
            if let Some(after) = &difference.after {
                page.field("+", &[(after, Style::GREEN)]);
            }
        }
        remainder(page, differences.len(), depth);
    }
    remainder(page, report.tool_changes.len(), depth);
}

fn approvals(page: &mut Page, report: &View, depth: Depth) {
    if !report.approvals.is_empty() {
        page.heading("Approvals");
    }
    for comparison in &report.approvals {
        let status = comparison.status.name();
        let style = if status == "approved" { Style::GOOD } else { Style::WARNING };
        page.row((status, style), 12, &[(&clip(&comparison.server, 120), Style::BOLD)]);
        for difference in comparison.differences.iter().take(limit(depth)) {
            page.row(("          -", Style::DIM), 12, &[(difference, Style::PLAIN)]);
        }
        remainder(page, comparison.differences.len(), depth);
    }
}

fn capabilities(page: &mut Page, report: &View, depth: Depth) {
    let mut kinds: Vec<(String, Vec<&str>)> = Vec::new();
    for capability in &report.capabilities {
        let declared = if capability.observed { "" } else { "*" };
        let kind = format!("{}{declared}", clip(&capability.kind, 60).replace('-', " "));
        match kinds.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, tools)) if tools.contains(&&*capability.tool) => {}
            Some((_, tools)) => tools.push(&capability.tool),
            None => kinds.push((kind, vec![&capability.tool])),
        }
    }
    if !kinds.is_empty() {
        page.heading("What it can do by design");
    }
    let indent = kinds.iter().map(|(kind, _)| kind.len() + 2).max().unwrap_or(0);
    for (kind, tools) in &kinds {
        let shown = if depth == Depth::Full { usize::MAX } else { 5 };
        page.row((kind, Style::CYAN), indent, &[(&listed(tools, shown), Style::PLAIN)]);
    }
    if report.capabilities.iter().any(|capability| !capability.observed) {
        page.paragraph(&[("* declared, not seen", Style::DIM)]);
    }
}

fn footprint(page: &mut Page, report: &View, depth: Depth) {
    let (destructive, contacts) = (report.destructive_tools(), report.contacts());
    if !destructive.is_empty() {
        page.heading("Tools that can destroy data");
    }
    for (basis, tools) in &destructive {
        let (names, basis) = (listed(tools, limit(depth)), format!("{SEPARATOR}{basis}"));
        page.row(("-", Style::DIM), 2, &[(&names, Style::PLAIN), (&basis, Style::DIM)]);
    }
    if !contacts.is_empty() {
        page.heading("Hosts that it contacts");
    }
    for contacts in &contacts {
        let server =
            contacts.server.map(|name| format!("{}: ", clip(name, 120))).unwrap_or_default();
        let hosts = listed(&contacts.hosts, limit(depth));
        page.row(("-", Style::DIM), 2, &[(&server, Style::BOLD), (&hosts, Style::PLAIN)]);
    }
}

fn unchecked(page: &mut Page, report: &View) {
    let reasons = report.unchecked();
    if !reasons.is_empty() {
        page.heading("Not checked");
    }
    for (reason, scopes) in reasons {
        let scopes =
            if scopes.is_empty() { String::new() } else { format!(" ({})", scopes.join("; ")) };
        page.row(("-", Style::DIM), 2, &[(&reason, Style::PLAIN), (&scopes, Style::DIM)]);
    }
}

fn penalties(page: &mut Page, report: &View) {
    if !report.penalties.is_empty() {
        page.heading("Points taken from 10");
    }
    for penalty in &report.penalties {
        page.field(&format!("-{}", tenths(penalty.points)), &[(&penalty.reason, Style::PLAIN)]);
    }
}

fn notices(page: &mut Page, report: &View) {
    let model = report.model_use().map(|used| format!("The model pass used {used}."));
    if !report.notices.is_empty() || model.is_some() {
        page.heading("Notes");
    }
    for notice in report.notices.iter().chain(&model) {
        page.row(("-", Style::DIM), 2, &[(&clip(notice, 800), Style::PLAIN)]);
    }
}

fn risk_style(risk: &str) -> Style {
    match risk {
        "low" | "approved" => Style::GOOD,
        "high" => Style::BAD,
        "critical" => Style::CRITICAL,
        _ => Style::WARNING,
    }
}

fn servers(page: &mut Page, report: &View) {
    if !report.servers.is_empty() {
        page.heading("Servers");
    }
    for server in &report.servers {
        let risk = report.risk_of(server);
        let score = server.score.map_or(if risk == "approved" { "" } else { "?" }.into(), tenths);
        let coverage = server.coverage.as_ref().filter(|_| !report.dry_run);
        let coverage =
            coverage.map(|it| format!("{SEPARATOR}{}", coverage_words(it))).unwrap_or_default();
        page.row(
            (&format!("{score:>4}  {risk}"), risk_style(risk)),
            16,
            &[
                (&clip(&server.name, 120), Style::BOLD),
                (SEPARATOR, Style::DIM),
                (&server.client, Style::DIM),
                (&coverage, Style::DIM),
            ],
        );
    }
}

fn verdict(page: &mut Page, report: &View, depth: Depth) {
    page.gap();
    let counts: Vec<_> = std::iter::once(report.tally()).chain(report.caveats()).collect();
    let style = if report.rests_on_approvals() { Style::GOOD } else { risk_style(&report.risk) };
    page.paragraph(&[(&report.verdict(), style)]);
    page.paragraph(&[(&counts.join(SEPARATOR), Style::PLAIN)]);
    let unchecked = report.unchecked().len();
    if depth == Depth::Brief && unchecked > 0 {
        // A clean summary must not pass for a check against known malware.
        if let Some(skipped) = report.not_checked.iter().find(|it| it.kind == "osv-not-asked") {
            page.paragraph(&[(&skipped.reason, Style::DIM)]);
        }
        let hint = format!("--details lists {} that went unchecked.", counted(unchecked, "thing"));
        page.paragraph(&[(&hint, Style::DIM)]);
    }
}
