//! What a challenge and its reply hold, in version 1 and in the proposed repair.
//!
//! | dialect | challenge | reply |
//! |---|---|---|
//! | version 1 | `n` | `n` |
//! | `bound` | `0x01 ‖ n` | `0x02 ‖ HMAC-SHA-256(key: n, context)` |
//!
//! Each is the content of a sealed box, and `n` is 32 random bytes.

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::sealed::PublicKey;

pub const CHALLENGE_BYTES: usize = 32;

const CHALLENGE_TAG: u8 = 1;
const REPLY_TAG: u8 = 2;
const CONTEXT_LABEL: &str = "a2a-handshake-bound-1";

/// The random bytes that a challenger keeps.
pub type Challenge = [u8; CHALLENGE_BYTES];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// The published protocol.
    #[default]
    V1,
    /// The proposed repair: a reply names its exchange, and never reveals what was in the box.
    Bound,
}

/// One direction of a handshake, as one side sees it.
#[derive(Clone, Copy, Debug)]
pub struct Exchange<'a> {
    pub room_id: &'a str,
    /// Who sends the challenge and checks the reply.
    pub challenger: Party<'a>,
    /// Who opens the challenge and replies.
    pub prover: Party<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Party<'a> {
    pub id: &'a str,
    pub key: &'a PublicKey,
}

impl Dialect {
    /// What the challenger seals to the prover.
    pub fn challenge(self, challenge: &Challenge) -> Vec<u8> {
        match self {
            Self::V1 => challenge.to_vec(),
            Self::Bound => [&[CHALLENGE_TAG][..], challenge].concat(),
        }
    }

    /// The challenge in the content of a box, if that is one.
    pub fn read_challenge(self, content: &[u8]) -> Option<Challenge> {
        match self {
            Self::V1 => content.try_into().ok(),
            Self::Bound => content.strip_prefix(&[CHALLENGE_TAG])?.try_into().ok(),
        }
    }

    /// What the prover seals to the challenger, who accepts nothing else.
    pub fn reply(self, challenge: &Challenge, exchange: &Exchange) -> Vec<u8> {
        match self {
            Self::V1 => challenge.to_vec(),
            Self::Bound => {
                let mac = Hmac::<Sha256>::new_from_slice(challenge).expect("HMAC takes a key of any length");
                [&[REPLY_TAG][..], &mac.chain_update(exchange.context()).finalize().into_bytes()].concat()
            }
        }
    }
}

impl Exchange<'_> {
    /// What a `bound` reply covers: a label, the room, both ids and both keys, the challenger's first. Each follows
    /// its length in bytes, as a big-endian 64-bit number.
    pub fn context(&self) -> Vec<u8> {
        let parts = [
            CONTEXT_LABEL.as_bytes(),
            self.room_id.as_bytes(),
            self.challenger.id.as_bytes(),
            self.prover.id.as_bytes(),
            self.challenger.key,
            self.prover.key,
        ];
        parts.iter().flat_map(|part| [&(part.len() as u64).to_be_bytes(), *part].concat()).collect()
    }

    /// The other direction of the same handshake.
    pub fn reversed(&self) -> Self {
        Self { room_id: self.room_id, challenger: self.prover, prover: self.challenger }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHALLENGE: Challenge = [7; CHALLENGE_BYTES];
    const EXCHANGE: Exchange = Exchange {
        room_id: "room",
        challenger: Party { id: "a", key: &[1; 32] },
        prover: Party { id: "bb", key: &[2; 32] },
    };

    #[test]
    fn version_1_cannot_tell_a_reply_from_a_challenge() {
        assert_eq!(Dialect::V1.read_challenge(&Dialect::V1.reply(&CHALLENGE, &EXCHANGE)), Some(CHALLENGE));
    }

    #[test]
    fn bound_answers_only_its_own_challenges() {
        let bound = Dialect::Bound;
        assert_eq!(bound.read_challenge(&bound.challenge(&CHALLENGE)), Some(CHALLENGE));
        assert_eq!(bound.read_challenge(&bound.reply(&CHALLENGE, &EXCHANGE)), None);
        assert_eq!(bound.read_challenge(&[CHALLENGE_TAG; CHALLENGE_BYTES]), None);
    }

    #[test]
    fn a_bound_reply_fits_one_exchange() {
        let Exchange { challenger, prover, .. } = EXCHANGE;
        let others = [
            EXCHANGE.reversed(),
            Exchange { room_id: "other", ..EXCHANGE },
            Exchange { challenger: Party { id: "x", ..challenger }, ..EXCHANGE },
            Exchange { challenger: Party { key: &[3; 32], ..challenger }, ..EXCHANGE },
            Exchange { prover: Party { id: "x", ..prover }, ..EXCHANGE },
            Exchange { prover: Party { key: &[3; 32], ..prover }, ..EXCHANGE },
            Exchange {
                challenger: Party { id: "ab", ..challenger },
                prover: Party { id: "b", ..prover },
                ..EXCHANGE
            },
        ];
        for other in others {
            assert_ne!(Dialect::Bound.reply(&CHALLENGE, &other), Dialect::Bound.reply(&CHALLENGE, &EXCHANGE));
        }
    }
}
