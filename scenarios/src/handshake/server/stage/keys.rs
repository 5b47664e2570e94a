//! Publishing and fetching keys, and what a case expects of them.

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{Action, CheckName, History, KEY_KIND, PublishedKey, Reply, Trust};
use sealcheck_protocol::handshake::sealed::KeyPair;

use super::{Agent, Answer, Stage};
use crate::handshake::server::spelling;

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

fn listed(keys: &[String]) -> String {
    let left_out = keys.len().saturating_sub(8);
    let earlier = if left_out > 0 { format!("{left_out} earlier keys, ") } else { String::new() };
    format!("[{earlier}{}]", keys[left_out..].join(", "))
}

/// Publishing the current key again may or may not add to a history.
fn changes(mut keys: Vec<String>) -> Vec<String> {
    keys.dedup();
    keys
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
        let answer = self.ask(agent, Action::Publish { key: key.into() }).await?;
        if answer.is_accepted() {
            agent.keys.borrow_mut().push(key.into());
        }
        Ok(answer.pick(|reply| if let Reply::Published(echo) = reply { Some(echo) } else { None }))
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

    pub async fn fetch_key(&self, reader: &Agent, owner: &Agent) -> Checked<Answer<PublishedKey>> {
        self.fetch_key_of(reader, owner.id()).await
    }

    pub async fn fetch_key_of(&self, reader: &Agent, agent: String) -> Checked<Answer<PublishedKey>> {
        let answer = self.ask(reader, Action::Key { agent }).await?;
        Ok(answer.pick(|reply| if let Reply::Key(key) = reply { Some(key) } else { None }))
    }

    pub async fn fetch_history(&self, reader: &Agent, owner: &Agent) -> Checked<Answer<History>> {
        let answer = self.ask(reader, Action::History { agent: owner.id() }).await?;
        Ok(answer.pick(|reply| if let Reply::History(history) = reply { Some(history) } else { None }))
    }

    pub async fn fetch_trust(&self, reader: &Agent, owner: &Agent) -> Checked<Answer<Trust>> {
        let answer = self.ask(reader, Action::Trust { agent: owner.id() }).await?;
        Ok(answer.pick(|reply| if let Reply::Trust(trust) = reply { Some(trust) } else { None }))
    }

    /// What `reader` is shown, right or wrong.
    pub async fn state_of(&self, reader: &Agent, owner: &Agent) -> Checked<KeyState> {
        let key = self.fetch_key(reader, owner).await?.ok().map(|published| published.key);
        let history = self.fetch_history(reader, owner).await?.ok();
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

    /// Accuses unless the key and the history of `owner` are as they were `before` the `event`.
    pub async fn expect_unchanged(
        &self,
        reader: &Agent,
        owner: &Agent,
        before: &KeyState,
        event: &str,
    ) -> Checked {
        let after = self.state_of(reader, owner).await?;
        if (&after.key, &after.history) == (&before.key, &before.history) {
            return Ok(());
        }
        let part = if after.key == before.key { "history" } else { "key" };
        Err(Stop::accuse(format!("The {part} of {} changed after {event}.", owner.name))
            .expected(before)
            .received(after))
    }

    /// HS-01: `reader` gets the last key that `owner` published, as it was sent.
    pub async fn expect_key(&self, reader: &Agent, owner: &Agent) -> Checked {
        let asked = format!("to show {} the key that {} published", reader.name, owner.name);
        let served =
            self.fetch_key(reader, owner).await?.demanded(&asked).map_err(|stop| stop.under("HS-01"))?;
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
        Err(stop.under("HS-01"))
    }

    /// The keys in the history of `owner`, which the server must show, ending with the current one.
    pub async fn shown_history(&self, reader: &Agent, owner: &Agent) -> Checked<Vec<String>> {
        let asked = format!("to show {} the key history of {}", reader.name, owner.name);
        let history =
            self.fetch_history(reader, owner).await?.demanded(&asked).map_err(|stop| stop.under("HS-03"))?;
        if let Some(id) = history.agent_id.as_ref().filter(|id| **id != owner.id()) {
            let stop = Stop::accuse("The history names another agent.").expected(owner.id()).received(id);
            return Err(stop.under("HS-03"));
        }
        let current = match history.ends_with_current {
            true => None,
            false => self.fetch_key(reader, owner).await?.ok().map(|published| published.key),
        };
        Ok(changes(history.keys(current.as_deref())))
    }

    /// HS-03: `reader` gets every key that `owner` published, in order, and no other.
    pub async fn expect_history(&self, reader: &Agent, owner: &Agent) -> Checked {
        let (expected, shown) = (changes(owner.keys()), self.shown_history(reader, owner).await?);
        let problem = if shown == expected {
            return Ok(());
        } else if shown.iter().any(|key| !expected.contains(key)) {
            "holds a key that it did not publish".to_owned()
        } else if shown.len() != expected.len() {
            format!("has {} entries for {} changes", shown.len(), expected.len())
        } else {
            "is out of order".to_owned()
        };
        let stop = Stop::accuse(format!("The history of {} {problem}.", owner.name)).under("HS-03");
        Err(stop.expected(listed(&expected)).received(listed(&shown)))
    }

    /// Whether `owner` passes one trust check, which the server must make.
    pub async fn passes(&self, reader: &Agent, owner: &Agent, name: CheckName) -> Checked<bool> {
        let asked = format!("to show {} the trust checks on {}", reader.name, owner.name);
        let trust =
            self.fetch_trust(reader, owner).await?.demanded(&asked).map_err(|stop| stop.under("HS-04"))?;
        let missing =
            || Stop::accuse(format!("The trust reply has no `{}` check.", name.name())).under("HS-04");
        Ok(trust.check(name).ok_or_else(missing)?.passed)
    }

    /// HS-04: the check has this outcome `when`, which completes a sentence.
    pub async fn expect_check(
        &self,
        reader: &Agent,
        owner: &Agent,
        name: CheckName,
        passed: bool,
        when: &str,
    ) -> Checked {
        if self.passes(reader, owner, name).await? == passed {
            return Ok(());
        }
        let word = |passed| if passed { "passes" } else { "fails" };
        let stop =
            Stop::accuse(format!("The `{}` check on {} {} {when}.", name.name(), owner.name, word(!passed)));
        Err(stop
            .under("HS-04")
            .expected(format!("it {}", word(passed)))
            .received(format!("it {}", word(!passed))))
    }
}
