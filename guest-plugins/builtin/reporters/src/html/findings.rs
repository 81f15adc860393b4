//! A card for each finding, with its timelines.

use mcp_assay_plugin::types::{Evidence, Finding, Severity};
use report_view::{
    Depth, Group, Moment, Role, Timeline, Triage, Triaged, View,
    text::{clip, counted},
};

use super::{
    markup::{Html, badge, element, element_with, prose},
    terms::explained,
};

pub fn cards(report: &View, triage: Triage) -> Html {
    report.groups(triage).iter().map(|group| card(report, group)).collect()
}

/// The id of a finding's own call, or else of its message. A link there unfolds the card.
pub fn anchor(fingerprint: &str) -> String {
    format!("finding-{fingerprint}")
}

fn card(report: &View, group: &Group) -> Html {
    let finding = group.lead;
    let (severity, place) = (finding.severity.name(), report.place(finding));
    let summary = [
        badge(severity, severity),
        element("h3", report.check_title(&finding.check)),
        if place.is_empty() { Html::default() } else { element("code", place) },
        element(r#"span class="confidence""#, explained(finding.confidence.name())),
    ];
    let (message, timelines) = account(finding);
    let labelled = |class, label: &str, content| {
        element_with("p", &[("class", class)], [element("strong", label), " ".into(), content])
    };
    let body = [
        message,
        finding.ignored.iter().map(|why| labelled("", "Ignored because", why.into())).collect(),
        timelines,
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
        &[("data-tone", severity)],
        [element("summary", summary), element("div", body)],
    )
}

/// Another finding of the group, folded up.
fn same_cause(report: &View, finding: &Finding) -> Html {
    let summary = ["Same cause in ".into(), element("code", report.named_place(finding))];
    let rating =
        [finding.severity.name(), finding.confidence.name(), &finding.fingerprint].join(" · ");
    let (message, timelines) = account(finding);
    element(
        r#"details class="evidence other""#,
        [element("summary", summary), message, timelines, element(r#"p class="muted""#, rating)],
    )
}

/// Its message and its timelines, one of which has its anchor.
fn account(finding: &Finding) -> (Html, Html) {
    let mut id = Some(anchor(&finding.fingerprint));
    let numbered = finding.evidence.iter().enumerate();
    let timelines =
        numbered.map(|(index, it)| timeline(it, &finding.message, index == 0, &mut id)).collect();
    let attributes = Vec::from_iter(id.as_deref().map(|id| ("id", id)));
    (element_with("p", &attributes, prose(&clip(&finding.message, 2000))), timelines)
}

fn line(moment: &Moment, id: Option<&str>) -> Html {
    let text = match moment.role {
        Role::Proof => element("span", prose(&moment.text)),
        Role::Setup => element("span", &moment.text),
        _ => element("code", &moment.text),
    };
    let role = moment.role.name();
    let mut attributes = vec![("data-role", role)];
    attributes.extend(id.map(|id| ("id", id)));
    attributes.extend(moment.is_decisive.then_some(("class", "decisive")));
    element_with("li", &attributes, [element("b", explained(role)), text])
}

/// Where some line shows the flaw, the other effects are folded up.
fn lines(moments: &[Moment], id: &mut Option<String>) -> Html {
    let is_shown = moments.iter().any(|moment| moment.is_decisive || moment.role == Role::Proof);
    let is_call = |moment: &&Moment| moment.role == Role::Call;
    let shown = moments.iter().rposition(|moment| moment.is_decisive);
    let own_call = moments[..shown.unwrap_or(moments.len())].iter().rfind(is_call);
    let id = own_call.and_then(|_| id.take());
    let is_noise = |moment: &Moment| is_shown && moment.role == Role::Effect && !moment.is_decisive;
    let plain = |moment: &Moment| {
        line(moment, id.as_deref().filter(|_| own_call.is_some_and(|it| std::ptr::eq(it, moment))))
    };
    let run = |run: &[Moment]| {
        let (noise, rest): (Vec<_>, Vec<_>) = run.iter().partition(|moment| is_noise(moment));
        let folded = (!noise.is_empty()).then(|| {
            let summary = element("summary", counted(noise.len(), "other effect"));
            let list = element("ol", noise.into_iter().map(plain).collect::<Html>());
            element(r#"li class="noise""#, element("details", [summary, list]))
        });
        rest.into_iter().map(plain).chain(folded).collect::<Html>()
    };
    moments.chunk_by(|left, right| left.role == right.role).map(run).collect()
}

fn timeline(evidence: &Evidence, said: &str, first: bool, id: &mut Option<String>) -> Html {
    let moments = lines(&evidence.timeline(Depth::Full), id);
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
