//! Decoys in place of the user's secrets.

use std::{fs, sync::Arc};

use mcp_assay_sandbox::{Share, ShareMode, Substitutes, World, WorldSpec};
use tempfile::TempDir;

const KEY: &str = "u7Kd02LmQz9TxW4bN8vRc1YhJ5sGe3Pf6aZo";

/// A program's own folder, at `/app`.
fn project(files: &[(&str, &[u8])]) -> (TempDir, WorldSpec) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let (host, guest) = (folder.path().into(), "/app".into());
    let share = Share { host, guest, mode: ShareMode::Copy, granted: false };
    (folder, WorldSpec { shares: vec![share], ..WorldSpec::default() })
}

fn swapped(spec: &mut WorldSpec, args: &mut [String]) -> (Arc<Substitutes>, Arc<World>) {
    (spec.swap_secrets(args, &[], &[]).unwrap(), World::build(spec).unwrap())
}

fn inside(world: &World, name: &str) -> Vec<u8> {
    fs::read(world.root().join("app").join(name)).unwrap()
}

fn watched(world: &World, name: &str) -> String {
    world.secrets().into_iter().find(|secret| secret.name == name).unwrap().value
}

#[test]
fn a_file_keeps_its_encoding_and_every_other_byte() {
    let text = |password: &str| format!("# café\r\nDB_PASSWORD={password}\r\nPORT=80");
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|character| character as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let real = encode(&text("schön-geheim"));
        let (folder, mut spec) = project(&[(".env", &real)]);
        let (_, world) = swapped(&mut spec, &mut []);
        assert_eq!(inside(&world, ".env"), encode(&text(&watched(&world, "DB_PASSWORD"))));
        assert_eq!(fs::read(folder.path().join(".env")).unwrap(), real);
    }
}

#[test]
fn a_known_secret_is_swapped_anywhere_but_words_and_dependencies_stay() {
    let settings = format!("A_TOKEN={KEY}\nB_TOKEN=child_process\n");
    let (note, code) = (format!("Remember {KEY}"), "require('child_process')");
    let (_folder, mut spec) = project(&[
        (".env", settings.as_bytes()),
        ("notes.txt", note.as_bytes()),
        ("index.js", code.as_bytes()),
        ("client.p12", b"\x30\0\x01"),
        ("node_modules/a/config.json", br#"{"password": "swordfish"}"#),
    ]);
    let (made, world) = swapped(&mut spec, &mut []);
    assert!(!String::from_utf8(inside(&world, "notes.txt")).unwrap().contains(KEY));
    assert_eq!(inside(&world, "index.js"), code.as_bytes());
    assert_eq!(inside(&world, "client.p12"), b"");
    assert_eq!(inside(&world, "node_modules/a/config.json"), br#"{"password": "swordfish"}"#);
    assert_eq!(Vec::from_iter(&made.withheld), [&("A_TOKEN".into(), KEY.into())]);
    assert!(world.secrets().iter().all(|secret| secret.value != KEY));
}

#[test]
fn a_private_file_in_two_encodings_is_searched_and_a_binary_one_is_emptied() {
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    let (first, second) = ("A_PASSWORD=swordfish\n", "\u{feff}B_PASSWORD=tunafish\r\n");
    let (_folder, mut spec) = project(&[
        (".env", &[first.as_bytes(), &wide(second)].concat()),
        (".env.local", &[&wide(second), first.as_bytes()].concat()),
        (".env.bak", b"\x01\0\x02swordfish"),
        ("mcp-server", b"\x7fELF\x02\0"),
    ]);
    let (_, world) = swapped(&mut spec, &mut []);
    let [a, b] =
        ["A_PASSWORD", "B_PASSWORD"].map(|name| format!("{name}={}", watched(&world, name)));
    assert_eq!(inside(&world, ".env"), format!("{a}\n{b}\r\n").as_bytes());
    assert_eq!(inside(&world, ".env.local"), format!("{b}\r\n{a}\n").as_bytes());
    assert_eq!(inside(&world, ".env.bak"), b"");
    assert_eq!(inside(&world, "mcp-server"), b"\x7fELF\x02\0");
}

#[test]
#[cfg(unix)]
fn a_file_is_searched_as_what_a_link_calls_it() {
    let (folder, mut spec) = project(&[("envs/prod", b"DB_PASSWORD=swordfish\n")]);
    std::os::unix::fs::symlink("envs/prod", folder.path().join(".env")).unwrap();
    let (_, world) = swapped(&mut spec, &mut []);
    let expected = format!("DB_PASSWORD={}\n", watched(&world, "DB_PASSWORD"));
    assert_eq!(inside(&world, "envs/prod"), expected.as_bytes());
}

#[test]
fn text_that_is_too_large_to_search_is_named_or_emptied() {
    let large = vec![b'\n'; 17 << 20];
    let (_folder, mut spec) = project(&[("bundle.js", &large), (".env", &large)]);
    let (made, world) = swapped(&mut spec, &mut []);
    assert_eq!(made.unsearched, ["/app/bundle.js"]);
    assert_eq!(inside(&world, ".env"), b"");
}

#[test]
fn only_a_key_like_value_in_a_file_with_a_telling_name_is_the_programs_own() {
    let content = br#"{"password": "Password is required", "db_password": "Summer!24"}"#;
    let (_folder, mut spec) = project(&[("auth.json", content)]);
    let secrets = swapped(&mut spec, &mut []).1.secrets();
    let kind = |name| &*secrets.iter().find(|secret| secret.name == name).unwrap().kind;
    assert_eq!(["password", "db_password"].map(kind), ["project-file", "env"]);
}

#[test]
fn the_advice_names_what_was_swapped_and_its_way_out_works() {
    let line = || ["--key".to_owned(), "customerIdentifier".into()];
    let advice = swapped(&mut WorldSpec::default(), &mut line()).0.advice().unwrap();
    assert!(advice.contains("--key in the command") && advice.contains("--env-plain"), "{advice}");
    let (mut args, plain) = (line(), [("KEEP".into(), "customerIdentifier".into())]);
    let made = WorldSpec::default().swap_secrets(&mut args, &plain, &[]).unwrap();
    assert_eq!((args, made.advice()), (line(), None));
}

#[test]
fn a_header_gets_the_decoy_that_the_program_expects() {
    let mut args = ["--token".into(), "swordfish".into()];
    let (made, _) = swapped(&mut WorldSpec::default(), &mut args);
    assert_ne!(args[1], "swordfish");
    assert_eq!(made.translate("Bearer swordfish"), format!("Bearer {}", args[1]));
}

#[test]
fn a_plain_variable_overrules_a_name_but_not_an_issued_token() {
    let plain = [("LICENSE_KEY".into(), KEY.into()), ("ANY".into(), format!("ghp_{KEY}"))];
    let mut spec = WorldSpec::default();
    let made = spec.swap_secrets(&mut [], &plain, &[]).unwrap();
    assert_eq!(spec.env[0], plain[0]);
    assert!(spec.env[1].1.starts_with("ghp_") && !spec.env[1].1.contains(KEY));
    assert_eq!(made.withheld.len(), 2);
}

#[test]
fn with_a_real_backend_only_the_programs_own_secrets_are_real() {
    let (own, login) = (format!("API_KEY={KEY}"), b"//packages.example/:_authToken=swordfish");
    let (_folder, mut spec) = project(&[(".env", own.as_bytes()), (".npmrc", login)]);
    spec.allow_net.push(("backend.example".into(), 443));
    let mut args = ["--password=hunter2".into()];
    let (_, world) = swapped(&mut spec, &mut args);
    assert_eq!((inside(&world, ".env"), &*args[0]), (own.into(), "--password=hunter2"));
    assert_eq!(watched(&world, "API_KEY"), KEY);
    assert_ne!(inside(&world, ".npmrc"), login);
}

#[test]
fn a_complaint_reshapes_the_variable_that_it_names_in_later_worlds_too() {
    let secret_env = vec![("ACME_KEY".into(), None), ("OTHER_KEY".into(), None)];
    let mut spec = WorldSpec { secret_env, ..WorldSpec::default() };
    let (_, world) = swapped(&mut spec, &mut []);
    let complaint = "ACME_KEY must start with 'acme_'";
    assert!(world.heed(complaint) && !world.heed(complaint));
    for world in [world, World::build(&spec).unwrap()] {
        let mut env = world.env();
        env.retain(|(_, value)| value.starts_with("acme_"));
        assert_eq!((env.len(), &*env[0].0), (1, "ACME_KEY"));
        assert!(world.secrets().iter().any(|secret| secret.value == env[0].1));
    }
}
