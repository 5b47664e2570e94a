//! What the peer does in one handshake.

use sealcheck_protocol::handshake::sealed::PublicKey;

use super::envelope::Envelope;

/// What happens once the client has been sent everything and still polls.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    /// The host refuses further polls, which spares most clients the rest of their `timeout_ms`.
    #[default]
    CloseRoom,
    /// The client's own time-out ends the handshake.
    SitOut,
    /// The client gets SIGKILL as soon as the attack is delivered.
    Kill,
}

pub struct Moves {
    pub(super) challenge: Vec<Envelope>,
    pub(super) reply: Vec<Envelope>,
    pub(super) challenges_first: bool,
    /// How many polls come back empty before each envelope.
    pub(super) gap: u32,
    pub(super) ending: Ending,
    /// Set when its departures from the protocol only set the case up.
    pub(super) is_set_up: bool,
    /// Another key that whoever plays the peer can open boxes with.
    pub(super) second_key: Option<PublicKey>,
    /// Set when the case itself sends envelopes while the client waits.
    pub(super) is_by_hand: bool,
}

impl Moves {
    pub fn honest() -> Self {
        Self {
            challenge: vec![Envelope::honest()],
            reply: vec![Envelope::honest()],
            challenges_first: false,
            gap: 0,
            ending: Ending::default(),
            is_set_up: false,
            second_key: None,
            is_by_hand: false,
        }
    }

    /// The peer sends these in place of its challenge, and replies honestly.
    pub fn challenging(envelopes: impl Into<Vec<Envelope>>) -> Self {
        Self::honest().and_challenging(envelopes)
    }

    /// The peer sends these in place of each reply, and challenges honestly.
    pub fn replying(envelopes: impl Into<Vec<Envelope>>) -> Self {
        Self { reply: envelopes.into(), ..Self::honest() }
    }

    /// The peer challenges honestly, and sends no reply.
    pub fn never_replying() -> Self {
        Self::replying([Envelope::withheld("reply")])
    }

    pub fn and_challenging(self, envelopes: impl Into<Vec<Envelope>>) -> Self {
        Self { challenge: envelopes.into(), ..self }
    }

    /// The peer sends nothing until the case tells it to.
    pub fn by_hand() -> Self {
        Self { is_by_hand: true, challenge: Vec::new(), reply: Vec::new(), ..Self::honest() }
    }

    /// The peer challenges at once, also when the client is the initiator.
    pub fn challenging_first(self) -> Self {
        Self { challenges_first: true, ..self }
    }

    /// Each envelope comes alone, after this many empty polls.
    pub fn paced(self, gap: u32) -> Self {
        Self { gap, ..self }
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    /// These moves only set the case up, so they are no attack and excuse no crash.
    pub fn for_set_up(self) -> Self {
        Self { is_set_up: true, ..self }
    }

    /// `key` comes from [`super::Stage::new_key`].
    pub fn also_holding(self, key: PublicKey) -> Self {
        Self { second_key: Some(key), ..self }
    }

    /// What the peer sends that it should not, if anything.
    pub(super) fn attack(&self) -> Option<String> {
        let mut attacks: Vec<_> =
            self.challenge.iter().chain(&self.reply).filter_map(|it| it.attack.as_deref()).collect();
        attacks.dedup();
        (!attacks.is_empty()).then(|| attacks.join(", and "))
    }
}
