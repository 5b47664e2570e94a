//! The server's clock, and the policies that depend on it.

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::{KEY_KEPT_SECONDS, Route};

use super::{Agent, Cooldown, Stage};

pub const HOUR: u64 = 3600;
pub const DAY: u64 = 24 * HOUR;

/// A server may round each of two times to a whole second.
pub const ROUNDING: u64 = 2;

/// Where days are counted by the date, a change to or from summer time may lie among them.
const SUMMER_TIME: u64 = 2 * HOUR;

impl Stage {
    /// Lets a case go on only with a clock that has been shown to move. Call this before taking the case's agents.
    pub async fn require_clock(&self) -> Checked {
        self.deployment.servers.require_clock(async || self.prove_clock().await).await
    }

    pub fn advance_clock(&self, seconds: u64) -> Checked {
        self.server.advance_clock(&self.cx, seconds)
    }

    /// Up to this age a key must fail the 30-day check.
    pub fn too_young(&self) -> u64 {
        KEY_KEPT_SECONDS - if self.policies().counts_dates { DAY + SUMMER_TIME } else { 20 }
    }

    /// From this age on a key must pass the 30-day check.
    pub fn old_enough(&self) -> u64 {
        KEY_KEPT_SECONDS + if self.policies().counts_dates { SUMMER_TIME } else { ROUNDING }
    }

    pub fn can_rotate(&self) -> bool {
        self.policies().cooldown != Cooldown::Unending
    }

    /// Lets the server's cooldown pass, so that what it says to the next key for `agent` is about that key.
    pub fn cool_down(&self, agent: &Agent) -> Checked {
        match self.policies().cooldown {
            _ if agent.key().is_empty() => Ok(()),
            Cooldown::None => Ok(()),
            Cooldown::AtMost(seconds) => self.advance_clock(seconds),
            Cooldown::Unending => Err(Stop::skip(
                "The server refuses a key soon after another, as it may. This needs its cooldown turned off, or \
                 counted by a `{clock}`.",
            )),
        }
    }

    /// Whether credentials made earlier in the case may be days old.
    pub(super) fn has_aged(&self) -> bool {
        self.server.clock_offset() >= self.clock_at_start + DAY
    }

    /// Either of two signs will do: the times in two histories, or a key that comes of age.
    async fn prove_clock(&self) -> Checked {
        let [alice, bob] = self.agents().await?;
        let earlier = self.time_of_a_new_key(&alice).await?;
        let was_old = self.counts_as_old(&bob, &alice).await?;
        self.advance_clock(40 * DAY)?;
        let later = self.time_of_a_new_key(&bob).await?;
        let times_moved =
            earlier.zip(later).is_some_and(|(earlier, later)| later.saturating_sub(earlier) > 39 * DAY);
        if times_moved || (was_old == Some(false) && self.counts_as_old(&bob, &alice).await? == Some(true)) {
            return Ok(());
        }
        let signs = if self.binding().carries(Route::History, "published_at") {
            "neither the times in a history nor the 30-day check showed it"
        } else {
            "the 30-day check did not show it, and the binding reads no times"
        };
        Err(Stop::inconclusive(format!("The clock was moved 40 days ahead, but {signs}.")).diagnosis(
            "At each request the server must read the file given as `{clock}` and add its seconds to the real \
             time. If it cannot, take `{clock}` out of its command.",
        ))
    }

    /// A history may leave out the current key, so this publishes two.
    async fn time_of_a_new_key(&self, agent: &Agent) -> Checked<Option<u64>> {
        self.rotate_if_allowed(agent).await?;
        self.rotate_if_allowed(agent).await?;
        Ok(self.state_of(agent, agent).await?.times.into_iter().flatten().max())
    }
}
