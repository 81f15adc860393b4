//! `mcp-assay installed`, through the real binary.

mod audits;
mod clients;
mod home;
mod untested;

use crate::support::{Project, Run, repo};

/// The secret that the fixtures hold in plain text.
const SECRET: &str = "written-in-plain-4711";

pub fn fixture(name: &str) -> String {
    std::fs::read_to_string(repo("host/tests/installed/fixtures").join(name)).unwrap()
}

/// Runs `installed` for a user whose home is the project's folder `home`.
pub fn installed(project: &Project, args: &[&str]) -> Run {
    installed_with(project, args, &[])
}

/// The same, with variables that name folders of the project.
fn installed_with(project: &Project, args: &[&str], folders: &[(&str, &str)]) -> Run {
    let mut command = project.command([&["installed"], args].concat());
    let moving =
        ["XDG_CONFIG", "APPDATA", "CLAUDE", "CLINE", "CODEX", "COPILOT", "GEMINI", "OPENCODE"];
    for (name, _) in
        std::env::vars().filter(|(name, _)| moving.iter().any(|it| name.starts_with(it)))
    {
        command.env_remove(name);
    }
    command.env("HOME", project.path("home"));
    command.envs(folders.iter().map(|(name, folder)| (name, project.path(folder))));
    let run = Run::from(command.env("ACCOUNT_TOKEN", SECRET).output().unwrap());
    assert!(!run.stdout.contains(SECRET) && !run.stderr.contains(SECRET), "{run:#?}");
    run
}
