//! Decides whether an address that a server named may be used.

use url::{Host, Url};

use crate::types::excerpt;

/// Resolves a redirect, an SSE endpoint or a metadata address against `base`, and accepts it only
/// on the same origin. So a server cannot point the client, or the user's credentials, elsewhere.
pub fn same_origin(base: &Url, named: &str) -> Result<Url, String> {
    let mut url = resolve(base, named)?;
    // Local servers call themselves by any loopback name. The client keeps to the one it was given.
    if is_loopback(base) && is_loopback(&url) {
        let _ = url.set_host(base.host_str());
    }
    if url.origin() == base.origin() {
        Ok(url)
    } else {
        Err(format!("{} is on another origin", shown(&url)))
    }
}

/// Accepts an endpoint that a trusted issuer names: on its own origin, or under a public
/// name with TLS, whose certificate then rules out a name that merely resolves to an inner address.
pub fn issuer_endpoint(issuer: &Url, named: &str) -> Result<Url, String> {
    same_origin(issuer, named).or_else(|_| {
        let url = resolve(issuer, named)?;
        if url.scheme() == "https" && has_public_name(&url) {
            Ok(url)
        } else {
            Err(format!(
                "{} is neither on the issuer's origin nor a public HTTPS name",
                shown(&url)
            ))
        }
    })
}

/// Accepts an authorization server that will see no secret of the user's. A server on this machine
/// may name another one here, which it could reach by itself.
pub fn issuer(server: &Url, named: &str) -> Result<Url, String> {
    match resolve(server, named)? {
        url if is_loopback(server) && is_loopback(&url) => Ok(url),
        _ => issuer_endpoint(server, named),
    }
}

fn resolve(base: &Url, named: &str) -> Result<Url, String> {
    let url = base.join(named).map_err(|_| format!("`{}` is not a URL", excerpt(named)))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("`{}` is not an HTTP address", excerpt(named)));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(format!("{} comes with credentials of its own", shown(&url)));
    }
    Ok(url)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn has_public_name(url: &Url) -> bool {
    const INNER: [&str; 7] =
        ["localhost", "local", "localdomain", "internal", "lan", "home", "arpa"];
    let last_label = url.domain().and_then(|name| name.trim_end_matches('.').rsplit_once('.'));
    last_label.is_some_and(|(_, last)| !INNER.contains(&last))
}

/// A URL for a message. Its query may hold a key.
pub fn shown(url: &Url) -> String {
    excerpt(&format!("{}{}", url.origin().ascii_serialization(), url.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        Url::parse(text).unwrap()
    }

    #[test]
    fn only_the_same_origin_is_followed() {
        let base = url("https://server.example/mcp");
        for named in ["/messages?session=1", "mcp/", "https://SERVER.example:443/other"] {
            assert_eq!(same_origin(&base, named).unwrap().origin(), base.origin());
        }
        for named in [
            "https://other.example/mcp",
            "//other.example/mcp",
            "\\\\other.example/mcp",
            "http://server.example/mcp",
            "https://server.example:8443/mcp",
            "https://server.example.other.example/",
            "https://server.example@other.example/",
            "https://user:word@server.example/",
            "https://192.0.2.1/",
            "https://localhost/",
            "file:///etc/hostname",
        ] {
            assert!(same_origin(&base, named).is_err(), "{named}");
        }
    }

    #[test]
    fn loopback_names_are_one_origin_on_the_same_port_only() {
        let base = url("http://localhost:7001/sse");
        let found = same_origin(&base, "http://127.0.0.1:7001/message").unwrap();
        assert_eq!(found.as_str(), "http://localhost:7001/message");
        assert!(same_origin(&base, "http://127.0.0.1:7002/message").is_err());
    }

    #[test]
    fn only_a_local_server_may_name_a_local_issuer() {
        assert!(issuer(&url("http://localhost:7001/mcp"), "http://localhost:7002").is_ok());
        assert!(issuer(&url("https://server.example/mcp"), "http://localhost:7002").is_err());
        assert!(issuer(&url("https://server.example/mcp"), "https://login.example").is_ok());
    }

    #[test]
    fn a_token_endpoint_elsewhere_needs_a_public_name_and_tls() {
        let issuer = url("https://login.example");
        for named in ["/token", "https://tokens.example/token"] {
            assert!(issuer_endpoint(&issuer, named).is_ok(), "{named}");
        }
        for named in [
            "http://tokens.example/token",
            "https://192.0.2.1/token",
            "https://3221225985/token",
            "https://[2001:db8::1]/token",
            "https://localhost/token",
            "https://tokens.localhost./token",
            "https://example/token",
        ] {
            assert!(issuer_endpoint(&issuer, named).is_err(), "{named}");
        }
    }
}
