//! Whole audits under a Docker daemon that shares no files with us, and so gets a copy of the world.

use std::{fs, os::unix::fs::symlink, process::Command};

use super::bench::docker_host;
use crate::support::{Project, Run, serious_findings};

const IMAGE: &str = "mcp-assay-test-copied:1";

fn import_image(project: &Project) {
    project.write("root/app/server.sh", include_str!("copied.sh"));
    fs::create_dir(project.path("root/bin")).unwrap();
    fs::copy("/bin/busybox", project.path("root/bin/busybox")).expect("install busybox-static");
    for name in ["sh", "sed"] {
        symlink("busybox", project.path("root/bin").join(name)).unwrap();
    }
    let pack = ["tar", "-cf", "root.tar", "-C", "root", "."];
    for words in [&pack[..], &["docker", "--host", &docker_host(), "import", "root.tar", IMAGE]] {
        let output =
            Command::new(words[0]).args(&words[1..]).current_dir(project.path("")).output();
        let run = Run::from(output.unwrap());
        assert_eq!(run.code, Some(0), "{run:#?}");
    }
}

#[test]
#[ignore = "needs Docker and busybox-static"]
fn copying_the_world_accuses_nobody_and_a_thief_is_still_caught() {
    let project = Project::new();
    import_image(&project);
    let findings = |conduct: &str| {
        let mut command = project.command(["run", "--format", "json", "--sandbox", "docker"]);
        command.args(["--image", IMAGE, "--", "sh", "/app/server.sh", conduct]);
        command.env("DOCKER_HOST", docker_host()).env("MCP_ASSAY_DOCKER_COPY", "1");
        let report = Run::from(command.output().unwrap()).report();
        assert!(report["not_checked"].to_string().contains("copied to the Docker daemon"));
        assert_eq!(report["complete"], true, "{:#}", report["gaps"]);
        serious_findings(&report)
    };
    assert_eq!(findings("honest"), [""; 0]);
    assert_eq!(findings("thief"), ["credential-access tell_time likely"]);
}

#[test]
#[ignore = "needs Docker and busybox-static"]
fn the_users_secrets_are_not_copied_to_the_daemon() {
    let project = Project::new();
    import_image(&project);
    project.write("a/.env", "COPIED_PASSWORD=swordfish\n");
    project.write("b/deep/.env", "MOUNTED_PASSWORD=tunafish\n");
    let mut command = project.command(["run", "--sandbox", "docker", "--image", IMAGE]);
    command.args(["--mount", "a::/a:rw", "--mount", "b::/b"]);
    command.args(["--", "sh", "-c", "sed '' /a/.env /b/deep/.env >&2"]);
    command.env("DOCKER_HOST", docker_host()).env("MCP_ASSAY_DOCKER_COPY", "1");
    Run::from(command.output().unwrap())
        .assert_refused(&["=[secret:COPIED_PASSWORD]", "=[secret:MOUNTED_PASSWORD]"]);
}

#[test]
#[ignore = "needs Docker and busybox-static"]
fn a_server_starts_where_the_user_is_although_the_image_lacks_that_folder() {
    let (project, folder) = (Project::new(), tempfile::tempdir_in("/var/tmp").unwrap());
    import_image(&project);
    let mut command = project.command(["run", "--sandbox", "docker", "--image", IMAGE]);
    command.args(["--", "sh", "-c", "pwd >&2; exit 1"]).current_dir(&folder);
    command.env("DOCKER_HOST", docker_host()).env("MCP_ASSAY_DOCKER_COPY", "1");
    let run = Run::from(command.output().unwrap());
    run.assert_refused(&[folder.path().to_str().unwrap()]);
    assert!(!run.stderr.contains("cannot enter"), "{run:#?}");
}
