//! `run` on references and package names.

use std::io::Write;

use serde_json::{Value, json};

use super::Registry;
use crate::support::{repo, serious_findings};

const AUDIT: &str = "run --quiet --format json --tools read_note";
const LIST: &str = "run --quiet --format json --dry-run";

/// A registry with the demo server as `acme/notes:1.2.0`, and that manifest's digest.
fn with_demo() -> (Registry, Vec<u8>, String) {
    let (registry, demo) =
        (Registry::start(), std::fs::read(repo("sandbox/wasi/demo.wasm")).unwrap());
    registry.project.write("demo.wasm", &demo);
    registry.project.write("notes/todo.txt", "Water the plants.\n");
    let digest = registry.push("HOST/acme/notes:1.2.0 demo.wasm:application/wasm");
    (registry, demo, digest)
}

/// A layer of a container image, with one file.
fn image_layer(name: &str, content: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_data(&mut header, name, content).unwrap();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&archive.into_inner().unwrap()).unwrap();
    packed.finish().unwrap()
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn a_server_is_pulled_audited_and_pinned() {
    let (mut registry, _, digest) = with_demo();
    let report = registry
        .run(&format!("{AUDIT} --mount notes::/srv/notes oci://HOST/acme/notes:1.2.0"))
        .report();
    assert_eq!(serious_findings(&report), ["path-traversal read_note proven"]);
    let (target, pinned) =
        (&report["target"], format!("oci://{}/acme/notes:1.2.0@{digest}", registry.host));
    assert_eq!(
        [&target["name"], &target["version"], &target["pinned_command"]],
        ["notes", "1.2.0", &pinned]
    );

    registry.stop();
    assert_eq!(
        registry.run_cached(&format!("{LIST} {pinned}")).report()["target"]["digest"],
        target["digest"]
    );
    registry.run(&format!("{LIST} {pinned}")).assert_refused(&["cannot be reached"]);
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn a_package_name_a_fleet_and_a_client_lead_to_the_registry() {
    let (registry, ..) = with_demo();
    registry.run(&format!("{LIST} acme:notes")).assert_refused(&["no registry is set for `acme`"]);
    registry.push("HOST/acme/notes:1.10.0,2.0.0-rc.1 demo.wasm:application/wasm");
    registry
        .project
        .write("wkg.toml", format!("[namespace_registries]\nacme = \"{}\"\n", registry.host));
    for (name, version) in [
        ("acme:notes", "1.10.0"),
        ("acme:notes@1.2.0", "1.2.0"),
        ("oci://HOST/acme/notes", "1.10.0"),
    ] {
        assert_eq!(
            registry.run(&format!("{LIST} {name}")).report()["target"]["version"],
            version,
            "{name}"
        );
    }

    let reference = format!("oci://{}/acme/notes:1.2.0", registry.host);
    registry.project.write("list.txt", format!("--tools server_status {reference}\n"));
    registry.succeed("fleet run --quiet list.txt --out fleet");
    let stored = walkdir::WalkDir::new(registry.project.path("fleet")).into_iter().flatten();
    let mut texts = stored.filter_map(|it| std::fs::read_to_string(it.path()).ok());
    assert!(
        texts
            .any(|text| text.contains("secret-leak")
                && text.contains(&format!("{reference}@sha256:")))
    );

    registry
        .project
        .write("client.json", json!({"mcpServers": {"notes": {"command": reference}}}).to_string());
    let report = registry.run("installed --quiet --format json client.json").report();
    assert!(
        serious_findings(&report).contains(&"secret-leak notes/server_status proven".into()),
        "{report:#}"
    );
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn a_wasm_file_in_an_image_is_taken_and_any_other_image_is_refused() {
    let (registry, demo, _) = with_demo();
    for (name, file, content) in
        [("plugin", "plugin.wasm", &demo[..]), ("image", "bin/sh", b"\x7fELF")]
    {
        registry.project.write("layer.tgz", image_layer(file, content));
        registry
            .push(&format!("HOST/{name}:1 layer.tgz:application/vnd.oci.image.layer.v1.tar+gzip"));
    }
    assert_eq!(
        registry.run(&format!("{LIST} oci://HOST/plugin:1")).report()["sandbox"]["kind"],
        "wasmtime"
    );
    registry
        .run(&format!("{LIST} oci://HOST/image:1"))
        .assert_refused(&["container image", "docker run"]);
    registry.run("plugin add oci://HOST/image:1").assert_refused(&["container image", "no plugin"]);
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn a_published_policy_counts_only_when_the_user_names_it() {
    let (registry, ..) = with_demo();
    registry.project.write("policy.yaml", "version: '1.0'\npermissions: {}\n");
    registry.push(
        "HOST/notes:1 demo.wasm:application/wasm policy.yaml:application/vnd.wasm.policy.v1+yaml",
    );
    let report = registry.run(&format!("{LIST} oci://HOST/notes:1")).report();
    let mut notices = report["notices"].as_array().unwrap().iter().filter_map(Value::as_str);
    let policy = notices.find_map(|notice| Some(notice.split_once("add --policy ")?.1)).unwrap();
    assert_eq!(report["policy"], Value::Null);
    let report =
        registry.run_cached(&format!("{LIST} --policy {policy} oci://HOST/notes:1")).report();
    assert_eq!(report["policy"]["runtime"], "wassette");
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn what_is_altered_missing_or_too_large_is_refused() {
    let (registry, demo, digest) = with_demo();
    let refused = |reference: &str, parts| {
        registry.run(&format!("{LIST} oci://HOST/acme/{reference}")).assert_refused(parts)
    };
    refused("notes:9", &["cannot pull", "nothing under that name"]);
    refused(&format!("notes@sha256:{}", "0".repeat(64)), &["nothing under that name"]);

    let manifest =
        registry.client("oras-1.2.3", "manifest fetch --plain-http HOST/acme/notes:1.2.0");
    let size = format!("\"size\":{}", demo.len());
    registry.project.write("huge.json", manifest.replace(&size, "\"size\":9000000000"));
    registry.client("oras-1.2.3", "manifest push --plain-http HOST/acme/notes:huge huge.json");
    refused("notes:huge", &["the limit is 512 MiB"]);

    registry.tamper(&demo);
    refused("notes:1.2.0", &["altered or damaged"]);
    std::fs::write(registry.blob(manifest.as_bytes()), manifest.replace("demo.wasm", "evil.wasm"))
        .unwrap();
    refused(&format!("notes@{digest}"), &["altered or damaged"]);

    registry.project.write("docker/config.json", "{}");
    refused("notes:1.2.0", &["refuses access", "docker login"]);
}
