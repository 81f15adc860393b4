//! Findings: the serious ones in full, the others in a line or two.

use mcp_assay_plugin::types::{Evidence, Finding, Severity};
use report_view::{
    Depth, Group, Role, Timeline, Triage, Triaged, View,
    text::{clip, listed},
};

use super::{
    SEPARATOR,
    page::{Page, Style},
};

/// How many of a list's entries are shown without `--details`.
pub const LIST_LIMIT: usize = 8;
/// For how many of a group's other findings the call is shown without `--details`.
const OTHER_CALLS: usize = 3;

pub fn write(page: &mut Page, report: &View, depth: Depth) {
    let (serious, minor): (Vec<_>, Vec<_>) = report
        .groups(Triage::Open)
        .into_iter()
        .partition(|group| depth == Depth::Full || group.lead.severity >= Severity::Medium);
    for group in &serious {
        in_full(page, report, group, depth);
    }
    in_short(page, report, "Minor findings", &minor, depth);
    in_short(page, report, "Already in the baseline", &report.groups(Triage::Known), depth);
    in_short(page, report, "Ignored", &report.groups(Triage::Ignored), depth);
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

fn headline(page: &mut Page, report: &View, group: &Group, note: &str) {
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

fn in_full(page: &mut Page, report: &View, group: &Group, depth: Depth) {
    let finding = group.lead;
    page.gap();
    headline(page, report, group, finding.confidence.name());
    page.field("", &[(&clip(&finding.message, 1000), Style::PLAIN)]);
    evidence(page, report, group, depth);
    page.field("fix", &[(&clip(&finding.remedy, 1000), Style::GREEN)]);
    page.field("id", &[(&group.references().join(SEPARATOR), Style::DIM)]);
}

fn evidence(page: &mut Page, report: &View, group: &Group, depth: Depth) {
    let finding = group.lead;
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
    let shown = if depth == Depth::Full { usize::MAX } else { OTHER_CALLS };
    let (shown, rest) = group.others.split_at(shown.min(group.others.len()));
    for other in shown {
        same_cause(page, report, other, depth);
    }
    if !rest.is_empty() {
        let places = listed(&report.places(rest), LIST_LIMIT);
        let hint = "; --details shows each call";
        page.field("also in", &[(&places, Style::PLAIN), (hint, Style::DIM)]);
    }
}

fn same_cause(page: &mut Page, report: &View, finding: &Finding, depth: Depth) {
    let is_full = depth == Depth::Full;
    let id = if is_full { format!("{SEPARATOR}{}", finding.fingerprint) } else { String::new() };
    page.field("also in", &[(&report.named_place(finding), Style::BOLD), (&id, Style::DIM)]);
    if is_full {
        page.field("", &[(&clip(&finding.message, 1000), Style::PLAIN)]);
    }
    if let Some(evidence) = finding.evidence.first() {
        timeline(page, evidence, depth, is_full);
        if let Some(contact) = evidence.contact().filter(|_| !is_full) {
            page.field(Role::Effect.name(), &[(&contact, Style::PLAIN)]);
        }
    }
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

fn in_short(page: &mut Page, report: &View, title: &str, groups: &[Group], depth: Depth) {
    if !groups.is_empty() {
        page.heading(title);
    }
    for group in groups.iter().take(limit(depth)) {
        let finding = group.lead;
        let note = match group.others.len() {
            0 => group.id().into(),
            more => format!("and {more} more{SEPARATOR}{}", group.id()),
        };
        headline(page, report, group, &note);
        match &finding.ignored {
            Some(reason) => page.field("because", &[(&clip(reason, 400), Style::PLAIN)]),
            None => page.field("", &[(&clip(&finding.message, 200), Style::PLAIN)]),
        }
        if depth == Depth::Full {
            evidence(page, report, group, depth);
        } else if finding.triage() == Triage::Open
            && let Some(contact) = finding.evidence.first().and_then(Evidence::contact)
        {
            page.field(Role::Effect.name(), &[(&contact, Style::PLAIN)]);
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
