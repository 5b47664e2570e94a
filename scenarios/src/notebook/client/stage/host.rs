//! The hostile host: the honest host, behind whatever interceptors a case puts in its way.

use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;
use std::time::{Duration, Instant};

use sealcheck_harness::adapter::{self, Adapters};
use sealcheck_harness::http::MockHost;
use sealcheck_harness::{Answer, Attack, Checked, Context, Delivery, Kind, Said, Stop};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use serde::Serialize;
use serde_json::Value;

use super::history::History;
use super::honest::{Honest, Interceptor, Turn};
use super::notebook::Notebook;
use super::serving::Serving;

/// A client that refuses an honest host after this long may have met a time-out of its own, on a busy machine.
const SHORTEST_USUAL_TIMEOUT: Duration = Duration::from_secs(2);

/// Cheap to clone. It derefs to the kit's mock host, and through that to the honest host.
#[derive(Clone)]
pub struct Host(Rc<Shared>);

struct Shared {
    mock: MockHost<Honest>,
    adapters: Adapters,
    /// The false history that was served last, for as long as its attack lasts.
    shown: RefCell<Option<(Delivery, History)>>,
}

impl Host {
    pub(super) async fn start(
        cx: &Context,
        binding: &NotebookBinding,
        adapters: &Adapters,
        https: bool,
    ) -> Checked<Self> {
        let mock = MockHost::start(cx, Honest::new(cx, binding), https).await?;
        mock.origin.get_or_init(|| mock.origin());
        Ok(Self(Rc::new(Shared { mock, adapters: adapters.clone(), shown: RefCell::default() })))
    }

    /// The base URL that clients are given.
    pub fn url(&self) -> String {
        format!("{}{}", self.origin(), self.binding.base_path())
    }

    /// Puts `interceptor` in front of earlier ones, for calls about `notebook`. `about` completes "The host ...".
    pub fn attack(&self, notebook: &Notebook, about: &str, interceptor: impl Interceptor) -> Attack {
        self.0.mock.attack(about, only_for(notebook, interceptor))
    }

    /// As [`Self::attack`], for what happens between honest parties: a conflict, a refusal, a lost reply.
    pub fn event(&self, notebook: &Notebook, about: &str, interceptor: impl Interceptor) -> Attack {
        self.0.mock.event(about, only_for(notebook, interceptor))
    }

    /// The attack of serving a false history in place of the one that is stored.
    pub fn serve(&self, about: &str, serving: impl Into<Serving>) -> Attack {
        let serving = serving.into();
        let history = serving.history.clone();
        let attack = self.attack(&history.notebook, about, serving.interceptor());
        self.0.shown.replace(Some((attack.delivery(), history)));
        attack
    }

    /// The false history that is being served, if one is.
    pub(super) fn shown(&self) -> Option<History> {
        self.0.shown.borrow().clone().filter(|(attack, _)| attack.is_under_way()).map(|(_, history)| history)
    }

    pub(super) fn clients_support(&self, op: &str) -> bool {
        self.0.adapters.supports(op)
    }

    /// Has a client perform an op against this host. The answer is unknown if an interceptor had it killed.
    pub async fn ask(&self, adapter: &adapter::Client, op: &impl Serialize) -> Checked<Answer<Value>> {
        self.caller.replace(adapter.name().into());
        let (first, started) = (self.traffic.borrow().exchanges.len(), Instant::now());
        let answer = adapter.ask_until(op, self.kill.notified()).await?;
        self.must_not_be_flooded()?;

        let announced = self.0.adapters.hello().and_then(adapter::Hello::request_timeout);
        let is_late = started.elapsed() >= announced.unwrap_or(Duration::MAX).min(SHORTEST_USUAL_TIMEOUT);
        let was_honest = self.traffic.borrow().exchanges[first..].iter().all(|it| !it.was_intercepted);
        match answer.said() {
            Said::Refused(error) if is_late && was_honest && self.cx.take() < 2 => {
                Err(Stop::new(Kind::Disturbed, "The client may have run out of time.").received(error))
            }
            _ => Ok(answer),
        }
    }
}

impl Deref for Host {
    type Target = MockHost<Honest>;

    fn deref(&self) -> &Self::Target {
        &self.0.mock
    }
}

fn only_for(notebook: &Notebook, mut interceptor: impl Interceptor) -> Box<dyn Interceptor> {
    let id = notebook.id.clone();
    Box::new(move |turn: &Turn| (turn.notebook.id == id).then(|| interceptor(turn))?)
}
