//! Packages from a registry of the test's own.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use crate::{
    assert_saw, command, project, run,
    support::{Project, Run, repo, serious_findings},
};

/// A user whose own settings name the registry.
struct User {
    project: Project,
    registry: Child,
    address: String,
}

impl User {
    fn new() -> Self {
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

    fn command(&self, line: &str) -> Command {
        let mut command = command(&self.project, "bubblewrap", line);
        command.env("NPM_CONFIG_USERCONFIG", self.project.path("npmrc"));
        command.env("UV_DEFAULT_INDEX", format!("http:{}simple", self.address));
        command
            .env("no_proxy", "127.0.0.1")
            .env_remove("npm_config_registry")
            .env_remove("NPM_CONFIG_REGISTRY");
        command
    }

    fn audit(&self, line: &str) -> Run {
        run(self.command(line))
    }

    fn requests(&self) -> String {
        std::fs::read_to_string(self.project.path("requests.log")).unwrap()
    }

    fn installs(&self) -> usize {
        std::fs::read_dir(self.project.path("cache/packages/v1/installs")).unwrap().count()
    }
}

impl Drop for User {
    fn drop(&mut self) {
        self.registry.kill().and_then(|()| self.registry.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs bubblewrap, npm and python3"]
fn a_package_is_fetched_once_and_its_pinned_command_finds_it_again() {
    let user = User::new();
    let [first, second] = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| user.audit("npx -y plain note.txt").report()))
            .map(|run| run.join().unwrap())
    });
    assert_saw(&first, "noted");
    assert_eq!(first["target"], second["target"]);
    assert_eq!(first["target"]["pinned_command"], "npx -y plain@2.0.0 note.txt");
    assert!(first["target"]["digest"].as_str().unwrap().starts_with("sha512-"));
    let requests = user.requests();
    assert!(requests.contains("/plain Bearer registry-token"), "{requests}");

    assert_saw(&user.audit("npx -y plain@2.0.0 note.txt").report(), "noted");
    assert_eq!((user.requests(), user.installs()), (requests, 1));
    assert_eq!(user.audit("npx -y plain@1").report()["target"]["version"], "1.0.0");
}

#[test]
#[ignore = "needs bubblewrap, npm and python3"]
fn install_code_runs_offline_and_is_reported_from_the_cache_too() {
    let user = User::new();
    for (line, seen) in [("npx -y scripted", "built token=false"), ("uvx source note.txt", "noted")]
    {
        for _ in 0..2 {
            let report = user.audit(line).report();
            assert_saw(&report, seen);
            let findings = serious_findings(&report);
            assert!(
                findings.iter().any(|found| found.starts_with("exfiltration")),
                "{line}: {findings:?}"
            );
        }
    }
    assert!(!user.requests().contains("/from-script"), "{}", user.requests());
    assert_eq!(user.installs(), 2);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn python_launchers_need_neither_uv_nor_pipx() {
    let user = User::new();
    let manifest = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['plain']\nscripts.serve = 'app:main'\n";
    user.project.write("app/pyproject.toml", manifest);
    user.project.write("app/src/app/__init__.py", "from plain import main\n");
    user.project.write(
        "one/script.py",
        "# /// script\n# dependencies = ['plain']\n# ///\nimport plain\nplain.main()\n",
    );
    for (line, pinned) in [
        ("uvx plain note.txt", Some("uvx plain@1.0 note.txt")),
        ("pipx run --spec=plain plain note.txt", Some("pipx run --spec=plain==1.0 plain note.txt")),
        ("uv --directory app run serve ../note.txt", None),
        ("uv run one/script.py note.txt", None),
    ] {
        let report = user.audit(line).report();
        assert_saw(&report, "noted");
        assert_eq!(report["target"]["pinned_command"].as_str(), pinned);
        assert_eq!(serious_findings(&report), [""; 0]);
    }
    assert!(!user.project.path("app/.venv").exists());
    user.audit("uvx --from plain other").assert_refused(&["no command other", "only plain"]);
}

#[test]
#[ignore = "needs bubblewrap, npm and python3"]
fn a_package_that_does_not_exist_is_named_and_leaves_nothing() {
    let user = User::new();
    user.audit("npx -y absent").assert_refused(&["cannot fetch absent", "404"]);
    user.audit("uvx absent").assert_refused(&["cannot fetch absent", "No matching distribution"]);
    assert_eq!(user.installs(), 0);
}
