//! The four parts that an implementation can play.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One side of one protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    NotebookServer,
    NotebookClient,
    HandshakeServer,
    HandshakeClient,
}

impl Role {
    pub const ALL: [Self; 4] =
        [Self::NotebookServer, Self::NotebookClient, Self::HandshakeServer, Self::HandshakeClient];

    /// The role as the command line spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotebookServer => "notebook-server",
            Self::NotebookClient => "notebook-client",
            Self::HandshakeServer => "handshake-server",
            Self::HandshakeClient => "handshake-client",
        }
    }

    /// What each of the role's case ids starts with.
    pub fn case_prefix(self) -> String {
        format!("{}/", self.name().replace('-', "/"))
    }

    /// The role that a case id belongs to.
    pub fn of_case(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| id.starts_with(&role.case_prefix()))
    }

    /// The published document that the role's requirements point into.
    pub fn document(self) -> &'static str {
        match self {
            Self::NotebookServer | Self::NotebookClient => "Stray Agents notebooks, version 1",
            Self::HandshakeServer | Self::HandshakeClient => "a2a-handshake-v1",
        }
    }

    pub fn is_server(self) -> bool {
        matches!(self, Self::NotebookServer | Self::HandshakeServer)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
