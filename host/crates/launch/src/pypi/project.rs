//! What `uv run` would install for a project or a script.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::Value;

use super::{command::Run, install::Plan, requirement::Requirement};
use crate::{layout::Layout, local::python::normal_name, paths};

const MAX_PROJECTS: usize = 64;

/// A local project that is put on the search path as it is.
#[derive(Clone, Debug, Serialize)]
pub struct Linked {
    pub name: String,
    version: String,
    paths: Vec<String>,
    scripts: BTreeMap<String, String>,
    #[serde(skip)]
    pub root: PathBuf,
}

pub struct Project {
    pub root: PathBuf,
    /// The folder with the lock file and the environment.
    pub workspace: PathBuf,
    manifest: Value,
    lock: Value,
}

impl Project {
    /// The project that `folder` lies in, or its workspace's `member`.
    pub fn find(folder: &Path, member: Option<&str>) -> Result<Option<Self>> {
        let above = || {
            folder
                .ancestors()
                .take_while(|at| !paths::holds_home(at))
                .filter(|at| at.join("pyproject.toml").is_file())
        };
        let Some(root) = above().next() else { return Ok(None) };
        let is_workspace = |at: &&Path| {
            paths::read_toml(&at.join("pyproject.toml"))["tool"]["uv"]["workspace"].is_object()
        };
        let workspace = above().find(is_workspace).unwrap_or(root).to_owned();
        let lock = paths::read_toml(&workspace.join("uv.lock"));
        let mut project =
            Self { manifest: read_manifest(root)?, root: root.into(), workspace, lock };
        if let Some(member) = member {
            project.root = project.member(&normal_name(member))?;
            project.manifest = read_manifest(&project.root)?;
        }
        Ok(Some(project))
    }

    pub fn python_range(&self) -> Option<String> {
        self.manifest["project"]["requires-python"].as_str().map(Into::into)
    }

    /// The project's own dependencies, with the extras and groups that the command asks for.
    pub fn add_to(&self, plan: &mut Plan, run: &Run) -> Result<()> {
        let optional = self.manifest["project"]["optional-dependencies"].as_object();
        let extras: Vec<String> = match run.has(&["--all-extras"]) {
            true => optional.into_iter().flat_map(|extras| extras.keys().cloned()).collect(),
            false => run.all(&["--extra"]).map(|flag| flag.text().into()).collect(),
        };
        self.link(plan, &self.root, &extras)?;
        for group in run.all(&["--group"]) {
            for text in strings(&self.manifest["dependency-groups"][group.text()]) {
                plan.requirements.push(Requirement::parse(text)?);
            }
        }
        let locked = || self.lock["package"].as_array().into_iter().flatten();
        for package in locked().filter(|package| package["source"]["registry"].is_string()) {
            // Several versions of one package are for different platforms.
            if let (Some(name), Some(version)) =
                (package["name"].as_str(), package["version"].as_str())
                && locked().filter(|other| other["name"] == name).count() == 1
            {
                plan.constraints.push(
                    Requirement::parse(&format!("{name}=={version}"))?.text.replace('\n', ""),
                );
            }
        }
        Ok(())
    }

    /// Refuses local sources outside the workspace. The first `own` requirements are the project's.
    pub fn ensure_reach(&self, layout: &Layout, plan: &Plan, own: usize) -> Result<()> {
        let built = plan.requirements.iter().take(own).filter_map(|item| item.local.as_ref());
        for source in plan.projects.iter().map(|linked| &linked.root).chain(built) {
            ensure!(
                layout.may_reach(&self.workspace, source),
                "the project in {} takes a dependency from {real}, which is outside it. If the \
                 server should see that, add `--mount {real}`",
                self.workspace.display(),
                real = paths::real(source).display()
            );
        }
        Ok(())
    }

    fn link(&self, plan: &mut Plan, root: &Path, extras: &[String]) -> Result<()> {
        let manifest = read_manifest(root)?;
        let (project, file) = (&manifest["project"], root.join("pyproject.toml"));
        if plan.projects.iter().any(|linked| linked.root == root)
            || plan.projects.len() > MAX_PROJECTS
        {
            return Ok(());
        }
        let is_built = project.is_null() && !manifest["build-system"].is_null();
        if is_built || strings(&project["dynamic"]).any(|field| field == "dependencies") {
            let extras =
                if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
            let text = paths::guest(root) + &extras;
            plan.requirements.insert(
                0,
                Requirement { text, name: None, extras, is_source: true, local: Some(root.into()) },
            );
            return Ok(());
        }
        // These become file names in the download step.
        let is_plain = |text: &&str| {
            !text.starts_with('.')
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+!".contains(c))
        };
        let scripts = project["scripts"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| is_plain(&name.as_str()));
        plan.projects.push(Linked {
            name: normal_name(project["name"].as_str().filter(is_plain).unwrap_or("project")),
            version: project["version"].as_str().filter(is_plain).unwrap_or("0").into(),
            paths: [root.join("src"), root.into()]
                .iter()
                .filter(|at| at.is_dir())
                .map(|at| paths::guest(at))
                .collect(),
            scripts: scripts
                .filter_map(|(name, target)| Some((name.clone(), target.as_str()?.into())))
                .collect(),
            root: root.into(),
        });
        let optional =
            extras.iter().flat_map(|extra| strings(&project["optional-dependencies"][extra]));
        for text in strings(&project["dependencies"]).chain(optional) {
            let requirement =
                Requirement::parse(text).with_context(|| file.display().to_string())?;
            self.add_dependency(plan, root, &manifest, requirement)?;
        }
        Ok(())
    }

    /// A dependency with a source of its own must not be taken from the index under its name.
    fn add_dependency(
        &self,
        plan: &mut Plan,
        root: &Path,
        manifest: &Value,
        requirement: Requirement,
    ) -> Result<()> {
        let name = requirement.name.clone().unwrap_or_default();
        let shared = paths::read_toml(&self.workspace.join("pyproject.toml"));
        let source = [(manifest, root), (&shared, &self.workspace)].into_iter().find_map(
            |(manifest, base)| {
                let (_, source) = manifest["tool"]["uv"]["sources"]
                    .as_object()?
                    .iter()
                    .find(|(key, _)| normal_name(key) == name)?;
                Some((source, base))
            },
        );
        let (source, base) = source.unwrap_or((&Value::Null, root));
        let extras: Vec<String> = requirement
            .extras
            .trim_matches(['[', ']'])
            .split(',')
            .map(|extra| extra.trim().into())
            .filter(|extra: &String| !extra.is_empty())
            .collect();
        if source["workspace"] == true {
            return self.link(plan, &self.member(&name)?, &extras);
        } else if let Some(path) = source["path"].as_str() {
            return self.link(plan, &paths::absolute(base, path), &extras);
        }
        let revision = ["rev", "tag", "branch"]
            .iter()
            .find_map(|key| source[key].as_str())
            .map(|id| format!("@{id}"));
        let below = source["subdirectory"].as_str().map(|at| format!("#subdirectory={at}"));
        let git = source["git"].as_str().map(|url| {
            format!("git+{url}{}{}", revision.unwrap_or_default(), below.unwrap_or_default())
        });
        plan.requirements.push(match git.or(source["url"].as_str().map(Into::into)) {
            Some(url) => Requirement::parse(&format!("{name}{} @ {url}", requirement.extras))?,
            None => requirement,
        });
        Ok(())
    }

    fn member(&self, name: &str) -> Result<PathBuf> {
        let shared = paths::read_toml(&self.workspace.join("pyproject.toml"));
        let folders =
            strings(&shared["tool"]["uv"]["workspace"]["members"]).flat_map(
                |pattern| match pattern.split_once('*') {
                    Some((start, _)) => paths::list(
                        &self
                            .workspace
                            .join(start.rsplit_once('/').map_or("", |(folder, _)| folder)),
                    ),
                    None => vec![paths::absolute(&self.workspace, pattern)],
                },
            );
        let is_it = |folder: &PathBuf| {
            paths::read_toml(&folder.join("pyproject.toml"))["project"]["name"]
                .as_str()
                .is_some_and(|found| normal_name(found) == name)
        };
        folders.chain([self.workspace.clone()]).find(is_it).with_context(|| {
            format!("the workspace in {} has no member {name}", self.workspace.display())
        })
    }
}

fn read_manifest(root: &Path) -> Result<Value> {
    ensure!(
        !paths::is_wide(root),
        "{} holds more than the project; give the project a folder of its own",
        root.display()
    );
    mcp_assay_files::read_toml(root.join("pyproject.toml"))
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Adds the dependencies from a script's `# /// script` block. Returns the block, if there is one.
pub fn add_inline(plan: &mut Plan, script: &Path) -> Result<Option<Value>> {
    let text = paths::read(script).unwrap_or_default();
    let Some(start) = text.lines().position(|line| line.trim_end() == "# /// script") else {
        return Ok(None);
    };
    let block = text.lines().skip(start + 1).take_while(|line| line.trim_end() != "# ///");
    let block: Vec<_> = block.map(|line| line.strip_prefix('#').unwrap_or(line)).collect();
    // The blank lines keep the line numbers of an error right.
    let settings: Value = mcp_assay_files::parse_toml(
        &("\n".repeat(start + 1) + &block.join("\n")),
        script.display(),
    )?;
    for text in strings(&settings["dependencies"]) {
        plan.requirements
            .push(Requirement::parse(text).with_context(|| script.display().to_string())?);
    }
    Ok(Some(settings))
}
