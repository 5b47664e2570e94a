//! The things that the model talks about. Cryptography is perfect: a box opens only with its key, and a MAC is made
//! only with its own.

/// An id on the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Id {
    Honest(u8),
    Attacker(u8),
}

impl Id {
    pub fn is_honest(self) -> bool {
        matches!(self, Self::Honest(_))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Honest(number) => ["Alice", "Bob", "Carol", "Dave"][usize::from(number)],
            Self::Attacker(number) => ["Mallory", "Mike", "Mona"][usize::from(number)],
        }
    }
}

/// The key pair that this id made. Anyone may publish its public half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub Id);

/// The 32 random bytes of a challenge, named by the handshake that they were made for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nonce {
    Honest(u8),
    Attacker(u8),
}

/// What a reply covers. A part that the dialect leaves out is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Context {
    pub room: Option<u8>,
    pub ids: [Option<Id>; 2],
    pub keys: [Option<Key>; 2],
}

/// What a box holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    /// A challenge and, in version 1, a reply too.
    Nonce(Nonce),
    Mac(Nonce, Context),
}

impl Content {
    pub fn nonce(self) -> Nonce {
        let (Self::Nonce(nonce) | Self::Mac(nonce, _)) = self;
        nonce
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Initiator,
    Responder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Challenge,
    Reply,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        if self == Self::Challenge { "challenge" } else { "reply" }
    }
}

/// One of the two envelopes that an honest agent posts in a handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Post {
    pub handshake: u8,
    pub purpose: Purpose,
}

/// A posted sealed box.
#[derive(Clone, Copy, Debug)]
pub struct Envelope {
    pub post: Post,
    pub room: u8,
    pub from: Id,
    pub to: Id,
    pub sealed_to: Key,
    pub content: Content,
}
