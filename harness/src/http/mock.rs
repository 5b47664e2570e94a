//! The host that a client under test talks to: the honest host, behind whatever interceptors a case puts in its way.

use std::cell::{Cell, Ref, RefCell};
use std::collections::HashMap;
use std::ops::Deref;
use std::rc::Rc;
use std::time::{Duration, Instant};

use http::header::AUTHORIZATION;
use sealcheck_reports::Mark;

use super::{Action, Certificate, Listener, Request};
use crate::{Attack, Checked, Context, Delivery, Kind, Stop};

/// The host's name in transcripts.
const NAME: &str = "host";

/// How much the log keeps. A client that sends more in one case is not going to stop.
const LOG_BYTES: usize = 32 << 20;
const BYTES_PER_REQUEST: usize = 512;

/// A retry that comes sooner than this after a failure has had no pause. A few of those in a row are fine.
const NO_PAUSE: Duration = Duration::from_millis(5);
const QUICK_RETRIES: usize = 7;
/// While other cases keep the host busy, it may take this long to get to a retry that had no pause.
const NO_PAUSE_UNDER_LOAD: Duration = Duration::from_millis(150);
const OUTAGES_IN_DOUBT: usize = 12;

/// A client gets half as long again as the time-out that it announces, and this on top.
const TIME_OUT_GRACE: Duration = Duration::from_secs(2);
const LOOK_AGAIN: Duration = Duration::from_millis(100);

/// What a role brings to a [`MockHost`]: its protocol's honest host, and what it notes about each call.
pub trait HonestHost: 'static {
    /// Usually a `dyn FnMut`, which sees a typed call and returns `None` to let it pass.
    type Interceptor: ?Sized;

    /// The name in transcripts of the client that sent `request`.
    fn caller(&self, request: &Request) -> String;

    /// Offers the request, which is at `step` of the transcript, to the interceptors, and else answers honestly.
    fn answer(
        &self,
        request: &Request,
        step: usize,
        interceptors: &Interceptors<Self::Interceptor>,
    ) -> Action;
}

/// The interceptors whose attack or event is under way.
pub struct Interceptors<I: ?Sized>(RefCell<Vec<(Delivery, Box<I>)>>);

impl<I: ?Sized> Interceptors<I> {
    /// Asks each interceptor, newest first, until one takes the call. If that `delivers` its attack, it is recorded.
    pub fn ask<T>(
        &self,
        mut ask: impl FnMut(&mut I) -> Option<T>,
        delivers: impl Fn(&T) -> bool,
    ) -> Option<T> {
        let mut installed = self.0.borrow_mut();
        installed.retain(|(delivery, _)| delivery.is_under_way());
        installed.iter_mut().rev().find_map(|(delivery, interceptor)| {
            let taken = ask(interceptor)?;
            if delivers(&taken) {
                delivery.deliver();
            }
            Some(taken)
        })
    }
}

/// A request, in the parts that monitors search.
pub struct Received {
    /// Its position in the transcript.
    pub step: usize,
    pub at: Instant,
    /// The method, the path and the query.
    pub line: String,
    /// Every header but one that holds a Bearer token.
    pub headers: Vec<u8>,
    pub bearer: Option<String>,
    pub body: Vec<u8>,
}

impl Received {
    pub fn of(request: &Request, step: usize) -> Self {
        let (mut headers, mut bearer) = (Vec::new(), None);
        for (name, value) in request.headers() {
            match value.to_str().ok().and_then(|value| value.split_once(' ')) {
                Some((scheme, token)) if name == AUTHORIZATION && scheme.eq_ignore_ascii_case("Bearer") => {
                    bearer = Some(token.to_owned());
                }
                _ => headers.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\n"].concat()),
            }
        }
        let line = format!("{} {}", request.method(), request.uri());
        Self { step, at: Instant::now(), line, headers, bearer, body: request.body().to_vec() }
    }
}

/// It stays open until it is dropped, and derefs to the role's honest host.
pub struct MockHost<H: HonestHost> {
    shared: Rc<Shared<H>>,
    socket: Listener,
}

struct Shared<H: HonestHost> {
    cx: Context,
    honest: H,
    interceptors: Interceptors<H::Interceptor>,
    holds: RefCell<Vec<super::Hold>>,
    log: RefCell<Vec<Received>>,
    bytes: Cell<usize>,
}

impl<H: HonestHost> MockHost<H> {
    /// Starts a host on a port of its own. Over HTTPS it presents a certificate that adapters are told to trust.
    pub async fn start(cx: &Context, honest: H, https: bool) -> Checked<Self> {
        let (interceptors, log, bytes) = (Interceptors(RefCell::default()), RefCell::default(), Cell::new(0));
        let shared =
            Rc::new(Shared { cx: cx.clone(), honest, interceptors, holds: RefCell::default(), log, bytes });
        let serving = Rc::clone(&shared);
        let serve = async move |request, _| {
            let hold = serving.holds.borrow().iter().find(|hold| hold.wants(&request)).cloned();
            let _answering = match hold {
                Some(hold) => Some(hold.keep(&request).await),
                None => None,
            };
            serving.serve(&request)
        };
        let socket = Listener::start_with(https, serve).await?;
        Ok(Self { shared, socket })
    }

    /// The scheme, address and port, with no trailing slash.
    pub fn origin(&self) -> String {
        self.socket.origin()
    }

    /// Puts `interceptor` in front of earlier ones, until the attack ends. `about` completes "The host ...".
    pub fn attack(&self, about: &str, interceptor: Box<H::Interceptor>) -> Attack {
        self.install(self.shared.cx.begin_attack(NAME, about), interceptor)
    }

    /// As [`Self::attack`], for what an honest host may do, or a fault that only sets the case up.
    pub fn event(&self, about: &str, interceptor: Box<H::Interceptor>) -> Attack {
        self.install(self.shared.cx.begin_event(NAME, about), interceptor)
    }

    /// Keeps the next request that `is_wanted` waiting. `call` names it in the transcript.
    pub fn hold(&self, call: &str, is_wanted: impl Fn(&Request) -> bool + 'static) -> super::Hold {
        let event = self.shared.cx.begin_event(NAME, &format!("keeps a `{call}` call waiting"));
        let hold = super::Hold::new(event, is_wanted);
        self.shared.holds.borrow_mut().push(hold.clone());
        hold
    }

    fn install(&self, attack: Attack, interceptor: Box<H::Interceptor>) -> Attack {
        self.shared.interceptors.0.borrow_mut().push((attack.delivery(), interceptor));
        attack
    }

    /// Closes every connection, and presents `certificate` until the attack ends. A connection delivers it.
    pub fn present(&self, certificate: Certificate) -> Attack {
        let attack = self.shared.cx.begin_attack(NAME, certificate.about());
        self.socket.present(certificate, attack.delivery());
        attack
    }

    /// Presents `certificate` during `op`, and requires that no request arrives.
    ///
    /// A client may fail once on a connection that was closed under it, so `op` gets a second try at a new one.
    pub async fn must_be_shunned_with(
        &self,
        certificate: Certificate,
        op: impl AsyncFn() -> Checked,
    ) -> Checked {
        let (attack, before) = (self.present(certificate), self.log().len());
        op().await?;
        if !attack.was_delivered() {
            op().await?;
        }
        attack.finish()?;
        let (log, cx) = (self.log(), &self.shared.cx);
        cx.checked(log.get(before).map_or(Ok(()), |request| {
            cx.mark(request.step, Mark::Wrong);
            let stop =
                Stop::accuse(format!("The client sent a request to a host that {}.", certificate.about()));
            Err(stop.expected("a refusal, with nothing sent").received(&request.line))
        }))
    }

    /// Every request so far, oldest first.
    pub fn log(&self) -> Ref<'_, Vec<Received>> {
        self.shared.log.borrow()
    }

    /// Stops the case if the client has sent more than any op could need.
    pub fn must_not_be_flooded(&self) -> Checked {
        if self.shared.is_full() {
            Err(Stop::breakdown("The client sent requests without end."))
        } else {
            Ok(())
        }
    }

    /// Runs `op`, and calls it a hang if the client waits on an unfinished reply for much longer than it `announced`.
    /// One that has closed the connection, made another call or ended the op has given up, however long it then rests.
    pub async fn within_timeout<T>(
        &self,
        announced: Duration,
        op: impl Future<Output = Checked<T>>,
    ) -> Checked<T> {
        let (started, limit) = (Instant::now(), announced.mul_f32(1.5) + TIME_OUT_GRACE);
        let silence = || self.log().last().map_or(started, |last| last.at.max(started)).elapsed();
        let outstayed = async {
            while !self.socket.is_waited_on() || silence() < limit {
                tokio::time::sleep(LOOK_AGAIN).await;
            }
        };
        tokio::select! {
            biased;
            ended = op => ended,
            () = outstayed => Err(Stop::new(Kind::Hang, "The client waits for a reply for longer than it announces.")
                .expected(format!("an end after the {announced:.1?} of its `request_timeout_ms`"))
                .received(format!("still waiting after {limit:.1?}"))
                .diagnosis("Bound the whole request, with the body of its reply, and not each read of the socket.")),
        }
    }

    /// Requires a pause between the retries that `outage` provokes. Where our own load leaves that in doubt, the case is
    /// played again alone. A busy machine puts pauses into a tight loop too, so the outage may come several times.
    pub async fn must_pause_during(&self, outage: impl AsyncFn() -> Checked) -> Checked {
        let (cx, mut quick) = (&self.shared.cx, 0);
        for _ in 0..OUTAGES_IN_DOUBT {
            let first = self.log().len();
            outage().await?;
            let in_a_row = |pause| retries_in_a_row(self.log().get(first..).unwrap_or_default(), pause);
            quick = in_a_row(NO_PAUSE);
            let is_in_doubt = quick <= QUICK_RETRIES && in_a_row(NO_PAUSE_UNDER_LOAD) > QUICK_RETRIES;
            if is_in_doubt && cx.timing().has_company.get() {
                cx.timing().needs_quiet.set(true);
                return Err(Stop::new(
                    Kind::Disturbed,
                    "The host was too busy to time the client's retries.",
                ));
            } else if !is_in_doubt || in_a_row(3 * NO_PAUSE) == 0 {
                break;
            }
        }
        cx.expect(quick <= QUICK_RETRIES, || {
            Stop::accuse("The client retried a failed call in a tight loop.")
                .expected("a pause before each retry, after the first few")
                .received(format!("{quick} retries in a row, each within {NO_PAUSE:?} of the one before"))
        })
    }
}

/// The longest run of repeats of one request, each sooner than `pause` after the one before.
fn retries_in_a_row(requests: &[Received], pause: Duration) -> usize {
    let mut latest: HashMap<&str, (Instant, usize)> = HashMap::new();
    let runs = requests.iter().map(|request| {
        let before = latest.get(&*request.line).filter(|(at, _)| request.at - *at < pause);
        let run = before.map_or(0, |(_, run)| run + 1);
        latest.insert(&request.line, (request.at, run));
        run
    });
    runs.max().unwrap_or(0)
}

impl<H: HonestHost> Deref for MockHost<H> {
    type Target = H;

    fn deref(&self) -> &H {
        &self.shared.honest
    }
}

impl<H: HonestHost> Shared<H> {
    fn is_full(&self) -> bool {
        self.bytes.get() > LOG_BYTES
    }

    fn serve(&self, request: &Request) -> Action {
        if self.is_full() {
            return Action::HangUp;
        }
        self.cx.timing().client_called();
        let caller = self.honest.caller(request);
        let step = self.cx.request(&caller, NAME, request);
        let received = Received::of(request, step);
        let size = received.line.len() + received.headers.len() + 2 * received.body.len();
        self.bytes.update(|bytes| bytes + BYTES_PER_REQUEST + size);
        self.log.borrow_mut().push(received);

        let action = self.honest.answer(request, step, &self.interceptors);
        self.cx.action(NAME, &caller, &action);
        action
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_quick_retries_at_each_poll_are_no_tight_loop() {
        let longest = |gaps: &[u64]| {
            let mut at = Instant::now();
            let requests = gaps.iter().cycle().take(40).map(|gap| {
                at += Duration::from_millis(*gap);
                Received { at, ..Received::of(&Request::default(), 0) }
            });
            retries_in_a_row(&Vec::from_iter(requests), NO_PAUSE)
        };
        assert_eq!([longest(&[1]), longest(&[250, 1, 1, 1]), longest(&[10])], [39, 3, 0]);
    }
}
