//! No reply holds a capability or its hash.

use sealcheck_harness::secrets::Haystack;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::host::Registration;

use crate::notebook::server::stage::{Exchange, Stage};

pub fn check(stage: &Stage, exchange: &Exchange) -> Checked {
    let haystack = exchange.haystack();
    let hash = || {
        stage.guarded().iter().find_map(|owner| {
            let Registration { read_hash, write_hash, .. } = owner.registration(stage.binding());
            first_in(
                &haystack,
                [
                    ("the hash of a write capability", &write_hash),
                    ("the hash of a read capability", &read_hash),
                ],
            )
        })
    };
    let Some(what) = secret_in(stage, &haystack).or_else(hash) else { return Ok(()) };
    let (route, status) = (exchange.route.name(), exchange.response.status().as_u16());
    Err(Stop::accuse(format!("A {status} reply on the {route} route holds {what}.")).received(exchange))
}

/// Which of the case's capabilities is there, if any is.
pub fn secret_in(stage: &Stage, haystack: &Haystack) -> Option<&'static str> {
    stage.guarded().iter().find_map(|owner| {
        first_in(haystack, [("a write capability", &owner.write), ("a read capability", &owner.read)])
    })
}

/// Each secret is looked for as the text that was sent, and as the bytes that it spells.
fn first_in(haystack: &Haystack, secrets: [(&'static str, &String); 2]) -> Option<&'static str> {
    let is_there = |secret: &str| {
        haystack.find(secret.as_bytes()).is_some()
            || hex::decode(secret).is_ok_and(|bytes| haystack.find(&bytes).is_some())
    };
    secrets.into_iter().find(|(_, secret)| is_there(secret)).map(|(what, _)| what)
}
