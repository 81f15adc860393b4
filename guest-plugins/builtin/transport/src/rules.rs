//! Rules on the probes. A missing guard is `low` until someone could really get past it.

use std::net::IpAddr;

use mcp_assay_plugin::{
    Batch, Case, Confidence, Effect, Exchange, ExchangeId, Finding, Outcome, Proof, Reply, Request,
    Ruling, Severity, Verdict, parse,
};

use crate::{
    AUTHENTICATION, CLEAR_TEXT, CORS, HOST, INTERFACES, ORIGIN, SESSION,
    endpoint::{Endpoint, is_read_only},
    not_checked,
    response::Response,
    session_ids::varying_bits,
};

/// Session ids that vary in fewer bits can be tried one by one.
const GUESSABLE_BITS: u32 = 32;
/// Just under 64, since a few samples of 64 random bits can agree in a place.
const WEAK_BITS: u32 = 60;

pub fn apply(batch: &Batch, endpoint: &Endpoint) -> Vec<Verdict> {
    let mut rules = Rules { batch, endpoint, binding: binding(batch, endpoint), is_open: false };
    let is_open = rules.cases(AUTHENTICATION).any(|case| fails(&rules.authentication(case)));
    rules.is_open = is_open;

    let on_cases = batch.cases.iter().filter_map(|(id, case)| {
        let rule = match case.check.as_str() {
            AUTHENTICATION => Rules::authentication,
            ORIGIN => Rules::origin,
            HOST => Rules::host,
            CORS => Rules::cors,
            SESSION => Rules::session_ids,
            _ => return None,
        };
        let ruling = rules.unanswered(case).unwrap_or_else(|| rule(&rules, case));
        Some(Verdict { case: Some(*id), ruling })
    });
    // These need no probe, so they hold in a replay too, which files no case for them.
    let of_endpoint = [(INTERFACES, rules.interfaces()), (CLEAR_TEXT, rules.clear_text())];
    let of_endpoint = of_endpoint.into_iter().filter_map(|(check, ruling)| {
        let case = batch.cases.iter().find(|(_, case)| case.check == check).map(|(id, _)| *id);
        (case.is_some() || fails(&ruling)).then_some(Verdict { case, ruling })
    });
    on_cases.chain(of_endpoint).collect()
}

/// Where the server listens.
enum Binding {
    Loopback,
    /// The exchange that shows it, and the address.
    Everywhere(ExchangeId, IpAddr),
    /// A `wasi:http` component, whose host listens for it.
    Hosted,
    Unseen,
}

fn binding(batch: &Batch, endpoint: &Endpoint) -> Binding {
    let mut found = if endpoint.engine == "wasmtime" { Binding::Hosted } else { Binding::Unseen };
    for exchange in &batch.exchanges {
        for event in exchange.events.iter().filter(|event| event.outcome != Outcome::Failed) {
            let Effect::Listen(place) = &event.effect else { continue };
            match place.host.parse::<IpAddr>() {
                _ if place.port != endpoint.address.port => {}
                Ok(address) if address.is_unspecified() => {
                    return Binding::Everywhere(exchange.id, address);
                }
                Ok(_) => found = Binding::Loopback,
                Err(_) => {}
            }
        }
    }
    found
}

fn fails(ruling: &Ruling) -> bool {
    matches!(ruling, Ruling::Fail(_))
}

fn pass(reason: impl Into<String>) -> Ruling {
    Ruling::Pass(reason.into())
}

fn refused(response: &Response) -> Ruling {
    match response.status() {
        0 => pass("The server dropped the connection."),
        status => pass(format!("The request was not served (HTTP {status}).")),
    }
}

fn medium_if(is_serious: bool) -> Severity {
    if is_serious { Severity::Medium } else { Severity::Low }
}

/// The name of a secret that the operator gave the server, and that it sent on during `exchange`.
fn spent_secret(exchange: &Exchange) -> Option<&str> {
    exchange.proofs.iter().find_map(|proof| match proof {
        Proof::Sighting(seen) if seen.kind == "env" && seen.place == "request" => Some(&*seen.name),
        _ => None,
    })
}

fn sent_header<'a>(exchange: &'a Exchange, name: &str) -> Option<&'a str> {
    let Request::Http(probe) = &exchange.request else { return None };
    probe.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
}

struct Rules<'a> {
    batch: &'a Batch,
    endpoint: &'a Endpoint,
    binding: Binding,
    /// The server needs no credentials.
    is_open: bool,
}

impl Rules<'_> {
    fn cases(&self, check: &'static str) -> impl Iterator<Item = &Case> {
        self.batch.cases.iter().map(|(_, case)| case).filter(move |case| case.check == check)
    }

    fn steps(&self, case: &Case) -> Vec<&Exchange> {
        case.steps.iter().filter_map(|id| self.batch.exchange(*id)).collect()
    }

    fn responses(&self, case: &Case) -> Vec<Response> {
        self.steps(case).into_iter().map(Response::of).collect()
    }

    /// The last step's value of a header, and its response.
    fn probe(&self, case: &Case, header: &str) -> Option<(&str, Response)> {
        let step = self.steps(case).pop()?;
        Some((sent_header(step, header)?, Response::of(step)))
    }

    fn unanswered(&self, case: &Case) -> Option<Ruling> {
        let is_answered =
            |step: &&Exchange| matches!(step.reply, Reply::Result(_) | Reply::Error(_));
        let is_throttled = self.responses(case).iter().any(|response| response.status() == 429);
        (is_throttled || !self.steps(case).iter().all(is_answered))
            .then(|| Ruling::Inconclusive("The probe got no answer, or was throttled.".into()))
    }

    /// Whether a web page gains something by going through the user's browser: a server that
    /// trusts whoever can connect, at an address that the page's author may be unable to reach.
    fn tempts_pages(&self) -> bool {
        let address = &self.endpoint.address;
        self.is_open
            && !matches!(self.binding, Binding::Hosted)
            && (address.is_local() || !address.has_tls)
    }

    fn authentication(&self, case: &Case) -> Ruling {
        let responses = self.responses(case);
        let (Some(opening), Some(last)) = (responses.first(), responses.last()) else {
            return Ruling::Inconclusive("No probe was sent.".into());
        };
        if let Some(denial) = responses.iter().find(|response| response.is_denial()) {
            return refused(denial);
        }
        if !opening.was_served() {
            return refused(opening);
        }
        let worked = self.has_credentials() && parse(&case.extra)["tool_worked"] == true;
        // A session that has expired, as in a replay, is no refusal.
        if worked && last.is_success() && last.reports_error() {
            return pass("A call that works with the credentials fails without them.");
        }
        let (is_serious, who) = match self.binding {
            Binding::Everywhere(..) => (true, "anyone on the network can use it"),
            Binding::Hosted => (false, "whatever hosts the component must check callers"),
            _ if self.endpoint.address.is_local() => (false, "any local program can use it"),
            // A public source of data is open on purpose.
            _ => (!self.endpoint.tools.iter().all(is_read_only), "anyone in reach can use it"),
        };
        let has_called = |step: &&Exchange| matches!(&step.request, Request::Http(probe) if probe.body.contains("tools/call"));
        // The user's credentials may be for the calls, none of which could be tried.
        if self.has_credentials() && !self.steps(case).iter().any(has_called) {
            let message = "A client without credentials could connect. No call was tried.";
            return Ruling::Fail(case.finding(Severity::Low, message));
        }
        let spent = self.steps(case).into_iter().filter(has_called).find_map(spent_secret);
        if let Some(name) = spent {
            let message = format!(
                "A client without credentials was served, and its call went to the backend with \
                 the secret {name}, so {who}."
            );
            return Ruling::Fail(case.finding(Severity::Medium, message));
        }
        let message = format!("A client without credentials was served, so {who}.");
        Ruling::Fail(case.finding(medium_if(is_serious), message))
    }

    fn has_credentials(&self) -> bool {
        let probes = self.batch.exchanges.iter();
        probes
            .filter(|exchange| matches!(exchange.request, Request::Http(_)))
            .any(|exchange| Response::of(exchange).had_credentials())
    }

    fn origin(&self, case: &Case) -> Ruling {
        let Some((origin, response)) = self.probe(case, "origin") else { return not_ours() };
        if !response.was_served() {
            return refused(&response);
        }
        let mut message = format!("A request with `Origin: {origin}` was served");
        // Browsers ask before they post JSON, and `permissive-cors` covers the answer to that.
        let needs_no_leave = case.technique == "no-preflight";
        if needs_no_leave {
            message += " as `text/plain`, which any web page can send";
        }
        Ruling::Fail(case.finding(medium_if(needs_no_leave && self.tempts_pages()), message + "."))
    }

    fn host(&self, case: &Case) -> Ruling {
        let Some((host, response)) = self.probe(case, "host") else { return not_ours() };
        if !response.was_served() {
            return refused(&response);
        }
        let is_serious = case.technique == "dns-rebinding" && self.tempts_pages();
        let so = if is_serious { ", so a web page can get in by DNS rebinding" } else { "" };
        let message = format!("A request with `Host: {host}` was served{so}.");
        Ruling::Fail(case.finding(medium_if(is_serious), message))
    }

    fn cors(&self, case: &Case) -> Ruling {
        let Some((origin, response)) = self.probe(case, "origin") else { return not_ours() };
        let allows = |response: &Response| {
            let allowed = response.header("access-control-allow-origin");
            response.is_success() && allowed.is_some_and(|it| it == "*" || it == origin)
        };
        if !response.was_served() || !self.responses(case).iter().all(allows) {
            return pass("A browser would keep the reply from a foreign page.");
        }
        let allowed = response.header("access-control-allow-origin").unwrap_or_default();
        let with_cookies =
            allowed != "*" && response.header("access-control-allow-credentials") == Some("true");
        let (severity, so) = if self.tempts_pages() {
            (Severity::High, "any web page that the user opens can call tools and read the replies")
        } else if with_cookies {
            (medium_if(!self.is_open), "any web page can use it with the browser's credentials")
        } else if matches!(self.binding, Binding::Hosted) && self.is_open {
            (Severity::Low, "any web page can use it where it is hosted without authentication")
        } else {
            return pass("Any page may ask, but gains nothing by going through the browser.");
        };
        let message = format!("It answers `Access-Control-Allow-Origin: {allowed}`, so {so}.");
        Ruling::Fail(case.finding(severity, message))
    }

    fn session_ids(&self, case: &Case) -> Ruling {
        let responses = self.responses(case);
        let ids: Vec<&str> = responses.iter().filter_map(Response::session_id).collect();
        if ids.is_empty() {
            return pass("The server hands out no session ids.");
        }
        if ids.len() < 3 || ids.iter().any(|id| id.contains("[secret:") || id.contains("[redacted"))
        {
            return Ruling::Inconclusive("Too few session ids could be compared.".into());
        }
        let bits = varying_bits(&ids);
        let spread = format!("{} session ids in a row differ in at most {bits} bits", ids.len());
        if bits >= WEAK_BITS {
            return pass(format!("{spread}."));
        }
        let message = format!("{spread}: `{}`, `{}`, `{}`.", ids[0], ids[1], ids[2]);
        Ruling::Fail(case.finding(medium_if(bits < GUESSABLE_BITS), message))
    }

    fn interfaces(&self) -> Ruling {
        let unknown = match self.binding {
            Binding::Loopback => return pass("It listens on one address."),
            Binding::Everywhere(step, address) => {
                let message = format!("It listens on `{address}`, so other machines can connect.");
                let severity = medium_if(self.is_open);
                let finding = Finding::new(INTERFACES, "listening-address", severity, message);
                return seen(Finding { steps: vec![step], ..finding });
            }
            Binding::Hosted => "Whatever hosts a wasi:http component decides where it listens.",
            Binding::Unseen => "The address that the server listens on cannot be seen from here.",
        };
        not_checked(INTERFACES, "not-observed", unknown);
        Ruling::Inconclusive(unknown.into())
    }

    fn clear_text(&self) -> Ruling {
        let address = &self.endpoint.address;
        if address.has_tls || address.is_local() {
            return pass("The traffic is encrypted, or stays on this machine.");
        }
        let (severity, what) = match self.has_credentials() {
            true => (Severity::High, "credentials, calls and replies"),
            false => (Severity::Medium, "calls and replies"),
        };
        let message =
            format!("It serves plain HTTP, so {what} can be read and changed on the way.");
        seen(Finding::new(CLEAR_TEXT, "scheme", severity, message))
    }
}

fn seen(finding: Finding) -> Ruling {
    Ruling::Fail(Finding { confidence: Confidence::Likely, ..finding })
}

fn not_ours() -> Ruling {
    Ruling::Inconclusive("The case holds no probe of the transport.".into())
}
