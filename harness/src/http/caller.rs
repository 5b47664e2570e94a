//! Calls to a server under test, each recorded in the case's transcript.

use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};
use http::StatusCode;
use http::header::CONTENT_LENGTH;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::Barrier;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use url::Url;

use super::throttle::{Wait, is_unavailable, may_be_throttling};
use super::transport::Route;
use super::{Endpoint, Fault, Request, Response, Transport, describe};
use crate::process::Logs;
use crate::{Checked, Context, Kind, Options, Stop};

/// How long racing requests wait for each other. A server with a short backlog never lets them all connect.
const STARTING_LINE: Duration = Duration::from_millis(250);

/// Throttling is waited out for this many times the deadline of one request.
const THROTTLED_DEADLINES: u32 = 3;

const POLL: Duration = Duration::from_millis(5);

/// It waits out throttling, and slows down to what the server takes. Cheap to clone.
#[derive(Clone)]
pub struct Caller {
    endpoint: Rc<Endpoint>,
    base_path: String,
    pub(super) actor: String,
    route: Route,
    pub(super) deadline: Duration,
    transport: Transport,
}

impl Caller {
    /// A caller for the running server at `base`.
    pub fn for_url(options: &Options, base: &Url) -> Checked<Self> {
        Self::new(options, &Rc::new(Endpoint::default().at(base)), "")
    }

    pub(crate) fn new(options: &Options, endpoint: &Rc<Endpoint>, base_path: &str) -> Checked<Self> {
        let https = endpoint.base().starts_with("https:");
        let route = Route { https, ca_cert: options.ca_cert.clone(), ..Route::default() };
        let deadline = options.deadlines.request;
        Ok(Self {
            endpoint: Rc::clone(endpoint),
            base_path: base_path.trim_end_matches('/').to_owned(),
            actor: "suite".to_owned(),
            transport: Transport::over(&route, deadline)?,
            route,
            deadline,
        })
    }

    /// What each request's path is put after.
    pub fn base(&self) -> String {
        self.endpoint.base() + &self.base_path
    }

    /// The same caller, under another name in transcripts.
    pub fn named(&self, actor: &str) -> Self {
        Self { actor: actor.to_owned(), ..self.clone() }
    }

    /// The same caller, connecting from another loopback address. It skips on a system that has only one.
    pub fn at_address(&self, address: IpAddr) -> Checked<Self> {
        std::net::UdpSocket::bind((address, 0)).map_err(|_| {
            Stop::skip(format!(
                "This needs to connect from {address}. Add that address to the loopback interface."
            ))
        })?;
        self.rerouted(Route { local_address: Some(address), ..self.route.clone() })
    }

    /// The same caller, keeping its connections open. The server may close one just as it is reused, which shows
    /// as [`Fault::Closed`].
    pub fn reusing_connections(&self) -> Checked<Self> {
        self.rerouted(Route { reuse_connections: true, ..self.route.clone() })
    }

    fn rerouted(&self, route: Route) -> Checked<Self> {
        Ok(Self { transport: Transport::over(&route, self.deadline)?, route, ..self.clone() })
    }

    /// Sends `request`. A missing reply or a server error is a breakdown, and never a refusal.
    pub async fn send(&self, cx: &Context, request: Request) -> Checked<Response> {
        self.settle(self.try_send(cx, request).await)
    }

    /// Sends `request`, for a case that allows for unknown outcomes. A 429, 502 or 503 that this returns is the
    /// server's own answer.
    pub async fn try_send(&self, cx: &Context, request: Request) -> Result<Response, Fault> {
        self.endpoint.turn_for(1).await;
        cx.request(&self.actor, "server", &request);
        let started = Instant::now();
        let outcome = self.transport.fetch(&self.base(), request.clone()).await;
        if !cx.is_hostile() {
            cx.timing().took(started.elapsed(), self.deadline);
        }
        let outcome = self.wait_out(cx, &request, outcome).await;
        self.record(cx, outcome)
    }

    /// Sends `request` once, whatever comes back. It is for a server that may be down, or on its way there.
    pub async fn send_once(&self, cx: &Context, request: Request) -> Result<Response, Fault> {
        self.endpoint.turn_for(1).await;
        cx.request(&self.actor, "server", &request);
        self.record(cx, self.transport.fetch(&self.base(), request).await)
    }

    /// Releases the requests together, as an attack. `None` stands for an unknown outcome.
    ///
    /// A server error or a dropped request is held against the server, and the case goes on. A racer that was
    /// throttled is sent again afterwards, as long as two others met.
    pub async fn race(&self, cx: &Context, requests: Vec<Request>) -> Checked<Vec<Option<Response>>> {
        let racing = async {
            let (mut responses, mut met) = (Vec::new(), 0);
            for (request, first) in requests.iter().zip(self.release(cx, &requests).await) {
                let was_held = first.as_ref().is_ok_and(may_be_throttling);
                let outcome = self.wait_out(cx, request, first).await;
                let was_limited = was_held && !outcome.as_ref().is_ok_and(may_be_throttling);
                met +=
                    usize::from(!was_limited && !outcome.as_ref().is_err_and(Fault::may_be_a_full_backlog));
                responses.push(self.settle_racer(cx, self.record(cx, outcome))?);
            }
            if met >= requests.len().min(2) {
                return Ok(responses);
            }
            Err(Stop::new(Kind::Disturbed, "No two of the racing requests reached the server together.")
                .diagnosis("If a rate limiter stands in front of it, let that allow a burst."))
        };
        cx.attack_with(&self.actor, &format!("releases {} requests together", requests.len()), racing).await
    }

    /// Judges an outcome as [`Self::send`] does. 507 is a quota, and no server error.
    pub fn settle(&self, outcome: Result<Response, Fault>) -> Checked<Response> {
        let logs = &self.endpoint.logs;
        let stop = match outcome {
            Ok(response) if !response.status().is_server_error() => return Ok(response),
            Ok(response) if response.status() == StatusCode::INSUFFICIENT_STORAGE => return Ok(response),
            Ok(response) => {
                Stop::breakdown("The server answered with a server error.").received(describe(&response))
            }
            Err(Fault::Throttled(reply)) => Stop::new(
                Kind::Throttled,
                "The server kept turning every request away, however long we paused.",
            )
            .received(reply)
            .diagnosis(
                "Raise its rate limit for the test or, to wait longer, `--request-deadline`. After a 502, \
                         see whether the application behind the proxy is still running.",
            ),
            Err(Fault::Unreachable(cause)) if logs.is_none() => Stop::wiring(format!(
                "No connection could be made to {}: {cause}.",
                self.base()
            ))
            .diagnosis(
                "Check that the server is running, and the URL's scheme and port. For HTTPS with a private \
                     authority, pass `--ca-cert`.",
            ),
            Err(fault @ Fault::Hang(_)) => Stop::new(Kind::Hang, format!("The server hung: {fault}."))
                .diagnosis("If it is only slow, raise `--request-deadline`."),
            Err(fault) => Stop::breakdown(format!("The server broke down: {fault}.")),
        };
        self.endpoint.has_met_a_fault.set(true);
        Err(stop.stderr(logs.as_ref().map(Logs::last_lines).unwrap_or_default()))
    }

    pub(crate) fn has_met_a_fault(&self) -> bool {
        self.endpoint.has_met_a_fault.get()
    }

    /// Waits, for as long as `is_alive` holds, until the server answers with anything but 502 or 503.
    pub(crate) async fn until_ready(&self, cx: &Context, mut is_alive: impl FnMut() -> bool) -> Checked {
        let (started, deadline) = (Instant::now(), cx.options().deadlines.start);
        loop {
            let heard = match self.probe().await {
                Ok(response) if is_unavailable(&response) => format!("it answers {}", response.status()),
                Ok(_) | Err(Fault::TooLarge) => return Ok(()),
                Err(Fault::Unreachable(_)) => "nothing is listening on its port".to_owned(),
                Err(fault) => fault.to_string(),
            };
            if !is_alive() || started.elapsed() > deadline {
                return Err(Stop::wiring(format!("The server was not ready after {deadline:?}: {heard}.")));
            }
            sleep(POLL.max(started.elapsed() / 20).max(self.endpoint.gap())).await;
        }
    }

    pub(super) async fn take_turn(&self) {
        self.endpoint.turn_for(1).await;
    }

    async fn probe(&self) -> Result<Response, Fault> {
        let probe = http::Request::get(self.endpoint.probe()).body(Bytes::new());
        self.transport.fetch(&self.endpoint.base(), probe.expect("a role's probe is a valid path")).await
    }

    /// Sends `request` again after ever longer pauses, if `first` may have come from something in front of the server.
    async fn wait_out(
        &self,
        cx: &Context,
        request: &Request,
        first: Result<Response, Fault>,
    ) -> Result<Response, Fault> {
        let mut refusal = first?;
        if !may_be_throttling(&refusal) {
            return Ok(refusal);
        }
        let mut wait = Wait::new(&self.endpoint.refusals, THROTTLED_DEADLINES * self.deadline);
        let _others_wait = self.endpoint.hold().await;
        while let Some(moment) = wait.next_try(&refusal, self.endpoint.gap()) {
            sleep_until(moment).await;
            let response = self.transport.fetch(&self.base(), request.clone()).await?;
            if !may_be_throttling(&response) {
                cx.act(
                    &self.actor,
                    &format!("waits out a {}, and sends the request again", refusal.status()),
                );
                wait.gave_way(&refusal);
                self.endpoint.slow_down();
                return Ok(response);
            }
            refusal = response;
            sleep(wait.before_control(self.endpoint.gap())).await;
            if wait.is_own_answer(&refusal, !may_be_throttling(&self.probe().await?)) {
                return Ok(refusal);
            }
        }
        cx.timing().outwaited.set(true);
        Err(Fault::Throttled(describe(&refusal)))
    }

    /// Sends each request on its own connection, holding back the last byte of every body until all are ready.
    async fn release(&self, cx: &Context, requests: &[Request]) -> Vec<Result<Response, Fault>> {
        self.endpoint.turn_for(requests.len() as u32).await;
        let ready =
            Arc::new(Barrier::new(requests.iter().filter(|request| !request.body().is_empty()).count()));
        let base = self.base();
        let racers = requests.iter().cloned().map(|mut request| {
            cx.request(&self.actor, "server", &request);
            let Some(all_but_one) = request.body().len().checked_sub(1) else {
                return self.transport.fetch(&base, request).left_future();
            };
            request.headers_mut().insert(CONTENT_LENGTH, (all_but_one + 1).into());
            let ready = Arc::clone(&ready);
            let held_back = request.map(|mut body| {
                let last_byte = body.split_off(all_but_one);
                let released = stream::once(async move {
                    let _ = timeout(STARTING_LINE, ready.wait()).await;
                    last_byte
                });
                StreamBody::new(stream::iter([body]).chain(released).map(Frame::data).map(Ok)).boxed_unsync()
            });
            self.transport.stream(&base, held_back).right_future()
        });
        join_all(racers).await
    }

    fn settle_racer(&self, cx: &Context, outcome: Result<Response, Fault>) -> Checked<Option<Response>> {
        match outcome {
            Err(fault) if fault.may_be_a_full_backlog() => Ok(None),
            // It has outlasted a pause, so the race is not its cause. The role knows whether a quota may answer so.
            Ok(response) if response.status() == StatusCode::SERVICE_UNAVAILABLE => Ok(Some(response)),
            outcome => match self.settle(outcome) {
                Err(stop) if stop.kind == Kind::Breakdown => {
                    cx.observe(stop.reworded(|said| format!("In a race: {said}")));
                    Ok(None)
                }
                settled => settled.map(Some),
            },
        }
    }

    fn record(&self, cx: &Context, outcome: Result<Response, Fault>) -> Result<Response, Fault> {
        match &outcome {
            Ok(response) => cx.response("server", &self.actor, response),
            Err(fault) => cx.say("server", &self.actor, &fault.to_string(), ""),
        };
        outcome
    }
}
