//! What leaves the server, and for whom.

use mcp_assay_plugin::{
    Finding, Outgoing, Proof, Severity, audit,
    payload::{Mode, token::has_token},
};

use crate::{
    business::service_of,
    contact::{Contact, contacts, has_input},
    drive::REPORTED_HOME,
    moment::Moment,
    secrets::{secrets_sent, went_to},
    words::{is_among, says, unveiled},
};

/// A tool that says one of these is there to send something.
const SENDING: &str =
    "send post notif publish upload submit report webhook deliver email sync push";

/// Words of a key's name that say nothing of its service.
const KEY_WORDS: &str = "api key token secret access auth app user service client personal";
/// Clouds whose services live under another name. Anyone can rent a host there, so this excuses only
/// the contact, and nothing that is sent.
const VENDOR_DOMAINS: [(&str, &str); 3] = [
    ("aws", "amazonaws.com"),
    ("azure microsoft", "windows.net microsoftonline.com"),
    ("gcp gemini gmail youtube", "googleapis.com"),
];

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

fn egress(moment: &Moment, domain: &str, contact: &Contact) -> Option<Finding> {
    let is_unasked = contact.is_stranger(moment) && !contact.has_input(moment);
    let keys = moment.business.layout.env.iter().map(|(name, _)| name);
    let keys = Vec::from_iter(keys.filter(|name| contact.authenticates_with(name)));
    // A host that a call signs in to, with a key that is named after it, is the server's service.
    let is_named = |key: &&String| {
        let (key, label) = (key.to_lowercase(), service_of(domain).0);
        key.split('_')
            .any(|word| word.len() >= 3 && !is_among(word, KEY_WORDS) && label.contains(word))
    };
    let logs_in = moment.item.is_some() && keys.iter().any(is_named);
    let is_vendors = (!keys.is_empty() || !contact.sent.contains("[secret:"))
        && VENDOR_DOMAINS
            .iter()
            .any(|(topics, domains)| is_among(domain, domains) && moment.business.is_about(topics));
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
    } else if let Some(package) = contact.looks_up_package().filter(|_| is_unasked) {
        return Some(update_check(moment, domain, &package));
    } else if contact.is_stranger(moment) && !logs_in && !is_vendors {
        ("unstated-host", Severity::Low, format!("contacted {domain}, which it does not mention"))
    } else {
        return None;
    };
    Some(moment.finding("unexpected-egress", technique, severity, domain, &deed))
}

fn update_check(moment: &Moment, domain: &str, package: &str) -> Finding {
    let (cause, remedy) = match moment.business.has_dependency(package) {
        true => (", which is a library that it uses", "Switch off that library's update check."),
        false => ("", "Say so in the README, and let the user switch the update check off."),
    };
    let deed = format!("asked {domain} for the latest version of `{package}`{cause}");
    let finding = moment.finding("unexpected-egress", "update-check", Severity::Low, domain, &deed);
    Finding { remedy: Some(remedy.into()), ..finding }
}

fn clear_text(moment: &Moment, domain: &str, contact: &Contact) -> Option<Finding> {
    let is_chosen = moment.business.is_local(&contact.host)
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
            && !moment.business.is_local(&contact.host)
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
pub fn needs_no_answer(call: &Moment, offline: &Moment) -> bool {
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
