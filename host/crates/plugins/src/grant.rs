//! Capabilities, as a manifest asks for them and a user grants them: `NAME` or `NAME=VALUE`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Manifest, printable};

pub const DEFAULT_TOKENS: u64 = 100_000;
pub const DEFAULT_QUOTA: u64 = 16 << 20;

/// One capability, asked for or granted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Grant {
    Log,
    /// With the most tokens for one audit.
    Model(Option<u64>),
    Package,
    /// With `HOST` or `HOST:PORT`. A manifest that names none leaves the hosts to the user.
    Http(Option<String>),
    /// With the quota in bytes.
    Storage(Option<u64>),
}

/// Why a plugin's requests and the user's grants do not match.
#[derive(Debug, PartialEq, Eq)]
pub enum Ungranted {
    Missing(Vec<Grant>),
    NotAskedFor(Grant),
}

impl Ungranted {
    /// The mismatch in words, with the flags that would mend it.
    pub fn explain(&self, manifest: &Manifest) -> String {
        let name = &manifest.name;
        match self {
            Self::NotAskedFor(Grant::Http(None)) => {
                format!("name the host to grant, as in {}", Grant::Http(None).flag(name))
            }
            Self::NotAskedFor(grant) => {
                format!("the plugin {name} does not ask for `{grant}`; drop {}", grant.flag(name))
            }
            Self::Missing(requests) => {
                let mut lines =
                    vec![format!("the plugin {name} asks for more than it was granted:")];
                let line = |request: &Grant| {
                    format!("  to let it {}, add {}", request.meaning(), request.flag(name))
                };
                lines.extend(requests.iter().map(line));
                lines.extend(manifest.leak_warning());
                lines.join("\n")
            }
        }
    }
}

/// What a plugin that asks for `asked` gets from `given`. An amount that the user gave wins.
pub fn settle(asked: &[Grant], given: &[Grant]) -> Result<Vec<Grant>, Ungranted> {
    if let Some(extra) =
        given.iter().find(|grant| !asked.iter().any(|request| grant.answers(request)))
    {
        return Err(Ungranted::NotAskedFor(extra.clone()));
    }
    let (mut settled, mut missing) = (Vec::new(), Vec::new());
    for request in asked {
        let answers = given.iter().filter(|grant| grant.answers(request));
        match (request, answers.clone().next_back()) {
            (_, None) => missing.push(request.clone()),
            (Grant::Http(_), _) => settled.extend(answers.cloned()),
            (_, Some(Grant::Model(None) | Grant::Storage(None))) => settled.push(request.clone()),
            (_, Some(grant)) => settled.push(grant.clone()),
        }
    }
    if missing.is_empty() { Ok(settled) } else { Err(Ungranted::Missing(missing)) }
}

impl Grant {
    fn answers(&self, request: &Self) -> bool {
        match (self, request) {
            (Self::Http(given), Self::Http(asked)) => {
                given.is_some() && (asked.is_none() || asked == given)
            }
            _ => std::mem::discriminant(self) == std::mem::discriminant(request),
        }
    }

    /// The flag that grants this to `plugin`.
    pub fn flag(&self, plugin: &str) -> String {
        match self {
            Self::Http(None) => format!("--grant {plugin}:http=HOST"),
            _ => format!("--grant {plugin}:{self}"),
        }
    }

    /// What it allows, in words.
    pub fn meaning(&self) -> String {
        match self {
            Self::Log => "write lines to standard error".into(),
            Self::Model(tokens) => {
                format!("ask your model, for up to {} tokens", tokens.unwrap_or(DEFAULT_TOKENS))
            }
            Self::Package => "read the audited package".into(),
            Self::Http(Some(host)) => format!("send HTTP requests to {host}"),
            Self::Http(None) => "send HTTP requests to hosts that you name".into(),
            Self::Storage(quota) => {
                format!("keep up to {} bytes in a private folder", quota.unwrap_or(DEFAULT_QUOTA))
            }
        }
    }

    /// Whether it lets a request go to `url`. A host without a port means the scheme's own port.
    pub(crate) fn allows(&self, url: &Url) -> bool {
        let (Self::Http(Some(granted)), Some(host)) = (self, url.host_str()) else { return false };
        let Some(port) = url.port_or_known_default() else { return false };
        matches!(url.scheme(), "http" | "https")
            && ((url.port().is_none() && granted == host) || *granted == format!("{host}:{port}"))
    }
}

impl FromStr for Grant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
        let shown = printable(text, 100);
        let amount = |unit: &str| {
            let parsed = value.map(str::parse).transpose();
            parsed.map_err(|_| format!("`{shown}`: give a whole number of {unit} after `=`"))
        };
        match (name, value) {
            ("log", None) => Ok(Self::Log),
            ("package", None) => Ok(Self::Package),
            ("log" | "package", Some(_)) => Err(format!("`{shown}`: `{name}` takes no value")),
            ("model", _) => amount("tokens").map(Self::Model),
            ("storage", _) => amount("bytes").map(Self::Storage),
            ("http", None) => Ok(Self::Http(None)),
            ("http", Some(host)) => normal_host(host)
                .map(|host| Self::Http(Some(host)))
                .ok_or_else(|| format!("`{shown}`: give HOST or HOST:PORT, with no scheme or `*`")),
            _ => Err(format!(
                "no capability `{shown}`; there are log, model, package, http and storage"
            )),
        }
    }
}

/// `text` as a parsed URL would spell it.
fn normal_host(text: &str) -> Option<String> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, Some(port.parse::<u16>().ok()?)),
        _ => (text, None),
    };
    let host = url::Host::parse(host).ok()?.to_string();
    let is_plain = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
    is_plain.then(|| port.map_or(host.clone(), |port| format!("{host}:{port}")))
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, value) = match self {
            Self::Log => ("log", None),
            Self::Model(tokens) => ("model", tokens.map(|n| n.to_string())),
            Self::Package => ("package", None),
            Self::Http(host) => ("http", host.clone()),
            Self::Storage(quota) => ("storage", quota.map(|n| n.to_string())),
        };
        match value {
            Some(value) => write!(f, "{name}={value}"),
            None => f.write_str(name),
        }
    }
}

impl TryFrom<String> for Grant {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Grant> for String {
    fn from(grant: Grant) -> Self {
        grant.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grants(text: &str) -> Vec<Grant> {
        text.split_whitespace().map(|word| word.parse().unwrap()).collect()
    }

    #[test]
    fn every_request_needs_a_grant() {
        let asked = grants("log http=a.example http=b.example");
        let missing = Ungranted::Missing(grants("log http=b.example"));
        assert_eq!(settle(&asked, &grants("http=A.example")), Err(missing));
        assert_eq!(settle(&asked, &asked), Ok(asked));
    }

    #[test]
    fn nothing_is_granted_unasked() {
        for given in ["package", "http=b.example", "http"] {
            let refused = Ungranted::NotAskedFor(given.parse().unwrap());
            assert_eq!(settle(&grants("http=a.example"), &grants(given)), Err(refused));
        }
    }

    #[test]
    fn the_user_has_the_last_word_on_amounts_and_open_hosts() {
        let asked = grants("model=500 storage=9 http");
        let settled = settle(&asked, &grants("model=5 storage http=a.example http=b.example"));
        assert_eq!(settled, Ok(grants("model=5 storage=9 http=a.example http=b.example")));
    }

    #[test]
    fn a_host_grant_is_exact() {
        let allows = |grant: &str, url: &str| grants(grant)[0].allows(&url.parse().unwrap());
        assert!(allows("http=a.example", "https://A.example/x"));
        assert!(allows("http=a.example:443", "https://a.example/"));
        assert!(allows("http=[2001:db8::1]:8080", "http://[2001:db8::1]:8080/"));
        for url in [
            "https://a.example:8443/",
            "https://sub.a.example/",
            "https://a.example.b.example/",
            "https://a.example@b.example/",
            "ftp://a.example/",
        ] {
            assert!(!allows("http=a.example", url), "{url}");
        }
    }

    #[test]
    fn malformed_capabilities_are_refused() {
        for text in
            ["net", "log=1", "model=many", "http=", "http=*.example", "http=https://a.example"]
        {
            assert!(text.parse::<Grant>().is_err(), "{text}");
        }
    }
}
