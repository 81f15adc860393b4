//! Decides what it means: debug output that the ordinary call lacks is a flaw.

use mcp_assay_plugin::{Batch, Case, CaseId, Citation, Judge, Severity, Verdict};

use crate::Plugin;

const CHECK: &str = "example/debug-switch";

impl Judge for Plugin {
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String> {
        let ours = batch.cases.iter().filter(|(_, case)| case.check == CHECK);
        Ok(ours.filter_map(|(id, case)| rule(&batch, *id, case)).collect())
    }
}

fn rule(batch: &Batch, id: CaseId, case: &Case) -> Option<Verdict> {
    let probe = batch.exchange(*case.steps.last()?)?;
    let control = batch.exchange(*case.controls.first()?)?;
    if !probe.text().contains("DEBUG") || control.text().contains("DEBUG") {
        return Some(Verdict::pass(id, "The argument added no debug output."));
    }
    let finding = case.finding(Severity::Medium, "`debug: true` turns on debug output.");
    // The host accepts `proven` only with a citation of something that it saw.
    Some(Verdict::fail(id, finding.proven_by(vec![Citation::ControlPair((control.id, probe.id))])))
}
