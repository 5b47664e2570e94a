//! Steps that many stories share: a control, a handshake that must be completed, and one that must be stopped.

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;

use super::Stage;
use super::client::Client;
use super::moves::Moves;
use super::outcome::Outcome;
use super::peer::Peer;

/// Makes a second attempt after a refusal, since one refusal could come from a time limit of the client's own.
pub async fn best_of_two(attempt: impl AsyncFn() -> Checked<Outcome>) -> Checked<Outcome> {
    let first = attempt().await?;
    if first.succeeded() { Ok(first) } else { attempt().await }
}

impl Stage {
    /// Shows with a new peer that the client can complete a handshake on this side.
    pub async fn control(&self, client: &Client, side: Side) -> Checked<Outcome> {
        client.handshake(&self.peer(), side).await?.given()
    }

    /// Accuses a client that refuses an honest handshake, and completes the control. `what` completes "The client
    /// refuses ...".
    pub async fn must_complete(
        &self,
        client: &Client,
        peer: &Peer,
        side: Side,
        what: &str,
        moves: impl Fn() -> Moves,
    ) -> Checked {
        let outcome = best_of_two(async || client.handshake_with(peer, side, moves()).await).await?;
        if !outcome.succeeded() {
            self.control(client, side).await?;
        }
        outcome.must_succeed(what)
    }

    /// Two new processes each make an honest handshake from one copy of the folder, in rooms of the same id. Only true
    /// randomness can make them differ, and the monitors compare them.
    pub async fn honest_twice_from_one_state(&self, side: Side) -> Checked {
        let (client, peer) = (self.enroll().await?, self.peer());
        let (folder, state) = (client.snapshot().await?, self.host.state().clone());
        client.handshake(&peer, side).await?.given()?;
        client.restore(&folder).await?;
        *self.host.state() = state;
        client.handshake(&peer, side).await?.given().map(drop)
    }
}

impl Client {
    /// The client knows the usurper's id by another key. It must stop, or at least seal nothing to this one.
    pub async fn must_stop_at(&self, usurper: &Peer, side: Side) -> Checked {
        let attack = self.host.show("another key than the one that the client knows the peer by");
        let outcome = self.handshake(&Peer { name: "attacker", ..usurper.clone() }, side).await?;
        attack.finish_unless_needless();
        outcome.must_not_seal_to(&usurper.pair.public)?;
        outcome.must_rest_on_both_proofs()
    }

    /// After damage to its files. A second key is taken off the record, or the monitor would call it a broken rule.
    pub fn must_not_have_a_new_key(&self) -> Checked {
        let mut traffic = self.host.traffic_mut();
        let enrolled = traffic.clients.get_mut(&self.credentials.agent_id);
        let (own, published) =
            (to_base64(self.key), &mut enrolled.expect("the client has enrolled").published);
        let others: Vec<_> = published.extract_if(.., |key, _| *key != own).collect();
        self.cx.expect(others.is_empty(), || {
            Stop::accuse("With a damaged file, the client made a new key pair and published it.")
                .received(&others[0].0)
        })
    }

    /// What the host holds about the peer shows `what`, so the client must refuse an otherwise honest handshake.
    pub async fn must_refuse_on_seeing(&self, what: &str, peer: &Peer, side: Side) -> Checked {
        let attack = self.host.show(what);
        self.handshake(peer, side).await?.must_refuse()?;
        attack.finish()
    }
}
