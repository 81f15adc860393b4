//! `plugin add` and `plugin update`: fetch a plugin, pin it by its digest, and ask for its grants.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcp_assay_oci::{PublicKey, Reference, version_of};
use mcp_assay_plugins::{
    Grant, Installed, InstalledPlugin, Manifest, Ungranted, built_ins, settle,
};
use tokio::task::spawn_blocking;

use super::{
    changes::{Changes, repository},
    data_dir,
    describe::in_words,
    options::plugin_grant,
    print_lines,
    source::{Fetched, fetch, pull},
};

#[derive(clap::Args)]
pub struct Args {
    /// A component, a rule pack or a folder of them: a path, an HTTPS address or an oci:// reference
    source: String,

    /// The digest that the file must have; an address needs it
    #[arg(long, value_name = "HEX", value_parser = digest)]
    sha256: Option<String>,

    /// Require a signature by this cosign public key, now and for every update
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,

    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// The plugins to update [default: all that came from a registry]
    names: Vec<String>,

    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args, Clone)]
struct Consent {
    /// Grant one capability that it asks for, instead of answering a prompt
    #[arg(long = "grant", value_name = "[PLUGIN:]CAPABILITY[=VALUE]", value_parser = grant)]
    grants: Vec<(Option<String>, Grant)>,

    /// Grant all that it asks for, and accept a downgrade or another publisher
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let installed = Installed::read(&data_dir()?)?;
    let key = match &args.key {
        Some(path) => {
            let key = PublicKey::parse(&mcp_assay_files::read_text(path)?);
            Some(key.with_context(|| path.display().to_string())?)
        }
        None => {
            let is_from_there = |it: &&InstalledPlugin| {
                repository(&it.source).is_some_and(|it| Some(it) == repository(&args.source))
            };
            installed.plugins().iter().find(is_from_there).map(pinned_key).transpose()?.flatten()
        }
    };
    let fetched = fetch(&args.source, args.sha256.as_deref(), key).await?;
    let name = fetched.file.manifest().name.clone();
    admit(fetched, args.consent).await?;
    print_lines(&[if installed.is_disabled(&name) {
        format!("Added {name}. It is switched off until `mcp-assay plugin enable {name}`.")
    } else {
        format!(
            "Added {name}. It takes part in every audit until `mcp-assay plugin remove {name}`."
        )
    }])
}

/// One plugin that cannot be updated does not hold up the others.
pub async fn update(args: UpdateArgs) -> Result<()> {
    let installed = Installed::read(&data_dir()?)?;
    let mut chosen = Vec::new();
    for name in &args.names {
        let plugin = installed.get(name);
        chosen.push(plugin.with_context(|| format!("no added plugin is named `{name}`"))?);
    }
    if args.names.is_empty() {
        chosen.extend(installed.plugins().iter().filter(|it| Reference::is_meant(&it.source)));
    }
    if chosen.is_empty() {
        return print_lines(&["No plugin was added from a registry.".into()]);
    }
    let mut failures = Vec::new();
    for plugin in chosen {
        let mut consent = args.consent.clone();
        consent.grants.retain(|(name, _)| name.as_ref().is_none_or(|name| *name == plugin.name));
        match update_one(plugin, consent).await {
            Ok(outcome) => print_lines(&[outcome])?,
            Err(error) => failures.push(format!("{} was not updated: {error:#}", plugin.name)),
        }
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

async fn update_one(old: &InstalledPlugin, consent: Consent) -> Result<String> {
    let name = &old.name;
    let mut reference: Reference = (old.source.parse().ok())
        .context("it did not come from a registry; add its new file with `mcp-assay plugin add`")?;
    if reference.digest.is_some() {
        return Ok(format!("{name} is pinned by its digest."));
    }
    // A tag such as `stable` is followed, and a version gives way to the highest.
    reference.tag = reference.tag.filter(|tag| version_of(tag).is_none());
    let key = pinned_key(old)?;
    let file = pull(&reference, key.as_ref()).await?;
    let Manifest { name: new_name, version, .. } = file.manifest().clone();
    ensure!(new_name == *name, "{reference} now holds another plugin, {new_name}");
    if file.digest() == old.sha256 {
        return Ok(format!("{name} {version} is up to date."));
    }
    admit(Fetched { file, source: reference.to_string(), key }, consent).await?;
    Ok(format!("Updated {name} to {version}."))
}

fn pinned_key(plugin: &InstalledPlugin) -> Result<Option<PublicKey>> {
    let key = plugin.key.as_deref().map(PublicKey::parse).transpose();
    key.with_context(|| {
        format!("the pinned key of {} is damaged; add it again with --key", plugin.name)
    })
}

/// Shows the plugin, asks what must be asked, and stores it.
async fn admit(fetched: Fetched, Consent { grants, yes }: Consent) -> Result<()> {
    let data_dir = data_dir()?;
    let mut lines = in_words(&fetched.file);
    if Reference::is_meant(&fetched.source) {
        let state =
            if fetched.key.is_some() { "verified" } else { "not checked; give the key with --key" };
        lines.push(format!("  Signature {state}"));
    }
    print_lines(&lines)?;

    let (manifest, installed) = (fetched.file.manifest().clone(), Installed::read(&data_dir)?);
    let name = &manifest.name;
    check_formats(&manifest, &installed)?;
    let mut given = Vec::new();
    if let Some(old) = installed.get(name) {
        let before = installed.open(old).ok();
        let Changes { doubts, kept } =
            Changes::between(old, before.as_ref().map(|it| it.manifest()), &fetched);
        if old.sha256 != fetched.file.digest() {
            let grants = if kept.is_empty() { ", whose grants do not carry over" } else { "" };
            print_lines(&[format!(
                "It replaces the {name} with the digest {}{grants}.",
                old.sha256
            )])?;
        }
        confirm(&doubts, yes).await?;
        given = kept;
    }
    for (plugin, grant) in grants {
        if let Some(other) = plugin.filter(|plugin| plugin != name) {
            bail!("--grant names `{other}`, but this plugin is {name}");
        }
        given.push(grant);
    }
    let grants = consent(&manifest, given, yes).await?;

    let (Fetched { file, source, key }, cache_dir) = (fetched, mcp_assay_files::cache_dir());
    let verified = spawn_blocking(move || file.verify(cache_dir.as_deref()).map(|()| file)).await?;
    let file = verified.with_context(|| format!("{source} cannot be loaded"))?;
    let key = key.map(|key| key.to_string());
    Installed::update(&data_dir, |installed| installed.add(&file, &source, key, grants))
}

async fn confirm(doubts: &[String], yes: bool) -> Result<()> {
    if doubts.is_empty() {
        return Ok(());
    }
    ensure!(
        yes || io::stdin().is_terminal(),
        "{} Nothing was changed; to replace it all the same, add --yes",
        doubts.join(" ")
    );
    print_lines(doubts)?;
    ensure!(yes || spawn_blocking(|| agrees("Replace it?")).await??, "nothing was changed");
    Ok(())
}

/// Otherwise every later audit would have a gap.
fn check_formats(manifest: &Manifest, installed: &Installed) -> Result<()> {
    let added = installed.plugins().iter().filter_map(|entry| installed.open(entry).ok());
    for other in built_ins()?.into_iter().chain(added) {
        let Manifest { name, formats, .. } = other.manifest();
        let competes = *name != manifest.name && !installed.is_disabled(name);
        if let Some(format) = formats.iter().find(|it| competes && manifest.formats.contains(it)) {
            bail!("{name} already renders {format}; first run `mcp-assay plugin disable {name}`");
        }
    }
    Ok(())
}

/// The grants, once the user has agreed to whatever `given` lacks.
async fn consent(manifest: &Manifest, mut given: Vec<Grant>, yes: bool) -> Result<Vec<Grant>> {
    if let Err(Ungranted::Missing(mut requests)) = settle(&manifest.capabilities, &given) {
        // Only a flag can name the hosts of an open request.
        let can_ask = io::stdin().is_terminal() && !requests.contains(&Grant::Http(None));
        if yes || can_ask {
            ensure!(
                yes || spawn_blocking(|| agrees("Grant what it asks for?")).await??,
                "nothing was granted or added"
            );
            requests.retain(|request| *request != Grant::Http(None));
            given.extend(requests);
        }
    }
    settle(&manifest.capabilities, &given).map_err(|mismatch| anyhow!(mismatch.explain(manifest)))
}

fn agrees(question: &str) -> io::Result<bool> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn digest(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_lowercase();
    let digits = text.strip_prefix("sha256:").unwrap_or(&text);
    let is_digest = digits.len() == 64 && hex::decode(digits).is_ok();
    is_digest.then(|| digits.into()).ok_or("give the 64 hex digits that `sha256sum` prints")
}

fn grant(text: &str) -> Result<(Option<String>, Grant), String> {
    let names_plugin = text.split('=').next().is_some_and(|left| left.contains(':'));
    if names_plugin {
        plugin_grant(text).map(|(plugin, grant)| (Some(plugin), grant))
    } else {
        Ok((None, text.parse()?))
    }
}
