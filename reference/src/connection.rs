//! How a reference client reaches its host.

use std::time::Duration;

use anyhow::ensure;
use sealcheck_harness::http::{Transport, Trust};
use serde_json::Value;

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
