//! How far the audit got: the tools that did not work, and the grid of tools by checks.

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_plugin::types::{ToolStatus, ToolSummary};
use report_view::{
    Blocker, View, WHOLE_SERVER, further_causes, status_words,
    text::{clip, counted, listed},
};

use super::{
    findings::anchor,
    markup::{Html, badge, element, element_with, prose},
    terms::explained,
};

#[derive(Default)]
struct Cell<'a> {
    cases: usize,
    passed: usize,
    inconclusive: usize,
    unsent: usize,
    /// The severity and the fingerprint of the worst finding.
    finding: Option<(&'static str, &'a str)>,
}

/// Tone, sign and meaning.
type Mark = (&'static str, &'static str, &'static str);

const FAILED: Mark = ("high", "✕", "finding");
const PASSED: Mark = ("passed", "✓", "held");
const PARTLY: Mark = ("unknown", "~", "held in part");
const UNCLEAR: Mark = ("unknown", "?", "inconclusive");
const UNTESTED: Mark = ("none", "·", "not tested, or does not apply");

/// How many causes are shown unfolded, and how many tools of each are named.
const CAUSES: usize = 3;
const NAMES: usize = 6;

/// How many tools worked, and for the rest why not and what to do.
pub fn summary(report: &View) -> Html {
    let blockers = report.blockers();
    let (shown, rest) = blockers.split_at(CAUSES.min(blockers.len()));
    let line = report.coverage_line().map(|line| element(r#"p class="tally""#, line));
    let folded = (!rest.is_empty())
        .then(|| element("details", [element("summary", further_causes(rest)), causes(rest)]));
    let unfolded = (!shown.is_empty()).then(|| causes(shown));
    let content: Html = [line, unfolded, folded].into_iter().flatten().collect();
    if content.is_empty() { content } else { element(r#"div class="worked""#, content) }
}

fn causes(blockers: &[Blocker]) -> Html {
    let cause = |blocker: &Blocker| {
        let tone = if blocker.is_policy() { "unknown" } else { "medium" };
        let count = format!("{} {}", blocker.tools.len(), status_words(blocker.status));
        let account = [
            element("code", listed(&blocker.tools, NAMES)),
            element("p", [element("b", "Cause "), prose(blocker.cause)]),
            element("p", [element("b", "To do "), prose(blocker.remedy)]),
        ];
        element("li", [badge(tone, &count), element("div", account)])
    };
    element("ul", blockers.iter().map(cause).collect::<Html>())
}

/// An empty cell is shown as untested, never as passed.
pub fn grid(report: &View) -> Html {
    let cells = cells(report);
    let checks: BTreeSet<&str> = cells.keys().map(|(_, check)| *check).collect();
    if checks.is_empty() {
        return Html::default();
    }
    let heads = checks.iter().map(|check| element(r#"th scope="col""#, element("span", *check)));
    let head = [
        element("td", ""),
        element(r#"th scope="col""#, element("span", "calls")),
        heads.collect(),
    ];
    let row = |name: Html, calls: String, tool: Option<&str>| {
        let marks = checks.iter().map(|check| cell(cells.get(&(tool, *check))));
        let name = element(r#"th scope="row""#, name);
        element("tr", [name, element(r#"td class="muted""#, calls), marks.collect()])
    };
    let tools =
        report.tools.iter().map(|tool| row(name(tool), tool.calls.to_string(), Some(&tool.name)));
    let whole = (cells.keys().any(|(tool, _)| tool.is_none()))
        .then(|| row(element("em", WHOLE_SERVER), String::new(), None));
    let parts = [
        element("thead", element("tr", head)),
        element("tbody", tools.chain(whole).collect::<Html>()),
    ];

    let legend = [FAILED, PASSED, PARTLY, UNCLEAR, UNTESTED].map(|(tone, sign, meaning)| {
        element("span", [element_with("i", &[("data-tone", tone)], sign), explained(meaning)])
    });
    Html::from([
        element(r#"p class="legend""#, legend),
        element(r#"div class="scroll" tabindex="0""#, element(r#"table class="grid""#, parts)),
    ])
}

fn cells(report: &View) -> BTreeMap<(Option<&str>, &str), Cell<'_>> {
    let mut cells: BTreeMap<_, Cell> = BTreeMap::new();
    for case in &report.cases {
        let cell = cells.entry((case.tool.as_deref(), case.check.as_str())).or_default();
        cell.cases += 1;
        cell.passed += usize::from(case.verdict == "pass");
        cell.inconclusive += usize::from(case.verdict == "inconclusive");
        cell.unsent += usize::from(case.verdict == "not-sent");
    }
    for finding in &report.findings {
        let cell = cells.entry((finding.tool.as_deref(), finding.check.as_str())).or_default();
        cell.finding.get_or_insert((finding.severity.name(), &finding.fingerprint));
    }
    cells
}

fn name(tool: &ToolSummary) -> Html {
    let note = match (tool.status, tool.reached, tool.kind.as_str()) {
        (Some(status), _, "tool") if status != ToolStatus::Worked => status_words(status),
        (_, Some(false), _) => "not reached",
        (.., "tool") => "",
        (.., kind) => kind,
    };
    Html::from([element("code", clip(&tool.name, 120)), element("small", note)])
}

fn cell(cell: Option<&Cell>) -> Html {
    let untested = Cell::default();
    let cell = cell.unwrap_or(&untested);
    if let Some((severity, fingerprint)) = cell.finding {
        let (target, title) = (format!("#{}", anchor(fingerprint)), format!("{severity} finding"));
        let attributes = [("href", &*target), ("data-tone", severity), ("title", &title)];
        return element("td", element_with("a", &attributes, FAILED.1));
    }
    let (tone, sign, meaning) = match cell {
        Cell { passed: 1.., inconclusive: 0, .. } => PASSED,
        Cell { passed: 1.., .. } => PARTLY,
        _ if cell.cases > cell.unsent => UNCLEAR,
        _ => UNTESTED,
    };
    let title = format!("{meaning}: {} of {} passed", cell.passed, counted(cell.cases, "case"));
    let title = if cell.cases == 0 { meaning } else { &title };
    element("td", element_with("i", &[("data-tone", tone), ("title", title)], sign))
}
