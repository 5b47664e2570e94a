//! The envelopes that the peer sends to the client.

use std::rc::Rc;

use sealcheck_harness::Random;
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;
use sealcheck_protocol::handshake::sealed::{PublicKey, seal};

use super::peer::Peer;

type Edit = Rc<dyn Fn(&[u8]) -> Vec<u8>>;
type Wrap = Rc<dyn Fn(&mut Wrapping) -> Vec<u8>>;

/// One envelope for the client, described by how it differs from the challenge or reply that is due.
#[derive(Clone, Default)]
pub struct Envelope {
    /// What the attacker does, as in "sends ...".
    pub(super) attack: Option<String>,
    pub(super) is_withheld: bool,
    pub(super) edit: Option<Edit>,
    pub(super) wrap: Option<Wrap>,
    pub(super) sender: Option<String>,
}

/// What an envelope is made from.
pub struct Wrapping<'a> {
    pub content: &'a [u8],
    pub recipient: &'a PublicKey,
    /// The client's latest box.
    pub heard: &'a [u8],
    pub rng: &'a mut Random,
}

impl Wrapping<'_> {
    /// The box that libsodium would make.
    pub fn sealed(&mut self) -> Vec<u8> {
        seal(self.recipient, self.content, self.rng).unwrap_or_default()
    }
}

impl Envelope {
    pub fn honest() -> Self {
        Self::default()
    }

    /// `what` is a noun phrase, such as "a reply of 31 bytes".
    pub fn attack(what: impl Into<String>) -> Self {
        Self { attack: Some(what.into()), ..Self::default() }
    }

    /// Nothing comes where `what` is due. The attack is delivered when the client looks for it.
    pub fn withheld(what: &str) -> Self {
        Self { is_withheld: true, ..Self::attack(format!("no {what}")) }
    }

    /// The very envelope that was sent before.
    pub fn again(sent: &Sent, what: &str) -> Self {
        let sealed = sent.sealed.clone();
        Self::attack(what).holding(&*sent.content).wrapped(move |_| sealed.clone())
    }

    pub fn wrong_reply() -> Self {
        Self::attack("a wrong reply").edited(|due| due.reverse())
    }

    pub fn junk() -> Self {
        Self::attack("a box that does not open").damaged(|sealed| sealed.reverse())
    }

    /// `byte` counts within the last 32, which in every dialect are the proof.
    pub fn flipped(byte: usize, bit: usize) -> Self {
        Self::attack(format!("a reply with bit {bit} of byte {byte} flipped")).edited(move |due| {
            if let Some(proof) = due.last_chunk_mut::<CHALLENGE_BYTES>() {
                proof[byte] ^= 1 << bit;
            }
        })
    }

    pub fn reflected() -> Self {
        Self::attack("the client's own envelope as its reply").wrapped(|it| it.heard.to_vec())
    }

    /// Changes what the box holds.
    pub fn edited(self, edit: impl Fn(&mut Vec<u8>) + 'static) -> Self {
        let edit = move |due: &[u8]| {
            let mut content = due.to_vec();
            edit(&mut content);
            content
        };
        Self { edit: Some(Rc::new(edit)), ..self }
    }

    pub fn holding(self, content: impl Into<Vec<u8>>) -> Self {
        let content = content.into();
        self.edited(move |due| due.clone_from(&content))
    }

    /// Makes the envelope's bytes in another way than by sealing the content.
    pub fn wrapped(self, wrap: impl Fn(&mut Wrapping) -> Vec<u8> + 'static) -> Self {
        Self { wrap: Some(Rc::new(wrap)), ..self }
    }

    /// Changes the box after it was sealed.
    pub fn damaged(self, damage: impl Fn(&mut Vec<u8>) + 'static) -> Self {
        self.wrapped(move |wrapping| {
            let mut sealed = wrapping.sealed();
            damage(&mut sealed);
            sealed
        })
    }

    pub fn sent_by(self, sender: &Peer) -> Self {
        Self { sender: Some(sender.id.clone()), ..self }
    }
}

/// An envelope as it was made for one handshake.
#[derive(Clone)]
pub struct Sent {
    pub content: Vec<u8>,
    pub sealed: Vec<u8>,
    pub is_reply: bool,
    /// It is a valid box with the content that was due.
    pub is_exact: bool,
    pub is_served: bool,
    pub(super) envelope: Envelope,
    pub(super) seq: Option<u64>,
}

impl Sent {
    pub fn is_attack(&self) -> bool {
        self.envelope.attack.is_some()
    }

    /// The other member of the room who sent it, if the peer did not.
    pub fn stranger(&self) -> Option<&str> {
        self.envelope.sender.as_deref()
    }
}
