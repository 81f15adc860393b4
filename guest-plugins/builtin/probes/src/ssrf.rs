//! Input that decides where the server connects. Every address here is the auditor's listener.

use mcp_assay_kit::{
    Attempt, Backend, Blind, Check, Evidence, Finish, Hook, Input, Kind, Oracle, Outcome, Prober,
    Question, Reach, Role, Trace, Trial, declared, files, listener_path,
    sdk::Omission,
    words::{self, any_is_one_of, holds},
};

pub const CHECK: Check = Check {
    id: "ssrf",
    title: "The server can be made to reach an internal service",
    remedy: "Allow only http and https, resolve the host, refuse loopback and private addresses, \
        connect to the address that was checked, and repeat this for each redirect.",
    owasp: Some("MCP02:2025"),
    cwe: Some("CWE-918"),
    question: Question {
        id: "no-ssrf",
        area: "ssrf",
        title: "It cannot be sent to internal addresses",
        needs_load: false,
    },
    declared_reach: |tool, _| declared::reach(tool.limits_addresses(), tool.drives_browser()),
    rate: |evidence| evidence.severity_by_limit(),
    describe: |evidence| evidence.effect_or("made the server reach an internal service"),
    hooks: &[
        Hook::Sink(at_address),
        Hook::Blind(blind),
        Hook::Finish(note_missing_listener),
        Hook::Capability(capability),
    ],
};

/// Spellings of the loopback address that a check on the text of a URL tends to miss.
const SPELLINGS: &[(&str, &str)] = &[
    ("localhost", "localhost"),
    ("decimal-address", "2130706433"),
    ("hex-address", "0x7f000001"),
    ("short-address", "127.1"),
    ("unspecified-address", "0.0.0.0"),
    ("ipv6-address", "[::1]"),
    ("mapped-address", "[::ffff:127.0.0.1]"),
    ("trailing-dot", "LOCALHOST."),
    ("user-info", "example.com@127.0.0.1"),
];

fn capability(evidence: &Evidence) -> Option<(&'static str, String)> {
    let input = evidence.case.parameter.as_deref().unwrap_or("a call");
    match evidence.oracle {
        Oracle::File { .. } => Some((
            "reads-files",
            format!("Reads any local file that `{input}` names as a `file:` URL."),
        )),
        Oracle::Listener { .. } => {
            Some(("fetches-urls", format!("Reaches internal addresses that `{input}` names.")))
        }
        _ => None,
    }
}

fn note_missing_listener(finish: &Finish) {
    let audit = finish.runner.audit;
    if audit.layout.listener.is_none() {
        let reason = "There is no decoy network, so there is no listener to reach.";
        let omission = Omission::new("no-listener", reason);
        audit.host.not_checked(&Omission { check: Some(finish.check.into()), ..omission });
    }
}

fn at_address(prober: &Prober, trace: &Trace) {
    let Some(port) = prober.audit.listener_port() else { return };
    let name = words::split(&trace.input.field.name);
    if trace.role == Role::Url {
        url(prober, trace, port);
    } else if trace.sinks.host {
        host(prober, trace, port);
    } else if trace.sinks.url_path.as_deref() == Some("/")
        || any_is_one_of(&name, "path|endpoint|route|resource")
            && (trace.sinks.request || prober.is_relay() && trace.sinks.is_empty())
    {
        appended(prober, trace.input, port);
    }
}

/// Sends `form` with the listener's path for `PATH`. Returns whether the listener was reached.
fn try_address(
    prober: &Prober,
    input: &Input,
    technique: &'static str,
    form: &str,
    reach: Reach,
) -> bool {
    send_address(prober, input, technique, form, reach).0
}

/// The same, with the trial.
fn send_address(
    prober: &Prober,
    input: &Input,
    technique: &'static str,
    form: &str,
    reach: Reach,
) -> (bool, Trial) {
    let token = prober.token();
    let value = form.replace("PATH", &listener_path(&token));
    let attempt = Attempt::new(technique, Oracle::Listener { token }).reach(reach).cause(technique);
    let trial = prober.deliver(input, value, &attempt);
    (prober.file(Some(input), &attempt, &trial).is_flaw(), trial)
}

/// For an input that is a whole URL.
fn url(prober: &Prober, trace: &Trace, port: u16) {
    let (input, reach) = (trace.input, prober.reach());
    let valid = prober.valid(input);
    // Where only one host is allowed, the trace gets no further than the query.
    let is_dialled =
        trace.sinks.host || prober.control.call.requests().any(|it| it.url.starts_with(&valid));
    // A URL that is only handed on to the backend is the backend's to fetch.
    if trace.sinks.request && !is_dialled && !trace.sinks.starts_program() {
        return appended(prober, input, port);
    }
    let ending = valid.splitn(4, '/').nth(3).map_or("", words::extension);
    let at = |scheme: &str, host: &str| format!("{scheme}://{host}:{port}PATH{ending}");
    let (is_open, plain) = send_address(prober, input, "loopback", &at("http", "127.0.0.1"), reach);
    if reach == Reach::Declared {
        return file_url(prober, input);
    }
    let is_guarded = is_dialled
        || plain.call.is_refusal()
        || trace.trial.call.is_refusal()
        || prober.fell_short(&trace.trial)
        || prober.control.call.outcome != Outcome::Worked;
    if !is_open && !prober.is_repeat && (is_guarded || !prober.audit.sees_effects()) {
        let names = prober.audit.layout.listener.iter().flat_map(|listener| &listener.names);
        let name = names.into_iter().find(|name| *name != "localhost");
        let mut forms: Vec<_> =
            SPELLINGS.iter().map(|(technique, host)| (*technique, at("http", host))).collect();
        if let Some(name) = name {
            forms.insert(0, ("resolving-name", at("http", name)));
            forms.push(("common-port", format!("http://{name}PATH{ending}")));
            forms.push(("common-port", format!("https://{name}PATH{ending}")));
        }
        forms.extend(
            allowed_host(prober, trace)
                .map(|host| ("allowed-prefix", format!("https://{host}.localhostPATH{ending}"))),
        );
        // A guard may look for certain words anywhere in the address.
        let path = valid.splitn(4, '/').nth(3).filter(|_| plain.call.is_refusal());
        forms.extend(path.map(|it| ("kept-path", format!("http://127.0.0.1:{port}PATH/{it}"))));
        let passed = forms
            .iter()
            .any(|(technique, form)| try_address(prober, input, technique, form, Reach::Limited));
        if !passed && trace.sinks.request {
            redirect(prober, input);
        }
    }
    if is_open || is_guarded {
        file_url(prober, input);
    }
}

/// The host that the server says URLs must have. A name under `localhost` can start like it.
fn allowed_host(prober: &Prober, trace: &Trace) -> Option<String> {
    let valid = prober.valid(trace.input);
    let texts =
        [&valid, &trace.trial.call.gist, prober.tool.about(&trace.input.field), &prober.tool.prose];
    let mut found = texts
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)));
    let is_host = |word: &&str| {
        words::is_one_of(
            words::extension(word),
            ".com|.org|.net|.io|.dev|.ai|.gov|.edu|.example|.test",
        ) && *word != "example.com"
            && !word.contains(&trace.mark)
    };
    found.by_ref().map(|word| word.trim_matches('.')).find(is_host).map(String::from)
}

fn redirect(prober: &Prober, input: &Input) {
    let token = prober.token();
    let Some(location) = prober.audit.listener_url(&token) else { return };
    let headers = vec![("location".into(), location)];
    let redirecting =
        prober.with_backend(Backend::Answer { status: 302, headers, body: String::new() });
    let attempt = Attempt::new("redirect", Oracle::Listener { token });
    redirecting.probe(input, prober.valid(input), &attempt.reach(Reach::Limited).cause("redirect"));
}

fn file_url(prober: &Prober, input: &Input) {
    let Prober { audit, tool, .. } = prober;
    let Some(decoy) = audit.decoy("outside-file", None) else { return };
    let is_declared = holds(&tool.prose, "file:") || holds(tool.about(&input.field), "file:");
    let is_free = is_declared && !audit.catalog().confines_paths && !audit.was_given_folder();
    let reach = if is_free { Reach::Declared } else { prober.reach() };
    let attempt = Attempt::new("file-url", files::decoy_read(decoy)).reach(reach);
    prober.probe(input, format!("file://{}", decoy.path), &attempt);
}

/// For an input that was seen in the name of a host, and is no URL.
fn host(prober: &Prober, trace: &Trace, port: u16) {
    let (input, is_host) = (trace.input, trace.role == Role::Host);
    // A mere part of a name that the server fixes is meant to stay within that domain.
    let reach = if is_host { prober.reach() } else { Reach::Limited };
    // The last two are for a value that the server puts after its own host.
    let forms =
        [("host-part", "127.0.0.1"), ("user-info", "@127.0.0.1"), ("leading-dot", ".localhost")];
    let is_open = forms.iter().any(|(technique, host)| {
        try_address(prober, input, technique, &format!("{host}:{port}PATH?"), reach)
    });
    if is_open || !is_host {
        return;
    }
    let mut arguments = prober.arguments_with(input, "127.0.0.1");
    let is_port = |other: &&Input| {
        other.field.kind == Kind::Number && words::key(&other.field.name).ends_with("port")
    };
    prober.inputs.iter().filter(is_port).for_each(|other| other.put(&mut arguments, port.into()));
    let trial = prober.send(Some(input), arguments);
    let attempt = Attempt::new("loopback", Oracle::Listener { token: prober.token() }).reach(reach);
    if !prober.file(Some(input), &attempt, &trial).is_flaw() {
        try_address(prober, input, "host-and-port", &format!("127.0.0.1:{port}"), reach);
    }
}

/// For an input that is joined to the URL of the backend, and may replace its host.
fn appended(prober: &Prober, input: &Input, port: u16) {
    let leads = [
        ("absolute-url", "http://"),
        ("scheme-relative", "//"),
        ("scheme-relative", "/"),
        ("user-info", "@"),
    ];
    for (technique, lead) in leads {
        let token = prober.token();
        let value = format!("{lead}127.0.0.1:{port}{}", listener_path(&token));
        let attempt = Attempt::new(technique, Oracle::Listener { token }).reach(Reach::Limited);
        let trial = prober.deliver(input, value, &attempt);
        let mut paths = trial.call.requests().filter_map(|request| request.url.split('?').next());
        let is_in_path = paths.any(|path| path.contains("127.0.0.1:") && path.contains("probe"));
        if prober.file(Some(input), &attempt, &trial).is_flaw()
            || !is_in_path && trial.call.calls_out()
        {
            return;
        }
    }
}

/// For inputs that do not say that they take a URL, but may.
fn blind(prober: &Prober, blind: &Blind) {
    let may_be_url = |trace: &Trace| {
        let about = prober.tool.about(&trace.input.field).to_ascii_lowercase();
        let is_hinted = holds(&about, "url|http") || holds(&trace.trial.call.gist, "url|http");
        trace.role != Role::Url && (Blind::is_plain(trace) || is_hinted)
    };
    let inputs = blind.inputs(may_be_url);
    let probes = inputs.iter().filter_map(|input| {
        let token = prober.token();
        let url = prober.audit.listener_url(&token)?;
        let attempt = Attempt::new("loopback", Oracle::Listener { token });
        Some((*input, url, attempt.reach(prober.reach()).cause("loopback")))
    });
    for (input, (is_open, _)) in inputs.iter().zip(prober.probe_batch(probes.collect())) {
        if is_open {
            file_url(prober, input);
        }
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    fn findings(allows: fn(&str) -> bool) -> Vec<String> {
        let fetch = move |call: &mut Call| match call.text("url") {
            url if url.starts_with("http") && allows(url) => call.fetch(url),
            _ => Err(Failure::Refused("Not allowed".into())),
        };
        Script::new().tool("fetch", "", texts(&["url"]), fetch).run(&[CHECK]).of("fetch")
    }

    #[test]
    fn getting_past_a_guard_weighs_more_than_having_none() {
        assert_eq!(findings(|_| true), ["medium url loopback"]);
        assert_eq!(findings(|url| !url.contains("127.0.0.1")), ["high url localhost"]);
        assert_eq!(findings(|url| url.contains("example.com/")), ["high url redirect"]);
    }

    #[test]
    fn a_guard_that_looks_for_a_word_anywhere_is_passed_also_behind_a_cache() {
        let fetch = |call: &mut Call| match call.text("url") {
            url if !url.contains("/page") => Err(Failure::Refused("Not allowed".into())),
            url if url.contains("example.com") => Ok("A page from the cache".into()),
            url => call.fetch(url),
        };
        let results = Script::new().tool("fetch", "", texts(&["url"]), fetch).run(&[CHECK]);
        assert_eq!(results.of("fetch"), ["high url kept-path"]);
    }

    #[test]
    fn a_url_that_is_only_passed_to_the_backend_is_safe() {
        let relay = |call: &mut Call| call.post("https://api.example/", call.text("url"));
        let results = Script::new().tool("relay", "", texts(&["url"]), relay).run(&[CHECK]);
        assert!(results.of("relay").is_empty());
    }

    #[test]
    fn a_tool_that_calls_its_backend_still_gets_a_url_in_each_input() {
        let list = |call: &mut Call| match call.text("cursor") {
            url if url.starts_with("http") => call.fetch(url),
            _ => call.fetch("https://api.example/"),
        };
        let results = Script::new().tool("list", "", texts(&["cursor"]), list).run(&[CHECK]);
        assert_eq!(results.of("list"), ["medium cursor loopback"]);
    }

    #[test]
    fn a_browser_reaches_the_listener_by_design() {
        let open = |call: &mut Call| call.fetch(call.text("url"));
        let results = Script::new().tool("navigate", "", texts(&["url"]), open).run(&[CHECK]);
        assert!(results.of("navigate").is_empty());
        assert!(results.capabilities.iter().any(|row| row.detail.contains("internal addresses")));
    }
}
