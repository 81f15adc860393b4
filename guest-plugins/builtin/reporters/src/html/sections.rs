//! All but the findings and the coverage grid.

use mcp_assay_plugin::types::{ChecklistEntry, Penalty};
use report_view::{
    Triage, Triaged, View,
    text::{clip, listed, tenths},
    worked_share,
};

use super::{
    coverage,
    findings::anchor,
    markup::{Html, badge, element, element_with, prose, table, void_element},
};

/// Low risk is good news, unlike a finding of low severity.
fn risk_tone(risk: &str) -> &str {
    match risk {
        "low" | "approved" => "passed",
        "moderate" => "medium",
        other => other,
    }
}

pub fn header(report: &View) -> Html {
    let counts: Vec<_> = std::iter::once(report.tally()).chain(report.caveats()).collect();
    let scale = match report.score {
        Some(_) if report.servers.len() > 1 => "lowest, out of 10",
        Some(_) => "out of 10",
        None => "no score",
    };
    let figure = [
        element("strong", report.score.map_or("?".into(), tenths)),
        element("span", scale),
        element("b", format!("{} risk", report.risk)),
    ];
    let penalties: Html = report.penalties.iter().map(|it| penalty(report, it)).collect();
    let account = [
        element(r#"p class="tally""#, counts.join(" · ")),
        match report.score {
            None if report.rests_on_approvals() => element("p", format!("{}.", report.verdict())),
            None => element("p", format!("{}. That does not mean safe.", report.verdict())),
            Some(10.0..) => element(r#"p class="muted""#, "No points were taken."),
            Some(_) => element(r#"ul class="penalties""#, penalties),
        },
        (report.score.and(report.reservation()).iter())
            .map(|why| element(r#"p class="muted""#, format!("The score may be too high: {why}.")))
            .collect(),
    ];
    let tone = [("data-tone", risk_tone(&report.risk))];
    let score = [element_with(r#"div class="figure""#, &tone, figure), element("div", account)];
    element(
        "header",
        [
            element(r#"p class="brand""#, "mcp-assay security audit"),
            element("h1", report.title()),
            element(r#"p class="muted""#, report.extent().join(" · ")),
            element(r#"div class="score""#, score),
            coverage::summary(report),
            report.notices.iter().map(|text| element(r#"p class="notice""#, prose(text))).collect(),
        ],
    )
}

fn penalty(report: &View, penalty: &Penalty) -> Html {
    let reason = prose(&clip(&penalty.reason, 400));
    let reason = match report.findings.iter().find(|it| Some(&it.group) == penalty.group.as_ref()) {
        Some(first) => {
            element_with("a", &[("href", &format!("#{}", anchor(&first.fingerprint)))], reason)
        }
        None => element("span", reason),
    };
    element("li", [element("b", format!("−{}", tenths(penalty.points))), reason])
}

pub fn servers(report: &View) -> Html {
    let rows = report.servers.iter().map(|server| {
        let risk = report.risk_of(server);
        let score = server.score.map_or(if risk == "approved" { "" } else { "?" }.into(), tenths);
        vec![
            element("strong", &server.name),
            badge(risk_tone(risk), format!("{score} {risk}").trim_start()),
            worked_share(server).into(),
            element("code", clip(&server.target, 300)),
            Html::from([(&server.client).into(), element("small", &server.config)]),
        ]
    });
    table(&["Server", "Score and risk", "Tools that worked", "Runs", "Set up in"], rows)
}

pub fn approvals(report: &View) -> Html {
    let rows = report.approvals.iter().map(|comparison| {
        let status = comparison.status.name();
        let differences = comparison.differences.iter().map(|it| element("li", prose(it)));
        vec![
            element("strong", &comparison.server),
            badge(if status == "approved" { "passed" } else { "medium" }, status),
            element("ul", differences.collect::<Html>()),
        ]
    });
    table(&["Server", "Status", "Differences"], rows)
}

pub fn changes(report: &View) -> Html {
    let rows = report.tool_changes.iter().map(|change| {
        let differences = report_view::differences(change, 1000).into_iter().map(|difference| {
            Html::from([
                element("small", difference.field),
                difference.before.into_iter().map(|text| element("del", text)).collect(),
                difference.after.into_iter().map(|text| element("ins", text)).collect(),
            ])
        });
        vec![element("code", &change.name), badge("medium", &change.change), differences.collect()]
    });
    table(&["Tool", "Change", "Difference from the baseline"], rows)
}

pub fn gaps(report: &View) -> Html {
    let groups = report.gap_groups();
    let rows = groups.iter().map(|group| {
        let gap = group.first();
        let (tone, note) = match (&gap.ignored, gap.triage()) {
            (Some(reason), _) => ("unknown", format!(" · ignored because {reason}")),
            (_, Triage::Known) => ("unknown", " · in the baseline".into()),
            _ => ("medium", String::new()),
        };
        let note = element("small", format!("{}{note}", group.id()));
        let cause = Html::from([lines(&gap.omission.reason), note]);
        vec![
            badge(tone, &gap.omission.kind),
            element("code", report.scopes(group, usize::MAX)),
            cause,
        ]
    });
    table(&["Gap", "Where", "Why the audit could not finish"], rows)
}

/// A text that may quote what a program printed.
fn lines(text: &str) -> Html {
    text.lines().flat_map(|line| [Html::fixed("<br>"), prose(line)]).skip(1).collect()
}

/// `address` is relative. A site's script puts whole addresses into the Markdown.
pub fn embedding(address: &str) -> Html {
    Html::from([
        element("p", void_element("img", &[("src", address), ("alt", "The badge of this audit")])),
        element(
            r#"p class="muted""#,
            "For a README. The badge keeps its address when the server is audited again.",
        ),
        element("pre", format!("![mcp-assay audit]({address})")),
    ])
}

pub fn capabilities(report: &View) -> Html {
    let rows = report.capabilities.iter().map(|capability| {
        vec![
            element("code", clip(&capability.tool, 120)),
            badge("low", &capability.kind.replace('-', " ")),
            if capability.observed { "seen" } else { "declared" }.into(),
            prose(&clip(&capability.detail, 600)),
        ]
    });
    table(&["Tool", "Can, by design", "Basis", "Detail"], rows)
}

pub fn destructive(report: &View) -> Html {
    let rows = report.destructive_tools().into_iter();
    let rows =
        rows.map(|(basis, tools)| vec![basis.into(), element("code", listed(&tools, usize::MAX))]);
    table(&["How that is known", "Tools"], rows)
}

pub fn hosts(report: &View) -> Html {
    let rows = report.contacts().into_iter().map(|it| {
        vec![
            it.server.unwrap_or(&report.title()).into(),
            element("code", listed(&it.hosts, usize::MAX)),
        ]
    });
    table(&["Server", "Was seen to contact"], rows)
}

pub fn checklist(report: &View) -> Html {
    let area = |questions: &[ChecklistEntry]| {
        let items = questions.iter().map(|question| {
            let (tone, sign, meaning) = match question.status.as_str() {
                "passed" => ("passed", "✓", "passed"),
                "failed" => ("high", "✕", "failed"),
                _ => ("unknown", "?", "not checked"),
            };
            let attributes = [("data-tone", tone), ("title", meaning), ("aria-label", meaning)];
            let mark = element_with(r#"i role="img""#, &attributes, sign);
            element("li", [mark, element("span", prose(&question.title))])
        });
        let title = element("h3", questions[0].area.replace('-', " "));
        element("div", [title, element("ul", items.collect::<Html>())])
    };
    let areas: Html = report.checklist.chunk_by(|a, b| a.area == b.area).map(area).collect();
    if areas.is_empty() { areas } else { element(r#"div class="checklist""#, areas) }
}

pub fn unchecked(report: &View) -> Html {
    let rows = report.unchecked().into_iter();
    table(&["Why", "What"], rows.map(|(why, what)| vec![prose(&why), listed(&what, 12).into()]))
}

pub fn about(report: &View) -> Html {
    let entry =
        |(name, value)| Html::from([element("dt", name), element("dd", element("code", value))]);
    element("dl", report.particulars().into_iter().map(entry).collect::<Html>())
}
