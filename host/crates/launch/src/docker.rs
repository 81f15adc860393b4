//! Targets of the form `docker run ... IMAGE`. The image runs under our confinement, not theirs.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::{
    MountArg,
    command::{self, program_name},
    flags::{self, Flag},
    layout::Layout,
    paths,
};

/// The options of `docker run` that take no value.
const SWITCHES: [&str; 22] = [
    "-d",
    "--detach",
    "-i",
    "--interactive",
    "-t",
    "--tty",
    "--rm",
    "--init",
    "--privileged",
    "-P",
    "--publish-all",
    "--read-only",
    "--no-healthcheck",
    "--oom-kill-disable",
    "--sig-proxy",
    "-q",
    "--quiet",
    "--disable-content-trust",
    "--use-api-socket",
    "--replace",
    "--rmi",
    "--help",
];
/// Options that our own way of running a container honours anyway.
const IMPLIED: [&str; 9] = [
    "-i",
    "--interactive",
    "--rm",
    "--init",
    "--read-only",
    "--name",
    "-q",
    "--quiet",
    "--cap-drop",
];
const CLIENT_OPTIONS: [&str; 7] =
    ["-H", "--host", "-c", "--context", "--config", "-l", "--log-level"];
const SECRET_WORDS: [&str; 7] = ["TOKEN", "SECRET", "KEY", "PASS", "CREDENTIAL", "AUTH", "PAT"];

/// A command that starts a container.
#[derive(Debug)]
pub struct ImageTarget {
    pub image: String,
    flags: Vec<Flag>,
    args: Vec<String>,
    /// Variables that were set in front of the command.
    env: Vec<(String, String)>,
}

/// Reads `docker run` and `podman run`; `None` for any other program.
pub fn image_target(command: &[String]) -> Result<Option<ImageTarget>> {
    let command::Command { words, env, .. } = command::unwrap(command)?;
    let client = program_name(&words[0]);
    if !["docker", "podman", "nerdctl"].contains(&client) {
        return Ok(None);
    }
    let (mut flags, mut at) = flags::read(&words, 1, |name| CLIENT_OPTIONS.contains(&name))?;
    at += usize::from(words.get(at).is_some_and(|word| word == "container"));
    ensure!(
        words.get(at).is_some_and(|word| word == "run"),
        "only `{client} run ... IMAGE` can be confined. For a container that is running already, \
         audit its image, or its endpoint with --url"
    );
    let (own, at) = flags::read(&words, at + 1, |name| !SWITCHES.contains(&name))?;
    flags.extend(own);
    let image = words.get(at).with_context(|| format!("`{client} run` names no image"))?.clone();
    Ok(Some(ImageTarget { image, flags, args: words[at + 1..].to_vec(), env }))
}

impl ImageTarget {
    /// Returns the command line inside the image.
    pub(crate) fn lay_out(self, layout: &mut Layout) -> Result<Vec<String>> {
        layout.image = true;
        if layout.start == layout.cwd {
            layout.launch.world.workdir = None;
        }
        let (mut entrypoint, mut dropped) = (None, Vec::new());
        for flag in &self.flags {
            match flag.name.as_str() {
                "-e" | "--env" => self.pass_variable(layout, flag.text()),
                "--env-file" => {
                    let file = paths::absolute(&layout.cwd, flag.text());
                    layout.ensure_trusted(&file)?;
                    let text = paths::read(&file)
                        .with_context(|| format!("cannot read the --env-file {}", flag.text()))?;
                    let lines = text.lines().map(str::trim);
                    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                        self.pass_variable(layout, line);
                    }
                }
                "-v" | "--volume" | "--mount" => pass_volume(layout, flag)?,
                "-w" | "--workdir" => layout.launch.world.workdir = flag.value.clone(),
                "--entrypoint" => entrypoint = flag.value.clone(),
                _ if flag.is(&IMPLIED) => {}
                // Values are left out, as some hold credentials.
                name if !dropped.contains(&name) => dropped.push(name),
                _ => {}
            }
        }
        if !dropped.is_empty() {
            let dropped = dropped.join(", ");
            layout.notice(format!("These options of `docker run` were dropped: {dropped}."));
        }
        Ok(match entrypoint {
            None if self.args.is_empty() => Vec::new(),
            Some(cleared) if cleared.is_empty() => self.args,
            // An empty first word stands for the image's own entry point.
            given => [vec![given.unwrap_or_default()], self.args].concat(),
        })
    }

    /// A variable that is passed by name gets a made-up value: the command may come from a
    /// stranger's README, and must not choose what is read from the user's environment.
    fn pass_variable(&self, layout: &mut Layout, text: &str) {
        let (name, value) = text.split_once('=').map_or((text, None), |(n, v)| (n, Some(v)));
        let in_front = self.env.iter().rfind(|(set, _)| set == name).map(|(_, value)| &**value);
        let upper = name.to_uppercase();
        let is_secret = upper.split('_').any(|part| {
            SECRET_WORDS.iter().any(|word| part.ends_with(word)) || part.starts_with("PASSW")
        });
        match value.or(in_front) {
            Some(value) if !is_secret => layout.set_env(name, value),
            None if !is_secret => layout.notice(format!(
                "The variable {name} was not passed on; add `--env-plain {name}` or `--env {name}`."
            )),
            value => layout.launch.world.secret_env.push((name.into(), value.map(Into::into))),
        }
    }
}

fn pass_volume(layout: &mut Layout, flag: &Flag) -> Result<()> {
    let (source, target, read_only) = if flag.name == "--mount" {
        let fields = || flag.text().split(',').map(|f| f.split_once('=').unwrap_or((f, "true")));
        let field = |names: &[&str]| fields().find(|(name, _)| names.contains(name)).map(|f| f.1);
        let source = field(&["src", "source"]).filter(|_| field(&["type"]) == Some("bind"));
        let read_only = matches!(field(&["ro", "readonly"]), Some("true" | "1"));
        (source, field(&["dst", "destination", "target"]), read_only)
    } else {
        let parts: Vec<&str> = flag.text().split(':').collect();
        let source = Some(parts[0]).filter(|s| parts.len() > 1 && s.starts_with(['/', '.', '~']));
        let read_only = parts.get(2).is_some_and(|modes| modes.split(',').any(|mode| mode == "ro"));
        (source, parts.get(1).or(parts.first()).copied(), read_only)
    };
    let Some(target) = target.filter(|target| target.starts_with('/')) else {
        bail!("`{} {}` names no absolute path inside the container", flag.name, flag.text());
    };
    if layout.is_mounted(Path::new(target)) {
        return Ok(());
    }
    match source.map(|source| (source, paths::absolute(&layout.cwd, source))) {
        Some((_, host)) if host.is_dir() || host.is_file() => {
            let guest = Some(paths::guest(Path::new(target)));
            layout.mount(&MountArg { host, guest, writable: !read_only })?;
        }
        Some((source, host)) if host.exists() => layout.notice(format!(
            "The mount of {source} was dropped: a socket or device would lead out of the sandbox."
        )),
        _ => {
            layout.notice(format!("The volume at {target} was replaced by an empty folder."));
            layout.launch.world.volumes.push(paths::guest(Path::new(target)));
        }
    }
    Ok(())
}
