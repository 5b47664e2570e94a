//! The reference notebook server: the honest host, a journal and HTTP.

mod defects;
mod edits;
mod variants;

use std::cell::RefCell;
use std::net::IpAddr;
use std::time::Duration;

use http::StatusCode;
use sealcheck_harness::http::{Action, serve};
use sealcheck_protocol::notebook::document;
use sealcheck_protocol::notebook::host::{Call, Caller, Decision, Event, Host, Quotas};
use sealcheck_protocol::notebook::reply::Reply;
use sealcheck_protocol::{Request, Response};
use tokio::net::TcpListener;

use crate::journal::Journal;
use crate::{Launch, Mode};

const JOURNAL_FILE: &str = "notebooks.sqlite";

/// One call on its way through the server.
pub struct Turn<'a> {
    pub host: &'a mut Host,
    pub call: Call,
    pub caller: Caller,
}

/// What a mode can change. Each list is applied in order, and the sound server's are empty.
#[derive(Default)]
pub struct Settings {
    /// Applied to the events that the journal holds at start.
    pub on_events: Vec<fn(&mut Vec<Event>)>,
    /// Applied to the host, once those events have rebuilt it.
    pub on_host: Vec<fn(&mut Host)>,
    pub on_listener: Vec<fn(TcpListener) -> TcpListener>,
    pub on_request: Vec<fn(&mut Request, &mut Caller)>,
    /// Applied to a call before the host sees it. The first to give a reply answers in the host's place.
    pub on_call: Vec<fn(&mut Turn) -> Option<Reply>>,
    pub on_decision: Vec<fn(&mut Turn, &mut Decision)>,
    /// How long an event waits between its decision and its commit, while other calls go ahead.
    pub commit_delay: Option<fn(&Event) -> Duration>,
    pub on_response: Vec<fn(&Host, &Request, &mut Response)>,
}

pub fn modes() -> Vec<Mode<Settings>> {
    defects::all().into_iter().chain(variants::all()).collect()
}

pub async fn run(launch: Launch, settings: Settings) -> anyhow::Result<()> {
    let (journal, mut events) = Journal::open(&launch.dir.join(JOURNAL_FILE))?;
    settings.on_events.iter().for_each(|change| change(&mut events));
    let mut host = Host::new(launch.binding.notebook.clone(), Quotas::PUBLISHED);
    events.into_iter().for_each(|event| host.apply(event));
    settings.on_host.iter().for_each(|change| change(&mut host));

    let listener = launch.listen(host.binding.base_path()).await?;
    let listener = settings.on_listener.iter().fold(listener, |listener, change| change(listener));
    let server = Server { host: host.into(), journal, settings, launch };
    serve(listener, async move |request, address| Action::Reply(server.respond(request, address).await))
        .await;
    Ok(())
}

struct Server {
    host: RefCell<Host>,
    journal: Journal<Event>,
    settings: Settings,
    launch: Launch,
}

impl Server {
    async fn respond(&self, mut request: Request, address: IpAddr) -> Response {
        let mut caller = Caller { address, now: self.launch.now() };
        self.settings.on_request.iter().for_each(|change| change(&mut request, &mut caller));

        let Decision { reply, event } = self.decide(&request, caller);
        if let Some(event) = event
            && let Err(error) = self.commit(event).await
        {
            eprintln!("{error:#}");
            let mut failure = Response::default();
            *failure.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
            self.settings
                .on_response
                .iter()
                .for_each(|change| change(&self.host.borrow(), &request, &mut failure));
            return failure;
        }

        let host = self.host.borrow();
        let origin = format!("http://127.0.0.1:{}", self.launch.port);
        let copy = document::answer(&request, &origin, host.binding.base_path());
        let mut response = copy.unwrap_or_else(|| host.binding.render(&request, &reply));
        self.settings.on_response.iter().for_each(|change| change(&host, &request, &mut response));
        response
    }

    fn decide(&self, request: &Request, caller: Caller) -> Decision {
        let host = &mut *self.host.borrow_mut();
        let mut turn = match Call::parse(request, host.binding.base_path()) {
            Ok(call) => Turn { host, call, caller },
            Err(refusal) => return Reply::Refused(refusal).into(),
        };
        let mut decision = match self.settings.on_call.iter().find_map(|intercept| intercept(&mut turn)) {
            Some(reply) => reply.into(),
            None => turn.host.decide(&turn.call, turn.caller),
        };
        self.settings.on_decision.iter().for_each(|change| change(&mut turn, &mut decision));
        decision
    }

    /// With no delay this never yields, so no other call comes between a decision and its commit.
    async fn commit(&self, event: Event) -> anyhow::Result<()> {
        if let Some(delay) =
            self.settings.commit_delay.map(|delay| delay(&event)).filter(|delay| !delay.is_zero())
        {
            tokio::time::sleep(delay).await;
        }
        self.journal.record(&event)?;
        self.host.borrow_mut().apply(event);
        Ok(())
    }
}
