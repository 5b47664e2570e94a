//! An HTTP server whose handler may hold a reply, hang up or write any bytes.

use std::cell::{Cell, RefCell};
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::rc::{Rc, Weak};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::StatusCode;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::sleep;

use super::coding::decoded;
use super::{Action, Certificate, Request};
use crate::{Checked, Delivery};

/// The most bytes of one request's body. A longer one is read to its end, dropped and answered with 413.
const REQUEST_BYTES: usize = 1 << 20;

/// A host on a loopback port of its own. Dropping it closes every connection.
pub struct Listener {
    address: SocketAddr,
    tls: Option<Rc<Tls>>,
    unfinished: Unfinished,
    task: JoinHandle<()>,
}

/// Each connection holds a clone for as long as it is in the middle of an irregular reply.
type Unfinished = Rc<()>;

#[derive(Default)]
struct Tls {
    /// The certificate that stands in for the trusted one, while its attack is under way.
    bad: RefCell<Option<(Certificate, Delivery)>>,
    changed: Notify,
}

impl Listener {
    /// `handler` gets each request, and the address that it came from. To hold a reply, it waits before it returns.
    pub async fn start(handler: impl AsyncFn(Request, IpAddr) -> Action + 'static) -> Checked<Self> {
        Self::start_with(false, handler).await
    }

    /// As [`Self::start`], and over HTTPS with a trusted certificate if `https` is set.
    pub async fn start_with(
        https: bool,
        handler: impl AsyncFn(Request, IpAddr) -> Action + 'static,
    ) -> Checked<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, tls) = (listener.local_addr()?, https.then(Rc::default));
        let unfinished = Unfinished::default();
        let task =
            tokio::task::spawn_local(accept(listener, tls.clone(), Rc::downgrade(&unfinished), handler));
        Ok(Self { address, tls, unfinished, task })
    }

    /// The scheme, address and port, with no trailing slash.
    pub fn origin(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Whether a client is still waiting for the end of a reply that stalls, drips or goes on for ever.
    pub(super) fn is_waited_on(&self) -> bool {
        Rc::strong_count(&self.unfinished) > 1
    }

    pub(super) fn present(&self, certificate: Certificate, delivery: Delivery) {
        if let Some(tls) = &self.tls {
            tls.bad.replace(Some((certificate, delivery)));
            tls.changed.notify_waiters();
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Serves `listener` until the future is dropped.
pub async fn serve(listener: TcpListener, handler: impl AsyncFn(Request, IpAddr) -> Action + 'static) {
    accept(listener, None, Weak::new(), handler).await;
}

async fn accept(
    listener: TcpListener,
    tls: Option<Rc<Tls>>,
    unfinished: Weak<()>,
    handler: impl AsyncFn(Request, IpAddr) -> Action + 'static,
) {
    let handler: Rc<Handler> = {
        let handler = Rc::new(handler);
        Rc::new(move |request, peer| {
            let handler = Rc::clone(&handler);
            Box::pin(async move { handler(request, peer).await })
        })
    };
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        let Ok((stream, peer)) = listener.accept().await else {
            // Out of file descriptors, most likely. Some will be closed soon.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        connections.spawn_local(greet(
            stream,
            peer.ip(),
            tls.clone(),
            unfinished.clone(),
            Rc::clone(&handler),
        ));
    }
}

/// Boxed, so that the server's code is compiled once and not for each handler.
type Handler = dyn Fn(Request, IpAddr) -> futures_util::future::LocalBoxFuture<'static, Action>;

async fn greet(
    stream: TcpStream,
    peer: IpAddr,
    tls: Option<Rc<Tls>>,
    unfinished: Weak<()>,
    handler: Rc<Handler>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let Some(tls) = tls else { return converse(stream, peer, &unfinished, &*handler).await };
    let bad = tls.bad.borrow().clone().filter(|(_, delivery)| delivery.is_under_way());
    let certificate =
        bad.inspect(|(_, delivery)| delivery.deliver()).map_or(Certificate::Trusted, |bad| bad.0);
    let secured =
        async { converse(certificate.acceptor().accept(stream).await?, peer, &unfinished, &*handler).await };
    tokio::select! {
        biased;
        () = tls.changed.notified() => Ok(()),
        ended = Box::pin(secured) => ended,
    }
}

async fn converse(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: IpAddr,
    unfinished: &Weak<()>,
    handler: &Handler,
) -> io::Result<()> {
    let last_action = Cell::new(Action::HangUp);
    let last_action_slot = &last_action;
    let service = service_fn(move |request: http::Request<Incoming>| async move {
        let (head, body) = request.into_parts();
        let body = whole_body(body).await.map_err(io::Error::other)?;
        let Some(body) = body.and_then(|body| decoded(&head.headers, body, REQUEST_BYTES)) else {
            let too_large = http::Response::builder().status(StatusCode::PAYLOAD_TOO_LARGE);
            return too_large.body(Full::default()).map_err(io::Error::other);
        };
        match handler(Request::from_parts(head, body), peer).await {
            Action::Reply(response) => Ok(response.map(Full::new)),
            // An error makes hyper let go of the connection with nothing written.
            other => {
                last_action_slot.set(other);
                Err(io::ErrorKind::ConnectionAborted.into())
            }
        }
    });
    let _ = http1::Builder::new()
        .half_close(true)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(&mut stream), service)
        .await;
    let _unfinished = unfinished.upgrade();
    last_action.into_inner().carry_out(stream).await
}

/// `None` for a body over the limit.
async fn whole_body(mut incoming: Incoming) -> hyper::Result<Option<Bytes>> {
    let mut body = Some(BytesMut::new());
    while let Some(frame) = incoming.frame().await {
        if let (Some(kept), Ok(chunk)) = (&mut body, frame?.into_data()) {
            kept.extend_from_slice(&chunk);
        }
        body.take_if(|kept| kept.len() > REQUEST_BYTES);
    }
    Ok(body.map(BytesMut::freeze))
}
