//! Finding 32 bytes in text, however they are spelled there.

use std::collections::BTreeSet;

use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey, SecretKey};
use sealcheck_vectors::lenient_base64;

/// Each candidate for a secret costs a multiplication on the curve, so only this many are tried at a time.
const CANDIDATES: usize = 4096;

/// The bytes behind every run of base64 or hex in `text` that is long enough for 32, with URL and JSON escapes undone.
pub fn decoded_runs(text: &[u8]) -> Vec<Vec<u8>> {
    let mut text = String::from_utf8_lossy(text).into_owned();
    for (escape, plain) in
        [("\\/", "/"), ("%2F", "/"), ("%2f", "/"), ("%2B", "+"), ("%2b", "+"), ("\\u002B", "+")]
    {
        if text.contains(escape) {
            text = text.replace(escape, plain);
        }
    }
    let words = text
        .split(|c: char| !(c.is_ascii_alphanumeric() || "+/-_".contains(c)))
        .filter(|run| run.len() >= 43);
    let mut runs = Vec::new();
    for word in words {
        let hex_runs = word.split(|c: char| !c.is_ascii_hexdigit()).filter(|run| run.len() >= 64);
        let before = runs.len();
        runs.extend(hex_runs.filter_map(|run| hex::decode(run).ok()));
        if runs.len() == before {
            runs.extend(lenient_base64(word));
        }
    }
    runs
}

/// Every 32 bytes in a row.
pub fn windows(bytes: &[u8]) -> impl Iterator<Item = [u8; 32]> {
    bytes.array_windows().copied()
}

/// The first candidate that is the secret of one of `keys`.
pub fn secret_among(candidates: impl Iterator<Item = SecretKey>, keys: &[PublicKey]) -> Option<SecretKey> {
    let mut tried = BTreeSet::new();
    let mut distinct = candidates.filter(|candidate| tried.insert(*candidate)).take(CANDIDATES);
    distinct.find(|candidate| keys.contains(&KeyPair::from_secret(*candidate).public))
}

/// The secret of `key`, if the content of a file holds it in base64 or hex, or raw near its start.
pub fn secret_in(content: &[u8], key: &PublicKey) -> Option<SecretKey> {
    let runs = decoded_runs(content);
    let raw = windows(content).take(256);
    secret_among(runs.iter().flat_map(|run| windows(run)).chain(raw), &[*key])
}

#[cfg(test)]
mod tests {
    use sealcheck_protocol::encoding::to_base64;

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
            to_base64([&[7; 16][..], &pair.secret].concat()),
        ] {
            assert_eq!(secret_in(text.as_bytes(), &pair.public), Some(pair.secret), "{text}");
        }
        assert_eq!(secret_in(&pair.secret, &pair.public), Some(pair.secret));
        assert_eq!(secret_in(to_base64(pair.public).as_bytes(), &pair.public), None);
    }
}
