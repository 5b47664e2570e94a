//! Making peers, and changing their keys.

use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{Credentials, KEY_KEPT_SECONDS};
use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey};

use super::Stage;
use super::peer::Peer;
use super::traffic::now;

impl Stage {
    /// A new pair that the suite can open boxes with.
    pub fn new_key(&self) -> KeyPair {
        self.keep_key(KeyPair::from_secret(self.cx.bytes()))
    }

    pub fn keep_key(&self, pair: KeyPair) -> KeyPair {
        self.host.traffic_mut().keys.push(pair.clone());
        pair
    }

    /// A new agent with a published key.
    pub fn peer(&self) -> Peer {
        self.peer_holding(self.new_key())
    }

    pub fn peer_holding(&self, pair: KeyPair) -> Peer {
        Peer { name: "peer", pair: pair.clone(), ..self.impostor(&to_base64(pair.public)) }
    }

    pub fn peer_with_id(&self, id: &str) -> Peer {
        let (pair, api_key) = (self.new_key(), hex::encode(self.cx.bytes::<16>()));
        self.host.state().admit(&Credentials { agent_id: id.into(), api_key });
        self.host.state().set_key(id, to_base64(pair.public), now());
        Peer { id: id.into(), name: "peer", pair }
    }

    /// A new agent that publishes `key`, and holds an unrelated pair.
    pub fn impostor(&self, key: &str) -> Peer {
        let id = self.host.state().add_agent().agent_id;
        self.host.state().set_key(&id, key, now());
        Peer { id, name: "attacker", pair: self.new_key() }
    }

    /// Makes the peer pass every trust check, with a key that is two months old.
    pub fn vouch_for(&self, peer: &Peer) {
        let mut traffic = self.host.traffic_mut();
        traffic.trusted.push(peer.id.clone());
        for change in traffic.state.agents.get_mut(&peer.id).into_iter().flat_map(|agent| &mut agent.history)
        {
            change.published_at = Some(now().saturating_sub(2 * KEY_KEPT_SECONDS));
        }
    }

    pub fn publish(&self, peer: &Peer, key: &PublicKey) {
        self.publish_text(peer, &to_base64(key));
    }

    pub fn publish_text(&self, peer: &Peer, key: &str) {
        self.cx.say(peer.name, "host", "publishes a key", key);
        self.host.state().set_key(&peer.id, key, now());
    }

    /// Publishes a new key under the peer's id, and gives the one who holds it.
    pub fn rotate(&self, peer: &Peer) -> Peer {
        let successor = Peer { pair: self.new_key(), ..peer.clone() };
        self.publish(&successor, &successor.pair.public);
        successor
    }

    /// The host keeps only the latest `kept` entries of the peer's history.
    pub fn erase_history(&self, peer: &Peer, kept: usize) {
        self.cx.act("host", "erases the older part of the peer's key history");
        if let Some(agent) = self.host.state().agents.get_mut(&peer.id) {
            agent.history.drain(..agent.history.len().saturating_sub(kept));
        }
    }
}
