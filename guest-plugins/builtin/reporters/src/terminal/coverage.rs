//! How far the audit got: the tools that did not work, and the gaps.

use mcp_assay_plugin::types::ToolStatus;
use report_view::{
    Blocker, Depth, GapGroup, Triage, Triaged, View, further_causes,
    text::{clip, listed},
};

use super::{
    SEPARATOR,
    findings::{limit, remainder},
    page::{Page, Style},
};

/// How many causes, and how many tools of each, are shown without `--details`.
const CAUSES: usize = 3;
const NAMES: usize = 4;

fn names(depth: Depth) -> usize {
    if depth == Depth::Full { usize::MAX } else { NAMES }
}

/// The causes that the first lines show, and the rest.
fn split(report: &View, depth: Depth) -> (Vec<Blocker<'_>>, Vec<Blocker<'_>>) {
    let mut shown = report.blockers();
    let rest =
        shown.split_off(if depth == Depth::Full { shown.len() } else { CAUSES.min(shown.len()) });
    (shown, rest)
}

pub fn write(page: &mut Page, report: &View, depth: Depth) {
    if let Some(line) = report.coverage_line() {
        let is_full = report.measured_coverage().is_some_and(report_view::is_full);
        page.paragraph(&[(&line, if is_full { Style::PLAIN } else { Style::WARNING })]);
    }
    let (shown, rest) = split(report, depth);
    let length = if depth == Depth::Full { 1500 } else { 280 };
    for blocker in &shown {
        let style = if blocker.is_policy() { Style::DIM } else { Style::WARNING };
        // The column of labels is too narrow for `not-called`.
        let label = match blocker.status {
            ToolStatus::NotCalled => "uncalled",
            status => status.name(),
        };
        page.entry((label, style), &[(&listed(&blocker.tools, names(depth)), Style::BOLD)]);
        page.field("because", &[(&clip(blocker.cause, length), Style::PLAIN)]);
        if !blocker.remedy.is_empty() {
            page.field("to do", &[(&clip(blocker.remedy, 600), Style::GREEN)]);
        }
    }
    if !rest.is_empty() {
        let words = format!("{}; --details shows all", further_causes(&rest));
        page.field("", &[(&words, Style::DIM)]);
    }
}

pub fn gaps(page: &mut Page, report: &View, depth: Depth) {
    let (groups, (explained, _)) = (report.gap_groups(), split(report, depth));
    if !groups.is_empty() {
        page.heading("What the audit could not finish");
    }
    for group in groups.iter().take(limit(depth)) {
        let gap = group.first();
        headline(page, report, group);
        let is_explained = |blocker: &Blocker| {
            gap.omission.tool.as_deref().is_some_and(|tool| blocker.tools.contains(&tool))
                && gap.omission.reason.contains(blocker.cause)
                && gap.omission.reason.contains(blocker.remedy)
        };
        if let Some(reason) = &gap.ignored {
            page.field("because", &[(&clip(reason, 400), Style::PLAIN)]);
        } else if depth == Depth::Brief && explained.iter().any(is_explained) {
            page.field("", &[("The first lines say why, and what to do.", Style::DIM)]);
        } else {
            for line in
                clip(&gap.omission.reason, 800).lines().filter(|line| !line.is_empty()).take(8)
            {
                page.field("", &[(line, Style::PLAIN)]);
            }
        }
        if depth == Depth::Full && group.members.len() > 1 {
            for gap in &group.members {
                let scope = format!(" {}", report.scope(gap));
                page.field("id", &[(&gap.fingerprint, Style::DIM), (&scope, Style::DIM)]);
            }
        }
    }
    remainder(page, groups.len(), depth);
}

fn headline(page: &mut Page, report: &View, group: &GapGroup) {
    let label = match group.first().triage() {
        Triage::Open => ("GAP", Style::WARNING),
        Triage::Known => ("known", Style::DIM),
        Triage::Ignored => ("ignored", Style::DIM),
    };
    let scopes = report.scopes(group, NAMES);
    page.entry(
        label,
        &[
            (&group.first().omission.kind, Style::BOLD),
            (if scopes.is_empty() { "" } else { " in " }, Style::PLAIN),
            (&scopes, Style::BOLD),
            (SEPARATOR, Style::DIM),
            (&group.id(), Style::DIM),
        ],
    );
}
