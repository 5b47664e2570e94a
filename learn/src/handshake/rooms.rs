//! How a server makes a room, lets a second agent in, and serves its envelopes.

use sealcheck_harness::Checked;
use sealcheck_harness::http::Response;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Action, Credentials, Position, Reply, Route};
use serde_json::Value;

use super::shapes::{List, candidates, mentions, name_at, place, place_id, place_text, put};
use super::survey::{Setting, Survey};
use crate::draft::OPTIONS;
use crate::json::{as_literal, laid_out, leaves};

const MEMBER_FIELDS: [&str; 3] = ["members", "participants", "agents"];

/// A table, a call and its request.
const DOORS: [(&str, &str, &str); 5] = [
    ("invite", "POST /api/v1/rooms/$room_id/invite", r#"{"agent_id": "$agent_id"}"#),
    ("invite", "POST /api/v1/rooms/$room_id/members", r#"{"agent_id": "$agent_id"}"#),
    ("join", "POST /api/v1/rooms/$room_id/join", r#"{"code": "$code"}"#),
    ("join", "POST /api/v1/rooms/join", r#"{"code": "$code"}"#),
    ("join", "POST /api/v1/rooms/$room_id/join", "{}"),
];

const INBOXES: [&str; 5] = [
    "rooms/$room_id/envelope",
    "rooms/$room_id/envelopes",
    "rooms/$room_id/inbox",
    "rooms/$room_id/messages",
    "inbox",
];
const AFTER: [&str; 2] = ["after", "since"];

/// Lets any call be tried before its reply is known.
const ANY_INBOX: &str = r#"["$envelopes", ["$envelope", "$room_id"]]"#;

struct Room {
    id: String,
    code: Option<String>,
}

impl Survey {
    pub async fn study_rooms(&mut self, alice: &Credentials, bob: &Credentials) -> Checked {
        let Some(mut room) = self.make_room(alice, bob).await? else {
            self.draft.fill_in("create_room", "call", "the call that makes a room, since no usual one did");
            self.draft.fill_in(
                "inbox",
                "call",
                "the call that reads envelopes, or run `init` again once rooms work",
            );
            return Ok(());
        };
        if !self.admit(alice, bob, &mut room).await? {
            self.draft.fill_in(
                "join",
                "call",
                "how a second agent enters a room: `$members`, `invite` or `join`",
            );
            return Ok(());
        }
        let envelopes = [(); 2].map(|()| to_base64(self.cx.bytes::<80>()));
        for envelope in &envelopes {
            let response = self.send(alice, Action::post(&room.id, &bob.agent_id, envelope)).await?;
            if self.accepts(&response) && self.read(Route::Post, &response).is_none() {
                let mut template = as_literal(response.body());
                if let Some(body) = &mut template {
                    place_id(body, "room_id", &room.id, &["room"]);
                    place(body, "count", |name, leaf| {
                        leaf == 1 && mentions(name, &["stored", "count", "deliver", "accept"])
                    });
                }
                self.set("post", "body", template.as_ref().map(laid_out).unwrap_or_default())?;
            }
            self.keep_status(Route::Post, &response)?;
        }
        self.study_inbox(alice, bob, &room.id, &envelopes).await
    }

    async fn make_room(&mut self, alice: &Credentials, bob: &Credentials) -> Checked<Option<Room>> {
        let name = format!("sealcheck{}", hex::encode(self.cx.bytes::<5>()));
        if !self.binding.has(Route::CreateRoom) {
            return Ok(self.binding.habits().implicit_rooms.then_some(Room { id: name, code: None }));
        }
        let create =
            alice.call(Action::CreateRoom { name: name.clone(), members: vec![bob.agent_id.clone()] });
        let request = |field| format!(r#"{{"name": "$name", "{field}": ["$members", "$agent_id"]}}"#);
        let usual = MEMBER_FIELDS.map(|field| vec![("create_room", "request", request(field))]);
        for settings in [Vec::new()].into_iter().chain(usual) {
            let Some(binding) = self.trial(&settings) else { continue };
            let response = self.send_as(&binding, &create).await?;
            if !self.accepts(&response) {
                continue;
            }
            self.adopt(&settings);
            if self.read(Route::CreateRoom, &response).is_none() {
                self.describe_room(&response, &name)?;
            }
            self.keep_status(Route::CreateRoom, &response)?;
            let Some(Reply::RoomCreated { room_id, code }) = self.read(Route::CreateRoom, &response) else {
                break;
            };
            return Ok(Some(Room { id: room_id, code }));
        }
        Ok(None)
    }

    fn describe_room(&mut self, response: &Response, name: &str) -> Checked {
        let mut body = as_literal(response.body()).unwrap_or_default();
        place_text(&mut body, "name", name);
        let named = |body: &Value, hints: &[&str]| {
            candidates(body, hints)
                .into_iter()
                .find(|(at, text)| mentions(&name_at(at), hints) && !text.starts_with('$'))
        };
        if let Some((at, _)) = named(&body, &["code", "invite", "token"]) {
            put(&mut body, &at, "$code");
        }
        if let Some((at, _)) = named(&body, &["room_id", "room", "id"]) {
            if body.pointer(&at).is_some_and(Value::is_number) {
                self.set(OPTIONS, "room_ids", "number")?;
            }
            put(&mut body, &at, "$room_id");
        }
        self.describe(Route::CreateRoom, response, Some(body)).map(drop)
    }

    /// Goes through the draft's own doors and then the usual ones, until bob can post.
    async fn admit(&mut self, alice: &Credentials, bob: &Credentials, room: &mut Room) -> Checked<bool> {
        for route in [Route::Invite, Route::Join].into_iter().filter(|route| self.binding.has(*route)) {
            self.knock(&self.binding, route, alice, bob, room).await?;
        }
        let mut doors = DOORS.into_iter();
        loop {
            let post = Action::post(&room.id, &alice.agent_id, to_base64(self.cx.bytes::<80>()));
            if self.accepts(&self.send(bob, post).await?) {
                return Ok(true);
            }
            loop {
                let Some((table, call, request)) = doors.next() else { return Ok(false) };
                let route = if table == "join" { Route::Join } else { Route::Invite };
                let settings = [(table, "call", call.into()), (table, "request", request.into())];
                if let Some(binding) = self.trial(&settings).filter(|_| !self.binding.has(route))
                    && self.knock(&binding, route, alice, bob, room).await?
                {
                    self.adopt(&settings);
                    break;
                }
            }
        }
    }

    async fn knock(
        &self,
        binding: &HandshakeBinding,
        route: Route,
        alice: &Credentials,
        bob: &Credentials,
        room: &mut Room,
    ) -> Checked<bool> {
        let call = match route {
            Route::Invite => {
                alice.call(Action::Invite { room: room.id.clone(), agent: bob.agent_id.clone() })
            }
            _ => bob.call(Action::Join { room: Some(room.id.clone()), code: room.code.clone() }),
        };
        let response = self.send_as(binding, &call).await?;
        if let Ok(Reply::Invited { code: Some(code) }) = binding.read(route, &response) {
            room.code = Some(code);
        }
        Ok(self.accepts(&response))
    }

    async fn study_inbox(
        &mut self,
        alice: &Credentials,
        bob: &Credentials,
        room: &str,
        sent: &[String; 2],
    ) -> Checked {
        let usual = INBOXES.map(|path| Some(format!("GET /api/v1/{path}")));
        for call in [None].into_iter().chain(usual) {
            let settings: Vec<Setting> = call
                .iter()
                .flat_map(|call| [("inbox", "call", call.clone()), ("inbox", "body", ANY_INBOX.into())])
                .collect();
            let Some(binding) = self.trial(&settings).filter(|binding| binding.has(Route::Inbox)) else {
                continue;
            };
            let read = bob.call(binding.inbox_reader(room).action());
            let response = self.send_as(&binding, &read).await?;
            let body = as_literal(response.body()).unwrap_or_default();
            let Some(list) = List::holding(&body, &sent[0], &sent[1]) else { continue };
            let again = as_literal(self.send_as(&binding, &read).await?.body()).unwrap_or_default();

            if call.is_some() || self.read(Route::Inbox, &response).is_none() {
                let (template, seq) =
                    inbox_template(&body, &list, sent, [&alice.agent_id, &bob.agent_id, room]);
                let body = ("inbox", "body", laid_out(&template));
                let call = call.unwrap_or_else(|| {
                    self.binding.settings()["inbox"]["call"].as_str().unwrap_or_default().into()
                });
                let unpaged = call.split('?').next().unwrap_or_default().to_owned();
                if !self.adopt(&[("inbox", "call", call), body.clone()])
                    && !self.adopt(&[("inbox", "call", unpaged), body])
                {
                    return self.describe(Route::Inbox, &response, None).map(drop);
                }
                self.find_paging(bob, room, seq, sent).await?;
            }
            match list.order() {
                Some(order) => self.set("inbox", "order", order)?,
                None => self.draft.seen("inbox", "of two envelopes in a row, only one was served (HS-05)"),
            }
            return self.set(
                "inbox",
                "emptied_by_reading",
                List::holding(&again, &sent[0], &sent[1]).is_none(),
            );
        }
        self.draft.fill_in("inbox", "call", "the call that reads envelopes, since no usual one showed them");
        self.draft.fill_in("inbox", "body", "the shape of its reply");
        Ok(())
    }

    /// Looks for a query parameter that, given the older envelope's number, leaves only the newer.
    async fn find_paging(
        &mut self,
        bob: &Credentials,
        room: &str,
        seq: Option<u64>,
        sent: &[String; 2],
    ) -> Checked {
        if ["after", "cursor", "offset", "page"].iter().any(|hole| self.binding.sends(Route::Inbox, hole)) {
            return Ok(());
        }
        let call = self.binding.settings()["inbox"]["call"].as_str().unwrap_or_default().to_owned();
        for (parameter, seq) in AFTER.into_iter().filter_map(|parameter| Some((parameter, seq?))) {
            let settings = [("inbox", "call", format!("{call}?{parameter}=$after"))];
            let Some(binding) = self.trial(&settings) else { continue };
            let read = bob.call(Action::Inbox { room: Some(room.into()), position: Position::After(seq) });
            if let Ok(Reply::Inbox(page)) = binding.read(Route::Inbox, &self.send_as(&binding, &read).await?)
                && page.envelopes.iter().map(|envelope| &envelope.sealed).eq([&sent[1]])
            {
                self.adopt(&settings);
                return Ok(());
            }
        }
        self.draft.guessed(
            "inbox",
            "one reply holds the whole inbox; if it is paged, put the hole for that in `call`",
        );
        Ok(())
    }
}

/// The template, and the older envelope's number if envelopes have one.
fn inbox_template(
    body: &Value,
    list: &List,
    sent: &[String; 2],
    [from, to, room]: [&str; 3],
) -> (Value, Option<u64>) {
    let mut item = list.older.clone();
    let is_counter = |at: &str, leaf: &Value| Some(leaf.as_u64()? < list.newer.pointer(at)?.as_u64()?);
    let counters = leaves(&list.older).into_iter().filter(|(at, leaf)| is_counter(at, leaf) == Some(true));
    let seq = counters.filter_map(|(at, leaf)| Some((leaf.as_u64()?, at))).min();
    seq.iter().for_each(|(_, at)| put(&mut item, at, "$seq"));
    place(&mut item, "envelope", |_, leaf| sent.iter().any(|envelope| leaf == envelope));
    place_id(&mut item, "room_id", room, &["room"]);
    place_id(&mut item, "from", from, &["from", "sender", "by", "author"]);
    place_id(&mut item, "to", to, &["to", "recipient", "for"]);
    let template = list.template(body, "envelopes", item, |outside| {
        place_id(outside, "room_id", room, &["room"]);
    });
    (template, seq.map(|(number, _)| number))
}
