//! The rows of the capability table for one item.

use crate::{
    prober::Prober,
    response::{Outcome, is_change, is_returned},
    role::Role,
    trace::Trace,
};

/// What the description and the working call show.
pub fn of_working_call(prober: &Prober) {
    let (tool, response) = (prober.tool, &prober.control.call);
    if tool.returns_environment() {
        prober.add_capability(
            "returns-environment",
            response.sightings().any(is_returned),
            "Returns the environment.",
        );
    }
    if tool.drives_browser() {
        prober.add_capability(
            "drives-browser",
            response.outcome == Outcome::Worked,
            "Drives a browser.",
        );
    }
    let host = response
        .requests()
        .filter_map(|request| request.url.split('/').nth(2))
        .find(|host| !host.ends_with("example.com"));
    if let Some(host) = host {
        prober.add_capability("calls-backend", true, &format!("Sends requests to {host}."));
    }
}

/// What the trace shows.
pub fn of_traces(prober: &Prober, traces: &[Trace]) {
    let mut rows: Vec<(&str, String)> = Vec::new();
    for Trace { input, role, sinks, mark, trial, .. } in traces {
        let name = &input.parameter;
        let used = trial
            .call
            .files()
            .filter(|(file, _)| file.path.contains(mark) && file.access != "stat");
        match used.map(|(file, _)| is_change(file)).max() {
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
    rows.iter().for_each(|(kind, detail)| prober.add_capability(kind, true, detail));
}
