//! Where one server is, and the pace that it takes. All of its callers share this.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep_until};
use url::Url;

use super::throttle::Refusals;
use crate::process::Logs;
use crate::target::is_loopback;

/// The least time between two requests to another machine.
const REMOTE_GAP: Duration = Duration::from_millis(200);
/// The gap between requests after a limiter is first met, and the longest that it grows to.
const FIRST_GAP: Duration = Duration::from_millis(8);
const LONGEST_GAP: Duration = Duration::from_secs(10);
/// Each request that gets through shortens the gap to this share, so the pace finds the limit again.
const QUICKENING: f32 = 0.998;

#[derive(Default)]
pub(crate) struct Endpoint {
    base: RefCell<String>,
    /// The path of an honest request that changes nothing.
    probe: String,
    /// Present for a server that we launched.
    pub(super) logs: Option<Logs>,
    pub(super) refusals: Rc<Refusals>,
    pub(super) has_met_a_fault: Cell<bool>,
    least_gap: Duration,
    gap: Cell<Duration>,
    next_turn: Cell<Option<Instant>>,
    /// When a limiter last gave way, and how many requests have left since.
    since_limited: Cell<Option<(Instant, u32)>>,
    hold: Mutex<()>,
}

impl Endpoint {
    pub fn probed_at(probe: String) -> Self {
        Self { probe, ..Self::default() }
    }

    /// For another copy of the same server.
    pub fn sibling(&self) -> Self {
        Self { refusals: Rc::clone(&self.refusals), ..Self::probed_at(self.probe.clone()) }
    }

    pub fn at(self, url: &Url) -> Self {
        self.move_to(url.as_str().trim_end_matches('/').to_owned());
        Self { least_gap: if is_loopback(url) { Duration::ZERO } else { REMOTE_GAP }, ..self }
    }

    pub fn logging_to(self, logs: &Logs) -> Self {
        Self { logs: Some(logs.clone()), ..self }
    }

    pub fn move_to(&self, base: String) {
        self.base.replace(base);
    }

    pub(super) fn base(&self) -> String {
        self.base.borrow().clone()
    }

    pub(super) fn probe(&self) -> &str {
        if self.probe.is_empty() { "/" } else { &self.probe }
    }

    pub(super) fn gap(&self) -> Duration {
        self.gap.get().max(self.least_gap)
    }

    /// Waits until this many requests may leave together. A limiter is given the time to make room for all of them.
    pub(super) async fn turn_for(&self, requests: u32) {
        drop(self.hold.lock().await);
        self.since_limited.update(|since| since.map(|(when, sent)| (when, sent.saturating_add(requests))));
        self.gap.update(|gap| gap.mul_f32(QUICKENING));
        if self.gap() >= Duration::from_millis(1) {
            let free = self.next_turn.get().into_iter().fold(Instant::now(), Instant::max);
            let turn = free + self.gap() * requests.saturating_sub(1);
            self.next_turn.set(Some(turn + self.gap()));
            sleep_until(turn).await;
        }
    }

    /// Keeps every other request back until the guard is dropped.
    pub(super) async fn hold(&self) -> MutexGuard<'_, ()> {
        self.hold.lock().await
    }

    /// A limiter has just given way. The pace falls to what got through since the last time, and by half at most.
    pub(super) fn slow_down(&self) {
        let halved = (2 * self.gap.get()).clamp(FIRST_GAP, LONGEST_GAP);
        let taken = match self.since_limited.replace(Some((Instant::now(), 0))) {
            Some((_, 0)) => self.gap.get(),
            Some((when, sent)) => when.elapsed() / sent,
            None => halved,
        };
        self.gap.set(taken.min(halved).max(self.gap.get()));
        self.next_turn.set(Some(Instant::now() + self.gap()));
    }
}
