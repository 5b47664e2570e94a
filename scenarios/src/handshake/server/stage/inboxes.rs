//! Reading an inbox, the same to a case however the server pages it, and what a case expects there.

use sealcheck_harness::{Answer, Checked, Stop, Under};
use sealcheck_protocol::handshake::binding::InboxReader;
use sealcheck_protocol::handshake::call::{Action, Envelope, Position, Reply, Route};

use super::agents::Place;
use super::{Agent, Room, Stage, spelling};
use crate::handshake::server::requirements::HS_27;

/// An inbox that ends sooner than this is not taken for a first page.
const SMALLEST_PAGE: usize = 5;

/// A cursor that has worked this often is the server's own kind, and no chance reading of the binding.
const PROVING_HITS: usize = 7;

impl Stage {
    /// Polls as a client would, going on from where `reader` last stopped.
    pub async fn poll(&self, reader: &Agent, room: &Room) -> Checked<Answer> {
        let place = reader.places.borrow_mut().remove(&room.id);
        let mut place =
            place.unwrap_or_else(|| Place { reader: self.binding().inbox_reader(&room.id), hits: 0 });
        let has_cursor = matches!(place.reader.action(), Action::Inbox { position: Position::After(_), .. });
        let known = reader.served.borrow().len();
        let answer = self.read_on(reader, &mut place.reader).await?;
        place.hits += usize::from(has_cursor && reader.served.borrow().len() > known);
        reader.places.borrow_mut().insert(room.id.clone(), place);
        Ok(answer)
    }

    /// Makes the next poll of `room` start from the beginning.
    pub fn forget_place(&self, reader: &Agent, room: &Room) {
        reader.places.borrow_mut().remove(&room.id);
    }

    /// What the inbox holds when it is read from its start. That is nothing if the read is refused.
    pub async fn read_afresh(&self, reader: &Agent, room: &Room) -> Checked<Vec<Envelope>> {
        let mut from_the_start = self.binding().inbox_reader(&room.id);
        self.read_on(reader, &mut from_the_start).await?.either_way()?;
        Ok(from_the_start.envelopes())
    }

    /// `envelope` as `reader` was served it in this room, after one more poll if it has not been yet.
    pub async fn receive(&self, reader: &Agent, room: &Room, envelope: &str) -> Checked<Option<Envelope>> {
        if served(reader, room, envelope).is_none() {
            self.poll(reader, room).await?.either_way()?;
        }
        Ok(served(reader, room, envelope))
    }

    pub async fn finds(&self, reader: &Agent, room: &Room, envelope: &str) -> Checked<bool> {
        Ok(self.receive(reader, room, envelope).await?.is_some())
    }

    /// Accuses unless each of the accepted `envelopes` reaches `reader` unchanged. Their order is the binding's affair.
    pub async fn must_deliver(&self, reader: &Agent, room: &Room, envelopes: &[String]) -> Checked {
        let polled = self.poll(reader, room).await?;
        let Some(place) = envelopes.iter().position(|envelope| served(reader, room, envelope).is_none())
        else {
            return self.cx.checked(Ok(()));
        };
        polled.demanded(&format!("to show {}, a member, its envelopes", reader.name))?;
        self.read_afresh(reader, room).await?;
        if envelopes.iter().all(|envelope| served(reader, room, envelope).is_some()) {
            if reader.places.borrow().get(&room.id).is_some_and(|place| place.hits >= PROVING_HITS) {
                let number = served(reader, room, &envelopes[place]).and_then(|envelope| envelope.seq);
                let stop = Stop::accuse(format!(
                    "An accepted envelope never reaches {}, who polls from its cursor.",
                    reader.name
                ));
                return Err(stop.received(format!("number {}, only when read from the start", number.unwrap_or(0))).diagnosis(
                    "Give each envelope a number above all earlier ones, also after a restart, and compare them as numbers.",
                ));
            }
            return Err(Stop::inconclusive(
                "An envelope is there when the inbox is read from its start, but a client that polls as the \
                 binding says never gets it.",
            )
            .diagnosis(
                "Check that each envelope's number is above all earlier ones, and `[handshake.inbox]`.",
            ));
        }
        if self.may_have_more_pages(reader, room).await? {
            return Err(Stop::inconclusive(
                "A long inbox ends early, and the server does not page it as the binding says.",
            )
            .diagnosis("Describe its paging under `[handshake.inbox]` in a binding."));
        }
        let which = match envelopes.len() {
            1 => "An accepted envelope".to_owned(),
            count => format!("Of {count} accepted envelopes, number {}", place + 1),
        };
        let all = reader.served.borrow();
        let there: Vec<&String> =
            all.keys().filter(|(id, _)| *id == room.id).map(|(_, sealed)| sealed).collect();
        let stop = Stop::accuse(format!("{which} did not reach {} unchanged.", reader.name));
        let stop = stop.expected(&envelopes[place]).received(format!("{there:?}"));
        Err(spelling::explain(stop, &envelopes[place], there))
    }

    /// Accuses if `envelope`, which was posted to `reader` in another room, is served in this one.
    pub async fn must_keep_out(&self, reader: &Agent, room: &Room, envelope: &str) -> Checked {
        self.cx.expect(!self.finds(reader, room, envelope).await?, || {
            Stop::accuse("An envelope was served in a room that it was not posted to.").received(envelope)
        })
    }

    /// HS-27: `envelope` was part of a refused post, which `what` describes, and so does not reach `reader`.
    pub async fn must_not_deliver(&self, reader: &Agent, room: &Room, envelope: &str, what: &str) -> Checked {
        let accusation = || {
            Stop::accuse(format!(
                "The server refused {what}, and served an envelope of it to {}.",
                reader.name
            ))
            .received(envelope)
        };
        self.cx.expect(!self.finds(reader, room, envelope).await?, accusation).under(HS_27)
    }

    /// Whether what `reader` got may be only the first page of an inbox whose paging the binding lacks or has wrong.
    async fn may_have_more_pages(&self, reader: &Agent, room: &Room) -> Checked<bool> {
        let in_room =
            |((id, _), envelope): (&(String, String), &Envelope)| (*id == room.id).then_some(envelope.seq);
        let numbers: Vec<Option<u64>> = reader.served.borrow().iter().filter_map(in_room).collect();
        let sends = |hole| self.binding().sends(Route::Inbox, hole);
        let pages_otherwise = ["cursor", "offset", "page"].into_iter().any(sends);
        if numbers.len() < SMALLEST_PAGE
            || pages_otherwise
            || self.binding().habits().inbox_emptied_by_reading
        {
            return Ok(false);
        }
        let Some(last) = numbers.into_iter().flatten().max().filter(|_| sends("after")) else {
            return Ok(true);
        };
        let past_the_end = Action::Inbox { room: Some(room.id.clone()), position: Position::After(last) };
        let reply = self.call(reader, past_the_end).await?.either_way()?;
        Ok(matches!(reply, Some(Reply::Inbox(page)) if page.envelopes.len() >= SMALLEST_PAGE))
    }

    /// A refusal after the first page is how some servers say that there is no more.
    async fn read_on(&self, reader: &Agent, place: &mut InboxReader) -> Checked<Answer> {
        let mut first_answer = None;
        loop {
            let action = place.action();
            let asked = if let Action::Inbox { room, .. } = &action { room.clone() } else { None };
            let answer = self.call(reader, action).await?;
            let first = first_answer.get_or_insert_with(|| answer.as_ref().map(drop));
            let page =
                if let Some(Reply::Inbox(page)) = answer.either_way()? { page } else { Default::default() };
            for envelope in &page.envelopes {
                let room = asked.clone().or_else(|| envelope.room.clone()).unwrap_or_default();
                reader.served.borrow_mut().insert((room, envelope.sealed.clone()), envelope.clone());
            }
            if !place.take(page) {
                return Ok(first.clone());
            }
        }
    }
}

fn served(reader: &Agent, room: &Room, envelope: &str) -> Option<Envelope> {
    reader.served.borrow().get(&(room.id.clone(), envelope.to_owned())).cloned()
}
