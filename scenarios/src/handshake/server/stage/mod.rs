//! One server, lent to one case, and the calls that a case makes on it.

mod agents;
mod answer;
mod keys;
mod rooms;
mod shelf;
mod time;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

pub use agents::Agent;
pub use answer::{Answer, Fate};
use http::{Method, StatusCode};
pub use keys::KeyState;
pub use rooms::Room;
use sealcheck_harness::http::{Caller, Fault, Request, Response, describe};
use sealcheck_harness::{Checked, Context, Lease, Server, Stop, Target};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Action, Call, Credentials, Refusal, Reply, Route};
pub use shelf::{SAVED_AGENTS, Shelf};
pub use time::{Clock, DAY};

use crate::{Setup, unreadable};

/// A credential this short could turn up in a reply by chance.
const TELLING_LENGTH: usize = 8;

/// A server, and what earlier cases learned about it.
pub struct Site {
    server: Option<Server>,
    caller: Caller,
    clock_is_proven: Cell<bool>,
    agent_ids: RefCell<BTreeSet<String>>,
}

impl Site {
    pub async fn open(cx: &Context, setup: &Setup) -> Checked<Self> {
        let (caller, server) = match &setup.target {
            Target::Url(url) => (Caller::for_url(&setup.options, url)?, None),
            Target::Command(command) => {
                let server = Server::launch(cx, command).await?;
                (server.caller(cx, setup.binding.handshake.base_path())?, Some(server))
            }
        };
        Ok(Self { server, caller, clock_is_proven: Cell::default(), agent_ids: RefCell::default() })
    }

    pub fn is_up(&self) -> bool {
        self.server.as_ref().is_none_or(Server::is_running)
    }
}

pub struct Stage {
    pub cx: Context,
    binding: Arc<Binding>,
    site: Lease<Site>,
    shelf: Option<Rc<Shelf>>,
    /// How many more writes the case may make, where there is a limit.
    allowance: Cell<Option<u32>>,
    /// The agents of this case, whose credentials no reply may give away.
    cast: RefCell<Vec<Credentials>>,
    /// Whether the server has been attacked.
    was_attacked: Cell<bool>,
    clock_at_start: u64,
}

impl Stage {
    pub fn new(
        cx: &Context,
        setup: &Setup,
        site: Lease<Site>,
        shelf: Option<Rc<Shelf>>,
        allowance: Option<u32>,
    ) -> Self {
        Self {
            cx: cx.clone(),
            binding: Arc::clone(&setup.binding),
            clock_at_start: site.server.as_ref().map_or(0, Server::clock_offset),
            site,
            shelf,
            allowance: allowance.into(),
            cast: RefCell::default(),
            was_attacked: Cell::default(),
        }
    }

    pub fn binding(&self) -> &HandshakeBinding {
        &self.binding.handshake
    }

    pub fn is_launched(&self) -> bool {
        self.site.server.is_some()
    }

    /// After a case has stopped, keeps a server that may be damaged from later cases.
    pub fn retire_server_if(&self, broke_down: bool) {
        if self.site.server.is_some() && (broke_down || self.was_attacked.get()) {
            self.site.discard();
        }
    }

    /// Records the attacker's move. A crash, hang or server error from here on is a missing hardening.
    pub fn attack(&self, attacker: &str, summary: &str) {
        self.was_attacked.set(true);
        self.cx.attack(attacker, summary);
    }

    /// The request that `agent` would make, for a case to race or to spoil.
    pub fn request(&self, agent: &Agent, action: Action) -> Request {
        self.binding().request(&agent.credentials.call(action))
    }

    /// Makes a well-formed call, and reads the reply by the binding.
    pub async fn ask(&self, agent: &Agent, action: Action) -> Checked<Answer<Reply>> {
        self.call(agent.name, &agent.credentials.call(action)).await
    }

    /// Sends any request, and gives the response if it was accepted. A redirect is a refusal.
    pub async fn attempt(&self, actor: &str, request: Request) -> Checked<Answer<Response>> {
        let caller = &self.site.caller;
        self.spend(request.method() != Method::GET)?;
        let response = caller.settle(self.deliver(caller, actor, request).await)?;
        if self.is_limited(&response) {
            return Err(rate_limited());
        }
        Ok(if self.accepts(&response) {
            Answer::Accepted(response)
        } else {
            Answer::Refused(describe(&response))
        })
    }

    /// Sends any request, for a case that does not care whether it is accepted.
    ///
    /// Closing a connection with part of a request unread can destroy the reply, which `may_hang_up` allows for.
    pub async fn provoke(&self, actor: &str, request: Request, may_hang_up: bool) -> Checked {
        self.spend(request.method() != Method::GET)?;
        match self.deliver(&self.site.caller, actor, request).await {
            Err(Fault::Closed(_)) if may_hang_up => Ok(()),
            Ok(response) if response.status() == StatusCode::NOT_IMPLEMENTED => Ok(()),
            Ok(response) if self.is_limited(&response) => Err(rate_limited()),
            outcome => self.site.caller.settle(outcome).map(drop),
        }
    }

    /// Sends the requests one after another, over one connection if the server keeps it open.
    pub async fn on_one_connection(&self, requests: Vec<(&str, Request)>) -> Checked {
        let caller = self.site.caller.reusing_connections()?;
        for (actor, request) in requests {
            self.spend(true)?;
            match self.deliver(&caller, actor, request).await {
                Err(Fault::Closed(_)) => {}
                outcome => drop(caller.settle(outcome)?),
            }
        }
        Ok(())
    }

    /// Releases the requests together. A server under that load may drop some, or answer them with an error.
    pub async fn race(&self, requests: Vec<Request>) -> Checked<Vec<Fate>> {
        let caller = self.site.caller.named("racers");
        let fate = |outcome: Result<Response, Fault>| match outcome {
            Ok(response) if self.accepts(&response) => Ok(Fate::Accepted),
            Ok(response) if !response.status().is_server_error() => Ok(Fate::Refused),
            Err(Fault::Hang(_)) => caller.settle(outcome).map(|_| Fate::Unknown),
            _ => Ok(Fate::Unknown),
        };
        let outcomes = caller.race(&self.cx, requests).await;
        if outcomes.iter().all(|outcome| outcome.as_ref().is_ok_and(|response| self.is_limited(response))) {
            return Err(rate_limited());
        }
        outcomes.into_iter().map(fate).collect()
    }

    async fn call(&self, actor: &str, call: &Call) -> Checked<Answer<Reply>> {
        let route = call.action.route();
        self.spend(matches!(route, Route::Publish | Route::CreateRoom | Route::Post))?;
        let caller = &self.site.caller;
        let response = caller.settle(self.deliver(caller, actor, self.binding().request(call)).await)?;
        let reply = self.binding().read(route, &response);
        if route == Route::Register && reply.is_err() {
            self.conceal_all_in(&response);
        }
        match reply.map_err(unreadable)? {
            Reply::Refused(Refusal::RateLimited) => Err(rate_limited()),
            Reply::Refused(Refusal::Unauthorized) if self.has_aged() && route != Route::Register => Err(
                Stop::skip("The server's credentials expire when its clock moves, and no call renews them."),
            ),
            Reply::Refused(_) => Ok(Answer::Refused(describe(&response))),
            reply => Ok(Answer::Accepted(reply)),
        }
    }

    fn is_limited(&self, response: &Response) -> bool {
        self.binding().refusal_in(response) == Some(Refusal::RateLimited)
    }

    fn accepts(&self, response: &Response) -> bool {
        response.status().is_success() && self.binding().refusal_in(response).is_none()
    }

    /// Sends a request, and watches the reply for a credential that the request did not hold.
    async fn deliver(&self, caller: &Caller, actor: &str, request: Request) -> Result<Response, Fault> {
        let sent = text_of(request.headers(), request.uri().to_string().as_bytes());
        let own = self.binding().credentials_in(&request).map(|own| own.api_key).unwrap_or_default();
        let response = caller.named(actor).try_send(&self.cx, request).await?;
        let received = text_of(response.headers(), response.body());
        let is_leaked = |agent: &&Credentials| {
            let key = &agent.api_key;
            key.len() >= TELLING_LENGTH && received.contains(key) && !sent.contains(key) && !own.contains(key)
        };
        if let Some(owner) = self.cast.borrow().iter().find(is_leaked) {
            let finding =
                Stop::accuse(format!("A reply to {actor} holds the credential of agent {}.", owner.agent_id));
            self.cx.observe(finding.under("HS-26").received(describe(&response)));
        }
        Ok(response)
    }

    fn spend(&self, is_write: bool) -> Checked {
        let Some(left) = self.allowance.get().filter(|_| is_write) else { return Ok(()) };
        let overdrawn =
            || Stop::inconclusive("The case would spend more than it declared. Please report it.");
        self.allowance.set(Some(left.checked_sub(1).ok_or_else(overdrawn)?));
        Ok(())
    }
}

fn rate_limited() -> Stop {
    Stop::skip(
        "The server is limiting calls. Raise its limits for the test, or try again when they have reset.",
    )
}

fn text_of(headers: &http::HeaderMap, rest: &[u8]) -> String {
    let parts: Vec<&[u8]> = headers.values().map(http::HeaderValue::as_bytes).chain([rest]).collect();
    String::from_utf8_lossy(&parts.join(&b'\n')).into_owned()
}
