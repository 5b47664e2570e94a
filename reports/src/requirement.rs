//! What is asked of an implementation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Role, Verdict};

/// How much it matters when a requirement does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The protocol states it, or cannot work without it.
    Rule,
    /// The protocol is silent, and an implementation can add it and stay interoperable.
    Hardening,
    /// An attack that works although every published rule is kept.
    Weakness,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rule => "rule",
            Self::Hardening => "hardening",
            Self::Weakness => "weakness",
        }
    }

    /// The name, to begin a line with.
    pub fn label(self) -> &'static str {
        match self {
            Self::Rule => "Rule",
            Self::Hardening => "Hardening",
            Self::Weakness => "Weakness",
        }
    }

    /// The verdict of a case that shows a requirement of this level not to hold.
    pub fn verdict_when_broken(self) -> Verdict {
        match self {
            Self::Rule => Verdict::Fail,
            Self::Hardening => Verdict::Warn,
            Self::Weakness => Verdict::Weakness,
        }
    }
}

/// One requirement, with the prose that reports and documentation show for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Requirement {
    /// A stable id, such as `NS-10`.
    pub id: String,
    pub role: Role,
    pub level: Level,
    /// A few words that fit on one line of a table.
    pub title: String,
    /// What must hold or, for a weakness, what the attack achieves.
    pub text: String,
    /// JSON pointers into the protocol's document. For a weakness, the claim that it refutes or concedes.
    #[serde(default)]
    pub sources: Vec<String>,
    /// Whether the document itself admits this weakness.
    #[serde(default)]
    pub conceded: bool,
    /// For a weakness, what the document says at `sources`, in our words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    /// For a weakness, what stops or limits the attack without leaving version 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defence: Option<String>,
    /// What an attacker needs, or what has to happen, for a breach to do harm.
    pub needs: String,
    /// The harm that a breach does.
    pub impact: String,
    /// What to change.
    pub fix: String,
    /// What a breach does not show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    /// How the suite reads each point that the document leaves open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<String>,
}

impl Requirement {
    /// Whether `text` has the form of an id, which is also safe as a file name.
    pub fn is_id(text: &str) -> bool {
        matches!(text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z', b'-', b'0'..=b'9', b'0'..=b'9'])
    }

    /// The document, and the JSON pointers into it.
    pub fn citation(&self) -> String {
        let document = self.role.document();
        match (self.level, self.sources.join(", ")) {
            (_, pointers) if pointers.is_empty() => format!("{document} is silent on this"),
            (Level::Rule, pointers) => format!("{document}: {pointers}"),
            (Level::Hardening, pointers) => format!("{document} does not require this; see {pointers}"),
            (Level::Weakness, pointers) if self.conceded => format!("{document} concedes this at {pointers}"),
            (Level::Weakness, pointers) => format!("{document}, at {pointers}"),
        }
    }
}
