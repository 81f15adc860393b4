//! `plugin add`: fetches a plugin, pins it by its digest, and asks for its grants.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcp_assay_plugins::{
    Grant, Installed, MAX_FILE_BYTES, Manifest, PluginFile, Ungranted, built_ins, settle,
};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;
use url::Url;

use super::{data_dir, describe::in_words, options::plugin_grant, print_lines};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// A component or a rule pack: a file, or an HTTPS address
    source: String,

    /// The digest that the file must have; an address needs it
    #[arg(long, value_name = "HEX", value_parser = digest)]
    sha256: Option<String>,

    /// Grant one capability that it asks for, instead of answering a prompt
    #[arg(long = "grant", value_name = "[PLUGIN:]CAPABILITY[=VALUE]", value_parser = grant)]
    grants: Vec<(Option<String>, Grant)>,

    /// Grant all that it asks for
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let data_dir = data_dir()?;
    let (file, source) = fetch(&args.source, args.sha256.as_deref()).await?;
    print_lines(&in_words(&file))?;

    let (manifest, installed) = (file.manifest().clone(), Installed::read(&data_dir)?);
    let name = &manifest.name;
    check_formats(&manifest, &installed)?;
    let mut given = Vec::new();
    match installed.get(name) {
        Some(old) if old.sha256 == file.digest() => given.clone_from(&old.grants),
        Some(old) => print_lines(&[format!(
            "It replaces the {name} with the digest {}, whose grants do not carry over.",
            old.sha256
        )])?,
        None => {}
    }
    for (plugin, grant) in args.grants {
        if let Some(other) = plugin.filter(|plugin| plugin != name) {
            bail!("--grant names `{other}`, but this plugin is {name}");
        }
        given.push(grant);
    }
    let grants = consent(&manifest, given, args.yes).await?;

    let cache_dir = mcp_assay_files::cache_dir();
    let verified = spawn_blocking(move || file.verify(cache_dir.as_deref()).map(|()| file)).await?;
    let file = verified.with_context(|| format!("{source} cannot be loaded"))?;
    Installed::update(&data_dir, |installed| installed.add(&file, &source, grants))?;
    print_lines(&[if installed.is_disabled(name) {
        format!("Added {name}. It is switched off until `mcp-assay plugin enable {name}`.")
    } else {
        format!(
            "Added {name}. It takes part in every audit until `mcp-assay plugin remove {name}`."
        )
    }])
}

/// The plugin, and where to say that it came from.
async fn fetch(source: &str, pin: Option<&str>) -> Result<(PluginFile, String)> {
    let check = |found: &str, origin: &str| match pin {
        Some(pin) if pin != found => Err(anyhow!(
            "{origin} has the digest {found}, not the {pin} of --sha256; nothing was added"
        )),
        _ => Ok(()),
    };
    if !source.contains("://") {
        let file = PluginFile::read(Path::new(source))?;
        check(file.digest(), source)?;
        return Ok((file, std::path::absolute(source)?.display().to_string()));
    }
    let url = Url::parse(source).context("the address cannot be read")?;
    ensure!(url.scheme() == "https", "give an https:// address, or the path of a file");
    // A password or a signed query is neither shown nor stored.
    let origin = url.origin().ascii_serialization() + url.path();
    ensure!(pin.is_some(), "an address needs --sha256, with the digest that its publisher gives");
    let bytes = download(url).await.with_context(|| format!("cannot fetch {origin}"))?;
    check(&hex::encode(Sha256::digest(&bytes)), &origin)?;
    Ok((PluginFile::parse(bytes, &origin)?, origin))
}

async fn download(url: Url) -> Result<Vec<u8>> {
    // This fails only if a provider is there already.
    #[allow(deprecated, reason = "the other provider needs a C toolchain")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder()
        .https_only(true)
        .user_agent(concat!("mcp-assay/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
        .build()?;
    let mut response = client.get(url).send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is over {} MiB", MAX_FILE_BYTES >> 20);
    }
    Ok(bytes)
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
            ensure!(yes || spawn_blocking(agrees).await??, "nothing was granted or added");
            requests.retain(|request| *request != Grant::Http(None));
            given.extend(requests);
        }
    }
    settle(&manifest.capabilities, &given).map_err(|mismatch| anyhow!(mismatch.explain(manifest)))
}

fn agrees() -> io::Result<bool> {
    write!(io::stderr(), "Grant what it asks for? [y/N] ")?;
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
