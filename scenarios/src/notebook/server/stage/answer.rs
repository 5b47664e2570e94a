//! A server's response, and what the binding makes of it.

use std::fmt;

use sealcheck_harness::http::{Response, describe};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::binding::Mismatch;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::reply::{Receipt, Refusal, Reply, Route};

use crate::unreadable;

pub struct Answer {
    pub route: Route,
    pub response: Response,
    reply: Result<Reply, Mismatch>,
}

impl Answer {
    pub fn read(binding: &NotebookBinding, route: Route, response: Response) -> Self {
        Self { route, reply: binding.read(route, &response), response }
    }

    pub fn reply(&self) -> Checked<&Reply> {
        self.reply.as_ref().map_err(|mismatch| unreadable(mismatch.clone()))
    }

    pub fn refusal(&self) -> Option<Refusal> {
        match self.reply {
            Ok(Reply::Refused(refusal)) => Some(refusal),
            _ => None,
        }
    }

    /// Whether hostile input was turned away, for which a redirect will do.
    pub fn turns_away(&self) -> bool {
        self.refusal().is_some() || self.response.status().is_redirection()
    }

    /// The receipt, unless the append was refused.
    pub fn receipt(&self) -> Checked<Option<&Receipt>> {
        Ok(match self.reply()? {
            Reply::Appended { receipt, .. } => Some(receipt),
            _ => None,
        })
    }

    /// Accuses the server of having accepted `what`.
    pub fn must_refuse(&self, what: &str) -> Checked {
        if self.turns_away() {
            return Ok(());
        }
        self.reply()?;
        Err(Stop::accuse(format!("The server accepted {what}.")).expected("a refusal").received(self))
    }

    /// Whether `text` is anywhere in the headers or the body, with or without JSON's optional escaping of `/`.
    pub fn holds(&self, text: &str) -> bool {
        let headers = self.response.headers().values().map(|value| value.as_bytes());
        let mut parts = headers.chain([self.response.body().as_ref()]);
        parts.any(|bytes| String::from_utf8_lossy(bytes).replace("\\/", "/").contains(text))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(&self.response))
    }
}
