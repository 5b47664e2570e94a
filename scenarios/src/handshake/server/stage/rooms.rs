//! Rooms and posts, the same to a case however the server makes and limits them.

use rand::Rng;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Answer, Checked, Said, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{Action, Reply, Route};
use sealcheck_protocol::handshake::sealed::OVERHEAD;
use serde_json::{Value, json};

use super::{Agent, Stage, is_taken};

pub struct Room {
    pub id: String,
}

impl Room {
    pub fn post(&self, to: &Agent, envelope: &str) -> Action {
        Action::post(&self.id, to.id(), envelope)
    }

    fn post_each(&self, envelopes: &[(&Agent, &String)]) -> Action {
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

    /// Lets a case go on only if a room has members and outsiders.
    pub fn needs_members(&self) -> Checked {
        if self.binding().habits().implicit_rooms {
            return Err(Stop::skip("By the binding, this server's rooms have no list of members."));
        }
        Ok(())
    }

    /// A new room, made by `creator` through whichever calls the binding has.
    pub async fn room(&self, creator: &Agent, others: &[&Agent]) -> Checked<Room> {
        self.try_room(creator, others).await?.given("to make a room for these agents").map_err(|stop| {
            stop.diagnosis(
                "The protocol has no call to make or join a room. Describe this server's in a binding. \
                 `sealcheck init` with the same target writes one to start from.",
            )
        })
    }

    /// The room, or the first refusal on the way to it.
    pub async fn try_room(&self, creator: &Agent, others: &[&Agent]) -> Checked<Answer<Room>> {
        self.needs_call(Route::Inbox)?;
        if self.binding().habits().implicit_rooms {
            return Ok(Answer::of_server(&self.cx, Said::Accepted(Room { id: self.unique_name("room") })));
        }
        self.needs_call(Route::CreateRoom)?;
        let members = others.iter().map(|other| other.id()).collect();
        let mut answer =
            self.call(creator, Action::CreateRoom { name: self.unique_name("room"), members }).await?;
        let (id, mut code) = match answer.said() {
            Said::Accepted(Reply::RoomCreated { room_id, code }) => (room_id.clone(), code.clone()),
            _ => Default::default(),
        };
        for other in others {
            if self.binding().has(Route::Invite) && is_taken(&answer)? {
                answer = self.call(creator, Action::Invite { room: id.clone(), agent: other.id() }).await?;
                if let Said::Accepted(Reply::Invited { code: own @ Some(_) }) = answer.said() {
                    code.clone_from(own);
                }
            }
            if self.binding().has(Route::Join) && is_taken(&answer)? {
                answer =
                    self.call(other, Action::Join { room: Some(id.clone()), code: code.clone() }).await?;
            }
        }
        Ok(answer.map(|_| Room { id }))
    }

    /// A post whose entries stand in this order, whatever they hold.
    pub fn raw_post(&self, from: &Agent, room: &Room, entries: &[(String, Value)]) -> Request {
        let entries: Vec<String> =
            entries.iter().map(|(to, sealed)| format!("{}:{sealed}", json!(to))).collect();
        let body = format!(r#"{{"envelopes":{{{}}}}}"#, entries.join(","));
        self.request(from, room.post(from, "")).map(|_| body.into())
    }

    /// Posts a new envelope as a step on the way to something else, and returns it.
    pub async fn post(&self, from: &Agent, to: &Agent, room: &Room) -> Checked<String> {
        let envelope = self.new_envelope();
        self.try_post(from, to, room, &envelope).await?.given("a member's post to a member")?;
        Ok(envelope)
    }

    pub async fn try_post(&self, from: &Agent, to: &Agent, room: &Room, envelope: &str) -> Checked<Answer> {
        self.try_post_each(from, room, &[(to, &envelope.to_owned())]).await
    }

    /// Posts all the envelopes at once or, where the server wants that, one by one up to the first refusal.
    /// Where it takes one unread envelope at a time, the recipients of a refused post read, and it is sent again.
    pub async fn try_post_each(
        &self,
        from: &Agent,
        room: &Room,
        envelopes: &[(&Agent, &String)],
    ) -> Checked<Answer> {
        let mut rest = envelopes;
        loop {
            let (now, later) = rest.split_at(if self.policies().one_recipient { 1 } else { rest.len() });
            let mut answer = self.call(from, room.post_each(now)).await?.map(drop);
            if self.policies().one_unread && !is_taken(&answer)? {
                for (to, _) in now {
                    self.make_way(to, room).await?;
                }
                self.grant_a_write();
                answer = self.call(from, room.post_each(now)).await?.map(drop);
            }
            if later.is_empty() || !answer.is_accepted()? {
                return Ok(answer);
            }
            self.grant_a_write();
            rest = later;
        }
    }

    /// Has `recipient` read, if the server takes one unread envelope at a time. What it says to the next post is then
    /// about that post.
    pub async fn make_way(&self, recipient: &Agent, room: &Room) -> Checked {
        if self.policies().one_unread {
            self.poll(recipient, room).await?.either_way()?;
        }
        Ok(())
    }
}
