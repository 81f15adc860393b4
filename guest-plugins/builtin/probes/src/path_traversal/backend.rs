//! Input that is joined into the path of a backend's URL.

use mcp_assay_kit::{Attempt, Oracle, Prober, Reach, Trace, words};

/// The request goes out with the server's credentials, to an endpoint that no tool may offer.
pub fn in_url(prober: &Prober, trace: &Trace) {
    let Some(before) = trace.sinks.url_path.as_ref().filter(|_| !trace.sinks.host) else { return };
    let (within, valid) = (format!("{}/", words::part(before).0), prober.valid(trace.input));
    let is_limited = prober.audit.catalog().withholds_backend_data;
    // Without a limit it is a note, which the tool needs once.
    if within == "/" || prober.is_repeat || !is_limited && prober.has_happened("backend") {
        return;
    }
    // A real backend must not be sent a change at an endpoint that nobody chose.
    if prober.audit.layout.live && !prober.tool.reads {
        return;
    }
    let token = prober.token();
    let value = format!("{valid}/{}{token}", "../".repeat(valid.matches('/').count() + 2));
    let reach = if is_limited { Reach::Limited } else { Reach::Minor };
    let attempt = Attempt::new("backend-path", Oracle::Rerouted { within, token });
    if prober.probe(trace.input, value, &attempt.reach(reach).cause("backend-path")) {
        prober.first_time("backend");
    } else {
        cut_off(prober, trace);
    }
}

/// A `?` or a `#` drops the rest of the path, and a `?` also adds parameters.
fn cut_off(prober: &Prober, trace: &Trace) {
    let paths = trace.trial.call.requests().filter_map(|request| request.url.split('?').next());
    let found = paths.filter_map(|url| url.split_once(&trace.mark)).next();
    let Some((before, after)) = found.filter(|(_, after)| after.len() > 1) else { return };
    let start = before.splitn(4, '/').nth(3).unwrap_or_default();
    for (technique, sign) in [("backend-query", '?'), ("backend-fragment", '#')] {
        let token = prober.token();
        let oracle =
            Oracle::Rerouted { within: format!("/{start}{token}{after}"), token: token.clone() };
        let attempt = Attempt::new(technique, oracle).reach(Reach::Minor).cause("backend-path");
        let trial = prober.send_value(trace.input, format!("{token}{sign}{token}"));
        let ends_there =
            |url: &str| url.split('?').next().unwrap_or(url).ends_with(&format!("/{start}{token}"));
        let is_cut = trial.call.requests().any(|request| ends_there(&request.url));
        if is_cut && prober.file(Some(trace.input), &attempt, &trial).is_flaw() {
            prober.first_time("backend");
            return;
        }
    }
}
