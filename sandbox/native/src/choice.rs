//! Picks an engine, or says how to get one.

use std::{fmt, str::FromStr, sync::Arc};

use anyhow::{Result, anyhow, bail};
use mcp_assay_sandbox::Engine;

use crate::{
    docker::{Daemon, Docker},
    try_out,
};

/// Which engine the user asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// The first of [`Choice::CONFINING`] that works.
    #[default]
    Auto,
    Gvisor,
    Docker,
    Bubblewrap,
    /// Has no name: only a flag of its own may choose it.
    Unconfined,
}

impl Choice {
    /// The strongest boundary first.
    pub const CONFINING: [Self; 3] = [Self::Gvisor, Self::Docker, Self::Bubblewrap];

    fn remedy(self) -> &'static str {
        match self {
            _ if !cfg!(target_os = "linux") => "start Docker, or audit a Wasm build of the server",
            Self::Gvisor => "install it with `apt install runsc`, or from https://gvisor.dev",
            Self::Bubblewrap => "install the `bubblewrap` package, version 0.5 or later",
            _ => {
                "start Docker and join the group that may use its socket, start Podman's socket, or set DOCKER_HOST"
            }
        }
    }

    /// An engine that is installed failed to make a sandbox.
    pub(crate) fn broken(self, error: anyhow::Error) -> anyhow::Error {
        #[cfg(target_os = "linux")]
        if let Some(advice) = crate::host::namespace_advice().filter(|_| self != Self::Docker) {
            return anyhow!("{self} cannot make a sandbox: {error:#}; {advice}");
        }
        let advice = match self {
            Self::Docker => "see the daemon's log",
            _ => "it needs user namespaces, which a container or a security profile may withhold",
        };
        anyhow!("{self} cannot make a sandbox: {error:#}; {advice}, or choose another --sandbox")
    }

    async fn find(self, image: Option<&str>, command: &[String]) -> Result<Arc<dyn Engine>> {
        let missing = |error| anyhow!("{self} is not available: {error:#}; {}", self.remedy());
        Ok(match self {
            Self::Docker => {
                Arc::new(Docker::new(Daemon::find().await.map_err(missing)?, image, command).await?)
            }
            #[cfg(target_os = "linux")]
            Self::Gvisor => Arc::new(crate::gvisor::Gvisor::find().await.map_err(missing)?),
            #[cfg(target_os = "linux")]
            Self::Bubblewrap => {
                Arc::new(crate::bubblewrap::Bubblewrap::find().await.map_err(missing)?)
            }
            #[cfg(target_os = "linux")]
            Self::Unconfined => Arc::new(crate::unconfined::Unconfined),
            _ => return Err(missing(anyhow!("it needs Linux"))),
        })
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Auto => "auto",
            Self::Gvisor => "gvisor",
            Self::Docker => "docker",
            Self::Bubblewrap => "bubblewrap",
            Self::Unconfined => "unconfined",
        })
    }
}

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut named = [Self::Auto].into_iter().chain(Self::CONFINING);
        named.find(|choice| choice.to_string().eq_ignore_ascii_case(text)).ok_or_else(|| {
            format!("`{text}` is not a sandbox; choose auto, gvisor, docker or bubblewrap")
        })
    }
}

/// Finds the engine, for no command in particular.
pub async fn select(choice: Choice, image: Option<&str>) -> Result<Arc<dyn Engine>> {
    select_for(choice, image, &[]).await
}

/// Finds the engine. Only Docker can run an `image`; where it needs one, `command` chooses it.
pub async fn select_for(
    choice: Choice,
    image: Option<&str>,
    command: &[String],
) -> Result<Arc<dyn Engine>> {
    match (choice, image) {
        (Choice::Auto | Choice::Docker, Some(_)) => Choice::Docker.find(image, command).await,
        (_, Some(image)) => bail!("{choice} cannot run the image {image}; use --sandbox docker"),
        (Choice::Auto, None) => first_that_works(command).await,
        (_, None) => choice.find(None, command).await,
    }
}

async fn first_that_works(command: &[String]) -> Result<Arc<dyn Engine>> {
    let mut reasons = String::new();
    for choice in Choice::CONFINING {
        let attempt = async {
            let engine = choice.find(None, command).await?;
            try_out(&*engine).await?;
            anyhow::Ok(engine)
        };
        match attempt.await {
            Ok(engine) => return Ok(engine),
            Err(error) => reasons += &format!("\n  {error:#}"),
        }
    }
    bail!("no sandbox works on this machine; any one of these will do:{reasons}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_chooses_to_run_unconfined() {
        assert_eq!("gVisor".parse(), Ok(Choice::Gvisor));
        assert!("unconfined".parse::<Choice>().unwrap_err().contains("choose auto, gvisor"));
    }

    #[tokio::test]
    async fn only_docker_takes_an_image() {
        let error = select(Choice::Bubblewrap, Some("server:1")).await.err().unwrap();
        assert!(error.to_string().contains("use --sandbox docker"));
    }
}
