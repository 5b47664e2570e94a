//! What is checked in every state.

use crate::attacker::Knowledge;
use crate::model::{Handshake, Protocol, State};
use crate::setting::Attacker;
use crate::terms::Nonce;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    HoldsTheKey,
    ChallengeIsSecret,
    AnsweredByThePeer,
    OpenedForNobodyElse,
}

impl Claim {
    pub const ALL: [Self; 4] =
        [Self::HoldsTheKey, Self::ChallengeIsSecret, Self::AnsweredByThePeer, Self::OpenedForNobodyElse];

    pub fn name(self) -> &'static str {
        match self {
            Self::HoldsTheKey => "holds-the-key",
            Self::ChallengeIsSecret => "challenge-is-secret",
            Self::AnsweredByThePeer => "answered-by-the-peer",
            Self::OpenedForNobodyElse => "opened-for-nobody-else",
        }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::HoldsTheKey => "A verified peer holds the private key that it has published",
            Self::ChallengeIsSecret => "Somebody who only watches does not learn a challenge",
            Self::AnsweredByThePeer => {
                "The peer that was looked up is the one that answered, and answered this agent"
            }
            Self::OpenedForNobodyElse => "What one honest agent seals to another is opened for nobody else",
        }
    }

    /// Where the document makes it. The last claim is ours.
    pub fn pointer(self) -> Option<&'static str> {
        match self {
            Self::HoldsTheKey => Some("/what_it_proves/0"),
            Self::ChallengeIsSecret => Some("/what_it_proves/1"),
            Self::AnsweredByThePeer => Some("/$the_trap_this_avoids"),
            Self::OpenedForNobodyElse => None,
        }
    }

    /// Whether it is about what the attacker learns, and not about whom an agent verifies.
    pub(crate) fn is_about_a_secret(self) -> bool {
        matches!(self, Self::ChallengeIsSecret | Self::OpenedForNobodyElse)
    }

    pub fn is_made_against(self, attacker: Attacker) -> bool {
        self != Self::ChallengeIsSecret || attacker == Attacker::Watcher
    }

    /// The first handshake of which the claim is false.
    pub(crate) fn victim(self, protocol: &Protocol, state: &State) -> Option<u8> {
        let is_known =
            |number| Knowledge::of(protocol, &protocol.envelopes(state)).knows(Nonce::Honest(number));
        let was_answered = |number, it: &Handshake| {
            let answer = (it.peer, it.agent, Some(Nonce::Honest(number)));
            state.iter().any(|other| (other.agent, other.peer, other.answered) == answer)
        };
        let is_false = |&(number, it): &(u8, &Handshake)| match self {
            Self::HoldsTheKey => it.is_finished() && it.peer_key.0 != it.peer,
            Self::ChallengeIsSecret => is_known(number),
            Self::AnsweredByThePeer => it.is_finished() && it.peer.is_honest() && !was_answered(number, it),
            Self::OpenedForNobodyElse => it.peer.is_honest() && is_known(number),
        };
        (0..).zip(state).find(is_false).map(|(number, _)| number)
    }
}

/// Without such a state, every claim would hold of a protocol in which nothing can happen.
pub fn has_an_honest_handshake(state: &State) -> bool {
    let finished = || (0..).zip(state).filter(|(_, it)| it.is_finished());
    let was_answered_by = |(number, one): (u8, &Handshake), other: &Handshake| {
        (one.peer, one.agent, Some(Nonce::Honest(number))) == (other.agent, other.peer, other.answered)
    };
    finished()
        .any(|one| finished().any(|other| was_answered_by(one, other.1) && was_answered_by(other, one.1)))
}
