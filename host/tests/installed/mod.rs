//! `mcp-assay installed`, through the real binary.

mod audits;
mod clients;
mod untested;

use crate::support::{Project, Run, repo};

/// The secret that the fixtures hold in plain text.
const SECRET: &str = "written-in-plain-4711";

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repo("host/tests/installed/fixtures").join(name)).unwrap()
}

/// Runs `installed` for a user whose home is the project's folder `home`.
fn installed(project: &Project, args: &[&str]) -> Run {
    let mut command = project.command([&["installed"], args].concat());
    command.env("HOME", project.path("home")).env_remove("XDG_CONFIG_HOME");
    let run = Run::from(command.env("ACCOUNT_TOKEN", SECRET).output().unwrap());
    assert!(!run.stdout.contains(SECRET) && !run.stderr.contains(SECRET), "{run:#?}");
    run
}
