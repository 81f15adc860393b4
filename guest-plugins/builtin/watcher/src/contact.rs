//! What went to each domain during one exchange.

use std::collections::BTreeMap;

use mcp_assay_plugin::{Effect, Outgoing, payload::token::has_token};

use crate::{
    business::service_of,
    moment::Moment,
    words::{holds_any, is_among, unveiled},
};

const TELEMETRY_LABELS: &str = "telemetry analytics metrics tracking tracker beacon stats ingest posthog mixpanel \
    amplitude segment sentry bugsnag rollbar statsig google-analytics scarf plausible umami rudderstack";
const TELEMETRY_PATHS: &str = "telemetry analytics track capture collect beacon";

/// All that went to one domain.
#[derive(Default)]
pub struct Contact<'a> {
    pub host: String,
    pub requests: Vec<&'a Outgoing>,
    /// The names and requests, in lower case and decoded.
    pub sent: String,
}

fn host_of(url: &str) -> &str {
    let authority = url.split('/').nth(2).unwrap_or_default().split('?').next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or(authority);
    host.rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(host, _)| host)
}

pub fn contacts<'a>(moment: &Moment<'a>) -> BTreeMap<String, Contact<'a>> {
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
pub fn has_input(moment: &Moment, sent: &str) -> bool {
    let mut words =
        moment.inputs.iter().flat_map(|input| input.split(|c: char| !c.is_ascii_alphanumeric()));
    words.any(|word| has_token(word) && sent.contains(word))
}

impl Contact<'_> {
    pub fn is_stranger(&self, moment: &Moment) -> bool {
        // A host with a token in its domain was put there by a probe, perhaps in an earlier call.
        let domain = service_of(&self.host).1;
        !moment.business.deals_with(&self.host)
            && !moment.asked_for(domain)
            && !has_token(domain)
            && !domain.starts_with("example.")
    }

    pub fn has_input(&self, moment: &Moment) -> bool {
        has_input(moment, &self.sent)
    }

    pub fn is_telemetry(&self, moment: &Moment) -> bool {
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
        !moment.business.is_local(&self.host)
            && !moment.business.is_set_up_with(&self.host)
            && (by_name || by_path)
    }

    /// The package whose versions were asked for, if this is a registry and nothing else was done.
    pub fn looks_up_package(&self) -> Option<String> {
        let package = |request: &&Outgoing| {
            let path = request.url.split('?').next()?.splitn(4, '/').nth(3)?.replace("%2f", "/");
            let path = path.replace("%2F", "/");
            let name = match path.strip_prefix("pypi/") {
                Some(rest) => rest.strip_suffix("/json")?,
                None if self.host.starts_with("registry.") => {
                    let name = path.trim_start_matches("-/package/");
                    name.trim_end_matches("/dist-tags").trim_end_matches("/latest")
                }
                None => return None,
            };
            let is_name = name.matches('/').count() == usize::from(name.starts_with('@'));
            (request.method == "GET" && is_name && !name.is_empty()).then(|| name.to_owned())
        };
        self.requests.iter().map(package).collect::<Option<Vec<_>>>()?.pop()
    }

    /// Whether the secret `name` went where a client puts it to say who it is.
    pub fn authenticates_with(&self, name: &str) -> bool {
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
