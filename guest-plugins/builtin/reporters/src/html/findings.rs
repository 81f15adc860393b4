//! A card for each finding, with its timelines.

use mcp_assay_plugin::types::{Evidence, Finding, Severity};
use report_view::{Depth, Group, Role, Timeline, Triage, Triaged, View, text::clip};

use super::markup::{Html, badge, element, element_with, prose};

pub fn cards(report: &View, triage: Triage) -> Html {
    report.groups(triage).iter().map(|group| card(report, group)).collect()
}

/// The id of the card that shows a group.
pub fn anchor(group: &str) -> String {
    format!("finding-{group}")
}

fn card(report: &View, group: &Group) -> Html {
    let finding = group.lead;
    let (severity, place) = (finding.severity.name(), report.place(finding));
    let summary = [
        badge(severity, severity),
        element("h3", report.check_title(&finding.check)),
        if place.is_empty() { Html::default() } else { element("code", place) },
        element(r#"span class="confidence""#, finding.confidence.name()),
    ];
    let labelled = |class, label: &str, content| {
        element_with("p", &[("class", class)], [element("strong", label), " ".into(), content])
    };
    let body = [
        element("p", prose(&clip(&finding.message, 2000))),
        finding.ignored.iter().map(|why| labelled("", "Ignored because", why.into())).collect(),
        timelines(finding),
        group.others.iter().map(|other| same_cause(report, other)).collect(),
        labelled("fix", "Fix", prose(&clip(&finding.remedy, 2000))),
        element(
            r#"p class="muted""#,
            format!("{} · {}", finding.check, group.references().join(" · ")),
        ),
    ];
    let prominent = finding.triage() == Triage::Open && finding.severity >= Severity::Medium;
    element_with(
        if prominent { r#"details class="finding" open"# } else { r#"details class="finding""# },
        &[("id", &anchor(&finding.group)), ("data-tone", severity)],
        [element("summary", summary), element("div", body)],
    )
}

/// Another finding of the group, folded up.
fn same_cause(report: &View, finding: &Finding) -> Html {
    let summary = ["Same cause in ".into(), element("code", report.named_place(finding))];
    let rating =
        [finding.severity.name(), finding.confidence.name(), &finding.fingerprint].join(" · ");
    element(
        r#"details class="evidence other""#,
        [
            element("summary", summary),
            element("p", prose(&clip(&finding.message, 2000))),
            timelines(finding),
            element(r#"p class="muted""#, rating),
        ],
    )
}

fn timelines(finding: &Finding) -> Html {
    let numbered = finding.evidence.iter().enumerate();
    numbered.map(|(index, evidence)| timeline(evidence, &finding.message, index == 0)).collect()
}

fn timeline(evidence: &Evidence, said: &str, first: bool) -> Html {
    let moments: Html = (evidence.timeline(Depth::Full).iter())
        .map(|moment| {
            let text = match moment.role {
                Role::Proof => element("span", prose(&moment.text)),
                Role::Setup => element("span", &moment.text),
                _ => element("code", &moment.text),
            };
            let role = moment.role.name();
            element_with("li", &[("data-role", role)], [element("b", role), text])
        })
        .collect();
    let message = if evidence.message == said {
        Html::default()
    } else {
        element("p", prose(&clip(&evidence.message, 2000)))
    };
    if moments.is_empty() {
        return message;
    }
    let lead = if first { "Shown by" } else { "Also shown by" };
    element(
        if first { r#"details class="evidence" open"# } else { r#"details class="evidence""# },
        [
            element("summary", format!("{lead} {}", evidence.technique)),
            message,
            element(r#"ol class="timeline""#, moments),
        ],
    )
}
