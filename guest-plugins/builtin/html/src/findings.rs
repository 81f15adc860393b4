//! A card for each finding, with its timelines.

use report_view::{
    Depth, Evidence, Group, Report, Role, Severity, Standing,
    text::{clip, listed},
};

use crate::markup::{Html, badge, element, element_with, prose};

pub fn cards(report: &Report, standing: Standing) -> Html {
    report.groups(standing).iter().map(|group| card(report, group)).collect()
}

/// The id of the card that shows a group.
pub fn anchor(group: &str) -> String {
    format!("finding-{group}")
}

fn card(report: &Report, group: &Group) -> Html {
    let finding = group.lead;
    let (severity, place) = (finding.severity.name(), report.place(finding));
    let summary = [
        badge(severity, severity),
        element("h3", report.check_title(&finding.check)),
        if place.is_empty() { Html::default() } else { element("code", place) },
        element(r#"span class="confidence""#, &finding.confidence),
    ];
    let labelled = |class, label: &str, content| {
        element_with("p", &[("class", class)], [element("strong", label), " ".into(), content])
    };
    let places = report.other_places(group);
    let body = [
        element("p", prose(&clip(&finding.message, 2000))),
        finding.ignored.iter().map(|why| labelled("", "Ignored because", why.into())).collect(),
        (finding.evidence.iter().enumerate())
            .map(|(index, evidence)| timeline(evidence, &finding.message, index == 0))
            .collect(),
        if places.is_empty() {
            Html::default()
        } else {
            labelled("", "Same cause in", element("code", listed(&places, 40)))
        },
        labelled("fix", "Fix", prose(&clip(&finding.remedy, 2000))),
        element(
            r#"p class="muted""#,
            format!("{} · {}", finding.check, finding.references().join(" · ")),
        ),
    ];
    let prominent = finding.standing() == Standing::Open && finding.severity >= Severity::Medium;
    element_with(
        if prominent { r#"details class="finding" open"# } else { r#"details class="finding""# },
        &[("id", &anchor(&finding.group)), ("data-tone", severity)],
        [element("summary", summary), element("div", body)],
    )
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
