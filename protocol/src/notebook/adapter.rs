//! The messages of a notebook client's adapter.
//!
//! Every request also carries `dir`, and every reply `ok`. The `checkpoint` op answers with a
//! [`Head`](super::entry::Head).

use serde::{Deserialize, Serialize};

/// The ops that every adapter supports.
pub const REQUIRED_OPS: [&str; 6] = ["create", "invite", "join", "write", "read", "recover"];

/// The one op that an adapter may leave out.
pub const CHECKPOINT_OP: &str = "checkpoint";

/// The longest plaintext that a `write` is asked to save, in bytes.
pub const TEXT_BYTES: usize = 6000;

/// What the suite asks of one client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    /// Makes a notebook at the host, with a new key and new capabilities.
    Create { url: String },
    /// Answered with an [`Invitation`].
    Invite { write: bool },
    /// Adopts a notebook, with no checkpoint.
    Join {
        url: String,
        #[serde(flatten)]
        invitation: Invitation,
    },
    /// Settles an earlier write that is still pending, then saves a note.
    Write { text: String },
    /// Answered with [`Notes`].
    Read,
    /// Settles the pending write, if there is one.
    Recover,
    /// Answered with the head that the client has saved.
    Checkpoint,
}

/// All that a peer needs to use a notebook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invitation {
    pub notebook_id: String,
    /// The notebook's key, in base64.
    pub key: String,
    pub read_capability: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub write_capability: Option<String>,
}

/// The text of every note of the verified history, oldest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notes {
    pub notes: Vec<String>,
}

/// The ops of an adapter that wraps a library, and no client.
pub const PRIMITIVES: [&str; 3] = ["encrypt", "decrypt", "hash"];

/// A request to such an adapter. The reply has a `result`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Primitive {
    /// Gives the `ciphertext` that belongs in `entry`, whose own is empty.
    Encrypt {
        notebook_id: String,
        key: String,
        entry: super::entry::Entry,
        text: String,
    },
    /// Gives the text.
    Decrypt {
        notebook_id: String,
        key: String,
        entry: super::entry::Entry,
    },
    Hash {
        notebook_id: String,
        entry: super::entry::Entry,
    },
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_join_holds_the_fields_of_an_invitation_beside_its_own() {
        let wire = json!({"op": "join", "url": "u", "notebook_id": "n", "key": "k", "read_capability": "r"});
        let op: Op = serde_json::from_value(wire.clone()).unwrap();
        assert!(matches!(&op, Op::Join { invitation, .. } if invitation.write_capability.is_none()));
        assert_eq!(json!(op), wire);
    }

    #[test]
    fn unknown_fields_are_ignored() {
        let op: Op = serde_json::from_value(json!({"op": "read", "dir": "d", "later": 1})).unwrap();
        assert_eq!(op, Op::Read);
    }
}
