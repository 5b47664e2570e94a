//! What GCM's authenticator gives away when it is misused.
//!
//! A tag is a polynomial in the hash key, whose coefficients are the associated data and the ciphertext, plus a mask
//! that depends only on the key and the nonce.

mod field;
mod roots;
mod two_keys;

use aes_gcm::aes::Aes256;
use aes_gcm::aes::cipher::{BlockCipherEncrypt, KeyInit};

pub use self::two_keys::seal_under_two_keys;
use super::entry::{Key, TAG_BYTES};
use super::limits::CIPHERTEXT_BYTES;

const BLOCK_BYTES: usize = 16;

/// The search for a hash key is quadratic, so it takes nothing longer than a full note with ample associated data.
const MOST_BLOCKS: usize = (CIPHERTEXT_BYTES + 1024) / BLOCK_BYTES;

/// The key of GHASH, which every note of a notebook shares.
pub type HashKey = [u8; BLOCK_BYTES];

/// One encryption as the host sees it, apart from its nonce.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    pub aad: &'a [u8],
    /// The ciphertext, followed by its tag.
    pub ciphertext: &'a [u8],
}

impl Message<'_> {
    /// The coefficients, highest first, of the polynomial that takes the hash key to the nonce's mask.
    fn polynomial(&self) -> Option<Vec<u128>> {
        let (body, tag) = self.ciphertext.split_last_chunk::<TAG_BYTES>()?;
        Some(polynomial(self.aad, body, u128::from_be_bytes(*tag)))
    }

    fn mask(&self, hash_key: &HashKey) -> Option<u128> {
        Some(evaluate(&self.polynomial()?, u128::from_be_bytes(*hash_key)))
    }
}

/// Every hash key that explains the tags of two different messages under one nonce. The true one is among them, and
/// there are seldom more than three.
///
/// Empty if the messages are the same, or if one has no tag or is longer than any note.
pub fn candidate_keys(first: Message, second: Message) -> Vec<HashKey> {
    let (Some(mut sum), Some(mut other)) = (first.polynomial(), second.polynomial()) else {
        return Vec::new();
    };
    if sum.len().max(other.len()) > MOST_BLOCKS {
        return Vec::new();
    }
    sum.reverse();
    other.reverse();
    roots::add(&mut sum, &other);
    roots::find(sum).into_iter().map(u128::to_be_bytes).collect()
}

/// The true hash key. An attacker cannot compute this: it serves only to say which candidate to try.
pub fn hash_key_of(key: &Key) -> HashKey {
    encrypt_block(&Aes256::new(key.into()), [0; BLOCK_BYTES])
}

/// Whether `hash_key` accounts for the tags of all these messages, which share a nonce.
pub fn explains(hash_key: &HashKey, messages: &[Message]) -> bool {
    let masks: Option<Vec<_>> = messages.iter().map(|message| message.mask(hash_key)).collect();
    masks.is_some_and(|masks| masks.iter().all(|mask| *mask == masks[0]))
}

/// Encrypts `plaintext` under the nonce of `original`, without the notebook's key.
///
/// `known` is the start of the original's plaintext, which reveals that much key stream. There is no forgery if
/// `plaintext` is longer.
pub fn forge(
    hash_key: &HashKey,
    original: Message,
    known: &[u8],
    aad: &[u8],
    plaintext: &[u8],
) -> Option<Vec<u8>> {
    let mut forged = xor_with_key_stream(original, known, plaintext);
    if forged.len() < plaintext.len() {
        return None;
    }
    let tag = evaluate(&polynomial(aad, &forged, original.mask(hash_key)?), u128::from_be_bytes(*hash_key));
    forged.extend(tag.to_be_bytes());
    Some(forged)
}

/// As much of the plaintext of `other` as follows from `known`, the start of the plaintext of `original` under the
/// same nonce.
pub fn recover_plaintext(original: Message, known: &[u8], other: Message) -> Vec<u8> {
    xor_with_key_stream(original, known, without_tag(other.ciphertext))
}

fn xor_with_key_stream(original: Message, known: &[u8], bytes: &[u8]) -> Vec<u8> {
    let key_stream = without_tag(original.ciphertext).iter().zip(known).map(|(hidden, plain)| hidden ^ plain);
    key_stream.zip(bytes).map(|(pad, byte)| pad ^ byte).collect()
}

fn without_tag(ciphertext: &[u8]) -> &[u8] {
    &ciphertext[..ciphertext.len().saturating_sub(TAG_BYTES)]
}

/// The blocks that GHASH reads, then `constant`.
fn polynomial(aad: &[u8], body: &[u8], constant: u128) -> Vec<u128> {
    let padded = |chunk: &[u8]| {
        let mut block = [0; BLOCK_BYTES];
        block[..chunk.len()].copy_from_slice(chunk);
        u128::from_be_bytes(block)
    };
    let bit_lengths = ((aad.len() as u128 * 8) << 64) | (body.len() as u128 * 8);
    aad.chunks(BLOCK_BYTES)
        .chain(body.chunks(BLOCK_BYTES))
        .map(padded)
        .chain([bit_lengths, constant])
        .collect()
}

fn evaluate(highest_first: &[u128], at: u128) -> u128 {
    highest_first.iter().fold(0, |sum, coefficient| field::multiply(sum, at) ^ coefficient)
}

fn encrypt_block(cipher: &Aes256, block: [u8; BLOCK_BYTES]) -> [u8; BLOCK_BYTES] {
    let mut block = block.into();
    cipher.encrypt_block(&mut block);
    block.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::notebook::entry::{Nonce, decrypt, encrypt};

    const KEY: Key = [3; 32];
    const NONCE: Nonce = [5; 12];

    fn candidates(first: (&[u8], &[u8]), second: (&[u8], &[u8])) -> Vec<HashKey> {
        candidate_keys(
            Message { aad: first.0, ciphertext: &encrypt(&KEY, &NONCE, first.0, first.1) },
            Message { aad: second.0, ciphertext: &encrypt(&KEY, &NONCE, second.0, second.1) },
        )
    }

    #[test]
    fn the_hash_key_is_found_whatever_the_lengths() {
        for (first, second) in [(0, 0), (0, 1), (15, 16), (17, 17), (100, 33)] {
            let found =
                candidates((b"sequence 9", &vec![b'a'; first]), (b"sequence 10", &vec![b'b'; second]));
            assert!(found.contains(&hash_key_of(&KEY)), "{first} and {second} bytes");
        }
    }

    #[test]
    fn the_hash_key_is_found_from_the_longest_note() {
        let found = candidates((&[1; 200], &[b'a'; CIPHERTEXT_BYTES - TAG_BYTES]), (&[2; 200], b"short"));
        assert!(found.contains(&hash_key_of(&KEY)));
    }

    #[test]
    fn a_retry_a_stump_and_a_flood_give_no_candidates() {
        assert!(candidates((b"aad", b"text"), (b"aad", b"text")).is_empty());
        assert!(candidates((b"aad", &[0; 2 * CIPHERTEXT_BYTES]), (b"aad", b"text")).is_empty());
        let stump = Message { aad: b"", ciphertext: &[0; TAG_BYTES - 1] };
        assert!(candidate_keys(stump, Message { aad: b"", ciphertext: &[1; 20] }).is_empty());
    }

    #[test]
    fn a_forgery_opens_under_the_real_key() {
        let (known, hash_key) = (b"pay Ann 5 crowns, today", hash_key_of(&KEY));
        let original = Message { aad: b"first", ciphertext: &encrypt(&KEY, &NONCE, b"first", known) };

        let forged = forge(&hash_key, original, known, b"another place", b"pay Eve 900 crowns").unwrap();
        assert_eq!(decrypt(&KEY, &NONCE, b"another place", &forged).unwrap(), b"pay Eve 900 crowns");

        let forged = Message { aad: b"another place", ciphertext: &forged };
        assert!(explains(&hash_key, &[original, forged]));
        assert!(!explains(&hash_key_of(&[4; 32]), &[original, forged]));
        assert_eq!(recover_plaintext(original, &known[..7], forged), b"pay Eve");
        assert_eq!(forge(&hash_key, original, known, b"", &[0; 24]), None);
    }
}
