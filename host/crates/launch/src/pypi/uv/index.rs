//! The indexes that uv's settings define, and the credentials for them.

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::{
    cannot_follow,
    config::{Config, Origin},
};
use crate::fetch::settings::{User, is_same_registry};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Index {
    /// `None` for PyPI.
    pub url: Option<String>,
    /// The HTTP statuses after which the search goes on.
    ignored_errors: Vec<u64>,
    #[serde(skip)]
    pub name: Option<String>,
    #[serde(skip)]
    pub is_default: bool,
    #[serde(skip)]
    pub is_explicit: bool,
    /// `None` for one that no setting defines.
    #[serde(skip)]
    pub origin: Option<Origin>,
    /// What keeps pip from using it.
    #[serde(skip)]
    unsupported: Option<&'static str>,
}

impl Index {
    /// Reads `URL`, `NAME=URL` or a table of `uv.toml`.
    pub fn parse(value: &Value) -> Result<Self> {
        let text =
            value.as_str().or(value["url"].as_str()).context("an index of uv has no `url`")?;
        let (name, url) = match text.split_once('=').filter(|(name, _)| !name.contains([':', '/']))
        {
            Some((name, url)) => (Some(name), url),
            None => (value["name"].as_str(), text),
        };
        let is_remote = Url::parse(url).is_ok_and(|url| ["http", "https"].contains(&url.scheme()));
        let obstacles = [
            (!is_remote, "index, as a folder or a bare name"),
            (value["format"] == "flat", "index.format"),
            (!value["exclude-newer"].is_null(), "index.exclude-newer"),
        ];
        let codes = value["ignore-error-codes"].as_array().into_iter().flatten();
        Ok(Self {
            url: Some(url.into()),
            ignored_errors: codes.filter_map(Value::as_u64).collect(),
            name: name.map(Into::into),
            is_default: value["default"] == true,
            is_explicit: value["explicit"] == true,
            origin: None,
            unsupported: obstacles.iter().find(|(holds, _)| *holds).map(|(_, what)| *what),
        })
    }

    /// All that `config` defines, in uv's order. Of two with one name, the first counts.
    pub fn all_of(config: &Config) -> Result<Vec<Self>> {
        let mut indexes: Vec<Self> = Vec::new();
        for key in ["default-index", "index", "extra-index-url", "index-url"] {
            for (layer, value) in config.all(key) {
                let mut index = Self { origin: Some(layer.origin), ..Self::parse(value)? };
                index.is_default |= key == "default-index" || key == "index-url";
                if index.name.is_none() || indexes.iter().all(|known| known.name != index.name) {
                    indexes.push(index);
                }
            }
        }
        Ok(indexes)
    }

    pub fn is_at(&self, other: &Self) -> bool {
        self.url.as_ref().zip(other.url.as_ref()).is_some_and(|(a, b)| is_same_registry(a, b))
    }

    /// With `UV_INDEX_NAME_USERNAME` and `_PASSWORD`. Only for an index that the user named: a
    /// project could give any name to an address of its own.
    pub fn with_named_credentials(mut self, user: &User) -> Self {
        let Some(name) = &self.name else { return self };
        let name = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let [login, password] = ["USERNAME", "PASSWORD"].map(|part| {
            // The URL's setters take `%` for an escape that is there already.
            user.get(&format!("UV_INDEX_{name}_{part}")).map(|text| text.replace('%', "%25"))
        });
        if let Some(mut url) = self.url.as_ref().and_then(|url| Url::parse(url).ok())
            && login.as_ref().or(password.as_ref()).is_some()
            && url.set_username(&login.unwrap_or_default()).is_ok()
            && url.set_password(password.as_deref()).is_ok()
        {
            self.url = Some(url.into());
        }
        self
    }

    /// Ready for the download, with the credentials that `own` has for this very address.
    pub fn for_download(&self, own: &[Self]) -> Result<Self> {
        ensure!(self.unsupported.is_none(), cannot_follow(self.unsupported.unwrap_or_default()));
        let has_login = |index: &&Self| {
            let url = index.url.as_ref().and_then(|url| Url::parse(url).ok());
            url.is_some_and(|url| !url.username().is_empty() || url.password().is_some())
        };
        let mut same = [self].into_iter().chain(own.iter().filter(|own| own.is_at(self)));
        Ok(Self { url: same.find(has_login).unwrap_or(self).url.clone(), ..self.clone() })
    }
}
