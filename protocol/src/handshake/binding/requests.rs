//! From a call to its HTTP request, and back.

use http::HeaderValue;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::HandshakeBinding;
use super::values::{filled, items, required, scalar, text};
use crate::Request;
use crate::binding::Values;
use crate::handshake::call::{Action, Call, Credentials, Position, Refusal, Route};

impl HandshakeBinding {
    /// The request for `call`, with a path relative to the base URL.
    ///
    /// # Panics
    /// If the binding has no such call: see [`Self::has`].
    pub fn request(&self, call: &Call) -> Request {
        let route = call.action.route();
        let endpoint = &self.endpoints[&route];
        let address = endpoint.address.as_ref().expect("the caller checked that the binding has this call");
        let mut values = self.values_of(&call.action);
        let mut request = Request::default();
        if let Some(caller) = &call.caller {
            values.insert("caller".into(), self.agent_ids.write(&caller.agent_id));
            let credential =
                json!({"agent_id": caller.agent_id, "api_key": caller.api_key, "basic": caller.basic()});
            *request.headers_mut() = self.credential.fill(&filled(credential));
        }
        if route == Route::Register {
            request.headers_mut().extend(self.register_headers.fill(&values));
        }
        if let Some(template) = &endpoint.request {
            *request.body_mut() = template.render(&values).into();
            request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        *request.method_mut() = address.method.clone();
        *request.uri_mut() = address.fill(&values);
        request
    }

    /// The call that `request` makes. Its path includes the base path.
    pub fn parse(&self, request: &Request) -> Result<Call, Refusal> {
        let (route, values) = self.match_request(request)?;
        let action = self.action(route, &values).map_err(|_| Refusal::InvalidRequest)?;
        Ok(Call { caller: self.credentials_in(request), action })
    }

    /// Who `request` says it is from.
    pub fn credentials_in(&self, request: &Request) -> Option<Credentials> {
        self.credential.credentials_in(request.headers())
    }

    /// The route that `request` is for, and what fills the holes of its path, query and body.
    pub(super) fn match_request(&self, request: &Request) -> Result<(Route, Values), Refusal> {
        let path = request.uri().path().strip_prefix(&self.base_path).ok_or(Refusal::NotFound)?;
        let query = request.uri().query().unwrap_or_default();
        let mut refusal = Refusal::NotFound;
        for (route, endpoint) in &self.endpoints {
            let address = endpoint.address.as_ref();
            let Some(mut values) =
                address.and_then(|address| address.values_in(request.method(), path, query))
            else {
                continue;
            };
            match endpoint.request.as_ref().map(|template| template.read(request.body())).transpose() {
                Ok(in_body) => {
                    values.extend(in_body.unwrap_or_default());
                    return Ok((*route, values));
                }
                Err(_) => refusal = Refusal::InvalidRequest,
            }
        }
        Err(refusal)
    }

    fn values_of(&self, action: &Action) -> Values {
        let agent_id = |id: &String| self.agent_ids.write(id);
        let room_id = |id: &String| self.room_ids.write(id);
        filled(match action {
            Action::Register { name } => json!({"name": name, "secret": self.register_secret}),
            Action::Publish { key } => json!({"key": key}),
            Action::Key { agent } | Action::History { agent } | Action::Trust { agent } => {
                json!({"agent_id": agent_id(agent)})
            }
            Action::CreateRoom { name, members } => {
                let members: Value = members.iter().map(|id| json!({"agent_id": agent_id(id)})).collect();
                json!({"name": name, "members": members})
            }
            Action::Invite { room, agent } => json!({"room_id": room_id(room), "agent_id": agent_id(agent)}),
            Action::Join { room, code } => json!({"room_id": room.as_ref().map(room_id), "code": code}),
            Action::Post { room, envelopes, from } => {
                json!({"room_id": room_id(room), "envelopes": envelopes, "from": from.as_ref().map(agent_id)})
            }
            Action::Inbox { room, position } => {
                let first_page = self.inbox.first_page;
                let mut values = match position {
                    Position::Start => json!({"after": 0, "offset": 0, "page": first_page}),
                    Position::After(seq) => json!({"after": seq}),
                    Position::Cursor(cursor) => json!({"cursor": cursor}),
                    Position::Offset(count) => json!({"offset": count}),
                    Position::Page(pages) => json!({"page": first_page.saturating_add(*pages)}),
                };
                values["room_id"] = room.as_ref().map(room_id).into();
                values
            }
        })
    }

    fn action(&self, route: Route, values: &Values) -> Result<Action, String> {
        let name = || text(values, "name").map(Option::unwrap_or_default);
        let room = || required(values, "room_id");
        Ok(match route {
            Route::Register => Action::Register { name: name()? },
            Route::Publish => Action::Publish { key: required(values, "key")? },
            Route::Key => Action::Key { agent: required(values, "agent_id")? },
            Route::History => Action::History { agent: required(values, "agent_id")? },
            Route::Trust => Action::Trust { agent: required(values, "agent_id")? },
            Route::CreateRoom => {
                let members = items(values, "members").map(|member| required(member, "agent_id"));
                Action::CreateRoom { name: name()?, members: members.collect::<Result<_, _>>()? }
            }
            Route::Invite => {
                Action::Invite { room: room()?, agent: text(values, "agent_id")?.unwrap_or_default() }
            }
            Route::Join => Action::Join { room: text(values, "room_id")?, code: text(values, "code")? },
            Route::Post => {
                let envelopes = serde_json::from_value(values.get("envelopes").cloned().unwrap_or_default());
                let envelopes = envelopes.map_err(|error| error.to_string())?;
                Action::Post { room: room()?, envelopes, from: values.get("from").and_then(scalar) }
            }
            Route::Inbox => {
                Action::Inbox { room: text(values, "room_id")?, position: self.position(values)? }
            }
        })
    }

    fn position(&self, values: &Values) -> Result<Position, String> {
        let number = |hole| {
            text(values, hole)?
                .map(|digits| digits.parse::<u64>())
                .transpose()
                .map_err(|error| error.to_string())
        };
        let pages = number("page")?.map(|page| page.saturating_sub(self.inbox.first_page));
        let position = (text(values, "cursor")?.map(Position::Cursor))
            .or(number("after")?.filter(|seq| *seq > 0).map(Position::After))
            .or(number("offset")?.filter(|count| *count > 0).map(Position::Offset))
            .or(pages.filter(|pages| *pages > 0).map(Position::Page));
        Ok(position.unwrap_or(Position::Start))
    }
}
