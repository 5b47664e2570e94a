//! How one implementation spells the handshake's calls.
//!
//! [`HandshakeBinding::request`] and [`HandshakeBinding::read`] speak to a server;
//! [`HandshakeBinding::parse`] and [`HandshakeBinding::render`] play host to a client.

mod address;
mod headers;
mod holes;
mod inbox;
mod read;
mod render;
mod requests;
mod settings;
#[cfg(test)]
mod tests;
mod trust;
mod values;

use std::collections::BTreeMap;

use http::StatusCode;
pub use inbox::InboxReader;
use serde::Deserialize;

use self::address::Address;
use self::headers::Headers;
use self::trust::TrustWords;
use self::values::{IdForm, TimeForm};
use super::call::{Credentials, Refusal, Route};
use super::host::Habits;
use crate::binding::Template;

/// The built-in binding, as TOML.
pub const DEFAULT: &str = include_str!("default.toml");

/// How the paths of the published calls begin, after the base path.
pub const PUBLISHED_ROUTES: [&str; 2] = ["/api/v1/agents/", "/api/v1/rooms/"];

#[derive(Clone, Debug)]
pub struct HandshakeBinding {
    settings: toml::Table,
    base_path: String,
    credential: Headers,
    agents: Vec<Credentials>,
    agent_ids: IdForm,
    room_ids: IdForm,
    endpoints: BTreeMap<Route, Endpoint>,
    register_headers: Headers,
    register_secret: Option<String>,
    implicit_rooms: bool,
    history: HistoryForm,
    trust: TrustWords,
    inbox: InboxForm,
    refusal_body: Template,
    refusals: Vec<RefusalForm>,
}

/// One call and its successful reply.
#[derive(Clone, Debug)]
struct Endpoint {
    /// Absent when the implementation has no such call.
    address: Option<Address>,
    request: Option<Template>,
    status: StatusCode,
    body: Template,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Order {
    OldestFirst,
    NewestFirst,
}

impl Order {
    /// Turns a list from this order to oldest first, or back.
    fn flip<T>(self, mut items: Vec<T>) -> Vec<T> {
        if self == Self::NewestFirst {
            items.reverse();
        }
        items
    }
}

#[derive(Clone, Copy, Debug)]
struct HistoryForm {
    order: Order,
    lists_current_key: bool,
    times: TimeForm,
}

#[derive(Clone, Copy, Debug)]
struct InboxForm {
    order: Order,
    emptied_by_reading: bool,
    first_page: u64,
    last_page_has_cursor: bool,
}

#[derive(Clone, Debug)]
struct RefusalForm {
    refusal: Refusal,
    status: StatusCode,
    code: serde_json::Value,
}

impl Default for HandshakeBinding {
    fn default() -> Self {
        crate::binding::Binding::default().handshake
    }
}

impl HandshakeBinding {
    /// The `[handshake]` table that the binding was made from, defaults included.
    pub fn settings(&self) -> &toml::Table {
        &self.settings
    }

    /// What a host puts before `/api/v1`. Empty, or a path with no trailing slash.
    pub fn base_path(&self) -> &str {
        &self.base_path
    }

    /// The agents that were made beforehand.
    pub fn agents(&self) -> &[Credentials] {
        &self.agents
    }

    /// What the user wrote into the binding that no output may show.
    pub fn secrets(&self) -> Vec<String> {
        let of_agents = self.agents.iter().flat_map(|agent| [agent.api_key.clone(), agent.basic()]);
        of_agents.chain(self.register_secret.clone()).filter(|secret| !secret.is_empty()).collect()
    }

    /// What a host must do to be one that this binding describes.
    pub fn habits(&self) -> Habits {
        Habits {
            numeric_agent_ids: self.agent_ids == IdForm::Number,
            numeric_room_ids: self.room_ids == IdForm::Number,
            invitees_join: self.has(Route::Join),
            open_rooms: self.has(Route::Join)
                && !self.has(Route::Invite)
                && !self.sends(Route::Join, "code")
                && !self.sends(Route::CreateRoom, "members"),
            implicit_rooms: self.implicit_rooms,
            inbox_emptied_by_reading: self.inbox.emptied_by_reading,
            records_republished_keys: false,
        }
    }

    /// Whether the implementation has this call.
    pub fn has(&self, route: Route) -> bool {
        self.endpoints[&route].address.is_some()
    }

    /// Whether a request has a place for `hole`.
    pub fn sends(&self, route: Route, hole: &str) -> bool {
        let Endpoint { address: Some(address), request, .. } = &self.endpoints[&route] else { return false };
        address.has(hole) || request.as_ref().is_some_and(|request| request.has(hole))
    }

    /// Whether a successful reply has a place for `hole`.
    pub fn carries(&self, route: Route, hole: &str) -> bool {
        self.endpoints[&route].body.has(hole)
    }

    /// Whether the list in a history ends with the current key, and so can disagree with it.
    pub fn history_lists_current_key(&self) -> bool {
        self.history.lists_current_key
    }
}
