//! Verifies the Sigstore attestations of npm and PyPI, offline.
//!
//! The signature, the certificate's chain and its timestamp, and the entry in the transparency log
//! are all checked against the public trust root that `sigstore-verify` ships.

mod provider;

use serde_json::{Value, json};
use sigstore_verify::{
    CertificateError, Error, TransparencyLogError, VerificationPolicy, VerificationResult,
    crypto::install_default_provider,
    trust_root::{SigstoreInstance, TrustedRoot},
    types::{ArtifactDigest, Bundle, HashAlgorithm},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With the repository whose CI signed it. A person's or a service's certificate names none.
    Verified { repository: Option<String> },
    /// A signature or a proof is wrong, for this reason.
    Invalid(String),
    /// It is of a kind, or from an authority, that is not known here.
    Unverifiable(String),
}

/// The bundle that an attestation of PEP 740 stands for.
pub fn bundle_of_pypi(attestation: &Value) -> Value {
    let (material, envelope) = (&attestation["verification_material"], &attestation["envelope"]);
    json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {
            "certificate": {"rawBytes": material["certificate"]},
            "tlogEntries": material["transparency_entries"],
        },
        "dsseEnvelope": {
            "payload": envelope["statement"],
            "payloadType": "application/vnd.in-toto+json",
            "signatures": [{"sig": envelope["signature"]}],
        },
    })
}

/// Whether `bundle` attests to the archive with this SHA-256 or SHA-512 digest, in hexadecimal.
pub fn verify(bundle: &Value, digest: &str) -> Verdict {
    let Ok(bundle) = Bundle::from_json(&bundle.to_string()) else {
        return Verdict::Unverifiable("it is no Sigstore bundle of a known form".into());
    };
    // The registry's own statement that it published the release has a key, and no certificate.
    if bundle.signing_certificate().is_none() {
        return Verdict::Unverifiable("it has no certificate".into());
    }
    match check(&bundle, digest) {
        Ok(result) => Verdict::Verified { repository: repository_of(&result) },
        Err(error) if is_foreign(&error) => Verdict::Unverifiable(error.to_string()),
        Err(error) => Verdict::Invalid(error.to_string()),
    }
}

fn check(bundle: &Bundle, digest: &str) -> Result<VerificationResult, Error> {
    // It fails only if a provider is in place already.
    let _ = install_default_provider(&provider::Ring);
    let digest = hex::decode(digest).unwrap_or_default();
    let algorithm =
        if digest.len() == 32 { HashAlgorithm::Sha2256 } else { HashAlgorithm::Sha2512 };
    let root = TrustedRoot::from_embedded(SigstoreInstance::PublicGood)?;
    // Who signed is the caller's to judge.
    let policy = VerificationPolicy::any_identity();
    sigstore_verify::verify(ArtifactDigest::new(algorithm, digest)?, bundle, &policy, &root)
}

/// Whether an honest attestation gives this error too, if its log or format is newer than ours.
fn is_foreign(error: &Error) -> bool {
    use {CertificateError::*, TransparencyLogError::*};
    matches!(
        error,
        Error::Certificate(NoValidAuthority { .. } | Sct(_))
            | Error::TransparencyLog(
                UnknownLog { .. } | LogKeyNotValidAt { .. } | IntegratedTimeInFuture { .. }
            )
            | Error::Timestamp(_)
            | Error::UnsupportedArtifact(_)
            | Error::UnsupportedBundle(_)
            | Error::TrustRoot(_)
            | Error::Types(_)
    )
}

fn repository_of(result: &VerificationResult) -> Option<String> {
    let claims = &result.certificate()?.ci_claims;
    let on_github = claims.deprecated_github.workflow_repository.as_ref();
    let older = on_github.map(|name| format!("https://github.com/{name}"));
    claims.source_repository_uri.clone().or(older)
}
