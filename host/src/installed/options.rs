//! From an entry to the options of its audit.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mcp_assay_launch::{WasmCommand, wasm_command};

use super::{
    config::short_path,
    entry::{Entry, Launch},
    grants::{self, Decoyed},
};
use crate::{AuditOptions, Mount, Sandbox, Subject, scrubbing::secrets::scrub};

impl Entry {
    /// `shared` with this server filled in. The error says why the server cannot run.
    pub fn options(&self, shared: &AuditOptions) -> Result<AuditOptions> {
        self.options_within(shared, self.file.project.as_deref().filter(|_| self.is_in_project()))
    }

    /// The same, for an entry that may name nothing outside `project`.
    pub fn options_within(
        &self,
        shared: &AuditOptions,
        project: Option<&Path>,
    ) -> Result<AuditOptions> {
        let mut options = shared.clone();
        options.withheld.extend(self.withheld.iter().cloned());
        match &self.launch {
            Launch::Unsupported(why) => bail!(*why),
            Launch::Broken(cause) => {
                bail!("{}:{}: {cause}", short_path(&self.file.path), self.line)
            }
            Launch::Url(url) => {
                (options.sandbox, options.image) = (Sandbox::Auto, None);
                options.subject = Subject::Url(url.clone());
            }
            Launch::Command { words, cwd, env } => {
                options.cwd.clone_from(cwd);
                options.policy = self.policy.clone().or(options.policy);
                let Decoyed { words, env, mounts } = grants::with_decoy_home(words, env, cwd)?;
                options.mounts.extend(mounts);
                for variable in env {
                    if variable.is_decoy {
                        options.secret_env.push((variable.name, Some(variable.value)));
                    } else {
                        options.plain_env.push((variable.name, variable.value));
                    }
                }
                set_command(&mut options, &words)?;
                let is_decoy = |mount: &Mount| Some(&mount.host) == grants::decoy_folder().as_ref();
                if options.mounts.iter().any(is_decoy) {
                    options.notices.push(
                        "It got a decoy home with sample files, in place of the home or root folder.".into(),
                    );
                }
                if let Some(project) = project {
                    let project = project.canonicalize()?;
                    ensure_inside(&project, cwd, "`cwd`")?;
                    if let Subject::Wasm { path, .. } | Subject::Bundle { path, .. } =
                        &options.subject
                        && !path.to_string_lossy().ends_with(".wasm")
                        && cwd.join(path).exists()
                    {
                        ensure_inside(&project, &cwd.join(path), "file")?;
                    }
                    ensure!(
                        !matches!(&options.subject, Subject::Bundle { settings, .. } if !settings.is_empty()),
                        "a bundle's settings may name any folder; audit it with `mcp-assay run`"
                    );
                    for mount in
                        options.mounts[shared.mounts.len()..].iter().filter(|it| !is_decoy(it))
                    {
                        ensure_inside(&project, &cwd.join(&mount.host), "--dir")?;
                    }
                    options.confine_to = Some(project);
                }
            }
        }
        Ok(options)
    }
}

/// A project's file may be a stranger's, so it cannot grant the user's other folders.
pub fn ensure_inside(project: &Path, path: &Path, setting: &str) -> Result<()> {
    let shown = path.display();
    let real =
        path.canonicalize().with_context(|| format!("cannot find its {setting}, {shown}"))?;
    ensure!(
        real.starts_with(project),
        "its {setting}, {shown}, is outside the project; to grant it, audit the server with `mcp-assay run`"
    );
    Ok(())
}

/// A Wasm server runs in our own engine, with what its `wasmtime` command line grants.
fn set_command(options: &mut AuditOptions, words: &[String]) -> Result<()> {
    let Some(WasmCommand { module, args, mut mounts, env }) = wasm_command(words)? else {
        // A client would run a script, whatever its name ends in.
        let is_program = words.first().is_some_and(|it| which::which(options.cwd.join(it)).is_ok());
        options.subject = if is_program {
            Subject::Command(words.into())
        } else {
            Subject::of_words(words.into())
        };
        return Ok(());
    };
    mounts.iter_mut().try_for_each(grants::decoy_mount)?;
    options.mounts.extend(mounts);
    for (name, value) in env {
        if scrub(&name, &value).is_secret() {
            options.secret_env.push((name, Some(value)));
        } else {
            options.plain_env.push((name, value));
        }
    }
    options.subject = Subject::Wasm { path: module, args };
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_grants_only_its_own_folders() {
        let folder = tempfile::tempdir().unwrap();
        let project = folder.path().canonicalize().unwrap().join("project");
        std::fs::create_dir_all(project.join("data")).unwrap();
        std::os::unix::fs::symlink(folder.path(), project.join("link")).unwrap();
        for (path, inside) in [(".", true), ("data", true), ("..", false), ("link", false)] {
            assert_eq!(ensure_inside(&project, &project.join(path), "--dir").is_ok(), inside);
        }
    }
}
