//! An HTTP server whose handler may hold a reply, hang up or write any bytes.

use std::cell::Cell;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::StatusCode;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::sleep;

use super::{Request, Response};
use crate::Checked;

/// The most bytes of one request's body. A longer one is read to its end, dropped and answered with 413.
const REQUEST_BYTES: usize = 1 << 20;

/// An endless reply comes at 16 MiB a second at most, so that a client with no cap hangs before it fills the machine.
const FILLER_BYTES: usize = 64 << 10;
const FILLER_PAUSE: Duration = Duration::from_millis(4);

/// What a host does with one request. To hold a reply, the handler waits before it returns.
#[derive(Clone, Debug)]
pub enum Action {
    Reply(Response),
    /// Closes the connection without a word.
    HangUp,
    /// Writes these bytes, which need not be HTTP, and closes.
    Raw(Vec<u8>),
    /// Sends the response, and goes on adding this byte to its body until the client leaves.
    Endless(Response, u8),
}

impl Action {
    /// Announces the whole of `response`, and closes after `kept` bytes of its body.
    pub fn cut(response: &Response, kept: usize) -> Self {
        let length = response.body().len();
        let head = raw_head(response, &format!("Content-Length: {length}"));
        Self::Raw([head.as_bytes(), &response.body()[..kept.min(length)]].concat())
    }
}

fn raw_head(response: &Response, framing: &str) -> String {
    format!("HTTP/1.1 {}\r\nContent-Type: application/json\r\n{framing}\r\n\r\n", response.status())
}

/// A host on a loopback port of its own. Dropping it closes every connection.
pub struct Host {
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl Host {
    /// `handler` gets each request, and the address that it came from.
    pub async fn start(handler: impl AsyncFn(Request, IpAddr) -> Action + 'static) -> Checked<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self { address: listener.local_addr()?, task: tokio::task::spawn_local(serve(listener, handler)) })
    }

    /// The scheme, address and port, with no trailing slash.
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Serves `listener` until the future is dropped.
pub async fn serve(listener: TcpListener, handler: impl AsyncFn(Request, IpAddr) -> Action + 'static) {
    let handler = Rc::new(handler);
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        let Ok((stream, peer)) = listener.accept().await else {
            // Out of file descriptors, most likely. Some will be closed soon.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        let handler = Rc::clone(&handler);
        connections.spawn_local(async move { converse(stream, peer.ip(), &*handler).await });
    }
}

async fn converse(
    mut stream: TcpStream,
    peer: IpAddr,
    handler: &impl AsyncFn(Request, IpAddr) -> Action,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let last_action = Cell::new(Action::HangUp);
    let last_action_slot = &last_action;
    let service = service_fn(move |request: http::Request<Incoming>| async move {
        let (head, body) = request.into_parts();
        let Some(body) = whole_body(body).await.map_err(io::Error::other)? else {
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

    match last_action.into_inner() {
        Action::Reply(_) | Action::HangUp => Ok(()),
        Action::Raw(bytes) => stream.write_all(&bytes).await,
        Action::Endless(response, filler) => {
            stream.write_all(raw_head(&response, "Connection: close").as_bytes()).await?;
            stream.write_all(response.body()).await?;
            let filler = vec![filler; FILLER_BYTES];
            loop {
                stream.write_all(&filler).await?;
                sleep(FILLER_PAUSE).await;
            }
        }
    }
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
