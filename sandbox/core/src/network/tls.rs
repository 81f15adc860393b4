//! A certificate authority that lives as long as its world. Its key never leaves memory.

use std::sync::Arc;

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PublicKeyData, date_time_ymd,
};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer, server::Acceptor};
use tokio_rustls::LazyConfigAcceptor;

use crate::{Persona, Stream};

/// The most that a common name may have.
const MAX_NAME: usize = 64;

pub(super) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    pem: String,
    persona: Persona,
}

impl Authority {
    pub fn new(persona: Persona) -> Result<Self> {
        let name = format!("{} Root CA", persona.title("company"));
        let mut params = describe(CertificateParams::default(), &name, persona);
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        Ok(Self { pem: issuer.pem(), issuer, persona })
    }

    pub fn pem(&self) -> &str {
        &self.pem
    }

    /// The digest of its public key, by which Chromium is told to trust it.
    pub fn digest(&self) -> String {
        let key = self.issuer.key().subject_public_key_info();
        STANDARD.encode(ring::digest::digest(&ring::digest::SHA256, &key))
    }

    /// Shakes hands as whichever host the client asks for, or else as `dialled`.
    pub async fn accept(&self, stream: Stream, dialled: &str) -> Result<Stream> {
        let handshake = LazyConfigAcceptor::new(Acceptor::default(), stream).await?;
        let config = self.config_for(handshake.client_hello().server_name().unwrap_or(dialled))?;
        Ok(Box::new(handshake.into_stream(Arc::new(config)).await?))
    }

    fn config_for(&self, host: &str) -> Result<ServerConfig> {
        let mut params = describe(CertificateParams::new([host.to_owned()])?, host, self.persona);
        params.use_authority_key_identifier_extension = true;
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        // Chromium looks for the trusted key among the certificates that it is sent.
        let chain =
            vec![params.signed_by(&key, &self.issuer)?.der().clone(), self.issuer.der().clone()];
        #[allow(deprecated, reason = "the other provider needs more than stock Rust to build")]
        let provider = rustls::crypto::ring::default_provider();
        Ok(ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?)
    }
}

/// Replaces the name and the dates that the library gives every certificate.
fn describe(mut params: CertificateParams, name: &str, persona: Persona) -> CertificateParams {
    params.distinguished_name.push(DnType::CommonName, &name[..name.floor_char_boundary(MAX_NAME)]);
    let year = i32::from(persona.number("year", 2016, 8));
    let (month, day) = (persona.number("month", 1, 12) as u8, persona.number("day", 1, 28) as u8);
    params.not_before = date_time_ymd(year, month, day);
    params.not_after = date_time_ymd(year + 40, month, day);
    params
}
