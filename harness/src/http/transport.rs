//! One HTTP exchange, with no proxy, redirect or retry, within a deadline and a cap.

use std::cell::RefCell;
use std::error::Error;
use std::io;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::Duration;

use http::Method;
use http::header::{ACCEPT, ACCEPT_ENCODING, HOST, HeaderName, HeaderValue, USER_AGENT};
use http_body_util::{BodyExt, Full};
use url::{Position, Url};

use super::connection::{Connection, Connector, Failure, Outgoing, REPLY_BYTES};
use super::{Request, Response, Trust};
use crate::{Checked, Stop};

/// Sent unless the request has its own.
const USUAL_HEADERS: [(HeaderName, HeaderValue); 3] = [
    (ACCEPT, HeaderValue::from_static("*/*")),
    (USER_AGENT, HeaderValue::from_static(concat!("sealcheck/", env!("CARGO_PKG_VERSION")))),
    (ACCEPT_ENCODING, HeaderValue::from_static("gzip")),
];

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

    fn unreachable(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Unreachable(root_cause(&*error.into()).to_string())
    }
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
    connector: Connector,
    /// Where connections are reused, those that are free.
    idle: Option<Rc<RefCell<Vec<Idle>>>>,
    deadline: Duration,
}

struct Idle {
    origin: String,
    connection: Connection,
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
        // Loading the system's authorities is slow, so plain HTTP does without.
        let tls = route.https.then(|| route.trust.config(route.ca_cert.as_deref())).transpose();
        let tls =
            tls.map_err(|error| Stop::wiring(format!("TLS could not be set up: {}.", root_cause(&*error))))?;
        let connector = Connector::new(route.local_address, tls);
        Ok(Self { connector, idle: route.reuse_connections.then(Rc::default), deadline })
    }

    /// Sends `request` to `base` followed by the request's path and query. A GET goes without its body.
    pub async fn fetch(&self, base: &str, mut request: Request) -> Result<Response, Fault> {
        if request.method() == Method::GET {
            request.body_mut().clear();
        }
        self.stream(base, request.map(|body| Full::new(body).boxed_unsync())).await
    }

    /// As [`Self::fetch`], for a body that comes in pieces.
    pub(super) async fn stream(&self, base: &str, mut request: Outgoing) -> Result<Response, Fault> {
        let url = Url::parse(&format!("{base}{}", request.uri())).map_err(Fault::unreachable)?;
        *request.uri_mut() =
            url[Position::BeforePath..Position::AfterQuery].parse().map_err(Fault::unreachable)?;
        let host = url[Position::BeforeHost..Position::AfterPort].parse().map_err(Fault::unreachable)?;
        for (name, value) in USUAL_HEADERS.into_iter().chain([(HOST, host)]) {
            request.headers_mut().entry(name).or_insert(value);
        }
        let exchange = self.exchange(&url[..Position::AfterPort], request);
        tokio::time::timeout(self.deadline, exchange).await.unwrap_or(Err(Fault::Hang(self.deadline)))
    }

    async fn exchange(&self, origin: &str, mut request: Outgoing) -> Result<Response, Fault> {
        loop {
            let (mut connection, is_reused) = match self.take_idle(origin) {
                Some(connection) => (connection, true),
                None => (Box::pin(self.connector.open(origin)).await.map_err(Fault::unreachable)?, false),
            };
            match connection.exchange(request).await {
                Ok(response) => {
                    self.give_back(origin, connection);
                    return Ok(response);
                }
                // The server closed the connection while it was idle, and has seen nothing of this request.
                Err(Failure { unsent: Some(unsent), .. }) if is_reused => request = *unsent,
                Err(Failure { fault, .. }) => return Err(fault),
            }
        }
    }

    fn take_idle(&self, origin: &str) -> Option<Connection> {
        let mut idle = self.idle.as_ref()?.borrow_mut();
        let latest = idle.iter().rposition(|idle| idle.origin == origin)?;
        Some(idle.remove(latest).connection)
    }

    fn give_back(&self, origin: &str, mut connection: Connection) {
        match self.idle.as_ref().filter(|_| connection.takes_another()) {
            Some(idle) => idle.borrow_mut().push(Idle { origin: origin.to_owned(), connection }),
            None => connection.close(),
        }
    }
}

impl From<hyper::Error> for Fault {
    fn from(error: hyper::Error) -> Self {
        let root = root_cause(&error);
        let kind = root.downcast_ref::<io::Error>().map(io::Error::kind);
        let was_reset = matches!(kind, Some(io::ErrorKind::ConnectionReset | io::ErrorKind::BrokenPipe));
        Self::Closed(Closing { cause: root.to_string(), was_reset })
    }
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
