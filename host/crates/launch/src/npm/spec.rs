//! The ways of naming a package to npm.

use anyhow::{Result, ensure};

const GIT_HOSTS: [(&str, &str); 3] =
    [("github:", "github.com"), ("gitlab:", "gitlab.com"), ("bitbucket:", "bitbucket.org")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spec {
    Registry {
        name: String,
        range: Option<String>,
    },
    Git {
        url: String,
        revision: Option<String>,
    },
    /// The URL of a tarball.
    Url(String),
    /// A folder or a tarball.
    Path(String),
}

impl Spec {
    pub fn parse(text: &str) -> Result<Self> {
        let (address, revision) =
            text.split_once('#').map_or((text, None), |(a, r)| (a, Some(r.into())));
        let git = |url: String| Ok(Self::Git { url, revision: revision.clone() });
        let is_url = text.starts_with("https://") || text.starts_with("http://");
        let is_tarball = text.ends_with(".tgz") || text.ends_with(".tar.gz");
        for (short, host) in GIT_HOSTS {
            let long = || {
                address
                    .strip_prefix(&format!("https://{host}/"))
                    .filter(|path| path.trim_end_matches('/').matches('/').count() == 1)
            };
            if let Some(path) = address.strip_prefix(short).or_else(long) {
                return git(format!("https://{host}/{path}"));
            }
        }
        if text.starts_with("git+")
            || text.starts_with("git://")
            || is_url && address.ends_with(".git")
        {
            return git(address.trim_start_matches("git+").into());
        } else if is_url {
            return Ok(Self::Url(text.into()));
        } else if text.starts_with(['.', '/', '~']) || text.starts_with("file:") || is_tarball {
            return Ok(Self::Path(text.trim_start_matches("file:").into()));
        } else if !text.starts_with(['@', '-'])
            && address.matches('/').count() == 1
            && !address.contains('@')
        {
            return git(format!("https://{}/{address}", GIT_HOSTS[0].1));
        }
        let at =
            text.char_indices().skip(1).find(|(_, c)| *c == '@').map_or(text.len(), |(at, _)| at);
        let (name, range) = (&text[..at], text.get(at + 1..).filter(|range| !range.is_empty()));
        let is_part = |part: &str| {
            !part.is_empty()
                && !part.starts_with(['.', '-'])
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~".contains(c))
        };
        let is_name = match name.strip_prefix('@') {
            Some(scoped) => {
                scoped.split_once('/').is_some_and(|(scope, name)| is_part(scope) && is_part(name))
            }
            None => is_part(name),
        };
        ensure!(
            is_name,
            "{text:?} is not the name of an npm package; write NAME or @SCOPE/NAME, with @VERSION if you like"
        );
        Ok(Self::Registry { name: name.into(), range: range.map(Into::into) })
    }

    /// The one version that it allows, also if written as in `a@v1.2.3` or `a@npm:b@1.2.3`.
    pub fn exact_version(&self) -> Option<semver::Version> {
        let Self::Registry { range: Some(range), .. } = self else { return None };
        let range = match range.strip_prefix("npm:") {
            Some(aliased) => aliased.rsplit_once('@')?.1,
            None => range,
        };
        range.trim_start_matches(['v', '=']).parse().ok()
    }

    pub fn is_pinned(&self) -> bool {
        match self {
            Self::Registry { range: Some(range), .. } => semver::Version::parse(range).is_ok(),
            Self::Git { revision: Some(id), .. } => {
                id.len() == 40 && id.chars().all(|c| c.is_ascii_hexdigit())
            }
            Self::Path(_) => true,
            _ => false,
        }
    }

    /// The name under which the registry has the package. `a@npm:b` installs b as a.
    pub fn published_name(&self) -> Option<&str> {
        let Self::Registry { name, range } = self else { return None };
        let Some(other) = range.as_ref().and_then(|range| range.strip_prefix("npm:")) else {
            return Some(name);
        };
        Some(other.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(other, |it| it.0))
    }

    /// How to ask for exactly `version`, where a version says enough.
    pub fn pinned(&self, version: &str) -> Option<String> {
        let Self::Registry { name, range } = self else { return None };
        let is_alias = range.as_ref().is_some_and(|range| range.contains(':'));
        (!is_alias && semver::Version::parse(version).is_ok()).then(|| format!("{name}@{version}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_name_is_told_apart() {
        let parse = |text| Spec::parse(text).unwrap();
        assert_eq!(
            parse("@s/a@^1"),
            Spec::Registry { name: "@s/a".into(), range: Some("^1".into()) }
        );
        assert_eq!(parse("a"), Spec::Registry { name: "a".into(), range: None });
        for text in [
            "o/r#v1",
            "github:o/r#v1",
            "https://github.com/o/r#v1",
            "git+https://github.com/o/r#v1",
        ] {
            assert_eq!(
                parse(text),
                Spec::Git { url: "https://github.com/o/r".into(), revision: Some("v1".into()) }
            );
        }
        assert!(matches!(parse("https://a.example/a.tgz"), Spec::Url(_)));
        assert!(matches!([parse("."), parse("a-1.0.0.tgz")], [Spec::Path(_), Spec::Path(_)]));
        for text in ["", "@s", "a b", "\u{2013}y", "@s/../a"] {
            assert!(Spec::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_whole_version_is_a_pin() {
        let pinned = ["a@1.2.3", "a@1.2", "a@latest", "a"]
            .map(|text| Spec::parse(text).unwrap().is_pinned());
        assert_eq!(pinned, [true, false, false, false]);
    }
}
