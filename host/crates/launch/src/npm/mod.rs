//! `npx` and its kin, and `npm start`.

pub mod command;
mod install;
mod options;
mod settings;
pub mod spec;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
pub use command::{Run, parse, script_line};
use serde_json::Value;

use self::{install::Install, spec::Spec};
use crate::{
    PackageInfo,
    command::program_name,
    fetch::{self, Fetcher, Folder},
    layout::Layout,
    local, paths,
};

pub async fn start(
    layout: &mut Layout,
    fetcher: Fetcher<'_>,
    words: &[String],
    run: Run,
) -> Result<Vec<String>> {
    command::adopt(layout, program_name(&words[0]), &run.flags)?;
    let specs: Vec<Spec> =
        run.packages.iter().map(|(text, _)| Spec::parse(text)).collect::<Result<_>>()?;
    if let Some(program) = installed_here(layout, &specs[0], &run)? {
        return local::start_program(layout, &program, &run.args);
    }
    layout.ensure_users_own("fetch a package")?;
    let install = Install::plan(layout, &specs, &run)?;
    let (folder, record) = fetcher.provide(layout, &install).await?;
    install.show_runtime(layout);
    layout.launch.world.path.insert(0, format!("{}/node_modules/.bin", folder.guest));

    let name = record.name.clone().unwrap_or_default();
    let root = folder
        .find(install.folder_of(&name))
        .with_context(|| format!("{name} was not installed"))?;
    let manifest = folder.read_json(root.join("package.json"));
    let command = match &run.command {
        Some(command) => command.clone(),
        None => default_command(&manifest)?.0,
    };
    let own = commands(&manifest)
        .into_iter()
        .find(|(name, _)| *name == command)
        .map(|(_, file)| root.join(file));
    let link = format!("node_modules/.bin/{command}");
    let file = folder.find(&link).or_else(|| folder.find(own?));
    let pinned = record.version.as_ref().and_then(|version| specs[0].pinned(version));
    layout.show_code(&root, &folder.inside(&root));
    for spec in &specs {
        if let Spec::Path(text) = spec {
            let path = layout.locate(text)?;
            layout.code.own.extend(path);
        }
    }
    layout.launch.package = Some(PackageInfo {
        entry: file.as_ref().and_then(|file| file.strip_prefix(&root).ok().map(paths::slashed)),
        root,
        name: Some(specs[0].published_name().unwrap_or(&name).into()),
        version: record.version,
        ecosystem: Some("npm".into()),
        digest: record.digest,
        dependency_dirs: folder.find("node_modules").into_iter().collect(),
        pinned_command: pinned.map(|pinned| {
            let (text, at) = &run.packages[0];
            crate::command::join(&fetch::pin(words, *at, text, &pinned))
        }),
    });
    let mut argv = match file {
        Some(file) => invocation(&folder, &link, &file),
        None if program_name(&command) == "node" => vec!["node".into()],
        None => bail!(
            "{name} has no file for the command {command}; if its install script makes one, that needs the network"
        ),
    };
    argv.extend(local::pass_arguments(layout, &run.args, command == "node")?);
    Ok(argv)
}

/// Starts it through its link, as npx does, since some programs look at the name they were given.
fn invocation(folder: &Folder, link: &str, file: &Path) -> Vec<String> {
    let starts_itself =
        paths::head(file, 4).is_some_and(|head| head.starts_with("#!") || head == "\x7fELF");
    match folder.find(link) {
        Some(_) if starts_itself => vec![format!("{}/{link}", folder.guest)],
        _ => vec!["node".into(), folder.inside(file)],
    }
}

/// The program that npx would find without a download.
fn installed_here(layout: &Layout, spec: &Spec, run: &Run) -> Result<Option<PathBuf>> {
    let of_package = |folder: &Path| {
        layout.ensure_no_link_out(folder)?;
        let manifest = paths::read_json(&folder.join("package.json"));
        let named =
            commands(&manifest).into_iter().find(|(name, _)| Some(name) == run.command.as_ref());
        let (name, file) = named.map_or_else(|| default_command(&manifest), Ok)?;
        let file = paths::real(&folder.join(file));
        if !file.is_file() || !file.starts_with(paths::real(folder)) {
            bail!(
                "the file of the command {name} is not in {}; build the server first",
                folder.display()
            );
        }
        Ok(Some(file))
    };
    match spec {
        Spec::Path(text) => match layout
            .locate(text)?
            .with_context(|| format!("there is no {text}; check the path"))?
        {
            folder if folder.is_dir() => of_package(&folder),
            _ => Ok(None),
        },
        Spec::Registry { name, range: None } if run.packages.len() == 1 && !run.always_fetches => {
            let prefix = run.flags.iter().rfind(|flag| flag.is(&["--prefix"]));
            let folder = paths::absolute(&layout.start, prefix.map_or(".", |flag| flag.text()));
            if prefix.is_some() {
                layout.ensure_trusted(&folder)?;
            } else if !layout.is_trusted(&folder) {
                return Ok(None);
            }
            let Some(project) = local::project::root_of(&folder, false) else {
                return Ok(None);
            };
            let manifest = paths::read_json(&project.join("package.json"));
            if commands(&manifest)
                .iter()
                .any(|(command, file)| command == name && project.join(file).is_file())
            {
                return of_package(&project);
            }
            for modules in project.ancestors().map(|folder| folder.join("node_modules")) {
                let link = modules.join(".bin").join(run.command.as_ref().unwrap_or(name));
                if link.is_file() {
                    return Ok(Some(link));
                } else if modules.join(name).is_dir() {
                    return of_package(&modules.join(name));
                }
            }
            Ok(None)
        }
        _ => Ok(None),
    }
}

/// A package's commands, each with its file.
fn commands(manifest: &Value) -> Vec<(String, String)> {
    let pair = |name: &str, file: &Value| Some((unscoped(name).into(), file.as_str()?.into()));
    match &manifest["bin"] {
        Value::Object(named) => named.iter().filter_map(|(name, file)| pair(name, file)).collect(),
        single => pair(manifest["name"].as_str().unwrap_or_default(), single).into_iter().collect(),
    }
}

fn default_command(manifest: &Value) -> Result<(String, String)> {
    let (name, commands) = (manifest["name"].as_str().unwrap_or("the package"), commands(manifest));
    let Some(first) = commands.first() else {
        bail!("{name} has no command, so npx cannot start it; install it, and give `node FILE`");
    };
    let only = commands.iter().all(|(_, file)| *file == first.1).then_some(first);
    commands.iter().find(|(command, _)| command == unscoped(name)).or(only).cloned().with_context(
        || {
            let names: Vec<_> = commands.iter().map(|(name, _)| name.as_str()).collect();
            format!(
                "{name} has the commands {}; choose one with `npx -p {name} COMMAND`",
                names.join(", ")
            )
        },
    )
}

fn unscoped(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_command_is_chosen_as_npx_chooses_it() {
        let chosen =
            |bin| default_command(&json!({"name": "@s/tool", "bin": bin})).map(|found| found.0);
        assert_eq!(chosen(json!("a.js")).unwrap(), "tool");
        assert_eq!(chosen(json!({"x": "a.js", "y": "a.js"})).unwrap(), "x");
        assert_eq!(chosen(json!({"x": "a.js", "tool": "b.js"})).unwrap(), "tool");
        assert!(
            chosen(json!({"x": "a.js", "y": "b.js"})).unwrap_err().to_string().contains("x, y")
        );
        assert!(chosen(json!(null)).unwrap_err().to_string().contains("no command"));
    }
}
