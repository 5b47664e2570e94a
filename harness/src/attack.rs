//! A value for each attack, which knows whether it reached the target.

use std::cell::Cell;
use std::rc::{Rc, Weak};

use sealcheck_reports::Mark;

use crate::{Checked, Context, Stop};

/// An attack, or an honest event that the case depends on. It is under way until it is finished or dropped.
///
/// A case cannot pass if one of these ends without having reached the target, unless it was shown to be needless.
#[must_use = "an attack ends when it is dropped"]
pub struct Attack(Rc<State>);

/// Lets whatever carries an attack to the target say that it has.
#[derive(Clone)]
pub struct Delivery(Weak<State>);

struct State {
    cx: Context,
    actor: String,
    about: String,
    is_hostile: bool,
    was_delivered: Cell<bool>,
    is_needless: Cell<bool>,
}

impl Context {
    /// `about` says what `actor` does, as in "serves an older history". Once it is delivered, a crash, a hang or a
    /// server error is a missing hardening.
    pub fn begin_attack(&self, actor: &str, about: &str) -> Attack {
        let mut tally = self.tally();
        tally.has_expected &= tally.attacks > 0;
        tally.attacks += 1;
        Attack::new(self, actor, about, true)
    }

    /// Something that happens between honest parties, such as a conflict, or a fault that only sets the case up. It
    /// has to reach the target as an attack does, but it vouches for no attack and excuses no crash.
    pub fn begin_event(&self, actor: &str, about: &str) -> Attack {
        Attack::new(self, actor, about, false)
    }

    /// An attack that `sending` carries to a server, and that has reached it unless `sending` stops the case.
    pub async fn attack_with<T>(
        &self,
        actor: &str,
        about: &str,
        sending: impl Future<Output = Checked<T>>,
    ) -> Checked<T> {
        let attack = self.begin_attack(actor, about);
        attack.0.announce();
        sending.await.inspect(|_| attack.0.was_delivered.set(true))
    }
}

impl Attack {
    fn new(cx: &Context, actor: &str, about: &str, is_hostile: bool) -> Self {
        let (was_delivered, is_needless) = Default::default();
        let (cx, actor, about) = (cx.clone(), actor.to_owned(), about.to_owned());
        Self(Rc::new(State { cx, actor, about, is_hostile, was_delivered, is_needless }))
    }

    /// Records that it is reaching the target now.
    pub fn deliver(&self) {
        self.0.deliver();
    }

    pub fn delivery(&self) -> Delivery {
        Delivery(Rc::downgrade(&self.0))
    }

    pub fn was_delivered(&self) -> bool {
        self.0.was_delivered.get()
    }

    /// Ends it, and stops the case unless it was delivered or is optional.
    pub fn finish(self) -> Checked {
        let is_done = self.was_delivered() || self.0.is_needless.get();
        if is_done { Ok(()) } else { Err(never_arrived(&self.0.described())) }
    }

    /// Says beforehand that a correct target may never ask for it. See [`Self::finish_unless_needless`].
    pub fn optional(self) -> Self {
        self.0.is_needless.set(true);
        self
    }

    /// Ends an attack that a correct target may never ask for, such as a false page for a client that has the true
    /// one already. Says whether it was delivered. The case must go on to check that the result is the true one.
    pub fn finish_unless_needless(self) -> bool {
        self.optional().was_delivered()
    }
}

impl Delivery {
    /// As [`Attack::deliver`]. It does nothing once the attack has ended.
    pub fn deliver(&self) {
        self.0.upgrade().inspect(|attack| attack.deliver());
    }

    pub fn is_under_way(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// Whether it is still under way, and has reached the target.
    pub fn has_struck(&self) -> bool {
        self.0.upgrade().is_some_and(|attack| attack.was_delivered.get())
    }
}

impl State {
    fn deliver(&self) {
        if !self.was_delivered.replace(true) {
            self.announce();
        }
    }

    fn announce(&self) {
        let step = self.cx.act(&self.actor, &self.about);
        if self.is_hostile {
            self.cx.mark(step, Mark::Attack);
            self.cx.set_hostile(true);
        }
    }

    fn described(&self) -> String {
        format!("{} {}", self.actor, self.about)
    }
}

impl Drop for State {
    fn drop(&mut self) {
        let mut tally = self.cx.tally();
        if self.was_delivered.get() {
            tally.delivered += usize::from(self.is_hostile);
        } else if !self.is_needless.get() {
            tally.missed.get_or_insert_with(|| self.described());
        }
    }
}

pub(crate) fn never_arrived(described: &str) -> Stop {
    Stop::inconclusive(format!("This never reached the target, so it was not tested: {described}."))
}
