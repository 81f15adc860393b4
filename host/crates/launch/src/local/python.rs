//! Where Python looks for modules: virtual environments, editable installs and the user's site.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::project;
use crate::{PackageInfo, layout::Layout, paths, reach};

/// The virtual environment in whose `bin` the program lies.
pub fn environment_of(program: &Path) -> Option<PathBuf> {
    let root = program.parent()?.parent()?;
    root.join("pyvenv.cfg").is_file().then(|| root.into())
}

/// The `lib/python3.N` of an installation or environment.
pub fn libraries(prefix: &Path) -> Vec<PathBuf> {
    let mut found = paths::list(&prefix.join("lib"));
    found.retain(|path| paths::name(path).starts_with("python3") && path.is_dir());
    found
}

/// The `site-packages` folders of an interpreter, the first to be searched first.
pub fn site_folders(python: &Path) -> Vec<PathBuf> {
    if !paths::name(python).starts_with("python") {
        return Vec::new();
    }
    let real = paths::real(python);
    let prefixes = match environment_of(python) {
        Some(environment) => vec![environment],
        None => {
            let user = dirs::home_dir().map(|home| home.join(".local"));
            let local = real.starts_with("/usr/bin").then(|| PathBuf::from("/usr/local"));
            [user, local, real.ancestors().nth(2).map(Into::into)].into_iter().flatten().collect()
        }
    };
    let version = paths::name(&real);
    let fits = |library: &PathBuf| {
        !version.contains('.') || [version, "python3"].contains(&paths::name(library))
    };
    let libraries = prefixes.iter().flat_map(|prefix| libraries(prefix)).filter(fits);
    let sites = libraries
        .flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.join(name)));
    sites.filter(|site| site.is_dir() && !site.is_symlink()).collect()
}

/// The interpreter's sites, without any that a project's link leads to.
fn own_sites(layout: &mut Layout, python: &Path) -> Vec<PathBuf> {
    site_folders(python).into_iter().filter(|site| layout.admits(site)).collect()
}

/// Shows the user's site, the sources of editable installs, and the command's own `PYTHONPATH`.
pub fn show_search_path(layout: &mut Layout, python: &Path) -> Result<()> {
    let user_base = dirs::home_dir().map(|home| home.join(".local"));
    for site in own_sites(layout, python) {
        if let Some(base) = user_base.as_ref().filter(|base| site.starts_with(base.join("lib"))) {
            layout.show_runtime(&site);
            layout.set_env("PYTHONUSERBASE", paths::guest(base));
        }
        if environment_of(python).is_none() {
            layout.code.installed.push(site.clone());
        }
        for source in allowed_sources(layout, python, &site) {
            let root = project_around(&source).filter(|root| may_name(layout, python, &site, root));
            show_source(layout, &source, root);
        }
    }
    let given = layout.launch.world.env.iter().rfind(|(name, _)| name == "PYTHONPATH").cloned();
    for folder in given.iter().flat_map(|(_, value)| value.split(':')) {
        if let Some(folder) = layout.locate(folder)? {
            let folder = paths::real(&folder);
            let root = project_around(&folder).filter(|root| layout.ensure_trusted(root).is_ok());
            show_source(layout, &folder, root);
        }
    }
    Ok(())
}

/// Whether a file in `site` may bring `path` into view. A project's environment may be its author's
/// work, and reaches only that project.
fn may_name(layout: &Layout, python: &Path, site: &Path, path: &Path) -> bool {
    let is_users_python = environment_of(python).is_none()
        && paths::real(python).parent().is_some_and(reach::is_managed);
    let is_users = reach::is_managed(site) || is_users_python;
    layout.may_reach(site, path) || is_users && layout.link_out(path).is_none()
}

/// The sources of the editable installs in `site`. The user is told of any that is left out.
fn allowed_sources(layout: &mut Layout, python: &Path, site: &Path) -> Vec<PathBuf> {
    let (allowed, others): (Vec<_>, Vec<_>) = editable_sources(site)
        .into_iter()
        .partition(|source| may_name(layout, python, site, source));
    for source in others {
        layout.leave_out("An editable install or a .pth file", &source);
    }
    allowed.iter().map(|source| paths::real(source)).collect()
}

fn project_around(source: &Path) -> Option<PathBuf> {
    project::root_of(source, true).filter(|root| source.ancestors().take(3).any(|at| at == root))
}

/// Without a project around it, only what looks like Python code is shown.
fn show_source(layout: &mut Layout, source: &Path, project: Option<PathBuf>) {
    match project {
        Some(root) => layout.show_code(&root, &paths::guest(&root)),
        None if source.join("__init__.py").is_file() => layout.show(source),
        None => project::show_modules(layout, source, true),
    }
}

/// The paths that `.pth` files and the import hooks of setuptools add.
fn editable_sources(site: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for file in paths::list(site) {
        let name = paths::name(&file);
        let text = || paths::head(&file, 64 << 10).unwrap_or_default();
        if paths::has_extension(&file, &["pth", "egg-link"]) {
            sources.extend(text().lines().map(|line| paths::absolute(site, line.trim_end())));
        } else if name.starts_with("__editable__") || name.starts_with("_editable_impl") {
            let text = text();
            let quoted =
                text.split(['\'', '"']).filter(|part| part.starts_with('/') && part.len() > 1);
            sources.extend(quoted.map(|path| {
                let path = Path::new(path);
                if path.is_dir() { path.into() } else { path.parent().unwrap_or(path).into() }
            }));
        }
    }
    sources.retain(|source| {
        source.is_dir() && !source.starts_with(site) && !paths::holds_home(source)
    });
    sources
}

/// The module that `python -m` runs.
pub fn module_of(args: &[String]) -> Option<&str> {
    let options = args.iter().take_while(|argument| argument.starts_with('-')).count();
    args.get(options).filter(|_| options > 0 && args[options - 1] == "-m").map(String::as_str)
}

/// Handles a command that an installer wrote for a package. Returns whether `script` is one.
pub fn show_command(layout: &mut Layout, python: &Path, script: &Path) -> Result<bool> {
    show_search_path(layout, python)?;
    let in_bin = script.parent().is_some_and(|folder| paths::name(folder) == "bin");
    let Some(module) = imported_by(script).filter(|_| in_bin) else { return Ok(false) };
    layout.show(script);
    describe_module(layout, python, &module);
    Ok(layout.launch.package.is_some())
}

/// The module that holds the entry point of an installer's script.
pub fn imported_by(script: &Path) -> Option<String> {
    let text = paths::head(script, 4096).filter(|text| text.contains("sys.exit("))?;
    let import = text.lines().rev().find_map(|line| line.trim_start().strip_prefix("from "))?;
    import.split_once(" import ").map(|(module, _)| module.into())
}

/// The file that runs or defines `module`, relative to `folder`.
pub fn module_file(folder: &Path, module: &str) -> Option<String> {
    let stem = module.replace('.', "/");
    let files = [".py", "/__main__.py", "/__init__.py"].map(|ending| format!("{stem}{ending}"));
    files.into_iter().find(|file| !file.starts_with('/') && folder.join(file).is_file())
}

/// Makes the installed package that holds `module` the one to scan, unless there is one already.
pub fn describe_module(layout: &mut Layout, python: &Path, module: &str) {
    for site in own_sites(layout, python) {
        if layout.launch.package.is_some() {
            return;
        }
        if let Some(entry) = module_file(&site, module).filter(|it| layout.admits(&site.join(it))) {
            let listed = format!("{entry},");
            let owner = distributions(&site).into_iter().find(|distribution| {
                let record = paths::read(&distribution.folder.join("RECORD")).unwrap_or_default();
                record.lines().any(|line| line.starts_with(&listed))
            });
            let top = site.join(entry.split('/').next().unwrap_or_default());
            layout.launch.package = Some(match owner {
                Some(owner) => owner.describe(Some(entry)),
                None => PackageInfo { root: top, ..PackageInfo::default() },
            });
            return;
        }
        for source in allowed_sources(layout, python, &site) {
            let bases = source.ancestors().take(2);
            let file = bases.filter_map(|base| Some(base.join(module_file(base, module)?))).next();
            if let Some(file) = file.filter(|file| may_name(layout, python, &site, file)) {
                return project::show(layout, &file, true);
            }
        }
    }
}

/// Lets the scan see the packages of a virtual environment. A shared one has unrelated packages.
pub fn note_dependencies(layout: &mut Layout, python: &Path) {
    if environment_of(python).is_some() {
        let sites = own_sites(layout, python);
        if let Some(package) = &mut layout.launch.package {
            package.dependency_dirs = sites;
        }
    }
}

/// An installed package.
pub struct Distribution {
    /// Its `.dist-info`.
    pub folder: PathBuf,
    pub name: String,
    pub version: String,
}

pub fn distributions(site: &Path) -> Vec<Distribution> {
    let read = |folder: PathBuf| {
        let (name, version) = paths::name(&folder).strip_suffix(".dist-info")?.split_once('-')?;
        Some(Distribution { name: normal_name(name), version: version.into(), folder })
    };
    paths::list(site).into_iter().filter_map(read).collect()
}

impl Distribution {
    pub fn describe(&self, entry: Option<String>) -> PackageInfo {
        PackageInfo {
            root: self.folder.parent().unwrap_or(&self.folder).into(),
            entry,
            name: Some(self.name.clone()),
            version: Some(self.version.clone()),
            ecosystem: Some("PyPI".into()),
            ..PackageInfo::default()
        }
    }
}

/// A package's name as an index spells it.
pub fn normal_name(name: &str) -> String {
    let parts: Vec<_> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
    parts.join("-").to_lowercase()
}
