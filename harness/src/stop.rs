//! Why a case ended without passing.

use std::fmt;
use std::ops::Deref;

use crate::RequirementId;

/// The result of a check, or of a step on the way to one.
pub type Checked<T = ()> = Result<T, Stop>;

/// What a [`Stop`] says about the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An explicit expectation did not hold. The requirement's level makes it `fail`, `warn` or `weakness`.
    Accusation,
    /// A precondition did not hold, or a reply did not match the binding.
    Inconclusive,
    /// The case cannot apply to this target, by its kind or by a legal policy of its own.
    Skip,
    /// No case can run against this target, so the role halts with one message.
    Wiring,
    /// A crash or a server error: `warn` after hostile input, and `inconclusive` otherwise.
    Breakdown,
    /// A missed deadline. It is judged as a breakdown if the case misses it again when it runs alone.
    Hang,
    /// A rate limit or a quota kept the case from its answer.
    Throttled,
    /// Timing spoiled the case, as when a client ran out of time or a limiter broke up a race. It is played again.
    Disturbed,
}

/// The early end of a case. Only [`Stop::accuse`] blames the target for breaking a requirement.
#[derive(Clone, Debug)]
pub struct Stop(Box<Reason>);

/// The content of a [`Stop`].
#[derive(Clone, Debug)]
pub struct Reason {
    pub kind: Kind,
    pub message: String,
    /// Set when the accusation is about another requirement than the case's own.
    pub requirement: Option<String>,
    pub expected: Option<String>,
    pub received: Option<String>,
    /// The mistake that explains what came back, or what to try next.
    pub diagnosis: Option<String>,
    pub stderr: Vec<String>,
    /// Whether hostile input had reached the target by then.
    pub(crate) is_after_attack: bool,
}

impl Stop {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self(Box::new(Reason {
            kind,
            message: message.into(),
            requirement: None,
            expected: None,
            received: None,
            diagnosis: None,
            stderr: Vec::new(),
            is_after_attack: false,
        }))
    }

    pub fn accuse(message: impl Into<String>) -> Self {
        Self::new(Kind::Accusation, message)
    }

    pub fn inconclusive(message: impl Into<String>) -> Self {
        Self::new(Kind::Inconclusive, message)
    }

    /// The message gives the reason, and what would enable the case.
    pub fn skip(message: impl Into<String>) -> Self {
        Self::new(Kind::Skip, message)
    }

    pub fn wiring(message: impl Into<String>) -> Self {
        Self::new(Kind::Wiring, message)
    }

    pub fn breakdown(message: impl Into<String>) -> Self {
        Self::new(Kind::Breakdown, message)
    }

    /// Files an accusation under another requirement than the case's own.
    pub fn under(mut self, requirement: impl Into<String>) -> Self {
        self.0.requirement = Some(requirement.into());
        self
    }

    /// As [`Self::under`], unless a more specific step has named a requirement already.
    pub fn or_under(self, requirement: RequirementId) -> Self {
        if self.requirement.is_none() { self.under(requirement) } else { self }
    }

    pub(crate) fn under_the_case(mut self) -> Self {
        self.0.requirement = None;
        self
    }

    pub(crate) fn after_attack(mut self, is_after_attack: bool) -> Self {
        self.0.is_after_attack = is_after_attack;
        self
    }

    pub fn expected(mut self, expected: impl fmt::Display) -> Self {
        self.0.expected = Some(expected.to_string());
        self
    }

    pub fn received(mut self, received: impl fmt::Display) -> Self {
        self.0.received = Some(received.to_string());
        self
    }

    pub fn diagnosis(mut self, diagnosis: impl Into<String>) -> Self {
        self.0.diagnosis = Some(diagnosis.into());
        self
    }

    pub fn stderr(mut self, lines: Vec<String>) -> Self {
        self.0.stderr = lines;
        self
    }

    /// The same reason, as another kind.
    pub fn as_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }
}

/// Lets a step say which requirement its accusation is about.
pub trait Under {
    /// As [`Stop::or_under`].
    fn under(self, requirement: RequirementId) -> Self;
}

impl<T> Under for Checked<T> {
    fn under(self, requirement: RequirementId) -> Self {
        self.map_err(|stop| stop.or_under(requirement))
    }
}

impl Deref for Stop {
    type Target = Reason;

    fn deref(&self) -> &Reason {
        &self.0
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Stop {}

/// Trouble with our own files and sockets says nothing about the target.
impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::inconclusive(format!("sealcheck could not set the case up: {error}."))
    }
}
