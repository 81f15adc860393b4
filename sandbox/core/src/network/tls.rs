//! A certificate authority that lives as long as its world. Its key never leaves memory.

use std::sync::Arc;

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PublicKeyData,
};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer, server::Acceptor};
use tokio_rustls::LazyConfigAcceptor;

use crate::Stream;

pub(super) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    pem: String,
}

impl Authority {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Sandbox root");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        Ok(Self { pem: issuer.pem(), issuer })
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
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, "Sandbox host");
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
