//! One HTTP exchange, with no proxy, redirect or retry, within a deadline and a cap.

use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::time::Duration;

use bytes::BytesMut;
use http::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use reqwest::{Body, Certificate};

use super::Response;
use super::coding::decoded;
use crate::{Checked, Stop};

/// The most bytes of one reply's body. A full page of the largest notes is about 1.1 MiB.
const REPLY_BYTES: usize = 8 << 20;

/// Why a request got no whole reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// No connection was made, so the request was not delivered.
    #[error("no connection could be made ({0})")]
    Unreachable(String),
    /// The request may or may not have taken effect.
    #[error("the connection ended without a whole reply ({})", .0.cause)]
    Closed(Closing),
    #[error("no whole reply came within {0:?}")]
    Hang(Duration),
    #[error("the reply went on past {} MiB", REPLY_BYTES >> 20)]
    TooLarge,
    /// Every attempt met this 429, 502 or 503, and so did an honest request.
    #[error("throttling did not end ({0})")]
    Throttled(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Closing {
    cause: String,
    was_reset: bool,
}

impl Fault {
    /// Whether the system may have turned the connection away before the server saw it.
    pub(super) fn may_be_a_full_backlog(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Closed(Closing { was_reset: true, .. }))
    }
}

pub(super) fn install_crypto() {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds in a fraction of the time"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Whose certificates a transport takes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Trust {
    /// Those that a trusted authority has issued for the host's name.
    #[default]
    Usual,
    /// Those that a trusted authority has issued for any name.
    AnyName,
    Anybody,
}

/// How connections are made.
#[derive(Clone, Default)]
pub(super) struct Route {
    pub https: bool,
    pub ca_cert: Option<Vec<u8>>,
    pub trust: Trust,
    pub local_address: Option<IpAddr>,
    pub reuse_connections: bool,
}

#[derive(Clone)]
pub struct Transport {
    client: reqwest::Client,
    deadline: Duration,
}

impl Transport {
    /// A transport for URLs that start as `base` does. It keeps its connections open until it is dropped.
    pub fn new(base: &str, deadline: Duration) -> Checked<Self> {
        let route = Route { https: base.starts_with("https:"), reuse_connections: true, ..Route::default() };
        Self::over(&route, deadline)
    }

    /// As [`Self::new`], for a client behind an adapter: its authorities are in the file that `SSL_CERT_FILE` names.
    pub fn trusting(base: &str, deadline: Duration, trust: Trust) -> Checked<Self> {
        let https = base.starts_with("https:");
        let ca_cert = std::env::var_os("SSL_CERT_FILE").filter(|_| https).map(std::fs::read).transpose()?;
        Self::over(&Route { https, ca_cert, trust, reuse_connections: true, ..Route::default() }, deadline)
    }

    pub(super) fn over(route: &Route, deadline: Duration) -> Checked<Self> {
        install_crypto();
        let unusable =
            |error: reqwest::Error| Stop::wiring(format!("TLS could not be set up: {}.", root_cause(&error)));
        let mut builder = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .http1_title_case_headers()
            .user_agent(concat!("sealcheck/", env!("CARGO_PKG_VERSION")))
            .default_headers(HeaderMap::from_iter([(ACCEPT_ENCODING, HeaderValue::from_static("gzip"))]))
            .tls_danger_accept_invalid_hostnames(route.trust == Trust::AnyName)
            .tls_danger_accept_invalid_certs(route.trust == Trust::Anybody)
            .local_address(route.local_address)
            .pool_max_idle_per_host(if route.reuse_connections { 32 } else { 0 });
        // Loading the system's authorities is slow, so plain HTTP gets none.
        if !route.https {
            builder = builder.tls_certs_only([]);
        } else if let Some(pem) = &route.ca_cert {
            builder = builder.tls_certs_only(Certificate::from_pem_bundle(pem).map_err(unusable)?);
        }
        Ok(Self { client: builder.build().map_err(unusable)?, deadline })
    }

    /// Sends `request` to `base` followed by the request's path and query.
    pub async fn fetch(
        &self,
        base: &str,
        request: http::Request<impl Into<Body>>,
    ) -> Result<Response, Fault> {
        let (head, body) = request.into_parts();
        let mut outgoing = self.client.request(head.method.clone(), format!("{base}{}", head.uri));
        if head.method != http::Method::GET {
            outgoing = outgoing.body(body);
        }
        let exchange = async {
            let mut incoming = outgoing.headers(head.headers).send().await?;
            let mut body = BytesMut::new();
            while let Some(chunk) = incoming.chunk().await? {
                if body.len() + chunk.len() > REPLY_BYTES {
                    return Err(Fault::TooLarge);
                }
                body.extend_from_slice(&chunk);
            }
            let body = decoded(incoming.headers(), body.freeze(), REPLY_BYTES).ok_or(Fault::TooLarge)?;
            Ok(http::Response::from(incoming).map(|_| body))
        };
        tokio::time::timeout(self.deadline, exchange).await.unwrap_or(Err(Fault::Hang(self.deadline)))
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let root = root_cause(&error);
        if error.is_connect() || error.is_builder() {
            return Self::Unreachable(root.to_string());
        }
        let kind = root.downcast_ref::<io::Error>().map(io::Error::kind);
        let was_reset = matches!(kind, Some(io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe));
        Self::Closed(Closing { cause: root.to_string(), was_reset })
    }
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
