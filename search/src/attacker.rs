//! What the attacker knows, and what it can build from that.

use crate::model::{Handshake, Protocol, Source, State};
use crate::setting::{Attacker, Hardening};
use crate::terms::{Content, Envelope, Id, Key, Nonce, Purpose};

pub struct Knowledge {
    seen: Vec<Envelope>,
}

impl Knowledge {
    pub fn of(protocol: &Protocol, envelopes: &[Envelope]) -> Self {
        let sees_all = protocol.attacker != Attacker::Agent || !protocol.has(Hardening::InboxesArePrivate);
        Self {
            seen: envelopes.iter().filter(|envelope| sees_all || !envelope.to.is_honest()).copied().collect(),
        }
    }

    /// The boxes that it has seen and holds the key to.
    pub fn opened(&self) -> impl Iterator<Item = &Envelope> {
        self.seen.iter().filter(|envelope| !envelope.sealed_to.0.is_honest())
    }

    pub fn knows(&self, nonce: Nonce) -> bool {
        matches!(nonce, Nonce::Attacker(_)) || self.opened().any(|it| it.content == Content::Nonce(nonce))
    }

    /// The boxes that it can put before the agent of this handshake, and that the agent can open.
    pub fn boxes_for(&self, protocol: &Protocol, number: u8, it: &Handshake) -> Vec<(Content, Source)> {
        let is_heard = !it.peer.is_honest()
            || protocol.can_forge_labels()
            || !protocol.has(Hardening::OnlyThePeerIsHeard);
        if protocol.attacker == Attacker::Watcher || !is_heard {
            return Vec::new();
        }
        let made = match it.awaits() {
            Some(Purpose::Challenge) => Some(Content::Nonce(Nonce::Attacker(number))),
            _ => self.knows(Nonce::Honest(number)).then(|| protocol.due_reply(number, it)),
        };
        let sealed = made.into_iter().chain(self.opened().map(|envelope| envelope.content));
        let copied = self.seen.iter().filter(|envelope| envelope.sealed_to == Key(it.agent));
        let copied = copied.map(|envelope| (envelope.content, Source::Copied(envelope.post)));
        sealed.map(|content| (content, Source::Sealed)).chain(copied).collect()
    }
}

impl Protocol {
    pub fn can_forge_labels(&self) -> bool {
        !self.has(Hardening::LabelsAreTrue)
    }

    /// The attacker's ids that an agent could meet next, with the key that each has published or could publish.
    pub fn attacker_peers(&self, state: &State) -> Vec<(Id, Key)> {
        let ids = if self.attacker == Attacker::Watcher { 0 } else { self.setting.bounds.attacker_ids };
        let mut peers = Vec::new();
        for id in (0..ids).map(Id::Attacker) {
            if let Some(met) = state.iter().find(|it| it.peer == id) {
                peers.push((id, met.peer_key));
                continue;
            }
            let borrowed =
                if self.has(Hardening::KeysAreUnique) { 0 } else { self.setting.bounds.honest_agents };
            peers.extend([id].into_iter().chain((0..borrowed).map(Id::Honest)).map(|maker| (id, Key(maker))));
            break;
        }
        peers
    }
}
