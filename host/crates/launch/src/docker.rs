//! Targets of the form `docker run ... IMAGE`. The image runs under our confinement, not theirs.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mcp_assay_secrets::{is_secret_name, is_setting};

use crate::{
    MountArg,
    command::{self, program_name},
    flags::{self, Flag, Table},
    layout::Layout,
    paths,
};

/// The options of `docker run` 28 and `podman run` 4.
const RUN: Table = Table {
    kept: &[
        "-e|--env= --env-file= -v|--volume= --mount= -w|--workdir= --entrypoint=",
        // Our own way of running a container honours these anyway.
        "-i|--interactive --rm --init --read-only --name= -q|--quiet --cap-drop=",
    ],
    dropped: &[
        "-d|--detach -t|--tty --privileged -P|--publish-all --no-healthcheck --oom-kill-disable \
        --sig-proxy --disable-content-trust --use-api-socket --add-host= --annotation= -a|--attach= \
        --blkio-weight= --blkio-weight-device= --cap-add= --cgroup-parent= --cgroupns= --cidfile= \
        --cpu-*= -c|--cpu-shares= --cpus= --cpuset-cpus= --cpuset-mems= --detach-keys= --device= \
        --device-*= --dns= --dns-*= --domainname= --expose= --gpus= --group-add= --health-*= \
        -h|--hostname= --io-maxbandwidth= --io-maxiops= --ip= --ip6= --ipc= --isolation= \
        --kernel-memory= -l|--label= --label-file= --link= --link-local-ip= --log-driver= \
        --log-opt= --mac-address= -m|--memory= --memory-*= --net|--network= \
        --net-alias|--network-alias= --oom-score-adj= --pid= --pids-limit= --platform= \
        -p|--publish= --pull= --restart= --runtime= --security-opt= --shm-size= --stop-signal= \
        --stop-timeout= --storage-opt= --sysctl= --tmpfs= --ulimit= -u|--user= --userns= --uts= \
        --volume-driver= --volumes-from=",
        // Podman's own.
        "--replace --rmi --env-host --http-proxy --no-hosts --passwd --read-only-tmpfs --tls-verify \
        --unsetenv-all --arch= --authfile= --cgroup-conf= --cgroups= --conmon-pidfile= --env-merge= \
        --gidmap= --hostuser= --image-volume= --init-path= --os= --passwd-entry= --personality= \
        --pidfile= --pod= --pod-id-file= --preserve-fds= --requires= --sdnotify= --seccomp-policy= \
        --secret= --subgidname= --subuidname= --systemd= --timeout= --tz= --uidmap= --umask= \
        --unsetenv= --variant=",
    ],
    joins_letters: true,
};
/// The options in front of `run`.
const CLIENT: Table = Table {
    kept: &[],
    dropped: &["-H|--host= -c|--context= --config= -l|--log-level= -D|--debug --tls --tlsverify \
        --tlscacert= --tlscert= --tlskey="],
    joins_letters: true,
};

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
    let (mut flags, mut at) = CLIENT.read(&words, 1)?;
    at += usize::from(words.get(at).is_some_and(|word| word == "container"));
    ensure!(
        words.get(at).is_some_and(|word| word == "run"),
        "only `{client} run ... IMAGE` can be confined. For a container that is running already, \
         audit its image, or its endpoint with --url"
    );
    let (own, at) = RUN.read(&words, at + 1)?;
    flags.extend(own);
    let image = words.get(at).with_context(|| format!("`{client} run` names no image"))?.clone();
    Ok(Some(ImageTarget { image, flags, args: words[at + 1..].to_vec(), env }))
}

impl ImageTarget {
    /// The flags, with their values, that would let the container out of its confinement.
    pub fn privileges(&self) -> Vec<String> {
        let lets_out = |flag: &&Flag| {
            let value = flag.text().to_lowercase();
            match flag.name.as_str() {
                "--privileged" | "--use-api-socket" => value != "false",
                "--pid" => value == "host",
                "--cap-add" => value.split(',').any(|name| {
                    ["all", "sys_admin", "sys_module", "sys_rawio", "dac_read_search"]
                        .contains(&name.trim_start_matches("cap_"))
                }),
                _ => false,
            }
        };
        let written = |flag: &Flag| format!("{} {}", flag.name, flag.text()).trim_end().to_owned();
        self.flags.iter().filter(lets_out).map(written).collect()
    }

    /// Each path of the host that it mounts, with its place in the container.
    pub fn bind_mounts(&self) -> Vec<(&str, &str)> {
        let volumes = self.flags.iter().filter(|it| it.is(&["--volume", "--mount"])).map(volume);
        volumes.filter_map(|(source, target, _)| source.zip(target)).collect()
    }

    /// Returns the command line inside the image.
    pub(crate) fn lay_out(self, layout: &mut Layout) -> Result<Vec<String>> {
        layout.image = true;
        if layout.start == layout.cwd {
            layout.launch.world.workdir = None;
        }
        let mut entrypoint = None;
        for flag in &self.flags {
            match flag.name.as_str() {
                "--env" => self.pass_variable(layout, flag.text()),
                "--env-file" => {
                    let file = paths::absolute(&layout.cwd, flag.text());
                    layout.ensure_trusted(&file)?;
                    layout.ensure_no_link_out(&file)?;
                    let text = paths::read(&file)
                        .with_context(|| format!("cannot read the --env-file {}", flag.text()))?;
                    let lines = text.lines().map(str::trim);
                    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
                        self.pass_variable(layout, line);
                    }
                }
                "--volume" | "--mount" => pass_volume(layout, flag)?,
                "--workdir" => layout.launch.world.workdir = flag.value.clone(),
                "--entrypoint" => entrypoint = flag.value.clone(),
                _ => {}
            }
        }
        layout.launch.notices.extend(flags::dropped_notice("`docker run`", &self.flags));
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
        let is_secret =
            is_secret_name(name) && !value.or(in_front).is_some_and(|it| is_setting(name, it));
        match value.or(in_front) {
            Some(value) if !is_secret => layout.set_env(name, value),
            None if !is_secret => layout.notice(format!(
                "The variable {name} was not passed on; add `--env-plain {name}` or `--env {name}`."
            )),
            value => layout.launch.world.secret_env.push((name.into(), value.map(Into::into))),
        }
    }
}

/// The path on the host, the path in the container, and whether it is read-only.
fn volume(flag: &Flag) -> (Option<&str>, Option<&str>, bool) {
    let text = flag.text();
    if flag.name == "--mount" {
        let fields = || text.split(',').map(|f| f.split_once('=').unwrap_or((f, "true")));
        let field = |names: &[&str]| fields().find(|(name, _)| names.contains(name)).map(|f| f.1);
        let source = field(&["src", "source"]).filter(|_| field(&["type"]) == Some("bind"));
        let read_only = matches!(field(&["ro", "readonly"]), Some("true" | "1"));
        return (source, field(&["dst", "destination", "target"]), read_only);
    }
    let has_drive = matches!(text.as_bytes(), [letter, b':', b'\\' | b'/', rest @ ..]
        if letter.is_ascii_alphabetic() && rest.windows(2).any(|pair| pair == b":/"));
    let start = if has_drive { 2 } else { 0 };
    let Some(end) = text[start..].find(':') else { return (None, Some(text), false) };
    let (source, rest) = (&text[..start + end], &text[start + end + 1..]);
    let (target, modes) = rest.split_once(':').unwrap_or((rest, ""));
    let is_path = has_drive || source.starts_with(['/', '.', '~', '$', '%']);
    (is_path.then_some(source), Some(target), modes.split(',').any(|mode| mode == "ro"))
}

fn pass_volume(layout: &mut Layout, flag: &Flag) -> Result<()> {
    let (source, target, read_only) = volume(flag);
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
