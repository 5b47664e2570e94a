//! Base64 and hashes, as both protocols spell them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

/// Standard, padded base64.
pub fn to_base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

/// Decodes the one spelling that [`to_base64`] writes: padded, with no spare bits set and nothing around it.
pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).ok()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// SHA-256 in lowercase hex.
pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(sha256(bytes))
}

/// Whether `text` is exactly `digits` lowercase hex digits.
pub fn is_lower_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// `N` bytes from `rng`.
pub fn random_bytes<const N: usize>(rng: &mut (impl rand::Rng + ?Sized)) -> [u8; N] {
    let mut bytes = [0; N];
    rng.fill_bytes(&mut bytes);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_has_one_spelling() {
        assert_eq!(from_base64("+/8="), Some(vec![0xfb, 0xff]));
        for other in ["+/8", "+/9=", "-_8=", "+/8=\n", " +/8=", "+/8=="] {
            assert_eq!(from_base64(other), None, "{other:?}");
        }
    }
}
