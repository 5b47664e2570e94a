//! The host that the client talks to, and the ways to make it misbehave.

use std::cell::{Ref, RefCell, RefMut};
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use sealcheck_harness::http::{Action as Served, MockHost};
use sealcheck_harness::{Attack, Checked, Context, Delivery};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::host::Host as State;

use super::incoming::Incoming;
use super::traffic::{Serving, Traffic};

/// Clones share one host. It derefs to the kit's mock host.
#[derive(Clone)]
pub struct Host {
    mock: Rc<MockHost<Serving>>,
    interceptions: Rc<RefCell<Vec<Delivery>>>,
}

impl Host {
    pub(super) async fn start(cx: &Context, binding: &Arc<Binding>, https: bool) -> Checked<Self> {
        let mock = MockHost::start(cx, Serving(Traffic::new(cx, binding).into()), https).await?;
        Ok(Self { mock: Rc::new(mock), interceptions: Rc::default() })
    }

    /// Hands the client's calls to `interceptor` until the attack ends. `about` completes "The host ...".
    pub fn attack(
        &self,
        about: &str,
        mut interceptor: impl FnMut(&mut Incoming) -> Option<Served> + 'static,
    ) -> Attack {
        let name = about.to_owned();
        let named = move |incoming: &mut Incoming| {
            interceptor(incoming).inspect(|_| incoming.attack = Some(name.clone()))
        };
        self.noted(self.mock.attack(about, Box::new(named)))
    }

    /// As [`Self::attack`], for a fault that only sets the case up.
    pub fn event(
        &self,
        about: &str,
        interceptor: impl FnMut(&mut Incoming) -> Option<Served> + 'static,
    ) -> Attack {
        self.noted(self.mock.event(about, Box::new(interceptor)))
    }

    /// An attack that lies in what the host already holds about the peer, so that any look-up delivers it.
    pub fn show(&self, what: &str) -> Attack {
        self.attack(&format!("shows {what}"), |incoming| {
            incoming.is_look_up().then(|| incoming.rewrite(|_| {}))
        })
    }

    /// The honest host's state, to read or to falsify.
    pub fn state(&self) -> RefMut<'_, State> {
        RefMut::map(self.traffic_mut(), |traffic| &mut traffic.state)
    }

    pub fn traffic(&self) -> Ref<'_, Traffic> {
        self.mock.0.borrow()
    }

    pub(super) fn traffic_mut(&self) -> RefMut<'_, Traffic> {
        self.mock.0.borrow_mut()
    }

    pub(super) fn is_honest(&self) -> bool {
        !self.interceptions.borrow().iter().any(Delivery::is_under_way)
    }

    fn noted(&self, attack: Attack) -> Attack {
        self.interceptions.borrow_mut().push(attack.delivery());
        attack
    }
}

impl Deref for Host {
    type Target = MockHost<Serving>;

    fn deref(&self) -> &Self::Target {
        &self.mock
    }
}
