//! The hosts that one line of a policy grants. Schemes and ports are taken to be any.

use std::net::IpAddr;

use ipnet::IpNet;

/// Names that are given out only within a machine or a network.
const INTERNAL_DOMAINS: [&str; 4] = ["localhost", "internal", "local", "localdomain"];

#[derive(Clone, Debug, PartialEq)]
pub enum Hosts {
    /// A name, an address, or a pattern with wildcards.
    Named(String),
    Network(IpNet),
    /// Some public hosts that the file does not spell out.
    Public,
}

impl Hosts {
    /// Takes `HOST`, a CIDR block, or `SCHEME://HOST[:PORT]`.
    pub fn parse(text: &str) -> Self {
        let text = text.trim().to_lowercase();
        // A variable may hold anything.
        if text.contains(['$', '{']) {
            return Self::Named("*".into());
        }
        let rest = text.split_once("://").map_or(&*text, |(_, rest)| rest);
        let without_port = rest.rsplit_once(':').map_or(rest, |(host, _)| host);
        if let Ok(network) = rest.parse().or_else(|_| without_port.parse()) {
            return Self::Network(network);
        }
        let authority = rest.split('/').next().unwrap_or_default();
        let host = match authority.strip_prefix('[') {
            Some(address) => address.split(']').next(),
            None if authority.parse::<IpAddr>().is_ok() => Some(authority),
            None => authority.split(':').next(),
        };
        let host = host.unwrap_or_default().trim_end_matches('.');
        host.parse::<IpAddr>()
            .map_or_else(|_| Self::Named(host.into()), |it| Self::Network(it.into()))
    }

    /// Whether any of them is on this machine or its network.
    pub fn has_internal(&self) -> bool {
        match self {
            Self::Network(network) => {
                // A block that begins and ends outside may still span a private one.
                let is_vast = network.prefix_len() < if network.addr().is_ipv4() { 16 } else { 10 };
                is_vast || is_internal(network.network()) || is_internal(network.broadcast())
            }
            Self::Named(name) => {
                let last = name.rsplit('.').next().unwrap_or_default();
                // A pattern may cover a name that the caller controls, which resolves or redirects
                // to any address. A bare word is a neighbour's name.
                name.contains(['*', '?', '['])
                    || INTERNAL_DOMAINS.contains(&last)
                    || !name.contains('.') && name != "self"
            }
            Self::Public => false,
        }
    }

    /// Whether `host` is among them.
    pub fn have(&self, host: &str) -> bool {
        match self {
            Self::Network(network) => host.parse::<IpAddr>().is_ok_and(|it| network.contains(&it)),
            Self::Named(pattern) => match pattern.split_once(['*', '?', '[']) {
                Some((start, _)) => host.starts_with(start) && host.ends_with(fixed_end(pattern)),
                None => pattern == host,
            },
            Self::Public => true,
        }
    }

    /// Whether `domain`, or any host below it, is among them.
    pub fn overlap(&self, domain: &str) -> bool {
        let below = format!(".{domain}");
        self.have(domain)
            || matches!(self, Self::Named(pattern) if {
                let end = fixed_end(pattern);
                end.ends_with(&below) || end.len() < pattern.len() && below.ends_with(end)
            })
    }
}

/// What follows the last wildcard.
fn fixed_end(pattern: &str) -> &str {
    pattern.rsplit(['*', '?', ']']).next().unwrap_or_default()
}

fn is_internal(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(it) => {
            let is_shared = matches!(it.octets(), [100, 64..128, ..]);
            it.is_loopback()
                || it.is_private()
                || it.is_link_local()
                || it.is_unspecified()
                || is_shared
        }
        IpAddr::V6(it) => {
            it.is_loopback()
                || it.is_unique_local()
                || it.is_unicast_link_local()
                || it.is_unspecified()
        }
    }
}
