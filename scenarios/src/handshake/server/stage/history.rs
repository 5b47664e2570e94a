//! Histories and the trust checks that follow from them, and what a case expects of both.

use sealcheck_harness::{Answer, Checked, Stop, Under};
use sealcheck_protocol::handshake::call::{Action, CheckName, History, Reply, Trust};

use super::calls::pick;
use super::keys::listed;
use super::{Agent, Stage};
use crate::handshake::server::requirements::{HS_03, HS_04, HS_28};

/// How many of the latest changes a history must have. Losing earlier ones is a matter for HS-28.
const LATEST: usize = 25;

/// The keys in a history, ending with the current one.
pub struct ShownHistory {
    pub changes: Vec<String>,
    /// How many entries there were, with those of a key that was published again.
    entries: usize,
}

impl ShownHistory {
    /// Whether these are the `expected` changes, or those without some early ones.
    pub fn agrees_with(&self, expected: &[String]) -> bool {
        let latest = &expected[expected.len().saturating_sub(LATEST)..];
        (self.changes.ends_with(latest) && is_part_of(&self.changes, expected))
            || (self.entries >= LATEST && expected.ends_with(&self.changes))
    }
}

/// Publishing the current key again may or may not add to a history.
pub fn changes(mut keys: Vec<String>) -> Vec<String> {
    keys.dedup();
    keys
}

/// Whether leaving out some of `whole` gives `part`.
pub fn is_part_of(part: &[String], whole: &[String]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|key| rest.any(|other| other == key))
}

impl Stage {
    pub async fn fetch_history(&self, reader: &Agent, owner: &Agent) -> Checked<Answer<History>> {
        let answer = self.call(reader, Action::History { agent: owner.id() }).await?;
        Ok(pick(answer, |reply| if let Reply::History(history) = reply { Some(history) } else { None }))
    }

    pub async fn fetch_trust(&self, reader: &Agent, owner: &Agent) -> Checked<Answer<Trust>> {
        let answer = self.call(reader, Action::Trust { agent: owner.id() }).await?;
        Ok(pick(answer, |reply| if let Reply::Trust(trust) = reply { Some(trust) } else { None }))
    }

    /// The history of `owner`, which the server must show.
    pub async fn shown_history(&self, reader: &Agent, owner: &Agent) -> Checked<ShownHistory> {
        let asked = format!("to show {} the key history of {}", reader.name, owner.name);
        let history = self.fetch_history(reader, owner).await?.demanded(&asked).under(HS_03)?;
        if let Some(id) = history.agent_id.as_ref().filter(|id| **id != owner.id()) {
            let stop = Stop::accuse("The history names another agent.").expected(owner.id()).received(id);
            return Err(stop.under(HS_03));
        }
        let current = match history.ends_with_current {
            true => None,
            false => self.fetch_key(reader, owner).await?.either_way()?.map(|published| published.key),
        };
        let keys = history.keys(current.as_deref());
        Ok(ShownHistory { entries: keys.len(), changes: changes(keys) })
    }

    /// HS-03: `reader` gets the latest keys that `owner` published, in order, and no other.
    pub async fn must_show_history(&self, reader: &Agent, owner: &Agent) -> Checked {
        self.true_history(reader, owner).await.map(drop)
    }

    /// HS-28: and it gets all the earlier ones too.
    pub async fn must_show_whole_history(&self, reader: &Agent, owner: &Agent) -> Checked {
        let (made, shown) = (changes(owner.keys()).len(), self.true_history(reader, owner).await?.len());
        self.cx.expect(shown == made, || {
            Stop::accuse(format!("The history of {} shows {shown} of its {made} changes.", owner.name))
                .under(HS_28)
        })
    }

    async fn true_history(&self, reader: &Agent, owner: &Agent) -> Checked<Vec<String>> {
        let (expected, history) = (changes(owner.keys()), self.shown_history(reader, owner).await?);
        let shown = &history.changes;
        let problem = if history.agrees_with(&expected) {
            return Ok(history.changes);
        } else if shown.iter().any(|key| !expected.contains(key)) {
            "holds a key that it did not publish".to_owned()
        } else if shown.len() != expected.len() {
            format!("has {} entries for {} changes", shown.len(), expected.len())
        } else {
            "is out of order".to_owned()
        };
        let stop = Stop::accuse(format!("The history of {} {problem}.", owner.name)).under(HS_03);
        Err(stop.expected(listed(&expected)).received(listed(shown)))
    }

    /// Whether the key of `owner` counts as kept for 30 days, if the server says.
    pub async fn counts_as_old(&self, reader: &Agent, owner: &Agent) -> Checked<Option<bool>> {
        let trust = self.fetch_trust(reader, owner).await?.either_way()?;
        Ok(trust.and_then(|trust| Some(trust.check(CheckName::KeyKept30Days)?.passed)))
    }

    /// Whether `owner` passes one trust check, which the server must make.
    pub async fn passes(&self, reader: &Agent, owner: &Agent, name: CheckName) -> Checked<bool> {
        let asked = format!("to show {} the trust checks on {}", reader.name, owner.name);
        let trust = self.fetch_trust(reader, owner).await?.demanded(&asked).under(HS_04)?;
        let missing =
            || Stop::accuse(format!("The trust reply has no `{}` check.", name.name())).under(HS_04);
        Ok(trust.check(name).ok_or_else(missing)?.passed)
    }

    /// HS-04: the check has this outcome `when`, which completes a sentence.
    pub async fn must_show_check(
        &self,
        reader: &Agent,
        owner: &Agent,
        name: CheckName,
        passed: bool,
        when: &str,
    ) -> Checked {
        let word = |passed| if passed { "passes" } else { "fails" };
        self.cx.expect(self.passes(reader, owner, name).await? == passed, || {
            Stop::accuse(format!("The `{}` check on {} {} {when}.", name.name(), owner.name, word(!passed)))
                .under(HS_04)
                .expected(format!("it {}", word(passed)))
                .received(format!("it {}", word(!passed)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_history_may_lack_only_what_lies_before_its_latest_25_entries() {
        let keys: Vec<String> = (0..40).map(|number| number.to_string()).collect();
        let agrees =
            |shown: &[String], entries| ShownHistory { changes: shown.into(), entries }.agrees_with(&keys);
        assert!(agrees(&keys, 40) && agrees(&keys[15..], 25));
        assert!(agrees(&[&keys[..1], &keys[15..]].concat(), 26), "the first key is kept apart");
        assert!(agrees(&keys[39..], 25), "the current key fills the history");
        assert!(!agrees(&keys[16..], 24) && !agrees(&keys[..39], 39));
        assert!(!agrees(&[&keys[1..2], &keys[..1], &keys[2..]].concat(), 40));
    }
}
