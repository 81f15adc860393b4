//! The server's origin: the only place that gets the user's credentials.

use std::sync::{Mutex, MutexGuard, PoisonError};

use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use url::Url;

use super::{
    Challenge, HttpTarget, Login, OAuth,
    link::{HttpRequest, Link, Response},
    oauth, vet,
};
use crate::limits;

pub struct Endpoint {
    link: Link,
    credentials: HeaderMap,
    oauth: Option<OAuth>,
    state: Mutex<State>,
}

struct State {
    url: Url,
    /// The last is in use.
    tokens: Vec<String>,
    challenge: Option<Challenge>,
}

impl Endpoint {
    pub fn new(target: &HttpTarget) -> Result<Self, String> {
        let (url, credentials) = target.parse()?;
        let link = match &target.dialer {
            Some(dialer) => Link::Dialled(dialer.clone()),
            None => Link::network(&url)?,
        };
        let login = target.oauth.as_ref().and_then(|oauth| oauth.login.as_ref());
        let tokens = login.map(Login::tokens).unwrap_or_default();
        let state = Mutex::new(State { url, tokens, challenge: None });
        Ok(Self { link, credentials, oauth: target.oauth.clone(), state })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn url(&self) -> Url {
        self.state().url.clone()
    }

    pub fn set_path(&self, path: &str) {
        self.state().url.set_path(path);
    }

    pub fn tokens(&self) -> Vec<String> {
        self.state().tokens.clone()
    }

    pub fn has_credentials(&self) -> bool {
        !self.credentials.is_empty() || !self.state().tokens.is_empty()
    }

    /// Why the server last turned a request away, with the issuers that it names.
    pub async fn challenge(&self) -> Option<Challenge> {
        let mut challenge = self.state().challenge.take()?;
        let metadata = oauth::resource_metadata(&self.link, &self.url(), &challenge).await;
        challenge.issuers = oauth::strings(&metadata["authorization_servers"]);
        Some(challenge)
    }

    /// Sends with credentials, and gets a new token once if the server asks for one.
    pub async fn send(&self, request: HttpRequest) -> Result<Response, String> {
        let response = self.follow(request.clone()).await?;
        let (Some(challenge), Some(oauth)) = (self.note_challenge(&response), &self.oauth) else {
            return Ok(response);
        };
        if oauth.login.is_some() || !challenge.wants_token() {
            return Ok(response);
        }
        // From here on, what goes wrong is the flow, not the challenge.
        self.state().challenge = None;
        self.get_token(oauth, &challenge).await?;
        let response = self.follow(request).await?;
        self.note_challenge(&response);
        Ok(response)
    }

    /// Meets `challenge`, or else the last one, by having a person sign in. Returns whether one did.
    /// That takes longer than any request may, so [`Self::send`] leaves it to the caller.
    pub async fn sign_in(&self, challenge: Option<Challenge>) -> Result<bool, String> {
        let Some(oauth @ OAuth { login: Some(login), .. }) = &self.oauth else { return Ok(false) };
        match challenge.or_else(|| self.state().challenge.take()) {
            Some(challenge) if challenge.wants_token() && login.may_ask() => {
                self.get_token(oauth, &challenge).await.map(|()| true)
            }
            _ => Ok(false),
        }
    }

    async fn get_token(&self, oauth: &OAuth, challenge: &Challenge) -> Result<(), String> {
        let token = oauth.token(&self.link, &self.url(), challenge).await;
        let token = token.map_err(|why| format!("OAuth failed: {why}"))?;
        self.state().tokens.push(token);
        Ok(())
    }

    fn note_challenge(&self, response: &Response) -> Option<Challenge> {
        let challenge = matches!(response.status.as_u16(), 401 | 403).then(|| {
            let headers = response.headers.get_all(header::WWW_AUTHENTICATE);
            let texts: Vec<_> = headers.iter().filter_map(|value| value.to_str().ok()).collect();
            let parsed = Challenge::parse(response.status.as_u16(), &texts.join(", "));
            Challenge { had_credentials: self.has_credentials(), ..parsed }
        })?;
        self.state().challenge = Some(challenge.clone());
        Some(challenge)
    }

    /// Sends one request to this origin, and follows no redirect.
    pub async fn send_once(
        &self,
        mut request: HttpRequest,
        authenticated: bool,
    ) -> Result<Response, String> {
        if authenticated {
            let mut headers = self.credentials.clone();
            if let Some(token) = self.state().tokens.last() {
                let bearer = HeaderValue::try_from(format!("Bearer {token}"));
                headers.insert(
                    header::AUTHORIZATION,
                    bearer.map_err(|_| "the access token is not text")?,
                );
            }
            headers.extend(request.headers);
            request.headers = headers;
        }
        self.link.send(request).await
    }

    async fn follow(&self, mut request: HttpRequest) -> Result<Response, String> {
        for _ in 0..=limits::REDIRECTS {
            let response = self.send_once(request.clone(), true).await?;
            let location = response.header("location").filter(|_| response.status.is_redirection());
            let Some(location) = location else { return Ok(response) };
            let next = vet::same_origin(&request.url, location).map_err(|why| {
                format!("a redirect was not followed: {why}; if you trust that address, pass it as --url")
            })?;
            if response.status == StatusCode::SEE_OTHER {
                (request.method, request.body) = (Method::GET, Default::default());
            } else if request.url == self.url() {
                // Later requests and probes go straight there.
                self.state().url = next.clone();
            }
            request.url = next;
        }
        Err(format!("the server redirected more than {} times", limits::REDIRECTS))
    }
}
