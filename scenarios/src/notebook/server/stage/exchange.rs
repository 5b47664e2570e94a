//! One request's response, and what the binding makes of it.

use std::fmt;

use http::StatusCode;
use sealcheck_harness::http::{Response, describe};
use sealcheck_harness::secrets::Haystack;
use sealcheck_harness::{Answer, Checked, Context, Said, Stop};
use sealcheck_protocol::binding::Mismatch;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::reply::{Receipt, Refusal, Reply, Route};

use crate::unreadable;

#[derive(Clone)]
pub struct Exchange {
    pub route: Route,
    pub response: Response,
    cx: Context,
    reply: Result<Reply, Mismatch>,
    /// How a case ends that needed another answer than this quota's.
    quota: Option<Stop>,
}

impl Exchange {
    /// A 503 gets here only if it has outlasted a pause while the server was up, so it is a quota's.
    pub(super) fn read(
        cx: &Context,
        binding: &NotebookBinding,
        route: Route,
        response: Response,
        quota_met: impl FnOnce(&Response) -> Stop,
    ) -> Self {
        let reply = match response.status() {
            StatusCode::SERVICE_UNAVAILABLE => Ok(Reply::Refused(Refusal::QuotaExceeded)),
            _ => binding.read(route, &response),
        };
        let quota = (reply == Ok(Reply::Refused(Refusal::QuotaExceeded))).then(|| quota_met(&response));
        Self { route, response, cx: cx.clone(), reply, quota }
    }

    pub fn reply(&self) -> Checked<&Reply> {
        self.reply.as_ref().map_err(|mismatch| unreadable(mismatch.clone()))
    }

    /// The server's yes or no to the question that was asked. A quota's refusal is neither.
    pub fn answer(&self) -> Checked<Answer<&Reply>> {
        let said = match self.unless_quota()?.reply()? {
            Reply::Refused(_) => Said::Refused(self.to_string()),
            reply => Said::Accepted(reply),
        };
        Ok(Answer::of_server(&self.cx, said))
    }

    /// As [`Answer::given`].
    pub fn given(&self, what: &str) -> Checked<&Reply> {
        self.answer()?.given(what)
    }

    /// As [`Answer::demanded`].
    pub fn demanded(&self, what: &str) -> Checked<&Reply> {
        self.answer()?.demanded(what)
    }

    /// As [`Answer::forbidden`]. A redirect will do for a refusal, and a quota's will not.
    pub fn forbidden(&self, what: &str) -> Checked {
        self.unless_quota()?.must_be_turned_away(what)
    }

    /// As [`Self::forbidden`], where a quota's refusal will do.
    pub fn must_be_turned_away(&self, what: &str) -> Checked {
        let said = match self.is_turned_away() {
            true => Said::Refused(String::new()),
            false => Said::Accepted(self.reply()?),
        };
        Answer::of_server(&self.cx, said).forbidden(what).map_err(|stop| stop.received(self))
    }

    /// Whether the request itself was refused. A quota's refusal stops the case.
    pub fn is_refused(&self) -> Checked<bool> {
        Ok(self.unless_quota()?.is_turned_away())
    }

    /// Whether the request was refused or redirected, for whatever reason.
    pub fn is_turned_away(&self) -> bool {
        self.refusal().is_some() || self.response.status().is_redirection()
    }

    pub fn is_over_quota(&self) -> bool {
        self.quota.is_some()
    }

    pub fn unless_quota(&self) -> Checked<&Self> {
        self.quota.clone().map_or(Ok(self), Err)
    }

    pub fn refusal(&self) -> Option<Refusal> {
        match self.reply {
            Ok(Reply::Refused(refusal)) => Some(refusal),
            _ => None,
        }
    }

    /// Requires the refusal of `what` to have the one code that the protocol publishes.
    pub fn must_be_a_conflict(&self, what: &str) -> Checked {
        self.cx.expect(self.unless_quota()?.refusal() == Some(Refusal::HeadConflict), || {
            let stop = Stop::accuse(format!("The server refused {what} without saying `head_conflict`."));
            stop.expected("a refusal that holds `head_conflict`").received(self)
        })
    }

    /// The receipt, unless the append was refused.
    pub fn receipt(&self) -> Checked<Option<&Receipt>> {
        Ok(match self.reply()? {
            Reply::Appended { receipt, .. } => Some(receipt),
            _ => None,
        })
    }

    /// The headers and the body, ready to be searched for a text in any spelling.
    pub fn haystack(&self) -> Haystack {
        let headers = self.response.headers().values().map(|value| value.as_bytes());
        Haystack::of(&Vec::from_iter(headers.chain([self.response.body().as_ref()])).join(&b' '))
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(&self.response))
    }
}
