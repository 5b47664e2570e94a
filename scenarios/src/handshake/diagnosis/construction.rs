//! The usual ways to build something that is nearly a sealed box.

use sealcheck_protocol::encoding::sha256;
use sealcheck_protocol::handshake::sealed::{
    BoxKey, KeyPair, MAC_BYTES, NONCE_BYTES, PublicKey, blake2b, seal_nonce, shared_secret,
};

/// The construction under which `bytes` open for `recipient`, as a sentence without its full stop.
pub fn recognise(bytes: &[u8], recipient: &KeyPair, sender: Option<&PublicKey>) -> Option<String> {
    let opens = |from: &PublicKey, nonce: &[u8], boxed: &[u8]| {
        BoxKey::agree(&recipient.secret, from)?.open(nonce.first_chunk()?, boxed)
    };
    let leading_nonce = bytes.split_at_checked(NONCE_BYTES);

    if let Some(sender) = sender {
        let mut splits = leading_nonce.into_iter().chain([(&[0; NONCE_BYTES][..], bytes)]);
        if splits.any(|(nonce, boxed)| opens(sender, nonce, boxed).is_some()) {
            return Some(
                "It is a plain `crypto_box` from the sender's own key, not a `crypto_box_seal`".into(),
            );
        }
    }

    let (ephemeral, rest) = bytes.split_first_chunk()?;
    let sent_nonces = [
        (
            "after the ephemeral key",
            rest.split_at_checked(NONCE_BYTES).and_then(|(n, b)| opens(ephemeral, n, b)),
        ),
        (
            "last",
            rest.split_last_chunk::<NONCE_BYTES>().and_then(|(boxed, nonce)| opens(ephemeral, nonce, boxed)),
        ),
        (
            "before the ephemeral key",
            leading_nonce.and_then(|(nonce, rest)| {
                rest.split_first_chunk().and_then(|(ephemeral, boxed)| opens(ephemeral, nonce, boxed))
            }),
        ),
    ];
    if let Some((place, _)) = sent_nonces.iter().find(|(_, content)| content.is_some()) {
        return Some(format!("It uses a random nonce, sent {place}"));
    }

    let mut derived = derived_nonces(ephemeral, &recipient.public).into_iter();
    if let Some((how, _)) = derived.find(|(_, nonce)| opens(ephemeral, nonce, rest).is_some()) {
        return Some(format!("Its nonce is {how}"));
    }

    let nonce = seal_nonce(ephemeral, &recipient.public);
    let (ciphertext, authenticator) = rest.split_last_chunk::<MAC_BYTES>()?;
    if opens(ephemeral, &nonce, &[authenticator, ciphertext].concat()).is_some() {
        return Some("Its authenticator comes after the ciphertext".into());
    }
    BoxKey(shared_secret(&recipient.secret, ephemeral)?).open(&nonce, rest)?;
    Some("It is encrypted under the raw X25519 result, without the HSalsa20 step of `crypto_box`".into())
}

/// Bytes that start with a nonce which some clients derive.
fn derived_nonces(ephemeral: &PublicKey, recipient: &PublicKey) -> [(&'static str, Vec<u8>); 6] {
    let keys = [*ephemeral, *recipient].concat();
    [
        ("all zeros", vec![0; NONCE_BYTES]),
        ("the start of the ephemeral key", ephemeral.to_vec()),
        ("derived from the two keys in the wrong order", seal_nonce(recipient, ephemeral).to_vec()),
        ("cut from a 32-byte BLAKE2b, which differs from a 24-byte one", blake2b::<32>(&keys).to_vec()),
        ("cut from a 64-byte BLAKE2b, which differs from a 24-byte one", blake2b::<64>(&keys).to_vec()),
        ("cut from a SHA-256", sha256(&keys).to_vec()),
    ]
}
