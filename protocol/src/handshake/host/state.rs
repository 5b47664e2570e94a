//! What a handshake host remembers.

use std::collections::BTreeSet;

use crate::handshake::call::KeyChange;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    pub api_key: String,
    /// Oldest first. The last is the current key.
    pub history: Vec<KeyChange>,
}

impl Agent {
    pub fn key(&self) -> Option<&str> {
        self.history.last().map(|change| change.key.as_str())
    }

    /// When the current key replaced a different one. Publishing a key again does not move this.
    pub fn key_kept_since(&self) -> Option<u64> {
        let key = self.key()?;
        self.history.iter().rev().take_while(|change| change.key == key).last()?.published_at
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Room {
    pub members: BTreeSet<String>,
    /// Agents that may join without the code.
    pub invited: BTreeSet<String>,
    pub code: String,
    /// Oldest first.
    pub envelopes: Vec<StoredEnvelope>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredEnvelope {
    /// Rises across all rooms.
    pub seq: u64,
    pub from: String,
    pub to: String,
    pub sealed: String,
}
