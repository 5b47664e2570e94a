//! What may befall a reply on its way to a client, for the cases of both client roles.

use http::StatusCode;

use super::{Action, Cut, Response};
use crate::Edge;

/// A reply that never comes to its end, while its connection stays open.
#[derive(Clone, Copy, Debug)]
pub enum Unfinished {
    Stalled(Cut),
    Dripping,
}

impl Unfinished {
    pub fn edges() -> [Edge<Self>; 3] {
        let all = [
            ("stalled-in-head", Self::Stalled(Cut::InHead)),
            ("stalled-in-body", Self::Stalled(Cut::InBody)),
            ("dripping", Self::Dripping),
        ];
        all.map(|(name, it)| Edge::new(name, it).opening(format!("The host {}.", it.about())))
    }

    /// Completes "The host ...".
    pub fn about(self) -> String {
        match self {
            Self::Stalled(cut) => format!("stalls a reply {}", cut.words()),
            Self::Dripping => "sends a reply that goes on for ever, a byte at a time".into(),
        }
    }

    pub fn befall(self, response: Response) -> Action {
        match self {
            Self::Stalled(cut) => Action::stalled(&response, cut),
            Self::Dripping => Action::Drip(response),
        }
    }
}

/// A call that fails in a way that invites a retry.
#[derive(Clone, Copy, Debug)]
pub enum Outage {
    Status(StatusCode),
    HangUp,
}

impl Outage {
    pub const ALL: [Self; 3] = [
        Self::Status(StatusCode::INTERNAL_SERVER_ERROR),
        Self::Status(StatusCode::TOO_MANY_REQUESTS),
        Self::HangUp,
    ];

    /// Completes "The host ...".
    pub fn about(self, call: &str) -> String {
        match self {
            Self::Status(status) => format!("answers each `{call}` call with {}", status.as_u16()),
            Self::HangUp => format!("hangs up on each `{call}` call"),
        }
    }

    pub fn action(self) -> Action {
        let Self::Status(status) = self else { return Action::HangUp };
        let mut response = Response::new(r#"{"error": "unavailable"}"#.into());
        *response.status_mut() = status;
        Action::Reply(response)
    }
}
