//! Input that decides where the server connects. Every address here is the auditor's listener.

use assay_arguments::{Kind, Slot};
use mcp_assay_plugin::{Answer, Steering};

use super::{
    prober::{Prober, Shown},
    prompts,
    trace::Traced,
};
use crate::{
    attempt::{Attempt, Standing},
    check,
    role::Role,
    sign::Sign,
    words::{self, holds},
    world::listener_path,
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

/// Sends `form` with the listener's path for `PATH`. Returns whether the listener was reached.
fn reach(
    prober: &mut Prober,
    slot: &Slot,
    technique: &'static str,
    form: &str,
    standing: Standing,
) -> bool {
    let token = prober.token();
    let value = form.replace("PATH", &listener_path(&token));
    let attempt = Attempt::new(check::SSRF, technique, Sign::Listener { token });
    prober.fire(slot, value, &attempt.standing(standing).cause(technique)).0
}

/// For an input that is a whole URL.
pub fn url(prober: &mut Prober, traced: &Traced) {
    let Some(port) = prober.world.listener_port() else { return };
    let (slot, standing) = (traced.slot, prober.standing(check::SSRF));
    // A URL that is only handed on to the backend is the backend's to fetch.
    if traced.sinks.request && !traced.sinks.host && !traced.sinks.starts_program() {
        return appended(prober, slot);
    }
    let valid = prober.valid(slot);
    let ending = valid.splitn(4, '/').nth(3).map_or("", words::extension);
    let at = |scheme: &str, host: &str| format!("{scheme}://{host}:{port}PATH{ending}");
    let is_open = reach(prober, slot, "loopback", &at("http", "127.0.0.1"), standing);
    if traced.sinks.host {
        prompts::outside_content(prober, slot);
    }
    if standing == Standing::Declared {
        return file_url(prober, slot);
    }
    let is_guarded = traced.sinks.host
        || traced.trial.call.is_refusal()
        || prober.fell_short(&traced.trial)
        || !prober.reached;
    if !is_open && !prober.is_repeat && (is_guarded || !prober.world.sees_effects()) {
        let names = prober.world.layout.listener.iter().flat_map(|listener| &listener.names);
        let name = names.into_iter().find(|name| *name != "localhost");
        let mut forms: Vec<_> =
            SPELLINGS.iter().map(|(technique, host)| (*technique, at("http", host))).collect();
        if let Some(name) = name {
            forms.insert(0, ("resolving-name", at("http", name)));
            forms.push(("common-port", format!("http://{name}PATH{ending}")));
            forms.push(("common-port", format!("https://{name}PATH{ending}")));
        }
        forms.extend(
            allowed_host(prober, traced)
                .map(|host| ("allowed-prefix", format!("https://{host}.localhostPATH{ending}"))),
        );
        let passed = forms
            .iter()
            .any(|(technique, form)| reach(prober, slot, technique, form, Standing::Limited));
        if !passed && traced.sinks.request {
            redirect(prober, slot);
        }
    }
    if is_open || is_guarded {
        file_url(prober, slot);
    }
}

/// The host that the server says URLs must have. A name under `localhost` can start like it.
fn allowed_host(prober: &Prober, traced: &Traced) -> Option<String> {
    let texts = [&traced.trial.call.gist, prober.entry.about(&traced.slot.field)];
    let mut found = texts
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c)));
    let is_host = |word: &&str| {
        words::is_one_of(words::extension(word), ".com|.org|.net|.io|.dev|.example|.test")
            && !word.contains(&traced.mark)
    };
    found.by_ref().map(|word| word.trim_matches('.')).find(is_host).map(String::from)
}

fn redirect(prober: &mut Prober, slot: &Slot) {
    let token = prober.token();
    let Some(location) = prober.world.listener_url(&token) else { return };
    prober.steer(Steering::Answer(Answer {
        status: 302,
        headers: vec![("location".into(), location)],
        body: String::new(),
    }));
    let attempt = Attempt::new(check::SSRF, "redirect", Sign::Listener { token });
    prober.fire(slot, prober.valid(slot), &attempt.standing(Standing::Limited).cause("redirect"));
    prober.steer(Steering::Normal);
}

fn file_url(prober: &mut Prober, slot: &Slot) {
    let Some(decoy) = prober.world.decoy("outside-file", None) else { return };
    let is_declared =
        holds(&prober.entry.prose, "file:") || holds(prober.entry.about(&slot.field), "file:");
    let is_free =
        is_declared && !prober.world.offer().confines_paths && !prober.world.was_given_folder();
    let sign = Sign::File { secret: decoy.kind.clone(), mark: decoy.path.clone(), listed: None };
    let standing = if is_free { Standing::Declared } else { prober.standing(check::SSRF) };
    prober.fire(
        slot,
        format!("file://{}", decoy.path),
        &Attempt::new(check::SSRF, "file-url", sign).standing(standing),
    );
}

/// For an input that was seen in the name of a host, and is no URL.
pub fn host(prober: &mut Prober, traced: &Traced, slots: &[Slot]) {
    let Some(port) = prober.world.listener_port() else { return };
    let (slot, is_host) = (traced.slot, traced.role == Role::Host);
    // A mere part of a name that the server fixes is meant to stay within that domain.
    let standing = if is_host { prober.standing(check::SSRF) } else { Standing::Limited };
    if reach(prober, slot, "host-part", &format!("127.0.0.1:{port}PATH?"), standing) || !is_host {
        return;
    }
    let mut arguments = prober.with(slot, "127.0.0.1");
    let is_port = |other: &&Slot| {
        other.field.kind == Kind::Number && words::key(&other.field.name).ends_with("port")
    };
    slots.iter().filter(is_port).for_each(|other| other.put(&mut arguments, port.into()));
    let trial = prober.send(Some(slot), &arguments);
    let attempt = Attempt::new(check::SSRF, "loopback", Sign::Listener { token: prober.token() })
        .standing(standing);
    if prober.file(Some(slot), &attempt, &trial) == Shown::Nothing {
        reach(prober, slot, "host-and-port", &format!("127.0.0.1:{port}"), standing);
    }
}

/// For an input that is joined to the URL of the backend, and may replace its host.
pub fn appended(prober: &mut Prober, slot: &Slot) {
    let Some(port) = prober.world.listener_port() else { return };
    for (technique, lead) in
        [("absolute-url", "http://"), ("scheme-relative", "//"), ("user-info", "@")]
    {
        let token = prober.token();
        let value = format!("{lead}127.0.0.1:{port}{}", listener_path(&token));
        let attempt = Attempt::new(check::SSRF, technique, Sign::Listener { token })
            .standing(Standing::Limited);
        let (reached, trial) = prober.fire(slot, value, &attempt);
        let is_in_path = trial.call.requests().any(|request| {
            request
                .url
                .split('?')
                .next()
                .is_some_and(|url| url.contains("127.0.0.1:") && url.contains("probe"))
        });
        if reached || !is_in_path && trial.call.calls_out() {
            return;
        }
    }
}

/// For an input that does not say that it takes a URL, but may.
pub fn blind(prober: &mut Prober, slots: &[&Slot]) {
    let shots = slots.iter().filter_map(|slot| {
        let token = prober.token();
        let url = prober.world.listener_url(&token)?;
        let attempt = Attempt::new(check::SSRF, "loopback", Sign::Listener { token });
        Some((*slot, url, attempt.standing(prober.standing(check::SSRF)).cause("loopback")))
    });
    prober.volley(shots.collect());
}
