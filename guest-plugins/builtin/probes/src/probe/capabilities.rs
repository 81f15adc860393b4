//! The rows of the capability table for one item.

use mcp_assay_plugin::{Capability, audit};

use super::{prober::Prober, trace::Traced};
use crate::{role::Role, seen::Outcome, sign::is_returned};

pub fn add(prober: &Prober, kind: &str, observed: bool, detail: &str) {
    let tool = prober.entry.name.clone();
    audit::add_capability(&Capability { tool, kind: kind.into(), observed, detail: detail.into() });
}

/// What the description and the working call show.
pub fn of_item(prober: &Prober) {
    let (entry, seen) = (prober.entry, &prober.control.call);
    if entry.returns_environment() {
        add(
            prober,
            "returns-environment",
            seen.sightings().any(is_returned),
            "Returns the environment.",
        );
    }
    if entry.drives_browser() {
        add(prober, "drives-browser", seen.outcome == Outcome::Worked, "Drives a browser.");
    }
    let host = seen
        .requests()
        .filter_map(|request| request.url.split('/').nth(2))
        .find(|host| !host.ends_with("example.com"));
    if let Some(host) = host {
        add(prober, "calls-backend", true, &format!("Sends requests to {host}."));
    }
}

/// What the trace shows.
pub fn of_inputs(prober: &Prober, inputs: &[Traced]) {
    let mut rows: Vec<(&str, String)> = Vec::new();
    for Traced { slot, role, sinks, mark, trial } in inputs {
        let name = &slot.parameter;
        let used = trial
            .call
            .files()
            .filter(|(file, _)| file.path.contains(mark) && file.access != "stat");
        match used.map(|(file, _)| crate::seen::is_change(file)).max() {
            Some(true) => {
                rows.push(("writes-files", format!("Changes the files that `{name}` names.")))
            }
            Some(false) => {
                rows.push(("reads-files", format!("Reads the files that `{name}` names.")))
            }
            None => {}
        }
        if *role == Role::Url && sinks.host {
            rows.push(("fetches-urls", format!("Fetches the URL in `{name}`.")));
            if trial.call.outcome == Outcome::Worked && trial.call.gist.contains("sample") {
                rows.push((
                    "returns-outside-content",
                    format!("Returns what the URL in `{name}` holds."),
                ));
            }
        }
    }
    rows.sort_by_key(|(kind, _)| *kind);
    rows.dedup_by_key(|(kind, _)| *kind);
    rows.iter().for_each(|(kind, detail)| add(prober, kind, true, detail));
}
