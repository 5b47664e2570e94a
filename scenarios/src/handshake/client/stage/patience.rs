//! How long a client is given, and what follows when it runs out of time.

use std::cell::Cell;
use std::time::Duration;

use sealcheck_harness::{Checked, Kind, Stop};

use super::Script;
use super::talk::Talk;
use super::world::World;

/// An honest handshake never waits this long, and an attack may be sat out to the end.
const HONEST_TIMEOUT: Duration = Duration::from_secs(8);
const ATTACK_TIMEOUT: Duration = Duration::from_millis(1500);
/// What every `timeout_ms` is multiplied by in each take of a scene.
const FACTORS: [u32; 3] = [1, 4, 16];

/// The time-outs of one take.
pub struct Patience {
    factor: u32,
    was_too_short: Cell<bool>,
}

impl Patience {
    pub fn of_each_take() -> [Self; 3] {
        FACTORS.map(|factor| Self { factor, was_too_short: Cell::new(false) })
    }

    pub fn is_a_retake(&self) -> bool {
        self.factor > 1
    }

    pub fn was_too_short(&self) -> bool {
        self.was_too_short.get()
    }

    pub fn timeout(&self, script: &Script) -> Duration {
        let is_short = !script.is_honest() && !script.is_by_hand;
        (if is_short { ATTACK_TIMEOUT } else { HONEST_TIMEOUT }) * self.factor
    }

    /// Stops the case if the clock may have caused a refusal that came after `elapsed`. A slow client earns a longer
    /// take. One that has stood still for as long as a whole op may last would only stand still for longer.
    pub fn must_not_have_run_out(&self, talk: &Talk, elapsed: Duration, world: &World) -> Checked {
        // A client may spend half of its time on each of its two waits.
        if elapsed < self.timeout(&talk.script) / 2 || talk.is_settled() {
            return Ok(());
        }
        if talk.advanced_at.elapsed() >= world.stage.cx.options().deadlines.op {
            return Err(stuck(talk, elapsed, world));
        }
        self.was_too_short.set(true);
        let stop =
            format!("The client gave up after {elapsed:.1?}, before it was seen to act on all it was sent.");
        Err(Stop::inconclusive(stop).diagnosis("Run again on a machine with less load."))
    }
}

fn stuck(talk: &Talk, elapsed: Duration, world: &World) -> Stop {
    let (fault, advice) = if !talk.has_polled {
        ("never read its inbox", "A waiting client polls its inbox at least every 250 ms.")
    } else if talk.sent.iter().any(|sent| !sent.is_served) {
        ("never fetched an envelope that was waiting", "Check its cursor, and that it goes on polling.")
    } else {
        ("stopped polling its inbox", "A waiting client polls its inbox at least every 250 ms.")
    };
    let stop =
        Stop::inconclusive(format!("As {}, the client {fault}, and gave up after {elapsed:.0?}.", talk.side));
    let stop = match world.unknown_request {
        Some(_) => world.explain(stop),
        None => stop.diagnosis(format!("{advice} If it is only slow, raise --op-deadline.")),
    };
    if !talk.is_honest {
        return stop;
    }
    // Every case would wait as long, so this counts towards halting the role. An earlier attack is not to blame.
    world.stage.cx.set_hostile(false);
    stop.as_kind(Kind::Hang)
}
