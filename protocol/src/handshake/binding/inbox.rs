//! Reading a whole inbox, however it is paged.

use std::mem::take;

use super::{HandshakeBinding, InboxForm, Order};
use crate::handshake::call::{Action, Envelope, Inbox, Position, Route};

/// One pass stops after this many pages or bytes, so that an endless inbox ends.
const MAX_PAGES: u64 = 1000;
const MAX_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Paging {
    None,
    After,
    Cursor,
    Offset,
    Page,
}

/// One agent's view of one room. Send [`Self::action`] and hand the page to [`Self::take`] until that says no more.
/// Each further pass is a poll.
#[derive(Clone, Debug)]
pub struct InboxReader {
    room: String,
    names_room: bool,
    form: InboxForm,
    paging: Paging,
    position: Position,
    /// The pages of the pass under way, in the order they came.
    pages: Vec<Vec<Envelope>>,
    received: Vec<Envelope>,
}

impl HandshakeBinding {
    pub fn inbox_reader(&self, room: impl Into<String>) -> InboxReader {
        let kinds = [
            ("cursor", Paging::Cursor),
            ("after", Paging::After),
            ("offset", Paging::Offset),
            ("page", Paging::Page),
        ];
        let paging = kinds.into_iter().find(|(hole, _)| self.sends(Route::Inbox, hole));
        InboxReader {
            room: room.into(),
            names_room: self.sends(Route::Inbox, "room_id"),
            form: self.inbox,
            paging: paging.map_or(Paging::None, |(_, paging)| paging),
            position: Position::Start,
            pages: Vec::new(),
            received: Vec::new(),
        }
    }
}

impl InboxReader {
    /// The call that fetches the next page.
    pub fn action(&self) -> Action {
        Action::Inbox { room: self.names_room.then(|| self.room.clone()), position: self.position.clone() }
    }

    /// Takes in a page, and says whether another should be fetched now.
    pub fn take(&mut self, Inbox { mut envelopes, cursor }: Inbox) -> bool {
        if let Position::After(seen) = self.position {
            envelopes.retain(|envelope| envelope.seq > Some(seen));
        }
        let is_new =
            !envelopes.is_empty() && (self.form.emptied_by_reading || self.pages.last() != Some(&envelopes));
        if is_new {
            self.pages.push(envelopes);
            if let Some(next) = self.next_position(cursor) {
                self.position = next;
                let bytes: usize =
                    self.pages.iter().flatten().map(|envelope| envelope.sealed.len() + 128).sum();
                if (self.pages.len() as u64) < MAX_PAGES && bytes < MAX_BYTES {
                    return true;
                }
            }
        }
        self.end_pass();
        false
    }

    /// Everything that finished passes found in the room, oldest first.
    pub fn envelopes(&self) -> Vec<Envelope> {
        let is_there = |envelope: &&Envelope| self.names_room || envelope.room.as_ref() == Some(&self.room);
        self.received.iter().filter(is_there).cloned().collect()
    }

    fn next_position(&self, cursor: Option<String>) -> Option<Position> {
        let envelopes = self.pages.iter().flatten();
        match self.paging {
            _ if self.form.emptied_by_reading => Some(Position::Start),
            Paging::None => None,
            Paging::After => envelopes.filter_map(|envelope| envelope.seq).max().map(Position::After),
            Paging::Cursor => cursor.map(Position::Cursor).filter(|next| *next != self.position),
            Paging::Offset => Some(Position::Offset(envelopes.count() as u64)),
            Paging::Page => Some(Position::Page(self.pages.len() as u64)),
        }
    }

    /// A pass either goes on from where the last one ended, or reads everything again.
    fn end_pass(&mut self) {
        let mut pages = take(&mut self.pages);
        if !self.form.emptied_by_reading && self.paging != Paging::After {
            self.position = Position::Start;
            self.received.clear();
            if self.form.order == Order::NewestFirst {
                pages.reverse();
            }
        }
        self.received.extend(pages.into_iter().flatten());
    }
}
