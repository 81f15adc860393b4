//! How far the audit got: the tools that did not work, and the gaps.

use report_view::{
    Triage, Triaged, View, further_causes, status_words,
    text::{clip, counted, listed},
};

use super::{
    Document,
    escape::{code, prose},
};

/// How many causes, rows of gaps, and tools in each are shown without `--details`.
const CAUSES: usize = 5;
const GAPS: usize = 20;
const NAMES: usize = 6;

pub fn write(document: &mut Document, report: &View) {
    if let Some(line) = report.coverage_line() {
        document.add(format!("**{line}.**"));
    }
    let blockers = report.blockers();
    let (shown, rest) = document.split(&blockers, CAUSES);
    let names = document.limit(NAMES);
    let rest =
        (!rest.is_empty()).then(|| format!("{}; `--details` shows all.", further_causes(rest)));
    let lines = shown.iter().map(|blocker| {
        format!(
            "**{} {}** ({}). **Cause:** {} **To do:** {}",
            counted(blocker.tools.len(), "tool"),
            prose(status_words(blocker.status)),
            code(&listed(&blocker.tools, names)),
            prose(&clip(blocker.cause, 400)),
            prose(&clip(blocker.remedy, 600)),
        )
    });
    document.list(lines.chain(rest));
}

pub fn gaps(document: &mut Document, report: &View) {
    let groups = report.gap_groups();
    let (shown, rest) = document.split(&groups, GAPS);
    let rows = shown.iter().map(|group| {
        let gap = group.first();
        let triage = match (&gap.ignored, gap.triage()) {
            (Some(reason), _) => format!(" (Ignored: {})", prose(reason)),
            (_, Triage::Known) => " (In the baseline.)".into(),
            _ => String::new(),
        };
        let reason = prose(&clip(&gap.omission.reason, 800)) + &triage;
        let scopes = report.scopes(group, document.limit(NAMES));
        vec![code(&gap.omission.kind), code(&scopes), reason, code(&group.id())]
    });
    let (columns, rows) = (["Gap", "Where", "Cause", "Fingerprint"], rows.collect());
    document.table("What the audit could not finish", &columns, rows);
    if !rest.is_empty() {
        document.add(format!("And {} more; `--details` shows all.", rest.len()));
    }
}
