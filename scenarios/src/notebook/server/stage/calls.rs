//! One case's hold on a copy of the server, and the ways to call it.

use std::cell::{Ref, RefCell};
use std::net::Ipv4Addr;
use std::rc::Rc;

use http::StatusCode;
use sealcheck_harness::http::{Caller, Fault, Request, Response};
use sealcheck_harness::server::Server;
use sealcheck_harness::{Checked, Context, Lease, Stop};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::{DAY_SECONDS, NOTEBOOKS_PER_ADDRESS_PER_DAY};
use sealcheck_protocol::notebook::reply::Route;

use super::exchange::Exchange;
use super::needs::Needs;
use super::target::{Memory, Target};

/// How many loopback addresses after 127.0.0.1 are handed out, in turn.
const ADDRESSES: usize = 250;

/// No valid request is this long, so a server may drop the connection before it has read all of one that is.
const OVERSIZE_BYTES: usize = 12_000;

/// After this long, nothing counts against a daily quota, even where the day before is weighed in.
const TWO_DAYS: u64 = 2 * DAY_SECONDS + 60;

/// Cheap to clone.
#[derive(Clone)]
pub struct Stage {
    pub cx: Context,
    pub target: Rc<Target>,
    pub needs: Rc<Needs>,
    state: Rc<State>,
}

#[derive(Default)]
struct State {
    server: RefCell<Option<Rc<Lease<Server<Memory>>>>>,
    /// These two are kept only for a case that has a monitor.
    exchanges: RefCell<Vec<Exchange>>,
    credentials: RefCell<Vec<Credentials>>,
}

/// The request that makes `call`, relative to the server's base URL.
pub fn request(call: &Call) -> Request {
    call.to_request("").expect("ids and capabilities are the suite's own, and fit in a request")
}

/// `request` with another path and query.
pub fn readdressed(mut request: Request, uri: &str) -> Request {
    *request.uri_mut() = uri.parse().expect("the suite's own paths are valid");
    request
}

impl Stage {
    pub async fn new(cx: &Context, target: &Rc<Target>, needs: &Needs) -> Checked<Self> {
        let (target, needs) = (Rc::clone(target), Rc::new(needs.clone()));
        let stage = Self { cx: cx.clone(), target, needs, state: Rc::default() };
        stage.take_a_server(&stage.needs).await?;
        Ok(stage)
    }

    /// Meets the case's needs anew, for a story that is told again. Its notebooks are of no more use.
    pub async fn start_over(&self) -> Checked {
        self.cx.start_over();
        self.take_a_server(&self.needs).await
    }

    pub(super) async fn take_an_unused_server(&self) -> Checked {
        self.take_a_server(&Needs::unused_server()).await
    }

    async fn take_a_server(&self, needs: &Needs) -> Checked {
        self.state.server.take();
        let server = self.target.lease(&self.cx, needs).await?;
        self.state.server.replace(Some(Rc::new(server)));
        self.make_room_for(needs.creates)
    }

    pub fn server(&self) -> Rc<Lease<Server<Memory>>> {
        self.state.server.borrow().clone().expect("a case that could not start over has ended")
    }

    pub fn binding(&self) -> &NotebookBinding {
        &self.target.setup.binding.notebook
    }

    /// Skips a case that sends a flood, if the server is on another machine.
    pub fn must_be_local(&self) -> Checked {
        if self.target.setup.target.is_remote() {
            return Err(Stop::skip(
                "This sends a flood, which a remote server is spared. Run it on this machine.",
            ));
        }
        Ok(())
    }

    /// Skips a case that would pass on a clock that stands still, unless the clock is known to move.
    pub fn must_have_a_proven_clock(&self) -> Checked {
        match self.target.clock_is_proven.get() {
            true => Ok(()),
            false => Err(Stop::skip("The server has no quota by which to show that its clock moves.")),
        }
    }

    pub fn new_credentials(&self) -> Credentials {
        let credentials = Credentials::generate(self.binding(), &mut self.cx.secrets());
        self.guard(&credentials);
        credentials
    }

    /// Keeps these out of our own output if they outlive the run, and has a monitor look for them in the server's.
    pub fn guard(&self, credentials: &Credentials) {
        if !self.target.servers.starts_empty() {
            credentials.secrets().for_each(|secret| self.cx.conceal(secret));
        }
        if self.needs.monitor.is_some() {
            self.state.credentials.borrow_mut().push(credentials.clone());
        }
    }

    pub fn guarded(&self) -> Ref<'_, Vec<Credentials>> {
        self.state.credentials.borrow()
    }

    /// Every reply so far, for a case that has a monitor.
    pub fn exchanges(&self) -> Ref<'_, Vec<Exchange>> {
        self.state.exchanges.borrow()
    }

    /// The caller at 127.0.0.1.
    pub fn caller(&self) -> Caller {
        self.server().caller.clone()
    }

    /// A caller at an address that this server has not seen lately, where there is one, and else the usual caller.
    pub fn other_caller(&self) -> Checked<Caller> {
        if !self.target.has_addresses {
            return Ok(self.caller());
        }
        let memory = &self.server().memory;
        let used = memory.addresses_used.replace(memory.addresses_used.get() + 1);
        self.caller().at_address(Ipv4Addr::new(127, 0, 0, 2 + (used % ADDRESSES) as u8).into())
    }

    /// A caller whose address has room for this many creates, or its whole quota.
    pub fn creator_of(&self, creates: usize) -> Checked<Caller> {
        self.make_room_for(creates)?;
        self.other_caller()
    }

    /// Where notebooks are scarce and the clock moves, waits for a day on which these creates fit.
    fn make_room_for(&self, creates: usize) -> Checked {
        let today = self.server().memory.creates_today.get();
        let is_short = today > 0 && today + creates > NOTEBOOKS_PER_ADDRESS_PER_DAY;
        match is_short && self.target.is_crowded() && self.target.clock_is_proven.get() {
            true => self.advance_clock(TWO_DAYS),
            false => Ok(()),
        }
    }

    pub async fn call(&self, call: &Call) -> Checked<Exchange> {
        self.send(call.route(), request(call)).await
    }

    /// Asks for a notebook with these credentials, and expects nothing.
    pub async fn register(&self, credentials: &Credentials) -> Checked<Exchange> {
        self.call(&Call::Create(credentials.registration(self.binding()))).await
    }

    /// Sends a request. Each create comes from an address of its own, to keep clear of the limit on one address.
    pub async fn send(&self, route: Route, request: Request) -> Checked<Exchange> {
        self.send_from(&self.caller_for(route)?, route, request).await
    }

    pub async fn send_from(&self, caller: &Caller, route: Route, request: Request) -> Checked<Exchange> {
        self.count(route, 1);
        self.settle(route, caller.try_send(&self.cx, request).await)
    }

    /// Sends a request that no honest client would. `None` means that the server dropped an oversized one, as it may.
    pub async fn send_hostile(&self, route: Route, request: Request) -> Checked<Option<Exchange>> {
        let headers: usize = request.headers().values().map(|value| value.len()).sum();
        let size = request.body().len() + request.uri().to_string().len() + headers;
        let caller = self.caller_for(route)?;
        self.count(route, 1);
        match caller.try_send(&self.cx, request).await {
            Err(Fault::Closed(_)) if size > OVERSIZE_BYTES => Ok(None),
            // With every quota known to have room, a 503 is a server error.
            outcome if self.target.servers.starts_empty() => {
                Ok(Some(self.read(route, caller.settle(outcome)?)))
            }
            outcome => self.settle(route, outcome).map(Some),
        }
    }

    /// Sends a request once, to a server that may be failing. `None` stands for no reply, or a server error.
    pub async fn try_send(&self, route: Route, request: Request) -> Checked<Option<Exchange>> {
        let caller = self.caller_for(route)?;
        self.count(route, 1);
        let response = caller.send_once(&self.cx, request).await.ok();
        Ok(response.filter(|it| !it.status().is_server_error()).map(|it| self.read(route, it)))
    }

    /// Releases the requests together. `None` stands for an unknown outcome. A server error is held against the
    /// server, and the case goes on.
    pub async fn race(
        &self,
        caller: &Caller,
        route: Route,
        requests: Vec<Request>,
    ) -> Checked<Vec<Option<Exchange>>> {
        self.count(route, requests.len());
        let responses = caller.race(&self.cx, requests).await?;
        Ok(responses.into_iter().map(|response| Some(self.read(route, response?))).collect())
    }

    /// An attack that `sending` carries. `about` says what the attacker does, as in "looks for a directory".
    pub async fn attack<T>(&self, about: &str, sending: impl Future<Output = Checked<T>>) -> Checked<T> {
        self.cx.attack_with("suite", about, sending).await
    }

    /// Kills the server without warning. [`Self::restart`] must follow.
    pub async fn kill(&self) -> Checked {
        self.server().kill(&self.cx).await
    }

    /// Kills the server and starts it again on the same data.
    pub async fn restart(&self) -> Checked {
        self.server().restart(&self.cx).await
    }

    /// Lets time pass on the server's clock.
    pub fn advance_clock(&self, seconds: u64) -> Checked {
        self.target.require_clock()?;
        if seconds >= TWO_DAYS {
            self.server().memory.creates_today.set(0);
        }
        self.server().advance_clock(&self.cx, seconds)
    }

    /// Seconds since 1970, by the clock that the server has been told to keep.
    pub fn now(&self) -> u64 {
        self.server().now()
    }

    /// What a case makes of an outcome that it got from a caller of its own.
    pub fn settle(&self, route: Route, outcome: Result<Response, Fault>) -> Checked<Exchange> {
        let may_meet_a_quota = matches!(route, Route::Create | Route::Append);
        let response = match outcome {
            Ok(response) if may_meet_a_quota && response.status() == StatusCode::SERVICE_UNAVAILABLE => {
                response
            }
            outcome => self.server().caller.settle(outcome)?,
        };
        Ok(self.read(route, response))
    }

    fn read(&self, route: Route, response: Response) -> Exchange {
        let quota_met = |response: &Response| self.target.quota_met(&self.server().memory, route, response);
        let exchange = Exchange::read(&self.cx, self.binding(), route, response, quota_met);
        // A refused create is sent again to tell a quota from a limiter, and a server may count each try.
        if route == Route::Create && exchange.is_over_quota() && self.target.servers.starts_empty() {
            self.server().retire();
        }
        if self.needs.monitor.is_some() {
            self.state.exchanges.borrow_mut().push(exchange.clone());
        }
        exchange
    }

    fn caller_for(&self, route: Route) -> Checked<Caller> {
        if route == Route::Create { self.creator_of(1) } else { Ok(self.caller()) }
    }

    fn count(&self, route: Route, requests: usize) {
        if route == Route::Create {
            self.target.count_creates(&self.server(), requests);
        }
    }
}
