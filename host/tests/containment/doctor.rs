//! What a user is told about the sandboxes of the machine.

use std::process::Command;

use super::bench::{Bench, Who};
use crate::support::{Project, Run};

/// With no engine on `PATH`, and no daemon at `DOCKER_HOST`.
fn on_a_bare_machine(project: &Project, args: &[&str]) -> Run {
    let mut command: Command = project.command(args);
    command.env("PATH", project.path("bin"));
    command.env("DOCKER_HOST", format!("unix://{}", project.path("no.sock").display()));
    command.output().unwrap().into()
}

const REMEDIES: [&str; 3] = ["apt install runsc", "set DOCKER_HOST", "`bubblewrap` package"];

#[test]
fn each_missing_engine_comes_with_its_remedy() {
    let project = Project::new();
    let run = on_a_bare_machine(&project, &["doctor"]);
    assert_eq!(run.code, Some(0), "{run:#?}");
    for part in REMEDIES.into_iter().chain(["wasmtime    works", "Only Wasm servers"]) {
        assert!(run.stdout.contains(part), "no `{part}` in {}", run.stdout);
    }
    on_a_bare_machine(&project, &["doctor", "--sandbox", "auto"])
        .assert_refused(&["will not work"]);
    on_a_bare_machine(&project, &["run", "--", "/bin/cat"]).assert_refused(&REMEDIES);
}

#[test]
fn an_engine_that_is_installed_and_broken_does_not_pass() {
    let project = Project::new();
    let script =
        "#!/bin/sh\n[ $1 = --version ] && echo bubblewrap 1 && exit\necho no namespaces >&2\n";
    let fake = project.write("bin/bwrap", script);
    std::fs::set_permissions(fake, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let run = on_a_bare_machine(&project, &["doctor", "--sandbox", "bubblewrap"]);
    run.assert_refused(&["--sandbox bubblewrap will not work"]);
    assert!(run.stdout.contains("cannot make a sandbox: no namespaces"), "{}", run.stdout);
}

#[test]
#[ignore = "needs root and the sandbox engines"]
fn every_engine_is_tried_and_works() {
    let mut bench = Bench::new(Who::Ordinary);
    let mut command = bench.auditor();
    command.arg("doctor");
    let doctor = bench.start(command);
    let run = bench.finish(doctor);
    assert_eq!(run.stdout.matches("works  version").count(), 4, "{run:#?}");
    assert!(run.stdout.ends_with("will run under gvisor.\n"));
    assert_eq!(bench.leftovers(), [""; 0]);
}
