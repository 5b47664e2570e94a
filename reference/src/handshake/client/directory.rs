//! Looking a peer up.

use anyhow::bail;
use sealcheck_protocol::handshake::call::{Action, Reply};
use serde::{Deserialize, Serialize};

use super::link::Link;
use super::settings::{Order, Rule, Rules};

/// What the host shows of a peer. Keys are spelled as the host spells them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Listing {
    pub key: String,
    /// Each key in turn, oldest first.
    pub history: Option<Vec<String>>,
}

impl Listing {
    /// Refuses any change since `pin`.
    pub fn check_against(&self, pin: &Self, rules: &Rules) -> anyhow::Result<()> {
        if self.key != pin.key {
            return rules.require(Rule::KeyMatchesPin, false, "the peer's key has changed");
        }
        let is_same = self.history.as_ref().zip(pin.history.as_ref()).is_none_or(|(now, then)| now == then);
        rules.require(Rule::HistoryMatchesPin, is_same, "the peer's key history has changed")
    }
}

impl Link<'_> {
    /// Fetches the peer's key and history, and checks them against each other.
    pub async fn look_up(&self, peer: &str, rules: &Rules) -> anyhow::Result<Listing> {
        let settings = &self.client.settings;
        let fetch_key = self.call(Action::Key { agent: peer.into() });
        let fetch_history = async {
            if !rules.has(Rule::HistoryIsFetched) {
                return Ok(None);
            }
            match self.call(Action::History { agent: peer.into() }).await {
                Ok(Reply::History(history)) => Ok(Some(history)),
                Err(error) if rules.has(Rule::HistoryIsAvailable) => Err(error),
                _ => Ok(None),
            }
        };
        let (key, history) = match settings.habits.order {
            Order::KeyFirst => (fetch_key.await?, fetch_history.await?),
            Order::HistoryFirst => {
                let history = fetch_history.await?;
                (fetch_key.await?, history)
            }
            Order::AtOnce => tokio::try_join!(fetch_key, fetch_history)?,
        };
        let Reply::Key(current) = key else { bail!("the host sent no key") };

        let mut named = current.agent_id.iter().chain(history.iter().flat_map(|history| &history.agent_id));
        rules.require(
            Rule::RepliesNamePeer,
            named.all(|id| id == peer),
            "the host answered for another agent",
        )?;
        let mut history = history.map(|history| history.keys(Some(&current.key)));
        if let Some(keys) = &mut history {
            (settings.merge_repeats)(keys);
            let agrees = keys.last() == Some(&current.key);
            rules.require(
                Rule::HistoryEndsWithKey,
                agrees,
                "the history does not end with the current key",
            )?;
        }
        Ok(Listing { key: current.key, history })
    }

    /// Whether the peer passes every trust check. The call is optional, so its failure is a plain no.
    pub async fn is_trusted(&self, peer: &str) -> bool {
        let reply = self.call(Action::Trust { agent: peer.into() }).await;
        matches!(reply, Ok(Reply::Trust(trust)) if trust.checks.iter().all(|check| check.passed))
    }
}
