//! Findings: the serious ones in full, the others in a line or two.

use report_view::{
    Depth, Evidence, Group, Report, Role, Severity, Standing,
    text::{clip, listed},
};

use crate::{
    SEPARATOR,
    page::{Page, Style},
};

/// How many of a list's entries are shown without `--details`.
pub const LIST_LIMIT: usize = 8;

pub fn write(page: &mut Page, report: &Report, depth: Depth) {
    let (serious, minor): (Vec<_>, Vec<_>) = report
        .groups(Standing::Open)
        .into_iter()
        .partition(|group| depth == Depth::Full || group.lead.severity >= Severity::Medium);
    for group in &serious {
        in_full(page, report, group, depth);
    }
    in_short(page, report, "Minor findings", &minor, depth);
    in_short(page, report, "Already in the baseline", &report.groups(Standing::Known), depth);
    in_short(page, report, "Ignored", &report.groups(Standing::Ignored), depth);
}

fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Critical => Style::CRITICAL,
        Severity::High => Style::BAD,
        Severity::Medium => Style::WARNING,
        Severity::Low => Style::MINOR,
        Severity::Info => Style::DIM,
    }
}

fn headline(page: &mut Page, report: &Report, group: &Group, note: &str) {
    let finding = group.lead;
    let place = report.place(finding);
    page.entry(
        (&finding.severity.name().to_ascii_uppercase(), style_of(finding.severity)),
        &[
            (&finding.check, Style::BOLD),
            (if place.is_empty() { "" } else { " in " }, Style::PLAIN),
            (&place, Style::BOLD),
            (SEPARATOR, Style::DIM),
            (note, Style::DIM),
        ],
    );
}

fn in_full(page: &mut Page, report: &Report, group: &Group, depth: Depth) {
    let finding = group.lead;
    page.gap();
    headline(page, report, group, &finding.confidence);
    page.field("", &[(&clip(&finding.message, 1000), Style::PLAIN)]);
    let shown = if depth == Depth::Full { usize::MAX } else { 2 };
    for (index, evidence) in finding.evidence.iter().take(shown).enumerate() {
        if index > 0 {
            page.field("also by", &[(&evidence.technique, Style::BOLD)]);
        }
        timeline(page, evidence, depth, index == 0 || depth == Depth::Full);
    }
    let techniques: Vec<_> = finding.evidence.iter().skip(shown).map(|it| &it.technique).collect();
    if !techniques.is_empty() {
        page.field("also by", &[(&listed(&techniques, LIST_LIMIT), Style::PLAIN)]);
    }
    let places = report.other_places(group);
    if !places.is_empty() {
        page.field("also in", &[(&listed(&places, limit(depth)), Style::PLAIN)]);
    }
    page.field("fix", &[(&clip(&finding.remedy, 1000), Style::GREEN)]);
    page.field("id", &[(&finding.references().join(SEPARATOR), Style::DIM)]);
}

fn timeline(page: &mut Page, evidence: &Evidence, depth: Depth, with_outcome: bool) {
    for moment in evidence.timeline(depth) {
        let style = match moment.role {
            Role::Effect | Role::Reply | Role::Proof if !with_outcome => continue,
            Role::Call | Role::Source => Style::CYAN,
            Role::Proof => Style::BOLD,
            _ => Style::PLAIN,
        };
        page.field(moment.role.name(), &[(&moment.text, style)]);
    }
}

fn in_short(page: &mut Page, report: &Report, title: &str, groups: &[Group], depth: Depth) {
    if !groups.is_empty() {
        page.heading(title);
    }
    for group in groups.iter().take(limit(depth)) {
        let finding = group.lead;
        let note = match group.others.len() {
            0 => finding.fingerprint.clone(),
            more => format!("and {more} more{SEPARATOR}{}", finding.fingerprint),
        };
        headline(page, report, group, &note);
        match &finding.ignored {
            Some(reason) => page.field("because", &[(&clip(reason, 400), Style::PLAIN)]),
            None => page.field("", &[(&clip(&finding.message, 200), Style::PLAIN)]),
        }
    }
    remainder(page, groups.len(), depth);
}

pub fn limit(depth: Depth) -> usize {
    if depth == Depth::Full { usize::MAX } else { LIST_LIMIT }
}

/// Says how many of a list's `total` entries were left out.
pub fn remainder(page: &mut Page, total: usize, depth: Depth) {
    if total > limit(depth) {
        let words = format!("and {} more; --details shows all", total - limit(depth));
        page.field("", &[(&words, Style::DIM)]);
    }
}
