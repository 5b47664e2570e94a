//! The six steps, as honest agents take them.

use crate::attacker::Knowledge;
use crate::setting::{Attacker, Dialect, Hardening, Part, Setting};
use crate::terms::{Content, Context, Envelope, Id, Key, Nonce, Post, Purpose, Side};

/// One honest agent's end of a handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handshake {
    pub agent: Id,
    pub peer: Id,
    /// What step 2 gave. It never changes, since an agent stops at a change.
    pub peer_key: Key,
    pub side: Side,
    pub room: u8,
    pub answered: Option<Nonce>,
    pub has_verified: bool,
}

impl Handshake {
    /// The initiator verifies and then answers, and the responder does so the other way round.
    pub fn awaits(&self) -> Option<Purpose> {
        match (self.side, self.has_verified, self.answered) {
            (Side::Responder, _, None) | (Side::Initiator, true, None) => Some(Purpose::Challenge),
            (_, false, _) => Some(Purpose::Reply),
            (_, true, Some(_)) => None,
        }
    }

    pub fn has_challenged(&self) -> bool {
        self.side == Side::Initiator || self.answered.is_some()
    }

    pub fn is_finished(&self) -> bool {
        self.awaits().is_none()
    }
}

/// What was posted, and what the attacker knows, both follow from the handshakes.
pub type State = Vec<Handshake>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Steps 1 and 2, and for an initiator step 3.
    Begin(Handshake),
    /// A box that the agent can use reaches it: step 4 or step 5. At any other box it would stop, or go on waiting.
    Receive { handshake: u8, content: Content, source: Source },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The envelope arrives where it was posted.
    Posted(Post),
    /// The attacker passes on a box as it is.
    Copied(Post),
    /// The attacker seals the content itself.
    Sealed,
}

#[derive(Clone)]
pub struct Protocol {
    pub setting: Setting,
    pub attacker: Attacker,
}

impl Protocol {
    pub fn has(&self, hardening: Hardening) -> bool {
        let binds_attacker = self.attacker != Attacker::Host || !hardening.is_the_servers();
        binds_attacker && self.setting.hardenings.contains(&hardening)
    }

    /// Step 4: what the prover seals back. Each party is an id with the key published for it.
    fn reply(&self, nonce: Nonce, room: u8, challenger: (Id, Key), prover: (Id, Key)) -> Content {
        let Dialect::Bound(parts) = &self.setting.dialect else { return Content::Nonce(nonce) };
        let has = |part| parts.contains(&part);
        let context = Context {
            room: has(Part::Room).then_some(room),
            ids: [has(Part::ChallengerId).then_some(challenger.0), has(Part::ProverId).then_some(prover.0)],
            keys: [
                has(Part::ChallengerKey).then_some(challenger.1),
                has(Part::ProverKey).then_some(prover.1),
            ],
        };
        Content::Mac(nonce, context)
    }

    pub fn envelopes(&self, state: &State) -> Vec<Envelope> {
        let mut envelopes = Vec::new();
        for (handshake, it) in (0..).zip(state) {
            let envelope = |purpose, content| {
                let post = Post { handshake, purpose };
                Envelope { post, room: it.room, from: it.agent, to: it.peer, sealed_to: it.peer_key, content }
            };
            let reply = |nonce| self.reply(nonce, it.room, (it.peer, it.peer_key), (it.agent, Key(it.agent)));
            envelopes.extend(it.answered.map(|nonce| envelope(Purpose::Reply, reply(nonce))));
            let challenge = Content::Nonce(Nonce::Honest(handshake));
            envelopes.extend(it.has_challenged().then(|| envelope(Purpose::Challenge, challenge)));
        }
        envelopes
    }

    /// Step 5: the one content that verifies the peer.
    pub fn due_reply(&self, number: u8, it: &Handshake) -> Content {
        self.reply(Nonce::Honest(number), it.room, (it.agent, Key(it.agent)), (it.peer, it.peer_key))
    }

    fn can_use(&self, state: &State, number: u8, content: Content) -> bool {
        let it = &state[usize::from(number)];
        let has_met = |nonce| {
            let own = (0..).zip(state).filter(|(_, other)| other.agent == it.agent);
            own.into_iter()
                .any(|(number, other)| other.answered == Some(nonce) || nonce == Nonce::Honest(number))
        };
        match (it.awaits(), content) {
            (Some(Purpose::Reply), _) => content == self.due_reply(number, it),
            (Some(Purpose::Challenge), Content::Nonce(nonce)) => {
                !(self.has(Hardening::ChallengesAreNew) && has_met(nonce))
            }
            _ => false,
        }
    }

    /// Every handshake that could begin next. Beginning later never helps the attacker, and names are arbitrary, so
    /// handshakes begin in sorted order and ids and rooms are taken in turn.
    fn beginnings(&self, state: &State) -> Vec<Handshake> {
        let honest = (0..self.setting.bounds.honest_agents).map(Id::Honest);
        let rooms = state.iter().map(|it| it.room + 1).max().unwrap_or(0);
        let peers: Vec<_> =
            honest.clone().map(|id| (id, Key(id))).chain(self.attacker_peers(state)).collect();
        let mut beginnings = Vec::new();
        for agent in honest {
            let is_taken = |room| state.iter().any(|it| (it.agent, it.room) == (agent, room));
            let is_refused = |key| key == Key(agent) && self.has(Hardening::OwnKeyIsRefused);
            for &(peer, peer_key) in peers.iter().filter(|(peer, key)| *peer != agent && !is_refused(*key)) {
                for side in [Side::Initiator, Side::Responder] {
                    if state
                        .last()
                        .is_none_or(|last| (last.agent, last.peer, last.side) <= (agent, peer, side))
                    {
                        let new = |room| Handshake {
                            agent,
                            peer,
                            peer_key,
                            side,
                            room,
                            answered: None,
                            has_verified: false,
                        };
                        beginnings.extend((0..=rooms).rev().filter(|&room| !is_taken(room)).map(new));
                    }
                }
            }
        }
        beginnings
    }

    /// Adds to `steps` everything that could happen next.
    pub fn steps(&self, state: &State, steps: &mut Vec<Step>) {
        if state.len() < self.setting.bounds.handshakes.into() {
            steps.extend(self.beginnings(state).into_iter().map(Step::Begin));
        }
        let envelopes = self.envelopes(state);
        let knowledge = Knowledge::of(self, &envelopes);
        for (handshake, it) in (0..).zip(state).filter(|(_, it)| !it.is_finished()) {
            let is_heard = |from| from == it.peer || !self.has(Hardening::OnlyThePeerIsHeard);
            let posted =
                envelopes.iter().filter(|to| (to.room, to.to) == (it.room, it.agent) && is_heard(to.from));
            let boxes = posted.map(|envelope| (envelope.content, Source::Posted(envelope.post)));
            let boxes = boxes.chain(knowledge.boxes_for(self, handshake, it));
            let usable = boxes.filter(|(content, _)| self.can_use(state, handshake, *content));
            steps.extend(usable.map(|(content, source)| Step::Receive { handshake, content, source }));
        }
    }
}

impl Step {
    pub fn taken_in(self, state: &State) -> State {
        let mut state = state.clone();
        match self {
            Self::Begin(handshake) => state.push(handshake),
            Self::Receive { handshake, content, .. } => {
                let it = &mut state[usize::from(handshake)];
                match (it.awaits(), content) {
                    (Some(Purpose::Challenge), Content::Nonce(nonce)) => it.answered = Some(nonce),
                    _ => it.has_verified = true,
                }
            }
        }
        state
    }
}
