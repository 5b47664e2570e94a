//! The verdict of one case, and the result of a whole run.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What one case concluded, from least to most urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The check ran to its end and held.
    Pass,
    /// The check does not apply to this target.
    Skip,
    /// The attack worked, although the target kept every published rule.
    Weakness,
    /// A hardening is missing.
    Warn,
    /// The check could not be judged.
    Inconclusive,
    /// A published rule is broken.
    Fail,
}

impl Verdict {
    pub const ALL: [Self; 6] =
        [Self::Pass, Self::Skip, Self::Weakness, Self::Warn, Self::Inconclusive, Self::Fail];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Skip => "skip",
            Self::Weakness => "weakness",
            Self::Warn => "warn",
            Self::Inconclusive => "inconclusive",
            Self::Fail => "fail",
        }
    }

    /// Whether the case showed its requirement not to hold.
    pub fn is_breach(self) -> bool {
        matches!(self, Self::Weakness | Self::Warn | Self::Fail)
    }

    /// Whether the case reached a conclusion about its target.
    pub fn is_judged(self) -> bool {
        !matches!(self, Self::Skip | Self::Inconclusive)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a whole run concluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunResult {
    Pass,
    Fail,
    Inconclusive,
}

impl RunResult {
    /// The verdict of the same name.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Pass => Verdict::Pass,
            Self::Fail => Verdict::Fail,
            Self::Inconclusive => Verdict::Inconclusive,
        }
    }

    pub fn exit_status(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::Inconclusive => 2,
        }
    }
}
