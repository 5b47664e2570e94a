//! Checks of boxes and requests, which hold alike for a live run and for a recording.

use std::collections::HashMap;

use sealcheck_harness::Stop;
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::sealed::PublicKey;

/// The key with which a sealed box begins.
pub fn ephemeral_key(sealed: &str) -> Option<PublicKey> {
    from_base64(sealed)?.first_chunk().copied()
}

/// The positions of the first two boxes that share an ephemeral key, and the accusation.
pub fn ephemeral_twins<'a>(boxes: impl IntoIterator<Item = &'a str>) -> Option<([usize; 2], Stop)> {
    let mut seen = HashMap::new();
    boxes.into_iter().enumerate().find_map(|(position, second)| {
        let key = ephemeral_key(second)?;
        let (earlier, first) = seen.insert(key, (position, second))?;
        // The same box in another room is a repeated challenge, or a repeated answer.
        (first != second)
            .then(|| ([earlier, position], stale("seals two boxes under one ephemeral key", &key)))
    })
}

/// The accusation, if the box begins with the client's own key.
pub fn own_key_as_ephemeral(sealed: &str, own: &PublicKey) -> Option<Stop> {
    (ephemeral_key(sealed)? == *own).then(|| stale("uses its own key as the ephemeral key", own))
}

fn stale(problem: &str, key: &PublicKey) -> Stop {
    Stop::accuse(format!("The client {problem}.")).expected("a new ephemeral key").received(to_base64(key))
}
