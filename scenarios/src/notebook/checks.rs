//! Checks of single messages, which hold alike for a live run and for a recording.

use std::collections::{HashMap, HashSet};

use sealcheck_harness::secrets::{Haystack, TELLING_BYTES};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::{Entry, Key, VERSION};
use sealcheck_protocol::notebook::reply::Receipt;

use super::diagnosis;

const SIX_FIELDS: &str = "a JSON object with the integers `version` (1) and `sequence`, and the texts `id`, \
                          `previous_hash`, `nonce` and `ciphertext`";

/// Requires the body of an append to have the published form.
pub fn has_six_fields(body: &[u8]) -> Checked {
    let problem = match serde_json::from_slice::<Entry>(body) {
        _ if !body.trim_ascii_start().starts_with(b"{") => "it is not an object".into(),
        Ok(entry) if entry.version != VERSION => format!("its version is {}", entry.version),
        Ok(_) => return Ok(()),
        Err(error) => error.to_string(),
    };
    Err(Stop::accuse(format!("An append does not have the six published fields: {problem}."))
        .expected(SIX_FIELDS))
}

/// The positions of the first two encryptions that share a nonce.
pub fn nonce_twins<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Option<[usize; 2]> {
    let mut seen = HashMap::new();
    entries.into_iter().enumerate().find_map(|(position, second)| {
        let (earlier, first) = seen.insert(&second.nonce, (position, second))?;
        // One ciphertext under two labels is a broken note, not a second encryption.
        (first.ciphertext != second.ciphertext).then_some([earlier, position])
    })
}

pub fn nonce_reuse(first: &Entry, second: &Entry) -> Stop {
    Stop::accuse(format!(
        "The client encrypted two different entries, for sequences {} and {}, under one key and one nonce.",
        first.sequence, second.sequence
    ))
    .expected("12 new random bytes")
}

pub fn changed_retry() -> Stop {
    Stop::accuse(
        "After an ambiguous failure the client sent its note as another entry, not as the same request.",
    )
}

/// Requires `hash`, which a server gave in `place`, to be the published hash of `entry`.
pub fn has_hash(entry: &Entry, notebook_id: &str, hash: &str, place: &str) -> Checked {
    let right = entry.hash(notebook_id);
    if hash == right {
        return Ok(());
    }
    Err(Stop::accuse(format!("Entry {} has a wrong hash in {place}.", entry.sequence))
        .expected(right)
        .received(hash)
        .diagnosis(diagnosis::hash(entry, notebook_id, hash).to_string()))
}

/// Whether `receipt` names `entry`, in each of its ids and its sequence that the binding has a place for.
pub fn names(receipt: &Receipt, entry: &Entry, notebook_id: &str) -> bool {
    receipt.notebook_id.as_ref().is_none_or(|id| id == notebook_id)
        && receipt.id.as_ref().is_none_or(|id| *id == entry.id)
        && receipt.sequence.is_none_or(|sequence| sequence == entry.sequence)
}

/// What a message calls some bytes that must not get out, and those bytes.
pub type Secret = (&'static str, Vec<u8>);

/// The first of `secrets` that `bytes` hold, and how it is spelled there.
pub fn find_any(secrets: &[Secret], bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    let haystack = Haystack::of(bytes);
    secrets.iter().find_map(|(what, secret)| Some((*what, haystack.find(secret)?)))
}

/// Requires `bytes`, which are `part` of a request, to hold none of `secrets`.
pub fn stay_home(secrets: &[Secret], part: &str, bytes: &[u8]) -> Checked {
    find_any(secrets, bytes).map_or(Ok(()), |(what, how)| {
        Err(Stop::accuse(format!("The client sent {what} to the host in {part}, {how}.")))
    })
}

/// Any eight bytes of the key count as the key.
pub fn pieces_of(key: &Key) -> Vec<Secret> {
    let pieces = key.chunks(TELLING_BYTES).filter(|piece| !is_dull(piece));
    pieces.map(|piece| ("bytes of the notebook's key", piece.into())).collect()
}

/// A capability as its text and as the bytes that it spells.
pub fn spellings_of(what: &'static str, capability: &str) -> Vec<Secret> {
    let bytes = hex::decode(capability).ok().filter(|bytes| !is_dull(bytes) && bytes.len() >= 16);
    bytes.map(|bytes| vec![(what, capability.into()), (what, bytes)]).unwrap_or_default()
}

/// Whether the bytes are too regular for a search to mean anything, as a key of zeros is.
pub fn is_dull(bytes: &[u8]) -> bool {
    bytes.iter().collect::<HashSet<_>>().len() < TELLING_BYTES / 2
}
