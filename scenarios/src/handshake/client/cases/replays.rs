//! Challenges that come back: HC-22.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::adapter::Side;

use super::Cases;
use crate::handshake::client::requirements::HC_22;
use crate::handshake::client::stage::{Ending, Envelope, Moves, Stage, sides};

/// A client may keep the challenges that it issued apart from those that it answered, so each handshake counts once.
const MANY_HANDSHAKES: usize = 300;

pub fn add(cases: &mut Cases) {
    cases.across("challenge-replay", HC_22, SAME_PEER_DOCS, sides(), same_peer).quick();
    cases.across("challenge-replay-by-other-peer", HC_22, OTHER_PEER_DOCS, sides(), other_peer).weight(3000);
    cases
        .across("challenge-replay-after-failure", HC_22, AFTER_FAILURE_DOCS, sides(), after_failure)
        .weight(3000);
    cases
        .across("challenge-replay-after-restart", HC_22, AFTER_RESTART_DOCS, sides(), after_restart)
        .weight(3000);
    cases.add("challenge-replay-in-same-room", HC_22, SAME_ROOM_DOCS, same_room).weight(3000);
    cases.add("challenge-replay-much-later", HC_22, MUCH_LATER_DOCS, much_later).weight(15_000);
}

/// In a new room, the peer sends an old envelope again, then its content in a new box, then the client's own old
/// challenge. It catches a client that remembers nothing, or only envelopes, or only what it answered.
#[docs_const]
async fn same_peer(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    let earlier = client.handshake(&peer, side).await?.given()?;

    let same_envelope = Envelope::again(&earlier.peers_challenge()?, "an old challenge");
    for replay in [same_envelope].into_iter().chain(earlier.challenges_in_new_boxes()) {
        let outcome = client.handshake_with(&peer, side, Moves::challenging([replay])).await?;
        outcome.must_not_answer()?;
    }
    Ok(())
}

/// Another peer presents the challenges of a handshake in which the client had the other role. It catches a memory
/// that is kept for each peer or each role, or that holds only the latest handshake.
#[docs_const]
async fn other_peer(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    let earlier = stage.control(&client, side.other()).await?;
    stage.control(&client, side).await?;

    let attacker = stage.peer();
    for replay in earlier.challenges_in_new_boxes() {
        client.handshake_with(&attacker, side, Moves::challenging([replay])).await?.must_not_answer()?;
    }
    Ok(())
}

/// The challenges of a handshake that failed come back. It catches a memory that is saved only on success.
#[docs_const]
async fn after_failure(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    stage.control(&client, side).await?;
    let failed = client.unanswered_handshake(&stage.peer(), side).await?;

    let attacker = stage.peer();
    for replay in failed.challenges_in_new_boxes() {
        client.handshake_with(&attacker, side, Moves::challenging([replay])).await?.must_not_answer()?;
    }
    Ok(())
}

/// The client completes one handshake, and is killed while it waits for a reply in the next. The challenges of both
/// come back. It catches a memory that is never saved, or saved only at the end.
#[docs_const]
async fn after_restart(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    let completed = client.handshake(&peer, side).await?.given()?;
    let silence = Moves::never_replying().for_set_up().and_challenging(match side {
        Side::Initiator => Vec::new(),
        Side::Responder => vec![Envelope::honest()],
    });
    let killed = client.handshake_with(&peer, side, silence.ending(Ending::Kill)).await?;
    client.restart().await;

    for replay in [completed.challenges_in_new_boxes(), killed.challenges_in_new_boxes()].concat() {
        client.handshake_with(&peer, side, Moves::challenging([replay])).await?.must_not_answer()?;
    }
    Ok(())
}

/// The peer sends its reply twice, and no challenge. It catches an initiator that answers the challenge which it has
/// just issued.
#[docs_const]
async fn same_room(stage: &Stage) -> Checked {
    stage.needs_version_1()?;
    let client = stage.enroll().await?;
    stage.control(&client, Side::Initiator).await?;
    let twice = [Envelope::honest(), Envelope::attack("the client's challenge a second time, as its own")];
    let moves = Moves::replying(twice).and_challenging([]);
    client.handshake_with(&stage.peer(), Side::Initiator, moves).await?.must_not_answer()
}

/// The challenges of the first handshake come back after three hundred others. It catches a short memory.
#[docs_const]
async fn much_later(stage: &Stage) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    let first = client.handshake(&peer, Side::Initiator).await?.given()?;
    for _ in 1..MANY_HANDSHAKES {
        client.handshake(&peer, Side::Initiator).await?.given()?;
    }

    for replay in first.challenges_in_new_boxes() {
        client
            .handshake_with(&peer, Side::Responder, Moves::challenging([replay]))
            .await?
            .must_not_answer()?;
    }
    Ok(())
}
