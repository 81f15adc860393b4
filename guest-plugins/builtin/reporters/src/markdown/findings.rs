//! Each finding with all that its author needs to see it again and fix it.

use mcp_assay_plugin::types::Evidence;
use report_view::{
    Depth, Group, Moment, Timeline, Triage, View,
    text::{clip, listed},
};

use super::{
    Document,
    escape::{code, fenced, prose},
};

/// For how many of a group's other findings the call is shown without `--details`.
const OTHER_CALLS: usize = 20;

pub fn write(document: &mut Document, report: &View) {
    let row = |group: &Group, last: &str| {
        let finding = group.lead;
        vec![
            finding.severity.name().into(),
            code(&finding.check),
            code(&report.place(finding)),
            prose(&clip(last, 400)),
            code(group.id()),
        ]
    };
    let columns = |last| ["Severity", "Check", "Where", last, "Fingerprint"];

    let open = report.groups(Triage::Open);
    let rows = open.iter().map(|group| row(group, group.lead.confidence.name()));
    document.table("Findings", &columns("Confidence"), rows.collect());
    for (number, group) in (1..).zip(&open) {
        in_full(document, report, group, number);
    }

    let known = report.groups(Triage::Known);
    let rows = known.iter().map(|group| row(group, &group.lead.message));
    document.table("Already in the baseline", &columns("What happened"), rows.collect());

    let ignored = report.groups(Triage::Ignored);
    let rows = ignored.iter().map(|it| row(it, it.lead.ignored.as_deref().unwrap_or_default()));
    document.table("Ignored", &columns("Reason"), rows.collect());
}

fn in_full(document: &mut Document, report: &View, group: &Group, number: usize) {
    let finding = group.lead;
    let place = report.place(finding);
    let place = if place.is_empty() { place } else { format!(": {}", code(&place)) };
    document.add(format!("### {number}. {}{place}", prose(report.check_title(&finding.check))));
    document.add(format!(
        "**{}** · {} · {} · {}",
        finding.severity.name(),
        finding.confidence.name(),
        code(&finding.check),
        prose(&group.references().join(" · ")),
    ));
    document.add(prose(&clip(&finding.message, 2000)));
    for evidence in &finding.evidence {
        timeline(document, evidence, &finding.message);
    }
    let (shown, rest) = document.split(&group.others, OTHER_CALLS);
    for other in shown {
        let place = code(&report.named_place(other));
        document.add(format!("The same cause affects {place} ({}).", code(&other.fingerprint)));
        if let Some(evidence) = other.evidence.first() {
            let depth = if document.details { Depth::Full } else { Depth::Brief };
            add_moments(document, &evidence.timeline(depth));
        }
    }
    if !rest.is_empty() {
        let places = prose(&listed(&report.places(rest), 40));
        document.add(format!("It also affects {places}; `--details` shows each call."));
    }
    document.add(format!("**Fix.** {}", prose(&clip(&finding.remedy, 2000))));
}

fn timeline(document: &mut Document, evidence: &Evidence, said: &str) {
    let moments = evidence.timeline(Depth::Full);
    let mut caption = format!("Shown by {}.", code(&evidence.technique));
    if evidence.message != said {
        caption = format!("{caption} {}", prose(&clip(&evidence.message, 2000)));
    } else if moments.is_empty() {
        return;
    }
    document.add(caption);
    add_moments(document, &moments);
}

fn add_moments(document: &mut Document, moments: &[Moment]) {
    let lines: Vec<_> =
        moments.iter().map(|moment| format!("{:<8}{}", moment.role.name(), moment.text)).collect();
    if !lines.is_empty() {
        document.add(fenced("text", &lines));
    }
}
