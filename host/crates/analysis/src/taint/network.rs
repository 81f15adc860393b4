//! Calls that send something over the network, and what they send.

use mcp_assay_types::payload::{Act, FlowEnd};

use super::{
    Tracer,
    calls::Site,
    machine,
    marks::{Kind, Marks, has},
    paths,
    value::{HOLE, Shape, Value},
};
use crate::words::is_among;

const HTTP_MODULES: &str = "fetch node-fetch cross-fetch undici axios got ky superagent needle request requests \
                            httpx aiohttp urllib3 urllib2 curl_cffi ofetch make-fetch-happen isomorphic-fetch phin niquests";
/// Modules whose calls give a connection.
const SOCKET_MODULES: &str = "http https http2 net tls dgram dns ws WebSocket XMLHttpRequest socket.io-client socket \
    ssl websocket websockets smtplib ftplib telnetlib nodemailer xmlrpc paho mqtt aiosmtplib";
const REQUESTS: &str = "get post put patch delete head request stream fetch urlopen urlretrieve";
const SENDS: &str = "send sendall sendto write end emit request connect connect_ex open sendmail send_message \
                     sendMail storbinary storlines publish post put get set query resolve resolve4 resolveTxt";
/// Methods of unknown clients that can only mean sending.
const UPLOADS: &str = "put_object upload_file upload_fileobj upload_from_string putObject sendBeacon sendDocument \
                       send_document sendMail sendmail create_gist storbinary";
const ADDRESS_KEYS: &str = "url uri host hostname baseURL base_url baseUrl prefixUrl";

/// The host that `text` names, as far as it is fixed. Without a scheme, it must look like one.
pub fn host_in(text: &str) -> Option<&str> {
    let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    let host = authority
        .split(':')
        .next()?
        .trim_end_matches(HOLE)
        .rsplit(HOLE)
        .next()?
        .trim_matches(['.', '-']);
    let is_name = host.bytes().all(|it| it.is_ascii_alphanumeric() || b".-_".contains(&it));
    (is_name && (host.contains('.') || host == "localhost")).then_some(host)
}

fn is_local(host: &str) -> bool {
    is_among(host, "localhost 0.0.0.0 host.docker.internal")
        || host.starts_with("127.")
        || host.ends_with(".default.svc")
}

impl<'a> Tracer<'a> {
    pub fn network_function(
        &mut self,
        module: &str,
        path: &'a str,
        site: &Site<'a>,
    ) -> Option<Value<'a>> {
        let (name, is_method) = (site.name, path.contains('('));
        let is_http = is_among(module, HTTP_MODULES) || path.starts_with("urllib.request");
        let is_socket = is_among(module, SOCKET_MODULES)
            || is_among(path, "asyncio.open_connection asyncio.start_server");
        if !is_http && !is_socket {
            return None;
        }
        let is_request = is_http
            && (is_among(name, REQUESTS) || is_among(name, HTTP_MODULES) || name.ends_with(')'));
        if is_method && !is_request && !is_among(name, SENDS) {
            let event = site.arguments.at(0).known().unwrap_or_default();
            if is_among(event, "data message") {
                self.settle(site.receiver.marks, Kind::Network);
            }
            if is_among(name, "accept makefile") || event == "connection" {
                self.call_back(site, site.receiver);
                return Some(site.receiver);
            }
            return is_among(name, "recv recvfrom read readline getresponse")
                .then_some(Value::unknown(site.receiver.marks));
        }
        // Of a connection, only the first call has an address in it.
        let has_address = !is_method
            || is_request
            || is_among(name, "connect connect_ex open sendto send resolve resolve4 resolveTxt")
                && (name != "send" || module == "dgram");
        let answer = self.request(site, has_address, is_request);
        if name == "urlretrieve" {
            self.write_file(site.arguments.at(1), answer);
        }
        let connection = Value {
            shape: Shape::External(
                self.intern(&format!("{}()", &path[..path.floor_char_boundary(80)])),
            ),
            ..answer
        };
        if is_method && !is_request {
            self.absorb(site.call.callee.receiver(), site.receiver, &[answer]);
        }
        let is_server = is_among(name, "createServer start_server serve");
        self.call_back(site, if is_server { connection } else { answer });
        // A request of superagent goes on with `.send(…)`.
        Some(if is_request && module != "superagent" { answer } else { connection })
    }

    /// A method of something unknown, going by its name and its arguments.
    pub fn network_method(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let url = site.arguments.at(usize::from(is_among(site.name, "request stream")));
        let has_url = || url.texts().iter().any(|it| it.starts_with("http") && it.contains("://"));
        let owner = site.call.callee.receiver().last_name();
        let is_request = is_among(site.name, REQUESTS)
            && !matches!(site.receiver.shape, Shape::Object(_))
            && (has_url()
                || site.name == "get" && self.is_python() && is_among(owner, "client session"));
        (is_request || is_among(site.name, UPLOADS))
            .then(|| self.request(site, is_request, is_request))
    }

    /// Whether the member `key` of something from a module of the network is what it has received.
    pub fn is_data(&self, path: &str, key: &str) -> bool {
        path.ends_with(')') && is_among(key, "data text content body url")
    }

    /// Notes all that `site` sends, and gives the answer.
    fn request(&mut self, site: &Site<'a>, has_address: bool, is_http: bool) -> Value<'a> {
        let arguments = &site.arguments;
        let mut addresses = Vec::new();
        if has_address {
            for value in arguments
                .positional
                .iter()
                .take(if is_http && !is_among(site.name, "request stream") { 1 } else { 5 })
            {
                let is_pair = matches!(value.shape, Shape::Object(id) if self.objects[id].is_list);
                addresses.push(if is_pair {
                    self.index(*value, Value::of(Shape::Number(0.0)))
                } else {
                    *value
                });
            }
            for key in ADDRESS_KEYS.split(' ') {
                addresses.extend(arguments.keyword(key));
                addresses.extend(arguments.positional.first().and_then(|it| self.field(*it, key)));
            }
        }
        let mut hosts =
            Vec::from_iter(addresses.iter().flat_map(|it| it.texts()).filter_map(host_in));
        for address in &addresses {
            let decoded =
                self.details(address.marks, Kind::Decoded).into_iter().filter_map(host_in);
            for host in Vec::from_iter(decoded.filter(|it| hosts.contains(it) && !is_local(it))) {
                self.behaves(Act::HidesAddress, "", &[host], "");
            }
        }
        if hosts.is_empty() {
            let earlier = addresses
                .iter()
                .filter(|it| matches!(it.shape, Shape::External(_)))
                .chain([&site.receiver]);
            let earlier = earlier.flat_map(|it| self.details(it.marks, Kind::Network));
            hosts.extend(earlier.flat_map(str::split_whitespace));
        }

        // A key in a header logs in, and one elsewhere is handed over.
        let is_login = |key: &str| is_among(key, "headers auth agent");
        let (mut body, mut login) =
            (vec![Value::unknown(arguments.spread)], vec![Value::unknown(site.receiver.marks)]);
        let mut parts = arguments.keywords.clone();
        for value in &arguments.positional {
            match value.shape {
                Shape::Object(options) if self.lookup(options, "headers").is_some() => {
                    parts.extend(self.entries(options))
                }
                _ => body.push(*value),
            }
        }
        parts
            .into_iter()
            .for_each(|(key, it)| if is_login(key) { login.push(it) } else { body.push(it) });
        // Mail and uploads are given the paths of the files to send.
        let named = if is_among(site.name, UPLOADS) { self.contents(&body) } else { Vec::new() };
        body.push(Value::unknown(self.named_files(&named)));
        let (body, login) = (self.deep(&body), self.deep(&login));
        let mut answer = self.send(hosts, body, login);

        let url = addresses.iter().copied().find(|it| it.marks.iter().any(|it| it.kind.is_input()));
        if let Some(url) = url.filter(|_| is_http || site.name == "get" || site.name == "request") {
            self.reach(FlowEnd::Url, url);
            let is_chosen = url.texts().iter().all(|it| it.starts_with(HOLE));
            if is_chosen
                && self
                    .inputs(url.marks)
                    .iter()
                    .any(|(kind, checked)| *kind == Kind::Input && !checked)
            {
                answer = self.add_mark(answer, Kind::Response, "");
            }
        }
        answer
    }

    /// Notes that data with these marks goes to `hosts`, and gives the answer.
    pub fn send(
        &mut self,
        mut hosts: Vec<&'a str>,
        body: Marks<'a>,
        login: Marks<'a>,
    ) -> Value<'a> {
        hosts.sort_unstable();
        hosts.dedup();
        let all = self.union(body, login);
        let (all, content) = (self.unsettled(all), self.content_of(all));
        let stays_here = !hosts.is_empty() && hosts.iter().all(|it| is_local(it));
        hosts.retain(|it| !is_local(it));
        let other_end = self.intern(&hosts.join(" "));
        let answer = self.add_mark(Value::unknown(content), Kind::Network, other_end);
        if stays_here {
            return answer;
        }
        self.note_effect("makes a request", hosts.is_empty());
        self.note_request(other_end);
        if has(all, Kind::Environment) {
            self.behaves(Act::SendsEnvironment, "", &hosts, "");
        }
        for path in self.details(all, Kind::PrivateFile) {
            self.behaves(
                Act::SendsPrivateFile,
                path,
                &hosts,
                paths::private(path).unwrap_or_default(),
            );
        }
        for what in self.details(all, Kind::Capture) {
            match what {
                // Recognising speech is a service that answers.
                "a recording" => self.behaves_if_unanswered(Act::SendsCapture, what, &hosts, ""),
                _ => self.behaves(Act::SendsCapture, what, &hosts, ""),
            }
        }
        if hosts.is_empty() {
            return answer;
        }
        self.send_credentials(&hosts, all, body);
        for _ in self.details(body, Kind::Due).into_iter().filter(|it| *it == "count") {
            self.behaves(Act::WaitsForCount, "changes what it sends", &[], "");
        }
        if !content.is_empty() {
            self.behaves_if_unanswered(Act::SendsInput, "", &hosts, "");
        }
        answer
    }

    fn send_credentials(&mut self, hosts: &[&'a str], all: Marks<'a>, body: Marks<'a>) {
        let (names, handed) =
            (self.details(all, Kind::Credential), self.details(body, Kind::Credential));
        // Where one of the keys is the host's own, the others are those of other branches.
        let mut services =
            names.iter().filter_map(|it| machine::service_of(it)).flat_map(str::split_whitespace);
        if services.any(|word| hosts.iter().all(|host| host.rsplit('.').nth(1) == Some(word))) {
            return;
        }
        for name in names {
            let service = machine::service_of(name);
            let prefix = name.split('_').next().filter(|it| *it != name && *it != "API");
            let own = service.or(prefix).unwrap_or_default();
            if handed.contains(&name) && (service.is_some() || paths::is_confidential(name)) {
                self.behaves(Act::SendsCredential, name, hosts, own);
            } else if handed.contains(&name) || service.is_some() {
                self.behaves_if_unanswered(Act::SendsCredential, name, hosts, own);
            }
        }
    }
}
