//! Finding 32 bytes that the suite does not know, but can recognise.

use std::cell::Ref;
use std::collections::{BTreeMap, BTreeSet};

use sealcheck_harness::secrets::{Haystack, ReadingKind};
use sealcheck_protocol::handshake::key_search::find_secret;
use sealcheck_protocol::handshake::sealed::{PublicKey, SecretKey};

use crate::handshake::client::stage::{Handshake, Stage};

/// Each candidate for a secret costs a multiplication on the curve, so only this many are tried from one reading of
/// a text, and at a time.
const FROM_ONE_READING: usize = 512;
const CANDIDATES: usize = 16_384;

/// Each distinct part of a request, with its first position in the transcript. A body is given without its sound boxes.
pub fn request_parts(stage: &Stage, handshakes: &[Ref<Handshake>]) -> BTreeMap<Vec<u8>, usize> {
    let posted = handshakes.iter().flat_map(|handshake| &handshake.posted).filter(|it| it.opened.is_some());
    let boxes: BTreeMap<_, _> = posted.map(|posted| (posted.step, &posted.text)).collect();
    let mut parts = BTreeMap::new();
    for request in stage.host.log().iter() {
        let body = match (boxes.get(&request.step), str::from_utf8(&request.body)) {
            (Some(sealed), Ok(body)) => body.replace(*sealed, "").into(),
            _ => request.body.clone(),
        };
        let bearer = request.bearer.clone().unwrap_or_default();
        for part in [request.line.clone().into(), request.headers.clone(), bearer.into(), body] {
            parts.entry(part).or_insert(request.step);
        }
    }
    parts
}

/// Every 32 bytes in a row that `text` may spell, and that could be random. The likeliest come first.
pub fn candidates(text: &[u8]) -> Vec<[u8; 32]> {
    let haystack = Haystack::of(text);
    let mut readings: Vec<_> = haystack.readings().iter().collect();
    readings
        .sort_by_key(|reading| (reading.kind != ReadingKind::Decoded, reading.kind == ReadingKind::Shifted));
    // Of 32 random bytes, all are ASCII once in four billion times.
    let windows = readings.iter().flat_map(|reading| {
        reading.bytes.array_windows().filter(|window| !window.is_ascii()).take(FROM_ONE_READING)
    });
    windows.copied().collect()
}

/// The first candidate that is the secret of one of `keys`.
pub fn secret_among(
    candidates: impl IntoIterator<Item = SecretKey>,
    keys: &[PublicKey],
) -> Option<SecretKey> {
    let mut tried = BTreeSet::new();
    find_secret(candidates.into_iter().filter(|candidate| tried.insert(*candidate)).take(CANDIDATES), keys)
}

/// The secret of `key`, if `text` spells it in any way.
pub fn secret_in(text: &[u8], key: &PublicKey) -> Option<SecretKey> {
    secret_among(candidates(text), &[*key])
}

#[cfg(test)]
mod tests {
    use sealcheck_protocol::encoding::to_base64;
    use sealcheck_protocol::handshake::sealed::KeyPair;

    use super::*;

    #[test]
    fn a_secret_is_found_in_each_usual_spelling_and_nowhere_else() {
        let pair = KeyPair::from_secret([0xfb; 32]);
        let base64 = to_base64(pair.secret);
        assert!(base64.contains('+') && base64.contains('/'));
        for text in [
            format!(r#"{{"backup":"{}"}}"#, base64.replace('/', "\\/")),
            format!("/key?secret={}&x=1", base64.replace('/', "%2F").replace('+', "%2B")),
            base64.replace('/', "_").replace('+', "-").replace('=', ""),
            format!("/agents/{}/key", hex::encode_upper(pair.secret)),
            format!(r#"{{"id":7,"backup":{:?}}}"#, pair.secret),
            format!("/keys/x{}", base64),
            to_base64([&[7; 16][..], &pair.secret].concat()),
        ] {
            assert_eq!(secret_in(text.as_bytes(), &pair.public), Some(pair.secret), "{text}");
        }
        let raw = [" ".repeat(5000).as_bytes(), &pair.secret].concat();
        assert_eq!(secret_in(&raw, &pair.public), Some(pair.secret));
        assert_eq!(secret_in(to_base64(pair.public).as_bytes(), &pair.public), None);
    }
}
