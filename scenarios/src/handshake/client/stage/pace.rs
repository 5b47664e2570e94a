//! How fast a client is, how long it is therefore given, and what follows when it runs out of time.

use std::time::Duration;

use sealcheck_harness::{Checked, Context, Kind, Stop};

use super::handshake::Handshake;
use super::moves::Ending;
use super::traffic::Traffic;

/// The least that a client gets where it may wait to the end, and where it has no cause to.
const SHORT: Duration = Duration::from_millis(1500);
const LONG: Duration = Duration::from_secs(8);

/// How many polls it takes to fetch both envelopes, and to show that the client waits for more.
const POLLS: u32 = 5;
/// How much longer than an honest handshake the work of another may take.
const SLACK: u32 = 6;
/// Each take of a case has time-outs this many times as long as the one before.
const RETAKE: u32 = 4;

/// The walk measures it. A case adds what its own honest handshakes show, since the load changes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    /// The time between two polls of an empty inbox.
    pub poll: Duration,
    /// How long an honest handshake takes, without the pauses between its polls.
    pub work: Duration,
    /// Whether the client gives up when its room is closed, so that a long time-out costs nothing.
    pub heeds_closed_room: bool,
}

impl Pace {
    pub(super) fn after_honest(self, handshake: &Handshake, elapsed: Duration) -> Self {
        let pauses = self.poll.saturating_mul(handshake.polls.len().try_into().unwrap_or(u32::MAX));
        Self { work: self.work.max(elapsed.saturating_sub(pauses)), ..self }
    }

    pub(super) fn timeout(self, cx: &Context, handshake: &Handshake, is_host_honest: bool) -> Duration {
        let moves = &handshake.moves;
        let is_cut_short = self.heeds_closed_room && is_host_honest && moves.ending == Ending::CloseRoom;
        let ends_early =
            handshake.is_honest || moves.is_by_hand || moves.ending == Ending::Kill || is_cut_short;
        self.sized(moves.gap, ends_early, cx.take())
    }

    fn sized(self, gap: u32, ends_early: bool, take: u32) -> Duration {
        let needed = SLACK * self.work + (POLLS + 4 * gap) * self.poll;
        let long = LONG.max(3 * needed);
        let first = if ends_early { long } else { SHORT.max(needed) };
        (first * RETAKE.pow(take)).min(RETAKE * long)
    }
}

/// Stops the case if the clock may have caused a refusal that came after `elapsed`. A slow client earns a longer
/// take. One that has stood still for as long as a whole op may last would only stand still for longer.
pub(super) fn must_not_have_run_out(
    cx: &Context,
    handshake: &Handshake,
    traffic: &Traffic,
    elapsed: Duration,
    timeout: Duration,
) -> Checked {
    // A client may spend half of its time on each of its two waits.
    if elapsed < timeout / 2 || handshake.is_settled() {
        return Ok(());
    }
    if handshake.advanced_at.elapsed() >= cx.options().deadlines.op {
        return Err(stuck(cx, handshake, traffic, elapsed));
    }
    let stop =
        format!("The client gave up after {elapsed:.1?}, before it was seen to act on all it was sent.");
    Err(Stop::new(Kind::Disturbed, stop).diagnosis("Run again on a machine with less load."))
}

fn stuck(cx: &Context, handshake: &Handshake, traffic: &Traffic, elapsed: Duration) -> Stop {
    let (fault, advice) = if handshake.polls.is_empty() {
        ("never read its inbox", "A waiting client polls its inbox at least once a second.")
    } else if handshake.sent.iter().any(|sent| !sent.is_served) {
        ("never fetched an envelope that was waiting", "Check its cursor, and that it goes on polling.")
    } else {
        ("stopped polling its inbox", "A waiting client polls its inbox at least once a second.")
    };
    let stop = Stop::inconclusive(format!(
        "As {}, the client {fault}, and gave up after {elapsed:.0?}.",
        handshake.side
    ));
    let stop = match traffic.unknown_request {
        Some(_) => traffic.explain(stop),
        None => stop.diagnosis(format!("{advice} If it is only slow, raise --op-deadline.")),
    };
    if !handshake.is_honest {
        return stop;
    }
    // Every case would wait as long, so this counts towards halting the role. An earlier attack is not to blame.
    cx.start_over();
    stop.as_kind(Kind::Hang)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_outs_grow_with_the_client_and_with_each_take() {
        let millis = Duration::from_millis;
        let quick = Pace { poll: millis(40), work: millis(20), ..Pace::default() };
        assert_eq!([0, 1, 2].map(|take| quick.sized(0, false, take)), [1500, 6000, 24_000].map(millis));
        assert_eq!([0, 1, 2].map(|take| quick.sized(0, true, take)), [8000, 32_000, 32_000].map(millis));

        // Two polls fetch the envelopes, and two more show that the client waits.
        assert!(Pace { poll: millis(1000), ..quick }.sized(0, false, 0) > millis(4000));
        assert!(Pace { poll: millis(1000), ..quick }.sized(2, true, 0) > 2 * millis(6000));
        // A refusal after one handshake's work comes in the first half, so it is not put down to the clock.
        assert!(Pace { work: millis(3000), ..quick }.sized(0, false, 0) > 2 * millis(3000));
    }
}
