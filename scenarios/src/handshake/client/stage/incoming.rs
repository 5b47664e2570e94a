//! One call of the client, as an interceptor sees it.

use http::StatusCode;
use sealcheck_harness::http::{Action as Served, Request, Response};
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Call, Refusal, Reply, Route};
use sealcheck_protocol::handshake::host::Host as State;

use super::posted::Meaning;

/// Answers the calls that it wants to. The honest host answers those for which it gives `None`.
pub trait Interceptor: FnMut(&mut Incoming) -> Option<Served> + 'static {}

impl<F: FnMut(&mut Incoming) -> Option<Served> + 'static> Interceptor for F {}

pub struct Incoming<'a> {
    pub request: &'a Request,
    /// For a post, what its box is.
    pub(super) meaning: Option<Meaning>,
    pub call: &'a Call,
    pub(super) binding: &'a HandshakeBinding,
    pub(super) state: &'a mut State,
    pub(super) now: u64,
    /// The honest host's reply, once it has carried the call out.
    pub(super) handled: Option<Reply>,
    /// What the host does to this call, if that is an attack.
    pub(super) attack: Option<String>,
}

impl Incoming<'_> {
    pub fn route(&self) -> Route {
        self.call.action.route()
    }

    pub fn is_look_up(&self) -> bool {
        matches!(self.route(), Route::Key | Route::History)
    }

    pub fn is_post(&self) -> bool {
        self.meaning.is_some()
    }

    pub fn is_challenge(&self) -> bool {
        self.meaning == Some(Meaning::Challenge)
    }

    pub fn is_answer(&self) -> bool {
        matches!(self.meaning, Some(Meaning::Answer(_)))
    }

    /// Lets the honest host carry the call out, once, and gives its reply.
    pub fn honest(&mut self) -> Reply {
        self.handled.get_or_insert_with(|| self.state.handle(self.call, self.now)).clone()
    }

    /// As [`Self::honest`], as it would go on the wire.
    pub fn honest_response(&mut self) -> Response {
        let reply = self.honest();
        self.binding.render(self.request, &reply)
    }

    /// Serves the honest reply after a change.
    pub fn rewrite(&mut self, change: impl FnOnce(&mut Reply)) -> Served {
        let mut reply = self.honest();
        change(&mut reply);
        Served::Reply(self.binding.render(self.request, &reply))
    }

    /// Serves an error with this status.
    pub fn refuse(&self, status: u16) -> Served {
        let refusal = match status {
            401 => Refusal::Unauthorized,
            403 => Refusal::Forbidden,
            404 => Refusal::NotFound,
            429.. => Refusal::RateLimited,
            _ => Refusal::InvalidRequest,
        };
        let mut response = self.binding.render(self.request, &Reply::Refused(refusal));
        *response.status_mut() = StatusCode::from_u16(status).expect("the status has three digits");
        Served::Reply(response)
    }
}
