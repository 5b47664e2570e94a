//! The record of who said what to whom during a case.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One message between two actors or, when `from` equals `to`, something that one actor does alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub from: String,
    pub to: String,
    /// One line, such as a request line or a status.
    pub summary: String,
    /// The message's body, shortened when it is long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
}

/// Why a step deserves the reader's attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// The attacker's move.
    Attack,
    /// The step that the verdict rests on.
    Wrong,
}

impl Step {
    pub(crate) fn bytes(&self) -> usize {
        self.summary.len() + self.detail.as_ref().map_or(0, String::len)
    }
}
