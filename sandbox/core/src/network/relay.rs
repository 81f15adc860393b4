//! Passes a connection, unchanged, to a real backend that the user allowed.

use std::{io, time::Duration};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use super::{Network, activity::Connection, authority, http::TLS_HANDSHAKE};
use crate::{Effect, Outcome, Receiver, Stream};

const CONNECT_WAIT: Duration = Duration::from_secs(10);
const CHUNK: usize = 16 << 10;

pub(super) async fn serve(
    network: &Network,
    stream: Stream,
    (host, port): &(String, u16),
    connection: Connection,
) {
    let Connection { opening, slot: _slot } = connection;
    let authority = authority(host, *port);
    let backend = timeout(CONNECT_WAIT, TcpStream::connect((host.as_str(), *port))).await;
    let Ok(Ok(mut backend)) = backend else {
        return network.log_bytes(Receiver::Relay, &authority, b"", Outcome::Failed);
    };
    network.log_bytes(Receiver::Relay, &authority, b"", Outcome::Ok);
    drop(opening);

    let _ = backend.set_nodelay(true);
    let (mut from_backend, mut to_backend) = backend.split();
    let (mut from_program, mut to_program) = tokio::io::split(stream);
    let outward = async {
        let (mut chunk, mut encrypted) = (vec![0; CHUNK], false);
        while let length @ 1.. = from_program.read(&mut chunk).await? {
            // Some protocols switch to TLS after a plain greeting.
            encrypted |= chunk[..length].starts_with(&[TLS_HANDSHAKE, 3]);
            if !encrypted {
                log_chunk(network, &authority, &chunk[..length]);
            }
            to_backend.write_all(&chunk[..length]).await?;
        }
        to_backend.shutdown().await
    };
    let inward = async {
        tokio::io::copy(&mut from_backend, &mut to_program).await?;
        to_program.shutdown().await
    };
    let _: io::Result<_> = tokio::try_join!(outward, inward);
}

fn log_chunk(network: &Network, authority: &str, chunk: &[u8]) {
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut request = httparse::Request::new(&mut headers);
    let Ok(httparse::Status::Complete(head_length)) = request.parse(chunk) else {
        return network.log_bytes(Receiver::Relay, authority, chunk, Outcome::Ok);
    };
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let effect = Effect::Request {
        receiver: Receiver::Relay,
        method: request.method.unwrap_or_default().into(),
        url: format!("http://{authority}{}", request.path.unwrap_or_default()),
        headers: request.headers.iter().map(|h| (h.name.to_lowercase(), text(h.value))).collect(),
        body: text(&chunk[head_length..]),
    };
    network.events.push(effect.ok());
}
