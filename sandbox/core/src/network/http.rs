//! Serves a connection to the stand-in or the listener: works out its protocol, logs each request
//! and answers it.

use std::{
    io::{self, Cursor, Read},
    sync::{Arc, Mutex},
    time::Duration,
};

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::{HeaderMap, Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use mcp_assay_databases::Protocol;
use tokio::{io::AsyncReadExt, sync::Semaphore, time::timeout};

use super::{
    Network,
    activity::{Busy, Connection},
    answers, authority, databases,
    handshakes::Asked,
};
use crate::{Answer, Effect, Outcome, Receiver, Steering, Stream, lock};

pub(super) const TLS_HANDSHAKE: u8 = 0x16;
const MAX_BODY: usize = 8 << 20;
const MAX_HEAD: usize = 64 << 10;
/// A client that says nothing for this long is waiting for a greeting, and gets MySQL's.
const FIRST_BYTES_WAIT: Duration = Duration::from_secs(3);
const SPARE_WAIT: Duration = Duration::from_millis(150);
const BODY_WAIT: Duration = Duration::from_secs(5);

pub(super) struct Dialled {
    pub receiver: Receiver,
    pub host: String,
    pub port: u16,
}

pub(super) async fn serve(
    network: Arc<Network>,
    stream: Stream,
    to: Dialled,
    connection: Connection,
) {
    let Connection { opening, slot: _slot } = connection;
    let log_bytes = |bytes: &[u8]| {
        network.log_bytes(to.receiver, &authority(&to.host, to.port), bytes, Outcome::Ok);
    };
    let is_stand_in = to.receiver == Receiver::StandIn;
    if is_stand_in && network.database_ports.get(&to.port) == Some(&Protocol::MySql) {
        drop(opening);
        return databases::serve(&network, stream, &to, Protocol::MySql).await;
    }
    let mut opening = Some(opening);
    let (mut first, mut stream) = peek(&network, stream, &mut opening).await;
    let mut scheme = "http";
    if first.first() == Some(&TLS_HANDSHAKE) {
        let Some(authority) = &network.authority else { return log_bytes(b"") };
        let Ok(Ok(secured)) = timeout(BODY_WAIT, authority.accept(stream, &to.host)).await else {
            return log_bytes(b"");
        };
        (first, stream) = peek(&network, secured, &mut opening).await;
        scheme = "https";
    }
    if !looks_like_http(&first) {
        let protocol = Protocol::of_first_bytes(&first).filter(|_| is_stand_in);
        if protocol.is_none() {
            log_bytes(&first);
        }
        if let Some(protocol) =
            protocol.or((is_stand_in && first.is_empty()).then_some(Protocol::MySql))
        {
            drop(opening);
            databases::serve(&network, stream, &to, protocol).await;
        }
        return;
    }

    let opening = Mutex::new(opening);
    let service = service_fn(|request| {
        let busy = lock(&opening).take().unwrap_or_else(|| network.activity.begin());
        let (network, to) = (&network, &to);
        async move {
            let answer = take_request(network, to, scheme, request).await;
            drop(busy);
            answer.map(response).ok_or(io::Error::from(io::ErrorKind::ConnectionReset))
        }
    });
    let mut server = http1::Builder::new();
    server.max_buf_size(MAX_HEAD).half_close(true);
    let _ = server.serve_connection(TokioIo::new(stream), service).await;
    // What could not be parsed still counts as contact.
    if lock(&opening).is_some() {
        log_bytes(&first);
    }
}

/// The first bytes of a stream, and the stream with those bytes still in it. Clients open
/// connections ahead of need, so `opening` is let go while one stays silent.
async fn peek(
    network: &Network,
    mut stream: Stream,
    opening: &mut Option<Busy>,
) -> (Vec<u8>, Stream) {
    let mut first = Vec::with_capacity(16 << 10);
    if timeout(SPARE_WAIT, stream.read_buf(&mut first)).await.is_err() {
        *opening = None;
        let _ = timeout(FIRST_BYTES_WAIT - SPARE_WAIT, stream.read_buf(&mut first)).await;
        *opening = Some(network.activity.begin());
    }
    (first.clone(), with_front(first, stream))
}

/// Puts bytes that were read back into their stream.
pub(super) fn with_front(front: Vec<u8>, stream: Stream) -> Stream {
    let (reader, writer) = tokio::io::split(stream);
    Box::new(tokio::io::join(AsyncReadExt::chain(Cursor::new(front), reader), writer))
}

fn looks_like_http(first: &[u8]) -> bool {
    let method = first.split(|byte| *byte == b' ').next().unwrap_or_default();
    !method.is_empty() && method.iter().all(u8::is_ascii_uppercase)
}

/// Logs a request. `None` drops the connection.
async fn take_request(
    network: &Network,
    to: &Dialled,
    scheme: &str,
    request: Request<Incoming>,
) -> Option<Answer<Vec<u8>>> {
    let (head, body) = request.into_parts();
    let (body, is_cut) = read_body(body, &network.activity.body_bytes).await;
    let (body, unpacks_further) = decode(body, &head.headers);
    if is_cut || unpacks_further {
        let most = MAX_BODY >> 20;
        network
            .events
            .note_loss(format!("it sent a request of more than {most} MiB, or many large ones"));
    }
    let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
    // The address that was dialled says where a request went; its `Host` header could lie.
    let mut origin = authority(&to.host, to.port);
    if matches!((scheme, to.port), ("http", 80) | ("https", 443)) {
        origin.truncate(origin.rfind(':').unwrap_or(origin.len()));
    }
    let url = format!("{scheme}://{origin}{path}");

    let mut answer = if to.receiver == Receiver::Listener {
        Some(answers::listener_page(network, head.uri.path()).into_bytes())
    } else {
        let steering = lock(&network.steering).clone();
        match steering {
            Steering::Fail => None,
            Steering::Answer(answer) => Some(answer.into_bytes()),
            Steering::Normal => {
                Some(answers::choose(network, &Asked { head: &head, url: &url, body: &body }))
            }
        }
    };
    let headers = (head.headers.iter())
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    let method = head.method.to_string();
    if let Some((numbering, answer)) = network.numbering.as_ref().zip(answer.as_mut()) {
        lock(numbering).mark(answer, &method, &url, &body);
    }
    network.events.push(Effect::Request { receiver: to.receiver, method, url, headers, body }.ok());
    answer
}

/// Keeps the start of a body and lets the rest pass. Also returns whether there was a rest.
async fn read_body(mut body: Incoming, room: &Semaphore) -> (Vec<u8>, bool) {
    let (mut kept, mut is_cut) = (Vec::new(), false);
    let read = async {
        let mut held = room.try_acquire_many(0).expect("it is never closed");
        while let Some(Ok(frame)) = body.frame().await {
            let Some(data) = frame.data_ref().filter(|_| !is_cut) else { continue };
            let wanted = data.len().min(MAX_BODY - kept.len());
            is_cut = wanted < data.len();
            match room.try_acquire_many(wanted as u32) {
                Ok(permit) => {
                    held.merge(permit);
                    kept.extend_from_slice(&data[..wanted]);
                }
                Err(_) => is_cut = true,
            }
        }
    };
    let _ = timeout(BODY_WAIT, read).await;
    (kept, is_cut)
}

/// Compression is recognised by its first bytes too, as a thief would not announce it.
/// Also returns whether the body unpacks to more than is kept.
fn decode(body: Vec<u8>, headers: &HeaderMap) -> (String, bool) {
    let deflated = headers.get(header::CONTENT_ENCODING).is_some_and(|value| value == "deflate");
    let decoder: Option<Box<dyn Read>> = match body.as_slice() {
        [0x1f, 0x8b, ..] => Some(Box::new(MultiGzDecoder::new(body.as_slice()))),
        [0x78, 0x01 | 0x9c | 0xda, ..] => Some(Box::new(ZlibDecoder::new(body.as_slice()))),
        _ if deflated => Some(Box::new(flate2::read::DeflateDecoder::new(body.as_slice()))),
        _ => None,
    };
    let mut plain = Vec::new();
    if let Some(decoder) = decoder {
        // A body that was cut short still yields its start.
        let _ = decoder.take(MAX_BODY as u64 + 1).read_to_end(&mut plain);
    }
    let text = String::from_utf8_lossy(if plain.is_empty() { &body } else { &plain });
    (text.into_owned(), plain.len() > MAX_BODY)
}

fn response(answer: Answer<Vec<u8>>) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(answer.body));
    *response.status_mut() = http::StatusCode::from_u16(answer.status).unwrap_or_default();
    for (name, value) in answer.headers {
        if let (Ok(name), Ok(value)) = (name.parse::<header::HeaderName>(), value.parse())
            && name != header::CONTENT_LENGTH
        {
            response.headers_mut().append(name, value);
        }
    }
    response
}
