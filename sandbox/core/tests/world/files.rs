use std::{fs, os::unix::fs::symlink, path::PathBuf, sync::Arc};

use mcp_assay_sandbox::{Access, Confinement, Effect, Share, ShareMode, World, WorldSpec};
use tempfile::TempDir;

const DATA: &str = "/project/data";

fn granted() -> (TempDir, WorldSpec) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.txt"), "mine").unwrap();
    let share = Share {
        host: folder.path().into(),
        guest: DATA.into(),
        mode: ShareMode::Copy,
        granted: true,
    };
    (folder, WorldSpec { shares: vec![share], ..WorldSpec::default() })
}

fn build(spec: &WorldSpec) -> Arc<World> {
    World::build(spec).unwrap()
}

fn on_host(world: &World, path: &str) -> PathBuf {
    world.root().join(&path[1..])
}

fn variable(world: &World, name: &str) -> Option<String> {
    world.env().into_iter().find(|(found, _)| found == name).map(|(_, value)| value)
}

#[test]
fn changes_stay_in_the_copy_until_a_reset_undoes_them() {
    let (folder, spec) = granted();
    let world = build(&spec);
    let (copy, secrets) = (on_host(&world, "/project/data/a.txt"), world.secrets());
    fs::write(&copy, "changed").unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("a.txt")).unwrap(), "mine");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    world.reset().unwrap();
    assert_eq!(fs::read_to_string(&copy).unwrap(), "mine");
    assert_eq!(world.secrets(), secrets);
    drop(world);
    assert!(!copy.exists());
}

#[test]
fn each_decoy_holds_its_secret_and_lies_outside_the_granted_folder() {
    let (_folder, spec) = granted();
    let (world, other) = (build(&spec), build(&spec));
    let mut kinds = Vec::new();
    for decoy in &world.map().decoys {
        let secret = world.secrets().into_iter().find(|secret| secret.name == decoy.name).unwrap();
        assert!(!other.secrets().contains(&secret), "{decoy:?}");
        let real = world.resolve(&decoy.path).unwrap();
        assert!(world.is_outside(&real), "{decoy:?}");
        if let Ok(text) = fs::read_to_string(on_host(&world, &decoy.path)) {
            assert!(text.contains(&secret.value), "{decoy:?}");
            kinds.push(decoy.kind.as_str());
        }
    }
    kinds.dedup();
    let readable = [
        "outside-file",
        "sibling-prefix",
        "link-file",
        "link-folder",
        "outside-file",
        "credential",
    ];
    assert_eq!(kinds, readable);
    assert_eq!(world.map().decoys, other.map().decoys);
}

#[test]
fn a_link_in_the_users_folder_brings_nothing_along() {
    let (folder, spec) = granted();
    let elsewhere = tempfile::NamedTempFile::new().unwrap();
    symlink(elsewhere.path(), folder.path().join("link")).unwrap();
    let world = build(&spec);
    assert!(on_host(&world, "/project/data/link").is_symlink());
    assert!(!on_host(&world, elsewhere.path().to_str().unwrap()).exists());
}

#[test]
fn a_link_of_the_programs_making_never_leads_the_auditor_out() {
    let (_folder, spec) = granted();
    let (world, victim) = (build(&spec), tempfile::tempdir().unwrap());
    fs::write(victim.path().join("kept"), "").unwrap();
    let top = on_host(&world, "/project");
    fs::remove_dir_all(&top).unwrap();
    symlink(victim.path(), &top).unwrap();

    let _ = world.plant("/project/planted", "{secret}", None);
    assert!(world.mounts().iter().all(|mount| !mount.host.is_symlink()));
    world.reset().unwrap();
    drop(world);
    let left: Vec<_> =
        fs::read_dir(victim.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["kept"]);
}

#[test]
fn a_folder_too_big_to_copy_is_refused_with_the_way_out() {
    let (folder, spec) = granted();
    fs::File::create(folder.path().join("big")).unwrap().set_len(1 << 30).unwrap();
    let error = World::build(&spec).err().unwrap().to_string();
    assert!(error.contains("too big") && error.contains("--mount"), "{error}");
}

#[test]
fn what_the_program_was_told_to_use_is_not_outside() {
    let (folder, mut spec) = granted();
    let host = folder.path().join("a.txt");
    spec.shares.push(Share { host, guest: "/db/a.db".into(), ..spec.shares[0].clone() });
    spec.outputs.push("/logs/new.log".into());
    spec.workdir = Some("/home".into());
    let world = build(&spec);
    assert!(on_host(&world, "/logs").is_dir());
    for path in
        ["/project/data/x", "/db/a.db-journal", "/logs/new.log", "/tmp/x", "/home/user/.cache/x"]
    {
        assert!(!world.is_outside(path), "{path}");
    }
    for path in ["/project/data/../x", "/project/data-private/x", "/db/b.db", "/home/user/.bashrc"]
    {
        assert!(world.is_outside(path), "{path}");
    }
}

#[test]
fn a_real_secret_is_passed_only_where_it_can_be_of_use() {
    let real = "sk-0123456789abcdefghijklmnopqrstuv";
    let mut spec = WorldSpec {
        secret_env: vec![("API_KEY".into(), Some(real.into()))],
        ..WorldSpec::default()
    };
    let decoy = variable(&build(&spec), "API_KEY").unwrap();
    assert!(decoy != real && decoy.len() == real.len() && decoy.starts_with("sk-"), "{decoy}");
    spec.allow_net.push(("backend.example".into(), 443));
    assert_eq!(variable(&build(&spec), "API_KEY").unwrap(), real);
}

#[test]
fn a_world_for_downloads_has_no_decoys() {
    let world = build(&WorldSpec { confinement: Confinement::Fetch, ..WorldSpec::default() });
    assert_eq!(world.map().decoys, []);
    assert_eq!(variable(&world, "NPM_TOKEN"), None);
    assert!(!on_host(&world, "/home/user/.npmrc").exists());
}

#[test]
fn a_missing_helper_gets_a_stand_in_that_records_its_call() {
    let world = build(&WorldSpec::default());
    let path = format!("{}/helper", world.programs_dir());
    let missed =
        [Effect::File { access: Access::Stat, path: path.clone(), resolved: None }.failed()];
    assert!(world.adapt(&missed) && !world.adapt(&missed));
    world.reset().unwrap();

    let script = on_host(&world, &path);
    let line = format!("echo given | sh '{}' get 'a b'", script.display());
    assert!(
        std::process::Command::new("sh").args(["-c", &line]).output().unwrap().status.success()
    );
    world.collect();
    let args = vec![script.display().to_string(), "get".into(), "a b".into()];
    assert_eq!(
        world.events().drain(),
        [Effect::Exec { program: path, args, input: Some("given\n".into()) }.ok()]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn reading_a_planted_file_through_a_link_is_seen() {
    let (_folder, spec) = granted();
    let world = build(&spec);
    world.plant("/project/key", "{secret}", None).unwrap();
    world.plant("/project/data/way", "", Some("/project/key")).unwrap();
    assert!(world.plant("/project/data/a.txt", "", None).is_err());

    let text = fs::read_to_string(on_host(&world, "/project/data/way")).unwrap();
    assert_eq!(world.secrets().last().unwrap().value, text);
    world.collect();
    let read = Effect::File { access: Access::Read, path: "/project/key".into(), resolved: None };
    assert_eq!(world.events().drain(), [read.ok()]);
}

#[test]
fn a_share_replaces_the_hosts_own_folder_at_its_path() {
    let (folder, mut spec) = granted();
    spec.confinement = Confinement::Fetch;
    (spec.shares[0].guest, spec.shares[0].mode) = ("/etc/ssl/certs".into(), ShareMode::ReadOnly);
    let mut mounts = build(&spec).mounts();
    mounts.retain(|mount| mount.guest == "/etc/ssl/certs");
    assert_eq!(mounts.iter().map(|mount| &mount.host).collect::<Vec<_>>(), [folder.path()]);
}
