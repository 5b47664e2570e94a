//! How a reference client reaches its host.

use std::pin::Pin;
use std::time::Duration;

use anyhow::ensure;
use sealcheck_harness::http::{Fault, Request, Response, Transport, Trust};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::{Position, Url};

pub struct Connection {
    pub takes_only_https: bool,
    pub trust: Trust,
    /// After how long it gives up on a request.
    pub deadline: Duration,
    /// What its `hello` says of that.
    pub announced: Option<Duration>,
}

impl Default for Connection {
    fn default() -> Self {
        Self {
            takes_only_https: false,
            trust: Trust::Usual,
            deadline: Duration::from_secs(10),
            announced: None,
        }
    }
}

impl Connection {
    pub fn announce(&mut self, deadline: Duration) {
        (self.deadline, self.announced) = (deadline, Some(deadline));
    }

    pub fn introduce(&self, hello: &mut Value) {
        hello["https"] = self.takes_only_https.into();
        if let Some(announced) = self.announced {
            hello["request_timeout_ms"] = (announced.as_millis() as u64).into();
        }
    }

    pub fn open(&self, url: &str) -> anyhow::Result<Transport> {
        ensure!(url.starts_with("https:") || !self.takes_only_https, "this client takes only https");
        Ok(Transport::trusting(url, self.deadline, self.trust)?)
    }
}

pub type Fetching<'a> = Pin<Box<dyn Future<Output = Result<Response, Fault>> + 'a>>;

/// A defect of either client: it takes one read of its socket for the whole reply.
pub async fn fetch_reading_once(base: &str, request: Request) -> Result<Response, Fault> {
    let exchange = async {
        let url = Url::parse(&format!("{base}{}", request.uri())).ok()?;
        let mut head = format!("{} {} HTTP/1.0\r\n", request.method(), &url[Position::BeforePath..]);
        for (name, value) in request.headers() {
            head += &format!("{name}: {}\r\n", value.to_str().ok()?);
        }
        head += &format!("Content-Length: {}\r\n\r\n", request.body().len());
        let mut socket = TcpStream::connect(url.authority()).await.ok()?;
        socket.write_all(&[head.as_bytes(), request.body()].concat()).await.ok()?;
        let mut piece = Vec::with_capacity(1 << 16);
        socket.read_buf(&mut piece).await.ok()?;
        let (head, body) = str::from_utf8(&piece).ok()?.split_once("\r\n\r\n")?;
        http::Response::builder().status(head.split(' ').nth(1)?).body(body.to_owned().into()).ok()
    };
    exchange.await.ok_or_else(|| Fault::Unreachable("the reply makes no sense".into()))
}
