//! The reference handshake server: the honest host, behind HTTP and in front of a journal.

mod defects;
mod variants;

use std::cell::RefCell;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use sealcheck_harness::http::{self as web, Request, Response};
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Call, Reply, Route};
use sealcheck_protocol::handshake::host::Host;
use serde::{Deserialize, Serialize};

use crate::journal::Journal;
use crate::{Launch, Mode};

/// Stands between a parsed call and the host. It passes the call on with [`Exchange::proceed`].
type Interceptor = fn(&mut Exchange) -> Reply;

/// Stands between the socket and [`Server::respond`].
type Front = for<'a> fn(&'a Server, &'a Request) -> LocalBoxFuture<'a, Response>;

pub struct Settings {
    /// Run on the empty host, before the journal is played into it.
    preparations: Vec<fn(&mut Host)>,
    /// What a start makes of the journal's events, given the time.
    recall: fn(Vec<Event>, u64) -> Vec<Event>,
    interceptors: Vec<Interceptor>,
    front: Front,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            preparations: Vec::new(),
            recall: |events, _| events,
            interceptors: Vec::new(),
            front: |server, request| async { server.respond(request) }.boxed_local(),
        }
    }
}

pub fn modes() -> Vec<Mode<Settings>> {
    defects::all().into_iter().chain(variants::all()).collect()
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    /// The first event: what the host's ids and credentials derive from.
    Secret([u8; 32]),
    Accepted {
        call: Call,
        at: u64,
    },
}

struct Server {
    launch: Launch,
    settings: Settings,
    host: RefCell<Host>,
    journal: Journal<Event>,
}

/// One call on its way to the host.
struct Exchange<'a> {
    host: &'a mut Host,
    request: &'a Request,
    call: Call,
    now: u64,
    interceptors: &'a [Interceptor],
}

impl Exchange<'_> {
    fn proceed(&mut self) -> Reply {
        match self.interceptors.split_off_first() {
            Some(interceptor) => interceptor(self),
            None => self.host.handle(&self.call, self.now),
        }
    }

    /// The id of the agent that is calling, or nothing if none is.
    fn caller(&self) -> String {
        self.host.authenticate(&self.call).unwrap_or_default().to_owned()
    }
}

pub async fn run(launch: Launch, settings: Settings) -> anyhow::Result<()> {
    let server = Server::open(launch, settings)?;
    let listener = server.launch.listen(server.binding().base_path()).await?;
    web::serve(listener, async move |request, _| {
        web::Action::Reply((server.settings.front)(&server, &request).await)
    })
    .await;
    Ok(())
}

impl Server {
    fn open(launch: Launch, settings: Settings) -> anyhow::Result<Self> {
        let (journal, events) = Journal::open(&launch.dir.join("handshake.sqlite"))?;
        let events = (settings.recall)(events, launch.now());
        let secret = match events.first() {
            Some(Event::Secret(secret)) => *secret,
            _ => {
                let secret = rand::random();
                journal.record(&Event::Secret(secret))?;
                secret
            }
        };
        let binding = &launch.binding.handshake;
        let mut host = Host::new(secret, binding.habits());
        binding.agents().iter().for_each(|agent| host.admit(agent));
        settings.preparations.iter().for_each(|prepare| prepare(&mut host));
        for event in events {
            if let Event::Accepted { call, at } = event {
                host.handle(&call, at);
            }
        }
        Ok(Self { launch, settings, host: host.into(), journal })
    }

    fn binding(&self) -> &HandshakeBinding {
        &self.launch.binding.handshake
    }

    fn respond(&self, request: &Request) -> Response {
        let call = match self.binding().parse(request) {
            Ok(call) => call,
            Err(refusal) => return self.binding().render(request, &Reply::Refused(refusal)),
        };
        let host = &mut *self.host.borrow_mut();
        let only_reads = match call.action.route() {
            Route::Inbox => !host.habits.inbox_emptied_by_reading,
            route => matches!(route, Route::Key | Route::History | Route::Trust),
        };
        let now = self.launch.now();
        let mut exchange = Exchange { host, request, call, now, interceptors: &self.settings.interceptors };
        let reply = exchange.proceed();
        if !only_reads
            && !matches!(reply, Reply::Refused(_))
            && let Err(error) = self.journal.record(&Event::Accepted { call: exchange.call, at: now })
        {
            // The host now holds what the journal does not, and only a new start makes them agree.
            eprintln!("{error:#}");
            std::process::exit(1);
        }
        self.binding().render(request, &reply)
    }
}
