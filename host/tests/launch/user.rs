//! A user, and registries of the test's own.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use super::{command, project, run};
use crate::support::{Project, Run, repo};

/// A user whose own settings name the registry.
pub struct User {
    pub project: Project,
    registry: Child,
    address: String,
}

impl User {
    pub fn new() -> Self {
        let project = project();
        let mut python = Command::new("python3");
        python.arg(repo("host/tests/launch/registry.py")).arg(project.write("requests.log", ""));
        let mut registry = python.stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(registry.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = format!("//127.0.0.1:{port}/");
        project.write(
            "npmrc",
            format!(
                "registry=http:{address}\n{address}:_authToken=registry-token\nfetch-retries=0\n"
            ),
        );
        Self { project, registry, address }
    }

    /// The address of `path` on the registries' server.
    pub fn url(&self, path: &str) -> String {
        format!("http:{}{path}", self.address)
    }

    pub fn with_settings(&self, mut command: Command) -> Command {
        command.env("NPM_CONFIG_USERCONFIG", self.project.path("npmrc"));
        let index = self.url("simple").replace("//", "//user:index-password@");
        command.env("UV_DEFAULT_INDEX", &index).env("PIP_INDEX_URL", index);
        command
            .env("no_proxy", "127.0.0.1")
            .env_remove("npm_config_registry")
            .env_remove("NPM_CONFIG_REGISTRY");
        command
    }

    /// `@/` in the line stands for the registries' address.
    pub fn command(&self, line: &str) -> Command {
        self.with_settings(command(&self.project, "bubblewrap", &line.replace("@/", &self.url(""))))
    }

    /// The version that the line gets.
    #[track_caller]
    pub fn version(&self, line: &str) -> String {
        self.audit(line).report()["target"]["version"].as_str().unwrap().into()
    }

    pub fn audit(&self, line: &str) -> Run {
        run(self.command(line))
    }

    pub fn requests(&self) -> String {
        std::fs::read_to_string(self.project.path("requests.log")).unwrap()
    }

    pub fn installs(&self) -> usize {
        std::fs::read_dir(self.project.path("cache/packages/v1/installs")).unwrap().count()
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.registry.kill().and_then(|()| self.registry.wait()).unwrap();
    }
}
