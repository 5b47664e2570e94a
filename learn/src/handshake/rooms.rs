//! How a server makes a room, lets a second agent in, and takes its envelopes.

use sealcheck_harness::Checked;
use sealcheck_harness::http::Response;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Action, Credentials, Reply, Route};
use serde_json::Value;

use super::dialect::Dialect;
use super::shapes::{candidates, claim, make_up, mentions, name_at, place, place_id, place_text, put};
use super::survey::Survey;
use crate::draft::OPTIONS;
use crate::json::{as_literal, find, laid_out};

const MEMBER_FIELDS: [&str; 3] = ["members", "participants", "agents"];

const INVITES: [&str; 4] = ["invite", "invites", "invitations", "members"];
const JOINS: [&str; 6] = [
    "rooms/$room_id/join",
    "rooms/join",
    "join",
    "rooms/$room_id/members",
    "rooms/join/$code",
    "invites/$code/accept",
];
const CODE_FIELDS: [&str; 4] = ["code", "invite_code", "join_code", "token"];
const CODE_HINTS: &[&str] = &["code", "invite", "token", "password"];

/// The usual calls that let an agent into a room, each with its table and its request. `code_field` is what the
/// server itself called a room's code.
fn doors(code_field: Option<String>) -> Vec<(&'static str, String, String)> {
    let invite = |path| {
        ("invite", format!("POST /api/v1/rooms/$room_id/{path}"), r#"{"agent_id": "$agent_id"}"#.into())
    };
    let fields = code_field.into_iter().chain(CODE_FIELDS.map(String::from));
    let requests = fields.map(|field| laid_out(&Value::from_iter([(field, "$code")]))).chain(["{}".into()]);
    let joins = requests
        .flat_map(|request| JOINS.map(|path| ("join", format!("POST /api/v1/{path}"), request.clone())));
    INVITES.map(invite).into_iter().chain(joins).collect()
}

/// The first field of `body` that has no hole yet, and whose name mentions a hint.
fn named(body: &Value, hints: &[&str]) -> Option<(String, String)> {
    candidates(body, hints)
        .into_iter()
        .find(|(at, text)| mentions(&name_at(at), hints) && !text.starts_with('$'))
}

struct Room {
    id: String,
    code: Option<String>,
    /// What the reply that made the room calls its code.
    code_field: Option<String>,
}

impl Survey {
    pub async fn study_rooms(&mut self, alice: &Credentials, bob: &Credentials) -> Checked {
        let Some(mut room) = self.make_room(alice, bob).await? else {
            self.dialect.draft.fill_in(
                "create_room",
                "call",
                "the call that makes a room, since no usual one did",
            );
            self.dialect.draft.fill_in(
                "inbox",
                "call",
                "the call that reads envelopes, or run `init` again once rooms work",
            );
            return Ok(());
        };
        if !self.admit(alice, bob, &mut room).await? {
            self.dialect.draft.fill_in(
                "join",
                "call",
                "how a second agent enters a room: `$members`, `invite` or `join`",
            );
            return Ok(());
        }
        let envelopes = [(); 2].map(|()| to_base64(self.cx.bytes::<80>()));
        for envelope in &envelopes {
            let response = self.send(alice, Action::post(&room.id, &bob.agent_id, envelope)).await?;
            self.dialect.describe_post(&response, &room.id)?;
        }
        self.study_inbox(alice, bob, &room.id, &envelopes).await
    }

    async fn make_room(&mut self, alice: &Credentials, bob: &Credentials) -> Checked<Option<Room>> {
        let name = format!("sealcheck{}", hex::encode(self.cx.bytes::<5>()));
        if !self.dialect.binding.has(Route::CreateRoom) {
            return Ok(self.dialect.binding.habits().implicit_rooms.then_some(Room {
                id: name,
                code: None,
                code_field: None,
            }));
        }
        let create =
            alice.call(Action::CreateRoom { name: name.clone(), members: vec![bob.agent_id.clone()] });
        let request = |field| format!(r#"{{"name": "$name", "{field}": ["$members", "$agent_id"]}}"#);
        let usual = MEMBER_FIELDS.map(|field| vec![("create_room", "request", request(field))]);
        for settings in [Vec::new()].into_iter().chain(usual) {
            let Some(binding) = self.dialect.trial(&settings) else { continue };
            let response = self.send_as(&binding, &create).await?;
            if !self.dialect.accepts(&response) {
                continue;
            }
            self.dialect.adopt(&settings);
            if self.dialect.read(Route::CreateRoom, &response).is_none() {
                self.dialect.describe_room(&response, &name)?;
            }
            self.dialect.keep_status(Route::CreateRoom, &response)?;
            let Some(Reply::RoomCreated { room_id, code }) = self.dialect.read(Route::CreateRoom, &response)
            else {
                break;
            };
            let body = as_literal(response.body()).unwrap_or_default();
            let place = code.as_ref().and_then(|code| find(&body, code));
            let code_field = place.and_then(|place| Some(place.rsplit_once('/')?.1.into()));
            return Ok(Some(Room { id: room_id, code, code_field }));
        }
        Ok(None)
    }

    /// Goes through the draft's own doors and then the usual ones, until bob can post.
    async fn admit(&mut self, alice: &Credentials, bob: &Credentials, room: &mut Room) -> Checked<bool> {
        for route in [Route::Invite, Route::Join].into_iter().filter(|route| self.dialect.binding.has(*route))
        {
            self.knock(&self.dialect.binding, route, alice, bob, room).await?;
        }
        let mut doors = doors(room.code_field.clone()).into_iter();
        loop {
            let post = Action::post(&room.id, &alice.agent_id, to_base64(self.cx.bytes::<80>()));
            if self.dialect.accepts(&self.send(bob, post).await?) {
                return Ok(true);
            }
            loop {
                let Some((table, call, request)) = doors.next() else { return Ok(false) };
                let route = if table == "join" { Route::Join } else { Route::Invite };
                let settings = [(table, "call", call), (table, "request", request)];
                if let Some(binding) =
                    self.dialect.trial(&settings).filter(|_| !self.dialect.binding.has(route))
                    && let Some(response) = self.knock(&binding, route, alice, bob, room).await?
                {
                    self.dialect.adopt(&settings);
                    let mut body = as_literal(response.body()).unwrap_or_default();
                    if let Some((at, code)) = named(&body, CODE_HINTS).filter(|_| route == Route::Invite) {
                        room.code = Some(code);
                        put(&mut body, &at, "$code");
                        place_id(&mut body, "room_id", &room.id, &["room"]);
                        place_id(&mut body, "agent_id", &bob.agent_id, &["agent"]);
                        self.dialect.describe(route, &response, Some(body))?;
                    }
                    break;
                }
            }
        }
    }

    /// The reply to an invitation or a join, if that was accepted.
    async fn knock(
        &self,
        binding: &HandshakeBinding,
        route: Route,
        alice: &Credentials,
        bob: &Credentials,
        room: &mut Room,
    ) -> Checked<Option<Response>> {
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
        Ok(Some(response).filter(|response| self.dialect.accepts(response)))
    }
}

impl Dialect {
    fn describe_room(&mut self, response: &Response, name: &str) -> Checked {
        let mut body = as_literal(response.body()).unwrap_or_default();
        place_text(&mut body, "name", name);
        if let Some((at, _)) = named(&body, CODE_HINTS) {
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

    /// `response` answers a post of one envelope.
    pub fn describe_post(&mut self, response: &Response, room: &str) -> Checked {
        if self.accepts(response) && self.read(Route::Post, response).is_none() {
            let mut template = as_literal(response.body());
            if let Some(body) = &mut template {
                place_id(body, "room_id", room, &["room"]);
                claim(body, "count", &[], &["stored", "count"]);
                place(body, "count", |name, leaf| {
                    leaf == 1 && mentions(name, &["stored", "count", "deliver", "accept"])
                });
            }
            self.set(
                "post",
                "body",
                template.map(|body| laid_out(&make_up(body, None))).unwrap_or_default(),
            )?;
        }
        self.keep_status(Route::Post, response)
    }
}
