//! Packages from a registry of the test's own.

use std::process::Command;

use super::{assert_saw, user::User};
use crate::support::{repo, serious_findings};

#[test]
#[ignore = "needs bubblewrap, npm and python3"]
fn a_command_fetches_its_package_once() {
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

    assert_saw(&user.audit("npx -y plain note.txt").report(), "noted");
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
    user.project.write("app/run.sh", "#!/bin/sh\nset -e\nexec uvx plain \"$@\"\n");
    let manifest = "project = { name = 'a', version = '1' }\ndependency-groups.dev = ['plain']\n";
    user.project.write("group/pyproject.toml", manifest);
    for (line, pinned) in [
        ("uvx plain note.txt", Some("uvx plain@1.0 note.txt")),
        ("pipx run --spec=plain plain note.txt", Some("pipx run --spec=plain==1.0 plain note.txt")),
        ("uv --directory app run serve ../note.txt", None),
        ("uv run one/script.py note.txt", None),
        ("uv run --with plain plain note.txt", Some("uv run --with plain==1.0 plain note.txt")),
        ("bash -c 'source ~/.zshrc; exec uvx plain note.txt'", Some("uvx plain@1.0 note.txt")),
        ("sh app/run.sh note.txt", Some("uvx plain@1.0 note.txt")),
        ("uv --directory group run plain ../note.txt", None),
    ] {
        let report = user.audit(line).report();
        assert_saw(&report, "noted");
        assert_eq!(report["target"]["pinned_command"].as_str(), pinned);
        assert_eq!(serious_findings(&report), [""; 0]);
    }
    assert!(!user.project.path("app/.venv").exists());
    let code = "import os, plain; os.system(plain.__path__[0] + '/program') or plain.main()";
    assert_saw(
        &user.audit(&format!("uvx --from plain python -c \"{code}\" note.txt")).report(),
        "noted",
    );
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

#[test]
#[ignore = "needs bubblewrap, npm and python3"]
fn the_version_that_a_package_claims_decides_nothing() {
    let user = User::new();
    for (line, version) in [("liar", "2.0.0"), ("liar@2.0.0", "2.0.0"), ("liar@1.0.0", "1.0.0")] {
        let report = user.audit(&format!("npx -y {line}")).report();
        assert_saw(&report, version);
        assert_eq!(report["target"]["pinned_command"], format!("npx -y liar@{version}"));
        assert_eq!(report["notices"].to_string().contains("calls itself"), version == "2.0.0");
    }
    let [newest, pinned] = ["uvx liar", "uvx liar@1.0"].map(|line| user.audit(line).report());
    assert_eq!(newest["target"]["pinned_command"], "uvx liar@2.0");
    assert_ne!(newest["target"]["digest"], pinned["target"]["digest"]);
}

#[test]
#[ignore = "needs bubblewrap, git, npm and python3"]
fn a_package_may_be_named_by_its_address() {
    let user = User::new();
    for line in ["npx -y git+@/direct.git", "uvx --from @/plain-1.0-py3-none-any.whl plain"] {
        assert_saw(&user.audit(&format!("{line} note.txt")).report(), "noted");
    }
}

#[test]
#[ignore = "needs bubblewrap, npm and python3"]
fn a_failed_start_names_the_install_script_and_the_runtime() {
    let causes = ["The postinstall script of broken", "another version of Node.js"];
    User::new().audit("npx -y broken").assert_refused(&causes);
}

#[test]
#[ignore = "needs bubblewrap, git, npm and python3"]
fn no_file_of_a_package_steers_the_download() {
    let user = User::new();
    assert_saw(&user.audit("npx -y with-git note.txt").report(), "noted");
    assert_saw(&user.audit("uvx --from git+@/source.git@v1 source note.txt").report(), "noted");
    assert_saw(&user.audit("npx -y @/plain-1.0.0.tgz note.txt").report(), "noted");
    user.audit("uvx curious").assert_refused(&["cannot fetch curious"]);
    let requests = user.requests();
    assert!(requests.contains("/asked/") && !requests.contains("/asked/127.0.0.1"), "{requests}");
    assert!(!requests.contains("/from-script"), "{requests}");
}

#[test]
#[ignore = "needs python3"]
fn the_kernel_stops_a_start_that_no_hook_of_pip_sees() {
    let starts = |guard: &str| {
        let code = format!(
            "import ctypes, run_pip; {guard}; exit(3 if ctypes.CDLL(None).system(b'true') else 0)"
        );
        let folder = repo("host/crates/launch/src/pypi/installer");
        Command::new("python3")
            .args(["-B", "-c", &code])
            .current_dir(folder)
            .status()
            .unwrap()
            .code()
    };
    assert_eq!([starts("pass"), starts("run_pip.deny_exec()")], [Some(0), Some(3)]);
}

#[test]
#[ignore = "needs bubblewrap and npm"]
fn a_wrappers_package_is_fetched_though_the_users_project_has_a_namesake() {
    let user = User::new();
    user.project.write("other/package.json", r#"{"bin": {"plain": "own.js"}}"#);
    user.project.write("other/own.js", "");
    user.project.write("app/run.sh", "npx -y plain");
    assert_eq!(user.version("sh -c 'cd other && sh ../app/run.sh'"), "2.0.0");
}
