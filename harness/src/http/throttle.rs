//! Telling a limiter in front of a server from the server's own answer.
//!
//! A 429, 502 or 503 is the answer only if it outlasts a pause while an honest request gets through.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use http::StatusCode;
use http::header::RETRY_AFTER;
use tokio::time::Instant;

use super::Response;

/// The pauses before a request is sent again. The third outlasts any limit that is counted by the second.
const PAUSES: [u64; 6] = [25, 200, 1100, 2000, 4000, 8000];
const TELLING_PAUSE: Duration = Duration::from_millis(PAUSES[2]);
/// The pause for a refusal that has always been the server's own.
const TOKEN_PAUSE: Duration = Duration::from_millis(5);
/// A longer `Retry-After` is a quota's, and is not waited for.
const LONGEST_ASKED: Duration = Duration::from_secs(60);
/// Once throttling has outlasted one wait, later ones are this short until one ends well.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);
const MOST_KINDS: usize = 64;

pub(super) fn may_be_throttling(response: &Response) -> bool {
    response.status() == StatusCode::TOO_MANY_REQUESTS || is_unavailable(response)
}

pub(super) fn is_unavailable(response: &Response) -> bool {
    matches!(response.status(), StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE)
}

/// What has been learned about such refusals from all copies of one server.
#[derive(Default)]
pub(super) struct Refusals {
    /// For each kind of refusal, whether a limiter has ever sent it.
    from_limiter: RefCell<BTreeMap<String, bool>>,
    has_given_up: Cell<bool>,
}

impl Refusals {
    fn learn(&self, refusal: &Response, is_limiter: bool) {
        let mut kinds = self.from_limiter.borrow_mut();
        if kinds.len() < MOST_KINDS {
            *kinds.entry(kind_of(refusal)).or_default() |= is_limiter;
        }
        self.has_given_up.set(false);
    }

    fn is_known_as_own(&self, refusal: &Response) -> bool {
        self.from_limiter.borrow().get(&kind_of(refusal)) == Some(&false)
    }
}

/// The status and the words of the body, without the numbers and ids that change from reply to reply.
fn kind_of(refusal: &Response) -> String {
    let body = String::from_utf8_lossy(refusal.body());
    let words = body.split(|it: char| !it.is_alphanumeric() && it != '-');
    let words = words.filter(|word| word.len() > 2 && word.chars().all(char::is_alphabetic));
    [refusal.status().as_str()].into_iter().chain(words.take(32)).collect::<Vec<_>>().join(" ")
}

/// One request's way through the pauses.
pub(super) struct Wait<'a> {
    refusals: &'a Refusals,
    patience: Duration,
    started: Instant,
    refused: Instant,
    round: usize,
    pause: Duration,
    /// In how many rounds in a row the honest request has got through.
    controls_held: usize,
    was_control_refused: bool,
    /// How long the server asked us to wait.
    asked: Duration,
}

impl<'a> Wait<'a> {
    /// Begins at the first refusal.
    pub fn new(refusals: &'a Refusals, patience: Duration) -> Self {
        let now = Instant::now();
        Self {
            refusals,
            patience,
            started: now,
            refused: now,
            round: 0,
            pause: Duration::ZERO,
            controls_held: 0,
            was_control_refused: false,
            asked: Duration::ZERO,
        }
    }

    /// When to send the request again, or `None` to give up. `gap` is the server's present pace.
    pub fn next_try(&mut self, refusal: &Response, gap: Duration) -> Option<Instant> {
        let asked = refusal.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let asked =
            asked.map(Duration::from_secs).filter(|asked| *asked <= LONGEST_ASKED).unwrap_or_default();
        self.asked = asked;
        let usual = Duration::from_millis(PAUSES[self.round.min(PAUSES.len() - 1)]);
        self.pause = match self.round == 0 && self.refusals.is_known_as_own(refusal) {
            true => TOKEN_PAUSE.max(gap),
            false => usual.max(asked).max(gap * self.round.clamp(1, 3) as u32),
        };
        let patience = if self.refusals.has_given_up.get() { SHORT_PATIENCE } else { self.patience + asked };
        if self.round > 0 && self.started.elapsed() + self.pause > patience.max(6 * gap) {
            self.refusals.has_given_up.set(true);
            return None;
        }
        // Another request may have sat out the time that the server asked for, while this one waited for its turn.
        Some((self.refused + self.pause).max(Instant::now() + gap))
    }

    /// How long to wait before the honest request, for which a limiter that saves nothing up must have room.
    pub fn before_control(&self, gap: Duration) -> Duration {
        if self.was_control_refused { (2 * gap).max(self.pause.min(TELLING_PAUSE) / 4) } else { gap }
    }

    /// The request got through after `refusal`.
    pub fn gave_way(self, refusal: &Response) {
        self.refusals.learn(refusal, true);
    }

    /// Takes in another refusal, and whether the honest request got through after it. Says whether that settles it
    /// as the server's own answer.
    pub fn is_own_answer(&mut self, refusal: &Response, control_held: bool) -> bool {
        self.controls_held = if control_held { self.controls_held + 1 } else { 0 };
        self.was_control_refused |= !control_held;
        (self.round, self.refused) = (self.round + 1, Instant::now());
        let has_outlasted =
            self.pause >= TELLING_PAUSE && (self.controls_held > 1 || self.asked >= TELLING_PAUSE);
        let is_own = control_held && (has_outlasted || self.refusals.is_known_as_own(refusal));
        if is_own {
            self.refusals.learn(refusal, false);
        }
        is_own
    }
}
