//! OAuth: the client-credentials flow, and signing in through a browser.
//!
//! The audited server names its authorization server, and could name one that collects secrets. So
//! a secret goes only to the issuer that the user named, or to the server's own origin.

mod issuer;
mod login;

use std::fmt;

use serde_json::Value;
use url::Url;

use self::issuer::{Identity, Issuer};
pub use self::login::Login;
use super::{
    Challenge,
    link::{HttpRequest, Link},
    vet,
};
use crate::{frame, limits, types::excerpt};

#[derive(Clone, Default)]
pub struct OAuth {
    /// With `login` it may be empty, and the client then registers itself.
    pub client_id: String,
    /// With `login` it may be empty.
    pub client_secret: String,
    /// The authorization server that may see the secret. Without one, only the audited origin may.
    pub issuer: Option<String>,
    /// Replaces the scope that the server asks for.
    pub scope: Option<String>,
    /// Has a person sign in, in place of the client-credentials flow.
    pub login: Option<Login>,
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").field("client_id", &self.client_id).finish_non_exhaustive()
    }
}

/// The server's protected-resource metadata; null if it has none on its own origin.
pub async fn resource_metadata(link: &Link, server: &Url, challenge: &Challenge) -> Value {
    let well_known = "/.well-known/oauth-protected-resource";
    let with_path = format!("{well_known}{}", server.path().trim_end_matches('/'));
    let named = challenge.parameter("resource_metadata");
    for address in named.into_iter().chain([with_path.as_str(), well_known]) {
        if let Some(metadata) = fetch(link, server, address).await {
            return metadata;
        }
    }
    Value::Null
}

pub fn strings(list: &Value) -> Vec<String> {
    let entries = list.as_array().into_iter().flatten().take(32);
    entries.filter_map(|entry| Some(entry.as_str()?.into())).collect()
}

async fn fetch(link: &Link, base: &Url, address: &str) -> Option<Value> {
    let request = HttpRequest::get(vet::same_origin(base, address).ok()?, "application/json");
    let mut response =
        link.send(request).await.ok().filter(|response| response.status.is_success())?;
    let body = response.bytes(limits::SMALL_BODY_BYTES).await.ok()?;
    Some(frame::parse(&body).ok()?.value).filter(Value::is_object)
}

/// What a token is asked for.
struct TokenRequest {
    resource: String,
    scope: String,
}

impl OAuth {
    pub(super) async fn token(
        &self,
        link: &Link,
        server: &Url,
        challenge: &Challenge,
    ) -> Result<String, String> {
        let discovering = self.discover(link, server, challenge);
        let discovered = tokio::time::timeout(limits::ISSUER_PATIENCE, discovering).await;
        let (issuer, wanted) = discovered.map_err(|_| "the metadata did not come in time")??;
        let identity = Identity::new(&self.client_id, &self.client_secret);
        match &self.login {
            Some(login) => login.sign_in(&issuer, identity, wanted).await,
            None => {
                let grant = [
                    ("grant_type", "client_credentials"),
                    ("resource", &wanted.resource),
                    ("scope", &wanted.scope),
                ];
                issuer.token(&identity, &grant).await
            }
        }
    }

    async fn discover(
        &self,
        link: &Link,
        server: &Url,
        challenge: &Challenge,
    ) -> Result<(Issuer, TokenRequest), String> {
        let metadata = resource_metadata(link, server, challenge).await;
        let resource = resource(server, &metadata)?;
        let named = strings(&metadata["authorization_servers"]);
        let url = self.trusted_issuer(server, &named)?;
        let link =
            if url.origin() == server.origin() { link.clone() } else { Link::network(&url)? };
        let issuer = Issuer::find(link, url, named.is_empty() && self.issuer.is_none()).await?;
        let supported = strings(&metadata["scopes_supported"]).join(" ");
        let scope = self.scope.as_deref().or(challenge.parameter("scope")).unwrap_or(&supported);
        Ok((issuer, TokenRequest { resource, scope: scope.into() }))
    }

    fn trusted_issuer(&self, server: &Url, named: &[String]) -> Result<Url, String> {
        if let Some(issuer) = &self.issuer {
            let url =
                Url::parse(issuer).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            return url.ok_or_else(|| "--oauth-issuer must be an http:// or https:// URL".into());
        }
        // Revision 2025-03-26 has no resource metadata: the server is its own issuer.
        let Some(first) = named.first() else { return vet::same_origin(server, "/") };
        let has_secret = !self.client_secret.is_empty();
        let vet = if has_secret { vet::same_origin } else { vet::issuer };
        named.iter().find_map(|issuer| vet(server, issuer).ok()).ok_or_else(|| {
            let trust = if has_secret { "the client secret belongs there" } else { "you trust it" };
            format!(
                "the server names {} as its authorization server; if {trust}, say so with \
                 --oauth-issuer",
                excerpt(first)
            )
        })
    }
}

/// The audience of the token. A server that could choose it freely would get a token for another.
fn resource(server: &Url, metadata: &Value) -> Result<String, String> {
    let Some(named) = metadata["resource"].as_str() else {
        return Ok(server[..url::Position::AfterPath].into());
    };
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    match vet::same_origin(server, named) {
        Ok(url) if folder(server).starts_with(&folder(&url)) => Ok(named.into()),
        _ => Err(format!(
            "the server asks for a token meant for another resource, {}",
            excerpt(named)
        )),
    }
}
