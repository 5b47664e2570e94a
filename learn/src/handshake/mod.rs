//! Works out as much of a handshake binding as a server or a client gives away, and marks the rest.

mod client;
mod enrolment;
mod keys;
mod rooms;
mod shapes;
mod survey;
mod trust;

use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::binding::{DEFAULT, HandshakeBinding};
use toml::Value;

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

/// The `[handshake]` part of a binding file for `server`, `client` or both. Their binding is the first guess.
pub async fn draft(server: Option<&Setup>, client: Option<&Setup>) -> Checked<String> {
    let mut draft = Draft::new("handshake", DEFAULT, TABLES);
    let Some(start) = server.or(client).map(|setup| &setup.binding.handshake) else {
        return Ok(draft.text());
    };
    carry_over(start, &mut draft);
    let mut secrets = start.secrets();
    if let Some(setup) = server {
        let survey = Survey::study(setup, draft).await?;
        draft = survey.draft;
        secrets.extend(survey.secrets);
    }
    if let Some(setup) = client {
        client::study(setup, &mut draft, server.is_some()).await?;
    }
    withhold_credentials(start, &mut draft);
    draft.binding()?;
    // A server may have repeated a credential in a reply. One of a few letters would be found everywhere.
    secrets.retain(|secret| secret.len() >= 8);
    Ok(secrets.iter().fold(draft.text(), |text, secret| text.replace(secret, "[masked]")))
}

fn carry_over(start: &HandshakeBinding, draft: &mut Draft) {
    for (name, value) in start.settings() {
        match (TABLES.iter().find(|(table, _)| table == name), value) {
            (Some((table, _)), Value::Table(settings)) => {
                for (key, value) in settings {
                    match value.as_table() {
                        Some(inner) => inner.iter().for_each(|(sub, value)| {
                            draft.set(table, &format!("{key}.{sub}"), value.clone())
                        }),
                        None => draft.set(table, key, value.clone()),
                    }
                }
            }
            _ => draft.set(OPTIONS, name, value.clone()),
        }
    }
}

fn withhold_credentials(start: &HandshakeBinding, draft: &mut Draft) {
    if !start.agents().is_empty() {
        draft.set(OPTIONS, "agents", Value::Array(Vec::new()));
        draft.fill_in(OPTIONS, "agents", "`agents` again, since `init` copies no credential");
    }
    if start.settings()["register"].get("secret").is_some() {
        draft.set("register", "secret", "");
        draft.fill_in("register", "secret", "`secret` again, since `init` copies no credential");
    }
}
