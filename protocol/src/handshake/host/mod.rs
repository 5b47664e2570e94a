//! An honest handshake host.
//!
//! The same calls at the same times always lead to the same state, so a log of calls restores a host.

mod keys;
mod rooms;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use state::{Agent, Room, StoredEnvelope};

use super::call::{Action, Call, Credentials, Refusal, Reply};
use crate::encoding::{sha256, sha256_hex};

/// A check that the host makes although the protocol does not ask for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// A key is 32 bytes in canonical base64.
    KeyIsWellFormed,
    /// No other agent has the key as its current one.
    KeyIsUnique,
    /// An envelope is canonical base64, and not empty.
    EnvelopeIsWellFormed,
    SenderIsMember,
    RecipientsAreMembers,
    ReaderIsMember,
    /// An inbox holds only the envelopes that are addressed to its reader.
    ReaderIsRecipient,
    /// The sender label is the caller, whatever the body claims.
    SenderIsCaller,
}

/// Choices that the protocol leaves to a host. A binding supplies them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Habits {
    pub numeric_agent_ids: bool,
    pub numeric_room_ids: bool,
    /// An invited agent is no member until it joins.
    pub invitees_join: bool,
    /// Anyone who knows a room's id may join it.
    pub open_rooms: bool,
    /// Every id names a room, of which every agent is a member.
    pub implicit_rooms: bool,
    pub inbox_emptied_by_reading: bool,
    /// Publishing the current key again adds to the history.
    pub records_republished_keys: bool,
}

#[derive(Clone, Debug)]
pub struct Host {
    pub agents: BTreeMap<String, Agent>,
    pub rooms: BTreeMap<String, Room>,
    pub habits: Habits,
    removed: BTreeSet<Rule>,
    secret: [u8; 32],
    minted: u64,
    last_seq: u64,
}

impl Host {
    /// An empty host that applies every rule. Its ids, credentials and room codes derive from `secret`.
    pub fn new(secret: [u8; 32], habits: Habits) -> Self {
        Self {
            agents: BTreeMap::new(),
            rooms: BTreeMap::new(),
            habits,
            removed: BTreeSet::new(),
            secret,
            minted: 0,
            last_seq: 0,
        }
    }

    pub fn remove(&mut self, rule: Rule) {
        self.removed.insert(rule);
    }

    /// Answers `call` at `now`, in seconds since 1970. A refused call changes no key and files no envelope.
    pub fn handle(&mut self, call: &Call, now: u64) -> Reply {
        self.answer(call, now).unwrap_or_else(Reply::Refused)
    }

    /// The id of the agent whose credential `call` carries.
    pub fn authenticate(&self, call: &Call) -> Option<&str> {
        // Comparing digests keeps the time taken from telling how much of a guess was right.
        let offered = sha256(&call.caller.as_ref()?.api_key);
        self.agents.iter().find(|(_, agent)| sha256(&agent.api_key) == offered).map(|(id, _)| id.as_str())
    }

    /// Makes an agent with no key.
    pub fn add_agent(&mut self) -> Credentials {
        let agent_id = self.mint_id("agent", self.habits.numeric_agent_ids);
        let credentials = Credentials { agent_id, api_key: self.mint() };
        self.admit(&credentials);
        credentials
    }

    /// Takes in an agent that was made elsewhere, with no key.
    pub fn admit(&mut self, Credentials { agent_id, api_key }: &Credentials) {
        self.agents.insert(agent_id.clone(), Agent { api_key: api_key.clone(), history: Vec::new() });
    }

    fn answer(&mut self, call: &Call, now: u64) -> Result<Reply, Refusal> {
        let caller = self.authenticate(call).map(str::to_owned).ok_or(Refusal::Unauthorized);
        if let Action::Post { room, .. } | Action::Inbox { room: Some(room), .. } = &call.action
            && self.habits.implicit_rooms
            && caller.is_ok()
        {
            self.rooms.entry(room.clone()).or_default().members.extend(self.agents.keys().cloned());
        }
        match &call.action {
            Action::Register { .. } => Ok(Reply::Registered(self.add_agent())),
            Action::Publish { key } => self.publish(&caller?, key, now),
            Action::Key { agent } => caller.and(self.key(agent).map(Reply::Key)),
            Action::History { agent } => caller.and(self.history(agent)),
            Action::Trust { agent } => caller.and(self.trust(agent, now)),
            Action::CreateRoom { members, .. } => self.create_room(&caller?, members),
            Action::Invite { room, agent } => self.invite(&caller?, room, agent),
            Action::Join { room, code } => self.join(&caller?, room.as_deref(), code.as_deref()),
            Action::Post { room, envelopes, from } => self.post(&caller?, room, envelopes, from.as_deref()),
            Action::Inbox { room, position } => self.inbox(&caller?, room.as_deref(), position),
        }
    }

    fn applies(&self, rule: Rule) -> bool {
        !self.removed.contains(&rule)
    }

    fn require(&self, rule: Rule, holds: bool, refusal: Refusal) -> Result<(), Refusal> {
        if holds || !self.applies(rule) { Ok(()) } else { Err(refusal) }
    }

    /// 64 hex digits that nobody without the secret can predict.
    fn mint(&mut self) -> String {
        self.minted += 1;
        sha256_hex([&self.secret[..], &self.minted.to_be_bytes()].concat())
    }

    fn mint_id(&mut self, kind: &str, numeric: bool) -> String {
        let digits = self.mint();
        if numeric { self.minted.to_string() } else { format!("{kind}-{}", &digits[..12]) }
    }
}
