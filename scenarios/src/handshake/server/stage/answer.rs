//! Whether a server said yes, and what a case makes of a no.

use sealcheck_harness::{Checked, Stop};

#[must_use]
pub enum Answer<T = ()> {
    Accepted(T),
    /// With the status and the body.
    Refused(String),
}

/// What became of a racing request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Accepted,
    Refused,
    Unknown,
}

impl<T> Answer<T> {
    /// The call only sets the case up, so a refusal leaves it unjudged. `what` completes "The server refused".
    pub fn given(self, what: &str) -> Checked<T> {
        self.or_stop(|| {
            Stop::inconclusive(format!("The server refused {what}, so the case could not go on."))
        })
    }

    /// The case's requirement says that the call must succeed.
    pub fn demanded(self, what: &str) -> Checked<T> {
        self.or_stop(|| Stop::accuse(format!("The server refused {what}.")).expected("a 2xx status"))
    }

    /// The server may refuse the call, and then the case has nothing to judge.
    pub fn permitted(self, what: &str) -> Checked<T> {
        self.or_stop(|| Stop::skip(format!("The server refuses {what}, as it may.")))
    }

    /// The case's requirement says that the call must not succeed. `what` completes "The server accepted".
    pub fn forbidden(self, what: &str) -> Checked {
        match self {
            Self::Accepted(_) => {
                Err(Stop::accuse(format!("The server accepted {what}.")).expected("a 4xx status"))
            }
            Self::Refused(_) => Ok(()),
        }
    }

    pub fn ok(self) -> Option<T> {
        match self {
            Self::Accepted(value) => Some(value),
            Self::Refused(_) => None,
        }
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self, Self::Accepted(_))
    }

    /// Takes out of a reply the part that its route always has.
    pub(super) fn pick<U>(self, part: impl FnOnce(T) -> Option<U>) -> Answer<U> {
        match self {
            Self::Accepted(value) => {
                Answer::Accepted(part(value).expect("a binding reads a route as its own reply"))
            }
            Self::Refused(response) => Answer::Refused(response),
        }
    }

    fn or_stop(self, stop: impl FnOnce() -> Stop) -> Checked<T> {
        match self {
            Self::Accepted(value) => Ok(value),
            Self::Refused(response) => Err(stop().received(response)),
        }
    }
}
