//! The authorization-code flow with PKCE, in which a person signs in through a browser.

use std::{
    collections::HashMap,
    convert::Infallible,
    net::Ipv4Addr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use bytes::Bytes;
use http_body_util::Full;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, sync::mpsc, time::timeout};
use url::form_urlencoded;

use super::{Identity, Issuer, TokenRequest};
use crate::{limits, types::excerpt};

type Fields = HashMap<String, String>;

/// Clones share their tokens, so that a new connection needs no new sign-in.
#[derive(Clone)]
pub struct Login {
    show: Arc<dyn Fn(&str) + Send + Sync>,
    /// Where the browser returns to, or 0 for any free port.
    port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    attempts: usize,
    /// All that was asked for so far, so that asking for more loses nothing.
    scopes: Vec<String>,
    tokens: Vec<String>,
}

impl Login {
    /// `show` gets each address that the person must open in a browser on this machine.
    pub fn new(show: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { show: Arc::new(show), port: 0, state: Arc::default() }
    }

    /// For a client that is registered with `http://127.0.0.1:PORT/callback`.
    pub fn on_port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn tokens(&self) -> Vec<String> {
        self.state().tokens.clone()
    }

    /// Counts an attempt, if one is left.
    pub(crate) fn may_ask(&self) -> bool {
        let mut state = self.state();
        state.attempts += 1;
        state.attempts <= limits::SIGN_INS
    }

    pub(super) async fn sign_in(
        &self,
        issuer: &Issuer,
        mut client: Identity,
        wanted: TokenRequest,
    ) -> Result<String, String> {
        if !issuer.offers("code_challenge_methods_supported", "S256") {
            return Err("the issuer does not offer PKCE, without which a sign-in is unsafe".into());
        }
        let mut page = issuer.endpoint("authorization")?;
        let no_port = |error| {
            format!(
                "the browser has no port to return to: {error}; give a free --oauth-redirect-port"
            )
        };
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await.map_err(no_port)?;
        let redirect = format!("http://{}/callback", listener.local_addr().map_err(no_port)?);
        let scope = self.widen(&wanted.scope);
        if client.id.is_empty() {
            let registered = issuer.register(&redirect, &scope).await;
            client =
                registered.map_err(|why| format!("{why}; name a client with --oauth-client-id"))?;
        }

        let [verifier, state] =
            [(); 2].map(|()| URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()));
        let fields = [
            ("response_type", "code"),
            ("client_id", &client.id),
            ("redirect_uri", &redirect),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
            ("code_challenge_method", "S256"),
            ("state", &state),
            ("resource", &wanted.resource),
            ("scope", &scope),
        ];
        page.query_pairs_mut().extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty()));
        (self.show)(page.as_str());
        let answer = timeout(limits::SIGN_IN_PATIENCE, await_browser(listener, state)).await;
        let answer = answer.map_err(|_| "nobody signed in within five minutes")??;

        let grant = [
            ("grant_type", "authorization_code"),
            ("code", code_in(&answer, issuer)?),
            ("redirect_uri", &redirect),
            ("code_verifier", &verifier),
            ("resource", &wanted.resource),
        ];
        let token = issuer.token(&client, &grant).await?;
        self.state().tokens.push(token.clone());
        Ok(token)
    }

    fn widen(&self, scope: &str) -> String {
        let scopes = &mut self.state().scopes;
        for name in scope.split_whitespace() {
            if !scopes.iter().any(|known| known == name) {
                scopes.push(name.into());
            }
        }
        scopes.join(" ")
    }
}

/// Answers every request, until one brings `state` back. Any web page can send the others.
async fn await_browser(listener: TcpListener, state: String) -> Result<Fields, String> {
    let (sender, mut answers) = mpsc::channel(1);
    loop {
        let (stream, _) = tokio::select! {
            Some(answer) = answers.recv() => return Ok(answer),
            accepted = listener.accept() => accepted.map_err(|error| error.to_string())?,
        };
        let (sender, state) = (sender.clone(), state.clone());
        let service = service_fn(move |request: http::Request<_>| {
            let query = request.uri().query().unwrap_or_default();
            let fields: Fields = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
            let is_ours = fields.get("state") == Some(&state) && sender.try_send(fields).is_ok();
            let text = if is_ours { "You can go back to mcp-assay." } else { "Not expected." };
            async move { Ok::<_, Infallible>(http::Response::new(Full::<Bytes>::from(text))) }
        });
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(timeout(limits::ISSUER_PATIENCE, connection));
    }
}

/// A code from one issuer must never go to another, so `iss` is compared letter for letter.
fn code_in<'a>(answer: &'a Fields, issuer: &Issuer) -> Result<&'a str, String> {
    let field = |name: &str| answer.get(name).map(String::as_str);
    let is_promised = issuer.settings["authorization_response_iss_parameter_supported"] == true;
    let (named, expected) = (field("iss"), issuer.settings["issuer"].as_str());
    if (is_promised || named.is_some()) && named != expected {
        return Err("the sign-in was answered by another issuer than the one that was asked".into());
    }
    field("code").ok_or_else(|| {
        let said = ["error", "error_description"].map(|name| field(name).unwrap_or("")).join(" ");
        format!("the sign-in was refused: {}", excerpt(&said))
    })
}
