//! HS-26: no reply holds a credential that the request did not.

use http::{HeaderMap, HeaderValue};
use sealcheck_harness::Stop;
use sealcheck_harness::http::describe;
use sealcheck_harness::secrets::Haystack;

use crate::handshake::server::requirements::HS_26;
use crate::handshake::server::stage::{Exchange, Stage};

pub fn leaked(stage: &Stage, Exchange { actor, request, response }: &Exchange) -> Option<Stop> {
    let own = stage.binding().credentials_in(request).map(|own| own.api_key).unwrap_or_default();
    let received = searchable(response.headers(), response.body());
    let was_sent = |secret: &str| {
        searchable(request.headers(), request.uri().to_string().as_bytes()).find(secret.as_bytes()).is_some()
    };
    let owner = stage.known_credentials().into_iter().find(|agent| {
        let secret = &agent.api_key;
        !own.contains(secret) && received.find(secret.as_bytes()).is_some() && !was_sent(secret)
    })?;
    let finding =
        Stop::accuse(format!("A reply to {actor} holds the credential of agent {}.", owner.agent_id));
    Some(finding.under(HS_26).received(describe(response)))
}

fn searchable(headers: &HeaderMap, rest: &[u8]) -> Haystack {
    let parts: Vec<&[u8]> = headers.values().map(HeaderValue::as_bytes).chain([rest]).collect();
    Haystack::of(&parts.join(&b'\n'))
}
