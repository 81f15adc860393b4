//! The grid of tools by checks. An empty cell is shown as untested, never as passed.

use std::collections::{BTreeMap, BTreeSet};

use report_view::{
    Report, Tool,
    text::{clip, counted},
};

use crate::{
    findings::anchor,
    markup::{Html, element, element_with},
};

#[derive(Default)]
struct Cell<'a> {
    cases: usize,
    passed: usize,
    unsent: usize,
    /// The severity and the group of the worst finding.
    finding: Option<(&'static str, &'a str)>,
}

/// Tone, sign and meaning.
type Mark = (&'static str, &'static str, &'static str);

const FAILED: Mark = ("high", "✕", "finding");
const PASSED: Mark = ("passed", "✓", "held");
const UNCLEAR: Mark = ("unknown", "?", "inconclusive");
const UNTESTED: Mark = ("none", "·", "not tested, or does not apply");

pub fn grid(report: &Report) -> Html {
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
        .then(|| row(element("em", "the server as a whole"), String::new(), None));
    let parts = [
        element("thead", element("tr", head)),
        element("tbody", tools.chain(whole).collect::<Html>()),
    ];

    let legend = [FAILED, PASSED, UNCLEAR, UNTESTED].map(|(tone, sign, meaning)| {
        element("span", [element_with("i", &[("data-tone", tone)], sign), meaning.into()])
    });
    Html::from([
        element(r#"p class="legend""#, legend),
        element(r#"div class="scroll" tabindex="0""#, element(r#"table class="grid""#, parts)),
    ])
}

fn cells(report: &Report) -> BTreeMap<(Option<&str>, &str), Cell<'_>> {
    let mut cells: BTreeMap<_, Cell> = BTreeMap::new();
    for case in &report.cases {
        let cell = cells.entry((case.tool.as_deref(), case.check.as_str())).or_default();
        cell.cases += 1;
        cell.passed += usize::from(case.verdict == "pass");
        cell.unsent += usize::from(case.verdict == "not-sent");
    }
    for finding in &report.findings {
        let cell = cells.entry((finding.tool.as_deref(), finding.check.as_str())).or_default();
        cell.finding.get_or_insert((finding.severity.name(), &finding.group));
    }
    cells
}

fn name(tool: &Tool) -> Html {
    let note = match (tool.reached, tool.kind.as_str()) {
        (Some(false), _) => "not reached",
        (_, "tool") => "",
        (_, kind) => kind,
    };
    Html::from([element("code", clip(&tool.name, 120)), element("small", note)])
}

fn cell(cell: Option<&Cell>) -> Html {
    let untested = Cell::default();
    let cell = cell.unwrap_or(&untested);
    if let Some((severity, group)) = cell.finding {
        let (target, title) = (format!("#{}", anchor(group)), format!("{severity} finding"));
        let attributes = [("href", &*target), ("data-tone", severity), ("title", &title)];
        return element("td", element_with("a", &attributes, FAILED.1));
    }
    let (tone, sign, meaning) = match cell {
        Cell { passed: 1.., .. } => PASSED,
        _ if cell.cases > cell.unsent => UNCLEAR,
        _ => UNTESTED,
    };
    let title = format!("{meaning}: {} of {} passed", cell.passed, counted(cell.cases, "case"));
    let title = if cell.cases == 0 { meaning } else { &title };
    element("td", element_with("i", &[("data-tone", tone), ("title", title)], sign))
}
