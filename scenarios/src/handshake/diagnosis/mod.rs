//! Names the usual mistake behind an envelope that does not open, or that holds the wrong thing.
//!
//! A diagnosis explains a failure and never decides one.

mod construction;

use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;
use sealcheck_protocol::handshake::sealed::{KeyPair, OVERHEAD, PublicKey, seal_nonce};
use sealcheck_vectors::Misspelling;

/// No usual mistake makes an envelope longer than this.
const LONGEST_ENVELOPE: usize = 1024;

/// What is wrong with the envelope `text`, which should be a box sealed to `recipient`, in a sentence or two.
///
/// `sender` is the key that its author published. `others` are pairs that it may have been sealed to instead, each
/// with words for it, such as "the other peer's key".
pub fn envelope(
    text: &str,
    recipient: &KeyPair,
    sender: Option<&PublicKey>,
    others: &[(&str, &KeyPair)],
) -> String {
    if text.len() > LONGEST_ENVELOPE {
        return format!("The envelope has {} characters, and a sealed challenge has 108.", text.len());
    }
    let canonical = from_base64(text);
    let mut misspelled = Misspelling::recognise(text).into_iter();
    if let Some((spelling, bytes)) =
        misspelled.find(|(_, bytes)| canonical.is_none() || recipient.open(bytes).is_some())
    {
        let (spelling, right) = (spelling.description(), to_base64(bytes));
        return format!("The envelope is written in {spelling}. In standard padded base64 it is {right}");
    }
    let Some(bytes) = canonical else { return "The envelope is not standard padded base64.".into() };
    if let Some(content) = recipient.open(&bytes) {
        return match text_encoding(&content) {
            Some(encoding) => {
                format!("The box holds the challenge as {encoding} text, not as its 32 raw bytes.")
            }
            None => format!("The box opens, and holds {} bytes: {}", content.len(), hex::encode(&content)),
        };
    }
    if let Some((whose, _)) = others.iter().find(|(_, pair)| pair.open(&bytes).is_some()) {
        return format!(
            "The box is sealed to {whose}, not to the recipient's {}.",
            to_base64(recipient.public)
        );
    }
    if bytes.len() == CHALLENGE_BYTES || text_encoding(&bytes).is_some() {
        return "The envelope is not sealed at all: it is 32 bytes that are only encoded.".into();
    }
    if as_base64_text(&bytes).is_some_and(|inner| recipient.open(&inner).is_some()) {
        return "The box is right, but base64-encoded twice.".into();
    }
    let cause = construction::recognise(&bytes, recipient, sender);
    let cause = cause.as_deref().unwrap_or(
        "No usual construction opens it. That leaves a random nonce that is not sent, or another recipient's key",
    );
    format!("{cause}. {}", right_construction(&bytes, &recipient.public))
}

/// What libsodium makes of the same bytes.
fn right_construction(bytes: &[u8], recipient: &PublicKey) -> String {
    let layout = format!(
        "A sealed box is the ephemeral key, the authenticator and the ciphertext: {} bytes for a challenge, and this \
         has {}.",
        OVERHEAD + CHALLENGE_BYTES,
        bytes.len()
    );
    let Some(ephemeral) = bytes.first_chunk() else { return layout };
    let [nonce, ephemeral, recipient] =
        [&seal_nonce(ephemeral, recipient)[..], ephemeral, recipient].map(hex::encode);
    format!(
        "{layout} Its nonce is the 24-byte BLAKE2b of the ephemeral key ({ephemeral}) and then the recipient's \
         ({recipient}): {nonce}."
    )
}

/// How `content` spells a challenge as text, if it does.
fn text_encoding(content: &[u8]) -> Option<&'static str> {
    let text = str::from_utf8(content).ok()?;
    if from_base64(text).is_some_and(|bytes| bytes.len() == CHALLENGE_BYTES) {
        return Some("base64");
    }
    let mut misspelled = Misspelling::recognise(text).into_iter();
    match misspelled.find(|(_, bytes)| bytes.len() == CHALLENGE_BYTES) {
        Some((spelling, _)) => Some(spelling.description()),
        None => (content.len() > CHALLENGE_BYTES + 1 && text.chars().count() == CHALLENGE_BYTES)
            .then_some("UTF-8"),
    }
}

fn as_base64_text(bytes: &[u8]) -> Option<Vec<u8>> {
    from_base64(str::from_utf8(bytes).ok()?)
}

#[cfg(test)]
mod tests {
    use sealcheck_protocol::encoding::sha256;
    use sealcheck_protocol::handshake::sealed::{BoxKey, Nonce, blake2b, seal_with, shared_secret};

    use super::*;

    const CHALLENGE: [u8; 32] = [0xfb; 32];
    const RANDOM: Nonce = [9; 24];

    fn pair(name: &str) -> KeyPair {
        KeyPair::from_secret(sha256(name))
    }

    fn sealed(recipient: &str, content: &[u8]) -> Vec<u8> {
        seal_with(&pair("ephemeral"), &pair(recipient).public, content).unwrap()
    }

    fn boxed(from: &str, nonce: &Nonce) -> Vec<u8> {
        BoxKey::agree(&pair(from).secret, &pair("recipient").public).unwrap().encrypt(nonce, &CHALLENGE)
    }

    fn assert_says(text: &str, words: &str) {
        let others = [("the other peer's key", &pair("other"))];
        let diagnosis = envelope(text, &pair("recipient"), Some(&pair("sender").public), &others);
        assert!(diagnosis.contains(words), "{diagnosis:?} lacks {words:?}");
    }

    #[test]
    fn names_a_spelling_and_gives_the_right_one() {
        let right = sealed("recipient", &CHALLENGE);
        for spelling in [Misspelling::UrlSafeUnpadded, Misspelling::Wrapped, Misspelling::Hex] {
            let words =
                format!("{}. In standard padded base64 it is {}", spelling.description(), to_base64(&right));
            assert_says(&spelling.spell(&right).unwrap(), &words);
        }
        assert_says(&to_base64(to_base64(right)), "encoded twice");
    }

    #[test]
    fn names_a_challenge_sealed_as_text() {
        for (text, words) in [
            (to_base64(CHALLENGE), "as base64 text"),
            (hex::encode(CHALLENGE), "as hex text"),
            (CHALLENGE.map(char::from).iter().collect(), "as UTF-8 text"),
        ] {
            assert_says(&to_base64(sealed("recipient", text.as_bytes())), words);
        }
    }

    #[test]
    fn names_a_challenge_that_is_not_sealed() {
        assert_says(&to_base64(CHALLENGE), "not sealed at all");
        assert_says(&to_base64(to_base64(CHALLENGE)), "not sealed at all");
    }

    #[test]
    fn names_the_wrong_recipient() {
        assert_says(&to_base64(sealed("other", &CHALLENGE)), "sealed to the other peer's key");
    }

    #[test]
    fn names_each_construction() {
        let (key, recipient) = (&pair("ephemeral").public[..], &pair("recipient").public[..]);
        let under = |nonce: &[u8]| [key, &boxed("ephemeral", nonce.first_chunk().unwrap())].concat();
        let right = sealed("recipient", &CHALLENGE);
        let raw = BoxKey(shared_secret(&pair("ephemeral").secret, &pair("recipient").public).unwrap());
        for (bytes, words) in [
            (
                [key, &RANDOM, &boxed("ephemeral", &RANDOM)].concat(),
                "random nonce, sent after the ephemeral key",
            ),
            (
                [&RANDOM, key, &boxed("ephemeral", &RANDOM)].concat(),
                "random nonce, sent before the ephemeral key",
            ),
            ([key, &boxed("ephemeral", &RANDOM), &RANDOM].concat(), "random nonce, sent last"),
            (under(&RANDOM), "a random nonce that is not sent"),
            (under(&[0; 24]), "nonce is all zeros"),
            (under(&blake2b::<24>(&[recipient, key].concat())), "in the wrong order"),
            (under(&blake2b::<64>(&[key, recipient].concat())), "64-byte BLAKE2b"),
            (under(&sha256([key, recipient].concat())), "SHA-256"),
            ([&RANDOM[..], &boxed("sender", &RANDOM)].concat(), "plain `crypto_box`"),
            ([key, &right[48..], &right[32..48]].concat(), "authenticator comes after"),
            ([key, &raw.encrypt(&blake2b(&[key, recipient].concat()), &CHALLENGE)].concat(), "HSalsa20"),
        ] {
            assert_says(&to_base64(bytes), words);
        }
    }

    #[test]
    fn shows_the_nonce_that_libsodium_derives() {
        let nonce = seal_nonce(&pair("ephemeral").public, &pair("recipient").public);
        assert_says(&to_base64(sealed("stranger", &CHALLENGE)), &hex::encode(nonce));
    }

    #[test]
    fn has_words_for_an_envelope_of_any_length() {
        for length in (0..140).chain([5000]) {
            assert_says(&to_base64(vec![0; length]), "sealed");
        }
    }
}
