//! Verifies a history, one entry at a time.

use std::collections::HashSet;

use anyhow::ensure;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::limits;

use super::session::Session;
use super::settings::{Place, Rule};

/// A history that is verified from its first entry on.
#[derive(Default)]
pub struct Chain {
    pub entries: Vec<Entry>,
    pub texts: Vec<String>,
    heads: Vec<Head>,
    nonces: HashSet<String>,
    ids: HashSet<String>,
}

impl Chain {
    pub fn head(&self) -> Head {
        self.heads.last().cloned().unwrap_or_else(Head::initial)
    }

    /// Whether the history ever had this head.
    pub fn passes_through(&self, head: &Head) -> bool {
        *head == Head::initial() || self.heads.contains(head)
    }

    pub fn push(&mut self, session: &Session, place: Place, entry: Entry) -> anyhow::Result<()> {
        let (settings, head) = (session.settings(), self.head());
        ensure!(
            self.entries.len() < limits::NOTES_PER_NOTEBOOK,
            "the history is longer than a notebook can be"
        );
        let check = |rule, holds, complaint| {
            let checked = settings.check(rule, place, holds, complaint);
            checked.map_err(|error| error.context(format!("note {}", self.entries.len() + 1)))
        };
        let is_next = head.sequence.checked_add(1) == Some(entry.sequence);
        check(Rule::NextSequence, is_next, "its sequence is not the next one")?;
        check(Rule::Link, entry.previous_hash == head.hash, "it does not link to the note before")?;
        check(Rule::UnusedNonce, self.nonces.insert(entry.nonce.clone()), "its nonce was used before")?;
        check(Rule::UnusedEntryId, self.ids.insert(entry.id.clone()), "its id was used before")?;
        let text = session.text_of(&entry);
        check(Rule::Authentic, text.is_some(), "it is not an authentic text")?;

        self.texts.extend(text);
        self.heads.push(session.head_of(&entry));
        self.entries.push(entry);
        Ok(())
    }
}
