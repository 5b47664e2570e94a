//! One connection to a server. It has no task of its own: it is driven by whoever waits for it, and closed when dropped.

use std::convert::Infallible;
use std::error::Error;
use std::net::IpAddr;

use bytes::{Bytes, BytesMut};
use futures_util::FutureExt;
use futures_util::future::{Fuse, LocalBoxFuture};
use http::Uri;
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use rustls::ClientConfig;
use tower_service::Service;

use super::coding::decoded;
use super::{Fault, Response};

/// The most bytes of one reply's body. A full page of the largest notes is about 1.1 MiB.
pub(super) const REPLY_BYTES: usize = 8 << 20;

pub(super) type Outgoing = http::Request<UnsyncBoxBody<Bytes, Infallible>>;

#[derive(Clone)]
pub(super) struct Connector {
    tcp: HttpConnector,
    /// Without it, an `https` origin is refused.
    tls: Option<HttpsConnector<HttpConnector>>,
}

impl Connector {
    pub fn new(local_address: Option<IpAddr>, tls: Option<ClientConfig>) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.set_local_address(local_address);
        tcp.enforce_http(tls.is_none());
        Self { tls: tls.map(|config| (tcp.clone(), config).into()), tcp }
    }

    pub async fn open(&self, origin: &str) -> Result<Connection, Box<dyn Error + Send + Sync>> {
        let origin: Uri = origin.parse()?;
        let stream = match &self.tls {
            Some(tls) => tls.clone().call(origin).await?,
            None => MaybeHttpsStream::Http(self.tcp.clone().call(origin).await?),
        };
        // Boxed, since the state of TLS is large and would be copied at each move.
        let (sender, driver) = Builder::new().title_case_headers(true).handshake(Box::new(stream)).await?;
        Ok(Connection { sender, driver: driver.map(drop).boxed_local().fuse() })
    }
}

pub(super) struct Connection {
    sender: SendRequest<UnsyncBoxBody<Bytes, Infallible>>,
    /// Does all reading and writing.
    driver: Fuse<LocalBoxFuture<'static, ()>>,
}

pub(super) struct Failure {
    pub fault: Fault,
    /// The request, if the connection had ended before any of it was written.
    pub unsent: Option<Box<Outgoing>>,
}

impl Connection {
    pub async fn exchange(&mut self, request: Outgoing) -> Result<Response, Failure> {
        let sent = self.sender.try_send_request(request);
        let reply = async {
            let incoming = sent.await.map_err(|mut error| Failure {
                unsent: error.take_message().map(Box::new),
                fault: error.into_error().into(),
            })?;
            whole(incoming).await.map_err(|fault| Failure { fault, unsent: None })
        };
        let driven = (&mut self.driver).then(|()| std::future::pending());
        tokio::select! {
            biased;
            never = driven => never,
            reply = reply => reply,
        }
    }

    /// Whether both messages of the last exchange have ended, and the server has not closed the connection.
    pub fn takes_another(&mut self) -> bool {
        (&mut self.driver).now_or_never();
        self.sender.is_ready()
    }

    /// Unlike dropping, this tells the other end of a TLS connection.
    pub fn close(self) {
        drop(self.sender);
        self.driver.now_or_never();
    }
}

async fn whole(response: http::Response<Incoming>) -> Result<Response, Fault> {
    let (head, mut incoming) = response.into_parts();
    let mut body = BytesMut::new();
    while let Some(frame) = incoming.frame().await {
        let chunk = frame?.into_data().unwrap_or_default();
        if body.len() + chunk.len() > REPLY_BYTES {
            return Err(Fault::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    let body = decoded(&head.headers, body.freeze(), REPLY_BYTES).ok_or(Fault::TooLarge)?;
    Ok(Response::from_parts(head, body))
}
