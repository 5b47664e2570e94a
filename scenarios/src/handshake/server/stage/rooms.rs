//! Rooms and inboxes, the same to a case however the server makes and pages them.

use rand::Rng;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::binding::InboxReader;
use sealcheck_protocol::handshake::call::{Action, Envelope, Inbox, Position, Reply, Route};
use sealcheck_protocol::handshake::sealed::OVERHEAD;

use super::{Agent, Answer, Stage};
use crate::handshake::server::spelling;

/// An inbox that ends sooner than this is not taken for a first page.
const SMALLEST_PAGE: usize = 5;

pub struct Room {
    pub id: String,
}

impl Room {
    pub fn post(&self, to: &Agent, envelope: &str) -> Action {
        Action::post(&self.id, to.id(), envelope)
    }

    pub fn post_each(&self, envelopes: &[(&Agent, &String)]) -> Action {
        let envelopes = envelopes.iter().map(|(to, envelope)| (to.id(), envelope.to_string())).collect();
        Action::Post { room: self.id.clone(), envelopes, from: None }
    }
}

impl Stage {
    /// To a host, which cannot open it, this is a sealed challenge. Its base64 has no `+` and no `/`.
    pub fn new_envelope(&self) -> String {
        self.envelope_of(OVERHEAD + 32).replace(['+', '/'], "x")
    }

    /// The top bit of the ephemeral key is clear, as it is in a real box.
    pub fn envelope_of(&self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.cx.secrets().fill_bytes(&mut bytes);
        bytes[31] &= 0x7f;
        to_base64(bytes)
    }

    /// A new room, made by `creator` through whichever calls the binding has.
    pub async fn room(&self, creator: &Agent, others: &[&Agent]) -> Checked<Room> {
        self.needs_call(Route::Inbox)?;
        if self.binding().habits().implicit_rooms {
            return Ok(Room { id: self.unique_name("room") });
        }
        self.needs_call(Route::CreateRoom)?;
        let set_up = async |agent, action, what| {
            self.ask(agent, action).await?.given(what).map_err(|stop| {
                stop.diagnosis(
                    "The protocol has no call to make or join a room. Describe this server's in a binding. \
                     `sealcheck init` with the same target writes one to start from.",
                )
            })
        };
        let members = others.iter().map(|other| other.id()).collect();
        let create = Action::CreateRoom { name: self.unique_name("room"), members };
        let Reply::RoomCreated { room_id, mut code } = set_up(creator, create, "to make a room").await?
        else {
            unreachable!("a binding reads a route as its own reply")
        };
        for other in others {
            let invite = Action::Invite { room: room_id.clone(), agent: other.id() };
            if self.binding().has(Route::Invite)
                && let Reply::Invited { code: Some(own) } = set_up(creator, invite, "an invitation").await?
            {
                code = Some(own);
            }
            if self.binding().has(Route::Join) {
                set_up(other, Action::Join { room: Some(room_id.clone()), code: code.clone() }, "a join")
                    .await?;
            }
        }
        Ok(Room { id: room_id })
    }

    /// Posts a new envelope as a step on the way to something else, and returns it.
    pub async fn send(&self, from: &Agent, to: &Agent, room: &Room) -> Checked<String> {
        let envelope = self.new_envelope();
        self.ask(from, room.post(to, &envelope)).await?.given("a member's post to a member")?;
        Ok(envelope)
    }

    /// Polls as a client would, going on from where `reader` last stopped.
    pub async fn poll(&self, reader: &Agent, room: &Room) -> Checked<Answer> {
        let place = reader.readers.borrow_mut().remove(&room.id);
        let mut place = place.unwrap_or_else(|| self.binding().inbox_reader(&room.id));
        let answer = self.read_on(reader, &mut place).await?;
        reader.readers.borrow_mut().insert(room.id.clone(), place);
        Ok(answer)
    }

    /// `envelope` as `reader` was served it in this room, after one more poll if it has not been yet.
    pub async fn receive(&self, reader: &Agent, room: &Room, envelope: &str) -> Checked<Option<Envelope>> {
        if served(reader, room, envelope).is_none() {
            let _ = self.poll(reader, room).await?;
        }
        Ok(served(reader, room, envelope))
    }

    pub async fn finds(&self, reader: &Agent, room: &Room, envelope: &str) -> Checked<bool> {
        Ok(self.receive(reader, room, envelope).await?.is_some())
    }

    /// Accuses unless each of the accepted `envelopes` reaches `reader` unchanged. Their order is the binding's affair.
    pub async fn expect_delivered(&self, reader: &Agent, room: &Room, envelopes: &[String]) -> Checked {
        let polled = self.poll(reader, room).await?;
        let Some(place) = envelopes.iter().position(|envelope| served(reader, room, envelope).is_none())
        else {
            return Ok(());
        };
        polled.demanded(&format!("to show {}, a member, its envelopes", reader.name))?;
        let _ = self.read_on(reader, &mut self.binding().inbox_reader(&room.id)).await?;
        if envelopes.iter().all(|envelope| served(reader, room, envelope).is_some()) {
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
        let reply = self.ask(reader, past_the_end).await?.ok();
        Ok(matches!(reply, Some(Reply::Inbox(page)) if page.envelopes.len() >= SMALLEST_PAGE))
    }

    /// A refusal after the first page is how some servers say that there is no more.
    async fn read_on(&self, reader: &Agent, place: &mut InboxReader) -> Checked<Answer> {
        let mut is_first = true;
        loop {
            let action = place.action();
            let asked = if let Action::Inbox { room, .. } = &action { room.clone() } else { None };
            let page = match self.ask(reader, action).await? {
                Answer::Accepted(Reply::Inbox(page)) => page,
                Answer::Refused(response) if is_first => return Ok(Answer::Refused(response)),
                _ => Inbox::default(),
            };
            is_first = false;
            for envelope in &page.envelopes {
                let room = asked.clone().or_else(|| envelope.room.clone()).unwrap_or_default();
                reader.served.borrow_mut().insert((room, envelope.sealed.clone()), envelope.clone());
            }
            if !place.take(page) {
                return Ok(Answer::Accepted(()));
            }
        }
    }
}

fn served(reader: &Agent, room: &Room, envelope: &str) -> Option<Envelope> {
    reader.served.borrow().get(&(room.id.clone(), envelope.to_owned())).cloned()
}
