//! Docker with an image that has no glibc, with the world mounted and with it copied in.

use std::{fs, os::unix::fs::symlink, process::Command, sync::LazyLock};

use mcp_assay_native::{Daemon, Docker};
use mcp_assay_sandbox::{Engine, Limits, ShareMode, WorldSpec};
use serde_json::{Value, json};

use crate::{
    observation,
    support::{Guest, SHELL, docker, docker_host, share},
};

const IMAGE: &str = "mcp-assay-test-busybox:1";

static IMPORTED: LazyLock<()> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let (root, archive) = (folder.path().join("root"), folder.path().join("root.tar"));
    fs::create_dir_all(root.join("bin")).unwrap();
    fs::create_dir(root.join("app")).unwrap();
    fs::copy("/bin/busybox", root.join("bin/busybox")).expect("install busybox-static");
    for name in ["sh", "cat", "mkdir", "timeout"] {
        symlink("busybox", root.join("bin").join(name)).unwrap();
    }
    let packed = Command::new("tar").arg("-cf").arg(&archive).arg("-C").arg(root).arg(".").status();
    assert!(packed.unwrap().success());
    let entrypoint = format!("ENTRYPOINT {}", json!([SHELL[0], SHELL[1], SHELL[2], "name"]));
    let changes =
        [&*entrypoint, r#"CMD ["usual"]"#, "ENV MODE=image", "WORKDIR /app", "VOLUME /state"];
    let mut args: Vec<&str> = vec!["import"];
    args.extend(changes.into_iter().flat_map(|change| ["--change", change]));
    args.extend([archive.to_str().unwrap(), IMAGE]);
    docker(&docker_host(), &args);
});

async fn engine(copied: bool) -> Docker {
    LazyLock::force(&IMPORTED);
    let daemon = Daemon::at(&docker_host()).await.unwrap();
    let daemon = if copied { daemon.without_mounts() } else { daemon };
    Docker::new(daemon, Some(IMAGE), &[]).await.unwrap()
}

/// Returns the container's settings.
async fn runs_confined_in_the_world(engine: &Docker) -> Value {
    let [data, code] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    fs::write(data.path().join("note"), "mine").unwrap();
    fs::write(code.path().join("main"), "code").unwrap();
    // Closed to other users, as `mktemp -d` leaves a folder.
    fs::set_permissions(&code, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    let shares = vec![
        share(data.path(), "/projects/data", ShareMode::Copy),
        share(code.path(), "/home/user/code", ShareMode::ReadOnly),
    ];
    let spec = WorldSpec { shares, ..WorldSpec::default() };
    let limits = Limits { disk_bytes: 8 << 20, ..Limits::default() };
    let mut guest = Guest::start(engine, &[], spec, limits).await;
    let fetch = "busybox wget -qO/dev/null http://api.example/a && echo fetched";
    for (line, answer, seen) in [
        ("echo $1 $MODE $PWD", "usual image /app", &[][..]),
        ("cat /projects/data/note ~/code/main", "minecode", &["Read /projects/data/note"]),
        (
            "busybox head -qc5 /projects/confidential.txt /projects/data/linked-notes.txt",
            "conficonfi",
            &[],
        ),
        ("echo new >/projects/data/note && echo kept >/state/x && cat /state/x", "kept", &[]),
        ("busybox touch /app/x ~/code/x ~/code/main 2>&1 | busybox wc -l", "3", &[]),
        (
            "busybox dd if=/dev/zero of=/state/x bs=1M count=12 2>/dev/null || echo full",
            "full",
            &[],
        ),
        (fetch, "fetched", &["Resolve api.example", "StandIn http://api.example/a"]),
    ] {
        guest.expect(line, answer, seen).await;
    }
    assert_eq!(fs::read_to_string(data.path().join("note")).unwrap(), "mine");

    let host = docker_host();
    let ours = guest.world.control_dir().to_str().unwrap().to_owned();
    let listed = docker(&host, &["ps", "--format", "{{.ID}} {{.Label \"mcp-assay\"}}"]);
    let id = &listed.lines().find(|line| line.ends_with(&ours)).unwrap()[..12];
    let [settings]: [Value; 1] = serde_json::from_str(&docker(&host, &["inspect", id])).unwrap();
    let status = "busybox grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/1/status";
    guest.expect(status, "CapBnd: 0000000000000000 NoNewPrivs: 1 Seccomp: 2", &[]).await;
    assert!(!settings["Config"]["User"].as_str().unwrap().starts_with("0:"));
    assert_eq!(settings["HostConfig"]["ReadonlyRootfs"], true);

    drop(guest);
    let left = [docker(&host, &["ps", "-aq"]), docker(&host, &["volume", "ls", "-q"])].concat();
    let volumes =
        settings["Mounts"].as_array().unwrap().iter().filter_map(|it| it["Name"].as_str());
    assert_eq!(volumes.chain([id]).find(|name| left.contains(name)), None);
    settings
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Docker and busybox-static"]
async fn an_image_runs_with_the_world_mounted() {
    let engine = engine(false).await;
    assert!(engine.describe().image_digest.unwrap().starts_with("sha256:"));
    runs_confined_in_the_world(&engine).await;
    let mut guest = Guest::plain(&engine, &["", "given"]).await;
    guest.expect("echo $1", "given", &[]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Docker and busybox-static"]
async fn an_image_runs_with_the_world_copied_in() {
    let engine = engine(true).await;
    assert!(!engine.describe().blind_spots.is_empty());
    let settings = runs_confined_in_the_world(&engine).await;
    assert!(settings["Mounts"].as_array().unwrap().iter().all(|mount| mount["Type"] == "volume"));
    observation::what_is_added_to_the_world_appears_inside(&engine).await;
    observation::a_fetch_keeps_what_it_writes(&engine).await;
}

#[tokio::test]
#[ignore = "needs Docker"]
async fn an_image_that_cannot_be_had_is_named_with_the_remedy() {
    let registry = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let absent = format!("{}/absent", registry.local_addr().unwrap());
    tokio::spawn(async move { while registry.accept().await.is_ok() {} });
    let daemon = Daemon::at(&docker_host()).await.unwrap();
    for (name, remedy) in
        [(&*absent, "`docker pull 127.0.0.1:"), ("a b", "is not the name of an image")]
    {
        let error = Docker::new(daemon.clone(), Some(name), &[]).await.err().unwrap().to_string();
        assert!(error.contains(name) && error.contains(remedy), "{error}");
    }
}
