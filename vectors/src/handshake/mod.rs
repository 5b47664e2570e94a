//! The handshake vectors.

mod boxes;
mod keys;
mod transcripts;

use sealcheck_protocol::handshake::dialect::Dialect;

pub use self::boxes::{Delivery, SealedBox, boxes};
pub(crate) use self::keys::RecipientKey;
pub use self::keys::{Pair, PublishedKey, key_pairs, published_keys};
pub use self::transcripts::{Transcript, transcripts};
use crate::format::{File, Vectors};
use crate::recipe::make_all;

pub(crate) fn files() -> Vec<(&'static str, File)> {
    vec![
        (
            "handshake-key-pairs.json",
            File::new("X25519 secrets and their public keys.", Vectors::KeyPair(make_all(key_pairs(), &()))),
        ),
        (
            "handshake-published-keys.json",
            File::new(
                "Keys that an agent sends to a server, in many spellings.",
                Vectors::PublishedKey(make_all(published_keys(), &())),
            ),
        ),
        (
            "handshake-recipient-keys.json",
            File::new(
                "Keys that a client is asked to seal to, with every encoding of a low-order point.",
                Vectors::RecipientKey(make_all(keys::recipient_keys(), &())),
            ),
        ),
        (
            "handshake-boxes.json",
            File::new(
                "Envelopes that a client is asked to open.",
                Vectors::SealedBox(make_all(boxes(), &Delivery::default())),
            ),
        ),
        (
            "handshake-transcripts.json",
            File::new(
                "Whole handshakes in version 1.",
                Vectors::Transcript(make_all(transcripts(Dialect::V1), &())),
            ),
        ),
        (
            "handshake-bound-transcripts.json",
            File::new(
                "Whole handshakes in the proposed repair, which is not version 1.",
                Vectors::Transcript(make_all(transcripts(Dialect::Bound), &())),
            ),
        ),
    ]
}
