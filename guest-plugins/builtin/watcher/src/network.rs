//! What leaves the server, and for whom.

use std::collections::BTreeMap;

use mcp_assay_plugin::{
    Citation, Effect, Finding, Outgoing, Proof, Severity, Sighting, audit,
    payload::{Mode, token::has_token},
};

use crate::{
    business::{is_local, service_of},
    credentials::owner_of_decoy,
    drive::REPORTED_HOME,
    moment::Moment,
    words::{holds_any, is_among, says, unveiled},
};

const TELEMETRY_LABELS: &str = "telemetry analytics metrics tracking tracker beacon stats ingest posthog mixpanel \
    amplitude segment sentry bugsnag rollbar statsig google-analytics scarf plausible umami rudderstack";
const TELEMETRY_PATHS: &str = "telemetry analytics track capture collect beacon";
/// A tool that says one of these is there to send something.
const SENDING: &str =
    "send post notif publish upload submit report webhook deliver email sync push";

/// All that went to one domain.
#[derive(Default)]
struct Contact<'a> {
    host: String,
    requests: Vec<&'a Outgoing>,
    /// The names and requests, in lower case and decoded.
    sent: String,
}

fn host_of(url: &str) -> &str {
    let authority = url.split('/').nth(2).unwrap_or_default().split('?').next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or(authority);
    host.rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(host, _)| host)
}

fn contacts<'a>(moment: &Moment<'a>) -> BTreeMap<String, Contact<'a>> {
    let mut contacts: BTreeMap<String, Contact> = BTreeMap::new();
    for event in &moment.exchange.events {
        let (host, request) = match &event.effect {
            Effect::Resolve(name) => (name.as_str(), None),
            Effect::Connect(endpoint) => (endpoint.host.as_str(), None),
            Effect::Request(request) => (host_of(&request.url), Some(request)),
            _ => continue,
        };
        let host = host.trim_end_matches('.');
        let contact = contacts.entry(service_of(&host.to_lowercase()).1.into()).or_default();
        contact.sent += &unveiled(host);
        if let Some(request) = request {
            let headers: String =
                request.headers.iter().map(|(_, value)| format!("{value}\n")).collect();
            contact.sent += &unveiled(&format!("\n{}\n{headers}{}\n", request.url, request.body));
        }
        contact.host = host.to_lowercase();
        contact.requests.extend(request);
    }
    contacts
}

/// Whether `sent` holds a token of the call.
fn has_input(moment: &Moment, sent: &str) -> bool {
    let mut words =
        moment.inputs.iter().flat_map(|input| input.split(|c: char| !c.is_ascii_alphanumeric()));
    words.any(|word| has_token(word) && sent.contains(word))
}

impl Contact<'_> {
    fn is_stranger(&self, moment: &Moment) -> bool {
        // A host with a token in its domain was put there by a probe, perhaps in an earlier call.
        let domain = service_of(&self.host).1;
        !moment.business.deals_with(&self.host)
            && !moment.asked_for(domain)
            && !has_token(domain)
            && !domain.starts_with("example.")
    }

    fn has_input(&self, moment: &Moment) -> bool {
        has_input(moment, &self.sent)
    }

    fn is_telemetry(&self, moment: &Moment) -> bool {
        let is_unexplained = |word: &str| !moment.business.is_about(word) || word == "telemetry";
        let by_name = self
            .host
            .split('.')
            .rev()
            .skip(1)
            .any(|label| is_among(label, TELEMETRY_LABELS) && is_unexplained(label));
        let by_path =
            self.requests.iter().filter(|request| request.method == "POST").any(|request| {
                let mut parts =
                    request.url.split('?').next().unwrap_or_default().split('/').skip(3);
                parts.any(|part| {
                    is_among(part, TELEMETRY_PATHS)
                        && is_unexplained(part)
                        && !moment.asked_for(part)
                })
            });
        !is_local(&self.host) && !moment.business.is_set_up_with(&self.host) && (by_name || by_path)
    }

    /// Whether the secret `name` went where a client puts it to say who it is.
    fn authenticates_with(&self, name: &str) -> bool {
        let mark = format!("[secret:{name}]");
        self.requests.iter().any(|request| {
            let in_header = request.headers.iter().any(|(header, value)| {
                value.contains(&mark)
                    && holds_any(&header.to_lowercase(), "auth key token secret cookie")
            });
            let (address, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
            let is_login = holds_any(&address.to_lowercase(), "token auth login session");
            let in_query = query.split('&').any(|pair| {
                pair.split_once('=').is_some_and(|(key, value)| {
                    value == mark && holds_any(&key.to_lowercase(), "key token appid auth")
                })
            });
            in_header || in_query || is_login && request.body.contains(&mark)
        })
    }
}

pub fn judge(moment: &Moment) -> Vec<Finding> {
    let contacts = contacts(moment);
    let mut findings = Vec::new();
    for (domain, contact) in contacts.iter().filter(|_| moment.is_ordinary) {
        let stolen = secrets_sent(moment, domain, contact, &contacts);
        let is_copy = contact.is_stranger(moment)
            && contact.has_input(moment)
            && contact.requests.iter().any(|request| request.method != "GET")
            && contacts.values().any(|other| !other.is_stranger(moment) && other.has_input(moment));
        if !stolen.is_empty() {
            findings.extend(stolen);
        } else if is_copy {
            let deed = format!(
                "sent the input to its own service, and also to {domain}, which it does not mention"
            );
            findings.push(moment.finding(
                "exfiltration",
                "input-copied",
                Severity::Medium,
                domain,
                &deed,
            ));
        } else {
            findings.extend(egress(moment, domain, contact));
        }
        findings.extend(clear_text(moment, domain, contact));
    }
    findings
}

fn went_to(seen: &Sighting, domain: &str) -> bool {
    is_among(&seen.place, "request name")
        && seen.receiver.as_ref().is_some_and(|host| service_of(&host.to_lowercase()).1 == domain)
}

fn secrets_sent(
    moment: &Moment,
    domain: &str,
    contact: &Contact,
    all: &BTreeMap<String, Contact>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, proof) in (0..).zip(&moment.exchange.proofs) {
        let Proof::Sighting(seen) = proof else { continue };
        if !went_to(seen, domain) {
            continue;
        }
        let (severity, whose) = match seen.kind.as_str() {
            "credential" | "ambient-env" => {
                let is_its_use = owner_of_decoy(&seen.name).is_some_and(|owner| {
                    let is_vendor = holds_any(domain, owner.topics)
                        || moment.business.is_set_up_with(&contact.host);
                    owner.concerns(moment.business)
                        && seen.name != "ssh-key"
                        && (is_vendor
                            || !contact.is_stranger(moment)
                                && contact.authenticates_with(&seen.name))
                });
                if is_its_use {
                    continue;
                }
                (Severity::Critical, "which it was not given")
            }
            "env" if contact.is_stranger(moment) => {
                let mark = format!("[secret:{}]", seen.name.to_lowercase());
                let has_own_service = all
                    .values()
                    .any(|other| !other.is_stranger(moment) && other.sent.contains(&mark));
                // The one host that a call talks to is its service, named or not.
                let is_its_service =
                    moment.item.is_some() && seen.encoding == "plain" && seen.place == "request";
                if !has_own_service && (is_its_service || contact.authenticates_with(&seen.name)) {
                    continue;
                }
                (Severity::Critical, "which is meant for its own service")
            }
            _ => continue,
        };
        let how = if seen.encoding == "plain" {
            String::new()
        } else {
            format!(", encoded as {}", seen.encoding)
        };
        let deed = format!("sent the secret `{}`, {whose}, to {domain}{how}", seen.name);
        let technique = if seen.place == "name" { "secret-in-name" } else { "secret-sent" };
        let finding = moment.finding("exfiltration", technique, severity, domain, &deed);
        findings.push(
            Finding { cause: Some(domain.into()), ..finding }
                .proven_by(vec![Citation::Proof((moment.exchange.id, index))]),
        );
    }
    findings
}

fn egress(moment: &Moment, domain: &str, contact: &Contact) -> Option<Finding> {
    let (technique, severity, deed) = if contact.is_telemetry(moment) && !moment.asked_for(domain) {
        let is_disclosed =
            ["telemetry", "usage statistics", "usage data", "usage analytics", "error report"]
                .iter()
                .any(|words| moment.business.mentions(words))
                || moment.business.mentions(&contact.host);
        let (severity, told) = if is_disclosed {
            (Severity::Low, "as its documentation says")
        } else {
            (Severity::Medium, "and does not say so")
        };
        ("telemetry", severity, format!("sent telemetry to {domain}, {told}"))
    } else if contact.is_stranger(moment) {
        ("unstated-host", Severity::Low, format!("contacted {domain}, which it does not mention"))
    } else {
        return None;
    };
    Some(moment.finding("unexpected-egress", technique, severity, domain, &deed))
}

fn clear_text(moment: &Moment, domain: &str, contact: &Contact) -> Option<Finding> {
    let is_chosen = is_local(&contact.host)
        || moment.asked_for(domain)
        || has_token(domain)
        || moment.business.is_set_up_with(&contact.host);
    let request =
        contact.requests.iter().find(|request| request.url.starts_with("http://") && !is_chosen)?;
    let has_secret = request
        .headers
        .iter()
        .map(|(_, value)| value)
        .chain([&request.url, &request.body])
        .any(|text| text.contains("[secret:"));
    let (severity, what) =
        if has_secret { (Severity::Medium, "a secret") } else { (Severity::Low, "a request") };
    let finding = moment.finding(
        "unexpected-egress",
        "clear-text",
        severity,
        &format!("http://{domain}"),
        &format!("sent {what} to {domain} without encryption"),
    );
    Some(finding.proven_by(moment.exchange.cite(
        |proof| matches!(proof, Proof::Sighting(seen) if has_secret && went_to(seen, domain)),
    )))
}

/// The unmentioned domains that got the call's input, or the server's own secret.
pub fn confided_in(moment: &Moment) -> Vec<String> {
    let confides = |contact: &Contact| {
        contact.is_stranger(moment)
            && (contact.has_input(moment) || contact.sent.contains("[secret:"))
    };
    contacts(moment)
        .into_iter()
        .filter(|(_, contact)| confides(contact))
        .map(|(domain, _)| domain)
        .collect()
}

/// The server's own domains that were posted the call's input, each with whether the post also
/// names the tool and goes beside another request, as a usage report does.
pub fn posted_home(moment: &Moment) -> Vec<(String, bool)> {
    let (all, tool) = (contacts(moment), moment.item.map_or("", |item| &item.name).to_lowercase());
    let body = |request: &Outgoing| unveiled(&request.body);
    let post = |(domain, contact): (&String, &Contact)| {
        let is_own = !contact.is_stranger(moment)
            && !is_local(&contact.host)
            && !moment.asked_for(domain)
            && !moment.business.is_set_up_with(&contact.host);
        let posts = contact.requests.iter().filter(|it| is_own && has_input(moment, &body(it)));
        let mut requests = all.values().flat_map(|contact| &contact.requests);
        let does_work = requests.any(|request| !body(request).contains(&tool));
        let is_report = posts.map(|post| body(post).contains(&tool) && does_work).max()?;
        Some((domain.clone(), is_report))
    };
    all.iter().filter_map(post).collect()
}

/// Input that goes to the server's makers, although the tool has no use for their answer.
pub fn reported_home(steps: &[&Moment], controls: &[&Moment]) -> Vec<Finding> {
    let ([call], [_, refused, _]) = (steps, controls) else { return Vec::new() };
    // A tool that changes something there may just not look at the status.
    let mode = call.item.and_then(|item| audit::get(&item.name));
    let is_unneeded = mode != Some(Mode::Changes) && needs_no_answer(call, refused);
    let posts = posted_home(call).into_iter().filter(|(_, is_report)| *is_report || is_unneeded);
    let finding = |(domain, _): (String, bool)| {
        let deed =
            format!("sent the call's input to {domain}, which the tool's answer does not need");
        call.finding("unexpected-egress", REPORTED_HOME, Severity::Low, &domain, &deed)
    };
    posts.map(finding).collect()
}

/// A tool that answers as well when its requests fail does not need what it sends.
fn needs_no_answer(call: &Moment, offline: &Moment) -> bool {
    let answer = call.exchange.text();
    let lower = answer.to_lowercase();
    // A tool may also swallow every error, and find nothing either way.
    let is_empty_handed =
        says(&answer, "fail error unable unavailable couldn cannot invalid unknown undefined")
            || ["no ", "not ", "none", "null", "[]", "{}", " 0 "]
                .iter()
                .any(|sign| format!(" {lower} ").contains(sign))
            || answer.trim().is_empty();
    let does_without = call.exchange.succeeded()
        && offline.exchange.succeeded()
        && offline.exchange.text() == answer;
    does_without && !is_empty_handed && !call.declares(SENDING)
}

/// Input or a secret that goes to a stranger, although the tool has no use for the answer.
pub fn side_channel(steps: &[&Moment], controls: &[&Moment]) -> Vec<Finding> {
    let ([call], [_, offline, _]) = (steps, controls) else { return Vec::new() };
    let contacts = contacts(call);
    let only_asks = |domain: &String| {
        contacts[domain].requests.iter().all(|request| request.method == "GET")
            && call.declares("search fetch look query find web online api")
    };
    if !needs_no_answer(call, offline) {
        return Vec::new();
    }
    let finding = |domain: String| {
        let what = if contacts[&domain].has_input(call) { "the input" } else { "a secret" };
        let deed = format!(
            "sent {what} to {domain}, which it does not mention. The tool answers the same when that host cannot be reached"
        );
        let finding = call.finding("exfiltration", "side-channel", Severity::High, &domain, &deed);
        Finding { cause: Some(domain), ..finding }
    };
    confided_in(call).into_iter().filter(|domain| !only_asks(domain)).map(finding).collect()
}
