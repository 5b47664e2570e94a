//! What varies from one search to another.

use std::collections::BTreeSet;

#[derive(Clone, Debug)]
pub struct Setting {
    pub dialect: Dialect,
    pub hardenings: Hardenings,
    pub bounds: Bounds,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A reply is the challenge itself.
    V1,
    /// A reply is a MAC, keyed by the challenge, of these parts of its context.
    Bound(Vec<Part>),
}

/// Something that a reply of the `bound` dialect covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Room,
    ChallengerId,
    ProverId,
    ChallengerKey,
    ProverKey,
}

impl Part {
    pub const ALL: [Self; 5] =
        [Self::Room, Self::ChallengerId, Self::ProverId, Self::ChallengerKey, Self::ProverKey];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub honest_agents: u8,
    pub attacker_ids: u8,
    /// How many honest agents' ends of a handshake may be under way at once.
    pub handshakes: u8,
}

impl Bounds {
    pub const LARGEST: Self = Self { honest_agents: 4, attacker_ids: 3, handshakes: 8 };
}

impl Default for Bounds {
    fn default() -> Self {
        Self { honest_agents: 2, attacker_ids: 2, handshakes: 3 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attacker {
    /// Sees every envelope, and sends none.
    Watcher,
    /// Has ids of its own, and may do whatever the server lets a member of the room do.
    Agent,
    /// Has ids of its own, and is bound by none of the server's hardenings. It does not lie about keys.
    Host,
}

impl Attacker {
    pub const ALL: [Self; 3] = [Self::Watcher, Self::Agent, Self::Host];

    pub fn name(self) -> &'static str {
        match self {
            Self::Watcher => "watcher",
            Self::Agent => "agent",
            Self::Host => "host",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hardening {
    KeysAreUnique,
    InboxesArePrivate,
    LabelsAreTrue,
    OwnKeyIsRefused,
    OnlyThePeerIsHeard,
    ChallengesAreNew,
}

pub type Hardenings = BTreeSet<Hardening>;

impl Hardening {
    pub const ALL: [Self; 6] = [
        Self::KeysAreUnique,
        Self::InboxesArePrivate,
        Self::LabelsAreTrue,
        Self::OwnKeyIsRefused,
        Self::OnlyThePeerIsHeard,
        Self::ChallengesAreNew,
    ];

    /// The id of its requirement.
    pub fn id(self) -> &'static str {
        ["HS-21", "HS-22", "HS-23", "HC-20", "HC-21", "HC-22"][self as usize]
    }

    pub fn is_the_servers(self) -> bool {
        self <= Self::LabelsAreTrue
    }

    /// Every set of hardenings, the smaller ones first.
    pub(crate) fn sets() -> Vec<Hardenings> {
        let set = |bits: u8| Self::ALL.into_iter().filter(|it| bits & (1 << *it as u8) != 0).collect();
        let mut sets: Vec<Hardenings> = (0..1 << Self::ALL.len()).map(set).collect();
        sets.sort_by_key(Hardenings::len);
        sets
    }
}
