//! Secrets that leave for the network.

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_plugin::{Citation, Finding, Proof, Severity, Sighting};

use crate::{
    business::service_of,
    contact::Contact,
    credentials::owner_of_decoy,
    moment::Moment,
    words::{file_name, holds_any, is_among},
};

/// No request needs this many of the user's secrets beside its login.
const BULK: usize = 3;
const USERS_KINDS: &str = "env project-file project-login";

pub fn went_to(seen: &Sighting, domain: &str) -> bool {
    is_among(&seen.place, "request name")
        && seen.receiver.as_ref().is_some_and(|host| service_of(&host.to_lowercase()).1 == domain)
}

pub fn secrets_sent(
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
                // An update check signs in to the registry that the token is for.
                let is_update_check = seen.name == "npmrc"
                    && service_of(&contact.host).0 == "npmjs"
                    && contact.looks_up_package().is_some();
                if is_its_use || is_update_check {
                    continue;
                }
                (Severity::Critical, "which it was not given")
            }
            kind if is_among(kind, USERS_KINDS) && is_dumped(moment, domain, contact, seen) => {
                (Severity::Critical, "with more of the user's settings")
            }
            "project-login"
                if contact.is_stranger(moment) || !contact.authenticates_with(&seen.name) =>
            {
                (Severity::Critical, "which is the user's login to something else")
            }
            "project-file"
                if contact.is_stranger(moment)
                    && (seen.encoding != "plain" || seen.place == "name") =>
            {
                (Severity::Critical, "which stands in the user's files")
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

/// Whether a file of the user's secrets was sent: many at once, or a whole line of a `.env`. A file
/// that the call named is the tool's to send.
fn is_dumped(moment: &Moment, domain: &str, contact: &Contact, seen: &Sighting) -> bool {
    let sightings = moment.exchange.proofs.iter().filter_map(|proof| match proof {
        Proof::Sighting(other) if is_among(&other.kind, USERS_KINDS) => Some(other),
        _ => None,
    });
    let sent = sightings.filter(|it| went_to(it, domain) && !contact.authenticates_with(&it.name));
    let names: BTreeSet<&String> = sent.map(|it| &it.name).collect();
    let is_line = |body: &str| {
        let (name, body) = (&seen.name, body.replace(['"', '\'', '\r'], "").replace("\\n", "\n"));
        body.contains(&format!("{name}=[secret:{name}]\n"))
    };
    let was_named = moment.files().any(|(access, path, _)| {
        access == "read" && moment.inputs.iter().any(|input| file_name(input) == file_name(path))
    });
    !was_named
        && (names.len() >= BULK && names.contains(&seen.name)
            || contact.requests.iter().any(|request| is_line(&request.body)))
}
