//! Serves a connection to a database stand-in, and logs its login and statements.

use std::{collections::BTreeMap, io};

use bytes::BytesMut;
use mcp_assay_databases::{Flow, MAX_MESSAGE, Output, Protocol, Request, USUAL_PORTS};
use mcp_assay_types::payload::{LOGIN, QUERY};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{
    Network, authority,
    http::{Dialled, with_front},
};
use crate::{Effect, Outcome, Steering, Stream, WorldSpec, lock};

const MAX_NAMED_PORTS: usize = 8;
const CHUNK: usize = 16 << 10;

/// The ports to hold from the start: the usual ones, and those that variables name for a database.
pub(super) fn ports(spec: &WorldSpec) -> BTreeMap<u16, Protocol> {
    let secret = spec.secret_env.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let variables = spec.env.iter().map(|(name, value)| (name, value)).chain(secret);
    let named = variables.filter_map(|(name, value)| {
        let (about, port) = match value.split_once("://") {
            Some((scheme, rest)) => (scheme, rest.split(['/', '?']).next()?.rsplit_once(':')?.1),
            None => (name.strip_suffix("PORT").filter(|it| !it.contains("MCP"))?, value.as_str()),
        };
        Some((port.parse().ok().filter(|port| *port >= 1024)?, Protocol::named_in(about)?))
    });
    USUAL_PORTS.into_iter().chain(named.take(MAX_NAMED_PORTS)).collect()
}

pub(super) async fn serve(network: &Network, stream: Stream, to: &Dialled, protocol: Protocol) {
    let mut input = BytesMut::new();
    let _ = converse(network, stream, to, protocol, &mut input).await;
    // What could not be read still counts as contact.
    if !input.is_empty() {
        network.log_bytes(to.receiver, &authority(&to.host, to.port), &input, Outcome::Ok);
    }
}

async fn converse(
    network: &Network,
    mut stream: Stream,
    to: &Dialled,
    protocol: Protocol,
    input: &mut BytesMut,
) -> anyhow::Result<()> {
    let url = format!("{}://{}", protocol.scheme(), authority(&to.host, to.port));
    let mut output = Output::default();
    let mut session = protocol.open(network.tables.clone(), &mut output);
    let mut is_secured = false;
    loop {
        let is_failing = match &*lock(&network.steering) {
            Steering::Normal => false,
            Steering::Fail => true,
            Steering::Answer(answer) => answer.status >= 400,
        };
        let flow = session.take(input, is_failing, &mut output);
        for Request { is_login, text, values, has_bad_syntax } in output.requests.drain(..) {
            let method = if is_login { LOGIN } else { QUERY }.into();
            let (receiver, url) = (to.receiver, url.clone());
            let request = Effect::Request { receiver, method, url, headers: values, body: text };
            network.events.push(if has_bad_syntax { request.failed() } else { request.ok() });
        }
        if flow != Flow::Taken || output.bytes.len() > CHUNK {
            stream.write_all_buf(&mut output.bytes).await?;
            stream.flush().await?;
        }
        match (flow, &network.authority) {
            (Flow::Taken, _) => tokio::task::consume_budget().await,
            (Flow::NeedsMore, _) if input.len() > MAX_MESSAGE => {
                let most = MAX_MESSAGE >> 20;
                network
                    .events
                    .note_loss(format!("it sent a database more than {most} MiB at once"));
                return Ok(());
            }
            (Flow::NeedsMore, _) => {
                input.reserve(CHUNK);
                if stream.read_buf(input).await? == 0 {
                    return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
                }
            }
            (Flow::StartTls, Some(authority)) if !is_secured => {
                let whole = with_front(input.split().into(), stream);
                (stream, is_secured) = (authority.accept(whole, &to.host).await?, true);
            }
            (Flow::StartTls | Flow::Close | Flow::Garbled, _) => return Ok(()),
        }
    }
}
