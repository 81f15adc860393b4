//! Makes a virtual environment with `installer/main.py`, building source packages offline.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use mcp_assay_sandbox::{Share, ShareMode, WorldSpec};
use serde::{Deserialize, Serialize};

use super::{interpreter::Interpreter, project::Linked, requirement::Requirement, uv::Sources};
use crate::{
    digest,
    fetch::{self, Freshness, Recipe, Record, Site, settings::Settings},
    layout::Layout,
    local::{python, runtime},
    paths,
};

const INSTALLER: [(&str, &str); 3] = [
    ("main.py", include_str!("installer/main.py")),
    ("run_pip.py", include_str!("installer/run_pip.py")),
    ("uv_rules.py", include_str!("installer/uv_rules.py")),
];
const MAX_BUILDS: usize = 12;

/// What the environment is to hold.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Plan {
    pub requirements: Vec<Requirement>,
    pub constraints: Vec<String>,
    pub projects: Vec<Linked>,
    /// For pip.
    pub options: Vec<String>,
    /// These reach the installer with the settings.
    #[serde(skip)]
    pub sources: Sources,
}

pub struct Install<'a> {
    plan: &'a Plan,
    settings: &'a Settings,
    /// `None` in an image.
    python: Option<&'a Interpreter>,
    tools: WorldSpec,
    refresh: bool,
}

/// The last line of a `fetch`.
#[derive(Deserialize)]
#[serde(untagged)]
enum Outcome {
    Build { build: String },
    Installed { wheel: Option<String>, releases: HashMap<String, Release> },
}

/// What the index says of a package that the plan names.
#[derive(Deserialize)]
struct Release {
    version: String,
    digest: Option<String>,
}

impl<'a> Install<'a> {
    pub fn new(
        layout: &Layout,
        plan: &'a Plan,
        settings: &'a Settings,
        python: Option<&'a Interpreter>,
        refresh: bool,
    ) -> Self {
        let mut tools = layout.for_tools();
        if let Some(python) = python {
            runtime::show(&mut tools, &python.path);
            if let Some(uv) = runtime::on_path("uv", &layout.start).map(|uv| paths::real(&uv)) {
                tools.show_runtime(&uv);
                tools.add_to_path(uv.parent().unwrap_or(&uv));
            }
        }
        for source in plan.requirements.iter().filter_map(|requirement| requirement.local.as_ref())
        {
            tools.show_runtime(source);
        }
        Self { plan, settings, python, tools: tools.into_world(), refresh }
    }

    fn argv(&self, site: &Site<'_>, step: &str, argument: String) -> Vec<String> {
        let python = self.python.map_or("python3".into(), |python| paths::guest(&python.path));
        let root = &site.folder.guest;
        vec![
            python,
            "-I".into(),
            format!("{root}/installer/main.py"),
            step.into(),
            root.clone(),
            argument,
        ]
    }

    /// The build can write nothing but its wheel, so it cannot reach the next download.
    async fn build(&self, site: &Site<'_>, source: &str, record: &mut Record) -> Result<()> {
        (site.fetcher.progress)("Building a source package, offline");
        let host =
            site.folder.find(format!("work/{source}/wheel")).context("the source is missing")?;
        let wheels = Share {
            guest: site.folder.inside(&host),
            host,
            mode: ShareMode::Direct,
            granted: false,
        };
        let mut tools = self.tools.clone();
        tools.shares.push(site.folder.share(ShareMode::ReadOnly));
        let finished =
            site.watch(&tools, wheels, self.argv(site, "build", source.into()), record).await?;
        ensure!(
            finished.succeeded(),
            "a package has no wheel, and its build, which gets no network, {}\nInstall it in a virtual environment, and audit that",
            finished.explain()
        );
        Ok(())
    }
}

impl Recipe for Install<'_> {
    fn label(&self) -> String {
        match (self.plan.projects.first(), &self.plan.requirements[..]) {
            (Some(project), _) => format!("the dependencies of {}", project.name),
            (None, [only]) => only.text.clone(),
            (None, [first, rest @ ..]) => format!("{} and {} more", first.text, rest.len()),
            (None, []) => "an empty environment".into(),
        }
    }

    fn key(&self) -> String {
        let plan = self.plan;
        let stamps: String = plan
            .requirements
            .iter()
            .filter_map(|item| item.local.as_deref())
            .map(digest::of_content)
            .collect();
        let python = self.python.map(|python| fetch::identify(&python.path));
        format!("pypi {} {python:?} {} {stamps}", serde_json::json!(plan), self.settings.sources())
    }

    fn freshness(&self) -> Freshness {
        let is_locked = !self.plan.projects.is_empty() && !self.plan.constraints.is_empty();
        Freshness::of(
            self.refresh,
            is_locked || self.plan.requirements.iter().all(Requirement::is_pinned),
        )
    }

    async fn install(&self, site: &Site<'_>, record: &mut Record) -> Result<()> {
        for (name, text) in INSTALLER {
            mcp_assay_files::write_atomic(site.folder.host.join("installer").join(name), text)?;
        }
        let mut online = self.settings.applied_to(&self.tools);
        online.env.push(("GIT_TERMINAL_PROMPT".into(), "0".into()));
        for _ in 0..=MAX_BUILDS {
            let argv = self.argv(site, "fetch", serde_json::to_string(self.plan)?);
            let printed = site.download(&online, argv).await?.stdout;
            match serde_json::from_str(printed.lines().last().unwrap_or_default())
                .context("the installer gave no result")?
            {
                Outcome::Build { build } => self.build(site, &build, record).await?,
                Outcome::Installed { wheel, releases } => {
                    let of_wheel =
                        wheel.and_then(|file| file.split('-').next().map(python::normal_name));
                    let first = self.plan.requirements.first();
                    record.name = of_wheel.or_else(|| first?.name.clone());
                    let is_first = |name: &str| Some(python::normal_name(name)) == record.name;
                    let release = releases.into_iter().find(|(name, _)| is_first(name));
                    let installed =
                        super::site_of(&site.folder).map(|it| python::distributions(&it));
                    let claimed = installed.into_iter().flatten().find(|it| is_first(&it.name));
                    if let Some((_, Release { version, digest })) = release {
                        // A wheel that was built here says nothing of what was published, and the
                        // first package's digest nothing of a local one beside it.
                        let is_whole = record.secrets.is_empty()
                            && self.plan.requirements.iter().skip(1).all(|it| it.local.is_none());
                        record.digest =
                            digest.filter(|_| is_whole).map(|it| it.replacen('=', ":", 1));
                        record.version = Some(version);
                    }
                    record.note_version(claimed.as_ref().map(|it| it.version.as_str()));
                    return Ok(());
                }
            }
        }
        bail!(
            "it needs more than {MAX_BUILDS} builds from source, or depends on a URL; install it in a virtual environment, and audit that"
        )
    }
}
