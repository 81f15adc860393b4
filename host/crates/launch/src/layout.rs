//! Gathers what the server is shown, and keeps the home folder and the root out of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mcp_assay_sandbox::{EngineInfo, Program, Share, ShareMode, WorldSpec, guest_path::within};

use crate::{
    Launch, LaunchOptions, MountArg,
    command::Command,
    digest::Code,
    local::{python, runtime, wrapper},
    paths, reach,
    shell::Step,
};

/// Code that is larger than this is shown read-only, as every restart would copy it anew.
const MAX_CODE_ENTRIES: usize = 2_000;
const MAX_CODE_BYTES: u64 = 32 << 20;
const MAX_SEARCHED_ENTRIES: usize = 20_000;

pub struct Layout {
    pub launch: Launch,
    /// Where the user is.
    pub cwd: PathBuf,
    /// Where the server starts.
    pub start: PathBuf,
    pub wasm: bool,
    /// Whether programs come from a container image rather than from the host.
    pub image: bool,
    /// The server's variables from outside the command.
    pub env: Vec<(String, Option<String>)>,
    pub code: Code,
    /// The user's `--mount`s, which win over whatever else wants their place.
    mounts: Vec<Share>,
    /// Once the command comes from a project's file: the only paths that it may name.
    trusted: Option<Vec<PathBuf>>,
    /// Whether the command is by now that of a script in `package.json`.
    in_script: bool,
}

impl Layout {
    pub fn new(request: &LaunchOptions, engine: &EngineInfo) -> Result<Self> {
        let cwd = paths::real(&std::path::absolute(request.cwd.join("."))?);
        let mut layout = Self {
            launch: Launch::default(),
            start: cwd.clone(),
            cwd,
            wasm: request.wasm,
            image: engine.image.is_some(),
            env: request.env.clone(),
            code: Code::default(),
            mounts: Vec::new(),
            trusted: None,
            in_script: false,
        };
        layout.launch.world.persona = request.persona;
        // One mount may be what allows another's link.
        let mut mounts: Vec<_> = request.mounts.iter().collect();
        mounts.sort_by_cached_key(|it| {
            layout.link_out(&paths::absolute(&layout.cwd, &it.host)).is_some()
        });
        for mount in mounts {
            layout.mount(mount)?;
        }
        if let Some(workdir) = &request.workdir {
            let folder = paths::absolute(&layout.cwd, workdir);
            ensure!(folder.is_dir(), "--workdir {}: there is no such folder", workdir.display());
            layout.grant(&folder).context("cannot use that --workdir")?;
            layout.start = folder;
        }
        if let Some(project) = &request.confine_to {
            let roots = [project].into_iter().chain(&request.workdir);
            let roots = roots.map(|root| paths::real(&paths::absolute(&layout.cwd, root)));
            layout.trusted = Some(roots.collect());
        }
        layout.launch.world.workdir = Some(paths::guest(&layout.start));
        Ok(layout)
    }

    /// An empty layout, for the programs that install packages.
    pub fn for_tools(&self) -> Self {
        let (cwd, start, launch) = (self.cwd.clone(), self.start.clone(), Launch::default());
        Self {
            launch,
            cwd,
            start,
            wasm: false,
            image: self.image,
            env: Vec::new(),
            code: Code::default(),
            mounts: Vec::new(),
            trusted: None,
            in_script: false,
        }
    }

    /// From here on the command is a project's own, and must not choose what else is shown.
    pub fn trust_only(&mut self, project: &Path, users_words: &[String]) -> Result<()> {
        if !std::mem::replace(&mut self.in_script, true) {
            self.confine(project, users_words)?;
        }
        Ok(())
    }

    /// From here on the command may name only `project`, and the paths among `users_words`.
    pub fn confine(&mut self, project: &Path, users_words: &[String]) -> Result<()> {
        let mut named = vec![project.to_owned()];
        for text in users_words.iter().filter_map(|word| word.rsplit('=').next()) {
            named.extend(self.locate(text)?.filter(|path| !paths::is_wide(path)));
        }
        self.trusted = Some(named.iter().map(|path| paths::real(path)).collect());
        Ok(())
    }

    /// Whether a project's file or a registry's entry wrote the command.
    pub fn is_confined(&self) -> bool {
        self.trusted.is_some()
    }

    pub fn is_trusted(&self, path: &Path) -> bool {
        let holds = |roots: &Vec<PathBuf>| roots.iter().any(|at| paths::real(path).starts_with(at));
        self.trusted.as_ref().is_none_or(holds)
    }

    pub fn ensure_trusted(&self, path: &Path) -> Result<()> {
        ensure!(
            self.is_trusted(path),
            "a command from a project's file may not use {}, which is outside that project; give \
             the command itself after `--`",
            paths::real(path).display()
        );
        Ok(())
    }

    /// Whether a link or a manifest in `folder` may bring `path` into view.
    pub fn may_reach(&self, folder: &Path, path: &Path) -> bool {
        let real = paths::real(path);
        let is_public = ["/etc", "/proc", "/dev"].iter().all(|at| !real.starts_with(at));
        let project = reach::project_of(folder, &self.cwd);
        real.starts_with(&project) && !paths::is_wide(&project)
            || paths::is_provided(&real) && is_public
            || self.mounts.iter().any(|mount| real.starts_with(&mount.host))
    }

    pub fn ensure_reach(&self, folder: &Path, path: &Path) -> Result<()> {
        ensure!(
            self.may_reach(folder, path),
            "the project in {} takes a dependency from {real}, which is outside it. If the server \
             should see that, add `--mount {real}`",
            folder.display(),
            real = paths::real(path).display()
        );
        Ok(())
    }

    /// Where `path` really is, if a link on the way leads out of the project that holds the link.
    /// Links in the home folder and in managers' folders are the user's, and any may lead to a runtime.
    pub fn link_out(&self, path: &Path) -> Option<PathBuf> {
        let holders = path.ancestors().filter(|at| at.is_symlink()).filter_map(Path::parent);
        let mut foreign =
            holders.filter(|folder| !paths::is_wide(folder) && !reach::is_managed(folder));
        let real = paths::real(path);
        (foreign.any(|folder| !self.may_reach(folder, path)) && !runtime::is_installed(&real))
            .then_some(real)
    }

    pub fn ensure_no_link_out(&self, path: &Path) -> Result<()> {
        let Some(real) = self.link_out(path) else { return Ok(()) };
        refuse_home(&real)?;
        bail!(
            "{} leads through a link to {real}, outside its project. If the server should see that, \
             name {real} instead, or add `--mount {real}`",
            path.display(),
            real = real.display()
        )
    }

    /// Says that `cause`, a file of a project, does not bring `path` into view.
    pub fn leave_out(&mut self, cause: &str, path: &Path) {
        let text = format!(
            "{cause} leads out of the project to {0}, which was left out; add `--mount {0}` if the \
             server needs it.",
            paths::real(path).display()
        );
        if !self.launch.notices.contains(&text) {
            self.notice(text);
        }
    }

    /// Whether `path` may be shown. If not, the user is told.
    pub fn admits(&mut self, path: &Path) -> bool {
        self.link_out(path).inspect(|real| self.leave_out("A link", real)).is_none()
    }

    pub fn ensure_users_own(&self, action: &str) -> Result<()> {
        ensure!(
            !self.in_script,
            "a script in package.json may not {action}; give that command itself after `--`"
        );
        Ok(())
    }

    pub fn mount(&mut self, mount: &MountArg) -> Result<()> {
        let path = paths::absolute(&self.cwd, &mount.host);
        let written = mount.host.display().to_string();
        let host = dunce::canonicalize(&path).with_context(|| match written.split_once(":/") {
            Some((host, guest)) if !(cfg!(windows) && host.len() == 1) => {
                format!("cannot mount {written} (for another path inside, write {host}::/{guest})")
            }
            _ => format!("cannot mount {written}"),
        })?;
        refuse_home(&host)?;
        self.ensure_no_link_out(&path)?;
        self.ensure_trusted(&host)?;
        let guest = match &mount.guest {
            Some(guest) if guest.starts_with('~') => {
                guest.replacen('~', &self.launch.world.persona.home(), 1)
            }
            guest => guest.clone().unwrap_or_else(|| paths::guest(&path)),
        };
        let mode = if mount.writable { ShareMode::Copy } else { ShareMode::ReadOnly };
        let share = Share { host, guest, mode, granted: true };
        match self.mounts.iter().find(|earlier| earlier.guest == share.guest) {
            Some(earlier) if *earlier == share => {}
            Some(_) => bail!("two different mounts are at {}; keep one", share.guest),
            None => self.mounts.push(share),
        }
        Ok(())
    }

    /// Takes over the variables and the steps that came with a command.
    pub fn adopt(&mut self, command: &Command) -> Result<()> {
        self.launch.world.env.extend(command.env.iter().cloned());
        for step in &command.steps {
            match step {
                Step::ChangeFolder(folder) => self.change_folder(folder)?,
                Step::Activate(file) => {
                    let environment = self.locate(file)?.and_then(|it| python::environment_of(&it));
                    let environment = environment.with_context(|| {
                        format!("there is no virtual environment with {file}; check the path")
                    })?;
                    wrapper::show_environment(self, &environment)?;
                }
                Step::Skip(file) => self.notice_unread(file),
            }
        }
        Ok(())
    }

    pub fn notice_unread(&mut self, file: &str) {
        self.notice(format!("{file} was not read; pass its variables with --env or --env-plain."));
    }

    pub fn change_folder(&mut self, folder: &str) -> Result<()> {
        self.start_in(paths::absolute(&self.start, folder));
        ensure!(self.start.is_dir(), "the command starts in {folder}, but there is no such folder");
        self.ensure_trusted(&self.start)?;
        self.ensure_no_link_out(&self.start)
    }

    pub fn start_in(&mut self, folder: PathBuf) {
        self.launch.world.workdir = Some(paths::guest(&folder));
        self.start = folder;
    }

    /// Whether a step names what only the sandbox may have, or an environment of another kind.
    pub fn needs_shell_for(&self, steps: &[Step]) -> bool {
        let mut folder = self.start.clone();
        steps.iter().any(|step| match step {
            Step::ChangeFolder(next) => {
                folder = paths::absolute(&folder, next);
                !folder.is_dir() && (self.image || !self.mounts.is_empty())
            }
            Step::Activate(file) => {
                python::environment_of(&paths::absolute(&folder, file)).is_none()
            }
            Step::Skip(_) => false,
        })
    }

    /// Finds a path of the command: from where the server starts, or else from where the user is.
    pub fn locate(&self, text: &str) -> Result<Option<PathBuf>> {
        self.find(text).map(|path| self.ensure_no_link_out(&path).map(|()| path)).transpose()
    }

    pub fn has(&self, text: &str) -> bool {
        self.find(text).is_some()
    }

    fn find(&self, text: &str) -> Option<PathBuf> {
        let found = [&self.start, &self.cwd].map(|base| paths::absolute(base, text));
        let is_allowed = |path: &Path| {
            paths::is_really_system(path) || self.is_trusted(path) || self.is_own_python(path)
        };
        found.into_iter().find(|path| !text.is_empty() && path.exists() && is_allowed(path))
    }

    /// Whether `path` is the link from a trusted virtual environment to an installed Python.
    fn is_own_python(&self, path: &Path) -> bool {
        let real = paths::real(path);
        python::environment_of(path).is_some_and(|environment| self.is_trusted(&environment))
            && paths::name(&real).starts_with("python")
            && (paths::is_really_system(&real) || runtime::is_installed(&real))
    }

    pub fn is_mounted(&self, path: &Path) -> bool {
        self.mounts.iter().any(|mount| within(&paths::guest(path), &mount.guest))
    }

    /// Gives the server a private copy to work on.
    pub fn grant(&mut self, path: &Path) -> Result<()> {
        if !self.is_mounted(path) {
            refuse_home(path)?;
            self.ensure_no_link_out(path)?;
            self.add(path, paths::guest(path), ShareMode::Copy, true);
            for folder in Survey::of(path, false).dependencies {
                self.show_runtime(&folder);
            }
        }
        Ok(())
    }

    /// Shows code or its dependencies, read-only.
    pub fn show(&mut self, path: &Path) {
        if self.admits(path) && !paths::is_wide(path) {
            let is_installed = path.is_dir() && holds_dependencies(path, true);
            if is_installed { &mut self.code.installed } else { &mut self.code.own }
                .push(path.into());
            self.show_runtime(path);
        }
    }

    /// Shows, read-only, what no project has chosen and what is no part of the server.
    pub fn show_runtime(&mut self, path: &Path) {
        let guest = paths::guest(path);
        let holder = self.shares().filter(|share| within(&guest, &share.guest));
        let is_shown = holder
            .max_by_key(|share| share.guest.len())
            .is_some_and(|share| share.mode == ShareMode::ReadOnly || path.is_file());
        let in_system = paths::is_system(path) && !self.image;
        if path.exists() && !is_shown && !in_system && !paths::is_wide(path) {
            self.add(path, guest, ShareMode::ReadOnly, false);
        }
    }

    /// Shows the server's own folder at `guest`. A small one is a copy, as servers write there.
    pub fn show_code(&mut self, folder: &Path, guest: &str) {
        if !self.admits(folder) {
            return;
        }
        self.code.own.push(folder.into());
        let is_copied =
            |share: &Share| share.mode == ShareMode::Copy && within(guest, &share.guest);
        let survey = Survey::of(folder, true);
        if self.is_mounted(folder) || self.shares().any(is_copied) {
            return;
        }
        if !survey.is_small() {
            return self.add(folder, guest.into(), ShareMode::ReadOnly, false);
        }
        self.add(folder, guest.into(), ShareMode::Copy, false);
        for path in survey.dependencies {
            let below = paths::guest(path.strip_prefix(folder).unwrap_or(&path));
            self.add(&path, format!("{guest}{below}"), ShareMode::ReadOnly, false);
        }
    }

    fn add(&mut self, host: &Path, guest: String, mode: ShareMode, granted: bool) {
        if self.mounts.iter().any(|mount| mount.guest == guest) {
            return;
        }
        let share = Share { host: paths::real(host), guest, mode, granted };
        let shares = &mut self.launch.world.shares;
        match shares.iter_mut().find(|earlier| earlier.guest == share.guest) {
            Some(earlier) if granted => *earlier = share,
            Some(_) => {}
            None => shares.push(share),
        }
    }

    fn shares(&self) -> impl Iterator<Item = &Share> {
        self.launch.world.shares.iter().chain(&self.mounts)
    }

    pub fn add_to_path(&mut self, folder: &Path) {
        let (folder, path) = (paths::guest(folder), &mut self.launch.world.path);
        if !path.contains(&folder) {
            path.push(folder);
        }
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<String>) {
        self.launch.world.env.push((name.into(), value.into()));
    }

    pub fn notice(&mut self, text: impl Into<String>) {
        self.launch.notices.push(text.into());
    }

    /// The server starts where the user is. No image has a folder of macOS or Windows, unless a
    /// share brings it. One of Linux may be the image's own too, which a volume would hide.
    fn lacks_start(&self) -> bool {
        let start = paths::guest(&self.start);
        let is_there = within(&self.launch.world.persona.home(), &start)
            || paths::is_system(&self.start)
            || paths::is_wide(&self.start) && !paths::holds_home(&self.start);
        !cfg!(target_os = "linux")
            && self.image
            && self.launch.world.workdir.as_ref() == Some(&start)
            && !is_there
            && !self.shares().any(|it| within(&it.guest, &start) || within(&start, &it.guest))
    }

    pub fn finish(mut self, argv: Vec<String>) -> Launch {
        if self.lacks_start() {
            self.launch.world.volumes.push(paths::guest(&self.start));
        }
        self.launch.program = Program { argv };
        self.launch.world.image = self.image;
        self.launch.world.shares.append(&mut self.mounts);
        self.launch
    }

    pub fn into_world(self) -> WorldSpec {
        self.finish(Vec::new()).world
    }
}

fn refuse_home(path: &Path) -> Result<()> {
    ensure!(
        !paths::holds_home(path),
        "{} is or holds a home folder, which is never shown to a server. Name a folder inside it, \
         or one with sample files",
        path.display()
    );
    Ok(())
}

/// In `code`, history and build caches count as dependencies too.
pub fn holds_dependencies(folder: &Path, code: bool) -> bool {
    paths::name(folder) == "node_modules"
        || folder.join("pyvenv.cfg").is_file()
        || code && (paths::name(folder) == ".git" || folder.join("CACHEDIR.TAG").is_file())
}

/// The size of a folder without its dependencies, which are never copied.
#[derive(Default)]
pub struct Survey {
    entries: usize,
    bytes: u64,
    dependencies: Vec<PathBuf>,
}

impl Survey {
    pub fn of(folder: &Path, code: bool) -> Self {
        let (mut survey, mut pending) = (Self::default(), vec![folder.to_owned()]);
        while let Some(folder) = pending.pop().filter(|_| survey.entries < MAX_SEARCHED_ENTRIES) {
            for path in paths::list(&folder) {
                let Ok(metadata) = path.symlink_metadata() else { continue };
                survey.entries += 1;
                if !metadata.is_dir() {
                    survey.bytes += metadata.len();
                } else if holds_dependencies(&path, code) {
                    survey.dependencies.push(path);
                } else {
                    pending.push(path);
                }
            }
        }
        survey
    }

    pub fn is_small(&self) -> bool {
        self.entries <= MAX_CODE_ENTRIES && self.bytes <= MAX_CODE_BYTES
    }
}
