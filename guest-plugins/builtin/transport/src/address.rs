//! The host and port of a URL.

use std::net::IpAddr;

#[derive(Debug, PartialEq)]
pub struct Address {
    pub has_tls: bool,
    pub host: String,
    pub port: u16,
}

impl Address {
    /// The host has parsed `url`, and written it in its normal form.
    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let authority = rest.split('/').next()?;
        let has_tls = scheme == "https";
        let with_port = authority.rsplit_once(':');
        let (host, port) = with_port
            .and_then(|(host, port)| Some((host, port.parse().ok()?)))
            .unwrap_or((authority, if has_tls { 443 } else { 80 }));
        Some(Self { has_tls, host: host.trim_matches(['[', ']']).into(), port })
    }

    /// Whether traffic to it stays on this machine.
    pub fn is_local(&self) -> bool {
        match self.host.parse::<IpAddr>() {
            Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Err(_) => self.host.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_a_host_and_a_port() {
        for (url, host, port, is_local) in [
            ("http://localhost/mcp", "localhost", 80, true),
            ("http://app.localhost:81/a:b", "app.localhost", 81, true),
            ("http://[::1]/", "::1", 80, true),
            ("http://[::1]:7/", "::1", 7, true),
            ("http://0.0.0.0:7/", "0.0.0.0", 7, true),
            ("https://localhost.example/", "localhost.example", 443, false),
            ("http://127.0.0.1.example/", "127.0.0.1.example", 80, false),
        ] {
            let found = Address::parse(url).unwrap();
            assert_eq!((found.host.as_str(), found.port, found.is_local()), (host, port, is_local));
        }
    }
}
