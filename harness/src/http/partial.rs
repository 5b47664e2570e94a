//! Requests that break off, stall or trickle.

use std::time::Duration;

use http::header::{CONTENT_LENGTH, HOST};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use url::{Position, Url};

use super::{Caller, Fault, Request};
use crate::{Checked, Context, Edge, Stop};

const PIECES: usize = 8;
const PAUSE: Duration = Duration::from_millis(10);

/// Where a message stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    InHead,
    BeforeBody,
    InBody,
    /// All of the body's content has come, but not the white space that its length promised after that.
    AfterContent,
}

impl Cut {
    pub const ALL: [Self; 4] = [Self::InHead, Self::BeforeBody, Self::InBody, Self::AfterContent];

    pub fn edges() -> [Edge<Self>; 4] {
        let names = ["in-head", "before-body", "in-body", "after-content"];
        std::array::from_fn(|at| Edge::new(names[at], Self::ALL[at]))
    }

    /// Completes "It stops ...".
    pub fn words(self) -> &'static str {
        match self {
            Self::InHead => "in the middle of its head",
            Self::BeforeBody => "before its body",
            Self::InBody => "in the middle of its body",
            Self::AfterContent => "just short of its announced length",
        }
    }

    /// A message in the part that comes before this cut, and the rest. `head` lacks its length and its last line.
    pub(super) fn split(self, head: &[u8], body: &[u8]) -> (Vec<u8>, Vec<u8>) {
        let padding: &[u8] = if self == Self::AfterContent { b"        " } else { b"" };
        let framing = format!("Content-Length: {}\r\n\r\n", body.len() + padding.len());
        let mut whole = [head, framing.as_bytes(), body, padding].concat();
        let rest = whole.split_off(match self {
            Self::InHead => head.len() / 2,
            Self::BeforeBody => head.len() + framing.len(),
            Self::InBody => head.len() + framing.len() + body.len() / 2,
            Self::AfterContent => whole.len() - padding.len(),
        });
        (whole, rest)
    }
}

/// A request of which only a part has been sent. It stalls for as long as this is kept.
#[must_use = "dropping it breaks the request off"]
pub struct Stalled {
    stream: TcpStream,
    rest: Vec<u8>,
    caller: Caller,
    cx: Context,
}

impl Caller {
    /// Sends `request` as far as `cut`. It skips for a server behind HTTPS, whose TLS would meet the fault first.
    pub async fn send_part(&self, cx: &Context, request: &Request, cut: Cut) -> Checked<Stalled> {
        let url =
            Url::parse(&format!("{}{}", self.base(), request.uri())).ok().filter(|it| it.scheme() == "http");
        let url = url.ok_or_else(|| Stop::skip("This needs to reach the server over plain HTTP."))?;
        let (target, authority) =
            (&url[Position::BeforePath..], &url[Position::BeforeHost..Position::AfterPort]);
        let mut head =
            format!("{} {target} HTTP/1.1\r\nHost: {authority}\r\n", request.method()).into_bytes();
        for (name, value) in
            request.headers().iter().filter(|(name, _)| ![HOST, CONTENT_LENGTH].contains(name))
        {
            head.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
        }
        let (part, rest) = cut.split(&head, request.body());

        self.take_turn().await;
        cx.request(&self.actor, "server", request);
        cx.act(&self.actor, &format!("stops that request {}", cut.words()));
        let send = async {
            let mut stream = TcpStream::connect(&*url.socket_addrs(|| None)?).await?;
            stream.set_nodelay(true)?;
            stream.write_all(&part).await.map(|()| stream)
        };
        let fault = match timeout(self.deadline, send).await {
            Ok(Ok(stream)) => return Ok(Stalled { stream, rest, caller: self.clone(), cx: cx.clone() }),
            Ok(Err(error)) => Fault::Unreachable(error.to_string()),
            Err(_) => Fault::Hang(self.deadline),
        };
        Err(self.settle(Err(fault)).expect_err("a fault is no response"))
    }
}

impl Stalled {
    /// Ends the request here, and waits briefly for the server to take that in. Returns the status of any reply.
    pub async fn break_off(mut self) -> Option<u16> {
        self.cx.act(&self.caller.actor, "closes its side of the connection");
        self.stream.shutdown().await.ok()?;
        self.status(10 * PAUSE).await
    }

    /// Ends the request with a TCP reset, as a caller that crashes does.
    pub async fn reset(self) {
        self.cx.act(&self.caller.actor, "resets the connection");
        sleep(PAUSE).await;
        let _ = self.stream.set_zero_linger();
        drop(self.stream);
        sleep(PAUSE).await;
    }

    /// Sends the rest in small pieces, with pauses. Returns the reply's status, unless the server hung up or was silent.
    pub async fn trickle(mut self) -> Option<u16> {
        self.cx.act(&self.caller.actor, "sends the rest in small pieces");
        let send = async {
            for piece in self.rest.chunks(self.rest.len().div_ceil(PIECES).max(1)) {
                sleep(PAUSE).await;
                self.stream.write_all(piece).await?;
            }
            std::io::Result::Ok(())
        };
        // A server may answer, and close, before it has read everything.
        let _ = timeout(self.caller.deadline, send).await;
        let deadline = self.caller.deadline;
        self.status(deadline).await
    }

    async fn status(self, patience: Duration) -> Option<u16> {
        let mut line = String::new();
        timeout(patience, BufReader::new(self.stream.take(200)).read_line(&mut line)).await.ok()?.ok()?;
        let (_, status) = line.trim_end().split_once(' ')?;
        self.cx.say("server", &self.caller.actor, status, "");
        status.get(..3)?.parse().ok()
    }
}

/// Whether the status of the reply to a request that came in parts says yes. A 429, 502 or 503 may be a limiter's,
/// which the request never got past.
pub fn is_accepted(status: Option<u16>, what: &str) -> Checked<bool> {
    match status {
        Some(429 | 502 | 503) => {
            Err(Stop::new(crate::Kind::Disturbed, format!("A limiter turned away {what}.")))
        }
        Some(status @ (500 | 504..=506 | 508..)) => {
            Err(Stop::breakdown(format!("The server answered {what} with a server error.")).received(status))
        }
        _ => Ok(matches!(status, Some(200..300))),
    }
}
