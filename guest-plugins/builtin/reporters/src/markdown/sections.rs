//! All but the findings.

use mcp_assay_plugin::types::CaseResult;
use report_view::{
    View, differences, last_call,
    text::{clip, listed, tenths},
    worked_share,
};

use super::{
    Document, coverage,
    escape::{code, fenced, prose},
};

pub fn servers(document: &mut Document, report: &View) {
    let rows = report.servers.iter().map(|server| {
        vec![
            code(&server.name),
            server.score.map_or("none".into(), tenths),
            prose(report.risk_of(server)),
            worked_share(server),
            prose(&server.client),
            code(&server.config),
        ]
    });
    let columns = ["Server", "Score", "Risk", "Tools that worked", "Client", "Set up in"];
    document.table("Servers", &columns, rows.collect());
}

pub fn write(document: &mut Document, report: &View) {
    plan(document, report);
    changes(document, report);
    let rows = report.approvals.iter().map(|it| {
        vec![code(&it.server), it.status.name().into(), prose(&it.differences.join("; "))]
    });
    document.table("Approvals", &["Server", "Status", "Differences"], rows.collect());
    coverage::gaps(document, report);

    let rows = report.capabilities.iter().map(|it| {
        let basis = if it.observed { "seen" } else { "declared" };
        vec![code(&it.tool), prose(&it.kind), basis.into(), prose(&clip(&it.detail, 400))]
    });
    let columns = ["Tool", "Capability", "Basis", "Detail"];
    document.table("What it can do by design", &columns, rows.collect());

    let rows = report.destructive_tools().into_iter();
    let rows =
        rows.map(|(basis, tools)| vec![code(&listed(&tools, document.limit(40))), prose(basis)]);
    let rows = rows.collect();
    document.table("Tools that can destroy data", &["Tools", "How that is known"], rows);

    let rows = report.contacts().into_iter().map(|it| {
        vec![code(it.server.unwrap_or(&report.title())), code(&listed(&it.hosts, usize::MAX))]
    });
    document.table("Hosts that it contacts", &["Server", "Hosts"], rows.collect());

    let rows = report.penalties.iter();
    let rows = rows.map(|it| vec![format!("−{}", tenths(it.points)), prose(&it.reason)]);
    document.table("Points taken from 10", &["Points", "For"], rows.collect());

    let rows = report.checklist.iter().map(|question| {
        let status = match question.status.as_str() {
            "failed" => "**failed**".into(),
            other => prose(&other.replace('-', " ")),
        };
        vec![prose(&question.area), prose(&question.title), status]
    });
    document.table("Before you install it", &["Area", "Check", "Result"], rows.collect());

    let rows = report.unchecked().into_iter();
    let rows = rows.map(|(reason, scopes)| vec![prose(&reason), prose(&listed(&scopes, 12))]);
    document.table("Not checked", &["Why", "What"], rows.collect());

    document.add("## About this audit");
    let particulars = report.particulars().into_iter();
    document.list(particulars.map(|(name, value)| format!("{name}: {}", code(&value))));
}

fn plan(document: &mut Document, report: &View) {
    if report.dry_run {
        document.add("## What an audit would check and send first");
        document.add(report.check_ids().into_iter().map(code).collect::<Vec<_>>().join(", "));
    }
    for tool in report.plan() {
        document.add(format!("### {}", code(tool.name)));
        let line = |case: &&CaseResult| {
            format!("{}, {}: {}", case.check, case.technique, last_call(case, 600))
        };
        let lines: Vec<_> = tool.cases.iter().map(line).collect();
        document.add(if lines.is_empty() { "No case.".into() } else { fenced("text", &lines) });
    }
}

fn changes(document: &mut Document, report: &View) {
    if !report.tool_changes.is_empty() {
        document.add("## Tools that changed since the baseline");
    }
    for change in &report.tool_changes {
        document.add(format!("{} was {}.", code(&change.name), prose(&change.change)));
        let mut lines = Vec::new();
        for difference in differences(change, 1000) {
            let field = &difference.field;
            lines.extend(difference.before.map(|text| format!("- {field}: {text}")));
            lines.extend(difference.after.map(|text| format!("+ {field}: {text}")));
        }
        if !lines.is_empty() {
            document.add(fenced("diff", &lines));
        }
    }
}
