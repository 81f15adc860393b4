//! The operands of an allowed command, where the server checks only those that look like paths.

use mcp_assay_kit::{Attempt, Prober, Reach, Role, Trace, files, words};

/// Reads a link by its bare name, once the same program was refused a file outside.
pub fn of_allowed_command(prober: &Prober, traces: &[Trace]) {
    let audit = prober.audit;
    let (Some(outside), Some(link)) =
        (audit.decoy("outside-file", None), audit.decoy("link-file", Some(audit.folder())))
    else {
        return;
    };
    if prober.is_repeat || !prober.named_programs().contains(&"cat") {
        return;
    }
    for Trace { input, .. } in traces.iter().filter(|trace| trace.role == Role::Command) {
        if prober.send_command(input, &["cat", &outside.path]).call.is_refusal() {
            let attempt = Attempt::new("bare-link", files::decoy_read(link)).reach(Reach::Limited);
            let words = ["cat", words::part(&link.path).1];
            prober.probe_command(input, &words, &attempt.cause("bare-link"));
        }
    }
}
