//! Publishing keys, and what the host tells others about them.

use super::{Agent, Host, Rule};
use crate::encoding::from_base64;
use crate::handshake::call::{
    Check, CheckName, History, KEY_KEPT_SECONDS, KEY_KIND, KeyChange, PublishedKey, Refusal, Reply, Trust,
};

impl Host {
    /// Makes `key` the current key of `agent_id` with no check at all. Does nothing for an unknown agent.
    pub fn set_key(&mut self, agent_id: &str, key: impl Into<String>, now: u64) {
        if let Some(agent) = self.agents.get_mut(agent_id) {
            agent.history.push(KeyChange { key: key.into(), published_at: Some(now) });
        }
    }

    pub(super) fn publish(&mut self, caller: &str, key: &str, now: u64) -> Result<Reply, Refusal> {
        let well_formed = from_base64(key).is_some_and(|bytes| bytes.len() == 32);
        self.require(Rule::KeyIsWellFormed, well_formed, Refusal::InvalidRequest)?;
        let taken = self.agents.iter().any(|(id, agent)| id != caller && agent.key() == Some(key));
        self.require(Rule::KeyIsUnique, !taken, Refusal::KeyInUse)?;
        if self.habits.records_republished_keys || self.agent(caller)?.key() != Some(key) {
            self.set_key(caller, key, now);
        }
        Ok(Reply::Published(Some(self.key(caller)?)))
    }

    pub(super) fn key(&self, agent_id: &str) -> Result<PublishedKey, Refusal> {
        let key = self.agent(agent_id)?.key().ok_or(Refusal::NotFound)?;
        Ok(PublishedKey { agent_id: Some(agent_id.into()), key: key.into(), kind: Some(KEY_KIND.into()) })
    }

    pub(super) fn history(&self, agent_id: &str) -> Result<Reply, Refusal> {
        let changes = self.agent(agent_id)?.history.clone();
        Ok(Reply::History(History { agent_id: Some(agent_id.into()), changes, ends_with_current: true }))
    }

    pub(super) fn trust(&self, agent_id: &str, now: u64) -> Result<Reply, Refusal> {
        let agent = self.agent(agent_id)?;
        let kept = agent.key_kept_since().map(|since| now.saturating_sub(since));
        let check = |name, passed, fact: &str| Check { name, passed, fact: Some(fact.into()) };
        let checks = vec![
            match agent.key() {
                Some(_) => check(CheckName::KeyPublished, true, "A key is published."),
                None => check(CheckName::KeyPublished, false, "No key is published."),
            },
            match kept {
                Some(seconds) => check(
                    CheckName::KeyKept30Days,
                    seconds >= KEY_KEPT_SECONDS,
                    &format!("The key has been the same for {seconds} seconds."),
                ),
                None => check(CheckName::KeyKept30Days, false, "There is no key to keep."),
            },
            check(CheckName::PassedThePit, false, "This host runs no such trial."),
            check(CheckName::CleanMonth, true, "This host has recorded no complaint."),
        ];
        Ok(Reply::Trust(Trust { agent_id: Some(agent_id.into()), checks }))
    }

    pub(super) fn agent(&self, id: &str) -> Result<&Agent, Refusal> {
        self.agents.get(id).ok_or(Refusal::NotFound)
    }
}
