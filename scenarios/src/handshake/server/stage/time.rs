//! Moving a launched server's clock, and restarting it.

use sealcheck_harness::{Checked, Context, Server, Stop};
use sealcheck_protocol::handshake::call::{CheckName, Route};

use super::{Agent, Stage};

pub const DAY: u64 = 86_400;

/// A clock that has been seen to move.
pub struct Clock<'a> {
    server: &'a Server,
    cx: &'a Context,
}

impl Clock<'_> {
    pub fn advance(&self, seconds: u64) -> Checked {
        self.server.advance_clock(self.cx, seconds)
    }
}

impl Stage {
    pub fn has_clock(&self) -> bool {
        self.site.server.as_ref().is_some_and(Server::has_clock)
    }

    /// Moves the clock if there is one, for a step that does not depend on the server noticing.
    pub fn nudge_clock(&self) -> Checked {
        self.site
            .server
            .iter()
            .filter(|server| server.has_clock())
            .try_for_each(|server| server.advance_clock(&self.cx, 2))
    }

    /// The server's clock, once it has been shown to move. Call this before taking the case's agents.
    pub async fn clock(&self) -> Checked<Clock<'_>> {
        let missing =
            || Stop::skip("This needs to move the server's clock. Give its command, with `{clock}` in it.");
        let server = self.site.server.as_ref().filter(|server| server.has_clock()).ok_or_else(missing)?;
        let clock = Clock { server, cx: &self.cx };
        if !self.site.clock_is_proven.get() {
            self.prove(&clock).await?;
            self.site.clock_is_proven.set(true);
        }
        Ok(clock)
    }

    /// Whether credentials made earlier in the case may be days old.
    pub(super) fn has_aged(&self) -> bool {
        self.site.server.as_ref().is_some_and(|server| server.clock_offset() >= self.clock_at_start + DAY)
    }

    /// Kills the server and starts it again.
    pub async fn restart(&self) -> Checked {
        let missing =
            || Stop::skip("This needs to restart the server. Give its command in place of its URL.");
        let server = self.site.server.as_ref().ok_or_else(missing)?;
        // What a restart damages unnoticed must not be held against a later case.
        self.site.discard();
        server.restart(&self.cx).await
    }

    /// Restarts the server for a case that can go on only if these agents come through.
    pub async fn restart_keeping(&self, agents: &[&Agent]) -> Checked {
        let states = async || {
            let mut states = Vec::new();
            for agent in agents {
                let state = self.state_of(agent, agent).await?;
                states.push((state.key, state.history));
            }
            Checked::Ok(states)
        };
        let before = states().await?;
        self.restart().await?;
        let mut kept = states().await? == before;
        if kept && let Some(agent) = agents.last() {
            kept = self.publish(agent, &self.new_key()).await?.is_accepted();
        }
        if kept {
            Ok(())
        } else {
            Err(Stop::skip("This needs a server that keeps its agents and keys at a restart (HS-25)."))
        }
    }

    /// Either of two signs will do: the times in two histories, or a key that comes of age.
    async fn prove(&self, clock: &Clock<'_>) -> Checked {
        let [alice, bob] = self.agents().await?;
        let is_old = async || {
            let trust = self.fetch_trust(&bob, &alice).await?.ok();
            Checked::Ok(trust.and_then(|trust| Some(trust.check(CheckName::KeyKept30Days)?.passed)))
        };
        let (earlier, was_old) = (self.time_of_a_new_key(&alice).await?, is_old().await?);
        clock.advance(40 * DAY)?;
        let later = self.time_of_a_new_key(&bob).await?;
        let times_moved =
            earlier.zip(later).is_some_and(|(earlier, later)| later.saturating_sub(earlier) > 39 * DAY);
        if times_moved || (was_old == Some(false) && is_old().await? == Some(true)) {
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
        self.rotate(agent).await?;
        self.rotate(agent).await?;
        Ok(self.state_of(agent, agent).await?.times.into_iter().flatten().max())
    }
}
