//! Calls to a server whose dialect is not known yet.

use std::sync::LazyLock;

use http::StatusCode;
use sealcheck_harness::http::{Caller, describe};
use sealcheck_harness::server::Launched;
use sealcheck_harness::{Checked, Context, Stop, Target};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::budget::quota_advice;
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};
use sealcheck_protocol::{Request, Response};

use super::refusals::says_no;
use crate::Setup;

pub struct Line {
    pub cx: Context,
    /// Put before each path. A running server's URL has its own, so there this is empty.
    pub base_path: String,
    /// Whether what is spent on the server stays spent.
    pub is_budgeted: bool,
    target: Target,
    caller: Caller,
    launched: Option<Launched>,
}

impl Line {
    pub async fn open(setup: &Setup) -> Checked<Self> {
        let cx = Context::new(&setup.options, "notebook/init", setup.target.url().is_some());
        let (caller, launched) = connect(&cx, &setup.target).await?;
        Ok(Self {
            base_path: if launched.is_some() { setup.binding.notebook.base_path() } else { "" }.into(),
            is_budgeted: setup.budgeted_url().is_some(),
            target: setup.target.clone(),
            cx,
            caller,
            launched,
        })
    }

    pub fn is_launched(&self) -> bool {
        self.launched.is_some()
    }

    /// Swaps a launched server for a new one, whose quotas are unused.
    pub async fn start_afresh(&mut self) -> Checked {
        (self.caller, self.launched) = connect(&self.cx, &self.target).await?;
        Ok(())
    }

    pub fn request(&self, call: &Call) -> Checked<Request> {
        call.to_request(&self.base_path)
            .map_err(|error| Stop::inconclusive(format!("A request could not be built: {error}.")))
    }

    /// Sends a call that any server should be able to answer.
    pub async fn send(&self, call: &Call) -> Checked<Response> {
        self.caller.send(&self.cx, self.request(call)?).await
    }

    /// Sends a guess. Only a server that cannot be reached, or hangs, ends the search.
    pub async fn venture(&self, request: Request) -> Checked<Response> {
        match self.caller.try_send(&self.cx, request).await {
            Ok(response) => Ok(response),
            fault => self.caller.settle(fault),
        }
    }

    /// `None` if either capability gets through on either route. That all four do is a rule, and not for `init` to ask.
    pub async fn refusal_to_open(&self, credentials: &Credentials) -> Checked<Option<Response>> {
        let mut refusal = None;
        for capability in [&credentials.write, &credentials.read] {
            for call in [credentials.metadata(Some(capability)), credentials.page(Some(capability), 0, 1)] {
                refusal = Some(self.send(&call).await?).filter(says_no);
                if refusal.is_none() {
                    return Ok(None);
                }
            }
        }
        Ok(refusal)
    }

    /// The stop for an honest call that was refused.
    pub fn refused(&self, route: Route, response: &Response, what: &str, advice: &str) -> Stop {
        let (what, advice) = match is_quota(response) {
            true => ("The server's quota is used up.", quota_advice(route, response)),
            false => (what, advice.into()),
        };
        Stop::inconclusive(what).received(self.cx.presentable(&describe(response))).diagnosis(advice)
    }
}

async fn connect(cx: &Context, target: &Target) -> Checked<(Caller, Option<Launched>)> {
    match target {
        Target::Url(url) => Ok((Caller::for_url(cx.options(), url)?, None)),
        Target::Command(command) => {
            let server = Launched::launch(cx, command).await?;
            Ok((server.caller(cx, "")?, Some(server)))
        }
    }
}

pub fn is_quota(response: &Response) -> bool {
    static USUAL: LazyLock<NotebookBinding> = LazyLock::new(NotebookBinding::default);
    USUAL.read(Route::Create, response) == Ok(Reply::Refused(Refusal::QuotaExceeded))
}

/// Whether a create, which needs no credential, got what servers say to a path that they do not have.
pub fn is_no_route(response: &Response) -> bool {
    let status = response.status();
    status.is_redirection()
        || matches!(
            status,
            StatusCode::UNAUTHORIZED
                | StatusCode::NOT_FOUND
                | StatusCode::METHOD_NOT_ALLOWED
                | StatusCode::NOT_IMPLEMENTED
        )
}
