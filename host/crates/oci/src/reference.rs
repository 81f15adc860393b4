//! `oci://HOST/REPOSITORY[:TAG][@DIGEST]`.

use std::{fmt, net::IpAddr, str::FromStr};

use anyhow::{Context, ensure};

const SCHEME: &str = "oci://";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub(crate) registry: String,
    pub(crate) repository: String,
    pub tag: Option<String>,
    pub digest: Option<String>,
}

impl Reference {
    /// Whether `text` is meant as one.
    pub fn is_meant(text: &str) -> bool {
        text.starts_with(SCHEME)
    }

    /// The last part of the repository's name.
    pub fn name(&self) -> &str {
        self.repository.rsplit('/').next().unwrap_or_default()
    }

    /// The same repository, with neither tag nor digest.
    pub fn bare(&self) -> Self {
        Self { tag: None, digest: None, ..self.clone() }
    }

    pub fn with_tag(&self, tag: &str) -> Self {
        Self { tag: Some(tag.into()), ..self.bare() }
    }

    pub fn with_digest(&self, digest: &str) -> Self {
        Self { digest: Some(digest.into()), ..self.bare() }
    }

    pub(crate) fn for_client(&self) -> oci_client::Reference {
        let (registry, repository) = (self.registry.clone(), self.repository.clone());
        match (&self.digest, self.tag.as_deref()) {
            (Some(digest), _) => {
                oci_client::Reference::with_digest(registry, repository, digest.clone())
            }
            (None, tag) => oci_client::Reference::with_tag(
                registry,
                repository,
                tag.unwrap_or("latest").into(),
            ),
        }
    }
}

/// Only a registry on this machine is spoken to without TLS. `authority` is `HOST[:PORT]`.
pub(crate) fn is_loopback(authority: &str) -> bool {
    let url = url::Url::parse(&format!("http://{authority}"));
    let host = url.as_ref().ok().and_then(|url| url.host_str()).unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}

impl FromStr for Reference {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        const FORM: &str = "write oci://HOST/REPOSITORY in lower case, then :TAG or @sha256:DIGEST";
        let rest = text.strip_prefix(SCHEME).context(FORM)?;
        let (host, path) = rest.split_once('/').context(FORM)?;
        ensure!(!host.contains('@'), "a reference holds no password; sign in with `docker login`");
        // The parser takes any other first part for a folder of Docker's own registry.
        ensure!(host.contains(['.', ':']) || host == "localhost", FORM);
        let parsed: oci_client::Reference = rest.parse().ok().context(FORM)?;
        let has_tag = path.split('@').next().is_some_and(|name| name.contains(':'));
        ensure!(parsed.digest().is_none_or(|digest| digest.starts_with("sha256:")), FORM);
        Ok(Self {
            registry: parsed.registry().into(),
            repository: parsed.repository().into(),
            tag: parsed.tag().filter(|_| has_tag).map(Into::into),
            digest: parsed.digest().map(Into::into),
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}/{}", self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_reads_back_as_written() {
        let pinned = format!("oci://a.example/b:1@sha256:{}", "0".repeat(64));
        for text in ["oci://a.example/b/c", "oci://localhost:5000/b:1.2.0", &pinned] {
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_malformed_one_gets_the_form_and_is_not_quoted() {
        for text in
            ["oci://", "oci://b", "oci://b/c", "oci://a.example/B", "oci://a.example/b@sha256:1"]
        {
            assert!(
                text.parse::<Reference>().unwrap_err().to_string().contains("oci://HOST"),
                "{text}"
            );
        }
        let error = "oci://kim:tulip@a.example/b".parse::<Reference>().unwrap_err().to_string();
        assert!(error.contains("docker login") && !error.contains("tulip"), "{error}");
    }

    #[test]
    fn only_this_machine_is_loopback() {
        for authority in ["localhost", "localhost:5000", "127.0.0.1:1", "[::1]:5000"] {
            assert!(is_loopback(authority), "{authority}");
        }
        for authority in ["a.example", "localhost.example", "127.0.0.1.example:1", "192.0.2.1"] {
            assert!(!is_loopback(authority), "{authority}");
        }
    }
}
