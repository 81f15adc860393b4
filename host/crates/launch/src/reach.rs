//! Whose a folder is. A project's links and search paths reach only the project itself.

use std::path::{Path, PathBuf};

use crate::{layout::holds_dependencies, paths};

const MANIFESTS: [&str; 6] =
    ["package.json", "deno.json", "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];
const WORKSPACE_FILES: [&str; 3] = ["pnpm-workspace.yaml", "lerna.json", "rush.json"];
const ENVIRONMENT_NAMES: [&str; 4] = [".venv", "venv", ".env", "env"];
/// Where package and version managers install, below the home folder or from the root.
const MANAGED: &str = "bin .local/bin .local/lib .local/pipx .local/share/pipx .local/share/uv \
    .local/share/virtualenvs .local/share/hatch .local/share/pdm .local/share/pnpm .local/share/mise \
    .local/share/fnm .local/state/fnm_multishells .cache/pypoetry .virtualenvs .venvs .venv venv \
    .pyenv .nvm .nodenv .rbenv .asdf .volta .sdkman .npm-global .bun .conda miniconda3 anaconda3 \
    miniforge3 micromamba .nix-profile /opt/conda /opt/homebrew /home/linuxbrew /nix /snap";
const MANAGED_BY_VARIABLE: [&str; 5] =
    ["PYENV_ROOT", "NVM_DIR", "WORKON_HOME", "PIPX_HOME", "UV_TOOL_DIR"];

/// Whether the system, or a manager at the user's bidding, wrote what is in `folder`.
pub fn is_managed(folder: &Path) -> bool {
    let folder = paths::real(folder);
    let home = dirs::home_dir().unwrap_or_else(|| "/".into());
    let moved = MANAGED_BY_VARIABLE.iter().filter_map(std::env::var_os).map(PathBuf::from);
    let mut roots = MANAGED.split_whitespace().map(|name| home.join(name)).chain(moved);
    // An active environment, and `npm run`, put a project's folders on PATH.
    let is_on_path = || {
        let path = std::env::var_os("PATH").unwrap_or_default();
        !folder.ancestors().any(|at| holds_dependencies(at, false))
            && std::env::split_paths(&path).any(|at| at.is_absolute() && paths::real(&at) == folder)
    };
    paths::is_provided(&folder)
        || roots.any(|root| root.is_absolute() && folder.starts_with(paths::real(&root)))
        || is_on_path()
}

/// The folders from `folder` upwards that can belong to one project: none above a repository's top.
pub fn enclosing(folder: &Path) -> impl Iterator<Item = &Path> {
    let top = folder.ancestors().find(|at| at.join(".git").exists());
    folder
        .ancestors()
        .take_while(move |at| !paths::is_wide(at) && top.is_none_or(|top| at.starts_with(top)))
}

/// The project that `folder` lies in, with its workspace. A file of the project can make this
/// smaller, but never larger than the project. It includes `cwd` if that is a project around it.
pub fn project_of(folder: &Path, cwd: &Path) -> PathBuf {
    let folder = paths::real(folder);
    let above: Vec<&Path> = enclosing(&folder).collect();
    // A project could pose as an environment, so only the usual names point to the folder above.
    let is_part = |at: &Path| {
        paths::name(at) == "node_modules" || ENVIRONMENT_NAMES.contains(&paths::name(at))
    };
    let own = above
        .iter()
        .rposition(|at| holds_dependencies(at, false))
        .map_or(0, |at| (at + usize::from(is_part(above[at]))).min(above.len() - 1));
    let above = above.get(own..).unwrap_or_default();
    let nearest = above.iter().position(|at| is_project(at)).unwrap_or(0);
    let wider = above.iter().rposition(|at| is_workspace(at) || *at == cwd && is_project(at));
    above.get(nearest.max(wider.unwrap_or(0))).map_or_else(|| folder.clone(), PathBuf::from)
}

fn is_project(folder: &Path) -> bool {
    MANIFESTS.iter().chain(&[".git"]).any(|name| folder.join(name).exists())
}

fn is_workspace(folder: &Path) -> bool {
    WORKSPACE_FILES.iter().any(|name| folder.join(name).is_file())
        || !paths::read_json(&folder.join("package.json"))["workspaces"].is_null()
        || paths::read_toml(&folder.join("pyproject.toml"))["tool"]["uv"]["workspace"].is_object()
}
