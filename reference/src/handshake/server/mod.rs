//! The reference handshake server: the honest host, behind HTTP and in front of a journal.

mod defects;
mod store;
mod variants;
mod wrappers;

use std::cell::RefCell;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use sealcheck_harness::http::{self as web, Request, Response};
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Call, Reply, Route};
use sealcheck_protocol::handshake::host::Host;
use tokio::net::TcpListener;

use self::store::{Event, Store};
use crate::{Launch, Mode};

/// Stands between a parsed call and the host. It passes the call on with [`Exchange::proceed`].
type Interceptor = Box<dyn FnMut(&mut Exchange) -> Reply>;

/// Stands between the socket and [`Server::respond`].
type Front = Box<dyn for<'a> Fn(&'a Server, &'a Request) -> LocalBoxFuture<'a, Response>>;

type Wrapper = Box<dyn Fn(Box<dyn Store>) -> Box<dyn Store>>;

pub struct Settings {
    /// Run on the empty host, before the journal is played into it.
    preparations: Vec<fn(&mut Host)>,
    /// Each wraps the store that the one before has made of the journal.
    stores: Vec<Wrapper>,
    interceptors: RefCell<Vec<Interceptor>>,
    front: Front,
    serve: fn(TcpListener, Server) -> LocalBoxFuture<'static, ()>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            preparations: Vec::new(),
            stores: Vec::new(),
            serve: serve_http,
            interceptors: RefCell::default(),
            front: Box::new(|server, request| async { server.respond(request) }.boxed_local()),
        }
    }
}

impl Settings {
    fn intercept(&mut self, interceptor: impl FnMut(&mut Exchange) -> Reply + 'static) {
        self.interceptors.get_mut().push(Box::new(interceptor));
    }

    fn wrap_store<S: Store + 'static>(&mut self, wrap: impl Fn(Box<dyn Store>) -> S + 'static) {
        self.stores.push(Box::new(move |inner| Box::new(wrap(inner))));
    }

    fn front(
        &mut self,
        front: impl for<'a> Fn(&'a Server, &'a Request) -> LocalBoxFuture<'a, Response> + 'static,
    ) {
        self.front = Box::new(front);
    }
}

pub fn modes() -> Vec<Mode<Settings>> {
    defects::all().into_iter().chain(variants::all()).collect()
}

struct Server {
    launch: Launch,
    settings: Settings,
    host: RefCell<Host>,
    store: Box<dyn Store>,
}

/// One call on its way to the host.
struct Exchange<'a> {
    host: &'a mut Host,
    request: &'a Request,
    call: Call,
    now: u64,
    interceptors: &'a mut [Interceptor],
}

impl Exchange<'_> {
    fn proceed(&mut self) -> Reply {
        match self.interceptors.split_off_first_mut() {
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
    (server.settings.serve)(listener, server).await;
    Ok(())
}

fn serve_http(listener: TcpListener, server: Server) -> LocalBoxFuture<'static, ()> {
    let handler =
        async move |request, _| web::Action::Reply((server.settings.front)(&server, &request).await);
    web::serve(listener, handler).boxed_local()
}

impl Server {
    fn open(launch: Launch, settings: Settings) -> anyhow::Result<Self> {
        let journal = store::journal_in(&launch.dir)?;
        let mut store = settings.stores.iter().fold(journal, |inner, wrap| wrap(inner));
        let events = store.recall(launch.now());
        let secret = match events.first() {
            Some(Event::Secret(secret)) => *secret,
            _ => {
                let secret = rand::random();
                store.record(&Event::Secret(secret))?;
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
        Ok(Self { launch, settings, host: host.into(), store })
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
        let interceptors = &mut self.settings.interceptors.borrow_mut()[..];
        let mut exchange = Exchange { host, request, call, now, interceptors };
        let reply = exchange.proceed();
        if !only_reads
            && !matches!(reply, Reply::Refused(_))
            && let Err(error) = self.store.record(&Event::Accepted { call: exchange.call, at: now })
        {
            // The host now holds what the journal does not, and only a new start makes them agree.
            eprintln!("{error:#}");
            std::process::exit(1);
        }
        self.binding().render(request, &reply)
    }
}
