//! Finds a program as the user's shell would, and shows the installation that it belongs to.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{python, shims};
use crate::{command::program_name, layout::Layout, paths, reach};

/// What a runtime needs of its prefix. `etc` is left out: it holds registry credentials.
const PREFIX_FOLDERS: [&str; 6] = ["bin", "lib", "lib64", "libexec", "include", "conf"];
const MAX_LINKS: usize = 40;

pub fn find(layout: &Layout, word: &str) -> Result<PathBuf> {
    if paths::has_folder(word) {
        let named = paths::absolute(&layout.start, word);
        if !layout.has(word) && named.is_file() {
            layout.ensure_trusted(&named)?;
        }
        let path = layout.locate(word)?.with_context(|| {
            format!(
                "there is no program {word} in {}; check the path, or build the server first",
                layout.start.display()
            )
        })?;
        ensure!(path.is_file(), "{word} is not a file; give the command that starts the server");
        return Ok(shims::resolve(&path, &layout.start).unwrap_or(path));
    }
    let name = program_name(word);
    let own = layout.launch.world.path.iter().map(|folder| Path::new(folder).join(name));
    let found = own
        .into_iter()
        .find(|path| path.is_file())
        .or_else(|| on_path(name, &layout.start))
        .or_else(|| (name == "python").then(|| on_path("python3", &layout.start))?);
    let found =
        if found.is_some() { found } else { layout.locate(word)?.filter(|path| path.is_file()) };
    found.with_context(|| {
        format!("`{word}` is not installed, or not on PATH; install it, or give its full path")
    })
}

/// Finds the interpreter that the first line of `script` names. A project's script may name one of
/// its own, of the system's or of the user's runtimes, but no other project's environment.
pub fn find_for(layout: &Layout, script: &Path, word: &str) -> Result<PathBuf> {
    let found = find(layout, word)?;
    let script = paths::real(script);
    let (holder, bin) = (script.parent().unwrap_or(&script), found.parent().unwrap_or(&found));
    let is_usual = || on_path(paths::name(&found), &layout.start).as_ref() == Some(&found);
    ensure!(
        reach::is_managed(holder)
            || layout.may_reach(holder, bin)
            || is_usual()
            || layout.launch.world.path.contains(&paths::guest(bin))
            || python::environment_of(&found).is_none() && is_installed(&paths::real(&found)),
        "{} asks for the interpreter {found}, which is outside its project. If that is right, start \
         it with `{found} SCRIPT`",
        script.display(),
        found = found.display()
    );
    ensure_own(layout, &found)?;
    Ok(found)
}

/// Refuses a program that a project's link leads to, or whose environment one leads to.
pub fn ensure_own(layout: &Layout, program: &Path) -> Result<()> {
    python::environment_of(program).iter().try_for_each(|root| layout.ensure_no_link_out(root))?;
    layout.ensure_no_link_out(program)
}

/// Looks through the user's `PATH`, and through the shims of version managers.
pub fn on_path(name: &str, folder: &Path) -> Option<PathBuf> {
    let mut found = which::which_all(name).ok()?.filter(|it| it.is_absolute() && !is_auditors(it));
    found.find_map(
        |path| if shims::is_shim(&path) { shims::resolve(&path, folder) } else { Some(path) },
    )
}

/// `uvx mcp-assay` puts an environment that holds nothing else in front of the user's Python.
fn is_auditors(program: &Path) -> bool {
    let sites = python::environment_of(program).map(|_| python::site_folders(program));
    let installed = sites.into_iter().flatten().flat_map(|site| python::distributions(&site));
    installed.map(|it| it.name).eq(["mcp-assay"])
}

/// Shows `program` with its libraries, and returns its path inside the sandbox.
pub fn show(layout: &mut Layout, program: &Path) -> String {
    if let Some(environment) = python::environment_of(program) {
        layout.show(&environment);
        layout.add_to_path(&environment.join("bin"));
        layout.set_env("VIRTUAL_ENV", paths::guest(&environment));
        // An environment with a copy of the interpreter still needs the original's library.
        let settings = paths::read(&environment.join("pyvenv.cfg")).unwrap_or_default();
        let home =
            settings.lines().find_map(|line| line.strip_prefix("home")?.trim().strip_prefix('='));
        if let Some(home) = home {
            show_installation(layout, &Path::new(home.trim()).join("python3"));
        }
    }
    let real = paths::real(program);
    // A project's link must not bring an arbitrary file of the user's into view.
    if real != program && !is_executable(&real) {
        return paths::guest(program);
    }
    let mut hop = program.to_owned();
    for _ in 0..MAX_LINKS {
        let installed = show_installation(layout, &hop);
        let (Ok(text), Some(folder)) = (fs::read_link(&hop), hop.parent()) else { break };
        if !installed && !paths::is_system(&hop) {
            layout.launch.world.links.push((paths::guest(&hop), paths::guest(&real)));
        }
        hop = paths::absolute(folder, text);
    }
    if paths::is_system(&real) {
        layout.code.installed.push(real);
    } else if !show_installation(layout, &real) {
        layout.show(&real);
        show_libraries(layout, &real);
    }
    paths::guest(program)
}

/// A shell script may start either of these.
pub fn show_usual(layout: &mut Layout) -> Result<()> {
    for name in ["node", "python3"] {
        if let Some(program) = on_path(name, &layout.start).filter(|_| !layout.image) {
            show(layout, &program);
            python::show_search_path(layout, &program)?;
        }
    }
    Ok(())
}

/// Whether `program` is that of a runtime, in an installation outside the system.
pub fn is_installed(program: &Path) -> bool {
    let Some((bin, prefix)) = program.parent().and_then(|bin| Some((bin, bin.parent()?))) else {
        return false;
    };
    match paths::name(program) {
        _ if paths::name(bin) != "bin" || paths::is_system(bin) => false,
        "node" => !program.is_symlink() && program.is_file(),
        "java" => prefix.join("lib/modules").is_file(),
        "ruby" => prefix.join("lib/ruby").is_dir(),
        name if name.starts_with("python") => {
            python::libraries(prefix).iter().any(|library| library.join("os.py").is_file())
        }
        _ => false,
    }
}

/// Shows the prefix that `program` lies in, if it is that of a runtime outside the system.
fn show_installation(layout: &mut Layout, program: &Path) -> bool {
    let Some((bin, prefix)) = program.parent().and_then(|bin| Some((bin, bin.parent()?))) else {
        return false;
    };
    // These package managers link each program to libraries all over their own tree.
    let store = program
        .ancestors()
        .find(|at| *at == Path::new("/nix/store") || paths::name(at) == ".linuxbrew");
    match store.filter(|store| !store.is_symlink()) {
        Some(store) => {
            layout.show_runtime(store);
            layout.code.installed.push(program.into());
        }
        None if is_installed(program) => {
            let folders = PREFIX_FOLDERS.iter().map(|name| prefix.join(name));
            folders
                .filter(|folder| !folder.is_symlink())
                .for_each(|folder| layout.show_runtime(&folder));
            layout.show_runtime(program);
        }
        None => return false,
    }
    layout.add_to_path(bin);
    true
}

/// The shared libraries that a binary is shipped with.
fn show_libraries(layout: &mut Layout, binary: &Path) {
    let Some(folder) = binary.parent() else { return };
    let is_library = |path: &PathBuf| {
        let real = paths::real(path);
        paths::name(&real).contains(".so")
            && paths::head(&real, 4).is_some_and(|head| head == "\x7fELF")
    };
    // Only above a `bin` does the binary's own installation go on.
    let beside = (paths::name(folder) == "bin").then(|| folder.with_file_name("lib"));
    for near in
        [folder.into(), folder.join("lib"), folder.join("_internal")].into_iter().chain(beside)
    {
        let libraries: Vec<_> = paths::list(&near).into_iter().filter(is_library).collect();
        if near == folder {
            libraries.iter().take(MAX_LINKS).for_each(|library| layout.show(library));
        } else if !libraries.is_empty() && !near.is_symlink() {
            layout.show(&near);
        }
    }
}

fn is_executable(path: &Path) -> bool {
    which::which(path).is_ok()
}
