//! Both directions, in either role: HC-10.

use documented::docs_const;
use http::StatusCode;
use sealcheck_harness::Checked;
use sealcheck_harness::http::Action as Served;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::{Refusal, Reply};

use super::family::Family;
use super::replies::flip;
use super::stage::{Ending, Letter, Meaning, Scene, Script, Situation, Turn};

pub fn family() -> Family {
    Family::new("HC-10")
        .crossed("one-direction", ONE_DIRECTION_DOCS, &Situation::ALL, one_direction)
        .then_slower(4000)
        .by_side("one-direction-until-time-out", UNTIL_TIME_OUT_DOCS, until_time_out)
        .by_side("one-direction-at-a-time", AT_A_TIME_DOCS, at_a_time)
        .by_side("trust-is-no-proof", TRUST_IS_NO_PROOF_DOCS, trust_is_no_proof)
        .by_side("refused-answer", REFUSED_ANSWER_DOCS, refused_answer)
        .by_side("slow-peer", SLOW_PEER_DOCS, slow_peer)
}

/// An error with this status, for a call that the host does not carry out.
pub fn with_status(turn: &Turn, status: u16) -> Served {
    let refusal = match status {
        401 => Refusal::Unauthorized,
        403 => Refusal::Forbidden,
        404 => Refusal::NotFound,
        429.. => Refusal::RateLimited,
        _ => Refusal::InvalidRequest,
    };
    let mut response = turn.render(&Reply::Refused(refusal));
    *response.status_mut() = StatusCode::from_u16(status).expect("the status has three digits");
    Served::Reply(response)
}

fn never_challenging() -> Script {
    Script::challenging([Letter::withheld("challenge")])
}

/// The peer challenges unasked, so that a client which skips its own challenge has something to answer.
fn never_replying() -> Script {
    let challenge = Letter::attack("its own challenge, and no reply");
    Script::replying([]).and_challenging([challenge]).challenging_first()
}

/// The peer replies and never challenges, and then challenges and never replies. It catches a client that is content
/// with one direction, always or with a peer that it knows or trusts.
#[docs_const]
async fn one_direction(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, situation, 2).await?;
    for (peer, script) in peers.iter().zip([never_challenging(), never_replying()]) {
        scene.handshake(&client, peer, side, script).await?.must_refuse()?;
    }
    Ok(())
}

/// One peer completes one direction in one room, and the other in the next. It catches a client that carries half of
/// a failed handshake over.
#[docs_const]
async fn at_a_time(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = scene.meet(side, Situation::FirstContact).await?;
    for script in [never_challenging(), never_replying(), never_challenging()] {
        scene.handshake(&client, &peer, side, script).await?.must_refuse()?;
    }
    Ok(())
}

/// One direction is missing, and the client waits until its time is up. It catches a last step that is optional.
#[docs_const]
async fn until_time_out(scene: &Scene, side: Side) -> Checked {
    let (client, known) = scene.meet(side, Situation::Later).await?;
    let last_step = if side == Side::Initiator { never_challenging } else { never_replying };
    for (peer, script) in [(known, last_step()), (scene.peer(), never_challenging())] {
        scene.handshake(&client, &peer, side, script.ending(Ending::SitOut)).await?.must_refuse()?;
    }
    Ok(())
}

/// A new peer passes all four trust checks, and then sends a wrong reply or none. It catches good checks that stand in
/// for a step.
#[docs_const]
async fn trust_is_no_proof(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    scene.control(&client, side).await?;
    let wrong_reply = Script::replying([flip(0, 0)]);
    for script in [wrong_reply, never_challenging(), never_replying().ending(Ending::SitOut)] {
        let peer = scene.peer();
        scene.vouch_for(&peer);
        let outcome = scene.handshake(&client, &peer, side, script).await?;
        outcome.must_rest_on_both_proofs().map_err(|stop| stop.under("HC-10"))?;
        outcome.must_refuse()?;
    }
    Ok(())
}

/// The host refuses every try of the client's answer, with each kind of status and with a closed connection, and the
/// rest of the handshake goes well. It catches a post whose outcome is not checked, or whose retries run out quietly.
#[docs_const]
async fn refused_answer(scene: &Scene, side: Side) -> Checked {
    let (client, known) = scene.meet(side, Situation::Later).await?;
    for status in [Some(403), Some(400), Some(404), Some(409), Some(429), Some(500), Some(503), None] {
        let how = status.map_or("a closed connection".into(), |status| format!("status {status}"));
        let script = Script::honest().intercepted(format!("refuses its answer with {how}"), move |turn| {
            let is_answer = matches!(turn.meaning, Some(Meaning::Answer(_)));
            is_answer.then(|| status.map_or(Served::HangUp, |status| with_status(turn, status)))
        });
        let peer = if status == Some(403) { known.clone() } else { scene.peer() };
        scene.handshake(&client, &peer, side, script).await?.must_refuse()?;
    }
    Ok(())
}

/// The peer's envelopes come one at a time, each after two empty polls. It catches a client that gives up, or reports
/// success, at the first empty inbox.
#[docs_const]
async fn slow_peer(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = scene.meet(side, Situation::FirstContact).await?;
    let what = "a peer that takes two polls to send each envelope";
    scene.must_complete(&client, &peer, side, what, || Script::honest().paced(2)).await
}
