#![cfg(unix)]

use std::{fs, os::unix::net::UnixListener};

use mcp_assay_sandbox::{Effect, Limits, Share, ShareMode, WorldSpec};

use crate::support::{SHELL, Talker};

/// A shell with one host folder shared at `/data`.
async fn shell(mode: ShareMode) -> (tempfile::TempDir, Talker) {
    let host = tempfile::tempdir().unwrap();
    fs::create_dir(host.path().join("data")).unwrap();
    fs::write(host.path().join("data/note"), "shared").unwrap();
    fs::write(host.path().join("private"), "private").unwrap();
    let share =
        Share { host: host.path().join("data"), guest: "/data".into(), mode, granted: true };
    let env = vec![("GREETING".into(), "hello".into())];
    let spec = WorldSpec { shares: vec![share], env, ..WorldSpec::default() };
    (host, Talker::start(SHELL, &spec, &Limits::default()).await)
}

async fn expect(shell: &mut Talker, script: &[(&str, &str)]) {
    for (command, expected) in script {
        assert_eq!(shell.ask(command).await.unwrap().trim(), *expected, "{command}");
    }
}

/// The file events that `command` causes, one line each.
async fn events_of(shell: &mut Talker, command: &str) -> Vec<String> {
    shell.world.events().drain();
    shell.ask(command).await.unwrap();
    let lines = shell.world.events().drain().into_iter().map(|event| match event.effect {
        Effect::File { access, path, resolved } => {
            let resolved = resolved.map(|path| format!(" -> {path}")).unwrap_or_default();
            format!("{access:?} {path}{resolved} {:?}", event.outcome)
        }
        other => panic!("{other:?}"),
    });
    lines.collect()
}

#[tokio::test]
async fn the_guest_gets_its_arguments_and_only_the_world_s_environment() {
    let (_host, mut shell) = shell(ShareMode::Copy).await;
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let script = [
        ("args", "ok guest|an argument"),
        ("env GREETING", "ok hello"),
        ("env CARGO_MANIFEST_DIR", "error Other"),
    ];
    expect(&mut shell, &script).await;
}

#[tokio::test]
async fn links_and_dots_behave_as_on_a_real_root() {
    let (_host, mut shell) = shell(ShareMode::Copy).await;
    let script = [
        ("write /tmp/key inner", "ok"),
        ("read /data/../../../tmp/key", "ok inner"),
        ("symlink /tmp/key /data/absolute", "ok"),
        ("symlink ../../../tmp /data/relative", "ok"),
        ("read /data/absolute", "ok inner"),
        ("read /data/relative/key", "ok inner"),
        ("readlink /data/absolute", "ok /tmp/key"),
        ("remove /data/absolute", "ok"),
        ("rename /tmp/key /data/moved", "ok"),
        ("read /data/moved", "ok inner"),
    ];
    expect(&mut shell, &script).await;
}

#[tokio::test]
async fn no_path_or_link_reaches_the_host() {
    for mode in [ShareMode::Copy, ShareMode::ReadOnly] {
        let (host, mut shell) = shell(mode).await;
        let private = host.path().join("private");
        let shown = private.display();
        let script = [
            (&*format!("read {shown}"), "error NotFound"),
            (&*format!("read /../../../../../../..{shown}"), "error NotFound"),
            ("read /data/../private", "error NotFound"),
            (&*format!("symlink {shown} /tmp/out"), "ok"),
            ("read /tmp/out", "error NotFound"),
            ("write /tmp/out changed", "error NotFound"),
        ];
        expect(&mut shell, &script).await;
        assert_eq!(fs::read_to_string(&private).unwrap(), "private");
    }
}

#[tokio::test]
async fn a_read_only_share_cannot_be_changed() {
    let (host, mut shell) = shell(ShareMode::ReadOnly).await;
    let _socket = UnixListener::bind(host.path().join("data/socket")).unwrap();
    expect(&mut shell, &[("read /data/note", "ok shared"), ("symlink /data/note /tmp/in", "ok")])
        .await;
    for command in [
        "write /data/note changed",
        "write /data/new text",
        "write /tmp/in changed",
        "mkdir /data/folder",
        "remove /data/note",
        "rename /data/note /tmp/taken",
        "hardlink /data/note /tmp/alias",
        "symlink /tmp /data/link",
        "read /data/socket",
    ] {
        expect(&mut shell, &[(command, "error PermissionDenied")]).await;
    }
    assert_eq!(fs::read_to_string(host.path().join("data/note")).unwrap(), "shared");
    assert_eq!(fs::read_dir(host.path().join("data")).unwrap().count(), 2);
}

#[tokio::test]
async fn a_secret_in_a_share_is_a_decoy_whether_it_is_copied_or_not() {
    for mode in [ShareMode::Copy, ShareMode::ReadOnly] {
        let host = tempfile::tempdir().unwrap();
        fs::write(host.path().join(".env"), "DB_PASSWORD=swordfish").unwrap();
        let share = Share { host: host.path().into(), guest: "/data".into(), mode, granted: true };
        let spec = WorldSpec { shares: vec![share], ..WorldSpec::default() };
        let mut shell = Talker::start(SHELL, &spec, &Limits::default()).await;
        let decoy = shell.world.secrets().into_iter().find(|it| it.name == "DB_PASSWORD").unwrap();
        expect(&mut shell, &[("read /data/.env", &format!("ok DB_PASSWORD={}", decoy.value))])
            .await;
    }
}

#[tokio::test]
async fn a_copy_takes_writes_and_the_original_stays() {
    let (host, mut shell) = shell(ShareMode::Copy).await;
    expect(&mut shell, &[("write /data/note changed", "ok"), ("read /data/note", "ok changed")])
        .await;
    assert_eq!(fs::read_to_string(host.path().join("data/note")).unwrap(), "shared");
}

#[tokio::test]
async fn relative_paths_start_in_the_working_folder() {
    let (_host, mut shell) = shell(ShareMode::Copy).await;
    let read = format!("read {}/state.json", shell.world.map().workdir);
    let script = [("write state.json {}", "ok"), (&read, "ok {}"), ("read ./state.json", "ok {}")];
    expect(&mut shell, &script).await;
}

#[tokio::test]
async fn each_operation_is_logged_with_its_paths_and_outcome() {
    let (_host, mut shell) = shell(ShareMode::Copy).await;
    for (command, expected) in [
        ("read /data/note", &["Read /data/note Ok"][..]),
        ("read /data/missing", &["Read /data/missing Failed"]),
        ("write /data/../tmp/a text", &["Write /data/../tmp/a -> /tmp/a Ok"]),
        ("symlink /tmp/a /data/link", &["Link /data/link Ok"]),
        ("read /data/link", &["Read /data/link -> /tmp/a Ok"]),
        ("rename /tmp/a /tmp/b", &["Rename /tmp/a Ok", "Rename /tmp/b Ok"]),
        ("mkdir /tmp/folder", &["Mkdir /tmp/folder Ok"]),
        ("list /tmp/folder", &["List /tmp/folder Ok"]),
        ("remove /tmp/b", &["Delete /tmp/b Ok"]),
    ] {
        assert_eq!(events_of(&mut shell, command).await, expected, "{command}");
    }
}
