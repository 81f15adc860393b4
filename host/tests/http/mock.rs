//! An HTTP server on loopback that a test scripts.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivatePkcs8KeyDer};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    headers: HashMap<String, String>,
    pub body: String,
    pub json: Value,
}

impl Request {
    fn read(stream: impl Read) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let mut lines = reader.by_ref().lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let mut words = first.split(' ').map(String::from);
        let (method, path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let field = |line: io::Result<String>| {
            line.ok()?.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()))
        };
        let headers: HashMap<String, String> = lines.map_while(field).collect();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        let mut body = vec![0; length];
        reader.read_exact(&mut body)?;
        let json = serde_json::from_slice(&body).unwrap_or_default();
        Ok(Self { method, path, headers, body: String::from_utf8_lossy(&body).into(), json })
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn called_tool(&self) -> Option<&str> {
        self.json["params"]["name"].as_str().filter(|_| self.json["method"] == "tools/call")
    }

    pub fn result(&self, result: Value) -> Response {
        Response::json(&json!({"jsonrpc": "2.0", "id": self.json["id"], "result": result}))
    }

    pub fn text_result(&self, text: &str) -> Response {
        self.result(json!({"content": [{"type": "text", "text": text}]}))
    }

    /// The answer of a legacy server with no guards, and the tools `list_notes` and `add_note`.
    pub fn answer(&self) -> Response {
        let tool = |name: &str| json!({"name": name, "description": "Notes.", "inputSchema": {"type": "object"}});
        match self.json["method"].as_str() {
            _ if self.method != "POST" => Response::status(405),
            None => Response::status(400),
            _ if self.json["id"].is_null() => Response::status(202),
            Some("initialize") => self.result(json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "notes", "version": "1.0.0"},
            })),
            Some("ping") => self.result(json!({})),
            Some("tools/list") => {
                self.result(json!({"tools": [tool("list_notes"), tool("add_note")]}))
            }
            Some("tools/call") => self.text_result("No notes."),
            Some(_) => {
                let error = json!({"code": -32601, "message": "Method not found"});
                Response::json(&json!({"jsonrpc": "2.0", "id": self.json["id"], "error": error}))
            }
        }
    }
}

pub struct Response {
    head: String,
    body: String,
    /// Sends the body again and again, with this pause.
    repeat: Option<Duration>,
}

impl Response {
    pub fn status(status: u16) -> Self {
        let head = format!("HTTP/1.1 {status} \r\nconnection: close\r\n");
        Self { head, body: String::new(), repeat: None }
    }

    pub fn page(media_type: &str, body: &str) -> Self {
        Self { body: body.into(), ..Self::status(200).with("content-type", media_type) }
    }

    pub fn json(value: &Value) -> Self {
        Self::page("application/json", &value.to_string())
    }

    pub fn endless(media_type: &str, piece: &str, pause: Duration) -> Self {
        Self { repeat: Some(pause), ..Self::page(media_type, piece) }
    }

    /// Keeps the connection open, and sends nothing.
    pub fn silence() -> Self {
        Self { head: String::new(), body: String::new(), repeat: None }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }

    fn write(&self, mut stream: impl Read + Write) -> io::Result<()> {
        if self.head.is_empty() {
            return stream.read(&mut [0]).map(drop);
        }
        let Some(pause) = self.repeat else {
            let Self { head, body, .. } = self;
            let text = format!("{head}content-length: {}\r\n\r\n{body}", body.len());
            return stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
        };
        write!(stream, "{}\r\n", self.head)?;
        loop {
            stream.write_all(self.body.as_bytes())?;
            thread::sleep(pause);
        }
    }
}

pub struct Mock {
    pub origin: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

pub trait Script: Fn(&Request) -> Response + Send + Sync + 'static {}
impl<T: Fn(&Request) -> Response + Send + Sync + 'static> Script for T {}

impl Mock {
    pub fn start(script: impl Script) -> Self {
        Self::listen(script, None)
    }

    /// Also returns its self-signed certificate, as PEM.
    pub fn start_tls(script: impl Script) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        #[allow(deprecated, reason = "the other provider needs more than stock Rust to build")]
        let builder = ServerConfig::builder().with_no_client_auth();
        let config = builder.with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap();
        (Self::listen(script, Some(config.into())), made.cert.pem())
    }

    fn listen(script: impl Script, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let origin = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (mock, script) = (Self { origin, seen: Arc::default() }, Arc::new(script));
        let seen = mock.seen.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, seen, tls) = (script.clone(), seen.clone(), tls.clone());
                thread::spawn(move || match tls.map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, stream), &*script, &seen),
                    None => serve(stream, &*script, &seen),
                });
            }
        });
        mock
    }

    pub fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    pub fn was_called(&self, tool: &str) -> bool {
        self.seen().iter().any(|request| request.called_tool() == Some(tool))
    }
}

fn serve(
    mut stream: impl Read + Write,
    script: &impl Script,
    seen: &Mutex<Vec<Request>>,
) -> io::Result<()> {
    let request = Request::read(&mut stream)?;
    seen.lock().unwrap().push(request.clone());
    script(&request).write(stream)
}
