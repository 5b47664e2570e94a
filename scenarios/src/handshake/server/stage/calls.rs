//! Requests to the server, and what it said to them.

use http::{Method, StatusCode};
use sealcheck_harness::http::{Caller, Cut, Fault, Request, Response, Stalled, describe};
use sealcheck_harness::{Answer, Checked, Said, Stop};
use sealcheck_protocol::handshake::call::{Action, Call, Refusal, Reply, Route};

use super::{Agent, Stage};
use crate::unreadable;

pub struct Exchange<'a> {
    pub actor: &'a str,
    pub request: &'a Request,
    pub response: &'a Response,
}

/// What became of a request that the server was free to drop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Accepted,
    Refused,
    Unknown,
}

/// Whether the server took one more of something that it may limit, by a refusal or by a quota.
pub fn is_taken<T>(answer: &Answer<T>) -> Checked<bool> {
    if matches!(answer.said(), Said::Throttled(_)) { Ok(false) } else { answer.is_accepted() }
}

impl Stage {
    /// The request that `agent` would make, for a case to race or to spoil.
    pub fn request(&self, agent: &Agent, action: Action) -> Request {
        self.binding().request(&agent.credentials.call(action))
    }

    /// Makes a well-formed call, and reads the reply by the binding.
    pub async fn call(&self, agent: &Agent, action: Action) -> Checked<Answer<Reply>> {
        self.call_as(agent.name, &agent.credentials.call(action)).await
    }

    /// Sends any request, and gives the response if it was accepted. A redirect is a refusal.
    pub async fn send(&self, actor: &str, request: Request) -> Checked<Answer<Response>> {
        Ok(self.answer(self.respond_to(actor, request).await?))
    }

    /// The server's response to any request, whatever it says.
    pub async fn respond_to(&self, actor: &str, request: Request) -> Checked<Response> {
        self.spend(&request)?;
        let caller = &self.server.caller;
        caller.settle(self.exchange(caller, actor, request).await)
    }

    /// Sends `request` as an attack. `about` says what `attacker` does.
    pub async fn attack(&self, attacker: &str, about: &str, request: Request) -> Checked<Answer<Response>> {
        let sending = async {
            let answer = self.send(attacker, request).await?;
            answer.is_accepted().map(|_| answer)
        };
        self.attack_with(attacker, about, sending).await
    }

    /// An attack that `sending` carries to the server.
    pub async fn attack_with<T>(
        &self,
        attacker: &str,
        about: &str,
        sending: impl Future<Output = Checked<T>>,
    ) -> Checked<T> {
        self.was_attacked.set(true);
        self.cx.attack_with(attacker, about, sending).await
    }

    /// Sends `request` as an attack that the server only has to survive.
    ///
    /// Closing a connection with part of a request unread can destroy the reply, which `may_hang_up` allows for.
    pub async fn provoke(&self, attacker: &str, about: &str, request: Request, may_hang_up: bool) -> Checked {
        self.spend(&request)?;
        let sending = async {
            match self.exchange(&self.server.caller, attacker, request).await {
                Err(Fault::Closed(_)) if may_hang_up => Ok(()),
                Ok(response) if response.status() == StatusCode::NOT_IMPLEMENTED => Ok(()),
                outcome => self.answer(self.server.caller.settle(outcome)?).either_way().map(drop),
            }
        };
        self.attack_with(attacker, about, sending).await
    }

    /// Sends the requests one after another, over one connection if the server keeps it open.
    pub async fn on_one_connection(&self, requests: Vec<(&str, Request)>) -> Checked {
        let caller = self.server.caller.reusing_connections()?;
        for (actor, request) in requests {
            self.spend(&request)?;
            let outcome = match self.exchange(&caller, actor, request.clone()).await {
                // The server closed the connection just as it was used again.
                Err(Fault::Closed(_)) => self.exchange(&caller, actor, request).await,
                outcome => outcome,
            };
            self.answer(caller.settle(outcome)?).either_way()?;
        }
        Ok(())
    }

    /// Sends `request` as far as `cut`, where it stalls.
    pub async fn send_part(&self, actor: &str, request: &Request, cut: Cut) -> Checked<Stalled> {
        self.server.caller.named(actor).send_part(&self.cx, request, cut).await
    }

    /// Sends `request` once and waits nothing out, for a server that may be on its way down.
    pub async fn send_once(&self, actor: &str, request: Request) -> Checked<Option<Response>> {
        self.spend(&request)?;
        let response = self.server.caller.named(actor).send_once(&self.cx, request.clone()).await.ok();
        Ok(response.inspect(|response| self.watch(actor, &request, response)))
    }

    /// Releases the requests together. A server error among the replies is held against the server.
    pub async fn race(&self, requests: Vec<Request>) -> Checked<Vec<Option<Response>>> {
        self.was_attacked.set(true);
        let responses = self.server.caller.named("racers").race(&self.cx, requests.clone()).await?;
        for (request, response) in requests.iter().zip(&responses) {
            response.iter().for_each(|response| self.watch("a racer", request, response));
        }
        Ok(responses)
    }

    /// What became of each request in a race that somebody must win.
    pub async fn race_for_a_winner(&self, requests: Vec<Request>) -> Checked<Vec<Fate>> {
        let fates: Vec<Fate> =
            self.race(requests).await?.iter().map(|response| self.fate(response)).collect();
        if fates.contains(&Fate::Accepted) {
            return Ok(fates);
        }
        Err(Stop::inconclusive("The server accepted none of the racing requests."))
    }

    pub fn fate(&self, response: &Option<Response>) -> Fate {
        match response {
            Some(response) if self.binding().refusal_in(response).is_some() => Fate::Refused,
            Some(response) if response.status().is_success() => Fate::Accepted,
            _ => Fate::Unknown,
        }
    }

    pub(super) async fn call_as(&self, actor: &str, call: &Call) -> Checked<Answer<Reply>> {
        let (route, caller) = (call.action.route(), &self.server.caller);
        if matches!(route, Route::Publish | Route::CreateRoom | Route::Post) {
            self.allowance.spend()?;
        }
        let response = caller.settle(self.exchange(caller, actor, self.binding().request(call)).await)?;
        let reply = self.binding().read(route, &response);
        if route == Route::Register && reply.is_err() {
            self.conceal_all_in(&response);
        }
        match reply.map_err(unreadable)? {
            Reply::Refused(Refusal::Unauthorized) if self.has_aged() && route != Route::Register => Err(
                Stop::skip("The server's credentials expire when its clock moves, and no call renews them."),
            ),
            // A binding may read a 200 as a refusal too, as it does one with a null key.
            Reply::Refused(refusal) if refusal != Refusal::RateLimited => {
                Ok(Answer::of_server(&self.cx, Said::Refused(describe(&response))))
            }
            reply => Ok(self.answer(response).map(|_| reply)),
        }
    }

    fn answer(&self, response: Response) -> Answer<Response> {
        let said = match self.binding().refusal_in(&response) {
            Some(Refusal::RateLimited) => Said::Throttled(describe(&response)),
            None if response.status().is_success() => Said::Accepted(response),
            _ => Said::Refused(describe(&response)),
        };
        Answer::of_server(&self.cx, said)
    }

    async fn exchange(&self, caller: &Caller, actor: &str, request: Request) -> Result<Response, Fault> {
        let response = caller.named(actor).try_send(&self.cx, request.clone()).await?;
        self.watch(actor, &request, &response);
        Ok(response)
    }

    fn watch(&self, actor: &str, request: &Request, response: &Response) {
        (self.deployment.monitor)(self, &Exchange { actor, request, response });
    }

    fn spend(&self, request: &Request) -> Checked {
        if request.method() == Method::GET { Ok(()) } else { self.allowance.spend() }
    }
}

/// Takes out of a reply the part that its route always has.
pub(super) fn pick<T>(answer: Answer<Reply>, part: impl FnOnce(Reply) -> Option<T>) -> Answer<T> {
    answer.map(|reply| part(reply).expect("a binding reads a route as its own reply"))
}
