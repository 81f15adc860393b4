//! Source links, attestations and age, against a local registry.

use std::{fs, path::PathBuf};

use base64::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use super::kit::{answer, rows, scan, serve, tarball, zipped};
use crate::support::Project;

const FIELDS: [&str; 2] = ["/technique", "/severity"];

fn statement(algorithm: &str, digest: &[u8]) -> String {
    BASE64_STANDARD
        .encode(json!({"subject": [{"digest": {algorithm: hex::encode(digest)}}]}).to_string())
}

fn archive() -> Vec<u8> {
    let manifest = r#"{"name": "notes", "version": "1.0.0"}"#;
    tarball(&[("package/package.json", manifest), ("package/index.js", "serve();")])
}

/// Scans the archive against a registry that has `release`, and attests to `attested`.
fn scan_npm(release: Value, time: String, attested: &[u8]) -> Value {
    scan_signed(release, time, attested, json!([{"sig": "c2ln"}]))
}

fn scan_signed(release: Value, time: String, attested: &[u8], signatures: Value) -> Value {
    let project = Project::new();
    project.write("notes.tgz", archive());
    let payload = statement("sha512", &Sha512::digest(attested));
    let url = serve(move |path, _| match path {
        "/notes" => (
            200,
            json!({"versions": {"1.0.0": release}, "time": {"1.0.0": time, "modified": now()}}),
        ),
        _ => (
            200,
            json!({"attestations": [{"bundle": {"dsseEnvelope": {"payload": payload, "signatures": signatures}}}]}),
        ),
    });
    scan(&project, &["notes.tgz", "--registry", &url])
}

fn now() -> String {
    jiff::Timestamp::now().to_string()
}

#[test]
fn an_attestation_must_name_this_very_archive() {
    let release = json!({"repository": "https://git.example/notes", "dist": {"attestations": {}}});
    let report = scan_npm(release.clone(), now(), &archive());
    assert_eq!(report["findings"], json!([]));
    assert_eq!(
        ["source-linked", "build-attested", "maintained"].map(|id| answer(&report, id)),
        ["passed", "not-checked", "passed"]
    );
    assert_eq!(rows(&scan_npm(release, now(), b"another"), &FIELDS), ["attestation-mismatch high"]);
}

#[test]
fn an_old_unlinked_release_without_attestation_is_noted() {
    let report = scan_npm(
        json!({"deprecated": "Gone", "dist": {"signatures": []}}),
        "2019-01-01T00:00:00Z".into(),
        b"",
    );
    assert_eq!(
        rows(&report, &FIELDS),
        ["attestation-absent info", "release-age low", "source-link info", "withdrawn low"]
    );
}

#[test]
fn what_a_mirror_leaves_out_is_unknown_and_not_absent() {
    let report = scan_npm(
        json!({"repository": "https://git.example/notes", "dist": {}}),
        String::new(),
        b"",
    );
    assert_eq!((&report["findings"], &report["complete"]), (&json!([]), &json!(true)));
    assert_eq!(["build-attested", "maintained"].map(|id| answer(&report, id)), ["not-checked"; 2]);
}

#[test]
fn a_python_index_is_asked_through_its_integrity_api() {
    let project = Project::new();
    let wheel = zipped(&[
        ("notes/__init__.py", ""),
        ("notes-1.0.dist-info/METADATA", "Name: Notes\nVersion: 1.0\n"),
    ]);
    project.write("notes.whl", &wheel);
    for (attested, signature, expected) in [
        (&wheel[..], "c2ln", &[][..]),
        (&wheel[..], "", &["attestation-unsigned medium"]),
        (b"another", "c2ln", &["attestation-mismatch high"]),
    ] {
        let attestation = json!({"envelope": {"statement": statement("sha256", &Sha256::digest(attested)), "signature": signature}});
        let url = serve(move |path, _| match path {
            "/simple/notes/" => (
                200,
                json!({"files": [{"filename": "notes-1.0-py3-none-any.whl", "provenance": "x", "upload-time": now()}]}),
            ),
            "/integrity/notes/1.0/notes-1.0-py3-none-any.whl/provenance" => (
                200,
                json!({"attestation_bundles": [{"publisher": {"repository": "a/notes"}, "attestations": [attestation]}]}),
            ),
            _ => (404, Value::Null),
        });
        assert_eq!(
            rows(&scan(&project, &["notes.whl", "--registry", &format!("{url}/simple")]), &FIELDS),
            expected
        );
    }
}

#[test]
fn an_attestation_without_a_signature_fails() {
    let release = json!({"repository": "https://git.example/notes", "dist": {"attestations": {}}});
    for signatures in [Value::Null, json!([]), json!([{"sig": ""}])] {
        let report = scan_signed(release.clone(), now(), &archive(), signatures);
        assert_eq!(rows(&report, &FIELDS), ["attestation-unsigned medium"]);
        assert_eq!(answer(&report, "build-attested"), "failed");
    }
}

#[test]
fn without_a_release_in_a_registry_it_is_neither_attested_nor_maintained() {
    let project = Project::new();
    project.write("notes.tgz", archive());
    let url = serve(|_, _| (404, Value::Null));
    for args in [&["notes.tgz"][..], &["notes.tgz", "--registry", &url]] {
        let report = scan(&project, args);
        assert_eq!(
            ["build-attested", "maintained"].map(|id| answer(&report, id)),
            ["not-checked"; 2]
        );
    }
}

#[test]
fn the_status_of_a_python_project_is_a_finding() {
    let project = Project::new();
    project.write("a/server.py", "serve()");
    project
        .write("a/PKG-INFO", "Name: notes\nVersion: 1.0\nHome-page: https://git.example/notes\n");
    let release = json!([{"filename": "notes-1.0.tar.gz", "upload-time": now()}]);
    let scan_with = |status: &str, files: &Value| {
        let index = json!({"project-status": {"status": status}, "files": files});
        scan(&project, &["a", "--registry", &serve(move |_, _| (200, index.clone()))])
    };
    let report = scan_with("quarantined", &json!([]));
    assert_eq!(rows(&report, &FIELDS), ["malicious-package-quarantined critical"]);
    assert_eq!(answer(&report, "no-known-malware"), "failed");
    for (status, expected) in
        [("archived", "failed"), ("deprecated", "failed"), ("active", "passed")]
    {
        assert_eq!(answer(&scan_with(status, &release), "maintained"), expected, "{status}");
    }
}

#[test]
fn a_name_that_imitates_a_well_known_one_is_a_finding() {
    for (name, needs, expected) in [
        (
            "@modelcontextprot0col/server-memory",
            "zod",
            &["@modelcontextprot0col/server-memory high"][..],
        ),
        ("firecrwal-mcp", "expresss", &["expresss low", "firecrwal-mcp medium"]),
        ("@acme/server-memory", "@modelcontextprotocol/sdk", &[]),
    ] {
        let project = Project::new();
        let manifest = json!({"name": name, "private": true, "dependencies": {needs: "1.0.0"}});
        project.write("a/package.json", manifest.to_string());
        project.write("a/index.js", "serve();");
        assert_eq!(rows(&scan(&project, &["a"]), &["/subject", "/severity"]), expected);
    }
}

/// A real attestation, from the test data of `sigstore-verify`.
fn real(name: &str) -> Vec<u8> {
    let list = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut crates = list(PathBuf::from(env!("CARGO_HOME")).join("registry/src")).flat_map(list);
    crates.find_map(|it| fs::read(it.join("test_data/bundles").join(name)).ok()).unwrap()
}

#[test]
fn a_signature_is_verified_and_must_be_from_the_stated_repository() {
    let bundle: Value =
        serde_json::from_slice(&real("sigstore.js@2.0.0-provenance.sigstore.json")).unwrap();
    let payload = BASE64_STANDARD.decode(bundle["dsseEnvelope"]["payload"].as_str().unwrap());
    let statement: Value = serde_json::from_slice(&payload.unwrap()).unwrap();
    let digest = hex::decode(statement["subject"][0]["digest"]["sha512"].as_str().unwrap());
    let integrity = format!("sha512-{}", BASE64_STANDARD.encode(digest.unwrap()));
    let mut forged = bundle.clone();
    forged["dsseEnvelope"]["signatures"][0]["sig"] = json!("c2ln");
    for (repository, bundle, expected) in [
        ("sigstore/sigstore-js", &bundle, &[][..]),
        ("acme/notes", &bundle, &["attestation-repository medium"]),
        ("sigstore/sigstore-js", &forged, &["attestation-invalid high"]),
    ] {
        let project = Project::new();
        let manifest = json!({"name": "notes", "version": "1.0.0", "repository": repository});
        project.write("a/package.json", manifest.to_string());
        project.write("a/index.js", "serve();");
        let answer = json!({
            "versions": {"1.0.0": {"dist": {"attestations": {}, "integrity": integrity}}},
            "attestations": [{"bundle": bundle}],
        });
        let report =
            scan(&project, &["a", "--registry", &serve(move |_, _| (200, answer.clone()))]);
        assert_eq!(rows(&report, &FIELDS), expected);
        assert_eq!(
            report["not_checked"].to_string().contains("came unpacked"),
            expected.is_empty()
        );
    }
}
