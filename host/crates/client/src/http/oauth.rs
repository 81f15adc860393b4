//! The OAuth client-credentials flow.
//!
//! The audited server names its authorization server, and could name one that collects secrets. So
//! the secret goes only to the issuer that the user named, or to the server's own origin.

use std::fmt;

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, Method, header};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::{
    Challenge,
    link::{Link, Request},
    vet,
};
use crate::{frame, limits, types::excerpt};

#[derive(Clone, Default)]
pub struct OAuth {
    pub client_id: String,
    pub client_secret: String,
    /// The authorization server that may see the secret. Without one, only the audited origin may.
    pub issuer: Option<String>,
    /// Replaces the scope that the server asks for.
    pub scope: Option<String>,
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
    let request = Request::get(vet::same_origin(base, address).ok()?, "application/json");
    let mut response =
        link.send(request).await.ok().filter(|response| response.status.is_success())?;
    let body = response.bytes(limits::SMALL_BODY_BYTES).await.ok()?;
    Some(frame::parse(&body).ok()?.value).filter(Value::is_object)
}

impl OAuth {
    pub(super) async fn token(
        &self,
        link: &Link,
        server: &Url,
        challenge: &Challenge,
    ) -> Result<String, String> {
        let metadata = resource_metadata(link, server, challenge).await;
        let resource = resource(server, &metadata)?;
        let issuer = self.trusted_issuer(server, &strings(&metadata["authorization_servers"]))?;
        let issuer_link =
            if issuer.origin() == server.origin() { link.clone() } else { Link::network(&issuer)? };
        let settings = issuer_metadata(&issuer_link, &issuer).await?;
        let named =
            settings["token_endpoint"].as_str().ok_or("the issuer names no token endpoint")?;
        let endpoint = vet::token_endpoint(&issuer, named)
            .map_err(|why| format!("the token endpoint was refused: {why}"))?;
        if endpoint.scheme() == "http" && !vet::is_loopback(&endpoint) {
            return Err(format!("the secret would go to {} in clear text", vet::shown(&endpoint)));
        }
        let token_link = if endpoint.origin() == issuer.origin() {
            issuer_link
        } else {
            Link::network(&endpoint)?
        };

        let supported = strings(&metadata["scopes_supported"]).join(" ");
        let scope = self.scope.as_deref().or(challenge.parameter("scope")).unwrap_or(&supported);
        let request = self.token_request(endpoint, &settings, &resource, scope);
        let mut response = token_link.send(request).await?;
        let body = response.bytes(limits::SMALL_BODY_BYTES).await?;
        let answer = frame::parse(&body).map(|frame| frame.value).unwrap_or_default();
        match answer["access_token"].as_str() {
            Some(token) if response.status.is_success() && !token.is_empty() => Ok(token.into()),
            _ => {
                let said =
                    ["error", "error_description"].map(|key| answer[key].as_str().unwrap_or(""));
                let said = excerpt(&said.join(" ").replace(&self.client_secret, "[secret]"));
                let status = response.status.as_u16();
                Err(format!(
                    "the issuer gave no token (HTTP {status} {said}); check the client id and secret"
                ))
            }
        }
    }

    fn trusted_issuer(&self, server: &Url, named: &[String]) -> Result<Url, String> {
        if let Some(issuer) = &self.issuer {
            let url =
                Url::parse(issuer).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            return url.ok_or_else(|| "--oauth-issuer must be an http:// or https:// URL".into());
        }
        // Revision 2025-03-26 has no resource metadata: the server is its own issuer.
        let Some(first) = named.first() else { return vet::same_origin(server, "/") };
        named.iter().find_map(|issuer| vet::same_origin(server, issuer).ok()).ok_or_else(|| {
            format!(
                "the server names {} as its authorization server; if the client secret belongs \
                 there, say so with --oauth-issuer",
                excerpt(first)
            )
        })
    }

    fn token_request(
        &self,
        endpoint: Url,
        settings: &Value,
        resource: &str,
        scope: &str,
    ) -> Request {
        let mut request = Request::get(endpoint, "application/json");
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials").append_pair("resource", resource);
        if !scope.is_empty() {
            form.append_pair("scope", scope);
        }
        let methods = strings(&settings["token_endpoint_auth_methods_supported"]);
        let offers = |method: &str| methods.iter().any(|offered| offered == method);
        if offers("client_secret_post") && !offers("client_secret_basic") {
            form.append_pair("client_id", &self.client_id)
                .append_pair("client_secret", &self.client_secret);
        } else {
            let pair = [&self.client_id, &self.client_secret]
                .map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
            let basic = format!("Basic {}", STANDARD.encode(pair.join(":")));
            request
                .headers
                .insert(header::AUTHORIZATION, basic.try_into().expect("base64 is ASCII"));
        }
        let form_type = HeaderValue::from_static("application/x-www-form-urlencoded");
        request.headers.insert(header::CONTENT_TYPE, form_type);
        Request { method: Method::POST, body: form.finish().into(), ..request }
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

async fn issuer_metadata(link: &Link, issuer: &Url) -> Result<Value, String> {
    let path = issuer.path().trim_end_matches('/');
    for address in [
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ] {
        let Some(metadata) = fetch(link, issuer, &address).await else { continue };
        let claimed = metadata["issuer"].as_str().unwrap_or("");
        return match vet::same_origin(issuer, claimed) {
            Ok(url) if !claimed.is_empty() && url.path().trim_end_matches('/') == path => {
                Ok(metadata)
            }
            _ => Err(format!(
                "the metadata of {} is for another issuer, `{}`",
                vet::shown(issuer),
                excerpt(claimed)
            )),
        };
    }
    Err(format!("no authorization metadata could be fetched from {}", vet::shown(issuer)))
}
