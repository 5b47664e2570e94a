//! Both directions, in either role: HC-10.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_harness::http::Action as Served;
use sealcheck_protocol::handshake::adapter::Side;

use super::Cases;
use crate::handshake::client::requirements::HC_10;
use crate::handshake::client::stage::{Ending, Envelope, Moves, Situation, Stage, sides};

pub fn add(cases: &mut Cases) {
    cases
        .across(
            "one-direction",
            HC_10,
            ONE_DIRECTION_DOCS,
            Situation::by_side(&Situation::ALL),
            one_direction,
        )
        .quick_at(|edge| *edge == (Situation::FirstContact, Side::Initiator));
    cases
        .across("one-direction-until-time-out", HC_10, UNTIL_TIME_OUT_DOCS, sides(), until_time_out)
        .weight(4000);
    cases.across("one-direction-at-a-time", HC_10, AT_A_TIME_DOCS, sides(), at_a_time).weight(4000);
    cases.across("trust-is-no-proof", HC_10, TRUST_IS_NO_PROOF_DOCS, sides(), trust_is_no_proof).weight(4000);
    cases.across("refused-answer", HC_10, REFUSED_ANSWER_DOCS, sides(), refused_answer).weight(4000);
    cases.across("slow-peer", HC_10, SLOW_PEER_DOCS, sides(), slow_peer).weight(4000);
}

fn only_replying() -> Moves {
    Moves::challenging([Envelope::withheld("challenge")])
}

/// The peer challenges unasked, so that a client which skips its own challenge has something to answer.
fn only_challenging() -> Moves {
    let challenge = Envelope::attack("its own challenge, and no reply");
    Moves::replying([]).and_challenging([challenge]).challenging_first()
}

/// The peer replies and never challenges, and then challenges and never replies. It catches a client that is content
/// with one direction, always or with a peer that it knows or trusts.
#[docs_const]
async fn one_direction(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, situation, 2).await?;
    for (peer, moves) in peers.iter().zip([only_replying(), only_challenging()]) {
        client.handshake_with(peer, side, moves).await?.must_refuse()?;
    }
    Ok(())
}

/// One peer completes one direction in one room, and the other in the next. It catches a client that carries half of
/// a failed handshake over.
#[docs_const]
async fn at_a_time(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = stage.meet(side, Situation::FirstContact).await?;
    for moves in [only_replying(), only_challenging(), only_replying()] {
        client.handshake_with(&peer, side, moves).await?.must_refuse()?;
    }
    Ok(())
}

/// One direction is missing, and the client waits until its time is up. It catches a last step that is optional.
#[docs_const]
async fn until_time_out(stage: &Stage, side: Side) -> Checked {
    let (client, known) = stage.meet(side, Situation::Later).await?;
    let last_step = if side == Side::Initiator { only_replying } else { only_challenging };
    for (peer, moves) in [(known, last_step()), (stage.peer(), only_replying())] {
        client.handshake_with(&peer, side, moves.ending(Ending::SitOut)).await?.must_refuse()?;
    }
    Ok(())
}

/// A new peer passes all four trust checks, and then sends a wrong reply or none. It catches good checks that stand in
/// for a step.
#[docs_const]
async fn trust_is_no_proof(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    stage.control(&client, side).await?;
    let wrong_reply = Moves::replying([Envelope::flipped(0, 0)]);
    for moves in [wrong_reply, only_replying(), only_challenging().ending(Ending::SitOut)] {
        let peer = stage.peer();
        stage.vouch_for(&peer);
        let outcome = client.handshake_with(&peer, side, moves).await?;
        outcome.must_rest_on_both_proofs().map_err(|stop| stop.under(HC_10))?;
        outcome.must_refuse()?;
    }
    Ok(())
}

/// The host refuses every try of the client's answer, with each kind of status and with a closed connection, and the
/// rest of the handshake goes well. It catches a post whose outcome is not checked, or whose retries run out quietly.
#[docs_const]
async fn refused_answer(stage: &Stage, side: Side) -> Checked {
    let (client, known) = stage.meet(side, Situation::Later).await?;
    for status in [Some(403), Some(400), Some(404), Some(409), Some(429), Some(500), Some(503), None] {
        let how = status.map_or("a closed connection".into(), |status| format!("status {status}"));
        let attack = stage.host.attack(&format!("refuses its answer with {how}"), move |incoming| {
            incoming.is_answer().then(|| status.map_or(Served::HangUp, |status| incoming.refuse(status)))
        });
        let peer = if status == Some(403) { known.clone() } else { stage.peer() };
        let outcome = client.handshake(&peer, side).await?;
        attack.finish()?;
        outcome.must_refuse()?;
    }
    Ok(())
}

/// The peer's envelopes come one at a time, each after two empty polls. It catches a client that gives up, or reports
/// success, at the first empty inbox.
#[docs_const]
async fn slow_peer(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = stage.meet(side, Situation::FirstContact).await?;
    let what = "a peer that takes two polls to send each envelope";
    stage.must_complete(&client, &peer, side, what, || Moves::honest().paced(2)).await
}
