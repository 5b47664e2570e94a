//! Works a notebook binding out of a server or a client.

mod client;
mod guesses;
mod learn;
mod line;
mod opening;
mod provoking;
mod recorded;
mod refusals;
mod replies;
mod saved;
mod server;
mod survey;
#[cfg(test)]
mod tests;

use sealcheck_harness::Checked;
use sealcheck_protocol::notebook::binding::DEFAULT;

pub use self::recorded::from_recording;
use crate::Setup;
use crate::draft::{Draft, OPTIONS, Tables};

const REFUSALS: &str = "refusals";

const TABLES: Tables = &[
    (OPTIONS, "The notebook protocol. What is not set here is as in the default binding."),
    ("create", "POST /v1/notebooks"),
    ("metadata", "GET /v1/notebooks/{id}"),
    ("read", "GET /v1/notebooks/{id}/notes"),
    ("append", "POST /v1/notebooks/{id}/notes"),
    (REFUSALS, "Any 4xx is a refusal. These spellings are what the suite's own host sends."),
];

/// The `[notebook]` part of a binding file for `server`, `client` or both. Their binding is the first guess.
///
/// A client is tried in the server's dialect where there is one, and adds what only a client knows: its plaintext.
pub async fn draft(server: Option<&Setup>, client: Option<&Setup>) -> Checked<Draft> {
    let mut draft = Draft::new("notebook", DEFAULT, TABLES);
    match (server, client) {
        (Some(setup), _) => {
            draft.set(OPTIONS, "plaintext", setup.binding.notebook.plaintext.source());
            server::study(setup, &mut draft).await?;
        }
        // The replies that a client expects cannot be found out again.
        (None, Some(setup)) => draft.start_from(&setup.binding.notebook.settings),
        (None, None) => {}
    }
    match client {
        Some(setup) => client::study(setup, &mut draft, server.is_some()).await?,
        None => draft
            .unknown(OPTIONS, "`plaintext`, which a server never sees; it matters only for testing a client"),
    }
    draft.binding()?;
    Ok(draft)
}
