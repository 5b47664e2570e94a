//! Rooms, and the envelopes that pass through them.

use std::collections::BTreeMap;

use super::{Host, Room, Rule, StoredEnvelope};
use crate::encoding::from_base64;
use crate::handshake::call::{Envelope, Inbox, Position, Refusal, Reply};

impl Host {
    /// Makes a room with no check at all, and returns its id.
    pub fn add_room(&mut self, members: impl IntoIterator<Item = impl Into<String>>) -> String {
        let id = self.mint_id("room", self.habits.numeric_room_ids);
        let members = members.into_iter().map(Into::into).collect();
        let room = Room { members, code: self.mint(), ..Room::default() };
        self.rooms.insert(id.clone(), room);
        id
    }

    /// Files an envelope with no check at all, and returns its number. Files nothing in an unknown room.
    pub fn deliver(&mut self, room: &str, from: &str, to: &str, sealed: impl Into<String>) -> u64 {
        self.last_seq += 1;
        let envelope =
            StoredEnvelope { seq: self.last_seq, from: from.into(), to: to.into(), sealed: sealed.into() };
        if let Some(room) = self.rooms.get_mut(room) {
            room.envelopes.push(envelope);
        }
        self.last_seq
    }

    pub(super) fn create_room(&mut self, caller: &str, members: &[String]) -> Result<Reply, Refusal> {
        if !members.iter().all(|member| self.agents.contains_key(member)) {
            return Err(Refusal::InvalidRequest);
        }
        let room_id = self.add_room(members.iter().map(String::as_str).chain([caller]));
        Ok(Reply::RoomCreated { code: Some(self.room(&room_id)?.code.clone()), room_id })
    }

    pub(super) fn invite(&mut self, caller: &str, room: &str, agent: &str) -> Result<Reply, Refusal> {
        // An invitation that names nobody only asks for the room's code.
        let invitee = (!agent.is_empty()).then(|| self.agent(agent).map(|_| agent.to_owned())).transpose()?;
        let room = self.rooms.get_mut(room).ok_or(Refusal::NotFound)?;
        if !room.members.contains(caller) {
            return Err(Refusal::Forbidden);
        }
        if self.habits.invitees_join { &mut room.invited } else { &mut room.members }.extend(invitee);
        Ok(Reply::Invited { code: Some(room.code.clone()) })
    }

    pub(super) fn join(
        &mut self,
        caller: &str,
        id: Option<&str>,
        code: Option<&str>,
    ) -> Result<Reply, Refusal> {
        let room = match id {
            Some(id) => self.rooms.get_mut(id),
            None => self.rooms.values_mut().find(|room| code == Some(&room.code)),
        };
        let room = room.ok_or(Refusal::NotFound)?;
        let expected = room.invited.contains(caller) || room.members.contains(caller);
        if !(self.habits.open_rooms || expected || code == Some(&room.code)) {
            return Err(Refusal::Forbidden);
        }
        room.members.insert(caller.into());
        Ok(Reply::Joined)
    }

    pub(super) fn post(
        &mut self,
        caller: &str,
        room: &str,
        envelopes: &BTreeMap<String, String>,
        claimed_sender: Option<&str>,
    ) -> Result<Reply, Refusal> {
        let members = &self.room(room)?.members;
        self.require(Rule::SenderIsMember, members.contains(caller), Refusal::Forbidden)?;
        if envelopes.is_empty() {
            return Err(Refusal::InvalidRequest);
        }
        for (to, sealed) in envelopes {
            self.require(Rule::RecipientsAreMembers, members.contains(to), Refusal::Forbidden)?;
            let well_formed = from_base64(sealed).is_some_and(|bytes| !bytes.is_empty());
            self.require(Rule::EnvelopeIsWellFormed, well_formed, Refusal::InvalidRequest)?;
        }
        let from = claimed_sender.filter(|_| !self.applies(Rule::SenderIsCaller)).unwrap_or(caller);
        for (to, sealed) in envelopes {
            self.deliver(room, from, to, sealed);
        }
        Ok(Reply::Stored { count: Some(envelopes.len() as u64) })
    }

    /// Everything from `position` on fits on one page.
    pub(super) fn inbox(
        &mut self,
        caller: &str,
        room: Option<&str>,
        position: &Position,
    ) -> Result<Reply, Refusal> {
        if let Some(room) = room {
            let is_member = self.room(room)?.members.contains(caller);
            self.require(Rule::ReaderIsMember, is_member, Refusal::Forbidden)?;
        }
        let (after, skipped) = match position {
            Position::Start | Position::Page(0) => (0, 0),
            Position::After(seq) => (*seq, 0),
            Position::Cursor(cursor) => (cursor.parse().map_err(|_| Refusal::InvalidRequest)?, 0),
            Position::Offset(count) => (0, usize::try_from(*count).unwrap_or(usize::MAX)),
            Position::Page(_) => (0, usize::MAX),
        };
        let mut envelopes: Vec<Envelope> = (self.rooms.iter())
            .filter(|(id, _)| room.is_none_or(|room| room == *id))
            .flat_map(|(id, room)| room.envelopes.iter().map(move |stored| (id, stored)))
            .filter(|(_, stored)| stored.to == caller || !self.applies(Rule::ReaderIsRecipient))
            .filter(|(_, stored)| stored.seq > after)
            .map(|(id, stored)| Envelope {
                seq: Some(stored.seq),
                room: Some(id.clone()),
                from: Some(stored.from.clone()),
                to: Some(stored.to.clone()),
                sealed: stored.sealed.clone(),
            })
            .collect();
        envelopes.sort_by_key(|envelope| envelope.seq);
        envelopes.drain(..skipped.min(envelopes.len()));
        if self.habits.inbox_emptied_by_reading {
            for room in self.rooms.values_mut() {
                room.envelopes.retain(|stored| envelopes.iter().all(|read| read.seq != Some(stored.seq)));
            }
        }
        let cursor = envelopes.last().and_then(|envelope| envelope.seq).unwrap_or(after);
        Ok(Reply::Inbox(Inbox { envelopes, cursor: Some(cursor.to_string()) }))
    }

    fn room(&self, id: &str) -> Result<&Room, Refusal> {
        self.rooms.get(id).ok_or(Refusal::NotFound)
    }
}
