//! Where Python looks for modules: virtual environments, editable installs and the user's site.

use std::path::{Path, PathBuf};

use super::project;
use crate::{PackageInfo, layout::Layout, paths};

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

/// Shows the user's site, the sources of editable installs, and the command's own `PYTHONPATH`.
pub fn show_search_path(layout: &mut Layout, python: &Path) {
    let user_base = dirs::home_dir().map(|home| home.join(".local"));
    for site in site_folders(python) {
        if let Some(base) = user_base.as_ref().filter(|base| site.starts_with(base.join("lib"))) {
            layout.show(&site);
            layout.set_env("PYTHONUSERBASE", paths::guest(base));
        }
        editable_sources(&site).iter().for_each(|source| show_source(layout, source));
    }
    let given = layout.launch.world.env.iter().rfind(|(name, _)| name == "PYTHONPATH").cloned();
    for folder in given.iter().flat_map(|(_, value)| value.split(':')) {
        if let Some(folder) = layout.locate(folder) {
            show_source(layout, &folder);
        }
    }
}

/// The environment may be the server's own work, so only what looks like Python code is shown.
fn show_source(layout: &mut Layout, source: &Path) {
    let source = paths::real(source);
    let is_near = |root: &PathBuf| source.ancestors().take(3).any(|folder| folder == root);
    match project::root_of(&source, true).filter(is_near) {
        Some(root) => layout.show_code(&root, &paths::guest(&root)),
        None if source.join("__init__.py").is_file() => layout.show(&source),
        None => project::show_modules(layout, &source, true),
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
pub fn show_command(layout: &mut Layout, python: &Path, script: &Path) -> bool {
    show_search_path(layout, python);
    let in_bin = script.parent().is_some_and(|folder| paths::name(folder) == "bin");
    let Some(module) = imported_by(script).filter(|_| in_bin) else { return false };
    layout.show(script);
    describe_module(layout, python, &module);
    layout.launch.package.is_some()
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
    for site in site_folders(python) {
        if layout.launch.package.is_some() {
            return;
        }
        if let Some(entry) = module_file(&site, module) {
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
        for source in editable_sources(&site) {
            let bases = source.ancestors().take(2);
            let file = bases.filter_map(|base| Some(base.join(module_file(base, module)?))).next();
            if let Some(file) = file {
                return project::show(layout, &file, true);
            }
        }
    }
}

/// Lets the scan see the packages of a virtual environment. A shared one has unrelated packages.
pub fn note_dependencies(layout: &mut Layout, python: &Path) {
    if let Some(package) =
        layout.launch.package.as_mut().filter(|_| environment_of(python).is_some())
    {
        package.dependency_dirs = site_folders(python);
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
