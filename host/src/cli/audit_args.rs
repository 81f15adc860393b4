//! The flags that say where a server runs, and within what limits.

use std::{env, path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use mcp_assay::{AuditOptions, Era, Login, Mount, OAuth, Sandbox, Subject};

use super::{output::note, scan::LookupArgs};

const SANDBOX: &str = "Sandbox";
const WORLD: &str = "What the server gets";
const HTTP: &str = "HTTP servers";
const LIMITS: &str = "Limits and scope";
const OAUTH_SECRET: &str = "MCP_ASSAY_OAUTH_CLIENT_SECRET";
const TIMEOUT_VARIABLES: [&str; 2] =
    ["MCP_ASSAY_TOOL_CALL_TIMEOUT", "MCP_AUDITOR_TOOL_CALL_TIMEOUT"];

/// The flags that hold for any number of servers.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct AuditArgs {
    /// auto, gvisor, docker or bubblewrap; auto takes the first of these that works [default: auto]
    #[arg(long, value_name = "ENGINE", value_parser = engine, help_heading = SANDBOX)]
    pub sandbox: Option<Sandbox>,

    /// Run with no sandbox: the server's writes and network are real
    #[arg(long, conflicts_with_all = ["sandbox", "image"], help_heading = SANDBOX)]
    pub unconfined: bool,

    /// The Docker image to run the server in
    #[arg(long, help_heading = SANDBOX)]
    pub image: Option<String>,

    /// Call tools that may write to something real. Use it only on a server and backend that you
    /// may test, never on production
    #[arg(long, help_heading = LIMITS)]
    pub active: bool,

    /// Wasm instructions for each call [default: 2000000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = LIMITS)]
    pub fuel: Option<u64>,

    /// The server's memory, such as 512M or 2G; a bare number is in megabytes [default: 1G]
    #[arg(long, value_name = "SIZE", value_parser = bytes, help_heading = LIMITS)]
    pub memory: Option<u64>,

    /// How long one call may take [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = LIMITS)]
    pub timeout: Option<Duration>,

    /// How long the audit of one server may take [default: 900; with a model, 3600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = LIMITS)]
    pub max_time: Option<Duration>,

    /// Fixes the probes and the sandbox's made-up names, never the secrets [default: random]
    #[arg(long, value_name = "N", help_heading = LIMITS)]
    pub seed: Option<u64>,

    /// Print no progress
    #[arg(short, long, help_heading = LIMITS)]
    pub quiet: bool,

    #[command(flatten)]
    pub lookups: LookupArgs,
}

/// The flags that concern one server.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(group = clap::ArgGroup::new("oauth").multiple(true))]
pub struct ServerArgs {
    /// Start the server in a private copy of DIR, at the same path
    #[arg(long, value_name = "DIR", help_heading = WORLD)]
    workdir: Option<PathBuf>,

    /// Show PATH read-only, or with :rw as a private writable copy; HOST::GUEST moves it
    #[arg(long, value_name = "PATH[:rw]", help_heading = WORLD)]
    mount: Vec<Mount>,

    /// Rate a Wasm server by what this lets through: Wassette's policy.yaml, a spin.toml, or
    /// hyper-mcp's configuration
    #[arg(long, value_name = "FILE", help_heading = WORLD)]
    policy: Option<PathBuf>,

    /// Pass the secret in the variable NAME; with the network closed, a decoy stands in for it
    #[arg(long, value_name = "NAME", help_heading = WORLD)]
    env: Vec<String>,

    /// Pass a variable that is no secret
    #[arg(long, value_name = "NAME[=VALUE]", help_heading = WORLD)]
    env_plain: Vec<String>,

    /// Let the server reach this real backend; only read-only tools are then called
    #[arg(long, value_name = "HOST:PORT", value_parser = endpoint, help_heading = WORLD)]
    allow_net: Vec<(String, u16)>,

    /// Working arguments for tools, and canned replies of the backend (YAML or JSON)
    #[arg(long, value_name = "FILE", help_heading = WORLD)]
    examples: Option<PathBuf>,

    /// Shape the backend's replies as this OpenAPI or Swagger file says (YAML or JSON)
    #[arg(long, value_name = "FILE", help_heading = WORLD)]
    openapi: Vec<PathBuf>,

    /// Send this header, such as 'Authorization: Bearer TOKEN'; its value is redacted
    #[arg(long, value_name = "NAME: VALUE", help_heading = HTTP)]
    header: Vec<String>,

    /// Where a server in the sandbox has its endpoint [default: /mcp, /sse or /]
    #[arg(long, value_name = "PATH", value_parser = http_path, help_heading = HTTP)]
    http_path: Option<String>,

    /// Get a token by the client-credentials flow; the secret is in MCP_ASSAY_OAUTH_CLIENT_SECRET
    #[arg(long, value_name = "ID", group = "oauth", help_heading = HTTP)]
    oauth_client_id: Option<String>,

    /// Get a token by signing in through a browser
    #[arg(long, group = "oauth", help_heading = HTTP)]
    oauth_login: bool,

    /// The port of http://127.0.0.1:PORT/callback, where the browser returns [default: any]
    #[arg(long, value_name = "PORT", requires = "oauth_login", help_heading = HTTP)]
    oauth_redirect_port: Option<u16>,

    /// The authorization server that may see the secret, if it is not the audited origin
    #[arg(long, value_name = "URL", requires = "oauth", help_heading = HTTP)]
    oauth_issuer: Option<String>,

    /// The scope to ask for
    #[arg(long, value_name = "SCOPE", requires = "oauth", help_heading = HTTP)]
    oauth_scope: Option<String>,

    /// Speak only `legacy` (up to 2025-11-25) or `modern` MCP [default: all that the server does]
    #[arg(long, value_name = "ERA", help_heading = LIMITS)]
    protocol: Option<Era>,
}

impl AuditArgs {
    pub fn options(&self, subject: Subject) -> Result<AuditOptions> {
        let mut options = AuditOptions::new(subject);
        options.sandbox = if self.unconfined {
            Sandbox::Unconfined
        } else {
            self.sandbox.unwrap_or(Sandbox::Auto)
        };
        options.image.clone_from(&self.image);
        options.active = self.active;
        (options.fuel, options.memory) = (self.fuel, self.memory);
        options.timeout = self.timeout.map_or_else(timeout_from_environment, Ok)?;
        options.max_time = self.max_time.unwrap_or(options.max_time);
        options.seed = self.seed.unwrap_or(options.seed);
        options.lookups = self.lookups.lookups()?;
        if self.unconfined
            && matches!(options.subject, Subject::Command(_) | Subject::Bundle { .. })
        {
            note(
                "warning: --unconfined: the server runs as you, and its writes and network are real",
            );
        }
        Ok(options)
    }
}

impl ServerArgs {
    pub fn apply(self, options: &mut AuditOptions) -> Result<()> {
        for entry in &self.env {
            let (name, value) = variable(entry, "--env")?;
            options.secret_env.push((name, value));
        }
        for entry in &self.env_plain {
            let (name, value) = variable(entry, "--env-plain")?;
            let value = value.with_context(|| {
                format!("{name} is not set; give its value with --env-plain {name}=VALUE")
            })?;
            options.plain_env.push((name, value));
        }
        if self.oauth_login || self.oauth_client_id.is_some() {
            anyhow::ensure!(
                matches!(options.subject, Subject::Url(_)),
                "OAuth is for a --url target; give a server in the sandbox its token with --header"
            );
            let secret = env::var(OAUTH_SECRET).ok().filter(|secret| !secret.is_empty());
            anyhow::ensure!(
                secret.is_some() || self.oauth_login,
                "--oauth-client-id needs the secret in {OAUTH_SECRET}, or --oauth-login"
            );
            let show = |page: &str| note(&format!("To sign in, open this in a browser:\n  {page}"));
            let port = self.oauth_redirect_port.unwrap_or(0);
            options.oauth = Some(OAuth {
                client_secret: self.oauth_client_id.as_ref().and(secret).unwrap_or_default(),
                client_id: self.oauth_client_id.unwrap_or_default(),
                issuer: self.oauth_issuer,
                scope: self.oauth_scope,
                login: self.oauth_login.then(|| Login::new(show).on_port(port)),
            });
        }
        (options.workdir, options.mounts, options.allow_net) =
            (self.workdir, self.mount, self.allow_net);
        (options.http_path, options.openapi, options.policy) =
            (self.http_path, self.openapi, self.policy);
        (options.examples, options.headers, options.protocol) =
            (self.examples, self.header, self.protocol);
        Ok(())
    }
}

/// `NAME=VALUE`, or `NAME` with the value that it has here.
fn variable(entry: &str, flag: &str) -> Result<(String, Option<String>)> {
    let (name, value) = match entry.split_once('=') {
        Some((name, value)) => (name, Some(value.into())),
        None => (entry, env::var(entry).ok()),
    };
    let is_name = !name.is_empty()
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter));
    anyhow::ensure!(
        is_name,
        "{flag} takes the name of a variable, such as {flag} API_TOKEN, without a `$`"
    );
    Ok((name.into(), value))
}

fn timeout_from_environment() -> Result<Duration> {
    let set = TIMEOUT_VARIABLES
        .iter()
        .find_map(|name| Some((name, env::var(name).ok().filter(|text| !text.is_empty())?)));
    set.map_or(Ok(AuditOptions::DEFAULT_TIMEOUT), |(name, text)| {
        seconds(&text).map_err(|why| anyhow::anyhow!("{name} is `{text}`: {why}"))
    })
}

fn engine(name: &str) -> Result<Sandbox, &'static str> {
    match name.parse() {
        Ok(Sandbox::Unconfined) | Err(_) => {
            Err("use auto, gvisor, docker or bubblewrap; for none, use --unconfined")
        }
        Ok(choice) => Ok(choice),
    }
}

fn http_path(text: &str) -> Result<String, &'static str> {
    text.starts_with('/').then(|| text.into()).ok_or("give a path alone, such as /api/mcp")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    const YEAR: f64 = 365.0 * 24.0 * 60.0 * 60.0;
    let seconds = text.trim().parse::<f64>().ok().filter(|seconds| *seconds > 0.0);
    seconds
        .map(|seconds| Duration::from_secs_f64(seconds.min(YEAR)))
        .ok_or("give a number of seconds above 0")
}

fn bytes(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.trim_end_matches("ib").trim_end_matches('b') {
        "k" => Some(10),
        "m" => Some(20),
        "" if unit.is_empty() => Some(20),
        "g" => Some(30),
        _ => None,
    };
    let size = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(shift)
        .map(|(number, shift)| number * f64::from(1 << shift));
    let size = size.map(|size| size as u64).filter(|size| (1 << 20..=1 << 40).contains(size));
    size.ok_or("give a size from 1M to 1024G, such as 512M; a bare number is in megabytes")
}

fn endpoint(text: &str) -> Result<(String, u16), &'static str> {
    let parts = text.rsplit_once(':').filter(|(host, _)| url::Host::parse(host).is_ok());
    let parsed = parts.and_then(|(host, port)| {
        Some((
            host.trim_matches(['[', ']']).to_lowercase(),
            port.parse().ok().filter(|port| *port > 0)?,
        ))
    });
    parsed.ok_or("give a host and a port, such as db.example:5432")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_the_usual_units() {
        for (text, megabytes) in
            [("512", 512), ("64M", 64), ("64MiB", 64), ("2 GB", 2048), ("0.5g", 512)]
        {
            assert_eq!(bytes(text), Ok(megabytes << 20), "{text}");
        }
        for text in ["0", "-1G", "lots", "12B", "9999999999"] {
            assert!(bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_endpoint_needs_a_host_and_a_port() {
        assert_eq!(endpoint("DB.example:5432"), Ok(("db.example".into(), 5432)));
        assert_eq!(endpoint("[::1]:80"), Ok(("::1".into(), 80)));
        for text in ["db.example", "https://db.example:1", ":80", "db.example:0"] {
            assert!(endpoint(text).is_err(), "{text}");
        }
    }
}
