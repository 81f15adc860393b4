//! The image that a container starts from.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, anyhow, ensure};
use bollard::{
    models::{ImageConfig, ImageInspect},
    query_parameters::CreateImageOptions,
};
use futures::TryStreamExt;

use super::{
    archive,
    daemon::{Daemon, cause, has_status},
};
use crate::{
    plan::Plan,
    policy::Arch,
    system::{self, SystemFolder},
};

/// For Node and for Python, where the host's runtimes cannot be shown.
pub const DEFAULT_IMAGES: [&str; 2] = ["node:22.12.0-bookworm-slim", "python:3.12.8-slim-bookworm"];
const EMPTY_IMAGE: &str = "mcp-assay-empty";

pub struct Image {
    /// Nothing for the empty image, over which the host's system is shown.
    pub name: Option<String>,
    pub id: String,
    pub digest: String,
    config: ImageConfig,
}

pub fn default_for(command: &[String]) -> &'static str {
    let program = command.first().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or("");
    let is_python = ["python", "pip", "uv"].iter().any(|start| program.starts_with(start))
        || program.ends_with(".py");
    DEFAULT_IMAGES[usize::from(is_python)]
}

impl Image {
    /// Pulls it if the daemon does not have it.
    pub async fn get(daemon: &Daemon, name: &str) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-:/@".contains(c);
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(is_plain)
                && !name.contains(".."),
            "`{name}` is not the name of an image; give one like `registry.example/server:1.2`"
        );
        // With no tag, the daemon would pull every tag there is.
        let has_version = name.rsplit('/').next().is_some_and(|last| last.contains(':'));
        let pull = CreateImageOptions {
            from_image: Some(name.into()),
            tag: (!has_version).then(|| "latest".into()),
            ..Default::default()
        };
        let found = find_or_create(daemon, name, pull, None).await.map_err(|error| {
            anyhow!(
                "cannot get the image {name}: {error:#}; check its name, or fetch it with \
                 `docker pull {name}`, which can log in"
            )
        })?;
        let built_for = found.architecture.as_deref().unwrap_or_default();
        ensure!(
            Arch::named(built_for).ok() == Some(daemon.arch),
            "the image {name} is for {built_for}, and an emulated program cannot be observed; \
             use an image for the daemon's own processor"
        );
        Ok(Self::new(Some(name), found))
    }

    /// Holds only the host's links into `/usr`, and is imported once.
    pub async fn empty(daemon: &Daemon) -> Result<Self> {
        let links = system::folders().filter_map(|folder| match folder {
            SystemFolder::Link(path, to) => Some((path, to)),
            SystemFolder::Folder(_) => None,
        });
        let content = archive::of_links(links)?;
        let mut hasher = DefaultHasher::new();
        content.hash(&mut hasher);
        let name = format!("{EMPTY_IMAGE}:{:016x}", hasher.finish());
        let import = CreateImageOptions {
            from_src: Some("-".into()),
            repo: Some(name.clone()),
            ..Default::default()
        };
        let found = find_or_create(daemon, &name, import, Some(content)).await;
        Ok(Self::new(None, found.context("Docker cannot import an empty image")?))
    }

    fn new(name: Option<&str>, found: ImageInspect) -> Self {
        let id = found.id.unwrap_or_default();
        let published = found.repo_digests.iter().flatten().find_map(|name| name.split_once('@'));
        Self {
            name: name.map(Into::into),
            digest: published.map_or(&*id, |(_, digest)| digest).into(),
            config: found.config.unwrap_or_default(),
            id,
        }
    }

    /// The folders that the image expects to write to.
    pub fn volumes(&self) -> impl Iterator<Item = &String> {
        self.config.volumes.iter().flatten()
    }

    /// Fills in what the plan leaves to the image: the command, variables and the working folder.
    pub fn apply(&self, plan: &mut Plan) {
        let ImageConfig { entrypoint, cmd, env, working_dir, .. } = &self.config;
        let spec = plan.world.spec();
        let is_own_command = plan.argv.first().is_none_or(String::is_empty);
        if is_own_command {
            let given = plan.argv.get(1..).filter(|given| !given.is_empty());
            let arguments = given.or(cmd.as_deref()).unwrap_or_default();
            plan.argv = [entrypoint.as_deref().unwrap_or_default(), arguments].concat();
        }
        match working_dir.as_deref().filter(|folder| !folder.is_empty()) {
            _ if spec.workdir.is_some() => {}
            Some(folder) => plan.workdir = folder.into(),
            None if is_own_command => plan.workdir = "/".into(),
            None => {}
        }
        for (name, value) in env.iter().flatten().filter_map(|pair| pair.split_once('=')) {
            match plan.env.iter_mut().find(|(known, _)| known == name) {
                None => plan.env.push((name.into(), value.into())),
                Some((_, ours)) if name == "PATH" => {
                    let mut folders: Vec<&str> = ours.split(':').collect();
                    // After the world's covers and the server's own folders.
                    folders.insert((1 + spec.path.len()).min(folders.len()), value);
                    *ours = folders.join(":");
                }
                Some(_) => {}
            }
        }
    }
}

async fn find_or_create(
    daemon: &Daemon,
    name: &str,
    how: CreateImageOptions,
    content: Option<Vec<u8>>,
) -> Result<ImageInspect> {
    match daemon.api.inspect_image(name).await {
        Err(error) if has_status(&error, 404) => {}
        found => return found.map_err(cause),
    }
    let body = content.map(|content| bollard::body_full(content.into()));
    let progress = daemon.api.create_image(Some(how), body, None);
    progress.try_for_each(|_| async { Ok(()) }).await.map_err(cause)?;
    daemon.api.inspect_image(name).await.map_err(cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_chooses_the_default_image() {
        for (program, image) in
            [("npx", 0), ("uvx", 1), ("/venv/bin/python3.12", 1), ("./server.py", 1), ("./x", 0)]
        {
            assert_eq!(default_for(&[program.into()]), DEFAULT_IMAGES[image], "{program}");
        }
    }
}
