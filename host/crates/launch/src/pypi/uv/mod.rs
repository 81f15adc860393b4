//! Where uv would look for each package, as rules for `installer/uv_rules.py`.

pub mod config;
mod index;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use jiff::{Span, Timestamp, civil::Date, tz::TimeZone};
use serde_json::{Value, json};

use self::{
    config::{Config, Origin},
    index::Index,
};
use super::settings as pip;
use crate::{
    fetch::settings::{Settings, User, is_same_registry},
    layout::Layout,
    paths,
};

/// What a project says of where its packages come from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub pins: Vec<Pin>,
    /// The index of each package in `uv.lock`.
    pub locked: BTreeMap<String, String>,
}

/// An entry of `tool.uv.sources` that names an index.
#[derive(Clone, Debug)]
pub struct Pin {
    pub package: String,
    pub index_name: String,
    /// The project's definition of that index, or null.
    pub index: Value,
    pub marker: Option<String>,
}

pub fn cannot_follow(setting: &str) -> String {
    format!(
        "mcp-assay cannot follow uv's setting `{setting}`, so it could fetch other code than uv \
         would. Install the server with uv, and give the command that starts that copy"
    )
}

/// The settings for a download by uv's rules. Of pip's own, only those for the connection count.
pub fn settings(
    layout: &Layout,
    user: &User,
    config: &Config,
    sources: &Sources,
) -> Result<Settings> {
    config.ensure_supported(!sources.locked.is_empty())?;
    let named = |index: Index| index.with_named_credentials(user);
    let mut own: Vec<_> = Index::all_of(&Config::of_user(user)?)?.into_iter().map(named).collect();
    let mut settings = pip::connection(user);
    let own_default = own.iter().find(|index| index.is_default).and_then(|index| index.url.clone());
    settings.0.extend(own_default.map(|url| (pip::OWN_INDEX.into(), url)));

    let mut defined = Index::all_of(config)?;
    let of_command = || defined.iter().filter(|index| index.origin == Some(Origin::Command));
    let stands_alone = user.runs_foreign_command
        && of_command().any(|index| !own.iter().any(|own| own.is_at(index)));
    if stands_alone {
        own.clear();
        settings.0.remove("PIP_CLIENT_CERT");
        defined.retain(|index| index.origin != Some(Origin::User));
    } else if !user.runs_foreign_command {
        own.extend(of_command().cloned().map(named));
    }

    let links =
        config.all("find-links").filter(|(it, _)| !stands_alone || it.origin != Origin::User);
    for (layer, link) in links {
        let link = link.as_str().context("uv's find-links must be addresses or folders")?;
        let link = match layer.origin {
            Origin::Command => pip::wheel_folder(layout, link)?,
            _ if pip::is_remote(link) => link.into(),
            origin => {
                let folder = paths::absolute(&layer.folder, link.trim_start_matches("file://"));
                if origin == Origin::Project {
                    layout.ensure_reach(&layer.folder, &folder)?;
                }
                paths::guest(&folder)
            }
        };
        pip::append(&mut settings, "find-links", &link);
    }
    // A project must not switch off the check of certificates for the user's own indexes.
    for (_, host) in
        config.all("allow-insecure-host").filter(|(it, _)| it.origin != Origin::Project)
    {
        let host = host.as_str().unwrap_or_default();
        let host = host.split_once("://").map_or(host, |(_, rest)| rest).trim_end_matches('/');
        pip::append(&mut settings, "trusted-host", host);
    }

    let rules = rules(config, &defined, &own, sources)?;
    settings.0.insert("MCP_ASSAY_UV_RULES".into(), rules.to_string());
    settings.0.insert("PIP_NO_INDEX".into(), "true".into());
    Ok(settings)
}

/// Whether uv would search the one index at `url`, which is `None` for PyPI.
pub fn searches_only(config: &Config, url: Option<&str>) -> Result<bool> {
    let defined = Index::all_of(config)?;
    let default = defined.iter().find(|index| index.is_default).and_then(|it| it.url.as_deref());
    let is_same = default == url || default.zip(url).is_some_and(|(a, b)| is_same_registry(a, b));
    Ok(is_same && defined.iter().all(|index| index.is_default || index.is_explicit))
}

fn rules(config: &Config, defined: &[Index], own: &[Index], sources: &Sources) -> Result<Value> {
    let pypi = Index::default();
    let default = defined.iter().find(|index| index.is_default).unwrap_or(&pypi);
    let ordered = defined.iter().filter(|index| !index.is_default).chain([default]);
    let urls: Vec<_> = ordered.clone().map(|index| &index.url).collect();
    let searched = ordered.filter(|index| !index.is_explicit && !config.is_on("no-index"));
    let searched: Vec<_> = searched.map(|index| index.for_download(own)).collect::<Result<_>>()?;

    let first_index = match config.get("index-strategy").as_str().unwrap_or("first-index") {
        "first-index" | "first-match" => true,
        "unsafe-best-match" => false,
        "unsafe-first-match" | "unsafe-any-match" if searched.len() < 2 => true,
        other => bail!(cannot_follow(&format!("index-strategy = {other:?}"))),
    };
    let pin = |pin: &Pin| {
        let is_it = |index: &&Index| {
            index.origin == Some(Origin::Command) && index.name.as_ref() == Some(&pin.index_name)
        };
        let index = match defined.iter().find(is_it) {
            Some(index) => index.clone(),
            None => Index::parse(&pin.index).ok().with_context(|| {
                format!(
                    "{} is to come from the index {:?}; define that in [[tool.uv.index]]",
                    pin.package, pin.index_name
                )
            })?,
        };
        Ok(json!({"package": pin.package, "marker": pin.marker, "index": index.for_download(own)?}))
    };
    let locked = sources.locked.iter().map(|(package, url)| {
        Ok((package, Index::parse(&json!({"url": url}))?.for_download(own)?))
    });
    let cutoff = config
        .get("exclude-newer")
        .as_str()
        .filter(|it| sources.locked.is_empty() && *it != "false");
    Ok(json!({
        "indexes": searched,
        "defined": urls,
        "first_index": first_index,
        "pins": sources.pins.iter().map(pin).collect::<Result<Vec<_>>>()?,
        "locked": locked.collect::<Result<BTreeMap<_, _>>>()?,
        "keeps_lock": defined.is_empty() || config.is_on("frozen"),
        "exclude_newer": cutoff.map(|text| parse_cutoff(text, Timestamp::now())).transpose()?,
    }))
}

/// The time in UTC from which files are too new. An age is rounded, so that the cache can answer.
pub fn parse_cutoff(text: &str, now: Timestamp) -> Result<String> {
    let of_date =
        || text.parse::<Date>().ok()?.tomorrow().ok()?.to_zoned_datetime(TimeZone::UTC).ok();
    let of_age = || {
        let hour = Timestamp::from_second(now.as_second() / 3600 * 3600).ok()?;
        hour.to_zoned_datetime(TimeZone::UTC).checked_sub(text.parse::<Span>().ok()?.abs()).ok()
    };
    let time =
        text.parse::<Timestamp>().ok().or_else(|| Some(of_date().or_else(of_age)?.timestamp()));
    let time = time.with_context(|| {
        format!(
            "exclude-newer is {text:?}; give a date such as 2030-01-31, or an age such as `7 days`"
        )
    })?;
    Ok(time.strftime("%Y-%m-%dT%H:%M:%S").to_string())
}

#[cfg(test)]
mod tests;
