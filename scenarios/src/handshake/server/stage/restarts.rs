//! Restarting the server, and telling what it has lost from what it now has wrong.

use sealcheck_harness::{Checked, Kind, Stop};

use super::history::{changes, is_part_of};
use super::{Agent, KeyState, Stage};
use crate::handshake::server::requirements::{HS_01, HS_03, HS_25};

impl Stage {
    /// Kills the server and starts it again.
    pub async fn restart(&self) -> Checked {
        // What a restart damages unnoticed must not be held against a later case.
        self.server.retire();
        self.server.restart(&self.cx).await.map_err(|stop| {
            if !self.server.exited_at_start() {
                return stop;
            }
            let stop = stop.reworded(|said| format!("The server cannot start on its own data. {said}"));
            stop.as_kind(Kind::Accusation).under(HS_25)
        })
    }

    /// Restarts the server for a case that can go on only if these agents come through. The last of them rotates, to
    /// show that its credential still works.
    pub async fn restart_keeping(&self, agents: &[&Agent]) -> Checked {
        if self.loss_at_a_restart(agents).await?.is_some() {
            return Err(forgetful());
        }
        match agents.last().filter(|_| self.can_rotate()) {
            Some(agent) if !self.publish(agent, &self.new_key()).await?.is_accepted()? => Err(forgetful()),
            _ => Ok(()),
        }
    }

    /// HS-25: the keys and histories of these agents come through a restart.
    pub async fn must_survive_a_restart(&self, agents: &[&Agent]) -> Checked {
        let loss = self.loss_at_a_restart(agents).await?;
        self.cx.checked(loss.map_or(Ok(()), Err))
    }

    /// Restarts the server. It accuses if a key or a history comes back wrong, and returns what is merely gone.
    pub async fn loss_at_a_restart(&self, agents: &[&Agent]) -> Checked<Option<Stop>> {
        let mut before = Vec::new();
        for agent in agents {
            before.push(self.snapshot(agent, agent).await?);
        }
        self.restart().await?;
        let mut loss = None;
        for (agent, before) in agents.iter().zip(&before) {
            match self.damage_to(agent, before).await? {
                Some(lost) if lost.requirement.as_deref() == Some(HS_25.as_str()) => {
                    loss = loss.or(Some(lost))
                }
                Some(wrong) => return Err(wrong),
                None => {}
            }
        }
        Ok(loss)
    }

    /// The owner looks itself up, since a newcomer to a server that has forgotten it might be given its id.
    async fn damage_to(&self, owner: &Agent, before: &KeyState) -> Checked<Option<Stop>> {
        let after = self.state_of(owner, owner).await?;
        if (&after.key, &after.history) == (&before.key, &before.history) {
            return Ok(None);
        }
        let shown = changes(after.history.clone());
        let is_wrong_key = |key: &String| after.history == before.history || !owner.keys().contains(key);
        let (requirement, problem) =
            if after.key != before.key && after.key.as_ref().is_some_and(is_wrong_key) {
                (HS_01, "the server shows another key for")
            } else if !is_part_of(&shown, &before.history) && !is_part_of(&shown, &owner.keys()) {
                (HS_03, "the server shows other keys, or another order, in the history of")
            } else {
                (HS_25, "the server has lost some or all of the keys of")
            };
        let stop = Stop::accuse(format!("After a kill and a restart, {problem} {}.", owner.name));
        Ok(Some(stop.under(requirement).expected(before).received(after)))
    }
}

/// Ends a case that needs what the server has lost.
pub fn forgetful() -> Stop {
    Stop::skip("This needs a server that keeps its agents and keys at a restart (HS-25).")
}
