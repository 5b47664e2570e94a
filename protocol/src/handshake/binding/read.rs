//! From a server's response to a typed reply.

use http::StatusCode;
use serde_json::Value;

use super::HandshakeBinding;
use super::values::{items, required, text};
use crate::Response;
use crate::binding::{Mismatch, Values, excerpt};
use crate::handshake::call::{
    Credentials, Envelope, History, Inbox, KeyChange, PublishedKey, Refusal, Reply, Route,
};

impl HandshakeBinding {
    /// Any 4xx, and 507, is a refusal. A 3xx or 5xx is a mismatch.
    ///
    /// Where an agent's id is the name that it chose, the id in [`Reply::Registered`] is empty.
    pub fn read(&self, route: Route, response: &Response) -> Result<Reply, Mismatch> {
        if let Some(refusal) = self.refusal_in(response) {
            return Ok(Reply::Refused(refusal));
        }
        let (status, body) = (response.status(), response.body());
        let template = &self.endpoints[&route].body;
        let reply = match (route, status) {
            (Route::Inbox, StatusCode::NO_CONTENT) => Ok(Reply::Inbox(Inbox::default())),
            _ if !status.is_success() => Err(format!("{status} is neither a success nor a refusal")),
            _ => (template.read(body).map_err(|mismatch| mismatch.message))
                .and_then(|values| self.reply(route, &values, body)),
        };
        reply.map_err(|problem| Mismatch {
            message: format!(
                "the reply does not match `handshake.{}` in the binding: {problem}",
                route.name()
            ),
            expected: template.source().into(),
            received: format!("{} {}", status.as_u16(), excerpt(body)),
        })
    }

    /// Why `response` says no, if it does.
    pub fn refusal_in(&self, response: &Response) -> Option<Refusal> {
        let status = response.status();
        let named = self.refusals.iter().find(|form| form.status == status).map(|form| form.refusal);
        match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::INSUFFICIENT_STORAGE => Some(Refusal::RateLimited),
            _ if status.is_client_error() => named.or(Some(Refusal::Other)),
            _ => named.filter(|_| {
                let values = self.refusal_body.read(response.body()).unwrap_or_default();
                values.get("code").is_some_and(|code| !code.is_null())
            }),
        }
    }

    fn reply(&self, route: Route, values: &Values, body: &[u8]) -> Result<Reply, String> {
        let agent_id = text(values, "agent_id")?;
        let kind = text(values, "kind")?;
        let key = text(values, "key")?.map(|key| PublishedKey { agent_id: agent_id.clone(), key, kind });
        Ok(match route {
            Route::Register => Reply::Registered(Credentials {
                agent_id: agent_id.unwrap_or_default(),
                api_key: required(values, "api_key")?,
            }),
            Route::Publish => Reply::Published(key),
            Route::Key => key.map_or(Reply::Refused(Refusal::NotFound), Reply::Key),
            Route::History => Reply::History(self.history(agent_id, values)?),
            Route::Trust => Reply::Trust(self.read_trust(agent_id, values, body)?),
            Route::CreateRoom => {
                Reply::RoomCreated { room_id: required(values, "room_id")?, code: text(values, "code")? }
            }
            Route::Invite => Reply::Invited { code: text(values, "code")? },
            Route::Join => Reply::Joined,
            Route::Post => Reply::Stored { count: values.get("count").and_then(Value::as_u64) },
            Route::Inbox => {
                let envelopes = items(values, "envelopes").map(envelope).collect::<Result<_, _>>()?;
                let cursor = text(values, "cursor")?.filter(|cursor| !cursor.is_empty());
                Reply::Inbox(Inbox { envelopes: self.inbox.order.flip(envelopes), cursor })
            }
        })
    }

    fn history(&self, agent_id: Option<String>, values: &Values) -> Result<History, String> {
        let listed = items(values, "history").map(|item| self.change(item)).collect::<Result<_, _>>()?;
        let mut changes = self.history.order.flip(listed);
        let current_is_beside = !self.history.lists_current_key && values.contains_key("key");
        if current_is_beside {
            changes.push(self.change(values)?);
        }
        Ok(History {
            agent_id,
            changes,
            ends_with_current: self.history.lists_current_key || current_is_beside,
        })
    }

    fn change(&self, values: &Values) -> Result<KeyChange, String> {
        let time = values.get("published_at").filter(|time| !time.is_null());
        let read = |time| {
            self.history.times.read(time).ok_or(
                "`$published_at` is not in the form that `times` names: ISO 8601 `text`, `seconds` or \
                 `milliseconds`. For any other form, leave that hole out",
            )
        };
        Ok(KeyChange { key: required(values, "key")?, published_at: time.map(read).transpose()? })
    }
}

fn envelope(values: &Values) -> Result<Envelope, String> {
    let seq = values.get("seq").map(|seq| seq.as_u64().ok_or("`$seq` is not a whole number from 0 up"));
    Ok(Envelope {
        seq: seq.transpose()?,
        room: text(values, "room_id")?,
        from: text(values, "from")?,
        to: text(values, "to")?,
        sealed: required(values, "envelope")?,
    })
}
