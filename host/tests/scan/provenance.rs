//! Source links, attestations and age, against a local registry.

use base64::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use crate::{
    kit::{answer, rows, scan, serve, tarball, zipped},
    support::Project,
};

const FIELDS: [&str; 2] = ["/technique", "/severity"];

fn statement(algorithm: &str, digest: &[u8]) -> String {
    BASE64_STANDARD
        .encode(json!({"subject": [{"digest": {algorithm: hex::encode(digest)}}]}).to_string())
}

fn archive() -> Vec<u8> {
    tarball(&[("package/package.json", r#"{"name": "notes", "version": "1.0.0"}"#)])
}

/// Scans the archive against a registry that has `release`, and attests to `attested`.
fn scan_npm(release: Value, time: String, attested: &[u8]) -> Value {
    let project = Project::new();
    project.write("notes.tgz", archive());
    let payload = statement("sha512", &Sha512::digest(attested));
    let url = serve(move |path, _| match path {
        "/notes" => (
            200,
            json!({"versions": {"1.0.0": release}, "time": {"1.0.0": time, "modified": now()}}),
        ),
        _ => (200, json!({"attestations": [{"bundle": {"dsseEnvelope": {"payload": payload}}}]})),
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
        ["passed"; 3]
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
    for (attested, expected) in
        [(&wheel[..], &[][..]), (b"another", &["attestation-mismatch high"])]
    {
        let attestation =
            json!({"envelope": {"statement": statement("sha256", &Sha256::digest(attested))}});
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
