//! From an entry to the options of its audit.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcp_assay::{AuditOptions, Sandbox, Subject, sifting::secrets::sift};

use super::{
    config::short_path,
    entry::{Entry, Launch},
};

impl Entry {
    /// `shared` with this server filled in. The error says why the server cannot run.
    pub fn options(&self, shared: &AuditOptions) -> Result<AuditOptions> {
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
                for variable in env.iter().cloned() {
                    if variable.is_decoy {
                        options.secret_env.push((variable.name, Some(variable.value)));
                    } else {
                        options.plain_env.push((variable.name, variable.value));
                    }
                }
                set_command(&mut options, words)?;
                if let Some(project) = self.file.project.as_ref().filter(|_| self.is_in_project()) {
                    let project = project.canonicalize()?;
                    ensure_inside(&project, cwd, "`cwd`")?;
                    for mount in &options.mounts[shared.mounts.len()..] {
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
fn ensure_inside(project: &Path, path: &Path, setting: &str) -> Result<()> {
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
    let is_runtime = Path::new(&words[0]).file_stem().is_some_and(|name| name == "wasmtime");
    let module = words.iter().position(|word| word.ends_with(".wasm"));
    let Some(module) = module.filter(|position| *position == 0 || is_runtime) else {
        options.subject = Subject::Command(words.to_vec());
        return Ok(());
    };
    let mut flags = words[..module].iter().map(String::as_str);
    while let Some(word) = flags.next() {
        let (flag, attached) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let mut value = || attached.or_else(|| flags.next()).unwrap_or_default();
        match flag {
            "--dir" => {
                let mount = format!("{}:rw", value()).parse();
                options.mounts.push(mount.map_err(|why| anyhow!("its --dir is unusable: {why}"))?);
            }
            "--env" => {
                let Some((name, value)) = value().split_once('=') else { continue };
                if sift(name, value).is_secret() {
                    options.secret_env.push((name.into(), Some(value.into())));
                } else {
                    options.plain_env.push((name.into(), value.into()));
                }
            }
            _ => {}
        }
    }
    let (path, args) = (words[module].clone().into(), words[module + 1..].to_vec());
    options.subject = Subject::Wasm { path, args };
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
