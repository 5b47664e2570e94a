//! Works out as much of a handshake binding as a server or a client gives away, and marks the rest.

mod client;
mod dialect;
mod enrolment;
mod inbox;
mod keys;
mod recorded;
mod rooms;
mod shapes;
mod survey;
#[cfg(test)]
mod tests;
mod trust;

use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::binding::DEFAULT;

pub use self::recorded::from_recording;
use self::survey::Survey;
use crate::Setup;
use crate::draft::{Draft, OPTIONS, Tables};

const TABLES: Tables = &[
    (OPTIONS, "The handshake protocol. What is not set here is as in the default binding."),
    ("register", "Making an agent. Or list agents made beforehand, as `agents` above."),
    ("publish", "POST /api/v1/agents/key"),
    ("key", "GET /api/v1/agents/{id}/key"),
    ("history", "GET /api/v1/agents/{id}/key/history"),
    ("trust", "GET /api/v1/agents/{id}/trust"),
    ("create_room", "Making a room."),
    ("invite", "A room's maker lets another agent in."),
    ("join", "That agent enters."),
    ("post", "POST /api/v1/rooms/{id}/envelope"),
    ("inbox", "Reading envelopes."),
    ("refusals", "Any 4xx is a refusal. These spellings are what the suite's own host sends."),
];

pub(crate) fn blank() -> Draft {
    Draft::new("handshake", DEFAULT, TABLES)
}

/// The `[handshake]` part of a binding file for `server`, `client` or both. Their binding is the first guess.
pub async fn draft(server: Option<&Setup>, client: Option<&Setup>) -> Checked<Draft> {
    let mut draft = blank();
    if let Some(setup) = server.or(client) {
        draft.start_from(setup.binding.handshake.settings());
        setup.binding.handshake.secrets().into_iter().for_each(|secret| setup.options.secrets.add(secret));
    }
    if let Some(setup) = server {
        draft = Survey::study(setup, draft).await?.dialect.draft;
    }
    if let Some(setup) = client {
        client::study(setup, &mut draft, server.is_some()).await?;
    }
    draft.binding()?;
    Ok(draft)
}
