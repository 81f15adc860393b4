//! Chooses among the Pythons on this machine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::{
    layout::Layout,
    local::{python, runtime, shims::numbers},
    paths, reach,
};

/// What the MCP SDK needs.
const OLDEST_LIKELY: &str = ">=3.10";

#[derive(Clone, Debug)]
pub struct Interpreter {
    pub path: PathBuf,
    /// Major and minor.
    pub version: Vec<u32>,
}

/// The interpreters that fit `wanted`, a path, a version or a range; the user's usual one first,
/// then the newest.
pub fn candidates(layout: &Layout, wanted: Option<&str>) -> Result<Vec<Interpreter>> {
    if let Some(path) = wanted.filter(|text| text.contains('/')) {
        let found = layout.locate(path)?.and_then(|path| Interpreter::at(&path));
        let found = found.with_context(|| format!("there is no Python at {path}"))?;
        // It will run with the network and the user's credentials.
        ensure!(
            !layout.is_confined() || found.path.parent().is_some_and(reach::is_managed),
            "a command from a project's file may not have packages fetched by its own {path}; give \
             the command itself after `--`"
        );
        return Ok(vec![found]);
    }
    let usual = runtime::on_path("python3", &layout.start).and_then(|path| Interpreter::at(&path));
    let mut all: Vec<_> = others().iter().filter_map(|path| Interpreter::at(path)).collect();
    all.sort_by(|a, b| b.version.cmp(&a.version));
    all.splice(..0, usual);
    let range = wanted.unwrap_or(OLDEST_LIKELY);
    let fitting: Vec<_> = all.iter().filter(|found| found.fits(range)).cloned().collect();
    match wanted {
        _ if !fitting.is_empty() => Ok(fitting),
        None if !all.is_empty() => Ok(all),
        _ => anyhow::bail!(
            "no Python {range} is installed; install one, as with `uv python install`, or name an --image that has it"
        ),
    }
}

/// Where the system, pyenv and uv keep interpreters.
fn others() -> Vec<PathBuf> {
    let home = dirs::home_dir().unwrap_or_default();
    let folder = |variable, usual| {
        std::env::var_os(variable).map_or_else(|| home.join(usual), PathBuf::from)
    };
    let managed = [
        folder("PYENV_ROOT", ".pyenv").join("versions"),
        folder("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ];
    let managed = managed
        .iter()
        .flat_map(|folder| paths::list(folder))
        .map(|prefix| prefix.join("bin/python3"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_python = |path: &PathBuf| {
        paths::name(path).strip_prefix("python3.").is_some_and(|minor| minor.parse::<u32>().is_ok())
    };
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    folders.flat_map(|folder| paths::list(&folder)).filter(is_python).chain(managed).collect()
}

impl Interpreter {
    /// The installation behind `program`, which may be in a virtual environment.
    fn at(program: &Path) -> Option<Self> {
        let path = dunce::canonicalize(program).ok()?;
        let libraries = python::libraries(path.ancestors().nth(2)?);
        let mut standard = libraries.iter().filter(|library| library.join("os.py").is_file());
        let library =
            standard.find(|library| paths::name(library).starts_with(paths::name(&path)))?;
        Some(Self { version: numbers(paths::name(library)), path })
    }

    /// Patch levels are not compared.
    pub fn fits(&self, range: &str) -> bool {
        range.split(',').all(|clause| {
            let mut bound = numbers(clause);
            let has_patch = bound.get(2).is_some_and(|patch| *patch > 0);
            bound.truncate(2);
            let order = self.version.iter().take(bound.len()).cmp(&bound);
            match clause.trim().trim_end_matches(|c| !"<>=~!".contains(c)) {
                ">=" | ">" => order.is_ge(),
                "~=" if clause.matches('.').count() < 2 => order.is_ge(),
                "<" if !has_patch => order.is_lt(),
                "<" | "<=" => order.is_le(),
                "!=" => has_patch || order.is_ne(),
                _ => order.is_eq(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_and_plain_versions_are_understood() {
        let python = Interpreter { path: PathBuf::new(), version: vec![3, 11] };
        for range in
            [">=3.9, <4", "3.11", "python3.11", "3", "==3.11.*", "~=3.10", ">=3.11.4", "!=3.11.2"]
        {
            assert!(python.fits(range), "{range}");
        }
        for range in [">=3.12", "<3.11", "3.1", "~=3.10.0", "!=3.11.*", "<3.13,>=3.12"] {
            assert!(!python.fits(range), "{range}");
        }
    }
}
