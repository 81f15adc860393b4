//! An authorization server.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderValue, Method, header};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{fetch, strings};
use crate::{
    frame,
    http::{
        link::{HttpRequest, Link},
        vet,
    },
    limits,
    types::excerpt,
};

/// Who the client is to an issuer.
pub struct Identity {
    pub id: String,
    secret: String,
    /// How to present the secret, if the issuer said so.
    method: Option<String>,
}

impl Identity {
    pub fn new(id: &str, secret: &str) -> Self {
        Self { id: id.into(), secret: secret.into(), method: None }
    }
}

pub struct Issuer {
    link: Link,
    url: Url,
    pub settings: Value,
}

impl Issuer {
    /// Reads its metadata. A server that `is_its_own` issuer may have none, and use the usual paths.
    pub async fn find(link: Link, url: Url, is_its_own: bool) -> Result<Self, String> {
        let path = url.path().trim_end_matches('/');
        for address in [
            format!("/.well-known/oauth-authorization-server{path}"),
            format!("/.well-known/openid-configuration{path}"),
            format!("{path}/.well-known/openid-configuration"),
        ] {
            let Some(settings) = fetch(&link, &url, &address).await else { continue };
            let claimed = settings["issuer"].as_str().unwrap_or("");
            let is_same = |found: Url| is_its_own || found.path().trim_end_matches('/') == path;
            if claimed.is_empty() || !vet::same_origin(&url, claimed).is_ok_and(is_same) {
                let (url, claimed) = (vet::shown(&url), excerpt(claimed));
                return Err(format!("the metadata of {url} is for another issuer, `{claimed}`"));
            }
            return Ok(Self { link, url, settings });
        }
        if !is_its_own {
            let url = vet::shown(&url);
            return Err(format!("no authorization metadata could be fetched from {url}"));
        }
        let settings = json!({
            "authorization_endpoint": "/authorize",
            "token_endpoint": "/token",
            "registration_endpoint": "/register",
            "code_challenge_methods_supported": ["S256"],
        });
        Ok(Self { link, url, settings })
    }

    pub fn offers(&self, list: &str, entry: &str) -> bool {
        strings(&self.settings[list]).iter().any(|offered| offered == entry)
    }

    /// `kind` is `token`, `authorization` or `registration`.
    pub fn endpoint(&self, kind: &str) -> Result<Url, String> {
        let named = self.settings[format!("{kind}_endpoint")].as_str();
        let named = named.ok_or_else(|| format!("the issuer names no {kind} endpoint"))?;
        let url = vet::issuer_endpoint(&self.url, named)
            .map_err(|why| format!("the {kind} endpoint was refused: {why}"))?;
        if url.scheme() == "http" && !vet::is_loopback(&url) {
            return Err(format!("credentials would go to {} in clear text", vet::shown(&url)));
        }
        Ok(url)
    }

    pub async fn register(&self, redirect: &str, scope: &str) -> Result<Identity, String> {
        let methods = ["none", "client_secret_basic", "client_secret_post"];
        let method = methods.into_iter().find(|method| self.takes(method)).unwrap_or(methods[1]);
        let mut description = json!({
            "client_name": "mcp-assay",
            "application_type": "native",
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        // Some issuers grant a client only the scope that it registered with.
        if !scope.is_empty() {
            description["scope"] = scope.into();
        }
        let request = self.post("registration", "application/json", description.to_string())?;
        let answer = self.ask(request, "client_id", "").await?;
        let text = |key: &str| answer[key].as_str().unwrap_or_default();
        let method = answer["token_endpoint_auth_method"].as_str().unwrap_or(method).into();
        Ok(Identity {
            method: Some(method),
            ..Identity::new(text("client_id"), text("client_secret"))
        })
    }

    /// Empty fields of `grant` are left out.
    pub async fn token(&self, client: &Identity, grant: &[(&str, &str)]) -> Result<String, String> {
        let in_body = match client.method.as_deref() {
            _ if client.secret.is_empty() => true,
            Some(method) => method != "client_secret_basic",
            None => self.takes("client_secret_post") && !self.takes("client_secret_basic"),
        };
        let secret = if client.method.as_deref() == Some("none") { "" } else { &client.secret };
        let credentials = [("client_id", client.id.as_str()), ("client_secret", secret)];
        let fields = grant.iter().chain(credentials.iter().filter(|_| in_body));
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields.filter(|(_, value)| !value.is_empty()))
            .finish();
        let mut request = self.post("token", "application/x-www-form-urlencoded", form)?;
        if !in_body {
            let pair = [&client.id, &client.secret]
                .map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>());
            let basic = format!("Basic {}", STANDARD.encode(pair.join(":")));
            let basic = basic.try_into().expect("base64 is ASCII");
            request.headers.insert(header::AUTHORIZATION, basic);
        }
        let answer = self.ask(request, "access_token", &client.secret).await;
        let answer = answer.map_err(|why| format!("{why}; check the client id and secret"))?;
        Ok(answer["access_token"].as_str().unwrap_or_default().into())
    }

    fn takes(&self, method: &str) -> bool {
        self.offers("token_endpoint_auth_methods_supported", method)
    }

    fn post(
        &self,
        kind: &str,
        media_type: &'static str,
        body: String,
    ) -> Result<HttpRequest, String> {
        let mut request = HttpRequest::get(self.endpoint(kind)?, "application/json");
        request.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        Ok(HttpRequest { method: Method::POST, body: body.into(), ..request })
    }

    /// The answer holds the text `wanted`. An error never repeats `secret`.
    async fn ask(&self, request: HttpRequest, wanted: &str, secret: &str) -> Result<Value, String> {
        let is_own = request.url.origin() == self.url.origin();
        let link = if is_own { self.link.clone() } else { Link::network(&request.url)? };
        let exchange = async {
            let mut response = link.send(request).await?;
            Ok::<_, String>((response.status, response.bytes(limits::SMALL_BODY_BYTES).await?))
        };
        let answered = tokio::time::timeout(limits::ISSUER_PATIENCE, exchange).await;
        let (status, body) = answered.map_err(|_| "the issuer did not answer in time")??;
        let answer = frame::parse(&body).map(|frame| frame.value).unwrap_or_default();
        if status.is_success() && answer[wanted].as_str().is_some_and(|text| !text.is_empty()) {
            return Ok(answer);
        }
        let mut said =
            ["error", "error_description"].map(|key| answer[key].as_str().unwrap_or("")).join(" ");
        if !secret.is_empty() {
            said = said.replace(secret, "[secret]");
        }
        let (wanted, status) = (wanted.replace('_', " "), status.as_u16());
        Err(format!("the issuer gave no {wanted} (HTTP {status} {})", excerpt(&said)))
    }
}
