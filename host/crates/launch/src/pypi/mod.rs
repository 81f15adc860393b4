//! `uvx`, `pipx run` and `uv run`. None of these programs is needed, or run with the server.

pub mod command;
mod groups;
mod install;
mod interpreter;
mod options;
mod project;
pub mod requirement;
mod settings;
mod sources;
mod tool;
pub mod uv;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use command::parse;
use serde_json::Value;

use self::{
    command::{Launcher, REFRESHING, Run},
    install::{Install, Plan},
    project::Project,
    requirement::Requirement,
    tool::Tool,
    uv::config::Config,
};
use crate::{
    fetch::{
        self, Fetcher, Folder, Record,
        settings::{Settings, User},
    },
    flags,
    layout::Layout,
    local::{self, python, runtime},
    paths,
};

/// How pip says that a package is for another Python.
const WRONG_PYTHON: [&str; 2] = ["Requires-Python", "requires a different Python"];
const CONFLICT: &str = "ResolutionImpossible";

pub async fn start(
    layout: &mut Layout,
    fetcher: Fetcher<'_>,
    words: &[String],
    run: Run,
) -> Result<Vec<String>> {
    if let Some(folder) = run.get(&["--directory"]) {
        layout.change_folder(folder.text())?;
    }
    layout.launch.notices.extend(flags::dropped_notice(&words[0], &run.flags));
    for file in run.all(&["--env-file"]) {
        layout.notice_unread(file.text());
    }
    match run.is_tool(words) {
        true => start_tool(layout, fetcher, words, &run).await,
        false => start_local(layout, fetcher, words, &run).await,
    }
}

async fn start_tool(
    layout: &mut Layout,
    fetcher: Fetcher<'_>,
    words: &[String],
    run: &Run,
) -> Result<Vec<String>> {
    let from = run.get(&["--from", "--spec"]);
    let (text, at) = run.package(words);
    let package = Requirement::given(layout, text)?;
    let mut plan = Plan { requirements: vec![package.clone()], ..Plan::default() };
    let user = User::current(layout, &run.flags)?;
    let config = Config::read(layout, &user, run, &layout.start, &Value::Null)?;
    add_options(layout, &mut plan, run, &config)?;
    let settings = settings_for(layout, &user, run, &config, &plan)?;
    let (folder, record) = provide(layout, fetcher, &plan, run, &settings, None).await?;

    let tool = Tool::find(&folder, record).with_context(|| format!("{text} was not installed"))?;
    let own = tool.commands();
    let wanted = if from.is_some() { &words[run.at] } else { &tool.installed.name };
    let command = match own
        .iter()
        .find(|name| python::normal_name(name) == *wanted)
        .map_or(&own[..], std::slice::from_ref)
    {
        [only] if from.is_none() => only,
        _ if from.is_some() && has_command(&folder, wanted) => wanted.as_str(),
        [] => {
            bail!("{text} has no command; start a module with `uvx --from {text} python -m MODULE`")
        }
        _ => bail!(
            "{text} has no command {wanted}, only {}; choose one with `uvx --from {text} COMMAND`",
            own.join(", ")
        ),
    };

    let args = &words[run.at + 1..];
    let sign = if from.is_none() && run.launcher == Launcher::Uvx { "@" } else { "==" };
    let pinned = package.pinned(sign, &tool.installed.version);
    let pinned = pinned.map(|pinned| fetch::pin(words, at, text, &pinned));
    tool.describe(layout, module_run_by(&folder, command, args), pinned);
    start_in(layout, &folder, command, args)
}

async fn start_local(
    layout: &mut Layout,
    fetcher: Fetcher<'_>,
    whole: &[String],
    run: &Run,
) -> Result<Vec<String>> {
    let words = &whole[run.at..];
    let is_script = words[0].ends_with(".py") || run.has(&["--script"]);
    let words = match () {
        () if run.has(&["--module"]) => [&["python".into(), "-m".into()], words].concat(),
        () if is_script => [&["python".into()], words].concat(),
        () => words.to_vec(),
    };
    let mut plan = Plan::default();
    let script = words.get(1).filter(|_| is_script).map_or(Ok(None), |it| layout.locate(it))?;
    let inline = script.as_deref().map(project::inline_block).transpose()?.flatten();
    let folder = run
        .get(&["--project"])
        .map_or(layout.start.clone(), |flag| paths::absolute(&layout.start, flag.text()));
    layout.ensure_no_link_out(&folder)?;
    if run.has(&["--project"]) {
        layout.ensure_trusted(&folder)?;
    }
    let mut project = match inline.is_some() || run.has(&["--no-project"]) {
        true => None,
        false => Project::find(&folder, run.get(&["--package"]).map(|flag| flag.text()))?,
    };
    let user = User::current(layout, &run.flags)?;
    let top = project.as_ref().map_or(&folder, |project| &project.workspace);
    let of_script = inline.as_ref().map_or(&Value::Null, |block| &block["tool"]["uv"]);
    let config = Config::read(layout, &user, run, top, of_script)?;
    let uses_sources = !config.is_on("no-sources");
    let mut owner = top.clone();
    if let Some(project) = &mut project {
        layout.ensure_trusted(&project.workspace)?;
        project.uses_sources = uses_sources;
        project.add_to(&mut plan, run)?;
    } else if let Some((script, block)) = script.as_ref().zip(inline.as_ref()) {
        Project::add_script(&mut plan, script, block, uses_sources)?;
        owner = script.with_file_name("");
    }
    let (own_requirements, locked_versions) = (plan.requirements.len(), plan.constraints.len());
    add_options(layout, &mut plan, run, &config)?;

    let beside = project.as_ref().map_or(&folder, |project| &project.workspace).join(".venv");
    let active =
        std::env::var_os("VIRTUAL_ENV").filter(|_| project.is_none() || run.has(&["--active"]));
    let existing = active.map_or(beside, PathBuf::from);
    let may_reuse = inline.is_none()
        && layout.is_trusted(&existing)
        && plan.requirements.len() == own_requirements
        && !run.has(&["--isolated"]);
    if may_reuse && !layout.image && is_ready(&existing, &plan, &words[0]) {
        layout.add_to_path(&existing.join("bin"));
        return local::start(layout, &words);
    }
    if plan.requirements.is_empty() && plan.projects.is_empty() {
        return local::start(layout, &words);
    }

    let built = plan.requirements.iter().take(own_requirements).filter_map(|it| it.local.as_ref());
    for source in plan.projects.iter().map(|linked| &linked.root).chain(built) {
        layout.ensure_reach(&owner, source)?;
    }
    let inline_range = inline.and_then(|block| block["requires-python"].as_str().map(Into::into));
    let range = inline_range.or(project.as_ref().and_then(Project::python_range));
    if let Some(path) = range.as_ref().filter(|range| range.contains('/')) {
        bail!(
            "requires-python is {path:?}, which is no range of versions; correct it, and name an \
             interpreter with --python"
        );
    }
    // What the index says is recorded for the first package, so the one that may be run leads.
    let added = &plan.requirements[own_requirements..];
    let program = python::module_of(&words[1..]).unwrap_or(&words[0]);
    let program = python::normal_name(program.split('.').next().unwrap_or(program));
    let named = added.iter().position(|it| it.name.as_ref() == Some(&program));
    let with = added.get(named.unwrap_or(0)).filter(|_| !is_script).cloned();
    if with.is_some() {
        plan.requirements.swap(0, own_requirements + named.unwrap_or(0));
    }
    let settings = settings_for(layout, &user, run, &config, &plan)?;
    let (folder, record) =
        match provide(layout, fetcher, &plan, run, &settings, range.clone()).await {
            // uv would lock such a project anew.
            Err(error)
                if format!("{error:#}").contains(CONFLICT) && !plan.sources.locked.is_empty() =>
            {
                if config.is_on("frozen") || run.has(&["--locked"]) {
                    return Err(error);
                }
                layout.notice("The locked versions do not fit the project, so they were not used.");
                plan.constraints.drain(..locked_versions);
                plan.sources.locked.clear();
                let settings = settings_for(layout, &user, run, &config, &plan)?;
                provide(layout, fetcher, &plan, run, &settings, range).await?
            }
            provided => provided?,
        };
    for linked in &plan.projects {
        layout.show_code(&linked.root, &paths::guest(&linked.root));
    }
    let module = module_run_by(&folder, &words[0], &words[1..]);
    if let Some(package) = with
        && let Some(mut tool) = Tool::find(&folder, record)
        && tool.runs(&words[0], module.as_deref())
    {
        let flag = run.all(&["--with"]).find(|flag| flag.text() == package.text);
        let pinned = flag.zip(package.pinned("==", &tool.installed.version));
        let pinned = pinned.map(|(flag, pinned)| fetch::pin(whole, flag.at, flag.text(), &pinned));
        // A project beside it is code too.
        tool.digest = tool.digest.filter(|_| project.is_none());
        tool.describe(layout, module, pinned);
    } else if let Some(project) = &project {
        let module = module.unwrap_or_default();
        let bases = [project.root.join("src"), project.root.clone()];
        let file =
            bases.iter().find_map(|base| Some(base.join(python::module_file(base, &module)?)));
        local::project::show(layout, file.as_ref().unwrap_or(&project.root), true);
    }
    match has_command(&folder, &words[0]) {
        true => start_in(layout, &folder, &words[0], &words[1..]),
        false => local::start(layout, &words),
    }
}

/// Whether an environment has the command, and all that the project depends on everywhere.
fn is_ready(environment: &Path, plan: &Plan, command: &str) -> bool {
    let python = environment.join("bin/python");
    let sites = python::site_folders(&python);
    let installed: Vec<_> = sites.iter().flat_map(|site| python::distributions(site)).collect();
    let mut needed = plan
        .requirements
        .iter()
        .filter(|item| !item.text.contains(';'))
        .filter_map(|item| item.name.as_ref());
    python.is_file()
        && environment.join("bin").join(command).is_file()
        && needed.all(|name| installed.iter().any(|found| found.name == *name))
}

fn add_options(layout: &Layout, plan: &mut Plan, run: &Run, config: &Config) -> Result<()> {
    for flag in run.all(&["--with", "--with-editable"]) {
        for text in split_list(flag.text()) {
            plan.requirements.push(Requirement::given(layout, &text)?);
        }
    }
    for flag in run.all(&["--with-requirements"]) {
        plan.requirements.extend(requirement::read_file(layout, flag.text())?);
    }
    let of_uv = run.launcher != Launcher::Pipx;
    // `uv run` takes constraints from its project, and a tool from a file.
    let files = config.all("constraints").filter(|(layer, _)| match run.launcher {
        Launcher::Uvx => true,
        Launcher::Pipx => layer.origin == uv::config::Origin::Command,
        Launcher::UvRun => false,
    });
    for file in files.filter_map(|(_, file)| file.as_str()) {
        plan.constraints
            .extend(requirement::read_file(layout, file)?.into_iter().map(|it| it.text));
    }
    if run.launcher == Launcher::UvRun {
        for text in config.all("constraint-dependencies").filter_map(|(_, text)| text.as_str()) {
            plan.constraints.push(Requirement::parse(text)?.text);
        }
    }
    if run.has(&["--pre"]) || of_uv && config.get("prerelease") == "allow" {
        plan.options.push("--pre".into());
    }
    Ok(())
}

/// The download's settings, by the rules of the installer that the command would use.
fn settings_for(
    layout: &Layout,
    user: &User,
    run: &Run,
    config: &Config,
    plan: &Plan,
) -> Result<Settings> {
    let of_uv = || uv::settings(layout, user, config, &plan.sources);
    if run.launcher != Launcher::Pipx {
        return of_uv();
    }
    let of_pip = settings::settings(layout, user, run)?;
    match run.get(&["--backend"]).map(|flag| flag.text()).or(user.get("PIPX_DEFAULT_BACKEND")) {
        Some("uv") => of_uv(),
        Some("pip") => Ok(of_pip),
        Some(other) => bail!("pipx has no backend {other:?}; give pip or uv"),
        None => {
            let has_extra = of_pip.0.contains_key("PIP_EXTRA_INDEX_URL");
            let could_differ = || {
                let defaults = of_pip.0.get("PIP_INDEX_URL").map(String::as_str);
                anyhow::Ok(has_extra || !uv::searches_only(config, defaults)?)
            };
            ensure!(
                runtime::on_path("uv", &layout.start).is_none() || !could_differ()?,
                "pipx installs with pip or with uv, depending on its version, and here they would \
                 search different indexes; add `--backend pip` or `--backend uv` after `pipx run`"
            );
            Ok(of_pip)
        }
    }
}

/// Splits `a,b[x,y]>=1,<2` between its packages.
fn split_list(text: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for part in text.split(',') {
        let continues = |last: &&mut String| {
            last.contains('[') && !last.contains(']')
                || part.trim_start().starts_with(['<', '>', '=', '!', '~'])
        };
        match items.last_mut().filter(continues) {
            Some(last) => *last = format!("{last},{part}"),
            None => items.push(part.into()),
        }
    }
    items
}

/// Installs the plan with the first Python that it works with, and shows both.
async fn provide(
    layout: &mut Layout,
    fetcher: Fetcher<'_>,
    plan: &Plan,
    run: &Run,
    settings: &Settings,
    range: Option<String>,
) -> Result<(Folder, Record)> {
    let wanted = run.get(&["--python"]).map(|flag| flag.text()).or(range.as_deref());
    let mut pythons =
        if layout.image { Vec::new() } else { interpreter::candidates(layout, wanted)? };
    let refresh = run.has(&REFRESHING);
    // An earlier run may have had to take another than the first.
    let is_cached =
        |python: &_| fetcher.has(&Install::new(layout, plan, settings, Some(python), refresh));
    if let Some(cached) = pythons.iter().position(is_cached) {
        pythons[..=cached].rotate_right(1);
    }
    let (folder, record) = loop {
        let install = Install::new(layout, plan, settings, pythons.first(), refresh);
        let error = match fetcher.provide(layout, &install).await {
            Ok(provided) => break provided,
            Err(error) => error,
        };
        let text = format!("{error:#}");
        let Some(said) = WRONG_PYTHON
            .iter()
            .find_map(|words| Some(text.rsplit_once(words)?.1))
            .filter(|_| !pythons.is_empty())
        else {
            return Err(error);
        };
        let range = said
            .rsplit("not in")
            .next()
            .unwrap_or(said)
            .lines()
            .next()
            .unwrap_or_default()
            .trim_matches([' ', '\'']);
        let tried = pythons.remove(0);
        pythons.retain(|python| python.version != tried.version && python.fits(range));
        if pythons.is_empty() {
            return Err(error.context(format!(
                "no installed Python fits {range}; install one, as with `uv python install`"
            )));
        }
    };
    layout.code.own.extend(plan.requirements.iter().filter_map(|it| it.local.clone()));
    if let Some(python) = pythons.first() {
        runtime::show(layout, &python.path);
    }
    layout.launch.world.path.insert(0, format!("{}/venv/bin", folder.guest));
    layout.set_env("VIRTUAL_ENV", format!("{}/venv", folder.guest));
    Ok((folder, record))
}

fn start_in(
    layout: &mut Layout,
    folder: &Folder,
    command: &str,
    args: &[String],
) -> Result<Vec<String>> {
    let args = local::pass_arguments(layout, args, command.starts_with("python"))?;
    if let Some(package) = &mut layout.launch.package {
        package.dependency_dirs = site_of(folder).into_iter().collect();
    }
    Ok([vec![format!("{}/venv/bin/{command}", folder.guest)], args].concat())
}

fn has_command(folder: &Folder, command: &str) -> bool {
    !command.contains('/') && folder.host.join("venv/bin").join(command).symlink_metadata().is_ok()
}

fn module_run_by(folder: &Folder, command: &str, args: &[String]) -> Option<String> {
    match command.starts_with("python") {
        true => python::module_of(args).map(Into::into),
        false => python::imported_by(&folder.find(format!("venv/bin/{command}"))?),
    }
}

fn site_of(folder: &Folder) -> Option<PathBuf> {
    let libraries = python::libraries(&folder.find("venv")?);
    libraries.iter().find_map(|library| folder.find(library.join("site-packages")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_is_split_only_between_packages() {
        assert_eq!(super::split_list("a,b[x,y]>=1,<2,c"), ["a", "b[x,y]>=1,<2", "c"]);
    }
}
