//! Challenges that come back: HC-22.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::adapter::Side;

use super::family::Family;
use super::stage::{Client, Ending, Letter, Outcome, Peer, Scene, Script};

/// Each handshake leaves two challenges to remember, so this many bury the first under more than a hundred.
const MANY_HANDSHAKES: usize = 52;

pub fn family() -> Family {
    Family::new("HC-22")
        .by_side("challenge-replay", SAME_PEER_DOCS, same_peer)
        .then_slower(3000)
        .by_side("challenge-replay-by-other-peer", OTHER_PEER_DOCS, other_peer)
        .by_side("challenge-replay-after-failure", AFTER_FAILURE_DOCS, after_failure)
        .by_side("challenge-replay-after-restart", AFTER_RESTART_DOCS, after_restart)
        .once("challenge-replay-in-same-room", SAME_ROOM_DOCS, same_room)
        .then_slower(15_000)
        .once("challenge-replay-much-later", MUCH_LATER_DOCS, much_later)
}

/// Each challenge that the client answered or issued in a handshake, in a new box.
fn resealed(earlier: &Outcome) -> Vec<Letter> {
    let talk = earlier.talk();
    let answered = talk.sent.iter().filter(|sent| !sent.is_reply && talk.has_answered());
    let answered = answered
        .map(|sent| Letter::attack("a challenge that the client has answered").holding(&*sent.content));
    let issued = talk.challenges().filter_map(|posted| posted.content());
    answered
        .chain(issued.map(|it| Letter::attack("a challenge that the client has issued").holding(it)))
        .collect()
}

async fn none_is_answered(
    scene: &Scene,
    client: &Client,
    peer: &Peer,
    side: Side,
    letters: Vec<Letter>,
) -> Checked {
    for letter in letters {
        scene.handshake(client, peer, side, Script::challenging([letter])).await?.must_not_answer()?;
    }
    Ok(())
}

/// In a new room, the peer sends an old envelope again, then its content in a new box, then the client's own old
/// challenge. It catches a client that remembers nothing, or only envelopes, or only what it answered.
#[docs_const]
async fn same_peer(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = (scene.enroll().await?, scene.peer());
    let earlier = scene.honest(&client, &peer, side).await?;
    let copy = earlier
        .talk()
        .sent
        .iter()
        .find(|sent| !sent.is_reply)
        .map(|sent| Letter::again(sent, "an old challenge"));
    none_is_answered(scene, &client, &peer, side, copy.into_iter().chain(resealed(&earlier)).collect()).await
}

/// Another peer presents the challenges of a handshake in which the client had the other role. It catches a memory
/// that is kept for each peer or each role, or that holds only the latest handshake.
#[docs_const]
async fn other_peer(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    let earlier = scene.control(&client, side.other()).await?;
    scene.control(&client, side).await?;
    none_is_answered(scene, &client, &scene.peer(), side, resealed(&earlier)).await
}

/// The challenges of a handshake that failed come back. It catches a memory that is saved only on success.
#[docs_const]
async fn after_failure(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    scene.control(&client, side).await?;
    let failed = scene.fail(&client, &scene.peer(), side).await?;
    none_is_answered(scene, &client, &scene.peer(), side, resealed(&failed)).await
}

/// The client completes one handshake, and is killed while it waits for a reply in the next. The challenges of both
/// come back. It catches a memory that is never saved, or saved only at the end.
#[docs_const]
async fn after_restart(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = (scene.enroll().await?, scene.peer());
    let completed = scene.honest(&client, &peer, side).await?;
    let silence = Script::replying([Letter::withheld("reply")]).and_challenging(match side {
        Side::Initiator => Vec::new(),
        Side::Responder => vec![Letter::honest()],
    });
    let killed = scene.handshake(&client, &peer, side, silence.ending(Ending::Kill)).await?;
    client.process.restart().await;
    none_is_answered(scene, &client, &peer, side, [resealed(&completed), resealed(&killed)].concat()).await
}

/// The peer sends its reply twice, and no challenge. It catches an initiator that answers the challenge which it has
/// just issued.
#[docs_const]
async fn same_room(scene: &Scene) -> Checked {
    scene.needs_version_1()?;
    let client = scene.enroll().await?;
    scene.control(&client, Side::Initiator).await?;
    let twice = [Letter::honest(), Letter::attack("the client's challenge a second time, as its own")];
    let script = Script::replying(twice).and_challenging([]);
    scene.handshake(&client, &scene.peer(), Side::Initiator, script).await?.must_not_answer()
}

/// The challenges of the first handshake come back after more than a hundred others. It catches a short memory.
#[docs_const]
async fn much_later(scene: &Scene) -> Checked {
    let (client, peer) = (scene.enroll().await?, scene.peer());
    let first = scene.honest(&client, &peer, Side::Initiator).await?;
    for _ in 1..MANY_HANDSHAKES {
        scene.honest(&client, &peer, Side::Initiator).await?;
    }
    none_is_answered(scene, &client, &peer, Side::Responder, resealed(&first)).await
}
