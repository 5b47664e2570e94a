//! An attack's steps, as the events that a reader or a script follows.

use crate::attacker::Knowledge;
use crate::claims::Claim;
use crate::model::{Handshake, Source, State, Step};
use crate::search::Attack;
use crate::terms::{Content, Envelope, Id, Nonce, Post, Purpose, Side};

pub enum Event {
    /// An attacker's id publishes the key that this id made.
    Publish(Id, Id),
    Begin(u8),
    Post(Envelope),
    Open(Envelope),
    /// A box reaches a handshake, with this sender's label.
    Deliver {
        handshake: u8,
        purpose: Purpose,
        content: Content,
        source: Source,
        label: Id,
    },
}

pub struct Story {
    pub claim: Claim,
    pub events: Vec<Event>,
    /// The handshake of which the claim is false.
    pub victim: u8,
    end: State,
    envelopes: Vec<Envelope>,
    /// The handshakes, in the order in which they begin here.
    begun: Vec<u8>,
}

impl Story {
    /// Each handshake begins only when it is needed, and the attacker opens only what it goes on to use.
    pub fn of(attack: &Attack) -> Self {
        let Attack { protocol, claim, steps, .. } = attack;
        let end = steps.iter().fold(State::new(), |state, step| step.taken_in(&state));
        let victim = claim.victim(protocol, &end).expect("an attack ends where its claim is false");
        let envelopes = protocol.envelopes(&end);
        let mut story = Self { claim: *claim, events: Vec::new(), victim, end, envelopes, begun: Vec::new() };

        let mut state = State::new();
        for &step in steps {
            if let Step::Receive { handshake, content, source } = step {
                let it = state[usize::from(handshake)];
                if let Nonce::Honest(issuer) = content.nonce() {
                    story.begin(issuer);
                }
                if source == Source::Sealed {
                    story.learn(&Knowledge::of(protocol, &protocol.envelopes(&state)), content);
                }
                story.begin(handshake);
                let label = match source {
                    Source::Posted(post) => story.handshake(post.handshake).agent,
                    _ if it.peer.is_honest() && !protocol.can_forge_labels() => Id::Attacker(0),
                    _ => it.peer,
                };
                let purpose = it.awaits().expect("a finished handshake receives nothing");
                story.events.push(Event::Deliver { handshake, purpose, content, source, label });
                if purpose == Purpose::Challenge {
                    story.post(handshake, Purpose::Reply);
                }
                if purpose == Purpose::Challenge && it.side == Side::Responder {
                    story.post(handshake, Purpose::Challenge);
                }
            }
            state = step.taken_in(&state);
        }
        if claim.is_about_a_secret() {
            story.begin(victim);
            story.learn(&Knowledge::of(protocol, &story.envelopes), Content::Nonce(Nonce::Honest(victim)));
        }
        story
    }

    fn begin(&mut self, number: u8) {
        if self.begun.contains(&number) {
            return;
        }
        let it = *self.handshake(number);
        if !it.peer.is_honest() && self.handshakes().all(|other| other.peer != it.peer) {
            self.events.push(Event::Publish(it.peer, it.peer_key.0));
        }
        self.begun.push(number);
        self.events.push(Event::Begin(number));
        if it.side == Side::Initiator {
            self.post(number, Purpose::Challenge);
        }
    }

    fn post(&mut self, handshake: u8, purpose: Purpose) {
        self.events.push(Event::Post(self.envelope(Post { handshake, purpose })));
    }

    /// Opens a box that holds `content` or the challenge to make it from, unless the attacker has that already.
    fn learn(&mut self, knowledge: &Knowledge, content: Content) {
        let serves = |it: &Envelope| [content, Content::Nonce(content.nonce())].contains(&it.content);
        let is_known = matches!(content.nonce(), Nonce::Attacker(_))
            || self.events.iter().any(|event| matches!(event, Event::Open(it) if serves(it)));
        let is_posted = |it: &Envelope| {
            self.events.iter().any(|event| matches!(event, Event::Post(posted) if posted.post == it.post))
        };
        let opened = knowledge.opened().find(|it| !is_known && serves(it) && is_posted(it));
        self.events.extend(opened.copied().map(Event::Open));
    }

    pub fn handshake(&self, number: u8) -> &Handshake {
        &self.end[usize::from(number)]
    }

    pub fn handshakes(&self) -> impl Iterator<Item = &Handshake> {
        self.begun.iter().map(|&number| self.handshake(number))
    }

    pub fn envelope(&self, post: Post) -> Envelope {
        *self.envelopes.iter().find(|it| it.post == post).expect("a story tells only of what was posted")
    }

    /// What a reader calls this handshake, counting from 1.
    pub fn place_of(&self, handshake: u8) -> usize {
        self.begun.iter().take_while(|&&number| number != handshake).count() + 1
    }

    /// What a reader calls this room, counting from 1.
    pub fn place_of_room(&self, room: u8) -> usize {
        let earlier = self.handshakes().map(|it| it.room).take_while(|&other| other != room);
        std::collections::BTreeSet::from_iter(earlier).len() + 1
    }

    pub fn name_of(&self, content: Content) -> String {
        let nonce = match content.nonce() {
            Nonce::Honest(handshake) => format!("n{}", self.place_of(handshake)),
            Nonce::Attacker(handshake) => format!("x{}", self.place_of(handshake)),
        };
        if matches!(content, Content::Mac(..)) { format!("mac({nonce})") } else { nonce }
    }
}
