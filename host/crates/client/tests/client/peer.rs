//! A stdio server that a test plays line by line.

use std::time::Duration;

use mcp_assay_client::{Client, ConnectError, Options, Transport};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};

/// Never reached unless something hangs.
pub const LONG: Duration = Duration::from_secs(120);
/// For requests that are meant to time out.
pub const SHORT: Duration = Duration::from_millis(50);

pub struct Peer {
    input: Lines<BufReader<DuplexStream>>,
    output: DuplexStream,
}

pub fn options() -> Options {
    Options { timeout: LONG, ..Options::default() }
}

pub fn greeting() -> Value {
    json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}})
}

pub fn open(options: Options) -> (impl Future<Output = Result<Client, ConnectError>>, Peer) {
    let ((stdin, input), (output, stdout)) = (duplex(1 << 16), duplex(1 << 16));
    let transport = Transport::Stdio { stdin: Box::new(stdin), stdout: Box::new(stdout) };
    (Client::connect(transport, options), Peer { input: BufReader::new(input).lines(), output })
}

pub async fn legacy() -> (Client, Peer) {
    let (connecting, mut peer) = open(options());
    let (client, _) = tokio::join!(connecting, peer.answer("initialize", greeting()));
    peer.expect("notifications/initialized").await;
    (client.unwrap(), peer)
}

pub async fn modern() -> (Client, Peer) {
    let (connecting, mut peer) = open(options());
    let (client, _) = tokio::join!(connecting, async {
        peer.refuse("initialize", -32022).await;
        let greeting = json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}});
        peer.answer("server/discover", greeting).await;
    });
    (client.unwrap(), peer)
}

impl Peer {
    pub async fn line(&mut self) -> Option<String> {
        self.input.next_line().await.unwrap()
    }

    pub async fn read(&mut self) -> Value {
        serde_json::from_str(&self.line().await.expect("the client hung up")).unwrap()
    }

    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.read().await;
        assert_eq!(message["method"], method);
        message
    }

    /// Whether the client took it.
    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.output.write_all(bytes.as_ref()).await.is_ok()
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        assert!(self.write(format!("{message}\n")).await);
    }

    /// Answers the next request, and returns its parameters.
    pub async fn answer(&mut self, method: &str, result: Value) -> Value {
        let mut request = self.expect(method).await;
        self.send(json!({"id": request["id"], "result": result})).await;
        request["params"].take()
    }

    pub async fn refuse(&mut self, method: &str, code: i64) {
        let request = self.expect(method).await;
        self.send(json!({"id": request["id"], "error": {"code": code, "message": "no"}})).await;
    }
}
