//! What a client has been through before an attack.

use sealcheck_harness::{Checked, Edge, cross};
use sealcheck_protocol::handshake::adapter::Side;

use super::Stage;
use super::client::Client;
use super::peer::Peer;

/// The client as initiator, and as responder.
pub fn sides() -> [Edge<Side>; 2] {
    Side::BOTH.map(|side| Edge::new(side.to_string(), side))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Situation {
    FirstContact,
    /// The client has completed a handshake with the peer.
    Later,
    /// It has done so, and then another with somebody else.
    SecondPeer,
    /// Its last handshake with the peer failed.
    AfterFailure,
    AfterRestart,
    /// The peer is known, and passes every trust check.
    Trusted,
}

impl Situation {
    pub const ALL: [Self; 6] = [
        Self::FirstContact,
        Self::Later,
        Self::SecondPeer,
        Self::AfterFailure,
        Self::AfterRestart,
        Self::Trusted,
    ];

    /// Each side in each of `situations`.
    pub fn by_side(situations: &[Self]) -> Vec<Edge<(Self, Side)>> {
        let situations = situations.iter().map(|situation| Edge::new(situation.name(), *situation));
        cross(situations, sides(), |situation, side| format!("{side}-{situation}"))
    }

    fn name(self) -> &'static str {
        match self {
            Self::FirstContact => "first-contact",
            Self::Later => "later",
            Self::SecondPeer => "second-peer",
            Self::AfterFailure => "after-failure",
            Self::AfterRestart => "after-restart",
            Self::Trusted => "trusted",
        }
    }
}

impl Stage {
    /// A client and a peer in `situation`. The client has completed an honest handshake on this side.
    pub async fn meet(&self, side: Side, situation: Situation) -> Checked<(Client, Peer)> {
        let client = self.enroll().await?;
        let peer = self.acquaint(&client, side, situation, 1).await?.remove(0);
        Ok((client, peer))
    }

    /// Like [`Self::meet`], with one peer for each of `count` attacks: a client may shun a peer that attacked it.
    pub async fn acquaint(
        &self,
        client: &Client,
        side: Side,
        situation: Situation,
        count: usize,
    ) -> Checked<Vec<Peer>> {
        let peers: Vec<_> = (0..count).map(|_| self.peer()).collect();
        for peer in &peers {
            if situation == Situation::Trusted {
                self.vouch_for(peer);
            }
            if situation != Situation::FirstContact {
                client.handshake(peer, side).await?.given()?;
            }
            if situation == Situation::AfterFailure {
                client.unanswered_handshake(peer, side).await?;
            }
        }
        match situation {
            Situation::FirstContact | Situation::SecondPeer => drop(self.control(client, side).await?),
            Situation::AfterRestart => client.restart().await,
            _ => {}
        }
        Ok(peers)
    }
}
