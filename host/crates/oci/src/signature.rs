//! Signatures that `cosign sign --key` stored beside an artifact. No transparency log is asked.

use std::fmt;

use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use rustls::pki_types::{SubjectPublicKeyInfoDer, pem::PemObject};
use serde_json::Value;

use crate::{Layer, Repository};

/// What comes before the point in the DER form of a P-256 key.
const P256_PREFIX: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
/// Any other statement is an attestation, which may well say that the artifact is bad.
const SIGNING_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";
const MAX_SIGNATURES: usize = 64;
const MAX_SIGNATURE_BYTES: u64 = 1 << 20;

/// The key in a `cosign.pub`. It is shown as PEM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(Vec<u8>);

impl PublicKey {
    pub fn parse(pem: &str) -> Result<Self> {
        if pem.contains("PRIVATE KEY") {
            bail!("this is the private key; give the public one, cosign.pub");
        }
        let der = SubjectPublicKeyInfoDer::from_pem_slice(pem.as_bytes());
        let der = der
            .ok()
            .context("this is no public key in PEM form; give the publisher's cosign.pub")?;
        let point = der.strip_prefix(P256_PREFIX).filter(|point| point.len() == 65);
        Ok(Self(
            point.context("only the ECDSA P-256 keys that cosign generates are supported")?.into(),
        ))
    }

    /// Fails unless the registry has a signature of `digest` that was made with this key.
    pub async fn verify(&self, repository: &Repository, digest: &str) -> Result<()> {
        // cosign 2 keeps signatures under a tag, and cosign 3 as referrers.
        let mut places = vec![repository.name().with_tag(&(digest.replace(':', "-") + ".sig"))];
        places.extend(repository.referrers(digest).await?);
        let mut seen = 0;
        for place in places.iter().take(MAX_SIGNATURES) {
            let layers = repository.find(place).await?.map(|it| it.layers).unwrap_or_default();
            for layer in layers.iter().filter(|it| is_signature(it)).take(MAX_SIGNATURES - seen) {
                seen += 1;
                let content = repository.layer(layer, MAX_SIGNATURE_BYTES).await?;
                let signed = match layer.annotations.get(SIGNATURE_ANNOTATION) {
                    Some(signature) => self.signs_payload(&content, signature, digest),
                    None => self.signs_bundle(&content, digest).unwrap_or(false),
                };
                if signed {
                    return Ok(());
                }
            }
        }
        match seen {
            0 => bail!("it has no cosign signature; ask its publisher to sign it"),
            _ => bail!("none of its signatures was made for it with that key; do not trust it"),
        }
    }

    fn made(&self, signature: &str, message: &[u8]) -> bool {
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &self.0);
        BASE64_STANDARD.decode(signature).is_ok_and(|it| key.verify(message, &it).is_ok())
    }

    fn signs_payload(&self, payload: &[u8], signature: &str, digest: &str) -> bool {
        let claim: Value = serde_json::from_slice(payload).unwrap_or_default();
        claim["critical"]["image"]["docker-manifest-digest"] == digest
            && self.made(signature, payload)
    }

    fn signs_bundle(&self, bundle: &[u8], digest: &str) -> Option<bool> {
        let bundle: Value = serde_json::from_slice(bundle).ok()?;
        let envelope = &bundle["dsseEnvelope"];
        let kind = envelope["payloadType"].as_str()?;
        let payload = BASE64_STANDARD.decode(envelope["payload"].as_str()?).ok()?;
        let statement: Value = serde_json::from_slice(&payload).ok()?;
        let hex = digest.strip_prefix("sha256:")?;
        let is_about_it = statement["predicateType"] == SIGNING_PREDICATE
            && statement["subject"].as_array()?.iter().any(|it| it["digest"]["sha256"] == hex);
        let head = format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len());
        let message = [head.as_bytes(), &payload].concat();
        let mut signatures =
            envelope["signatures"].as_array()?.iter().filter_map(|it| it["sig"].as_str());
        Some(is_about_it && signatures.any(|signature| self.made(signature, &message)))
    }
}

fn is_signature(layer: &Layer) -> bool {
    layer.annotations.contains_key(SIGNATURE_ANNOTATION)
        || layer.media_type.starts_with(BUNDLE_TYPE)
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let der = BASE64_STANDARD.encode([P256_PREFIX, &self.0].concat());
        let (first, second) = der.split_at(64);
        write!(f, "-----BEGIN PUBLIC KEY-----\n{first}\n{second}\n-----END PUBLIC KEY-----\n")
    }
}

#[cfg(test)]
mod tests {
    use ring::{
        rand::SystemRandom,
        signature::{ECDSA_P256_SHA256_ASN1_SIGNING as SIGNING, EcdsaKeyPair, KeyPair},
    };
    use serde_json::json;

    use super::*;

    /// A new key, and what signs with it.
    fn signer() -> (PublicKey, impl Fn(&[u8]) -> String) {
        let random = SystemRandom::new();
        let secret = EcdsaKeyPair::generate_pkcs8(&SIGNING, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(&SIGNING, secret.as_ref(), &random).unwrap();
        let key = PublicKey(pair.public_key().as_ref().into());
        (key, move |message: &[u8]| BASE64_STANDARD.encode(pair.sign(&random, message).unwrap()))
    }

    #[test]
    fn a_signature_holds_for_its_own_digest_and_key_alone() {
        let (key, sign) = signer();
        assert_eq!(PublicKey::parse(&key.to_string()).unwrap(), key);
        let payload =
            json!({"critical": {"image": {"docker-manifest-digest": "sha256:a"}}}).to_string();
        let (payload, signature) = (payload.as_bytes(), sign(payload.as_bytes()));
        assert!(key.signs_payload(payload, &signature, "sha256:a"));
        assert!(!key.signs_payload(payload, &signature, "sha256:b"));
        assert!(!signer().0.signs_payload(payload, &signature, "sha256:a"));
    }

    #[test]
    fn an_attestation_is_no_signature() {
        let (key, sign) = signer();
        let verdict = |predicate: &str, digest| {
            let subject = json!([{"digest": {"sha256": "a"}}]);
            let payload = json!({"subject": subject, "predicateType": predicate}).to_string();
            let signature = sign(format!("DSSEv1 1 t {} {payload}", payload.len()).as_bytes());
            let envelope = json!({
                "payloadType": "t",
                "payload": BASE64_STANDARD.encode(payload),
                "signatures": [{"sig": signature}],
            });
            key.signs_bundle(json!({"dsseEnvelope": envelope}).to_string().as_bytes(), digest)
        };
        assert_eq!(verdict(SIGNING_PREDICATE, "sha256:a"), Some(true));
        assert_eq!(verdict(SIGNING_PREDICATE, "sha256:b"), Some(false));
        assert_eq!(verdict("https://scanner.example/result", "sha256:a"), Some(false));
    }
}
