//! A web server on a loopback port of its own.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivateKeyDer};

pub struct Web {
    /// `127.0.0.1:PORT`
    pub host: String,
    connections: Arc<AtomicUsize>,
}

impl Web {
    /// Answers `/to/URL` with a redirect to URL, `/missing` with 404, and the rest with `body`.
    pub fn plain(body: &[u8]) -> Self {
        Self::start(body.to_vec(), None)
    }

    /// The same over TLS, with its certificate in PEM.
    pub fn secure(body: &[u8]) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "the other provider needs a C toolchain")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], key);
        (Self::start(body.to_vec(), Some(Arc::new(config.unwrap()))), made.cert.pem())
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }

    fn start(body: Vec<u8>, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let connections = Arc::new(AtomicUsize::new(0));
        let count = connections.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                count.fetch_add(1, SeqCst);
                let _ = match tls.clone().map(|config| ServerConnection::new(config).unwrap()) {
                    Some(session) => answer(StreamOwned::new(session, stream), &body),
                    None => answer(stream, &body),
                };
            }
        });
        Self { host, connections }
    }
}

fn answer(mut stream: impl Read + Write, body: &[u8]) -> std::io::Result<()> {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let status = match path.strip_prefix("/to/") {
        Some(url) => format!("302 Found\r\nLocation: {url}"),
        None if path == "/missing" => "404 Not Found".into(),
        None => "200 OK".into(),
    };
    let length = body.len();
    write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n")?;
    stream.write_all(body)?;
    stream.flush()
}
