//! The recorded calls to one host, and who made them.

use std::collections::BTreeMap;

use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Action, Route};
use sealcheck_protocol::handshake::sealed::key_from_base64;
use serde_json::Value;

use crate::handshake::dialect::Dialect;
use crate::handshake::shapes::{make_up, scalar};
use crate::json::{as_literal, laid_out, leaves, texts};
use crate::recorded::{Recall, Recorded};

const PUBLISHED: [Route; 5] = [Route::Publish, Route::Key, Route::History, Route::Trust, Route::Post];

pub struct Traffic<'a> {
    pub calls: Vec<Heard<'a>>,
    /// The agent of each credential, where the recording shows it.
    pub ids: BTreeMap<String, String>,
}

pub struct Heard<'a> {
    pub recall: Recall<'a>,
    /// Absent unless this is a published call.
    pub action: Option<Action>,
    pub credential: Option<String>,
}

impl<'a> Traffic<'a> {
    /// The base path and the calls of the host that was used most.
    pub fn of(recorded: &Recorded<'a>) -> Option<(&'a str, Self)> {
        let default = HandshakeBinding::default();
        let action = |recall: &Recall| {
            let call = default.parse(&recall.request).ok()?;
            PUBLISHED.contains(&call.action.route()).then_some(call.action)
        };
        let is_telling =
            |recall: &Recall| match action(recall).filter(|_| recall.response.status().is_success()) {
                Some(Action::Publish { key }) => key_from_base64(&key).is_some(),
                Some(Action::Key { .. }) => {
                    !keys_in(&as_literal(recall.response.body()).unwrap_or_default()).is_empty()
                }
                other => matches!(other, Some(Action::Post { .. })),
            };
        let (base, recalls) = recorded.service(&["/api/v1/"], is_telling)?;
        let heard = |recall| Heard { action: action(&recall), recall, credential: None };
        Some((base, Self { calls: recalls.into_iter().map(heard).collect(), ids: BTreeMap::new() }))
    }

    pub fn successes(&self) -> impl Iterator<Item = &Heard<'a>> + Clone {
        self.calls.iter().filter(|call| call.recall.response.status().is_success())
    }

    /// The successful calls that the protocol does not publish.
    pub fn unpublished(&self) -> impl Iterator<Item = &Heard<'a>> + Clone {
        self.successes().filter(|call| call.action.is_none())
    }

    /// Each successful post, with its room and its envelopes by recipient.
    pub fn posts(&self) -> impl Iterator<Item = (&Heard<'a>, &str, &BTreeMap<String, String>)> {
        self.successes().filter_map(|call| match &call.action {
            Some(Action::Post { room, envelopes, .. }) => Some((call, room.as_str(), envelopes)),
            _ => None,
        })
    }

    /// The id of the agent that made `call`, or nothing if that is not known.
    pub fn caller(&self, call: &Heard) -> &str {
        call.credential.as_ref().and_then(|credential| self.ids.get(credential)).map_or("", String::as_str)
    }
}

impl Heard<'_> {
    pub fn sent(&self) -> Value {
        as_literal(self.recall.request.body()).unwrap_or_default()
    }

    pub fn reply(&self) -> Value {
        as_literal(self.recall.response.body()).unwrap_or_default()
    }

    pub fn is_a_read(&self) -> bool {
        self.recall.request.method().is_safe()
    }

    pub fn query(&self) -> Vec<(String, String)> {
        let query = self.recall.request.uri().query().unwrap_or_default();
        url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
    }

    /// Whether the request has `value` in its path, its query or its body.
    pub fn sends(&self, value: &str) -> bool {
        self.recall.request.uri().path().split('/').any(|segment| segment == value)
            || self.query().iter().any(|(_, sent)| sent == value)
            || holds(&self.sent(), value)
    }

    /// The method and the path, with each hole in the first segment that has its value.
    pub fn path_with(&self, holes: &[(&str, &str)]) -> String {
        let mut segments = Vec::from_iter(self.recall.request.uri().path().split('/').map(String::from));
        for (hole, value) in holes.iter().filter(|(_, value)| !value.is_empty()) {
            if let Some(segment) = segments.iter_mut().find(|segment| segment == value) {
                *segment = format!("${hole}");
            }
        }
        format!("{} {}", self.recall.request.method(), segments.join("/"))
    }

    /// The same, with the query.
    pub fn address_with(&self, holes: &[(&str, &str)]) -> String {
        let parameter = |(name, value): (String, String)| {
            let hole = holes.iter().find(|(_, filling)| *filling == value && !value.is_empty());
            (name, hole.map_or(value, |(hole, _)| format!("${hole}")))
        };
        with_query(self.path_with(holes), self.query().into_iter().map(parameter))
    }
}

pub fn with_query(path: String, query: impl IntoIterator<Item = (String, String)>) -> String {
    let query = Vec::from_iter(query.into_iter().map(|(name, value)| format!("{name}={value}")));
    if query.is_empty() { path } else { format!("{path}?{}", query.join("&")) }
}

pub fn holds(json: &Value, value: &str) -> bool {
    leaves(json).iter().any(|(_, leaf)| scalar(leaf).as_deref() == Some(value))
}

/// The public keys in `json`, in its own order.
pub fn keys_in(json: &Value) -> Vec<String> {
    texts(json)
        .into_iter()
        .filter(|(_, text)| key_from_base64(text).is_some())
        .map(|(_, key)| key.into())
        .collect()
}

/// The source of a template, which is empty where there is no body.
pub fn source(template: Value) -> String {
    if template.is_null() { String::new() } else { laid_out(&make_up(template, None)) }
}

/// A call that the protocol does not publish, as a binding would have it.
pub struct Unpublished<'a> {
    pub route: Route,
    pub example: &'a Heard<'a>,
    pub call: String,
    pub request: Value,
    pub body: Value,
}

impl Dialect {
    /// Keeps calls that work only together, and says whether they make a binding. If not, it asks the user.
    pub fn describe_calls(&mut self, calls: &[Unpublished]) -> Checked<bool> {
        let settings = calls.iter().flat_map(|Unpublished { route, call, request, body, .. }| {
            let values = [
                ("call", call.clone()),
                ("request", source(request.clone())),
                ("body", source(body.clone())),
            ];
            values.map(|(key, value)| (route.name(), key, value))
        });
        let is_described = self.adopt(&Vec::from_iter(settings));
        for Unpublished { route, example, .. } in calls {
            if is_described {
                self.keep_status(*route, example.recall.response)?;
            } else {
                let remark =
                    format!("the {} call, which seems to be entry {}", route.name(), example.recall.number);
                self.draft.fill_in(route.name(), "call", remark);
            }
        }
        Ok(is_described)
    }
}
