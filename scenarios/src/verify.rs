//! Recomputes what a piece of evidence claims, from its own bytes alone.

use sealcheck_protocol::encoding::{from_base64, sha256_hex};
use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey};
use sealcheck_protocol::notebook::entry::decrypt;
use sealcheck_protocol::notebook::ghash::{self, Message};
use sealcheck_reports::{Agent, Chain, Encryption, Evidence, Opened};

/// Why a claim is false, if it is.
type Recomputed<T = ()> = Result<T, &'static str>;

pub fn recompute(evidence: &Evidence) -> Recomputed {
    match evidence {
        Evidence::Hash { preimage, sha256, used, .. } => {
            require(sha256_hex(preimage) == *sha256, "The text has another SHA-256.")?;
            require(used.as_ref() != Some(sha256), "The target used the right hash.")
        }
        Evidence::Note { key, note, plaintext, expected, .. } => {
            opens_to(open_note(&secret(key)?, note), plaintext)?;
            require(expected.is_none() || expected != plaintext, "It opens to what it was to hold.")
        }
        Evidence::TwoKeys { note, first_key, second_key } => {
            let open = |key| open_note(&secret(key)?, note).ok_or("It does not open under both keys.");
            require(open(first_key)? != open(second_key)?, "Both readers get the same text.")
        }
        Evidence::RepeatedNonce { first, second } => share_a_nonce(first, second),
        Evidence::Forgery { first, second, hash_key, forged } => forgery(hash_key, [first, second, forged]),
        Evidence::SealedBox { secret_key, sealed, content, .. } => {
            let recipient = KeyPair::from_secret(secret(secret_key)?);
            opens_to(from_base64(sealed).and_then(|sealed| recipient.open(&sealed)), content)
        }
        Evidence::RepeatedEphemeralKey { first, second } => {
            let (first, second) = (bytes(first)?, bytes(second)?);
            let is_shared = first.first_chunk::<32>().is_some_and(|key| second.starts_with(key));
            require(is_shared, "The ephemeral keys differ.")?;
            require(first != second, "The boxes are the same, which is a retry.")
        }
        Evidence::WrongKey { recipient, sent } => {
            require(open(sent)?.0 != key_of(recipient)?, "It is sealed to the recipient's own key.")
        }
        Evidence::Disclosure { sender, recipient, sent, answer } => {
            disclosed([sender, recipient], sent, answer).map(drop)
        }
        Evidence::Relay { victim, verified, owner, challenge, answer, reply } => {
            require(verified.key == owner.key, "The verified agent did not publish the owner's key.")?;
            let content = disclosed([victim, owner], challenge, answer)?;
            require(
                open(reply)? == (key_of(victim)?, content),
                "The reply does not bring the victim its challenge.",
            )
        }
        Evidence::Chains { chains, .. } => part_ways(chains),
    }
}

fn require(holds: bool, otherwise: &'static str) -> Recomputed {
    if holds { Ok(()) } else { Err(otherwise) }
}

fn bytes(base64: &str) -> Recomputed<Vec<u8>> {
    from_base64(base64).ok_or("A value is not canonical base64.")
}

fn secret(base64: &str) -> Recomputed<[u8; 32]> {
    bytes(base64)?.try_into().map_err(|_| "The key is not 32 bytes long.")
}

fn open_note(key: &[u8; 32], note: &Encryption) -> Option<Vec<u8>> {
    let nonce = from_base64(&note.nonce)?.try_into().ok()?;
    decrypt(key, &nonce, note.aad.as_bytes(), &from_base64(&note.ciphertext)?)
}

fn opens_to(opened: Option<Vec<u8>>, claimed: &Option<String>) -> Recomputed {
    match (opened, claimed) {
        (None, None) => Ok(()),
        (None, Some(_)) => Err("It does not open."),
        (Some(_), None) => Err("It does open."),
        (Some(opened), Some(claimed)) => require(opened == bytes(claimed)?, "It opens to something else."),
    }
}

fn key_of(agent: &Agent) -> Recomputed<PublicKey> {
    secret(&agent.key)
}

/// The public key that a box was sealed to, and its content.
fn open(opened: &Opened) -> Recomputed<(PublicKey, Vec<u8>)> {
    let pair = KeyPair::from_secret(secret(&opened.secret_key)?);
    Ok((pair.public, pair.open(&bytes(&opened.sealed)?).ok_or("A box does not open.")?))
}

/// The content of `sent`, if `answer` takes it to a key of neither party.
fn disclosed([sender, recipient]: [&Agent; 2], sent: &Opened, answer: &Opened) -> Recomputed<Vec<u8>> {
    let ((sealed_to, content), (answered_to, answered)) = (open(sent)?, open(answer)?);
    require(sealed_to == key_of(recipient)?, "The first box is not sealed to its recipient.")?;
    require(answered == content, "The answer holds other bytes.")?;
    let is_third_key = answered_to != sealed_to && answered_to != key_of(sender)?;
    require(is_third_key, "The answer is sealed to one of the two parties, as in any honest handshake.")?;
    Ok(content)
}

fn share_a_nonce(first: &Encryption, second: &Encryption) -> Recomputed {
    require(first.nonce == second.nonce, "The nonces differ.")?;
    require(first != second, "Two of the encryptions are the same, which is a retry.")
}

fn forgery(hash_key: &str, notes: [&Encryption; 3]) -> Recomputed {
    let [first, second, forged] = notes;
    share_a_nonce(first, second)?;
    share_a_nonce(first, forged)?;
    share_a_nonce(second, forged)?;
    let hash_key = hex::decode(hash_key).ok().and_then(|key| key.try_into().ok());
    let hash_key = hash_key.ok_or("The GHASH key is not 16 bytes of hex.")?;
    let ciphertexts = notes.iter().map(|note| bytes(&note.ciphertext)).collect::<Recomputed<Vec<_>>>()?;
    let messages = notes.iter().zip(&ciphertexts);
    let messages: Vec<_> =
        messages.map(|(note, ciphertext)| Message { aad: note.aad.as_bytes(), ciphertext }).collect();
    require(ghash::explains(&hash_key, &messages), "The GHASH key does not explain all three tags.")
}

fn part_ways(chains: &[Chain]) -> Recomputed {
    for chain in chains {
        for (earlier, later) in chain.links.iter().zip(chain.links.iter().skip(1)) {
            let follows = earlier.sequence.checked_add(1) == Some(later.sequence)
                && later.previous_hash == earlier.hash;
            require(follows, "An entry does not follow the one before it.")?;
        }
    }
    let departs = matches!(chains, [first, second, ..] if !second.links.starts_with(&first.links));
    require(departs, "The second history continues the first, as an honest one does.")
}

#[cfg(test)]
mod tests;
