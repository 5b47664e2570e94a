//! How long the target has taken in one case, and whether a client is still at work.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

/// A client that has made this many calls in one op by its deadline, or this many more since, is going round in
/// circles.
const CALLS_IN_TIME: u64 = 1000;
const LATE_CALLS: u64 = 32;
/// However it calls, an op gets no more than this many times the silence that it is allowed.
const EXTENSIONS: u32 = 8;
const LOOK_AGAIN: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Timing {
    strain: Cell<f32>,
    calls: Cell<u64>,
    last_call: Cell<Option<Instant>>,
    /// Whether throttling outlasted our wait.
    pub outwaited: Cell<bool>,
    /// Whether other cases run meanwhile, and this one could still be played again without them.
    pub has_company: Cell<bool>,
    /// Whether their load may have hidden what the case looks for.
    pub needs_quiet: Cell<bool>,
}

impl Timing {
    /// Notes how long an honest request or op took.
    pub fn took(&self, elapsed: Duration, deadline: Duration) {
        self.strain.update(|strain| strain.max(elapsed.div_duration_f32(deadline)));
    }

    /// The largest share of its deadline that an honest request or op has taken.
    pub fn strain(&self) -> f32 {
        self.strain.get()
    }

    pub fn client_called(&self) {
        self.calls.update(|calls| calls + 1);
        self.last_call.set(Some(Instant::now()));
    }

    /// Ends when an op that begins now has hung. It has the time that it was `given`, and `silence` on top. A client
    /// that is still calling its host, a bounded number of times, gets `silence` again after each call.
    pub async fn hang(&self, given: Duration, silence: Duration) {
        let (deadline, calls_before) = (Instant::now() + given + silence, self.calls.get());
        sleep_until(deadline).await;
        let calls_in_time = self.calls.get();
        while calls_in_time - calls_before < CALLS_IN_TIME
            && self.calls.get() - calls_in_time <= LATE_CALLS
            && self.last_call.get().is_some_and(|call| call.elapsed() < silence)
            && deadline.elapsed() < EXTENSIONS * silence
        {
            sleep(LOOK_AGAIN).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::block_on;

    /// Whether an op that may be silent for a second is called hung, if it calls after each of these pauses.
    fn hangs(pauses: impl IntoIterator<Item = u64>) -> bool {
        let timing = Timing::default();
        let op = async {
            for pause in pauses {
                sleep(Duration::from_millis(pause)).await;
                timing.client_called();
            }
        };
        block_on(async {
            tokio::select! {
                biased;
                () = op => false,
                () = timing.hang(Duration::ZERO, Duration::from_secs(1)) => true,
            }
        })
    }

    #[test]
    fn a_client_that_backs_off_has_not_hung_and_one_that_is_silent_or_never_stops_has() {
        assert!(!hangs([100, 200, 400, 500, 500]));
        assert!(hangs([100, 60_000]));
        assert!(hangs(std::iter::repeat(10)));
    }
}
