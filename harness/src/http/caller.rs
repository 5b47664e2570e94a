//! Calls to a server under test, each recorded in the case's transcript.

use std::cell::Cell;
use std::convert::Infallible;
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use http::StatusCode;
use http::header::CONTENT_LENGTH;
use reqwest::Body;
use tokio::sync::Barrier;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

use super::transport::Route;
use super::{Fault, Request, Response, Transport, describe};
use crate::process::Logs;
use crate::target::is_loopback;
use crate::{Checked, Context, Kind, Options, Stop};

/// The least time between two requests to another machine.
const REMOTE_PACE: Duration = Duration::from_millis(200);

/// How long racing requests wait for each other. A server with a short backlog never lets them all connect.
const STARTING_LINE: Duration = Duration::from_millis(250);

/// Cheap to clone. Clones share one pace.
#[derive(Clone)]
pub struct Caller {
    base: String,
    actor: String,
    route: Route,
    deadline: Duration,
    transport: Transport,
    /// Present for a server that we launched.
    logs: Option<Logs>,
    /// Present for a remote server: when the next request may leave.
    next_turn: Option<Rc<Cell<Instant>>>,
}

impl Caller {
    /// A caller for the running server at `base`.
    pub fn for_url(options: &Options, base: &Url) -> Checked<Self> {
        let next_turn = (!is_loopback(base)).then(|| Rc::new(Cell::new(Instant::now())));
        Ok(Self { next_turn, ..Self::new(options, base.as_str(), None)? })
    }

    pub(crate) fn new(options: &Options, base: &str, logs: Option<Logs>) -> Checked<Self> {
        let route =
            Route { https: base.starts_with("https:"), ca_cert: options.ca_cert.clone(), ..Route::default() };
        let deadline = options.deadlines.request;
        Ok(Self {
            base: base.trim_end_matches('/').to_owned(),
            actor: "suite".to_owned(),
            transport: Transport::over(&route, deadline)?,
            route,
            deadline,
            logs,
            next_turn: None,
        })
    }

    /// What each request's path is put after.
    pub fn base(&self) -> &str {
        &self.base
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

    /// Sends `request`, for a case that allows for unknown outcomes.
    pub async fn try_send(&self, cx: &Context, request: Request) -> Result<Response, Fault> {
        self.wait_for_turns(1).await;
        cx.request(&self.actor, "server", &request);
        self.exchange(cx, request.map(Body::from)).await
    }

    /// Sends each request on its own connection, holding back the last byte of every body until all are ready.
    pub async fn race(&self, cx: &Context, requests: Vec<Request>) -> Vec<Result<Response, Fault>> {
        self.wait_for_turns(requests.len()).await;
        let ready =
            Arc::new(Barrier::new(requests.iter().filter(|request| !request.body().is_empty()).count()));
        let racers = requests.into_iter().map(|mut request| {
            cx.request(&self.actor, "server", &request);
            let Some(all_but_one) = request.body().len().checked_sub(1) else {
                return self.exchange(cx, request.map(Body::from));
            };
            request.headers_mut().insert(CONTENT_LENGTH, (all_but_one + 1).into());
            let ready = Arc::clone(&ready);
            let held_back = request.map(|mut body| {
                let last_byte = body.split_off(all_but_one);
                let released = stream::once(async move {
                    let _ = timeout(STARTING_LINE, ready.wait()).await;
                    last_byte
                });
                Body::wrap_stream(stream::iter([body]).chain(released).map(Ok::<_, Infallible>))
            });
            self.exchange(cx, held_back)
        });
        join_all(racers).await
    }

    /// Judges an outcome as [`Self::send`] does. 507 is a quota, and no server error.
    pub fn settle(&self, outcome: Result<Response, Fault>) -> Checked<Response> {
        let stop = match outcome {
            Ok(response) if !response.status().is_server_error() => return Ok(response),
            Ok(response) if response.status() == StatusCode::INSUFFICIENT_STORAGE => return Ok(response),
            Ok(response) => {
                Stop::breakdown("The server answered with a server error.").received(describe(&response))
            }
            Err(Fault::Unreachable(cause)) if self.logs.is_none() => Stop::wiring(format!(
                "No connection could be made to {}: {cause}.",
                self.base
            ))
            .diagnosis(
                "Check that the server is running, and the URL's scheme and port. For HTTPS with a private \
                     authority, pass `--ca-cert`.",
            ),
            Err(fault @ Fault::Hang(_)) => Stop::new(Kind::Hang, format!("The server hung: {fault}."))
                .diagnosis("If it is only slow, raise `--request-deadline`."),
            Err(fault) => Stop::breakdown(format!("The server broke down: {fault}.")),
        };
        Err(stop.stderr(self.logs.as_ref().map(Logs::last_lines).unwrap_or_default()))
    }

    /// A race leaves all at once, and the next request then waits for as long as all of its would have taken.
    async fn wait_for_turns(&self, requests: usize) {
        if let Some(next_turn) = &self.next_turn {
            let turn = next_turn.get().max(Instant::now());
            next_turn.set(turn + REMOTE_PACE * requests as u32);
            sleep_until(turn).await;
        }
    }

    async fn exchange(&self, cx: &Context, request: http::Request<Body>) -> Result<Response, Fault> {
        let outcome = self.transport.fetch(&self.base, request).await;
        match &outcome {
            Ok(response) => cx.response("server", &self.actor, response),
            Err(fault) => cx.say("server", &self.actor, &fault.to_string(), ""),
        };
        outcome
    }
}
