//! A client's call that the host keeps waiting, while a case goes on.

use std::cell::RefCell;
use std::rc::Rc;

use tokio::sync::watch;

use super::Request;
use crate::Attack;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Set,
    Holding,
    Released,
    Answered,
}

/// Holds the next call that it wants. Clones are one hold.
#[derive(Clone)]
pub struct Hold(Rc<State>);

struct State {
    is_wanted: Box<dyn Fn(&Request) -> bool>,
    event: RefCell<Option<Attack>>,
    request: RefCell<Option<Request>>,
    phase: watch::Sender<Phase>,
}

/// Ends the wait for an answer, also if the client hangs up first.
pub(super) struct Answering(Hold);

impl Drop for Answering {
    fn drop(&mut self) {
        self.0.0.phase.send_replace(Phase::Answered);
    }
}

impl Hold {
    pub(super) fn new(event: Attack, is_wanted: impl Fn(&Request) -> bool + 'static) -> Self {
        let (is_wanted, phase) = (Box::new(is_wanted), watch::Sender::new(Phase::Set));
        Self(Rc::new(State { is_wanted, event: Some(event).into(), request: RefCell::default(), phase }))
    }

    pub(super) fn wants(&self, request: &Request) -> bool {
        *self.0.phase.borrow() == Phase::Set && (self.0.is_wanted)(request)
    }

    /// Ends when the call is released.
    pub(super) async fn keep(self, request: &Request) -> Answering {
        self.0.event.take().inspect(Attack::deliver);
        self.0.request.replace(Some(request.clone()));
        self.0.phase.send_replace(Phase::Holding);
        let answering = Answering(self);
        answering.0.until(|phase| phase >= Phase::Released).await;
        answering
    }

    /// The call, once it has come.
    pub fn request(&self) -> Option<Request> {
        self.0.request.borrow().clone()
    }

    /// Never ends for a hold that is over.
    pub async fn until_holding(&self) {
        self.until(|phase| phase == Phase::Holding).await;
    }

    /// Lets the host answer the call that has come, and waits until it has.
    pub async fn release(&self) {
        self.0.phase.send_modify(|phase| *phase = Phase::Released.max(*phase));
        self.until(|phase| phase == Phase::Answered).await;
    }

    async fn until(&self, holds: impl Fn(Phase) -> bool) {
        let _ = self.0.phase.subscribe().wait_for(|phase| holds(*phase)).await;
    }
}
