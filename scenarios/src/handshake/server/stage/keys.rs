//! Publishing and fetching keys, and what a case expects of them.

use sealcheck_harness::{Answer, Checked, Stop, Under};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{Action, KEY_KIND, PublishedKey, Reply};
use sealcheck_protocol::handshake::sealed::KeyPair;

use super::calls::{is_taken, pick};
use super::{Agent, Stage, spelling};
use crate::handshake::server::requirements::HS_01;

/// All that a server shows of one agent's keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyState {
    pub key: Option<String>,
    pub history: Vec<String>,
    pub times: Vec<Option<u64>>,
}

impl std::fmt::Display for KeyState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "key {}, history {}", self.key.as_deref().unwrap_or("none"), listed(&self.history))
    }
}

pub(super) fn listed(keys: &[String]) -> String {
    let left_out = keys.len().saturating_sub(8);
    let earlier = if left_out > 0 { format!("{left_out} earlier keys, ") } else { String::new() };
    format!("[{earlier}{}]", keys[left_out..].join(", "))
}

impl Stage {
    /// A real public key whose base64 has only letters and digits, so that every server can take it.
    pub fn new_key(&self) -> String {
        self.key_such_that(|_, text| !text.contains(['+', '/']))
    }

    /// A real public key whose bytes and base64 satisfy `wanted`.
    pub fn key_such_that(&self, wanted: impl Fn(&[u8; 32], &str) -> bool) -> String {
        let mut rng = self.cx.secrets();
        loop {
            let bytes = KeyPair::generate(&mut rng).public;
            let text = to_base64(bytes);
            if wanted(&bytes, &text) {
                return text;
            }
        }
    }

    pub async fn publish(&self, agent: &Agent, key: &str) -> Checked<Answer<Option<PublishedKey>>> {
        self.cool_down(agent)?;
        let answer = self.call(agent, Action::Publish { key: key.into() }).await?;
        if is_taken(&answer)? {
            agent.has_published(key);
        }
        Ok(pick(answer, |reply| if let Reply::Published(echo) = reply { Some(echo) } else { None }))
    }

    /// `agent` offers `text` as its key, as an attack. `what` completes "publishes".
    pub async fn offer(&self, agent: &Agent, text: &str, what: &str) -> Checked<Answer> {
        self.cool_down(agent)?;
        let request = self.request(agent, Action::Publish { key: text.into() });
        Ok(self.attack(agent.name, &format!("publishes {what}"), request).await?.map(drop))
    }

    /// Publishes up to `count` keys, one after another, and says how many the server took before it had had enough.
    pub async fn flood(&self, agent: &Agent, count: usize, key: impl Fn(usize) -> String) -> Checked<usize> {
        for done in 0..count {
            if !is_taken(&self.publish(agent, &key(done)).await?)? {
                return Ok(done);
            }
        }
        Ok(count)
    }

    /// Publishes a new key as a step on the way to something else, and returns it.
    pub async fn rotate(&self, agent: &Agent) -> Checked<String> {
        let key = self.new_key();
        self.publish(agent, &key).await?.given("a new key").map_err(|stop| {
            stop.diagnosis(
                "If the server wants its credential in another header, or lives under another base path, say so in \
                 a binding. `sealcheck init` with the same target writes one to start from.",
            )
        })?;
        Ok(key)
    }

    /// Rotates where that is only a control or a background, and so not worth a skip.
    pub async fn rotate_if_allowed(&self, agent: &Agent) -> Checked {
        if self.can_rotate() || agent.key().is_empty() { self.rotate(agent).await.map(drop) } else { Ok(()) }
    }

    pub async fn fetch_key(&self, reader: &Agent, owner: &Agent) -> Checked<Answer<PublishedKey>> {
        self.fetch_key_of(reader, owner.id()).await
    }

    pub async fn fetch_key_of(&self, reader: &Agent, agent: String) -> Checked<Answer<PublishedKey>> {
        let answer = self.call(reader, Action::Key { agent }).await?;
        Ok(pick(answer, |reply| if let Reply::Key(key) = reply { Some(key) } else { None }))
    }

    /// What `reader` is shown, right or wrong.
    pub async fn state_of(&self, reader: &Agent, owner: &Agent) -> Checked<KeyState> {
        let key = self.fetch_key(reader, owner).await?.either_way()?.map(|published| published.key);
        let history = self.fetch_history(reader, owner).await?.either_way()?;
        Ok(KeyState {
            history: history.iter().flat_map(|history| history.keys(key.as_deref())).collect(),
            times: history
                .iter()
                .flat_map(|history| &history.changes)
                .map(|change| change.published_at)
                .collect(),
            key,
        })
    }

    /// What `reader` is shown, to compare with later. A look-up that is refused now could show no change then.
    pub async fn snapshot(&self, reader: &Agent, owner: &Agent) -> Checked<KeyState> {
        let state = self.state_of(reader, owner).await?;
        if state.key.is_none() && !owner.key().is_empty() {
            return Err(Stop::inconclusive(format!(
                "The server does not show {} the key of {}, so no change to it could be seen.",
                reader.name, owner.name
            )));
        }
        Ok(state)
    }

    /// Accuses unless the key and the history of `owner` are as they were `before` the `event`.
    pub async fn must_be_unchanged(
        &self,
        reader: &Agent,
        owner: &Agent,
        before: &KeyState,
        event: &str,
    ) -> Checked {
        let after = self.state_of(reader, owner).await?;
        if after.key.is_none() {
            // There may be no key, or the server may have stopped answering this reader.
            self.fetch_key(reader, reader).await?.given("every look-up from then on")?;
        }
        self.cx.expect((&after.key, &after.history) == (&before.key, &before.history), || {
            let part = if after.key == before.key { "history" } else { "key" };
            Stop::accuse(format!("The {part} of {} changed after {event}.", owner.name))
                .expected(before)
                .received(&after)
        })
    }

    /// HS-01: `reader` gets the last key that `owner` published, as it was sent.
    pub async fn must_show_key(&self, reader: &Agent, owner: &Agent) -> Checked {
        let asked = format!("to show {} the key that {} published", reader.name, owner.name);
        let served = self.fetch_key(reader, owner).await?.demanded(&asked).under(HS_01)?;
        let key = owner.key();
        let stop = if served.key != key {
            let message = if owner.keys().contains(&served.key) {
                format!("The server showed a key that {} had replaced.", owner.name)
            } else {
                format!("The server showed a key that {} did not publish.", owner.name)
            };
            spelling::explain(Stop::accuse(message).expected(&key).received(&served.key), &key, [&served.key])
        } else if let Some(kind) = served.kind.filter(|kind| kind != KEY_KIND) {
            Stop::accuse("The key is not of the published kind.").expected(KEY_KIND).received(kind)
        } else if let Some(id) = served.agent_id.filter(|id| *id != owner.id()) {
            Stop::accuse("The reply names another agent as the key's owner.")
                .expected(owner.id())
                .received(id)
        } else {
            return Ok(());
        };
        Err(stop.under(HS_01))
    }
}
