//! What a case acts on: one server, the notebooks on it, and the means to kill it or move its clock.

mod answer;
mod bulk;
mod entries;
mod history;
mod needs;
mod notebook;
mod spender;
mod venue;

use std::net::Ipv4Addr;
use std::rc::Rc;

use sealcheck_harness::http::{Caller, Fault, Request, Response};
use sealcheck_harness::{Checked, Context, Kind, Server, Stop};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::budget::quota_advice;
pub use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Refusal, Route};

pub use self::answer::Answer;
pub use self::bulk::Bulk;
pub use self::needs::{Control, Cost, Needs};
pub use self::notebook::{Notebook, Stored};
pub use self::spender::{Quota, Spender};
pub use self::venue::Venue;
use self::venue::{Booking, Site};

/// How many loopback addresses after 127.0.0.1 are handed out, in turn.
const ADDRESSES: usize = 250;

/// No valid request is this long, so a server may drop the connection before it has read all of one that is.
const OVERSIZE_BYTES: usize = 12_000;

pub struct Stage {
    pub cx: Context,
    pub venue: Rc<Venue>,
    booking: Booking,
    needs: Needs,
}

/// Files an accusation under a requirement, unless a more specific step has named one already.
pub trait Attribution {
    fn under(self, requirement: &str) -> Self;
}

impl<T> Attribution for Checked<T> {
    fn under(self, requirement: &str) -> Self {
        self.map_err(|stop| if stop.requirement.is_none() { stop.under(requirement) } else { stop })
    }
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
    fn new(cx: &Context, venue: &Rc<Venue>, booking: Booking, needs: &Needs) -> Self {
        Self { cx: cx.clone(), venue: Rc::clone(venue), booking, needs: needs.clone() }
    }

    /// Another stage with the same needs, for a case that starts over.
    pub async fn afresh(&self) -> Checked<Self> {
        self.cx.set_hostile(false);
        self.venue.stage(&self.cx, &self.needs).await
    }

    pub fn binding(&self) -> &NotebookBinding {
        &self.venue.setup.binding.notebook
    }

    pub fn is_launched(&self) -> bool {
        self.site().server.is_some()
    }

    /// Skips a case that sends a flood, if the server is on another machine.
    pub fn must_be_local(&self) -> Checked {
        if self.venue.setup.target.is_remote() {
            return Err(Stop::skip(
                "This sends a flood, which a remote server is spared. Run it on this machine.",
            ));
        }
        Ok(())
    }

    /// The case's notebook, in the state that its needs ask for.
    pub async fn notebook(&self) -> Checked<Notebook<'_>> {
        if let (Some(shelf), Some([slot, _]), Some(cost)) =
            (self.venue.shelf(), self.needs.turn.get(), self.needs.cost)
        {
            return shelf.lend(self, slot, cost.appends, cost.neighbour_appends.is_none()).await;
        }
        let mut notebook = self.create().await?;
        notebook.grow(self.needs.notes).await?;
        notebook.verify().await?;
        if self.needs.restarted {
            // Reading the case's own notebook here could warm a cache, and hide what a restart has lost.
            let mut witness = self.create().await?;
            witness.add().await?;
            self.restart().await?;
            witness.must_be_intact("a kill and a restart").await.under("NS-12")?;
        }
        Ok(notebook.allowing(self.needs.cost.map(|cost| cost.appends)))
    }

    /// A second notebook that has notes, and whose capabilities the server has seen at work.
    pub async fn neighbour(&self) -> Checked<Notebook<'_>> {
        let allowance = self.needs.cost.map(|cost| cost.neighbour_appends.unwrap_or(0));
        if let (Some(shelf), Some([_, slot])) = (self.venue.shelf(), self.needs.turn.get()) {
            return shelf.lend(self, slot, allowance.unwrap_or(0), false).await;
        }
        let mut neighbour = self.create().await?;
        neighbour.add().await?;
        neighbour.verify().await?;
        Ok(neighbour.allowing(allowance))
    }

    pub fn new_credentials(&self) -> Credentials {
        let credentials = Credentials::generate(self.binding(), &mut self.cx.secrets());
        if !self.is_launched() {
            credentials.secrets().for_each(|secret| self.cx.conceal(secret));
        }
        credentials
    }

    /// A new, empty notebook.
    pub async fn create(&self) -> Checked<Notebook<'_>> {
        self.create_with(self.new_credentials()).await.under("NS-01")
    }

    pub async fn create_with(&self, credentials: Credentials) -> Checked<Notebook<'_>> {
        let answer = self.call(&Call::Create(credentials.registration(self.binding()))).await?;
        self.must_accept(&answer, "a well-formed create")?;
        Ok(Notebook::empty(self, credentials))
    }

    /// The caller at 127.0.0.1.
    pub fn caller(&self) -> &Caller {
        &self.site().caller
    }

    /// A caller at an address that this server has not seen lately.
    pub fn new_address(&self) -> Checked<Caller> {
        let used = self.site().addresses_used.replace(self.site().addresses_used.get() + 1);
        let address = Ipv4Addr::new(127, 0, 0, 2 + (used % ADDRESSES) as u8);
        self.caller().at_address(address.into())
    }

    /// A new address where the target allows it, and else the usual one.
    pub fn any_address(&self) -> Checked<Caller> {
        if self.venue.has_addresses { self.new_address() } else { Ok(self.caller().clone()) }
    }

    pub async fn call(&self, call: &Call) -> Checked<Answer> {
        self.send(call.route(), request(call)).await
    }

    /// Sends a request. Each create comes from an address of its own, to keep clear of the limit on one address.
    pub async fn send(&self, route: Route, request: Request) -> Checked<Answer> {
        match route {
            Route::Create => self.send_from(&self.any_address()?, route, request).await,
            _ => self.send_from(self.caller(), route, request).await,
        }
    }

    pub async fn send_from(&self, caller: &Caller, route: Route, request: Request) -> Checked<Answer> {
        self.count(route, 1);
        self.settle(route, caller.try_send(&self.cx, request).await)
    }

    /// Sends hostile input. `None` means that the server dropped an oversized request, as it may.
    pub async fn send_hostile(&self, route: Route, request: Request) -> Checked<Option<Answer>> {
        let headers: usize = request.headers().values().map(|value| value.len()).sum();
        let size = request.body().len() + request.uri().to_string().len() + headers;
        let caller = if route == Route::Create { self.any_address()? } else { self.caller().clone() };
        self.count(route, 1);
        match caller.try_send(&self.cx, request).await {
            Err(Fault::Closed(_)) if size > OVERSIZE_BYTES => Ok(None),
            outcome => self.settle(route, outcome).map(Some),
        }
    }

    /// Sends a request whose outcome may stay unknown: `None` stands for no reply, or a server error.
    pub async fn try_send(&self, route: Route, request: Request) -> Option<Answer> {
        self.count(route, 1);
        self.known(route, self.caller().try_send(&self.cx, request).await)
    }

    /// Releases the requests together. `None` stands for an unknown outcome.
    pub async fn race(&self, caller: &Caller, route: Route, requests: Vec<Request>) -> Vec<Option<Answer>> {
        self.count(route, requests.len());
        self.cx.act("suite", &format!("releases {} requests together", requests.len()));
        let outcomes = caller.race(&self.cx, requests).await;
        outcomes.into_iter().map(|outcome| self.known(route, outcome)).collect()
    }

    /// Accuses the server of refusing `what`. A quota is never held against it here.
    pub fn must_accept(&self, answer: &Answer, what: &str) -> Checked {
        match answer.refusal() {
            None => answer.reply().map(drop),
            Some(Refusal::QuotaExceeded) => Err(self.quota_met(answer)),
            Some(_) => {
                Err(Stop::accuse(format!("The server refused {what}.")).expected("success").received(answer))
            }
        }
    }

    pub fn unless_quota(&self, answer: Answer) -> Checked<Answer> {
        match answer.refusal() {
            Some(Refusal::QuotaExceeded) => Err(self.quota_met(&answer)),
            _ => Ok(answer),
        }
    }

    /// The end of a case that met a quota which it did not set out to test.
    pub fn quota_met(&self, answer: &Answer) -> Stop {
        if self.is_launched() {
            return Stop::inconclusive(
                "A quota refused the case, though it kept within the published limits.",
            )
            .received(answer)
            .diagnosis("See what NS-15 says about this server's quotas.");
        }
        let advice = quota_advice(answer.route, &answer.response);
        if self.venue.setup.options.disposable {
            return Stop::skip(format!("The server's quota is used up. {advice}"));
        }
        Stop::new(Kind::Wiring, "The server's quota is used up, which is no fault.")
            .received(answer)
            .diagnosis(advice)
    }

    pub async fn kill(&self) -> Checked {
        self.server()?.kill(&self.cx).await;
        Ok(())
    }

    /// Kills the server and starts it again on the same folder.
    pub async fn restart(&self) -> Checked {
        self.server()?.restart(&self.cx).await
    }

    /// Lets time pass on the server's clock.
    pub fn pass(&self, seconds: u64) -> Checked {
        self.server()?.advance_clock(&self.cx, seconds)
    }

    /// Seconds since 1970, by the clock that the server has been told to keep.
    pub fn now(&self) -> Checked<u64> {
        let real = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Ok(real + self.server()?.clock_offset())
    }

    fn server(&self) -> Checked<&Server> {
        let not_ours = || Stop::skip("This needs a server that sealcheck launches. Give its command.");
        self.site().server.as_ref().ok_or_else(not_ours)
    }

    fn site(&self) -> &Site {
        &self.booking.site
    }

    fn count(&self, route: Route, requests: usize) {
        if route == Route::Create {
            self.site().creates.update(|creates| creates + requests);
        }
    }

    fn settle(&self, route: Route, outcome: Result<Response, Fault>) -> Checked<Answer> {
        if outcome.is_err() {
            self.site().broke_down.set(true);
        }
        Ok(Answer::read(self.binding(), route, self.caller().settle(outcome)?))
    }

    fn known(&self, route: Route, outcome: Result<Response, Fault>) -> Option<Answer> {
        Some(Answer::read(self.binding(), route, self.caller().settle(outcome).ok()?))
    }
}
