//! Real attestations, from the test data that `sigstore-verify` ships.

use std::{fs, path::PathBuf};

use base64::prelude::*;
use mcp_assay_attestation::{Verdict, bundle_of_pypi, verify};
use serde_json::{Value, json};

const OF_NPM: &str = "sigstore.js@2.0.0-provenance.sigstore.json";
const OF_TODAYS_FORM: &str = "conda-attestation.sigstore.json";

/// The bundle, and the digest that it attests to.
fn real(name: &str) -> (Value, String) {
    let list = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut crates = list(PathBuf::from(env!("CARGO_HOME")).join("registry/src")).flat_map(list);
    let text = crates.find_map(|it| fs::read(it.join("test_data/bundles").join(name)).ok());
    let bundle: Value = serde_json::from_slice(&text.unwrap()).unwrap();
    let statement: Value = serde_json::from_slice(&payload(&bundle)).unwrap();
    let digests = statement["subject"][0]["digest"].as_object().unwrap();
    let digest = digests.values().next().unwrap().as_str().unwrap().into();
    (bundle, digest)
}

fn payload(bundle: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(bundle["dsseEnvelope"]["payload"].as_str().unwrap()).unwrap()
}

fn from(repository: &str) -> Verdict {
    Verdict::Verified { repository: Some(format!("https://github.com/{repository}")) }
}

#[test]
fn a_real_one_names_the_repository_that_signed_it_in_both_registries_forms() {
    let (bundle, digest) = real(OF_NPM);
    assert_eq!(verify(&bundle, &digest), from("sigstore/sigstore-js"));

    let (bundle, digest) = real(OF_TODAYS_FORM);
    let (material, envelope) = (&bundle["verificationMaterial"], &bundle["dsseEnvelope"]);
    let attestation = json!({
        "version": 1,
        "verification_material": {
            "certificate": material["certificate"]["rawBytes"],
            "transparency_entries": material["tlogEntries"],
        },
        "envelope": {"statement": envelope["payload"], "signature": envelope["signatures"][0]["sig"]},
    });
    assert_eq!(verify(&bundle_of_pypi(&attestation), &digest), from("prefix-dev/sigstore-example"));
}

#[test]
fn a_forged_one_is_invalid() {
    let ((bundle, digest), (other, _)) = (real(OF_TODAYS_FORM), real(OF_NPM));
    let forged = "0".repeat(digest.len());
    let statement = String::from_utf8(payload(&bundle)).unwrap().replace(&digest, &forged);
    let certificate = &other["verificationMaterial"]["x509CertificateChain"]["certificates"][0];
    for (part, value, digest) in [
        ("/mediaType", bundle["mediaType"].clone(), &forged),
        ("/dsseEnvelope/payload", BASE64_STANDARD.encode(statement).into(), &forged),
        ("/dsseEnvelope/signatures", other["dsseEnvelope"]["signatures"].clone(), &digest),
        ("/verificationMaterial/certificate", certificate.clone(), &digest),
        ("/verificationMaterial/tlogEntries/0/inclusionProof/hashes", json!([]), &digest),
    ] {
        let mut changed = bundle.clone();
        *changed.pointer_mut(part).unwrap() = value;
        let verdict = verify(&changed, digest);
        assert!(matches!(verdict, Verdict::Invalid(_)), "{part}: {verdict:?}");
    }
}

#[test]
fn one_from_an_unknown_log_or_of_another_form_is_neither() {
    let (mut bundle, digest) = real(OF_NPM);
    bundle["verificationMaterial"]["tlogEntries"][0]["logId"]["keyId"] =
        BASE64_STANDARD.encode([7; 32]).into();
    for bundle in [bundle, json!({}), bundle_of_pypi(&Value::Null)] {
        let verdict = verify(&bundle, &digest);
        assert!(matches!(verdict, Verdict::Unverifiable(_)), "{verdict:?}");
    }
}
