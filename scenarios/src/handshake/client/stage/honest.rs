//! Honest handshakes: those that set a case up, and those that a client must complete.

use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::adapter::Side;

use super::{Client, Outcome, Peer, Scene, Script};

/// Makes a second attempt after a refusal, since one refusal could come from a time limit of the client's own.
pub async fn best_of_two(attempt: impl AsyncFn() -> Checked<Outcome>) -> Checked<Outcome> {
    let first = attempt().await?;
    if first.succeeded() { Ok(first) } else { attempt().await }
}

impl Scene {
    /// An honest handshake that the rest of the case depends on.
    pub async fn honest(&self, client: &Client, peer: &Peer, side: Side) -> Checked<Outcome> {
        self.handshake(client, peer, side, Script::honest()).await?.given(self)
    }

    /// Shows with a new peer that the client can complete a handshake on this side.
    pub async fn control(&self, client: &Client, side: Side) -> Checked<Outcome> {
        self.honest(client, &self.peer(), side).await
    }

    /// Accuses a client that refuses an honest handshake, and completes the control. `what` completes "The client
    /// refuses ...".
    pub async fn must_complete(
        &self,
        client: &Client,
        peer: &Peer,
        side: Side,
        what: &str,
        script: impl Fn() -> Script,
    ) -> Checked {
        let outcome = best_of_two(async || self.handshake(client, peer, side, script()).await).await?;
        if !outcome.succeeded() {
            self.control(client, side).await?;
        }
        outcome.must_succeed(what)
    }

    /// Two new processes each make an honest handshake from one copy of the folder, in rooms of the same id. Only true
    /// randomness can make them differ, and the monitors compare them.
    pub async fn honest_twice_from_one_state(&self, side: Side) -> Checked {
        let (client, peer) = (self.enroll().await?, self.peer());
        let (folder, host) = (client.process.snapshot().await?, self.host().clone());
        self.honest(&client, &peer, side).await?;
        client.process.restore(&folder).await?;
        *self.host() = host;
        self.honest(&client, &peer, side).await.map(drop)
    }
}
