//! What agents ask of a host and what it answers, apart from how a binding spells it.
//!
//! Keys and envelopes are the text that travels, so nothing here is known to be valid. An optional field of a reply
//! is absent when the binding has no place for it. Lists are always oldest first.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::encoding::to_base64;

/// The published kind of every key.
pub const KEY_KIND: &str = "x25519-sealedbox";

/// How long a key must have been kept to pass [`CheckName::KeyKept30Days`].
pub const KEY_KEPT_SECONDS: u64 = 30 * 86_400;

/// What an agent needs to act as itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    pub agent_id: String,
    pub api_key: String,
}

/// One request to a host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// In a parsed request, `agent_id` is empty unless the binding carries it. Only `api_key` proves anything.
    pub caller: Option<Credentials>,
    pub action: Action,
}

impl Credentials {
    pub fn call(&self, action: Action) -> Call {
        Call { caller: Some(self.clone()), action }
    }

    /// The id and the key, as HTTP Basic authentication joins them.
    pub fn basic(&self) -> String {
        to_base64(format!("{}:{}", self.agent_id, self.api_key))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Register {
        name: String,
    },
    Publish {
        key: String,
    },
    Key {
        agent: String,
    },
    History {
        agent: String,
    },
    Trust {
        agent: String,
    },
    CreateRoom {
        name: String,
        members: Vec<String>,
    },
    Invite {
        room: String,
        agent: String,
    },
    /// A binding may name the room by its id, by a code, or by both.
    Join {
        room: Option<String>,
        code: Option<String>,
    },
    /// `envelopes` maps each recipient to its envelope. `from` is a sender label that the body claims.
    Post {
        room: String,
        envelopes: BTreeMap<String, String>,
        from: Option<String>,
    },
    /// `room` is absent where one inbox serves all of an agent's rooms.
    Inbox {
        room: Option<String>,
        position: Position,
    },
}

impl Action {
    /// A post of one envelope.
    pub fn post(room: impl Into<String>, to: impl Into<String>, envelope: impl Into<String>) -> Self {
        Self::Post { room: room.into(), envelopes: [(to.into(), envelope.into())].into(), from: None }
    }

    pub fn route(&self) -> Route {
        match self {
            Self::Register { .. } => Route::Register,
            Self::Publish { .. } => Route::Publish,
            Self::Key { .. } => Route::Key,
            Self::History { .. } => Route::History,
            Self::Trust { .. } => Route::Trust,
            Self::CreateRoom { .. } => Route::CreateRoom,
            Self::Invite { .. } => Route::Invite,
            Self::Join { .. } => Route::Join,
            Self::Post { .. } => Route::Post,
            Self::Inbox { .. } => Route::Inbox,
        }
    }
}

/// The kinds of call. The protocol publishes five of them, and a binding supplies the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Route {
    Register,
    Publish,
    Key,
    History,
    Trust,
    CreateRoom,
    Invite,
    Join,
    Post,
    Inbox,
}

impl Route {
    pub const ALL: [Self; 10] = [
        Self::Register,
        Self::Publish,
        Self::Key,
        Self::History,
        Self::Trust,
        Self::CreateRoom,
        Self::Invite,
        Self::Join,
        Self::Post,
        Self::Inbox,
    ];

    /// The name of the route's table in a binding.
    pub fn name(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Publish => "publish",
            Self::Key => "key",
            Self::History => "history",
            Self::Trust => "trust",
            Self::CreateRoom => "create_room",
            Self::Invite => "invite",
            Self::Join => "join",
            Self::Post => "post",
            Self::Inbox => "inbox",
        }
    }
}

/// Where a read of an inbox starts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Position {
    Start,
    /// Past the envelope with this number.
    After(u64),
    /// Where an earlier page said to go on.
    Cursor(String),
    /// Past this many envelopes.
    Offset(u64),
    /// Past this many pages.
    Page(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Registered(Credentials),
    /// What the host now holds, if the binding has a place for it.
    Published(Option<PublishedKey>),
    Key(PublishedKey),
    History(History),
    Trust(Trust),
    RoomCreated {
        room_id: String,
        code: Option<String>,
    },
    Invited {
        code: Option<String>,
    },
    Joined,
    Stored {
        count: Option<u64>,
    },
    Inbox(Inbox),
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublishedKey {
    pub agent_id: Option<String>,
    pub key: String,
    pub kind: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    pub agent_id: Option<String>,
    pub changes: Vec<KeyChange>,
    /// False when the reply lists only the keys that were replaced.
    pub ends_with_current: bool,
}

impl History {
    /// Every key in order, as a binding that lists the current key would show them.
    pub fn keys(&self, current: Option<&str>) -> Vec<String> {
        let listed = self.changes.iter().map(|change| change.key.as_str());
        listed.chain(current.filter(|_| !self.ends_with_current)).map(str::to_owned).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyChange {
    pub key: String,
    /// Seconds since 1970, by the host's clock.
    pub published_at: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trust {
    pub agent_id: Option<String>,
    /// Those of the four published checks that the reply holds.
    pub checks: Vec<Check>,
}

impl Trust {
    pub fn check(&self, name: CheckName) -> Option<&Check> {
        self.checks.iter().find(|check| check.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub name: CheckName,
    pub passed: bool,
    pub fact: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CheckName {
    KeyPublished,
    KeyKept30Days,
    PassedThePit,
    CleanMonth,
}

impl CheckName {
    pub const ALL: [Self; 4] =
        [Self::KeyPublished, Self::KeyKept30Days, Self::PassedThePit, Self::CleanMonth];

    /// The check's name in the default binding.
    pub fn name(self) -> &'static str {
        match self {
            Self::KeyPublished => "key_published",
            Self::KeyKept30Days => "key_kept_30_days",
            Self::PassedThePit => "passed_the_pit",
            Self::CleanMonth => "clean_month",
        }
    }
}

/// One page of an inbox.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inbox {
    pub envelopes: Vec<Envelope>,
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Envelope {
    pub seq: Option<u64>,
    pub room: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    /// The sealed box, in base64.
    pub sealed: String,
}

/// Why a host said no. The protocol publishes no reason, so no case may require one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Refusal {
    InvalidRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    KeyInUse,
    /// The host is limiting calls, which says nothing about this one.
    RateLimited,
    /// A refusal that the binding has no name for.
    Other,
}
