//! What `uv run` would install for a project or a script.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;

use super::{
    command::Run,
    groups,
    install::Plan,
    requirement::Requirement,
    sources::{self, Source, Tables},
    uv::cannot_follow,
};
use crate::{local::python::normal_name, paths, reach};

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
    /// False under `--no-sources`.
    pub uses_sources: bool,
}

impl Project {
    /// The project that `folder` lies in, or its workspace's `member`.
    pub fn find(folder: &Path, member: Option<&str>) -> Result<Option<Self>> {
        let above = || {
            let top = reach::enclosing(folder).last().filter(|top| top.join(".git").exists());
            folder
                .ancestors()
                .take_while(move |at| {
                    !paths::holds_home(at) && top.is_none_or(|top| at.starts_with(top))
                })
                .filter(|at| at.join("pyproject.toml").is_file())
        };
        let Some(root) = above().next() else { return Ok(None) };
        let is_workspace = |at: &&Path| {
            paths::read_toml(&at.join("pyproject.toml"))["tool"]["uv"]["workspace"].is_object()
        };
        let workspace = above().find(is_workspace).unwrap_or(root).to_owned();
        let lock = paths::read_toml(&workspace.join("uv.lock"));
        let mut project = Self {
            manifest: read_manifest(root)?,
            root: root.into(),
            workspace,
            lock,
            uses_sources: true,
        };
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
        let mut extras: Vec<String> = match run.has(&["--all-extras"]) {
            true => optional.into_iter().flat_map(|extras| extras.keys().cloned()).collect(),
            false => run.all(&["--extra"]).map(|flag| flag.text().into()).collect(),
        };
        extras.retain(|extra| run.all(&["--no-extra"]).all(|flag| flag.text() != extra));
        self.link(plan, &self.root, &extras)?;
        let tables = self.tables(&self.root, &self.manifest);
        for (group, text) in groups::requirements(&self.manifest, run) {
            self.add_dependency(plan, &tables, &[group.into()], Requirement::parse(text)?)?;
        }
        let locked = || self.lock["package"].as_array().into_iter().flatten();
        for package in locked().filter(|package| package["source"]["registry"].is_string()) {
            let mut same = locked().filter(|other| other["name"] == package["name"]);
            if let (Some(name), Some(index)) = (package["name"].as_str(), package["source"]["registry"].as_str())
                && same.all(|other| other["source"] == package["source"])
                // The others are folders of wheels, which `find-links` names too.
                && index.contains("://")
            {
                plan.sources.locked.insert(normal_name(name), index.into());
            }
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

    /// The `tool.uv` tables that apply to the project in `root`.
    fn tables(&self, root: &Path, manifest: &Value) -> Tables {
        let shared = paths::read_toml(&self.workspace.join("pyproject.toml"));
        let tables = [(manifest, root), (&shared, self.workspace.as_path())];
        let used = tables.into_iter().filter(|_| self.uses_sources);
        Tables(
            used.map(|(manifest, folder)| (manifest["tool"]["uv"].clone(), folder.into()))
                .collect(),
        )
    }

    fn link(&self, plan: &mut Plan, root: &Path, extras: &[String]) -> Result<()> {
        let manifest = read_manifest(root)?;
        let (project, file) = (&manifest["project"], root.join("pyproject.toml"));
        if plan.projects.iter().any(|linked| linked.root == root)
            || plan.projects.len() > MAX_PROJECTS
        {
            return Ok(());
        }
        let tables = self.tables(root, &manifest);
        let is_built = project.is_null() && !manifest["build-system"].is_null();
        if is_built || strings(&project["dynamic"]).any(|field| field == "dependencies") {
            // Only its build tells which of them it depends on.
            for name in tables.names() {
                match tables.source_of(&name, extras, &self.lock)? {
                    Source::Index(pins) => plan.sources.pins.extend(pins),
                    _ => {
                        bail!(cannot_follow(&format!("sources.{name}, with dynamic dependencies")))
                    }
                }
            }
            let extras =
                if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
            plan.requirements.insert(0, Requirement::local(root, &extras));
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
            self.add_dependency(plan, &tables, extras, requirement)?;
        }
        Ok(())
    }

    /// `enabled` holds the extras and groups that are being installed.
    fn add_dependency(
        &self,
        plan: &mut Plan,
        tables: &Tables,
        enabled: &[String],
        requirement: Requirement,
    ) -> Result<()> {
        let name = requirement.name.clone().unwrap_or_default();
        let extras: Vec<String> = requirement
            .extras
            .trim_matches(['[', ']'])
            .split(',')
            .map(|extra| extra.trim().into())
            .filter(|extra: &String| !extra.is_empty())
            .collect();
        match tables.source_of(&name, enabled, &self.lock)? {
            Source::Workspace => self.link(plan, &self.member(&name)?, &extras)?,
            Source::Path(path) if path.join("pyproject.toml").is_file() => {
                self.link(plan, &path, &extras)?
            }
            Source::Path(path) => {
                plan.requirements.push(Requirement::local(&path, &requirement.extras))
            }
            Source::Url(url) => plan.requirements.push(sources::at_url(&requirement, &url)?),
            Source::Index(pins) => {
                plan.sources.pins.extend(pins);
                plan.requirements.push(requirement);
            }
        }
        Ok(())
    }

    /// Adds the dependencies of a script's block, as those of a project in the script's folder.
    pub fn add_script(
        plan: &mut Plan,
        script: &Path,
        block: &Value,
        uses_sources: bool,
    ) -> Result<()> {
        let folder = script.parent().unwrap_or(script);
        let (root, workspace) = (folder.to_owned(), folder.to_owned());
        let project =
            Self { root, workspace, manifest: Value::Null, lock: Value::Null, uses_sources };
        let table = (block["tool"]["uv"].clone(), folder.to_owned());
        let tables = Tables(Vec::from_iter(uses_sources.then_some(table)));
        for text in strings(&block["dependencies"]) {
            let requirement =
                Requirement::parse(text).with_context(|| script.display().to_string())?;
            project.add_dependency(plan, &tables, &[], requirement)?;
        }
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

pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// A script's `# /// script` block, if it has one.
pub fn inline_block(script: &Path) -> Result<Option<Value>> {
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
    Ok(Some(settings))
}
