//! The messages of a handshake client's adapter.
//!
//! No reply carries anything but `ok`, so only requests have a type.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The ops that every adapter supports.
pub const REQUIRED_OPS: [&str; 2] = ["enroll", "handshake"];
/// The name in `ops` that allows [`Enroll::secret_key`].
pub const IMPORT_KEY: &str = "import_key";
/// The name in `ops` that allows [`Request::AcceptKey`].
pub const ACCEPT_KEY: &str = "accept_key";

/// A request, without the `dir` that every one of them carries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    Enroll(Enroll),
    Handshake(Handshake),
    /// The operator approves the peer's current key and history, this once.
    AcceptKey {
        peer_id: String,
    },
}

/// Make a key pair, or take the given one, and publish it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enroll {
    pub url: String,
    pub agent_id: String,
    pub api_key: String,
    /// A raw X25519 secret in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_key: Option<String>,
}

/// Verify the peer and answer it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handshake {
    pub room_id: String,
    pub peer_id: String,
    #[serde(rename = "role")]
    pub side: Side,
    /// How long the client may poll for envelopes, in all.
    pub timeout_ms: u64,
}

/// Which end of a handshake the client plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// Challenges, checks the reply, then answers.
    Initiator,
    /// Answers, then challenges and checks the reply.
    Responder,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Initiator, Self::Responder];

    pub fn other(self) -> Self {
        match self {
            Self::Initiator => Self::Responder,
            Self::Responder => Self::Initiator,
        }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Initiator => "initiator",
            Self::Responder => "responder",
        })
    }
}

/// The ops of an adapter that wraps a library, and no client.
pub const PRIMITIVES: [&str; 2] = ["seal", "open"];

/// A request to such an adapter. Every value is in base64, and so is the `result` of the reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Primitive {
    Seal { public_key: String, content: String },
    Open { secret_key: String, sealed: String },
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_handshake_is_spelled_as_the_contract_fixes_it() {
        let handshake =
            Handshake { room_id: "r".into(), peer_id: "p".into(), side: Side::Responder, timeout_ms: 5 };
        let line =
            json!({"op": "handshake", "room_id": "r", "peer_id": "p", "role": "responder", "timeout_ms": 5});
        assert_eq!(json!(Request::Handshake(handshake)), line);
    }

    #[test]
    fn an_enrolment_needs_no_secret_and_may_have_unknown_fields() {
        let line = json!({"op": "enroll", "dir": "d", "url": "u", "agent_id": "a", "api_key": "k"});
        assert!(matches!(serde_json::from_value(line), Ok(Request::Enroll(Enroll { secret_key: None, .. }))));
    }
}
