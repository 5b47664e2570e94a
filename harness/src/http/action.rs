//! What a host does with one request: a reply, or one that breaks off, stalls, trickles or never ends.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::sleep;

use super::{Cut, Response};
use crate::Context;

/// An endless reply comes at 16 MiB a second at most, so that a client with no cap hangs before it fills the machine.
const FILLER_BYTES: usize = 64 << 10;
const FILLER_PAUSE: Duration = Duration::from_millis(4);

const PIECES: usize = 6;
const PIECE_PAUSE: Duration = Duration::from_millis(5);
const DRIP_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub enum Action {
    Reply(Response),
    /// Closes the connection without a word.
    HangUp,
    /// Writes these bytes, which need not be HTTP, and closes.
    Raw(Vec<u8>),
    /// Writes these bytes, and holds the connection until the client leaves.
    Stall(Vec<u8>),
    /// The whole reply, with all that follows the cut in small pieces. It is a legal way to answer.
    Trickle(Response, Cut),
    /// Sends the response, and goes on adding this byte to its body until the client leaves.
    Endless(Response, u8),
    /// As [`Self::Endless`] with white space, but ten bytes a second, so that no single read times out.
    Drip(Response),
}

impl Action {
    /// Announces the whole of `response`, and closes after `kept` bytes of its body.
    pub fn cut(response: &Response, kept: usize) -> Self {
        let (head, body) = Cut::BeforeBody.split(&head_of(response), response.body());
        Self::Raw([&head, &body[..kept.min(body.len())]].concat())
    }

    pub fn broken_off(response: &Response, cut: Cut) -> Self {
        Self::Raw(cut.split(&head_of(response), response.body()).0)
    }

    pub fn stalled(response: &Response, cut: Cut) -> Self {
        Self::Stall(cut.split(&head_of(response), response.body()).0)
    }

    /// Does what hyper cannot, on a connection that it has let go of.
    pub(super) async fn carry_out(self, mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let mut write = async |bytes: &[u8]| {
            stream.write_all(bytes).await?;
            stream.flush().await
        };
        let (response, filler, pause) = match self {
            Self::Reply(_) | Self::HangUp => return Ok(()),
            Self::Raw(bytes) => {
                write(&bytes).await?;
                return stream.shutdown().await;
            }
            Self::Stall(bytes) => {
                write(&bytes).await?;
                return tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop);
            }
            Self::Trickle(response, cut) => {
                let (first, rest) = cut.split(&head_of(&response), response.body());
                write(&first).await?;
                for piece in rest.chunks(rest.len().div_ceil(PIECES).max(1)) {
                    sleep(PIECE_PAUSE).await;
                    write(piece).await?;
                }
                return stream.shutdown().await;
            }
            Self::Endless(response, filler) => (response, vec![filler; FILLER_BYTES], FILLER_PAUSE),
            Self::Drip(response) => (response, vec![b' '], DRIP_PAUSE),
        };
        write(&[&head_of(&response)[..], b"\r\n", response.body()].concat()).await?;
        loop {
            write(&filler).await?;
            sleep(pause).await;
        }
    }
}

/// All but the length and the empty line.
fn head_of(response: &Response) -> Vec<u8> {
    format!("HTTP/1.1 {}\r\nContent-Type: application/json\r\nConnection: close\r\n", response.status())
        .into()
}

impl Context {
    /// Records what a host does, and returns its position.
    pub fn action(&self, host: &str, client: &str, action: &Action) -> usize {
        let (summary, bytes): (_, &[u8]) = match action {
            Action::Reply(response) | Action::Trickle(response, _) => {
                return self.response(host, client, response);
            }
            Action::HangUp => ("closes the connection without a reply", b""),
            Action::Raw(bytes) => ("raw bytes", bytes),
            Action::Stall(bytes) => ("stalls, and holds the connection open", bytes),
            Action::Endless(start, _) | Action::Drip(start) => ("a reply without end", start.body()),
        };
        self.say(host, client, summary, &String::from_utf8_lossy(bytes))
    }
}
