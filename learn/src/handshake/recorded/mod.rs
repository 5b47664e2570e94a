//! Works a handshake binding out of recorded traffic.
//!
//! The five published calls are known by their addresses. Each other call is known by the values that it shares with
//! them: a credential, a room's id, an envelope.

mod agents;
mod inbox;
mod keys;
mod rooms;
mod traffic;

use sealcheck_harness::Checked;
use sealcheck_harness::http::Response;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Action, Route};
use sealcheck_protocol::handshake::sealed::key_from_base64;

use self::traffic::Traffic;
use super::dialect::Dialect;
use crate::draft::{Draft, OPTIONS};
use crate::recorded::{Recorded, tell_check};

/// The `[handshake]` part of a binding file, unless the recording has no handshake in it.
pub fn from_recording(recorded: &Recorded, guess: &HandshakeBinding) -> Checked<Option<Draft>> {
    let Some((base, mut traffic)) = Traffic::of(recorded) else { return Ok(None) };
    let mut dialect = Dialect { draft: super::blank(), binding: guess.clone() };
    dialect.draft.start_from(guess.settings());
    guess.secrets().iter().for_each(|secret| (recorded.conceal)(secret));
    dialect.set(OPTIONS, "base_path", base)?;

    agents::describe(&mut dialect, &mut traffic, recorded.conceal)?;
    inbox::describe(&mut dialect, &traffic)?;
    rooms::describe(&mut dialect, &traffic, recorded.conceal)?;
    keys::describe(&mut dialect, &traffic)?;
    dialect.describe_refusals(&deserved_refusals(&traffic))?;

    let Dialect { mut draft, binding } = dialect;
    let checked = traffic.calls.iter().filter_map(|call| {
        let mut request = call.recall.request.clone();
        *request.uri_mut() = format!("{base}{}", request.uri()).parse().ok()?;
        let route: Route = binding.parse(&request).ok()?.action.route();
        Some((call.recall.number, binding.read(route, call.recall.response).is_ok()))
    });
    tell_check(&mut draft, checked);
    Ok(Some(draft))
}

/// The first of each refusal whose cause is plain from the exchange alone.
fn deserved_refusals(traffic: &Traffic) -> Vec<(&'static str, Response)> {
    let mut found: Vec<(&str, Response)> = Vec::new();
    let is_refused = |status: u16| (400..500).contains(&status) && status != 429;
    for call in traffic.calls.iter().filter(|call| is_refused(call.recall.response.status().as_u16())) {
        let is_known = call.credential.as_ref().is_some_and(|it| traffic.ids.contains_key(it));
        let name = match &call.action {
            Some(Action::Publish { .. }) if call.credential.is_none() => "unauthorized",
            Some(Action::Publish { key }) if is_known && key_from_base64(key).is_none() => "invalid_request",
            Some(Action::Key { .. }) if is_known => "not_found",
            _ => continue,
        };
        if found.iter().all(|(earlier, _)| *earlier != name) {
            found.push((name, call.recall.response.clone()));
        }
    }
    found
}
