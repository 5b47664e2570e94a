//! From a typed reply to the response that a client expects.

use serde_json::{Value, json};

use super::HandshakeBinding;
use super::values::{filled, scalar};
use crate::binding::Values;
use crate::handshake::call::{History, Inbox, KEY_KIND, PublishedKey, Refusal, Reply, Route};
use crate::{Request, Response};

impl HandshakeBinding {
    /// The response that answers `request` with `reply`. Some dialects repeat parts of the request.
    pub fn render(&self, request: &Request, reply: &Reply) -> Response {
        let agent_id = |id: &String| self.agent_ids.write(id);
        let key = |key: &PublishedKey| json!({"agent_id": key.agent_id.as_ref().map(agent_id), "key": key.key, "kind": key.kind});
        let (route, values) = match reply {
            Reply::Refused(refusal) => return self.render_refusal(*refusal),
            Reply::Registered(agent) => {
                (Route::Register, json!({"agent_id": agent_id(&agent.agent_id), "api_key": agent.api_key}))
            }
            Reply::Published(published) => (Route::Publish, published.as_ref().map(key).into()),
            Reply::Key(published) => (Route::Key, key(published)),
            Reply::History(history) => (Route::History, self.history_values(history)),
            Reply::Trust(trust) => (Route::Trust, self.trust_values(trust)),
            Reply::RoomCreated { room_id, code } => {
                (Route::CreateRoom, json!({"room_id": self.room_ids.write(room_id), "code": code}))
            }
            Reply::Invited { code } => (Route::Invite, json!({"code": code})),
            Reply::Joined => (Route::Join, json!({})),
            Reply::Stored { count } => (Route::Post, json!({"count": count})),
            Reply::Inbox(inbox) => (Route::Inbox, self.inbox_values(inbox)),
        };
        let mut values = filled(values);
        if route == Route::Inbox && !self.inbox.last_page_has_cursor {
            values.insert("cursor".into(), Value::Null);
        }
        for (hole, value) in self.echoes(request) {
            values.entry(hole).or_insert(value);
        }
        let endpoint = &self.endpoints[&route];
        endpoint.body.response(endpoint.status, &values)
    }

    /// A refusal that the binding has no name for is sent as an invalid request.
    fn render_refusal(&self, refusal: Refusal) -> Response {
        let form = self.refusals.iter().find(|form| form.refusal == refusal).unwrap_or(&self.refusals[0]);
        self.refusal_body
            .response(form.status, &filled(json!({"code": form.code, "status": form.status.as_u16()})))
    }

    fn echoes(&self, request: &Request) -> Values {
        let Ok((route, sent)) = self.match_request(request) else { return Values::new() };
        let id = |hole| sent.get(hole).and_then(scalar);
        let recipients = sent.get("envelopes").and_then(Value::as_object);
        filled(json!({
            "name": sent.get("name"),
            "room_id": id("room_id").map(|id| self.room_ids.write(&id)),
            "agent_id": id("agent_id").filter(|_| route == Route::Invite).map(|id| self.agent_ids.write(&id)),
            "recipients": recipients.map(|to| to.keys().map(|id| self.agent_ids.write(id)).collect::<Value>()),
        }))
    }

    fn history_values(&self, history: &History) -> Value {
        let time =
            |index: usize| history.changes.get(index)?.published_at.map(|at| self.history.times.write(at));
        let agent_id = history.agent_id.as_ref().map(|id| self.agent_ids.write(id));
        let mut listed: Vec<Value> = (history.changes.iter().enumerate())
            .map(|(index, change)| {
                json!({
                    "key": change.key,
                    "agent_id": agent_id,
                    "kind": KEY_KIND,
                    "published_at": time(index),
                    "replaced_at": time(index + 1),
                    "number": index + 1,
                    "is_current": history.ends_with_current && index + 1 == history.changes.len(),
                })
            })
            .collect();
        let current = listed.last().filter(|_| history.ends_with_current).cloned().unwrap_or_default();
        listed.pop_if(|_| history.ends_with_current && !self.history.lists_current_key);
        json!({
            "agent_id": agent_id,
            "key": current["key"],
            "published_at": current["published_at"],
            "count": listed.len(),
            "history": self.history.order.flip(listed),
        })
    }

    fn inbox_values(&self, inbox: &Inbox) -> Value {
        let agent_id = |id: &String| self.agent_ids.write(id);
        let envelopes = inbox.envelopes.iter().map(|envelope| {
            filled(json!({
                "envelope": envelope.sealed,
                "seq": envelope.seq,
                "from": envelope.from.as_ref().map(agent_id),
                "to": envelope.to.as_ref().map(agent_id),
                "room_id": envelope.room.as_ref().map(|id| self.room_ids.write(id)),
            }))
        });
        let envelopes = self.inbox.order.flip(envelopes.collect());
        json!({"count": envelopes.len(), "envelopes": envelopes, "cursor": inbox.cursor})
    }
}
