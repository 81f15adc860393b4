//! Finds out where an HTTP server has its endpoint, and which transport it speaks.

use std::sync::Arc;

use tokio::time::timeout;

use super::{HttpTarget, Session, endpoint::Endpoint, vet};
use crate::{
    Client, ConnectError, Era, Options, Outcome,
    client::Wire,
    handshake::{self, http_status},
    inbox::Inbox,
};

const USUAL_PATHS: [&str; 3] = ["/mcp", "/sse", "/"];

pub async fn connect(target: HttpTarget, options: Options) -> Result<Client, ConnectError> {
    let endpoint = Arc::new(Endpoint::new(&target).map_err(ConnectError::Http)?);
    let find_in_time = || async {
        let found = timeout(options.timeout, find(&target, &endpoint, &options)).await;
        found.unwrap_or(Err(ConnectError::Timeout))
    };
    let found = find_in_time().await;
    let Err(ConnectError::Unauthorized(challenge)) = &found else { return found };
    match endpoint.sign_in(Some((**challenge).clone())).await.map_err(ConnectError::Http)? {
        true => find_in_time().await,
        false => found,
    }
}

async fn find(
    target: &HttpTarget,
    endpoint: &Arc<Endpoint>,
    options: &Options,
) -> Result<Client, ConnectError> {
    let url = endpoint.url();
    let search = target.dialer.is_some() && url.path() == "/";
    let paths = if search { USUAL_PATHS.to_vec() } else { vec![url.path()] };
    let mut failures = Vec::new();
    for path in &paths {
        endpoint.set_path(path);
        match attempt(endpoint, options).await {
            Ok(client) => return Ok(client),
            Err(failure) if failure.is_rate_limited() => {
                let (said, retry_after) = (failure.describe(), failure.retry_after());
                return Err(ConnectError::RateLimited { said, retry_after });
            }
            Err(failure) => failures.push(failure),
        }
        if let Some(challenge) = endpoint.challenge().await {
            return Err(ConnectError::Unauthorized(challenge.into()));
        }
    }
    // An answer in JSON-RPC, or none at all, says more than a missing page.
    let telling = failures.iter().position(|failure| http_status(failure).is_none());
    let place = vet::shown(&url);
    Err(match failures.swap_remove(telling.unwrap_or(0)) {
        Outcome::Closed(why) if target.dialer.is_some() => ConnectError::Closed(why),
        Outcome::Closed(why) => {
            ConnectError::Http(format!("cannot use {place}: {why}{}", remedy(&why)))
        }
        failure if http_status(&failure).is_none() => handshake::refusal(failure),
        failure if search => ConnectError::Http(format!(
            "the server speaks HTTP, but has no MCP endpoint at {}: it answered {}; name its \
             path with --http-path",
            paths.join(", "),
            failure.describe()
        )),
        failure => ConnectError::Http(format!(
            "{place} is not an MCP endpoint: it answered {}; check the path, which often ends in \
             /mcp or /sse",
            failure.describe()
        )),
    })
}

async fn attempt(endpoint: &Arc<Endpoint>, options: &Options) -> Result<Client, Outcome> {
    let inbox = Arc::new(Inbox::new(options.clone()));
    let session = Session::streamable(endpoint.clone(), inbox.clone());
    let failure = match handshake::try_greet(Client::new(inbox, Wire::Http(session))).await {
        Err(failure @ Outcome::Error(_)) => failure,
        settled => return settled,
    };
    if options.era == Some(Era::Modern) || matches!(http_status(&failure), Some(401 | 403 | 429)) {
        return Err(failure);
    }
    let inbox = Arc::new(Inbox::new(Options { era: Some(Era::Legacy), ..options.clone() }));
    match Session::sse(endpoint.clone(), inbox.clone()).await {
        Ok(session) => handshake::try_greet(Client::new(inbox, Wire::Http(session))).await,
        Err(Outcome::Error(_)) => Err(failure),
        Err(other) => Err(other),
    }
}

fn remedy(why: &str) -> &'static str {
    if why.contains("; ") {
        ""
    } else if why.contains("certificate") {
        "; to trust a private authority, name its certificate in SSL_CERT_FILE"
    } else if why.contains("corrupt message") {
        "; the server may speak http:// rather than https://"
    } else {
        "; check the address, and that the server is running"
    }
}
