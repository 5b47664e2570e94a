//! Whose certificates a transport takes.

use std::error::Error;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::tls::provider;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Trust {
    /// Those that a trusted authority has issued for the host's name.
    #[default]
    Usual,
    /// Those that a trusted authority has issued for any name.
    AnyName,
}

impl Trust {
    /// The trusted authorities are those in `pem`, or else the system's.
    pub(super) fn config(self, pem: Option<&[u8]>) -> Result<ClientConfig, Box<dyn Error>> {
        let usual: Arc<dyn ServerCertVerifier> = match pem {
            Some(pem) => {
                let mut authorities = RootCertStore::empty();
                for certificate in CertificateDer::pem_slice_iter(pem) {
                    authorities.add(certificate?)?;
                }
                WebPkiServerVerifier::builder_with_provider(authorities.into(), provider()).build()?
            }
            None => Arc::new(rustls_platform_verifier::Verifier::new(provider())?),
        };
        let verifier = if self == Self::AnyName { Arc::new(AnyName(usual)) } else { usual };
        let builder =
            ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let mut config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(config)
    }
}

/// The name is checked last, so a certificate that fails on it has passed the rest.
#[derive(Debug)]
struct AnyName(Arc<dyn ServerCertVerifier>);

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.0.verify_server_cert(certificate, chain, name, ocsp, now) {
            Err(rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
