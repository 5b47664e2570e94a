//! Key pairs and sealed boxes, as libsodium makes them.
//!
//! A sealed box is an ephemeral public key followed by a `crypto_box` from that key to the recipient. Its nonce is
//! the BLAKE2b of both public keys, so it is not sent.

use dryoc::classic::crypto_core::{crypto_core_hsalsa20, crypto_scalarmult, crypto_scalarmult_base};
use dryoc::classic::crypto_generichash::crypto_generichash;
use dryoc::classic::crypto_secretbox::{crypto_secretbox_easy, crypto_secretbox_open_easy};
use rand::Rng;

use crate::encoding::{from_base64, random_bytes, to_base64};

pub const KEY_BYTES: usize = 32;
pub const NONCE_BYTES: usize = 24;
pub const MAC_BYTES: usize = 16;
/// How much longer a sealed box is than its content.
pub const OVERHEAD: usize = KEY_BYTES + MAC_BYTES;

pub type PublicKey = [u8; KEY_BYTES];
pub type SecretKey = [u8; KEY_BYTES];
pub type Nonce = [u8; NONCE_BYTES];

/// The key that `text` spells in canonical base64.
pub fn key_from_base64(text: &str) -> Option<PublicKey> {
    from_base64(text)?.try_into().ok()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyPair {
    /// A raw X25519 secret, not a seed.
    pub secret: SecretKey,
    pub public: PublicKey,
}

impl KeyPair {
    pub fn from_secret(secret: SecretKey) -> Self {
        let mut public = [0; KEY_BYTES];
        crypto_scalarmult_base(&mut public, &secret);
        Self { secret, public }
    }

    pub fn generate(rng: &mut (impl Rng + ?Sized)) -> Self {
        Self::from_secret(random_bytes(rng))
    }

    /// A pair whose public key has both `+` and `/` in its base64, so that the URL-safe alphabet cannot pass.
    pub fn generate_with_symbols(rng: &mut (impl Rng + ?Sized)) -> Self {
        loop {
            let pair = Self::generate(rng);
            if has_base64_symbols(&pair.public) {
                return pair;
            }
        }
    }

    /// The content of a box that was sealed to this pair, exactly when libsodium would return it.
    pub fn open(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let (ephemeral, boxed) = sealed.split_first_chunk()?;
        BoxKey::agree(&self.secret, ephemeral)?.open(&seal_nonce(ephemeral, &self.public), boxed)
    }
}

/// Whether the base64 of `bytes` has both characters that the URL-safe alphabet replaces.
pub fn has_base64_symbols(bytes: &[u8]) -> bool {
    let text = to_base64(bytes);
    text.contains('+') && text.contains('/')
}

/// Seals `content` under a new ephemeral key. Like libsodium, refuses a recipient of low order.
pub fn seal(recipient: &PublicKey, content: &[u8], rng: &mut (impl Rng + ?Sized)) -> Option<Vec<u8>> {
    seal_with(&KeyPair::generate(rng), recipient, content)
}

/// Seals `content` under a given ephemeral pair.
pub fn seal_with(ephemeral: &KeyPair, recipient: &PublicKey, content: &[u8]) -> Option<Vec<u8>> {
    Some(BoxKey::agree(&ephemeral.secret, recipient)?.seal(&ephemeral.public, recipient, content))
}

/// A box whose ephemeral key has its top bit set. X25519 ignores that bit and the nonce covers it, so libsodium
/// opens the box.
pub fn seal_with_top_bit(ephemeral: &KeyPair, recipient: &PublicKey, content: &[u8]) -> Option<Vec<u8>> {
    seal_with(&KeyPair { public: with_top_bit(ephemeral.public), ..*ephemeral }, recipient, content)
}

/// A box whose ephemeral key is `low_order`. libsodium refuses it; a client that accepts an all-zero shared secret
/// opens it.
pub fn seal_from_low_order(low_order: &PublicKey, recipient: &PublicKey, content: &[u8]) -> Vec<u8> {
    BoxKey::from_shared_secret(&[0; KEY_BYTES]).seal(low_order, recipient, content)
}

/// Opens, with no secret at all, a box that a careless client sealed to the key `low_order`.
///
/// The shared secret is zero, or another point of low order if the client reduces its scalar first.
pub fn open_sealed_to_low_order(low_order: &PublicKey, sealed: &[u8]) -> Option<Vec<u8>> {
    let (ephemeral, boxed) = sealed.split_first_chunk()?;
    let nonce = seal_nonce(ephemeral, low_order);
    LOW_ORDER_POINTS.iter().find_map(|(_, shared)| BoxKey::from_shared_secret(shared).open(&nonce, boxed))
}

/// The nonce of a sealed box.
pub fn seal_nonce(ephemeral: &PublicKey, recipient: &PublicKey) -> Nonce {
    blake2b(&[*ephemeral, *recipient].concat())
}

/// The BLAKE2b digest of `N` bytes, from 16 to 64. It is not the start of a longer one.
pub fn blake2b<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut digest = [0; N];
    crypto_generichash(&mut digest, bytes, None).expect("BLAKE2b has digests of this length");
    digest
}

/// The symmetric key of a `crypto_box` between two parties.
pub struct BoxKey(pub [u8; KEY_BYTES]);

impl BoxKey {
    /// The key that libsodium derives, unless `public` has low order.
    pub fn agree(secret: &SecretKey, public: &PublicKey) -> Option<Self> {
        shared_secret(secret, public).map(|shared| Self::from_shared_secret(&shared))
    }

    fn from_shared_secret(shared: &[u8; KEY_BYTES]) -> Self {
        let mut key = [0; KEY_BYTES];
        crypto_core_hsalsa20(&mut key, &[0; 16], shared, None);
        Self(key)
    }

    /// The authenticator, followed by the ciphertext.
    pub fn encrypt(&self, nonce: &Nonce, content: &[u8]) -> Vec<u8> {
        let mut boxed = vec![0; MAC_BYTES + content.len()];
        crypto_secretbox_easy(&mut boxed, content, nonce, &self.0).expect("the buffer has the right length");
        boxed
    }

    /// The inverse of [`Self::encrypt`], if the authenticator holds.
    pub fn open(&self, nonce: &Nonce, boxed: &[u8]) -> Option<Vec<u8>> {
        let mut content = vec![0; boxed.len().checked_sub(MAC_BYTES)?];
        crypto_secretbox_open_easy(&mut content, boxed, nonce, &self.0).ok()?;
        Some(content)
    }

    fn seal(&self, ephemeral: &PublicKey, recipient: &PublicKey, content: &[u8]) -> Vec<u8> {
        [ephemeral.as_slice(), &self.encrypt(&seal_nonce(ephemeral, recipient), content)].concat()
    }
}

/// X25519, unless the result is all zeros.
pub fn shared_secret(secret: &SecretKey, public: &PublicKey) -> Option<[u8; KEY_BYTES]> {
    let mut shared = [0; KEY_BYTES];
    crypto_scalarmult(&mut shared, secret, public).ok()?;
    Some(shared)
}

/// Another encoding of the same point.
pub fn with_top_bit(mut key: PublicKey) -> PublicKey {
    key[KEY_BYTES - 1] |= 0x80;
    key
}

/// Whether every secret key shares the same secret, zero, with `key`.
pub fn is_low_order(key: &PublicKey) -> bool {
    LOW_ORDER_POINTS.iter().any(|(_, point)| with_top_bit(*point) == with_top_bit(*key))
}

/// All 14 encodings of the points of low order, each with a name that fits in a case id. The first is all zeros.
pub fn low_order_keys() -> Vec<(String, PublicKey)> {
    let plain = LOW_ORDER_POINTS.map(|(name, key)| (name.to_owned(), key));
    let top_bit = LOW_ORDER_POINTS.map(|(name, key)| (format!("{name}-top-bit"), with_top_bit(key)));
    [plain, top_bit].concat()
}

/// The five points whose order divides 8, on the curve or its twist, then zero and one again, not reduced modulo
/// p = 2^255 - 19.
const LOW_ORDER_POINTS: [(&str, PublicKey); 7] = [
    ("zero", little_endian(0, 0)),
    ("one", little_endian(0, 1)),
    (
        "order-8-a",
        little_endian(0x00b8495f_16056286_fdb1329c_eb8d09da, 0x6ac49ff1_fae35616_aeb8413b_7c7aebe0),
    ),
    (
        "order-8-b",
        little_endian(0x57119fd0_dd4e22d8_868e1c58_c45c4404, 0x5bef839c_55b1d0b1_248c50a3_bc959c5f),
    ),
    ("p-minus-1", little_endian(u128::MAX >> 1, u128::MAX - 19)),
    ("p", little_endian(u128::MAX >> 1, u128::MAX - 18)),
    ("p-plus-1", little_endian(u128::MAX >> 1, u128::MAX - 17)),
];

const fn little_endian(high: u128, low: u128) -> PublicKey {
    let mut key = [0; KEY_BYTES];
    let (first, second) = key.split_at_mut(KEY_BYTES / 2);
    first.copy_from_slice(&low.to_le_bytes());
    second.copy_from_slice(&high.to_le_bytes());
    key
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use dryoc::classic::crypto_box::{crypto_box_seal, crypto_box_seal_open};
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    const CONTENT: &[u8; 32] = b"thirty-two bytes of a challenge.";

    fn pairs() -> (KeyPair, KeyPair) {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        (KeyPair::generate(rng), KeyPair::generate(rng))
    }

    fn dryoc_opens(pair: &KeyPair, sealed: &[u8]) -> bool {
        crypto_box_seal_open(&mut [0; 32], sealed, &pair.public, &pair.secret).is_ok()
    }

    #[test]
    fn boxes_pass_to_and_from_dryocs_own_seal() {
        let (recipient, ephemeral) = pairs();
        assert!(dryoc_opens(&recipient, &seal_with(&ephemeral, &recipient.public, CONTENT).unwrap()));

        let mut sealed = [0; 32 + OVERHEAD];
        crypto_box_seal(&mut sealed, CONTENT, &recipient.public).unwrap();
        assert_eq!(recipient.open(&sealed).unwrap(), CONTENT);
    }

    #[test]
    fn a_cut_or_changed_box_does_not_open() {
        let (recipient, ephemeral) = pairs();
        let sealed = seal_with(&ephemeral, &recipient.public, CONTENT).unwrap();
        for position in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[position] ^= 0x80;
            assert_eq!(recipient.open(&changed), None);
            assert_eq!(recipient.open(&sealed[..position]), None);
        }
    }

    #[test]
    fn an_ephemeral_key_may_have_its_top_bit_set() {
        let (recipient, ephemeral) = pairs();
        let sealed = seal_with_top_bit(&ephemeral, &recipient.public, CONTENT).unwrap();
        assert!(sealed[31] >= 0x80 && dryoc_opens(&recipient, &sealed));
        assert_eq!(recipient.open(&sealed).unwrap(), CONTENT);
    }

    #[test]
    fn low_order_keys_are_refused_on_both_sides() {
        let (recipient, ephemeral) = pairs();
        let keys: BTreeSet<_> = low_order_keys().into_iter().map(|(_, key)| key).collect();
        assert_eq!(keys.len(), 14);
        assert!(!is_low_order(&recipient.public));
        for key in keys {
            assert!(is_low_order(&key));
            assert_eq!(seal_with(&ephemeral, &key, CONTENT), None);
            assert_eq!(recipient.open(&seal_from_low_order(&key, &recipient.public, CONTENT)), None);
        }
    }

    #[test]
    fn anyone_opens_a_box_sealed_to_a_low_order_key() {
        let (_, ephemeral) = pairs();
        for (_, key) in low_order_keys() {
            for shared in [[0; KEY_BYTES], LOW_ORDER_POINTS[2].1] {
                let sealed = BoxKey::from_shared_secret(&shared).seal(&ephemeral.public, &key, CONTENT);
                assert_eq!(open_sealed_to_low_order(&key, &sealed).unwrap(), CONTENT);
            }
        }
    }
}
