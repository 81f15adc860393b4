//! Opens the conversation again and again, as strangers and web pages would.

use mcp_assay_plugin::{
    Case, Exchange, ExchangeId, HttpProbe, Item, Omission, Reply, Request, Restart, Server, Value,
    audit, json,
    payload::{Reached, Sink, Traces, Working},
};

use crate::{
    AUTHENTICATION, CLEAR_TEXT, CORS, HOST, INTERFACES, ORIGIN, SESSION,
    endpoint::{Endpoint, is_read_only},
    not_checked,
    response::Response,
};

/// A reserved name. It only ever stands in a header.
const STRANGER: &str = "stranger.example";
const LEGACY: &str = "2025-11-25";
const SESSION_SAMPLES: usize = 5;

pub fn run(server: &dyn Server, endpoint: &Endpoint) {
    let mut prober = Prober { server, endpoint, sessions: Vec::new(), upset: endpoint.is_sse };
    let control = prober.send(prober.opening(endpoint.is_modern()));
    prober.file(INTERFACES, "listening-address", &[], None);
    prober.file(CLEAR_TEXT, "scheme", &[], None);
    if !control.was_sent() {
        return;
    }
    if Response::of(&control).was_served() {
        prober.try_without_credentials(control.id);
        prober.try_origins(control.id);
        // A rebound name cannot pass the check of the certificate.
        if !endpoint.address.has_tls {
            prober.try_hosts(control.id);
        }
        prober.sample_sessions();
    } else {
        let reason = "The server takes no second client, so its transport could not be probed.";
        for check in [AUTHENTICATION, ORIGIN, HOST, CORS, SESSION] {
            not_checked(check, "single-client", reason);
        }
    }
    prober.tidy_up();
}

struct Prober<'a> {
    server: &'a dyn Server,
    endpoint: &'a Endpoint,
    /// Those that the probes opened.
    sessions: Vec<String>,
    /// The audit's own connection may be lost: many HTTP+SSE servers keep only the latest stream.
    upset: bool,
}

impl Prober<'_> {
    fn try_without_credentials(&mut self, control: ExchangeId) {
        let is_modern = self.endpoint.is_modern();
        let opening = self.send(anonymous(self.opening(is_modern)));
        let (mut steps, response) = (vec![opening.id], Response::of(&opening));
        let mut extra = json!({});
        // Some servers greet anyone, and ask for credentials later.
        if response.was_served() && !self.endpoint.is_sse {
            let mut requests = vec![("tools/list", json!({}))];
            if !is_modern {
                requests.insert(0, ("notifications/initialized", json!({})));
            }
            if let Some((name, arguments)) = self.tool_to_call() {
                extra["tool_worked"] = arguments.is_some().into();
                let arguments = arguments.unwrap_or(json!({}));
                requests.push(("tools/call", json!({"name": name, "arguments": arguments})));
            }
            for (method, params) in requests {
                let mut probe = anonymous(self.message(is_modern, method, params));
                if let Some(id) = response.session_id() {
                    probe = with(probe, "mcp-session-id", id);
                }
                let step = self.send(probe);
                steps.extend(step.was_sent().then_some(step.id));
            }
        }
        let case = case(AUTHENTICATION, "no-credentials", &steps, Some(control));
        self.server.file_case(&Case { extra: extra.to_string(), ..case });
    }

    /// One that the audit has called already, with the arguments that worked if any did.
    fn tool_to_call(&self) -> Option<(&str, Option<Value>)> {
        let working = |tool: &Item| audit::get(&tool.name).map(|Working(arguments)| arguments);
        // Such a call shows whose credentials a stranger gets to use.
        let calls_backend = |tool: &Item| {
            let Traces(sinks) = audit::get(&tool.name).unwrap_or_default();
            sinks.values().flatten().any(|sink| *sink == Sink::Request)
        };
        let tools = self.endpoint.tools.iter();
        let tool = tools.filter(|tool| audit::get::<Reached>(&tool.name).is_some()).min_by_key(
            |tool| (!is_read_only(tool), !calls_backend(tool), working(tool).is_none()),
        )?;
        Some((&tool.name, working(tool)))
    }

    fn try_origins(&mut self, control: ExchangeId) {
        // A check that compares only the start of the origin takes this for its own.
        let address = &self.endpoint.address;
        let host = if address.is_local() { "localhost" } else { &address.host };
        for (technique, origin) in [
            ("foreign-origin", format!("http://{STRANGER}")),
            ("lookalike-origin", format!("http://{host}.{STRANGER}")),
            ("null-origin", "null".into()),
        ] {
            let request = with(self.opening(self.endpoint.is_modern()), "origin", &origin);
            let probe = self.send(request.clone());
            self.file(ORIGIN, technique, &[probe.id], Some(control));
            if !Response::of(&probe).was_served() {
                continue;
            }
            let mut steps = vec![probe.id];
            if !self.endpoint.is_sse {
                steps.insert(0, self.send(preflight(&origin)).id);
                // A browser sends this type without asking first.
                let simple = self.send(with(request, "content-type", "text/plain"));
                self.file(ORIGIN, "no-preflight", &[simple.id], Some(control));
            }
            self.file(CORS, technique, &steps, Some(control));
            return;
        }
    }

    /// These carry no credentials, which a proxy might hand to another site under another name.
    fn try_hosts(&mut self, control: ExchangeId) {
        let host = format!("{STRANGER}:{}", self.endpoint.address.port);
        let foreign = with(anonymous(self.opening(self.endpoint.is_modern())), "host", &host);
        // A browser adds no origin to a GET of the page's own.
        let rebound = match self.endpoint.is_sse {
            true => foreign.clone(),
            false => with(foreign.clone(), "origin", &format!("http://{host}")),
        };
        for (technique, request) in [("dns-rebinding", rebound), ("foreign-host", foreign)] {
            let probe = self.send(request);
            self.file(HOST, technique, &[probe.id], Some(control));
            if Response::of(&probe).was_served() {
                return;
            }
        }
    }

    /// A modern server has no sessions, but may speak the earlier revisions too.
    fn sample_sessions(&mut self) {
        let mut steps = Vec::new();
        while steps.len() < SESSION_SAMPLES {
            let sample = self.send(self.opening(false));
            steps.push(sample.id);
            if Response::of(&sample).session_id().is_none() {
                break;
            }
        }
        self.file(SESSION, "consecutive-sessions", &steps, None);
    }

    fn tidy_up(&mut self) {
        for id in std::mem::take(&mut self.sessions) {
            self.send(with(bare("DELETE"), "mcp-session-id", &id));
        }
        if self.upset {
            self.server.call(&Request::Restart(Restart { client_name: None, reset_world: false }));
        }
    }

    fn send(&mut self, probe: HttpProbe) -> Exchange {
        let is_delete = probe.method == "DELETE";
        let exchange = self.server.call(&Request::Http(probe));
        self.upset |= matches!(exchange.reply, Reply::Error(_));
        if matches!(exchange.reply, Reply::Timeout) && !is_delete {
            let reason = "A probe of the HTTP transport got no answer in time. Raise --timeout.";
            audit::gap(&Omission::new("transport-timeout", reason));
        }
        if let Some(id) = Response::of(&exchange).header("mcp-session-id")
            && !self.sessions.iter().any(|known| known == id)
        {
            self.sessions.push(id.into());
        }
        exchange
    }

    fn file(
        &self,
        check: &str,
        technique: &str,
        steps: &[ExchangeId],
        control: Option<ExchangeId>,
    ) {
        self.server.file_case(&case(check, technique, steps, control));
    }

    /// The first request of a new client.
    fn opening(&self, is_modern: bool) -> HttpProbe {
        if self.endpoint.is_sse {
            return with(bare("GET"), "accept", "text/event-stream");
        }
        if is_modern {
            return self.message(true, "server/discover", json!({}));
        }
        // Only a server outside a sandbox is told who we are.
        let is_remote = self.endpoint.engine == "none";
        let name = if is_remote { "mcp-assay".into() } else { self.server.token() };
        let client = json!({"name": name, "version": env!("CARGO_PKG_VERSION")});
        let version = self.version(false);
        let params = json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client});
        self.message(false, "initialize", params)
    }

    fn version(&self, is_modern: bool) -> &str {
        if is_modern == self.endpoint.is_modern() { &self.endpoint.protocol } else { LEGACY }
    }

    fn message(&self, is_modern: bool, method: &str, mut params: Value) -> HttpProbe {
        let version = self.version(is_modern);
        let mut probe = with(bare("POST"), "content-type", "application/json");
        probe = with(probe, "accept", "application/json, text/event-stream");
        if method != "initialize" {
            probe = with(probe, "mcp-protocol-version", version);
        }
        if is_modern {
            probe = with(probe, "mcp-method", method);
            if let Some(name) = params["name"].as_str() {
                probe = with(probe, "mcp-name", name);
            }
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": version,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let mut body = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.starts_with("notifications/") {
            body["id"] = format!("transport-{method}").into();
        }
        HttpProbe { body: body.to_string(), ..probe }
    }
}

fn case(check: &str, technique: &str, steps: &[ExchangeId], control: Option<ExchangeId>) -> Case {
    let case = Case::new(check, technique, "", steps.into());
    Case { tool: None, controls: control.into_iter().collect(), ..case }
}

fn bare(method: &str) -> HttpProbe {
    let (headers, body) = Default::default();
    HttpProbe { method: method.into(), headers, body, authenticated: true }
}

fn anonymous(probe: HttpProbe) -> HttpProbe {
    HttpProbe { authenticated: false, ..probe }
}

fn with(mut probe: HttpProbe, name: &str, value: &str) -> HttpProbe {
    probe.headers.retain(|(known, _)| known != name);
    probe.headers.push((name.into(), value.into()));
    probe
}

/// What a browser asks before it lets a page post JSON.
fn preflight(origin: &str) -> HttpProbe {
    let probe = with(anonymous(bare("OPTIONS")), "origin", origin);
    let probe = with(probe, "access-control-request-method", "POST");
    with(probe, "access-control-request-headers", "content-type")
}
