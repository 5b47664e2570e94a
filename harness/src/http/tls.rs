//! A throwaway authority, and the certificates that a host may present.

use std::sync::{Arc, LazyLock};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, date_time_ymd,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

use crate::Edge;

type Failure = Box<dyn std::error::Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certificate {
    Trusted,
    Untrusted,
    Expired,
    ForAnotherName,
}

impl Certificate {
    /// Those to which a client must send nothing.
    pub fn bad_edges() -> [Edge<Self>; 3] {
        [("untrusted", Self::Untrusted), ("expired", Self::Expired), ("another-name", Self::ForAnotherName)]
            .map(|(name, it)| Edge::new(name, it).closing(format!("Here the host {}.", it.about())))
    }

    /// Completes "The host ...".
    pub fn about(self) -> &'static str {
        match self {
            Self::Trusted => "presents a trusted certificate",
            Self::Untrusted => "presents a certificate from an unknown authority",
            Self::Expired => "presents an expired certificate",
            Self::ForAnotherName => "presents a certificate for another name",
        }
    }

    pub(super) fn acceptor(self) -> TlsAcceptor {
        Arc::clone(&AUTHORITY.configs[self as usize]).into()
    }
}

/// The authority's certificate. Its key never leaves this process.
pub(crate) fn authority_pem() -> &'static str {
    &AUTHORITY.pem
}

pub(super) fn provider() -> Arc<CryptoProvider> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of the time"
    )]
    Arc::new(rustls::crypto::ring::default_provider())
}

struct Authority {
    pem: String,
    /// In the order of [`Certificate`].
    configs: [Arc<ServerConfig>; 4],
}

static AUTHORITY: LazyLock<Authority> =
    LazyLock::new(|| authority().expect("certificates can be made from fixed parameters"));

fn authority() -> Result<Authority, Failure> {
    let (trusted, unknown) = (issuer("sealcheck test authority")?, issuer("an unknown authority")?);
    let ours = ["localhost", "127.0.0.1"];
    let configs = [
        config(&trusted, &ours, false)?,
        config(&unknown, &ours, false)?,
        config(&trusted, &ours, true)?,
        config(&trusted, &["elsewhere.invalid"], false)?,
    ];
    Ok(Authority { pem: trusted.pem(), configs })
}

fn issuer(name: &str) -> Result<CertifiedIssuer<'static, KeyPair>, Failure> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?)
}

fn config(
    issuer: &CertifiedIssuer<KeyPair>,
    names: &[&str],
    is_expired: bool,
) -> Result<Arc<ServerConfig>, Failure> {
    let mut params = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    params.distinguished_name.push(DnType::CommonName, names[0]);
    // Python verifies strictly, and wants both key identifiers.
    params.use_authority_key_identifier_extension = true;
    params.is_ca = IsCa::ExplicitNoCa;
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    if is_expired {
        params.not_after = date_time_ymd(2020, 1, 1);
    }
    let key = KeyPair::generate()?;
    let chain = vec![params.signed_by(&key, issuer)?.der().clone()];
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let mut config = builder.with_no_client_auth().with_single_cert(chain, key)?;
    // A resumed session shows no certificate.
    config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config))
}
